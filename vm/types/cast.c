/* vm/types/cast.c - assignment compatibility (ECMA-335 I.8.7), and the cache of its answers. */
#include "vm/base/keep.h"
#include "vm/types/cast_cache.h"
#include "vm/types/constraints.h"
#include "vm/types/internal.h"
#include "vm/types/known.h"
#include "vm/types/work.h"

/* The casts that are being decided. Variance can make one depend on itself, or on ever larger types; either way the
 * cast fails. */
typedef struct Question {
    const struct Question *outer;
    Type *from, *to;
    uint32_t depth;
} Question;

enum { MAX_QUESTIONS = 128 };

static CastResult can_cast(Type *from, Type *to, const Question *outer, Error *err);

static CastResult cast_if(bool condition)
{
    return condition ? CAST_YES : CAST_NO;
}

CastResult type_is_surely_reference(Type *type, Error *err)
{
    if (!type_is_generic_variable(type))
        return cast_if(type_is_reference(type));
    if (type->attributes & GENERIC_ATTR_REFERENCE_TYPE)
        return CAST_YES;
    TYPE_BUFFER(bounds);
    if (!variable_bounds(type, &bounds, err))
        return CAST_FAILED;
    for (uint32_t i = 0; i < bounds.count; i++) {
        Type *bound = bounds.items[i];
        if (type_is_reference(bound) && !type_is_interface(bound) && bound != known_type(KNOWN_OBJECT) &&
            bound != known_type(KNOWN_VALUE_TYPE) && bound != known_type(KNOWN_ENUM))
            return CAST_YES;
    }
    return CAST_NO;
}

/* Whether a variable of type `to` can hold the very bits of a `from`. */
static CastResult reference_converts(Type *from, Type *to, const Question *question, Error *err)
{
    CastResult result = type_is_surely_reference(from, err);
    return result == CAST_YES ? can_cast(from, to, question, err) : result;
}

static CastResult variance_converts(Type *from, Type *to, const Question *question, Error *err)
{
    if (from == to)
        return CAST_YES;
    if (from->definition != to->definition || !type_has_variance(to))
        return CAST_NO;
    CastResult result = CAST_YES;
    for (uint32_t i = 0; i < to->args->count && result == CAST_YES; i++) {
        Type *source = from->args->items[i], *target = to->args->items[i];
        if (source == target)
            continue;
        switch (to->definition->args->items[i]->attributes & GENERIC_ATTR_VARIANCE_MASK) {
        case GENERIC_ATTR_COVARIANT: result = reference_converts(source, target, question, err); break;
        case GENERIC_ATTR_CONTRAVARIANT: result = reference_converts(target, source, question, err); break;
        default: result = CAST_NO;
        }
    }
    return result;
}

CastResult cast_by_variance(Type *from, Type *to, Error *err)
{
    return variance_converts(from, to, NULL, err);
}

/* Integers of one size are alike as elements, whatever their sign; bool and char are not integers. */
static ElementType reduced(ElementType underlying)
{
    switch (underlying) {
    case ELEMENT_TYPE_U1: return ELEMENT_TYPE_I1;
    case ELEMENT_TYPE_U2: return ELEMENT_TYPE_I2;
    case ELEMENT_TYPE_U4: return ELEMENT_TYPE_I4;
    case ELEMENT_TYPE_U8: return ELEMENT_TYPE_I8;
    case ELEMENT_TYPE_U: return ELEMENT_TYPE_I;
    default: return underlying;
    }
}

static CastResult element_converts(Type *from, Type *to, const Question *question, Error *err)
{
    if (from == to)
        return CAST_YES;
    if (!type_is_primitive(from) && !type_is_enum(from))
        return reference_converts(from, to, question, err);
    if (!type_is_primitive(to) && !type_is_enum(to))
        return CAST_NO;
    if (!type_load_value(from, err) || !type_load_value(to, err))
        return CAST_FAILED;
    return cast_if(reduced(from->underlying) == reduced(to->underlying));
}

static CastResult cast_to_interface(Type *from, Type *to, const Question *question, Error *err)
{
    if (type_is_array(from)) {
        if (from->element_type == ELEMENT_TYPE_SZARRAY && interface_is_for_vectors(to))
            return element_converts(from->element, to->args->items[0], question, err);
        from = known_type(KNOWN_ARRAY);
    }
    TYPE_BUFFER(like);
    if (!interfaces_like(from, to->definition, &like, err))
        return CAST_FAILED;
    CastResult result = type_buffer_has(&like, to) ? CAST_YES : variance_converts(from, to, question, err);
    for (uint32_t i = 0; i < like.count && result == CAST_NO; i++)
        result = variance_converts(like.items[i], to, question, err);
    return result;
}

static CastResult cast_variable(Type *from, Type *to, const Question *question, Error *err)
{
    if (to->element_type == ELEMENT_TYPE_OBJECT ||
        (to == known_type(KNOWN_VALUE_TYPE) && (from->attributes & GENERIC_ATTR_VALUE_TYPE)))
        return CAST_YES;
    const TypeList *constraints;
    if (!type_constraints(from, &constraints, err))
        return CAST_FAILED;
    CastResult result = CAST_NO;
    for (uint32_t i = 0; i < type_list_count(constraints) && result == CAST_NO; i++)
        result = can_cast(constraints->items[i], to, question, err);
    return result;
}

