#include "gc/budget.h"

#include "gc/background.h"
#include "gc/limits.h"
#include "gc/record.h"
#include "gc/regions.h"
#include "gc/roots.h"
#include "gc/young_policy.h"

enum {
    SMALLEST_LIMIT_BYTES = 8 * REGION_BYTES,
    RESERVE_BYTES = 2 * REGION_BYTES,

    SMALLEST_OLD_GROWTH_BYTES = 4 * MIB,
    LARGE_BYTES_PER_LOAD_BYTE = 32,

    STRESS_EVERY_TIME = 1000, /* for so many pauses, each allocation has one */
    STRESS_LARGEST_YOUNG_BYTES = 64 * MIB,
};

static struct {
    uint64_t user_limit_bytes, container_bytes;
    size_t limit_bytes;
    size_t target_bytes; /* the limit, less what other processes of the container use */
    uint32_t high_load_percent;
    bool reserve_is_open;

    size_t young_bytes;
    size_t live_bytes, trigger_bytes, goal_bytes; /* of the old generation */
    size_t left_bytes;                            /* up to the trigger, when its last collection began */
    size_t extra_load_bytes;                      /* count towards the trigger, although they are in no old object */
    /* Native memory, and the least that there has been since the old generation was collected. Finalizers free it only
     * after a collection, so the amount at that time says nothing of what is alive. */
    _Atomic int64_t pressure_bytes, least_pressure_bytes;
} budget;

/* ---- The limit ---- */

static void set_limit(Limits container)
{
    uint64_t limit = gc_heap.map.size_bytes, target = limit;
    if (budget.user_limit_bytes)
        limit = MIN(limit, budget.user_limit_bytes);
    budget.container_bytes = container.memory_bytes;
    if (container.memory_bytes) {
        /* Pages of files can be reclaimed, and do not count. A tenth of the container is kept for the file pages in
         * use, the kernel's memory, and growth until the next look. */
        uint64_t owned = process_owned_bytes(limits_process_memory()), usable = container.memory_bytes / 10 * 9;
        uint64_t outside_heap = owned - MIN(owned, gc_heap.resident_bytes);
        limit = MIN(limit, usable - MIN(usable, outside_heap));
        /* Memory that other processes use lowers the target but not the limit. They may soon end, and are therefore no
         * reason to fail an allocation. */
        uint64_t by_others = container.used_bytes - MIN(container.used_bytes, owned);
        target = usable - MIN(usable, outside_heap + by_others);
    }
    budget.limit_bytes = (size_t)MAX(limit, SMALLEST_LIMIT_BYTES);
    budget.target_bytes = (size_t)MIN(target, budget.limit_bytes);
}

void budget_read_limits(void)
{
    set_limit(limits_read());
}

static size_t usable_bytes(void)
{
    return budget.limit_bytes - (budget.reserve_is_open ? 0 : RESERVE_BYTES);
}

static size_t headroom_bytes(void)
{
    return usable_bytes() - MIN(usable_bytes(), gc_heap.charged_bytes);
}

bool budget_allows(size_t size_bytes)
{
    return gc_heap.charged_bytes <= usable_bytes() && size_bytes <= headroom_bytes();
}

bool budget_allows_copies(size_t size_bytes)
{
    return size_bytes <= budget.limit_bytes - MIN(budget.limit_bytes, gc_heap.charged_bytes);
}

bool budget_could_ever_allow(size_t size_bytes)
{
    return size_bytes <= usable_bytes();
}

void budget_open_reserve(void)
{
    budget.reserve_is_open = true;
}

void budget_keep_within_limit(void)
{
    if (gc_heap.resident_bytes > budget.limit_bytes)
        regions_give_back(budget.limit_bytes, UINT32_MAX);
}

/* ---- The young generation ---- */

