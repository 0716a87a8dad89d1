/* vm/types/layout.c - places instance fields (ECMA-335 II.10.7).
 *
 * Programs can see the sizes and offsets of structs, so they are the ones that CoreCLR chooses. A sequential type that
 * holds an object reference is laid out automatically, as it is there. */
#include "platform.h"
#include "vm/base/cached.h"
#include "vm/types/construct.h"
#include "vm/types/hooks.h"
#include "vm/types/internal.h"

enum {
    MAX_INSTANCE_BYTES = 1 << 30,
    MAX_FIELD_OFFSET = (1 << 27) - 8,
    MAX_COMPONENT_BYTES = 0xFFFF,
    MAX_PACKING = 128,
    DATA_ALIGNMENT = 8
};

typedef struct {
    Field *field;
    const Type *held_as; /* any type that is held in the same way as the field's own */
    uint64_t offset;     /* from the start of the instance fields */
    bool placed;
} Placement;

typedef struct {
    Type *type;
    MapBuilder map; /* its arena serves the whole layout */
    Placement *fields;
    uint32_t field_count;
    uint32_t packing, declared_bytes; /* 0 where the metadata is silent */
    bool has_pointers;                /* references or byrefs, among its own fields */
    bool has_references;
    bool in_sequence;
    uint64_t size_bytes; /* begins as the base class's */
    uint32_t alignment;
    uint32_t repetitions; /* of the one field of an [InlineArray]; otherwise 1 */
    ElementType underlying;
} Layout;

static bool has_pointers(const Type *type)
{
    return type->storage == STORAGE_REF || type->storage == STORAGE_BYREF || type->value_map;
}

static bool has_references(const Type *type)
{
    for (uint32_t i = 0; type->value_map && i < type->value_map->count; i++) {
        if (!type->value_map->runs[i].byref)
            return true;
    }
    return type->storage == STORAGE_REF;
}

static bool fail_on_field_type(const Type *type, Error *err)
{
    return type_fail(type, "Type '{type}' from assembly '{assembly}' has a field of an illegal type.", NULL, err);
}

/* Only a value type is named: a class may mention, in its fields, types that cannot be loaded. */
static const Type *field_held_as(const Field *field, const Pending *pending, Error *err)
{
    Type *owner = field->owner;
    Reader blob = field_type_signature(owner, field->token), ahead = blob;
    ElementType kind = read_u8(&ahead);
    switch (kind == ELEMENT_TYPE_GENERICINST ? read_u8(&ahead) : kind) {
    case ELEMENT_TYPE_CLASS:
    case ELEMENT_TYPE_STRING:
    case ELEMENT_TYPE_SZARRAY:
    case ELEMENT_TYPE_ARRAY: return type_primitive(ELEMENT_TYPE_OBJECT);
    case ELEMENT_TYPE_PTR:
    case ELEMENT_TYPE_FNPTR: return type_primitive(ELEMENT_TYPE_I);
    case ELEMENT_TYPE_BYREF: return CACHED(Type *, type_byref_to(type_primitive(ELEMENT_TYPE_U1)));
    case ELEMENT_TYPE_VOID: fail_on_field_type(owner, err); return NULL;
    default: break;
    }
    GenericContext context = type_context(owner);
    Type *type = type_from_signature(owner->module, &blob, &context, err);
    if (type && type_is_value_type(type) && !type_is_primitive(type) && !layout_type(type, pending, err))
        return NULL;
    return type;
}

static bool gather_fields(Layout *layout, const Pending *pending, Error *err)
{
    uint32_t count;
    Field *fields = fields_of(layout->type, &count);
    layout->fields = ARENA_ARRAY(&layout->map.arena, Placement, count);
    for (uint32_t i = 0; i < count; i++) {
        if (fields[i].attributes & FIELD_ATTR_STATIC)
            continue;
        const Type *held_as = field_held_as(&fields[i], pending, err);
        if (!held_as)
            return false;
        layout->has_pointers |= has_pointers(held_as);
        layout->has_references |= has_references(held_as);
        layout->fields[layout->field_count++] = (Placement){.field = &fields[i], .held_as = held_as};
    }
    return true;
}

