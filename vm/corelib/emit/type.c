/* vm/corelib/emit/type.c - TypeBuilder: the definitions of a dynamic module. */
#include "loader/identity.h"
#include "vm/base/path.h"
#include "vm/corelib/emit/emit.h"
#include "vm/types/construct.h"

/* The flags that the metadata sets for itself, when the rows that they announce are added. */
enum {
    TYPE_RESERVED_FLAGS = 0x40800,
    FIELD_RESERVED_FLAGS =
        FIELD_ATTR_HAS_RVA | FIELD_ATTR_RT_SPECIAL_NAME | FIELD_ATTR_HAS_MARSHAL | FIELD_ATTR_HAS_DEFAULT,
    METHOD_RESERVED_FLAGS = METHOD_ATTR_RT_SPECIAL_NAME | METHOD_ATTR_HAS_SECURITY | METHOD_ATTR_REQUIRE_SEC_OBJECT,
    PARAM_RESERVED_FLAGS = 0xF000,
    PROPERTY_RESERVED_FLAGS = 0xF400,
    EVENT_RESERVED_FLAGS = 0x400,
};

/* All ones stand for no flags at all. */
static uint32_t given_flags(uint32_t flags, uint32_t reserved)
{
    return flags == UINT32_MAX ? 0 : flags & ~reserved;
}

void emit_change_flags(Image *image, Token row, uint32_t clear, uint32_t set)
{
    static const Column columns[] = {TYPE_DEF_FLAGS, FIELD_FLAGS,    METHOD_DEF_FLAGS,
                                     PARAM_FLAGS,    PROPERTY_FLAGS, EVENT_FLAGS};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        builder_set(image, row, columns[i], (metadata_value(image, row, columns[i]) & ~clear) | set);
}

/* The class library writes the global type as a nil token. */
static Token owner_type(Token type)
{
    return token_row(type) ? type : GLOBAL_TYPE_TOKEN;
}

/* ---- Types ---- */

static void add_interface(QCallModule module, Token type, Token interface)
{
    Image *image = module.module->image;
    TokenList rows = metadata_list(image, type, LIST_INTERFACE_IMPLS);
    for (uint32_t i = 0; i < rows.count; i++)
        if (metadata_token(image, token_list_at(rows, i), INTERFACE_IMPL_INTERFACE) == interface)
            return;
    BUILDER_ADD(image, TABLE_INTERFACE_IMPL, 0, type, interface);
}

static Token define_type(QCallModule module, const uint16_t *full_name, Token parent, uint32_t flags, Token enclosing,
                         const Token *interfaces)
{
    SCOPED_ARENA(arena);
    Image *image = module.module->image;
    TypeName name = identity_split_type_name(&arena, arena_from_utf16(&arena, full_name));
    Token type = BUILDER_ADD(image, TABLE_TYPE_DEF, 0, flags & ~TYPE_RESERVED_FLAGS, builder_string(image, name.name),
                             builder_string(image, name.name_space), parent, 0, 0);
    if (token_row(enclosing))
        BUILDER_ADD(image, TABLE_NESTED_CLASS, 0, type, enclosing);
    for (; interfaces && *interfaces; interfaces++)
        add_interface(module, type, *interfaces);
    return type;
}

static void set_parent(QCallModule module, Token type, Token parent)
{
    builder_set(module.module->image, type, TYPE_DEF_EXTENDS, parent);
}

static Token define_generic_param(QCallModule module, const uint16_t *name, Token owner, uint32_t flags,
                                  uint32_t position, const Token *constraints)
{
    Image *image = module.module->image;
    Token param = BUILDER_ADD(image, TABLE_GENERIC_PARAM, 0, position, flags, owner, emit_name(image, name));
    for (; constraints && *constraints; constraints++)
        BUILDER_ADD(image, TABLE_CONSTRAINT, 0, param, *constraints);
    return param;
}