static CastResult can_cast(Type *from, Type *to, const Question *outer, Error *err)
{
    if (from == to)
        return CAST_YES;
    for (const Question *asked = outer; asked; asked = asked->outer) {
        if ((asked->from == from && asked->to == to) || asked->depth == MAX_QUESTIONS)
            return CAST_NO;
    }
    Question question = {outer, from, to, outer ? outer->depth + 1 : 1};

    if (type_is_generic_variable(from))
        return cast_variable(from, to, &question, err);
    if (to->element) {
        bool alike = from->element_type == to->element_type ||
                     (from->element_type == ELEMENT_TYPE_SZARRAY && to->element_type == ELEMENT_TYPE_ARRAY);
        return alike && from->rank == to->rank ? element_converts(from->element, to->element, &question, err) : CAST_NO;
    }
    if (!type_has_definition(to) || (!type_has_definition(from) && !type_is_array(from)))
        return CAST_NO;
    if (to->element_type == ELEMENT_TYPE_OBJECT)
        return CAST_YES;
    if (type_is_interface(to))
        return cast_to_interface(from, to, &question, err);
    if (!type_load_parent(from, err))
        return CAST_FAILED;
    Type *ancestor = type_ancestor_like(from, to->definition);
    return ancestor ? variance_converts(ancestor, to, &question, err) : CAST_NO;
}

/* ---- The cache ---- */

enum { FIRST_CAPACITY = 128 };

static CastCache empty_cache = {.entries = {0}};
KEPT _Atomic(CastCache *) cast_cache = &empty_cache;

uint64_t cast_cache_key(const Type *from, const Type *to)
{
    return (uint64_t)address_pack(from) << CAST_KEY_SHIFT | address_pack(to);
}

static uint32_t first_probe(uint64_t key)
{
    return (uint32_t)(key * CAST_HASH_FACTOR >> CAST_HASH_SHIFT);
}

int32_t type_cached_cast(const Type *from, const Type *to)
{
    const CastCache *cache = atomic_load_explicit(&cast_cache, memory_order_acquire);
    uint64_t key = cast_cache_key(from, to);
    for (uint32_t at = first_probe(key);; at++) {
        uint64_t entry = atomic_load_explicit(&cache->entries[at & cache->mask], memory_order_relaxed);
        if (LIKELY((entry ^ key) <= 1))
            return (int32_t)(entry & 1);
        if (entry == 0)
            return from == to ? 1 : -1;
    }
}

static void cache_add(CastCache *cache, uint64_t entry)
{
    uint32_t at = first_probe(entry & ~(uint64_t)1);
    while (atomic_load_explicit(&cache->entries[at & cache->mask], memory_order_relaxed))
        at++;
    atomic_store_explicit(&cache->entries[at & cache->mask], entry, memory_order_relaxed);
    cache->count++;
}

static void remember(const Type *from, const Type *to, bool answer)
{
    lock_acquire(&types_lock);
    CastCache *old = atomic_load_explicit(&cast_cache, memory_order_relaxed), *cache = old;
    if (old->count >= (old->mask + 1) / 2) {
        uint32_t capacity = MAX(FIRST_CAPACITY, (old->mask + 1) * 2);
        cache = permanent_alloc(sizeof(CastCache) + capacity * sizeof(uint64_t));
        cache->mask = capacity - 1;
        cache->replaced = old;
        for (uint32_t i = 0; i <= old->mask; i++) {
            if (old->entries[i])
                cache_add(cache, old->entries[i]);
        }
    }
    cache_add(cache, cast_cache_key(from, to) | answer);
    atomic_store_explicit(&cast_cache, cache, memory_order_release);
    lock_release(&types_lock);
}

/* The compiler's thread may be reading the cache meanwhile, and then simply misses. */
void casts_forget_all(void)
{
    for (CastCache *cache = atomic_load(&cast_cache); cache; cache = cache->replaced) {
        for (uint32_t i = 0; cache->count > 0 && i <= cache->mask; i++)
            atomic_store_explicit(&cache->entries[i], 0, memory_order_relaxed);
        cache->count = 0;
    }
}

CastResult type_can_cast(Type *from, Type *to, Error *err)
{
    int32_t cached = type_cached_cast(from, to);
    if (cached >= 0)
        return cast_if(cached);
    CastResult result = can_cast(from, to, NULL, err);
    /* Two answers depend on the object and not only on its type, so compiled code must not find them here: a box of T
     * passes for a Nullable<T>, and an IDynamicInterfaceCastable chooses its interfaces. */
    bool provisional = result == CAST_NO && type_is_nullable(to) && to->args->items[0] == from;
    if (result == CAST_NO && type_is_interface(to) && from->module != corelib && type_is_reference(from)) {
        Type *dynamic = CORELIB_TYPE("System.Runtime.InteropServices", "IDynamicInterfaceCastable");
        provisional = to != dynamic && type_can_cast(from, dynamic, err) != CAST_NO;
    }
    if (result != CAST_FAILED && !provisional) {
        remember(from, to, result == CAST_YES);
        RAISE(type_worked, WORK_CAST, from, (uintptr_t)to);
    }
    return result;
}

bool type_can_unbox(const Type *from, const Type *to)
{
    return from == to || (from->underlying && from->underlying == to->underlying);
}