/* Intervals grow with the work that a pause does, and with their number, so that long programs end. */
static size_t stress_young_bytes(void)
{
    uint64_t later = gc_totals.pause_count - MIN(gc_totals.pause_count, STRESS_EVERY_TIME);
    size_t heap = gc_heap.old_bytes + gc_heap.survivor_bytes;
    size_t by_heap = heap > MIB ? heap / 4 : later ? heap / 256 : 0;
    return (size_t)MIN(later * later / 256 + by_heap + (later ? roots_count() * 4 : 0), STRESS_LARGEST_YOUNG_BYTES);
}

/* The survivors need room beside the nursery, and those of earlier collections need it again. */
static size_t young_share_of(size_t room_bytes)
{
    return (room_bytes - MIN(room_bytes, gc_heap.survivor_bytes)) / 3;
}

static void set_young_budget(void)
{
    size_t wanted = gc_heap.stress ? stress_young_bytes() : young_policy_size_bytes();
    /* A cycle's last pause has to scan what the last two young collections have promoted. */
    if (background_is_finishing() && young_policy_is_pretenuring())
        wanted /= 4;
    size_t to_target = budget.target_bytes - MIN(budget.target_bytes, gc_heap.charged_bytes);
    wanted = MIN(wanted, MAX(young_share_of(to_target), MIB));
    budget.young_bytes = MIN(wanted, MAX(young_share_of(headroom_bytes()), REGION_BYTES));
}

size_t budget_young_left_bytes(void)
{
    size_t used_bytes = gc_heap.young_bytes; /* read once, since other threads allocate */
    return budget.young_bytes - MIN(budget.young_bytes, used_bytes);
}

void budget_set_young(size_t size_bytes)
{
    budget.young_bytes = size_bytes;
}

void budget_after_young(const YoungOutcome *outcome)
{
    /* On `dotnet` large garbage alone brings about a collection of the old generation, and programs wait for that. */
    budget.extra_load_bytes += outcome->stranded_bytes + outcome->new_large_bytes / LARGE_BYTES_PER_LOAD_BYTE;
    set_young_budget();
}

/* ---- The old generation ---- */

static size_t old_load_bytes(void)
{
    return gc_heap.old_bytes + budget.extra_load_bytes;
}

static bool pressure_is_due(void)
{
    int64_t least = budget.least_pressure_bytes;
    int64_t risen = (int64_t)((uint64_t)budget.pressure_bytes - (uint64_t)least);
    return risen >= MAX(least / 2, 0) + (int64_t)(budget.goal_bytes - budget.live_bytes);
}

bool budget_old_is_due(size_t coming_bytes)
{
    /* A coming large object counts only if the old generation is large enough that collecting it could make room. */
    if (gc_heap.old_bytes < coming_bytes / 4)
        coming_bytes = 0;
    return old_load_bytes() + coming_bytes >= budget.trigger_bytes || pressure_is_due();
}

void budget_add_pressure(int64_t change_bytes)
{
    atomic_fetch_add(&budget.pressure_bytes, change_bytes);
    int64_t now = budget.pressure_bytes, least = budget.least_pressure_bytes;
    while (now < least && !atomic_compare_exchange_weak(&budget.least_pressure_bytes, &least, now))
        continue;
}

uint32_t budget_old_left_percent(void)
{
    size_t left = budget.trigger_bytes - MIN(budget.trigger_bytes, old_load_bytes());
    return (uint32_t)MIN((uint64_t)left * 100 / (budget.trigger_bytes - budget.live_bytes), 100);
}

double budget_overshoot(size_t coming_bytes)
{
    double over = (double)gc_heap.old_bytes + (double)coming_bytes - (double)(budget.goal_bytes + budget.young_bytes);
    return over / (double)(budget.goal_bytes - budget.live_bytes + budget.young_bytes);
}

size_t budget_resident_bytes(void)
{
    return MIN(MAX(gc_heap.charged_bytes, budget.goal_bytes) + budget.young_bytes + REGION_BYTES, budget.target_bytes);
}

size_t budget_live_bytes(void)
{
    return budget.live_bytes;
}