static void place_next(Layout *layout, Placement *placement, uint32_t alignment)
{
    placement->offset = (layout->size_bytes + alignment - 1) & ~(uint64_t)(alignment - 1);
    placement->placed = true;
    layout->size_bytes = placement->offset + placement->held_as->value_size;
}

static void round_size(Layout *layout, uint32_t alignment)
{
    layout->size_bytes = (layout->size_bytes + alignment - 1) & ~(uint64_t)(alignment - 1);
}

/* ---- Automatic layout: scalars from large to small, references first among their size, and then structs. ---- */

static bool is_unplaced_scalar(const Placement *placement, uint32_t size_bytes)
{
    return !placement->placed && placement->held_as->storage != STORAGE_STRUCT &&
           placement->held_as->value_size == size_bytes;
}

static Placement *first_scalar(const Layout *layout, uint32_t size_bytes)
{
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (is_unplaced_scalar(&layout->fields[i], size_bytes) && layout->fields[i].held_as->storage != STORAGE_REF)
            return &layout->fields[i];
    }
    return NULL;
}

static bool has_scalar_above(const Layout *layout, uint32_t size_bytes)
{
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const Placement *placement = &layout->fields[i];
        if (placement->held_as->value_size > size_bytes &&
            is_unplaced_scalar(placement, placement->held_as->value_size))
            return true;
    }
    return false;
}

/* Small fields go into the gap that a base class leaves before the next larger field. */
static void fill_gap(Layout *layout)
{
    for (uint32_t gap = 1; gap < DATA_ALIGNMENT; gap *= 2) {
        if (layout->size_bytes % (2 * gap) == 0)
            continue;
        if (!has_scalar_above(layout, gap))
            return;
        Placement *filler;
        while (!(filler = first_scalar(layout, gap)) && gap > 1)
            gap /= 2;
        if (!filler)
            return;
        place_next(layout, filler, gap);
    }
}

static void place_scalars(Layout *layout, uint32_t size_bytes, bool references)
{
    for (uint32_t i = 0; i < layout->field_count; i++) {
        Placement *placement = &layout->fields[i];
        if (is_unplaced_scalar(placement, size_bytes) && (placement->held_as->storage == STORAGE_REF) == references)
            place_next(layout, placement, size_bytes);
    }
}

/* Whether fields are aligned from the first of them, so that the heap may have to bias the object. Those of any other
 * class are aligned from the object's start, which needs no bias. */
static bool aligns_from_data(const Type *type)
{
    return type_is_value_type(type) || (type->attributes & TYPE_ATTR_LAYOUT_MASK) != TYPE_ATTR_AUTO_LAYOUT ||
           (type->parent && gc_bias_bytes(&type->parent->shape));
}

static void place_automatically(Layout *layout)
{
    uint32_t header_bytes = aligns_from_data(layout->type) ? 0 : sizeof(Object) % DATA_ALIGNMENT;
    layout->size_bytes += header_bytes;
    fill_gap(layout);
    for (uint32_t size_bytes = 8; size_bytes > 0; size_bytes /= 2) {
        if (size_bytes == POINTER_SIZE)
            place_scalars(layout, size_bytes, true);
        place_scalars(layout, size_bytes, false);
    }
    for (uint32_t i = 0; i < layout->field_count; i++) {
        Placement *placement = &layout->fields[i];
        uint32_t alignment = placement->held_as->alignment;
        if (has_pointers(placement->held_as))
            alignment = MIN(alignment, DATA_ALIGNMENT);
        if (!placement->placed)
            place_next(layout, placement, alignment);
        else
            alignment = MAX(alignment, POINTER_SIZE);
        layout->alignment = MAX(layout->alignment, alignment);
        placement->offset -= header_bytes;
    }
    layout->size_bytes -= header_bytes;
    if (!type_is_value_type(layout->type))
        return;
    if (layout->size_bytes <= POINTER_SIZE) {
        for (layout->alignment = 1; layout->alignment < layout->size_bytes;)
            layout->alignment *= 2;
    } else if (layout->has_pointers) {
        layout->alignment = MIN(layout->alignment, DATA_ALIGNMENT);
    }
    round_size(layout, layout->alignment);
}

