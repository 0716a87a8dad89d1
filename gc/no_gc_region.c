#include "gc/no_gc_region.h"

#include "gc/background.h"
#include "gc/budget.h"
#include "gc/collect.h"
#include "gc/regions.h"
#include "gc/stats.h"

/* Threads' buffers count as allocated when they are handed out. */
enum { BUFFER_SLACK_BYTES = MIB };
enum { BEGIN_ATTEMPTS = 3 };

static struct {
    _Atomic bool active;
    GcNoGcEnd end; /* what gc_end_no_gc_region will answer */
    size_t size_bytes;

    _Atomic(GcAlarm *) ring;
    void *ring_data;
    size_t ring_bytes;
} region = {.end = NO_GC_NOT_BEGUN};

static void ring_alarm(bool abandoned)
{
    GcAlarm *ring = atomic_exchange(&region.ring, NULL);
    if (ring)
        ring(region.ring_data, abandoned);
}

static void end_region(GcNoGcEnd end)
{
    region.active = false;
    region.end = end;
    ring_alarm(true);
}

void no_gc_region_after_pause(bool induced, size_t wanted_bytes)
{
    if (region.active)
        end_region(induced ? NO_GC_INDUCED : NO_GC_EXCEEDED);
    /* Objects of unlucky sizes fill only two thirds of a region. */
    size_t room_bytes = wanted_bytes / 2 * 3 + BUFFER_SLACK_BYTES;
    if (wanted_bytes == 0 || background_phase() != CYCLE_IDLE || !budget_allows(room_bytes) ||
        !regions_make_ready(room_bytes / REGION_BYTES))
        return;
    region.active = true;
    region.end = NO_GC_ENDED;
    region.size_bytes = wanted_bytes;
    budget_set_young(wanted_bytes + BUFFER_SLACK_BYTES);
}

void no_gc_region_check_alarm(size_t coming_bytes)
{
    if (region.ring && gc_heap.young_bytes + coming_bytes > region.ring_bytes)
        ring_alarm(false);
}

GcNoGcBegin gc_begin_no_gc_region(uint64_t size_bytes, bool may_compact)
{
    if (region.active)
        return NO_GC_ALREADY;
    if (size_bytes > gc_available_bytes() / 2)
        return NO_GC_TOO_LARGE;
    /* No cycle may be running, since its last pause would fall inside the no-GC region. Another thread may begin one
     * before our pause does, hence the attempts. */
    for (uint32_t attempt = 0; attempt < BEGIN_ATTEMPTS && !region.active; attempt++) {
        background_await_idle();
        collect_before_no_gc_region(PAUSE_YOUNG, (size_t)size_bytes);
    }
    if (!region.active && may_compact)
        collect_before_no_gc_region(PAUSE_FULL, (size_t)size_bytes);
    return region.active ? NO_GC_BEGUN : NO_GC_NO_MEMORY;
}

GcNoGcEnd gc_end_no_gc_region(void)
{
    GcNoGcEnd end = region.end;
    end_region(NO_GC_NOT_BEGUN);
    return end;
}

bool gc_in_no_gc_region(void)
{
    return region.active;
}

GcAlarmResult gc_set_no_gc_alarm(uint64_t size_bytes, GcAlarm *ring, void *data)
{
    if (!region.active)
        return ALARM_NO_REGION;
    if (region.ring)
        return ALARM_ALREADY;
    if (size_bytes > region.size_bytes || size_bytes < gc_heap.young_bytes)
        return ALARM_TOO_LATE;
    region.ring_bytes = (size_t)size_bytes;
    region.ring_data = data;
    region.ring = ring;
    return ALARM_SET;
}