void emit_class_layout(Image *image, Token type, uint32_t packing, uint32_t size_bytes)
{
    Token row = metadata_find(image, type, LIST_CLASS_LAYOUT);
    if (!builder_set(image, row, CLASS_LAYOUT_PACKING, packing) ||
        !builder_set(image, row, CLASS_LAYOUT_SIZE, size_bytes))
        BUILDER_ADD(image, TABLE_CLASS_LAYOUT, 0, packing, size_bytes, type);
}

static void set_class_layout(QCallModule module, Token type, uint32_t packing, uint32_t size_bytes)
{
    emit_class_layout(module.module->image, type, packing, size_bytes);
}

static void create_type(QCallModule qcall_module, Token token, ObjectOnStack result)
{
    Module *module = qcall_module.module;
    module_complete_type(module, owner_type(token));
    if (!token_row(token))
        return;
    Error err;
    Type *type = type_from_token(module, token, NULL, &err);
    return_type(result, type && type_prepare(type, &err) ? type : NULL, &err);
}

/* ---- Fields and constants ---- */

static Token define_field(QCallModule module, Token type, const uint16_t *name, const uint8_t *signature,
                          int32_t size_bytes, uint32_t flags)
{
    Image *image = module.module->image;
    Token field = BUILDER_ADD(image, TABLE_FIELD, owner_type(type), flags & ~FIELD_RESERVED_FLAGS,
                              emit_name(image, name), emit_blob(image, signature, size_bytes));
    if (string_equals(metadata_string(image, field, FIELD_NAME), "value__"))
        emit_change_flags(image, field, 0, FIELD_ATTR_SPECIAL_NAME | FIELD_ATTR_RT_SPECIAL_NAME);
    return field;
}

void emit_field_offset(Image *image, Token field, uint32_t offset)
{
    if (!builder_set(image, metadata_find(image, field, LIST_FIELD_LAYOUT), FIELD_LAYOUT_OFFSET, offset))
        BUILDER_ADD(image, TABLE_FIELD_LAYOUT, 0, offset, field);
}

static void set_field_offset(QCallModule module, Token field, uint32_t offset)
{
    if (offset == UINT32_MAX) /* the others that are negative fail with their type */
        throw_kind(ERR_ARGUMENT, "A field's offset cannot be -1.");
    else
        emit_field_offset(module.module->image, field, offset);
}

static void set_field_data(QCallModule module, Token field, const uint8_t *data, int32_t size_bytes)
{
    Image *image = module.module->image;
    BUILDER_ADD(image, TABLE_FIELD_RVA, 0, builder_data(image, (Bytes){data, (uint32_t)size_bytes}), field);
    emit_change_flags(image, field, 0, FIELD_ATTR_HAS_RVA);
}

static Bytes constant_bytes(ElementType type, const void *value)
{
    static const uint8_t null_reference[4];
    if (type == ELEMENT_TYPE_CLASS)
        return (Bytes){null_reference, sizeof null_reference};
    if (type == ELEMENT_TYPE_STRING)
        return (Bytes){value, 2 * (uint32_t)utf16_length(value)};
    return (Bytes){value, type_primitive(type)->value_size};
}

static void set_constant(QCallModule module, Token owner, ElementType type, const void *value)
{
    Image *image = module.module->image;
    uint32_t blob = builder_blob(image, constant_bytes(type, value));
    Token row = metadata_find(image, owner, LIST_CONSTANT);
    if (!builder_set(image, row, CONSTANT_TYPE, type) || !builder_set(image, row, CONSTANT_VALUE, blob))
        BUILDER_ADD(image, TABLE_CONSTANT, 0, type, owner, blob);
    emit_change_flags(image, owner, 0,
                      token_table(owner) == TABLE_FIELD ? FIELD_ATTR_HAS_DEFAULT : PARAM_ATTR_HAS_DEFAULT);
}

/* ---- Methods ---- */

