/* vm/diag/debug_types.c - describes .NET types to a debugger as C types.
 *
 * A reference is a pointer to a struct with the object's fields. A string's or vector's struct has the members `length`
 * and `items`, by which clivm-gdb.py knows it. Each unit has its own copy, so only the nearest classes have fields. */
#include "vm/base/dwarf.h"
#include "vm/diag/debug.h"
#include "vm/runtime/object.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/names.h"

enum { MAX_DETAILED_TYPES = 128 };

/* ---- The kinds of entry ---- */

#define NAME DW_AT_NAME, DW_FORM_STRING
#define TYPE DW_AT_TYPE, DW_FORM_REF4
#define SIZE DW_AT_BYTE_SIZE, DW_FORM_UDATA
#define CODE DW_AT_LOW_PC, DW_FORM_ADDR, DW_AT_HIGH_PC, DW_FORM_UDATA

/* clang-format off */
static const struct {
    uint8_t tag;
    bool has_children;
    uint8_t attributes[12]; /* each with its form; zeros end them */
} entry_kinds[ENTRY_KIND_COUNT] = {
    [ENTRY_UNIT]       = {DW_TAG_COMPILE_UNIT,     true,  {NAME, DW_AT_LANGUAGE, DW_FORM_UDATA, CODE, DW_AT_STMT_LIST, DW_FORM_SEC_OFFSET}},
    [ENTRY_METHOD]     = {DW_TAG_SUBPROGRAM,       true,  {NAME, CODE, DW_AT_FRAME_BASE, DW_FORM_EXPRLOC, DW_AT_EXTERNAL, DW_FORM_FLAG_PRESENT}},
    [ENTRY_SCOPE]      = {DW_TAG_LEXICAL_BLOCK,    true,  {DW_AT_RANGES, DW_FORM_SEC_OFFSET}},
    [ENTRY_ARGUMENT]   = {DW_TAG_FORMAL_PARAMETER, false, {NAME, TYPE, DW_AT_LOCATION, DW_FORM_EXPRLOC}},
    [ENTRY_LOCAL]      = {DW_TAG_VARIABLE,         false, {NAME, TYPE, DW_AT_LOCATION, DW_FORM_EXPRLOC}},
    [ENTRY_NUMBER]     = {DW_TAG_BASE_TYPE,        false, {NAME, SIZE, DW_AT_ENCODING, DW_FORM_UDATA}},
    [ENTRY_ENUM]       = {DW_TAG_ENUMERATION_TYPE, true,  {NAME, SIZE, TYPE}},
    [ENTRY_ENUMERATOR] = {DW_TAG_ENUMERATOR,       false, {NAME, DW_AT_CONST_VALUE, DW_FORM_SDATA}},
    [ENTRY_POINTER]    = {DW_TAG_POINTER_TYPE,     false, {TYPE}},
    [ENTRY_STRUCT]     = {DW_TAG_STRUCTURE_TYPE,   true,  {NAME, SIZE}},
    [ENTRY_MEMBER]     = {DW_TAG_MEMBER,           false, {NAME, TYPE, DW_AT_DATA_MEMBER_LOCATION, DW_FORM_UDATA}},
    [ENTRY_ELEMENTS]   = {DW_TAG_ARRAY_TYPE,       true,  {TYPE}},
    [ENTRY_BOUND]      = {DW_TAG_SUBRANGE_TYPE,    false, {DW_AT_COUNT, DW_FORM_UDATA}},
};
/* clang-format on */

void debug_write_abbreviations(Text *abbrev)
{
    for (DebugEntry kind = ENTRY_UNIT; kind < ENTRY_KIND_COUNT; kind++) {
        dwarf_put(abbrev, kind, 1);
        dwarf_put(abbrev, entry_kinds[kind].tag, 1);
        dwarf_put(abbrev, entry_kinds[kind].has_children, 1);
        dwarf_put_string(abbrev, (const char *)entry_kinds[kind].attributes);
        dwarf_put(abbrev, 0, 1);
    }
    dwarf_put(abbrev, 0, 1);
}

