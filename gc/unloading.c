#include "gc/unloading.h"

#include "gc/hooks.h"
#include "gc/mark.h"
#include "gc/roots.h"
#include "vm/base/zone.h"

static struct {
    bool is_open;
    uint32_t condemned_count; /* when the roots were last visited */
    size_t walked_bytes;      /* how much was marked at the last walk */
} unloading;

void unloading_begin(void)
{
    unloading.is_open = gc_hook_begin_unloading();
    unloading.condemned_count = zones_condemned_count();
    unloading.walked_bytes = SIZE_MAX;
}

static void keep_frozen(UNUSED void *context, Object **slot)
{
    zone_keep(*slot);
}

static void examine(Object *object)
{
    zone_keep(shape_of(object));
    object_visit(object, keep_frozen, NULL);
    gc_hook_keep_zones_of(object);
}

static void examine_region(uint32_t region)
{
    RegionKind kind = gc_heap.map.kinds[region];
    if (kind == REGION_LARGE && is_marked(large_object(region)))
        examine(large_object(region));
    else if (kind == REGION_OLD || kind == REGION_PINNED || kind == REGION_GENERATION_1)
        FOR_EACH_MARKED_OBJECT (object, region)
            examine(object);
}

bool unloading_keep_zones(const Tracer *tracer)
{
    if (!unloading.is_open)
        return false;
    if (unloading.walked_bytes != mark_marked_bytes()) {
        unloading.walked_bytes = mark_marked_bytes();
        for (uint32_t region = 0; region < gc_heap.region_count && zones_condemned_count() > 0; region++)
            examine_region(region);
    }
    if (unloading.condemned_count == zones_condemned_count())
        return false;
    unloading.condemned_count = zones_condemned_count();
    roots_visit(false, tracer->keep, NULL);
    return true;
}

void unloading_end(void)
{
    if (unloading.is_open && zones_condemned_count() > 0) {
        roots_forget_condemned();
        gc_hook_finish_unloading();
    }
    unloading.is_open = false;
}
