#include "gc/roots.h"

#include "gc/finalizers.h"
#include "gc/handles.h"
#include "gc/host.h"
#include "gc/list.h"
#include "gc/nursery.h"
#include "vm/base/zone.h"

typedef struct {
    void **slot;
    Object *object;
    uintptr_t offset; /* of the slot's value in the object */
    bool pinned;
} Root;

typedef struct {
    uint8_t *base;
    const GcMap *map;
} StaticBlock;

static struct {
    LIST_OF(Root) list;
    size_t pinned_count;
    bool failed;
} gathered;

static struct {
    Lock lock; /* a thread that the VM does not stop may be loading a type */
    LIST_OF(StaticBlock) blocks;
    size_t slot_count;
} statics;

void gc_add_roots(void *base, const GcMap *map)
{
    lock_acquire(&statics.lock);
    if (!LIST_RESERVE(statics.blocks, statics.blocks.count + 1))
        fatal("no memory is left for a type's static fields");
    statics.blocks.items[statics.blocks.count++] = (StaticBlock){base, map};
    for (uint32_t i = 0; i < map->run_count; i++)
        statics.slot_count += map->runs[i].count;
    lock_release(&statics.lock);
}

/* NULL if no object does: unsafe code may leave a byref anywhere. */
static Object *object_containing(const uint8_t *address)
{
    uint32_t region = region_of(address);
    if (region >= gc_heap.region_count)
        return NULL;
    Object *object;
    switch ((RegionKind)gc_heap.map.kinds[region]) {
    case REGION_FREE: return NULL;
    case REGION_YOUNG: return nursery_object_containing(address);
    case REGION_LARGE:
    case REGION_LARGE_TAIL:
    case REGION_YOUNG_LARGE:
    case REGION_YOUNG_LARGE_TAIL: object = large_object(gc_heap.regions[region].head); break;
    default: object = start_at_or_before(address); break;
    }
    if (!object || (gc_heap.regions[region].unswept && !is_marked(object)))
        return NULL;
    return address < object_end(object) ? object : NULL;
}

static void gather_slot(UNUSED RootVisitor *visitor, void **slot, RootKind kind)
{
    bool byref = kind == ROOT_BYREF || kind == ROOT_PINNED_BYREF;
    const uint8_t *address = (const uint8_t *)((uintptr_t)*slot - byref);
    if (!gc_contains(address))
        return;
    Object *object = byref ? object_containing(address) : *slot;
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
    gathered.list.items[gathered.list.count++] = (Root){slot, object, (uintptr_t)*slot - (uintptr_t)object, pinned};
}

static void gather_pinned_handle(UNUSED void *context, Object **slot)
{
    gather_slot(NULL, (void **)slot, ROOT_PINNED);
}

bool roots_gather(void)
{
    gathered.list.count = gathered.pinned_count = 0;
    gathered.failed = false;
    host_visit_roots(&(RootVisitor){gather_slot});
    handles_visit(HANDLE_PINNED, false, gather_pinned_handle, NULL);
    return !gathered.failed;
}

void roots_visit(bool young_only, SlotVisitor *visit, void *context)
{
    for (Root *root = gathered.list.items, *end = root + gathered.list.count; root < end; root++) {
        if (zone_is_doubted(root->slot))
            continue;
        Object *before = root->object;
        visit(context, &root->object);
        if (root->object != before)
            *root->slot = (uint8_t *)root->object + root->offset;
    }
    lock_acquire(&statics.lock);
    for (size_t i = 0; i < statics.blocks.count; i++)
        if (!zone_is_doubted(statics.blocks.items[i].base))
            visit_map(statics.blocks.items[i].base, statics.blocks.items[i].map, visit, context);
    lock_release(&statics.lock);

    handles_visit(HANDLE_STRONG, young_only, visit, context);
    if (!young_only)
        finalizers_visit_ready(visit, context);
}

void roots_forget_doubted(void)
{
    lock_acquire(&statics.lock);
    size_t kept = 0;
    for (size_t i = 0; i < statics.blocks.count; i++) {
        StaticBlock block = statics.blocks.items[i];
        if (!zone_is_doubted(block.base))
            statics.blocks.items[kept++] = block;
        for (uint32_t run = 0; zone_is_doubted(block.base) && run < block.map->run_count; run++)
            statics.slot_count -= block.map->runs[run].count;
    }
    statics.blocks.count = kept;
    lock_release(&statics.lock);

    kept = 0;
    for (size_t i = 0; i < gathered.list.count; i++)
        if (!zone_is_doubted(gathered.list.items[i].slot))
            gathered.list.items[kept++] = gathered.list.items[i];
    gathered.list.count = kept;
}

void roots_visit_pinned(void (*visit)(Object *object))
{
    for (size_t i = 0; gathered.pinned_count > 0 && i < gathered.list.count; i++)
        if (gathered.list.items[i].pinned)
            visit(gathered.list.items[i].object);
}

size_t roots_pinned_count(void)
{
    return gathered.pinned_count;
}

size_t roots_count(void)
{
    return gathered.list.count + statics.slot_count;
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
    handles_visit(HANDLE_WEAK, false, update_slot, &survivor);
    handles_visit(HANDLE_WEAK_TRACK_RESURRECTION, false, update_slot, &survivor);
    handles_visit(HANDLE_DEPENDENT, false, update_slot, &survivor);
    finalizers_visit_registered(update_slot, &survivor);
    host_update_weak(survivor);
}
