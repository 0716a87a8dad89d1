/* gc/object.h - an object's size and the places of its references.
 *
 * An object with a finalizer ends in one granule more than its shape says, which gc/finalizers.c keeps. */
#pragma once

#include "gc/heap.h"

static inline const GcShape *shape_of(const Object *object)
{
    return (const GcShape *)(uintptr_t)object->type;
}

static inline uint32_t shape_component_bytes(const GcShape *shape)
{
    return shape->flags & UINT16_MAX;
}

static inline uint64_t shape_object_bytes(const GcShape *shape, uint32_t length)
{
    uint64_t size = gc_bias_bytes(shape) + gc_fixed_bytes(shape);
    if (shape->flags & SHAPE_HAS_COMPONENTS)
        size += (uint64_t)length * shape_component_bytes(shape);
    else if (UNLIKELY(shape->flags & SHAPE_HAS_FINALIZER))
        size += GRANULE_BYTES;
    return (size + GRANULE_BYTES - 1) & -(uint64_t)GRANULE_BYTES;
}

/* From object_start. */
static inline size_t object_bytes_by_shape(const Object *object, const GcShape *shape)
{
    uint32_t length = shape->flags & SHAPE_HAS_COMPONENTS ? ((const Sequence *)object)->length : 0;
    return (size_t)shape_object_bytes(shape, length);
}

static inline size_t object_bytes(const Object *object)
{
    return object_bytes_by_shape(object, shape_of(object));
}

static inline uint8_t *object_end(const Object *object)
{
    return object_start(object) + object_bytes(object);
}

static inline bool object_has_references(const Object *object)
{
    return shape_of(object)->flags & SHAPE_HAS_REFERENCES;
}

/* Zeroes only what the VM needs of a new array: its header, and its sync word, which is at one end or the other. */
static inline void object_zero_ends(uint8_t *start, size_t size_bytes)
{
    memset(start, 0, 2 * POINTER_SIZE);
    memset(start + size_bytes - GRANULE_BYTES, 0, GRANULE_BYTES);
}

/* ---- Evacuation leaves the new address, plus one, over the header. A type's address is even. ---- */

enum { FORWARDED = 1 };

static inline bool object_is_forwarded(const Object *object)
{
    return *(const uintptr_t *)object & FORWARDED;
}

static inline Object *object_forwardee(const Object *object)
{
    return (Object *)(*(const uintptr_t *)object - FORWARDED);
}

static inline void object_forward(Object *object, Object *copy)
{
    *(uintptr_t *)object = (uintptr_t)copy + FORWARDED;
}

/* Returns the copy, which begins in the granule `to`. Also slides an object down over itself. Most objects are a few
 * words, for which a call costs more than the copy. */
static inline Object *object_copy(uint8_t *to, const Object *object, size_t size_bytes)
{
    enum { SHORT_BYTES = 256 };
    typedef uint64_t Pair __attribute__((vector_size(2 * GRANULE_BYTES), aligned(GRANULE_BYTES)));
    const uint8_t *from = object_start(object);
    if (UNLIKELY(size_bytes > SHORT_BYTES || size_bytes < sizeof(Pair))) {
        memmove(to, from, size_bytes);
    } else {
        /* The last pair may overlap the one before. */
        size_t last = size_bytes - sizeof(Pair);
        Pair tail = *(const Pair *)(from + last);
        for (size_t at = 0; at < last; at += sizeof(Pair))
            *(volatile Pair *)(to + at) = *(const Pair *)(from + at);
        *(Pair *)(to + last) = tail;
    }
    return (Object *)(to + object_bias(object));
}

/* ---- Visiting references. These are inlined, and `visit` with them. ---- */

typedef void SlotVisitor(void *context, Object **slot);

static ALWAYS_INLINE void visit_map(uint8_t *base, const GcMap *map, SlotVisitor *visit, void *context)
{
    for (const struct GcRun *run = map->runs, *last = run + map->run_count; run < last; run++)
        for (Object **slot = (Object **)(base + run->offset), **end = slot + run->count; slot < end; slot++)
            visit(context, slot);
}

static ALWAYS_INLINE void visit_elements(const GcShape *shape, uint8_t *from, uint8_t *to, SlotVisitor *visit,
                                         void *context)
{
    size_t stride = shape_component_bytes(shape);
    if (stride == POINTER_SIZE) {
        for (; from < to; from += POINTER_SIZE)
            visit(context, (Object **)from);
        return;
    }
    for (; from < to; from += stride)
        visit_map(from, shape->map, visit, context);
}

static inline uint8_t *elements_start(Object *array)
{
    return (uint8_t *)array + shape_of(array)->base_size - POINTER_SIZE;
}

static inline uint8_t *elements_end(Object *array)
{
    return elements_start(array) + (size_t)((Sequence *)array)->length * shape_component_bytes(shape_of(array));
}

static ALWAYS_INLINE void object_visit(Object *object, SlotVisitor *visit, void *context)
{
    const GcShape *shape = shape_of(object);
    if (!(shape->flags & SHAPE_HAS_REFERENCES))
        return;
    if (shape->flags & SHAPE_HAS_COMPONENTS)
        visit_elements(shape, elements_start(object), elements_end(object), visit, context);
    else
        visit_map((uint8_t *)object, shape->map, visit, context);
}

/* Visits the references that lie from `from` up to `to`, and the others of an array element that lies partly there. */
static ALWAYS_INLINE void object_visit_part(Object *object, uint8_t *from, uint8_t *to, SlotVisitor *visit,
                                            void *context)
{
    const GcShape *shape = shape_of(object);
    if (!(shape->flags & SHAPE_HAS_REFERENCES))
        return;
    if (shape->flags & SHAPE_HAS_COMPONENTS) {
        uint8_t *first = elements_start(object);
        size_t stride = shape_component_bytes(shape);
        if (from > first)
            first = stride == POINTER_SIZE ? from : from - (size_t)(from - first) % stride;
        visit_elements(shape, first, MIN(to, elements_end(object)), visit, context);
        return;
    }
    for (const struct GcRun *run = shape->map->runs, *last = run + shape->map->run_count; run < last; run++) {
        uint8_t *slot = (uint8_t *)object + run->offset, *end = MIN(to, slot + run->count * POINTER_SIZE);
        for (slot = MAX(slot, from); slot < end; slot += POINTER_SIZE)
            visit(context, (Object **)slot);
    }
}

/* An object's address once a collection is over, or NULL if it is dead. Takes frozen objects too, but not null. */
typedef Object *Survivor(Object *object);
