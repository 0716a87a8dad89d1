#include "gc/trial.h"

#include "gc/host.h"
#include "gc/mark.h"
#include "gc/roots.h"
#include "vm/base/zone.h"

static struct {
    bool is_open;
    uint32_t doubted_count; /* when the roots were last visited */
    size_t walked_bytes;    /* how much was marked at the last walk */
} trial;

void trial_begin(void)
{
    trial.is_open = host_begin_unloading();
    trial.doubted_count = zones_doubted_count();
    trial.walked_bytes = SIZE_MAX;
}

static void keep_frozen(UNUSED void *context, Object **slot)
{
    zone_keep(*slot);
}

static void examine(Object *object)
{
    zone_keep(shape_of(object));
    object_visit(object, keep_frozen, NULL);
    host_keep_zones_of(object);
}

static void examine_region(uint32_t region)
{
    RegionKind kind = gc_heap.map.kinds[region];
    if (kind == REGION_LARGE && is_marked(large_object(region)))
        examine(large_object(region));
    if (kind != REGION_OLD && kind != REGION_PINNED)
        return;
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++)
        for (uint64_t live = gc_heap.map.starts[card] & gc_heap.map.marks[card]; live; live &= live - 1)
            examine(card_first_object(card, live));
}

bool trial_keep_zones(const Tracer *tracer)
{
    if (!trial.is_open)
        return false;
    if (trial.walked_bytes != mark_marked_bytes()) {
        trial.walked_bytes = mark_marked_bytes();
        for (uint32_t region = 0; region < gc_heap.region_count && zones_doubted_count() > 0; region++)
            examine_region(region);
    }
    if (trial.doubted_count == zones_doubted_count())
        return false;
    trial.doubted_count = zones_doubted_count();
    roots_visit(false, tracer->keep, NULL);
    return true;
}

void trial_end(void)
{
    if (trial.is_open && zones_doubted_count() > 0) {
        roots_forget_doubted();
        host_finish_unloading();
    }
    trial.is_open = false;
}
