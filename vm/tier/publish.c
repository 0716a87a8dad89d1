/* vm/tier/publish.c - ties compiled code to its descriptor, and unties it for pitching. */
#include "vm/tier/publish.h"

#include "arch/arch.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/jit/import/hooks.h"
#include "vm/jit/import/import.h"
#include "vm/tier/direct_calls.h"
#include "vm/tier/tiering.h"

enum { FIRST_SHARERS = 64 };

static Lock lock = LOCK_INIT(RANK_PUBLISH);
static Underway *under_way;
static Suspension *suspensions;

/* The methods that run a block which was made for another. */
static struct {
    Sharer *items;
    uint32_t count, capacity;
} sharers;

void publish_begin(Underway *underway, Method *method)
{
    lock_acquire(&lock);
    *underway = (Underway){under_way, method};
    under_way = underway;
    lock_release(&lock);
}

void publish_end(Underway *underway)
{
    lock_acquire(&lock);
    Underway **link = &under_way;
    while (*link != underway)
        link = &(*link)->next;
    *link = underway->next;
    lock_release(&lock);
}

/* The link that holds the method's suspension, or else NULL at the end of the list. */
static Suspension **find_suspension(const Method *method)
{
    Suspension **link = &suspensions;
    while (*link && (*link)->method != method)
        link = &(*link)->next;
    return link;
}

static void end_suspension(Method *method)
{
    Suspension **link = find_suspension(method);
    if (!*link)
        return;
    *link = (*link)->next;
    atomic_fetch_and(&method->jit_flags, (uint8_t)~JIT_OPTIMIZER_ASKED);
}

void publish_suspend(Suspension *suspension)
{
    lock_acquire(&lock);
    const void *entry = atomic_exchange(&suspension->method->code, arch_compile_stub);
    if (entry != arch_compile_stub) {
        suspension->entry = entry;
        suspension->next = suspensions;
        suspensions = suspension;
    }
    lock_release(&lock);
}

Suspension *publish_find_suspension(const Method *method)
{
    lock_acquire(&lock);
    Suspension *suspension = *find_suspension(method);
    lock_release(&lock);
    return suspension;
}

void publish_resume(Suspension *suspension, bool keeps_code)
{
    lock_acquire(&lock);
    Suspension **link = find_suspension(suspension->method);
    if (*link == suspension && keeps_code) {
        *link = suspension->next;
        atomic_store(&suspension->method->code, suspension->entry);
    } else if (*link == suspension) {
        end_suspension(suspension->method);
    }
    lock_release(&lock);
}

/* Tools that name code by its address need a block for each method, and a zone's code goes when the zone does. */
static const Code *share(Method *method, const Code *code)
{
    if (!code->method || is_in_zone(method) || options.dump || options.perf_map || options_are_debugging() ||
        options.profile)
        return code;
    const Code *shared = code_share(code);
    if (shared == code)
        return code;
    if (sharers.count == sharers.capacity) {
        sharers.capacity = MAX(2 * sharers.capacity, FIRST_SHARERS);
        sharers.items = checked_realloc(sharers.items, sharers.capacity * sizeof(Sharer));
    }
    sharers.items[sharers.count++] = (Sharer){method, shared};
    RAISE(code_shared, method);
    return shared;
}

void publish_baseline(Method *method, const Code *code, uintptr_t *cells)
{
    lock_acquire(&lock);
    bool is_first = atomic_load(&method->code) == arch_compile_stub && !*find_suspension(method);
    if (is_first) {
        STORE_RELAXED(method->counter, tiering_first_count());
        cells_free(method->cells); /* those of an image's code, if optimized code replaced it and was pitched */
        method->cells = cells;
        atomic_store_explicit(&method->code, code_entry(share(method, code)), memory_order_release);
    }
    lock_release(&lock);
    if (!is_first)
        cells_free(cells);
}

void publish_optimized(Method *method, const Code *code)
{
    lock_acquire(&lock);
    end_suspension(method);
    atomic_store_explicit(&method->code, code_entry(code), memory_order_release);
    lock_release(&lock);
}

Method *publish_find_loop(Method *method, uint32_t il_offset, bool *is_new)
{
    lock_acquire(&lock);
    HotLoop *loop = cells_find_loop(method, il_offset, is_new);
    Method *descriptor = loop->descriptor.code ? &loop->descriptor : NULL;
    lock_release(&lock);
    return descriptor;
}

void publish_loop(Method *method, uint32_t il_offset, const Code *code)
{
    bool is_new;
    lock_acquire(&lock);
    cells_find_loop(method, il_offset, &is_new)->descriptor.code = code_entry(code);
    lock_release(&lock);
}

bool publish_retire_loop(const Code *code)
{
    lock_acquire(&lock);
    bool was_current = cells_retire_loop(code->method->cells, code_entry(code));
    lock_release(&lock);
    return was_current;
}

void publish_move_profile(Method *resumption, uint32_t weight)
{
    lock_acquire(&lock);
    cells_move_profile(resumption->original->cells, resumption->cells, weight);
    lock_release(&lock);
}

bool import_hook_read_profile(const Method *method, uint32_t il_offset, SiteProfile *profile)
{
    lock_acquire(&lock);
    const SiteProfile *found = cells_find_profile(method, il_offset);
    if (found)
        *profile = profile_copy(found);
    lock_release(&lock);
    for (uint32_t row = 0; found && row < PROFILE_ROWS; row++)
        if (is_in_zone((const void *)(uintptr_t)profile->seen[row]))
            profile->seen[row] = 0; /* it may have been freed */
    return found;
}

bool import_hook_read_counters(const Method *method, uint32_t *counts, uint32_t count)
{
    lock_acquire(&lock);
    bool found = cells_copy_counters(method, counts, count);
    lock_release(&lock);
    return found;
}

const Underway *publish_lock(void)
{
    lock_acquire(&lock);
    return under_way;
}

static void withdraw(Method *method, const Code *code)
{
    end_suspension(method);
    if (atomic_load(&method->code) == code_entry(code)) {
        atomic_store(&method->code, arch_compile_stub);
        atomic_fetch_and(&method->jit_flags, (uint8_t)~JIT_OPTIMIZER_ASKED);
    }
    if (code->is_osr)
        cells_forget_loops(method->cells);
    if (!code->is_optimized) {
        cells_free(method->cells);
        method->cells = NULL;
    }
}

bool publish_is_suspended(const Method *method)
{
    return *find_suspension(method);
}

void publish_withdraw(const Code *code)
{
    direct_calls_withdraw(code);
    withdraw(code->method, code);
}

void publish_sweep(bool (*keep)(const Code *code, void *data), void *data)
{
    code_sweep(keep, data);
    direct_calls_finish_sweep();
}

void publish_sweep_sharers(bool (*keep)(Sharer sharer, void *data), void *data)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < sharers.count; i++) {
        Sharer sharer = sharers.items[i];
        if (keep(sharer, data))
            sharers.items[kept++] = sharer;
        else
            withdraw(sharer.method, sharer.code);
    }
    sharers.count = kept;
}

void publish_unlock(void)
{
    lock_release(&lock);
}