/* ---- The set of types ---- */

typedef enum { AS_VARIABLE, AS_OBJECT, AS_ELEMENTS } View;

struct DebugType {
    Type *type;
    View view;
    uint32_t offset; /* of its entry, once written */
};

struct DebugTypeUse {
    uint32_t offset, index;
};

static void refer(DebugTypes *set, Type *type, View view)
{
    uint32_t index = 0;
    while (index < set->types.count && (set->types.items[index].type != type || set->types.items[index].view != view))
        index++;
    if (index == set->types.count)
        VECTOR_PUSH(&set->arena, set->types, (struct DebugType){type, view, 0});
    VECTOR_PUSH(&set->arena, set->uses, (struct DebugTypeUse){(uint32_t)dwarf_reserve(set->info), index});
}

void debug_refer_to_type(DebugTypes *types, Type *type)
{
    refer(types, type, AS_VARIABLE);
}

static void begin_named(DebugTypes *set, DebugEntry kind, const Type *type, uint32_t size_bytes)
{
    dwarf_put(set->info, kind, 1);
    type_format_name(set->info, type, NAME_NAMESPACE);
    dwarf_put(set->info, 0, 1);
    dwarf_put_unsigned(set->info, size_bytes);
}

/* ---- Numbers and enums ---- */

static uint32_t encoding_of(const Type *type)
{
    switch (type->element_type) {
    case ELEMENT_TYPE_BOOLEAN: return DW_ATE_BOOLEAN;
    case ELEMENT_TYPE_CHAR: return DW_ATE_UTF;
    case ELEMENT_TYPE_R4:
    case ELEMENT_TYPE_R8: return DW_ATE_FLOAT;
    case ELEMENT_TYPE_I1:
    case ELEMENT_TYPE_I2:
    case ELEMENT_TYPE_I4:
    case ELEMENT_TYPE_I8:
    case ELEMENT_TYPE_I: return DW_ATE_SIGNED;
    default: return DW_ATE_UNSIGNED;
    }
}

static void write_enum(DebugTypes *set, Type *type)
{
    const Image *image = type->module->image;
    begin_named(set, ENTRY_ENUM, type, type->value_size);
    refer(set, type_underlying(type), AS_VARIABLE);
    uint32_t spare_bits = encoding_of(type_underlying(type)) == DW_ATE_SIGNED ? 64 - 8 * type->value_size : 0;
    TokenList fields = metadata_list(image, type->token, LIST_FIELDS);
    for (uint32_t i = 0; i < fields.count; i++) {
        Token constant = metadata_find(image, token_list_at(fields, i), LIST_CONSTANT);
        if (!constant)
            continue;
        Reader value = reader_of(metadata_blob(image, constant, CONSTANT_VALUE));
        dwarf_put(set->info, ENTRY_ENUMERATOR, 1);
        dwarf_put_string(set->info, metadata_string(image, token_list_at(fields, i), FIELD_NAME));
        dwarf_put_signed(set->info, (int64_t)(read_unsigned(&value, type->value_size) << spare_bits) >> spare_bits);
    }
    dwarf_put(set->info, ENTRY_END, 1);
}

/* ---- Structs and objects ---- */

/* A compiler's "<Name>k__BackingField" and hoisted "<name>5__1" are shown by the name in the source. */
static void write_member(DebugTypes *set, const char *name, Type *type, View view, size_t offset)
{
    const char *close = name[0] == '<' ? strchr(name, '>') : NULL;
    dwarf_put(set->info, ENTRY_MEMBER, 1);
    if (close && close > name + 1)
        text_add_bytes(set->info, name + 1, (size_t)(close - name - 1));
    else
        text_add(set->info, name);
    dwarf_put(set->info, 0, 1);
    refer(set, type, view);
    dwarf_put_unsigned(set->info, offset);
}

