#include "gc/roots.h"

#include "gc/cards.h"
#include "gc/finalizers.h"
#include "gc/handles.h"
#include "gc/hooks.h"
#include "gc/list.h"
#include "gc/nursery.h"
#include "gc/statics.h"
#include "vm/base/zone.h"

typedef struct {
    void **slot;
    Object *object;
    uintptr_t offset;  /* of the slot's value in the object */
    GcMutator *thread; /* NULL for a handle */
    bool pinned;
} Root;

static struct {
    LIST_OF(Root) list;
    GcMutator *thread; /* being gathered */
    size_t pinned_count;
    bool failed;
} gathered;

/* The object that an address points into, or NULL: unsafe code may leave a byref anywhere. */
static Object *object_containing(const uint8_t *address)
{
    uint32_t region = region_of(address);
    if (region >= gc_heap.region_count)
        return NULL;
    Object *object;
    switch ((RegionKind)gc_heap.map.kinds[region]) {
    case REGION_FREE:
    case REGION_RESERVED: return NULL;
    case REGION_YOUNG: return nursery_object_containing(address);
    case REGION_LARGE:
    case REGION_LARGE_TAIL:
    case REGION_YOUNG_LARGE:
    case REGION_YOUNG_LARGE_TAIL:
        region = gc_heap.regions[region].head;
        object = gc_heap.map.kinds[region] == REGION_RESERVED ? NULL : large_object(region);
        break;
    default: object = start_at_or_before(address); break;
    }
    if (!object || (gc_heap.regions[region].unswept && !is_marked(object)))
        return NULL;
    return address < object_end(object) ? object : NULL;
}

Object *roots_target(void *const *slot, RootKind kind)
{
    bool byref = kind == ROOT_BYREF || kind == ROOT_PINNED_BYREF;
    const uint8_t *address = (const uint8_t *)((uintptr_t)*slot - byref);
    if (!gc_contains(address))
        return NULL;
    return byref ? object_containing(address) : *slot;
}

static void gather_slot(UNUSED RootVisitor *visitor, void **slot, RootKind kind)
{
    Object *object = roots_target(slot, kind);
    if (!object)
        return;
    if (gc_heap.stress && object_containing((uint8_t *)object) != object)
        fatal("the root at %p holds %p, which is not an object", (void *)slot, *slot);
    if (!LIST_RESERVE(gathered.list, gathered.list.count + 1)) {
        gathered.failed = true;
        return;
    }
    bool pinned = kind == ROOT_PINNED || kind == ROOT_PINNED_BYREF;
    gathered.pinned_count += pinned;
    gathered.list.items[gathered.list.count++] =
        (Root){slot, object, (uintptr_t)*slot - (uintptr_t)object, gathered.thread, pinned};
}

static void gather_pinned_handle(UNUSED void *context, Object **slot)
{
    gather_slot(NULL, (void **)slot, ROOT_PINNED);
}

/* A thread that has not run still has the roots that it had, unless another thread has stored to one of its variables
 * through a pointer. That store will have dirtied a root card. */
static bool may_have_young_roots(const GcMutator *thread)
{
    if (thread->has_run || thread->has_young_roots)
        return true;
    for (size_t i = 0; i < thread->root_card_count; i++)
        if (root_cards()[(thread->first_root_card + i) % ROOT_CARDS] & CARD_YOUNG)
            return true;
    return false;
}

static void gather_thread(GcMutator *thread)
{
    gathered.thread = thread;
    StackExtent frames = gc_hook_visit_thread(thread, &(RootVisitor){gather_slot});
    thread->first_root_card = (uint16_t)root_card_of(frames.start);
    thread->root_card_count = (uint16_t)MIN((size_t)(frames.end - frames.start) / CARD_BYTES + 2, ROOT_CARDS);
    gathered.thread = NULL;
}

bool roots_gather(bool young_only)
{
    DEBUG_ASSERT(lock_is_held(RANK_WORLD));
    gathered.list.count = gathered.pinned_count = 0;
    gathered.failed = false;
    for (GcMutator *thread = gc_heap.mutators; thread; thread = thread->next_mutator)
        if (!young_only || may_have_young_roots(thread))
            gather_thread(thread);
    handles_visit(HANDLE_PINNED, young_only, gather_pinned_handle, NULL);
    return !gathered.failed;
}

void roots_note_ages(void)
{
    for (GcMutator *thread = gc_heap.mutators; thread; thread = thread->next_mutator)
        if (thread->has_run || thread->has_young_roots)
            thread->has_run = thread->has_young_roots = false;
    for (const Root *root = gathered.list.items, *end = root + gathered.list.count; root < end; root++)
        if (root->thread && is_young(root->object))
            root->thread->has_young_roots = true;
    handles_note_ages();
    finalizers_note_ages();
}

void roots_visit(bool young_only, SlotVisitor *visit, void *context)
{
    for (Root *root = gathered.list.items, *end = root + gathered.list.count; root < end; root++) {
        if (zone_is_condemned(root->slot))
            continue;
        Object *before = root->object;
        visit(context, &root->object);
        if (root->object != before)
            *root->slot = (uint8_t *)root->object + root->offset;
    }
    statics_visit(young_only, visit, context);
    handles_visit(HANDLE_STRONG, young_only, visit, context);
    finalizers_visit_ready(young_only, visit, context);
}

void roots_visit_weak(bool young_only, SlotVisitor *visit, void *context)
{
    handles_visit(HANDLE_WEAK, young_only, visit, context);
    handles_visit(HANDLE_WEAK_TRACK_RESURRECTION, young_only, visit, context);
    handles_visit(HANDLE_DEPENDENT, young_only, visit, context);
    finalizers_visit_registered(young_only, visit, context);
}

void roots_forget_condemned(void)
{
    statics_forget_condemned();
    size_t kept = 0;
    for (size_t i = 0; i < gathered.list.count; i++)
        if (!zone_is_condemned(gathered.list.items[i].slot))
            gathered.list.items[kept++] = gathered.list.items[i];
    gathered.list.count = kept;
}

void roots_visit_pinned(void (*visit)(Object *object, bool by_sleeping_thread))
{
    for (size_t i = 0; gathered.pinned_count > 0 && i < gathered.list.count; i++) {
        const Root *root = &gathered.list.items[i];
        if (root->pinned)
            visit(root->object, root->thread && !root->thread->has_run);
    }
}

size_t roots_pinned_count(void)
{
    return gathered.pinned_count;
}

size_t roots_count(void)
{
    return gathered.list.count + statics_slot_count();
}

static void update_slot(void *context, Object **slot)
{
    Survivor **survivor = context;
    if (gc_contains(*slot))
        *slot = (*survivor)(*slot);
}

void roots_update(Survivor *survivor)
{
    roots_visit(false, update_slot, &survivor);
    roots_visit_weak(false, update_slot, &survivor);
    gc_hook_update_weak(survivor);
}