/* ---- Sequential and explicit layout ---- */

static uint32_t packed_alignment(Layout *layout, const Placement *placement)
{
    uint32_t alignment = placement->held_as->alignment;
    if (layout->packing)
        alignment = MIN(alignment, layout->packing);
    layout->alignment = MAX(layout->alignment, alignment);
    return alignment;
}

static void finish_declared_size(Layout *layout, uint64_t inherited_bytes)
{
    if (layout->declared_bytes)
        layout->size_bytes = MAX(layout->size_bytes, inherited_bytes + layout->declared_bytes);
    else
        round_size(layout, layout->alignment);
    if (layout->has_pointers) {
        layout->alignment = MAX(layout->alignment, POINTER_SIZE);
        round_size(layout, POINTER_SIZE);
    }
}

static void place_in_sequence(Layout *layout)
{
    const Type *parent = layout->type->parent;
    layout->in_sequence = true;
    if (parent && parent->field_alignment)
        layout->alignment = MIN(parent->field_alignment, layout->packing ? layout->packing : MAX_PACKING);
    uint64_t inherited_bytes = layout->size_bytes;
    for (uint32_t i = 0; i < layout->field_count; i++)
        place_next(layout, &layout->fields[i], packed_alignment(layout, &layout->fields[i]));
    finish_declared_size(layout, inherited_bytes);
}

typedef enum { WORD_UNUSED, WORD_DATA, WORD_REFERENCE, WORD_BYREF } WordUse;

static WordUse word_use(const Placement *placement, uint64_t word_offset)
{
    const Type *type = placement->held_as;
    if (word_offset + POINTER_SIZE <= placement->offset || word_offset >= placement->offset + type->value_size)
        return WORD_UNUSED;
    if (type->storage == STORAGE_REF || type->storage == STORAGE_BYREF)
        return type->storage == STORAGE_REF ? WORD_REFERENCE : WORD_BYREF;
    for (uint32_t i = 0; type->value_map && i < type->value_map->count; i++) {
        const struct ValueRun *run = &type->value_map->runs[i];
        if (word_offset - placement->offset - run->offset < (uint64_t)run->words * POINTER_SIZE)
            return run->byref ? WORD_BYREF : WORD_REFERENCE;
    }
    return WORD_DATA;
}

static bool fail_on_overlap(const Layout *layout, uint64_t offset, Error *err)
{
    Text reason = {0};
    text_format(&reason,
                "it contains an object field at offset %u that is incorrectly aligned or overlapped by a non-object "
                "field",
                (uint32_t)offset);
    type_reject(layout->type, text_string(&reason), err);
    text_free(&reason);
    return false;
}

/* A word that the collector reads must be aligned, and be the same kind of pointer in each field that covers it. */
static bool check_pointers(const Layout *layout, const Placement *holder, Error *err)
{
    if (holder->offset % POINTER_SIZE)
        return fail_on_overlap(layout, holder->offset, err);
    for (uint64_t at = holder->offset; at < holder->offset + holder->held_as->value_size; at += POINTER_SIZE) {
        WordUse use = word_use(holder, at);
        for (uint32_t i = 0; use != WORD_DATA && i < layout->field_count; i++) {
            WordUse other = word_use(&layout->fields[i], at);
            if (other != WORD_UNUSED && other != use)
                return fail_on_overlap(layout, at, err);
        }
    }
    return true;
}

