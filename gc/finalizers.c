#include "gc/finalizers.h"

#include "gc/hooks.h"
#include "gc/list.h"
#include "vm/base/lock.h"

/* The last granule of an object with a finalizer. Being part of the object, it moves with it. */
typedef struct {
    uint32_t entry_count; /* in the two lists: a program may register an object again and again */
    bool suppressed;      /* one of those entries is to be dropped */
} FinalizerState;

static struct {
    Lock lock;
    LIST_OF(Object *) registered;
    size_t old_count; /* so many of them, at the front, are old */
    LIST_OF(Object *) ready;
    size_t taken_count; /* so many of them, at the front, have been handed out */
    size_t ready_old_count;
} lists = {.lock = LOCK_INIT(RANK_FINALIZABLE)};

static FinalizerState *state_of(Object *object)
{
    return (FinalizerState *)(object_end(object) - GRANULE_BYTES);
}

static bool is_finalizable(const Object *object)
{
    return gc_contains(object) && shape_of(object)->flags & SHAPE_HAS_FINALIZER;
}

/* Accounts for an entry that leaves the lists. Returns whether its finalizer is still wanted. */
static bool remove_entry(Object *object)
{
    FinalizerState *state = state_of(object);
    bool wanted = !state->suppressed;
    state->entry_count--;
    state->suppressed = false;
    return wanted;
}

void gc_suppress_finalizer(Object *object)
{
    if (is_finalizable(object) && state_of(object)->entry_count > 0)
        state_of(object)->suppressed = true;
}

bool gc_register_finalizer(Object *object)
{
    if (!is_finalizable(object))
        return true;
    FinalizerState *state = state_of(object);
    bool done = true;
    lock_acquire(&lists.lock);
    size_t count = lists.registered.count + 1;
    if (!state->suppressed || state->entry_count == 0) {
        done = LIST_RESERVE(lists.registered, count) &&
               LIST_RESERVE(lists.ready, lists.ready.count - lists.taken_count + count);
        if (done) {
            lists.registered.items[lists.registered.count++] = object;
            state->entry_count++;
        }
    }
    state->suppressed = false;
    lock_release(&lists.lock);
    return done;
}

Object *gc_next_finalizable(void)
{
    Object *object = NULL;
    lock_acquire(&lists.lock);
    while (!object && lists.taken_count < lists.ready.count) {
        object = lists.ready.items[lists.taken_count++];
        if (!remove_entry(object))
            object = NULL;
    }
    lock_release(&lists.lock);
    return object;
}

static void drop_taken(void)
{
    if (lists.taken_count == 0)
        return;
    lists.ready.count -= lists.taken_count;
    memmove(lists.ready.items, lists.ready.items + lists.taken_count, lists.ready.count * sizeof(Object *));
    lists.ready_old_count -= MIN(lists.ready_old_count, lists.taken_count);
    lists.taken_count = 0;
}

static void put_critical_last(size_t first)
{
    Object **items = lists.ready.items;
    for (size_t i = first, ordinary_end = first; i < lists.ready.count; i++) {
        Object *object = items[i];
        if (!gc_hook_is_critical(shape_of(object))) {
            items[i] = items[ordinary_end];
            items[ordinary_end++] = object;
        }
    }
}

bool finalizers_queue_dead(const Tracer *tracer)
{
    drop_taken();
    if (!tracer->young_only)
        lists.old_count = 0;
    size_t first_new = lists.ready.count, kept = lists.old_count;
    for (size_t i = kept; i < lists.registered.count; i++) {
        Object *object = lists.registered.items[i], *survivor = tracer->survivor(object);
        if (survivor)
            lists.registered.items[kept++] = survivor;
        else if (state_of(object)->suppressed || gc_hook_finalize_at_once(object))
            remove_entry(object);
        else
            lists.ready.items[lists.ready.count++] = object;
    }
    lists.registered.count = kept;

    /* The dead objects are resurrected only after all have been found. Otherwise one that another dead one refers to
     * would seem reachable, and miss its finalizer. */
    put_critical_last(first_new);
    for (size_t i = first_new; i < lists.ready.count; i++)
        tracer->keep(NULL, &lists.ready.items[i]);
    return lists.ready.count > first_new;
}

void finalizers_visit_ready(bool young_only, SlotVisitor *visit, void *context)
{
    for (size_t i = MAX(lists.taken_count, young_only ? lists.ready_old_count : 0); i < lists.ready.count; i++)
        visit(context, &lists.ready.items[i]);
}

void finalizers_visit_registered(bool young_only, SlotVisitor *visit, void *context)
{
    for (size_t i = young_only ? lists.old_count : 0; i < lists.registered.count; i++)
        visit(context, &lists.registered.items[i]);
}

size_t finalizers_ready_count(void)
{
    return lists.ready.count - lists.taken_count;
}

void finalizers_note_ages(void)
{
    Object **items = lists.registered.items;
    for (size_t i = lists.old_count; i < lists.registered.count; i++) {
        Object *object = items[i];
        if (!is_young(object)) {
            items[i] = items[lists.old_count];
            items[lists.old_count++] = object;
        }
    }
    lists.ready_old_count = MAX(lists.ready_old_count, lists.taken_count);
    while (lists.ready_old_count < lists.ready.count && !is_young(lists.ready.items[lists.ready_old_count]))
        lists.ready_old_count++;
}