static Token define_method(QCallModule module, Token type, const uint16_t *name, const uint8_t *signature,
                           int32_t size_bytes, uint32_t flags)
{
    Image *image = module.module->image;
    Token method = BUILDER_ADD(image, TABLE_METHOD_DEF, owner_type(type), 0, 0, flags & ~METHOD_RESERVED_FLAGS,
                               emit_name(image, name), emit_blob(image, signature, size_bytes), 0);
    const char *text = metadata_string(image, method, METHOD_DEF_NAME);
    if (string_equals(text, ".ctor") || string_equals(text, ".cctor"))
        emit_change_flags(image, method, 0, METHOD_ATTR_SPECIAL_NAME | METHOD_ATTR_RT_SPECIAL_NAME);
    return method;
}

static void set_impl_flags(QCallModule module, Token method, uint32_t flags)
{
    builder_set(module.module->image, method, METHOD_DEF_IMPL_FLAGS, flags);
}

static Token define_param(QCallModule module, Token method, uint32_t sequence, uint32_t flags, const uint16_t *name)
{
    Image *image = module.module->image;
    return BUILDER_ADD(image, TABLE_PARAM, method, flags & ~PARAM_RESERVED_FLAGS, sequence, emit_name(image, name));
}

/* The class library's ExceptionHandler. */
typedef struct {
    Token class_token;
    uint32_t try_start, try_end, filter_offset, handler_start, handler_end, kind;
} Handler;

static void set_body(QCallModule module, Token method, Bool32 init_locals, const uint8_t *il, int32_t il_bytes,
                     const uint8_t *locals, int32_t locals_bytes, uint32_t max_stack, const Handler *handlers,
                     int32_t handler_count, UNUSED const int32_t *fixups, UNUSED int32_t fixup_count)
{
    if (il_bytes == 0)
        return;
    SCOPED_ARENA(arena);
    Clause *clauses = ARENA_ARRAY(&arena, Clause, handler_count);
    for (int32_t i = 0; i < handler_count; i++) {
        const Handler *from = &handlers[i];
        clauses[i] = (Clause){from->kind,
                              from->try_start,
                              from->try_end - from->try_start,
                              from->handler_start,
                              from->handler_end - from->handler_start,
                              {from->kind == CLAUSE_FILTER ? from->filter_offset : from->class_token}};
    }
    Image *image = module.module->image;
    bool has_locals = locals_bytes > 2; /* more than the convention and a count of zero */
    MethodBody body = {
        .il = {il, (uint32_t)il_bytes},
        .max_stack = max_stack,
        .init_locals = init_locals,
        .locals_token =
            has_locals ? BUILDER_INTERN(image, TABLE_STANDALONE_SIG, emit_blob(image, locals, locals_bytes)) : 0,
        .fat_clauses = true,
        .clause_count = (uint32_t)handler_count,
        .clauses = (const uint8_t *)clauses,
    };
    builder_set(image, method, METHOD_DEF_RVA, builder_body(image, &body));
}

static void define_override(QCallModule module, Token type, Token body, Token declaration)
{
    BUILDER_ADD(module.module->image, TABLE_METHOD_IMPL, 0, type, body, declaration);
}

void emit_pinvoke(Image *image, Token method, uint32_t library_name, uint32_t entry_name, uint32_t flags)
{
    Token library = BUILDER_INTERN(image, TABLE_MODULE_REF, library_name);
    Token row = metadata_find(image, method, LIST_IMPL_MAP);
    if (!builder_set(image, row, IMPL_MAP_FLAGS, flags) || !builder_set(image, row, IMPL_MAP_NAME, entry_name) ||
        !builder_set(image, row, IMPL_MAP_SCOPE, library))
        BUILDER_ADD(image, TABLE_IMPL_MAP, 0, flags, method, entry_name, library);
    emit_change_flags(image, method, 0, METHOD_ATTR_PINVOKE_IMPL);
}

static void set_pinvoke(QCallModule module, const uint16_t *library, const uint16_t *entry, Token method,
                        uint32_t flags)
{
    Image *image = module.module->image;
    emit_pinvoke(image, method, emit_name(image, library), emit_name(image, entry), flags);
}

/* ---- Properties, events and attributes ---- */