static bool place_explicitly(Layout *layout, Error *err)
{
    const Type *type = layout->type;
    if (type->args)
        return type_reject(type, "generic types cannot have explicit layout", err);
    /* CoreCLR leaves room for a base class twice, and native code sees the result. */
    uint64_t base_bytes = type->parent ? type->parent->field_bytes : 0;
    uint64_t start = layout->size_bytes + align_up(base_bytes, layout->has_references ? POINTER_SIZE : 1);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        Placement *placement = &layout->fields[i];
        Token row = metadata_find(type_image(type), placement->field->token, LIST_FIELD_LAYOUT);
        if (!row)
            return type_fail(type,
                             "Could not load type '{type}' from assembly '{assembly}' because field '{member}' was "
                             "not given an explicit offset.",
                             field_name(placement->field), err);
        placement->offset = start + metadata_value(type_image(type), row, FIELD_LAYOUT_OFFSET);
        layout->size_bytes = MAX(layout->size_bytes, placement->offset + placement->held_as->value_size);
        packed_alignment(layout, placement);
    }
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (has_pointers(layout->fields[i].held_as) && !check_pointers(layout, &layout->fields[i], err))
            return false;
    }
    if (type_is_value_type(type) || layout->declared_bytes || layout->has_pointers)
        finish_declared_size(layout, start);
    return true;
}

/* ---- Whole types ---- */

/* Metadata does not give these. */
static uint32_t named_alignment(const Type *type)
{
    static const struct {
        char name[12];
        uint8_t alignment;
    } named[] = {{"Int128", 16}, {"UInt128", 16}, {"Vector128`1", 16}, {"Vector256`1", 32}, {"Vector512`1", 64}};
    if (type->module != corelib || !type_is_value_type(type))
        return 0;
    const char *name = type_name(type);
    for (uint32_t i = 0; i < COUNT_OF(named); i++) {
        if (string_equals(name, named[i].name))
            return MIN(named[i].alignment, TARGET_MAX_ALIGNMENT);
    }
    return 0;
}

static bool place_fields(Layout *layout, Error *err)
{
    const Type *type = layout->type, *parent = type->parent;
    uint32_t kind = type->attributes & TYPE_ATTR_LAYOUT_MASK;
    if (kind == TYPE_ATTR_AUTO_LAYOUT || type_is_interface(type)) {
        place_automatically(layout);
        return true;
    }
    Token row = metadata_find(type_image(type), type->token, LIST_CLASS_LAYOUT);
    layout->packing = metadata_value(type_image(type), row, CLASS_LAYOUT_PACKING);
    layout->declared_bytes = metadata_value(type_image(type), row, CLASS_LAYOUT_SIZE);
    if (type->args && type->module == corelib && string_equals(type_name(type), "Vector`1"))
        layout->declared_bytes = types_hook_vector_bytes(); /* it grows to the processor's widest */
    bool derived = !type_is_value_type(type) && parent && parent->parent;
    if (kind == TYPE_ATTR_LAYOUT_MASK || layout->packing > MAX_PACKING || (layout->packing & (layout->packing - 1)) ||
        (derived && !type_is_open(type) && (parent->attributes & TYPE_ATTR_LAYOUT_MASK) == TYPE_ATTR_AUTO_LAYOUT))
        return type_reject(type, "the format is invalid", err);
    if (kind == TYPE_ATTR_EXPLICIT_LAYOUT)
        return place_explicitly(layout, err);
    bool misaligns_byrefs = layout->has_pointers && layout->packing && layout->packing < POINTER_SIZE;
    if (layout->has_references || misaligns_byrefs || (derived && !type_has_trait(parent, TRAIT_IN_SEQUENCE)))
        place_automatically(layout);
    else
        place_in_sequence(layout);
    if (misaligns_byrefs && !layout->has_references)
        finish_declared_size(layout, 0);
    return true;
}

