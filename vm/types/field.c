/* vm/types/field.c - field descriptors, and the memory of static fields.
 *
 * A static gets its memory when its address is first wanted, apart from the type's other statics. */
#include "vm/base/keep.h"
#include "vm/types/construct.h"
#include "vm/types/internal.h"

enum { ROOT_BLOCK_SLOTS = 128 };

Field *fields_of(Type *type, uint32_t *count)
{
    TokenList rows = type_rows(type, LIST_FIELDS);
    *count = rows.count;
    if (rows.count == 0)
        return NULL;
    Field *fields = atomic_load_explicit(&type->fields, memory_order_acquire);
    if (fields)
        return fields;
    Field *fresh = ARRAY_BESIDE(type, Field, rows.count);
    for (uint32_t i = 0; i < rows.count; i++) {
        fresh[i].owner = type;
        fresh[i].token = token_list_at(rows, i);
        fresh[i].attributes = metadata_value(type_image(type), fresh[i].token, FIELD_FLAGS);
    }
    return atomic_compare_exchange_strong(&type->fields, &fields, fresh) ? fresh : fields;
}

bool type_fields(Type *type, Field **fields, uint32_t *count, UNUSED Error *err)
{
    *fields = fields_of(type, count);
    return true;
}

const char *field_name(const Field *field)
{
    return metadata_string(type_image(field->owner), field->token, FIELD_NAME);
}

Reader field_type_signature(const Type *owner, Token field)
{
    Reader blob = reader_of(metadata_blob(type_image(owner), field, FIELD_SIGNATURE));
    if (read_u8(&blob) != CALLCONV_FIELD)
        signature_reject(&blob);
    signature_skip_modifiers(&blob);
    return blob;
}

static Type *load_field_type(const Field *field, Error *err)
{
    Reader blob = field_type_signature(field->owner, field->token);
    GenericContext context = type_context(field->owner);
    Type *type = type_from_signature(field->owner->module, &blob, &context, err);
    return type && type_load_value(type, err) ? type : NULL;
}

static bool is_thread_static(const Field *field)
{
    return (field->attributes & (FIELD_ATTR_STATIC | FIELD_ATTR_LITERAL | FIELD_ATTR_HAS_RVA)) == FIELD_ATTR_STATIC &&
           metadata_find_attribute(type_image(field->owner), field->token, "System", "ThreadStaticAttribute");
}

bool field_load(Field *field, Error *err)
{
    if (LIKELY(__atomic_load_n(&field->type, __ATOMIC_ACQUIRE)))
        return true;
    Type *type = load_field_type(field, err);
    if (!type || (!(field->attributes & FIELD_ATTR_STATIC) && !type_lay_out(field->owner, err)) ||
        (is_thread_static(field) && !type_thread_statics(field->owner, err)))
        return false;
    /* A thread that loses the race stores nothing, since others already read the field with plain loads. */
    lock_acquire(&types_lock);
    if (!field->type)
        __atomic_store_n(&field->type, type, __ATOMIC_RELEASE);
    lock_release(&types_lock);
    return true;
}

Field *field_find(Type *owner, const char *name, Error *err)
{
    if (!type_load_parent(owner, err))
        return NULL;
    for (Type *type = owner; type; type = type->parent) {
        uint32_t count;
        Field *fields = fields_of(type, &count);
        for (uint32_t i = 0; i < count; i++) {
            if (string_equals(field_name(&fields[i]), name))
                return field_load(&fields[i], err) ? &fields[i] : NULL;
        }
    }
    return field_fail_missing(owner, name, err);
}

/* The statics that have memory and may hold a reference, so that a tool can name the collector's roots. */
static struct {
    uint32_t *fields; /* their packed addresses */
    uint32_t count, capacity;
} rooted;

static void note_if_rooted(const Field *field, const Type *type)
{
    if (type->storage != STORAGE_REF && !type->value_map)
        return;
    if (rooted.count == rooted.capacity) {
        rooted.capacity = MAX(2 * rooted.capacity, ROOT_BLOCK_SLOTS);
        rooted.fields = checked_realloc(rooted.fields, rooted.capacity * sizeof *rooted.fields);
    }
    rooted.fields[rooted.count++] = address_pack(field);
}

Field **statics_with_references(Arena *arena, uint32_t *count)
{
    lock_acquire(&types_lock);
    *count = rooted.count;
    Field **fields = ARENA_ARRAY(arena, Field *, *count);
    for (uint32_t i = 0; i < *count; i++)
        fields[i] = address_unpack(rooted.fields[i]);
    lock_release(&types_lock);
    return fields;
}

void statics_forget_condemned_fields(void)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < rooted.count; i++)
        if (!zone_is_condemned(address_unpack(rooted.fields[i])))
            rooted.fields[kept++] = rooted.fields[i];
    rooted.count = kept;
}

/* While a snapshot is made, the roots are listed for the process that is to use it. */
typedef struct KeptRoots {
    const struct KeptRoots *next;
    void *memory;
    const GcMap *map;
} KeptRoots;