static Token define_property(QCallModule module, Token type, const uint16_t *name, uint32_t flags,
                             const uint8_t *signature, int32_t size_bytes)
{
    Image *image = module.module->image;
    return BUILDER_ADD(image, TABLE_PROPERTY, type, given_flags(flags, PROPERTY_RESERVED_FLAGS), emit_name(image, name),
                       emit_blob(image, signature, size_bytes));
}

static Token define_event(QCallModule module, Token type, const uint16_t *name, uint32_t flags, Token handler_type)
{
    Image *image = module.module->image;
    return BUILDER_ADD(image, TABLE_EVENT, type, given_flags(flags, EVENT_RESERVED_FLAGS), emit_name(image, name),
                       handler_type);
}

static void define_semantics(QCallModule module, Token association, uint32_t semantics, Token method)
{
    BUILDER_ADD(module.module->image, TABLE_METHOD_SEMANTICS, 0, semantics, method, association);
}

static void define_attribute(QCallModule module, Token owner, Token constructor, const uint8_t *value,
                             int32_t size_bytes)
{
    Image *image = module.module->image;
    if (!emit_pseudo_attribute(image, owner, constructor, (Bytes){value, (uint32_t)size_bytes}))
        BUILDER_ADD(image, TABLE_CUSTOM_ATTRIBUTE, 0, owner, constructor, emit_blob(image, value, size_bytes));
}

/* clang-format off */
ICALLS(emit_type,
    {"ModuleBuilder_SetFieldRVAContent", set_field_data, "void (QCallModule, int, byte*, int)", 0},
    {"TypeBuilder_AddInterfaceImpl", add_interface, "void (QCallModule, int, int)", 0},
    {"TypeBuilder_DefineCustomAttribute", define_attribute, "void (QCallModule, int, int, byte*, int)", 0},
    {"TypeBuilder_DefineEvent", define_event, "int (QCallModule, int, ushort*, EventAttributes, int)", 0},
    {"TypeBuilder_DefineField", define_field, "int (QCallModule, int, ushort*, byte*, int, FieldAttributes)", 0},
    {"TypeBuilder_DefineGenericParam", define_generic_param,
     "int (QCallModule, ushort*, int, GenericParameterAttributes, int, int*)", 0},
    {"TypeBuilder_DefineMethod", define_method, "int (QCallModule, int, ushort*, byte*, int, MethodAttributes)", 0},
    {"TypeBuilder_DefineMethodImpl", define_override, "void (QCallModule, int, int, int)", 0},
    {"TypeBuilder_DefineMethodSemantics", define_semantics,
     "void (QCallModule, int, MethodSemanticsAttributes, int)", 0},
    {"TypeBuilder_DefineProperty", define_property,
     "int (QCallModule, int, ushort*, PropertyAttributes, byte*, int)", 0},
    {"TypeBuilder_DefineType", define_type, "int (QCallModule, ushort*, int, TypeAttributes, int, int*)", 0},
    {"TypeBuilder_SetClassLayout", set_class_layout, "void (QCallModule, int, PackingSize, int)", 0},
    {"TypeBuilder_SetConstantValue", set_constant, "void (QCallModule, int, int, void*)", 0},
    {"TypeBuilder_SetFieldLayoutOffset", set_field_offset, "void (QCallModule, int, int)", 0},
    {"TypeBuilder_SetMethodIL", set_body,
     "void (QCallModule, int, int, byte*, int, byte*, int, int, ExceptionHandler*, int, int*, int)", 0},
    {"TypeBuilder_SetMethodImpl", set_impl_flags, "void (QCallModule, int, MethodImplAttributes)", 0},
    {"TypeBuilder_SetPInvokeData", set_pinvoke, "void (QCallModule, ushort*, ushort*, int, int)", 0},
    {"TypeBuilder_SetParamInfo", define_param, "int (QCallModule, int, int, ParameterAttributes, ushort*)", 0},
    {"TypeBuilder_SetParentType", set_parent, "void (QCallModule, int, int)", 0},
    {"TypeBuilder_TermCreateClass", create_type, "void (QCallModule, int, ObjectHandleOnStack)", 0});
/* clang-format on */