static bool read_repetitions(Layout *layout, Error *err)
{
    const Type *type = layout->type;
    if (!type_is_value_type(type) || (layout->field_count != 1 && type->module->types->vouched))
        return true;
    Token row = metadata_find_attribute(type_image(type), type->token, "System.Runtime.CompilerServices",
                                        "InlineArrayAttribute");
    if (!row)
        return true;
    Reader value = reader_of(metadata_blob(type_image(type), row, CUSTOM_ATTRIBUTE_VALUE));
    read_u16(&value);
    layout->repetitions = read_u32(&value);
    bool is_explicit = (type->attributes & TYPE_ATTR_LAYOUT_MASK) == TYPE_ATTR_EXPLICIT_LAYOUT;
    const char *fault = layout->field_count != 1 ? "requires that the target type has a single instance field"
                        : (int32_t)layout->repetitions <= 0 ? "requires that the length argument is greater than 0"
                        : is_explicit                       ? "cannot be applied to a type with explicit layout"
                        : layout->declared_bytes            ? "cannot be applied to a type with explicit size"
                                                            : NULL;
    return !fault ||
           type_fail(type, "InlineArrayAttribute {member}. Type: '{type}'. Assembly: '{assembly}'.", fault, err);
}

static bool lay_out_fields(Layout *layout, const Pending *pending, Error *err)
{
    const Type *type = layout->type, *parent = type->parent;
    layout->size_bytes = parent && !type_has_trait(parent, TRAIT_PADDED) ? parent->field_bytes : 0;
    if (!gather_fields(layout, pending, err) || !place_fields(layout, err) || !read_repetitions(layout, err))
        return false;
    layout->alignment = MAX(layout->alignment, named_alignment(type));
    if (type_is_value_type(type) && layout->size_bytes == 0)
        layout->size_bytes = 1;
    uint64_t stride = layout->size_bytes;
    bool too_large = stride > MAX_INSTANCE_BYTES || stride * (layout->repetitions - 1) > MAX_FIELD_OFFSET;
    for (uint32_t i = 0; i < layout->field_count; i++)
        too_large |= layout->fields[i].offset > MAX_FIELD_OFFSET;
    if (too_large)
        return type_fail(type, "Size of field of type '{type}' from assembly '{assembly}' is too large.", NULL, err);
    layout->size_bytes *= layout->repetitions;

    const GcMap *inherited = parent ? parent->shape.map : NULL;
    for (uint32_t i = 0; inherited && i < inherited->run_count; i++) {
        const struct GcRun *run = &inherited->runs[i];
        map_add_run(&layout->map, (struct ValueRun){run->offset - sizeof(Object), run->count, false});
    }
    for (uint32_t copy = 0; layout->has_pointers && copy < layout->repetitions; copy++) {
        for (uint32_t i = 0; i < layout->field_count; i++)
            map_add_value(&layout->map, copy * stride + layout->fields[i].offset, layout->fields[i].held_as);
    }
    return true;
}

/* An enum's many constants get no Field until someone asks for one. */
static bool lay_out_enum(Layout *layout, const Pending *pending, Error *err)
{
    Type *type = layout->type;
    TokenList rows = type_rows(type, LIST_FIELDS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Field value = {.owner = type, .token = token_list_at(rows, i)};
        if (metadata_value(type_image(type), value.token, FIELD_FLAGS) & FIELD_ATTR_STATIC)
            continue;
        const Type *held_as = field_held_as(&value, pending, err);
        if (!held_as)
            return false;
        Reader blob = field_type_signature(type, value.token);
        bool is_pointer = peek_u8(&blob) == ELEMENT_TYPE_PTR || peek_u8(&blob) == ELEMENT_TYPE_FNPTR;
        if (!held_as->underlying || is_pointer || layout->underlying)
            return fail_on_field_type(type, err);
        layout->underlying = held_as->underlying;
        layout->size_bytes = held_as->value_size;
        if (type->module->types->vouched)
            break;
    }
    return layout->underlying || fail_on_field_type(type, err);
}