static void write_fields(DebugTypes *set, Type *type)
{
    Error err;
    Field *fields;
    uint32_t count;
    if (type->parent && !type_is_value_type(type))
        write_fields(set, type->parent);
    if (type_is_array(type) || !type_fields(type, &fields, &count, &err))
        return;
    for (Field *field = fields; field < fields + count; field++)
        if (!(field->attributes & FIELD_ATTR_STATIC) && field_load(field, &err))
            write_member(set, field_name(field), field->type, AS_VARIABLE, field->offset);
}

static void write_object(DebugTypes *set, Type *type, bool detailed)
{
    Error err;
    bool is_string = type->element_type == ELEMENT_TYPE_STRING;
    if (is_string || (type->element_type == ELEMENT_TYPE_SZARRAY && type_load_value(type->element, &err))) {
        size_t items = is_string ? offsetof(String, chars) : offsetof(Array, data);
        begin_named(set, ENTRY_STRUCT, type, (uint32_t)items);
        write_member(set, "length", type_primitive(ELEMENT_TYPE_I4), AS_VARIABLE, offsetof(Sequence, length));
        write_member(set, "items", is_string ? type_primitive(ELEMENT_TYPE_CHAR) : type->element, AS_ELEMENTS, items);
    } else if (detailed && !type_is_interface(type) && type_lay_out(type, &err)) {
        begin_named(set, ENTRY_STRUCT, type, type->shape.base_size - POINTER_SIZE);
        write_fields(set, type);
    } else {
        begin_named(set, ENTRY_STRUCT, type, sizeof(Object));
    }
    dwarf_put(set->info, ENTRY_END, 1);
}

static void write_variable_type(DebugTypes *set, Type *type, bool detailed)
{
    Error err;
    bool is_loaded = type_load_value(type, &err);
    if (type_is_reference(type)) {
        dwarf_put(set->info, ENTRY_POINTER, 1);
        refer(set, type, AS_OBJECT);
    } else if (type->element && type->element->element_type != ELEMENT_TYPE_VOID) {
        dwarf_put(set->info, ENTRY_POINTER, 1);
        refer(set, type->element, AS_VARIABLE);
    } else if (is_loaded && type_is_enum(type)) {
        write_enum(set, type);
    } else if (is_loaded && type->storage != STORAGE_STRUCT) {
        begin_named(set, ENTRY_NUMBER, type, type->value_size);
        dwarf_put_unsigned(set->info, encoding_of(type));
    } else {
        begin_named(set, ENTRY_STRUCT, type, is_loaded ? type->value_size : 0);
        if (is_loaded && detailed)
            write_fields(set, type);
        dwarf_put(set->info, ENTRY_END, 1);
    }
}

static void write_elements(DebugTypes *set, Type *element)
{
    dwarf_put(set->info, ENTRY_ELEMENTS, 1);
    refer(set, element, AS_VARIABLE);
    dwarf_put(set->info, ENTRY_BOUND, 1);
    dwarf_put_unsigned(set->info, 0);
    dwarf_put(set->info, ENTRY_END, 1);
}

/* Writing a type adds those that it mentions to the end, so they are taken breadth first. */
void debug_write_types(DebugTypes *set)
{
    for (uint32_t i = 0; i < set->types.count; i++) {
        set->types.items[i].offset = (uint32_t)set->info->length;
        struct DebugType next = set->types.items[i];
        switch (next.view) {
        case AS_VARIABLE: write_variable_type(set, next.type, i < MAX_DETAILED_TYPES); break;
        case AS_OBJECT: write_object(set, next.type, i < MAX_DETAILED_TYPES); break;
        case AS_ELEMENTS: write_elements(set, next.type); break;
        }
    }
    for (const struct DebugTypeUse *use = set->uses.items; use < set->uses.items + set->uses.count; use++)
        dwarf_patch(set->info, use->offset, set->types.items[use->index].offset);
    arena_free(&set->arena);
}