static KEPT const KeptRoots *kept_roots;

static void add_roots(void *memory, const GcMap *map)
{
    if (keep_is_making())
        kept_roots = memcpy(PERMANENT_NEW(KeptRoots), &(KeptRoots){kept_roots, memory, map}, sizeof(KeptRoots));
    else
        gc_add_roots(memory, map);
}

void fields_restore_roots(void)
{
    for (const KeptRoots *roots = kept_roots; roots; roots = roots->next)
        gc_add_roots(roots->memory, roots->map);
}

/* Single references share blocks, so that the collector has a few long runs to scan. Needs `types_lock`. */
static void *allocate_reference(void)
{
    static KEPT Object **next, **end;
    if (next == end) {
        GcMap *map = permanent_alloc(sizeof(GcMap) + sizeof(struct GcRun));
        map->run_count = 1;
        map->runs[0].count = ROOT_BLOCK_SLOTS;
        next = PERMANENT_ARRAY(Object *, ROOT_BLOCK_SLOTS);
        end = next + ROOT_BLOCK_SLOTS;
        add_roots(next, map);
    }
    return next++;
}

static void *allocate_static(const Field *field)
{
    const Type *type = field->type;
    if (type->storage == STORAGE_REF && !is_in_zone(field))
        return allocate_reference();
    void *memory = alloc_beside_aligned(field, type->value_size, MAX(type->alignment, 8));
    const GcMap *map = map_of_variable(type);
    if (map)
        add_roots(memory, map);
    return memory;
}

void *field_static_address(Field *field, Error *err)
{
    uint32_t address = __atomic_load_n(&field->offset, __ATOMIC_ACQUIRE);
    if (LIKELY(address))
        return address_unpack(address);
    if (!field_load(field, err))
        return NULL;
    const Type *type = field->type;
    if (field->attributes & FIELD_ATTR_LITERAL)
        return field_fail_missing(field->owner, field_name(field), err);

    if (field->attributes & FIELD_ATTR_HAS_RVA) {
        const uint8_t *data = image_field_data(type_image(field->owner), field->token, type->value_size);
        if (data && !type->value_map && type->storage != STORAGE_REF && type->storage != STORAGE_BYREF)
            return (void *)data;
        type_reject(field->owner, "the format is invalid", err);
        return NULL;
    }
    if (!has_room_beside(field, type->value_size, err))
        return NULL;
    lock_acquire(&types_lock);
    address = field->offset;
    if (!address) {
        address = address_pack(allocate_static(field));
        __atomic_store_n(&field->offset, address, __ATOMIC_RELEASE);
        note_if_rooted(field, type);
    }
    lock_release(&types_lock);
    return address_unpack(address);
}

/* `types` has the type of each thread-static field, and NULL for the others. Needs `types_lock`. */
static const ThreadStaticBlock *lay_out_thread_statics(const Type *owner, Field *fields, const TypeBuffer *types)
{
    static KEPT uint32_t block_count;
    ThreadStaticBlock *block = NEW_BESIDE(owner, ThreadStaticBlock);
    MapBuilder map = {.type = owner};
    block->index = ++block_count;
    block->alignment = 8;
    for (uint32_t i = 0; i < types->count; i++) {
        const Type *type = types->items[i];
        if (!type)
            continue;
        fields[i].thread_static = true;
        fields[i].offset = align_up(block->size_bytes, type->alignment);
        block->size_bytes = fields[i].offset + type->value_size;
        block->alignment = MAX(block->alignment, type->alignment);
        map_add_value(&map, fields[i].offset, type);
        note_if_rooted(&fields[i], type);
    }
    block->size_bytes = align_up(block->size_bytes, block->alignment);
    block->map = map_for_heap(&map, 0);
    arena_free(&map.arena);
    return block;
}

const ThreadStaticBlock *type_thread_statics(Type *type, Error *err)
{
    TypeDetails *details = type_details(type);
    if (atomic_load_explicit(&details->thread_statics, memory_order_acquire))
        return details->thread_statics;

    TYPE_BUFFER(types);
    uint32_t count;
    uint64_t bound_bytes = 0;
    Field *fields = fields_of(type, &count);
    for (uint32_t i = 0; i < count; i++) {
        Type *field_type = NULL;
        if (is_thread_static(&fields[i])) {
            field_type = load_field_type(&fields[i], err);
            if (!field_type)
                return NULL;
            bound_bytes += field_type->value_size + field_type->alignment;
        }
        type_buffer_add(&types, field_type);
    }
    if (bound_bytes > INT32_MAX) {
        type_reject(type, "its thread-static fields are too large", err);
        return NULL;
    }
    lock_acquire(&types_lock);
    if (!details->thread_statics)
        details->thread_statics = lay_out_thread_statics(type, fields, &types);
    lock_release(&types_lock);
    return details->thread_statics;
}