static uint64_t first_bits(uint64_t count)
{
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

static uint64_t find_padding(const Layout *layout)
{
    if (layout->declared_bytes || layout->repetitions > 1 || layout->field_count == 0 ||
        (layout->type->attributes & TYPE_ATTR_LAYOUT_MASK) == TYPE_ATTR_EXPLICIT_LAYOUT)
        return 0;
    uint64_t padding = first_bits(layout->size_bytes);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const Placement *placement = &layout->fields[i];
        if (placement->offset < 64)
            padding &=
                ~((first_bits(placement->held_as->value_size) & ~placement->held_as->padding) << placement->offset);
    }
    return padding;
}

/* One scalar in a struct whose declared size is a multiple of its own is how compilers write a fixed buffer. */
static uint32_t apparent_repetitions(const Layout *layout)
{
    const Type *only = layout->field_count == 1 ? layout->fields[0].held_as : NULL;
    bool is_buffer = only && only->underlying && layout->fields[0].offset == 0 && layout->declared_bytes &&
                     layout->size_bytes % only->value_size == 0;
    return is_buffer ? layout->size_bytes / only->value_size : layout->repetitions;
}

static void classify_bytes(const Layout *layout)
{
    enum { CLASSIFIED_BYTES = 16 };
    Type *type = layout->type;
    uint32_t copies = apparent_repetitions(layout), stride = layout->size_bytes / copies;
    for (uint32_t copy = 0; copy < MIN(copies, CLASSIFIED_BYTES); copy++) {
        for (uint32_t i = 0; i < layout->field_count; i++) {
            const Type *held_as = layout->fields[i].held_as;
            uint64_t offset = layout->fields[i].offset + copy * stride;
            uint32_t misaligning = held_as->misaligning_offsets;
            type->misaligning_offsets |= (uint8_t)((misaligning << 8 | misaligning) >> offset % 8);
            if (offset < CLASSIFIED_BYTES) {
                type->integer_bytes |= held_as->integer_bytes << offset;
                type->float_bytes |= held_as->float_bytes << offset;
            }
        }
    }
}

static uint8_t float_kind(const Type *type)
{
    return type->homogeneous_float;
}

static uint8_t vector_kind(const Type *type)
{
    return type->homogeneous_vector;
}

/* The kind that all the fields have, if they leave no gap; otherwise 0. */
static uint8_t find_common_kind(const Layout *layout, uint8_t (*kind_of)(const Type *type))
{
    uint8_t kind = layout->field_count ? kind_of(layout->fields[0].held_as) : 0;
    uint64_t filled_bytes = 0;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (kind_of(layout->fields[i].held_as) != kind)
            return 0;
        filled_bytes += layout->fields[i].held_as->value_size;
    }
    bool is_filled = filled_bytes * apparent_repetitions(layout) >= layout->size_bytes;
    return is_filled && !(layout->type->misaligning_offsets & 1) ? kind : 0;
}

static uint8_t find_homogeneous_vector(const Layout *layout)
{
    const Type *type = layout->type;
    if (type->module == corelib && type->args && layout->size_bytes <= VECTOR_BYTES) {
        const char *name = type_name(type);
        if (string_equals(name, "Vector64`1") || string_equals(name, "Vector128`1") || string_equals(name, "Vector`1"))
            return (uint8_t)layout->size_bytes;
    }
    return find_common_kind(layout, vector_kind);
}

static bool needs_bias(const Layout *layout)
{
    const Type *type = layout->type;
    if (sizeof(Object) % DATA_ALIGNMENT == 0 || !aligns_from_data(type))
        return false;
    return (type_is_value_type(type) ? type->alignment : layout->alignment) >= DATA_ALIGNMENT ||
           (type->parent && gc_bias_bytes(&type->parent->shape));
}