static size_t allowed_growth(size_t live_bytes)
{
    size_t to_limit = budget.limit_bytes - MIN(budget.limit_bytes, live_bytes);
    size_t to_target = budget.target_bytes - MIN(budget.target_bytes, live_bytes);
    size_t wanted = MAX(live_bytes / 2, SMALLEST_OLD_GROWTH_BYTES);
    wanted = MIN(wanted, MAX(to_target / 3 * 2, wanted / 4));
    return MIN(wanted, MAX(to_limit / 3 * 2, REGION_BYTES));
}

void budget_before_old(void)
{
    budget.left_bytes = budget.trigger_bytes - MIN(budget.trigger_bytes, old_load_bytes());
}

void budget_after_old(size_t cycle_growth_bytes, bool is_idle)
{
    if (budget.container_bytes)
        budget_read_limits();
    size_t live = budget.live_bytes = gc_heap.old_bytes - cycle_growth_bytes;
    size_t growth = allowed_growth(live);
    size_t head_start = gc_is_background() ? MIN(MAX(cycle_growth_bytes / 4 * 5, growth / 8), growth / 4 * 3) : 0;
    budget.goal_bytes = live + growth;
    budget.trigger_bytes = budget.goal_bytes - head_start;
    if (is_idle)
        budget.trigger_bytes = MIN(budget.trigger_bytes, live + MAX(budget.left_bytes, GRANULE_BYTES));
    else
        budget.least_pressure_bytes = budget.pressure_bytes;

    budget.extra_load_bytes = 0;
    if (headroom_bytes() >= 3 * RESERVE_BYTES)
        budget.reserve_is_open = false;
    set_young_budget();
}

void budget_start(const GcConfig *config)
{
    enum { USUAL_HIGH_LOAD_PERCENT = 90 };
    budget.user_limit_bytes = config->heap_limit_bytes;
    budget.high_load_percent = config->high_load_percent ? config->high_load_percent : USUAL_HIGH_LOAD_PERCENT;
    set_limit((Limits){0});
    budget_after_old(0, false);
}

/* ---- For the program ---- */

bool gc_refresh_limit(uint64_t heap_limit_bytes)
{
    lock_acquire(&gc_heap.lock);
    bool fits = !heap_limit_bytes || heap_limit_bytes >= gc_heap.charged_bytes;
    if (fits) {
        budget.user_limit_bytes = heap_limit_bytes;
        budget_read_limits();
    }
    lock_release(&gc_heap.lock);
    return fits;
}

uint64_t gc_user_limit_bytes(void)
{
    return budget.user_limit_bytes;
}

uint64_t gc_heap_limit_bytes(void)
{
    return budget.limit_bytes;
}

uint32_t gc_high_load_percent(void)
{
    return budget.high_load_percent;
}

static uint64_t available_within(Limits container)
{
    if (budget.user_limit_bytes)
        return budget.user_limit_bytes;
    return MIN(container.memory_bytes ? container.memory_bytes / 10 * 9 : limits_physical_bytes(),
               gc_heap.map.size_bytes);
}

uint64_t gc_available_bytes(void)
{
    return available_within(limits_read());
}

/* A 32-bit process, or one under `ulimit -v`, may have less address space than the system has memory. */
GcSystemMemory gc_system_memory(void)
{
    Limits container = limits_read();
    uint64_t total_bytes = limits_memory_bytes(container);
    bool is_short_of_addresses = gc_heap.map.size_bytes < total_bytes;
    return (GcSystemMemory){.available_bytes = available_within(container),
                            .total_bytes = MIN(total_bytes, gc_heap.map.size_bytes),
                            .load_bytes = is_short_of_addresses ? process_owned_bytes(limits_process_memory())
                                                                : limits_memory_in_use_bytes(container)};
}

uint64_t gc_budget_bytes(uint32_t generation)
{
    return generation < GC_MAX_GENERATION ? budget.young_bytes : budget.trigger_bytes - budget.live_bytes;
}