static void publish_fields(Layout *layout)
{
    Type *type = layout->type;
    bool is_value = type_is_value_type(type);
    for (uint32_t i = 0; i < layout->field_count; i++)
        layout->fields[i].field->offset = layout->fields[i].offset + (is_value ? 0 : sizeof(Object));
    type->shape.map = map_for_heap(&layout->map, sizeof(Object));
    type->shape.flags = type->shape.map ? SHAPE_HAS_REFERENCES : 0;
    type->shape.base_size = POINTER_SIZE + align_up(sizeof(Object) + layout->size_bytes, POINTER_SIZE);
    if (type->element_type == ELEMENT_TYPE_STRING) {
        type->shape.flags = SHAPE_HAS_COMPONENTS | sizeof(uint16_t);
        type->shape.base_size = POINTER_SIZE + sizeof(Object) + layout->size_bytes;
    }
    if (!is_value) {
        bool is_padded = !layout->size_bytes && (layout->in_sequence || (type->parent && type->parent->field_bytes));
        type->field_bytes = is_padded ? 1 : layout->size_bytes;
        if (is_padded)
            type->shape.base_size += POINTER_SIZE; /* marshalling reads and writes that byte */
        type->field_alignment = layout->in_sequence ? layout->alignment : 0;
        type_add_traits(type, (layout->in_sequence ? TRAIT_IN_SEQUENCE : 0) | (is_padded ? TRAIT_PADDED : 0));
    } else if (layout->underlying) {
        primitive_set_storage(type, layout->underlying);
    } else if (!type_is_primitive(type)) {
        type->value_size = layout->size_bytes;
        type->alignment = layout->alignment;
        classify_bytes(layout);
        type->homogeneous_float = find_common_kind(layout, float_kind);
        type->homogeneous_vector = find_homogeneous_vector(layout);
        type->padding = find_padding(layout);
        type->value_map = map_for_value(&layout->map);
    }
    if (needs_bias(layout))
        type->shape.flags |= SHAPE_ALIGNS_DATA;
}

static void publish_array(Type *type)
{
    const Type *element = type->element;
    uint32_t bounds_bytes = type->element_type == ELEMENT_TYPE_ARRAY ? type->rank * 2 * sizeof(int32_t) : 0;
    type->shape.map = map_of_variable(element);
    type->shape.flags = SHAPE_HAS_COMPONENTS | element->value_size | (type->shape.map ? SHAPE_HAS_REFERENCES : 0);
    type->shape.base_size = POINTER_SIZE + align_up(sizeof(Sequence), POINTER_SIZE) + bounds_bytes;
}

static bool lay_out_element(Type *array, Error *err)
{
    if (!type_load_value(array->element, err))
        return false;
    return array->element->value_size <= MAX_COMPONENT_BYTES ||
           type_fail(array->element,
                     "Array of type '{type}' from assembly '{assembly}' cannot be created because base value type is "
                     "too large.",
                     NULL, err);
}

bool layout_type(Type *type, const Pending *outer, Error *err)
{
    if (atomic_load_explicit(&type->stage, memory_order_acquire) >= TYPE_LAID_OUT)
        return true;
    if (pending_forbids(outer, type))
        return type_fail(type,
                         "Could not load the value type '{type}' from assembly '{assembly}' because it has an "
                         "instance field of itself.",
                         NULL, err);
    Pending pending = pending_push(outer, type);
    if (!type_load_parent(type, err) || (type->parent && !layout_type(type->parent, NULL, err)))
        return false;

    Layout layout = {.type = type, .map.type = type, .alignment = 1, .repetitions = 1};
    bool done = type_is_array(type)  ? lay_out_element(type, err)
                : type_is_enum(type) ? lay_out_enum(&layout, &pending, err)
                                     : lay_out_fields(&layout, &pending, err);
    if (done) {
        lock_acquire(&types_lock);
        if (atomic_load_explicit(&type->stage, memory_order_relaxed) < TYPE_LAID_OUT) {
            if (type_is_array(type))
                publish_array(type);
            else
                publish_fields(&layout);
            atomic_store_explicit(&type->stage, TYPE_LAID_OUT, memory_order_release);
        }
        lock_release(&types_lock);
    }
    arena_free(&layout.map.arena);
    return done;
}
