#include "vm/tier/direct_calls.h"

#include <stdlib.h>

#include "arch/arch.h"
#include "vm/base/events.h"
#include "vm/base/keep.h"
#include "vm/base/options.h"
#include "vm/base/zone.h"
#include "vm/jit/import/import.h"
#include "vm/runtime/world.h"
#include "vm/tier/publish.h"

/* What one pause may do. Looking at a call misses the processor's cache, and every few changes take a page fault. */
enum { LOOKS_PER_PAUSE = 1024, CHANGES_PER_PAUSE = 128 };
enum { FIRST_CAPACITY = 256 };

/* Offsets are within the code cache. */
typedef struct {
    uint32_t offset; /* of its instructions */
    uint32_t callee; /* the address of a permanent descriptor; 0 once a sweep has freed the caller */
    uint32_t target; /* the offset that it is linked to, or 0 */
} DirectCall;

static struct {
    DirectCall *items;
    uint32_t count, capacity;
    uint32_t next, unseen; /* the pauses go round the list, until all have been seen since the last new code */
} calls;

static uint32_t wanted_target(const DirectCall *call)
{
    const Method *callee = (const Method *)(uintptr_t)call->callee;
    const Code *code = code_at_entry(atomic_load_explicit(&callee->code, memory_order_acquire));
    /* Baseline code needs the descriptor. A method that lacks an assembly is suspended at each throw: see retry.h. */
    if (!code || !code->is_optimized || callee->jit_flags & JIT_FAILED_TO_LOAD || options_are_debugging())
        return 0;
    return code_cache_offset(code_entry(code));
}

/* Returns whether that is a change. */
static bool set_target(DirectCall *call, uint32_t target)
{
    if (call->target == target)
        return false;
    call->target = target;
    if (target)
        arch_write_direct_call(code_cache_writable(call->offset), (int32_t)(target - call->offset));
    else
        arch_write_descriptor_call(code_cache_writable(call->offset), call->callee);
    RAISE(call_linked, target != 0);
    return true;
}

static void finish_changes(uint32_t change_count)
{
    if (!change_count)
        return;
    code_cache_finish_writing();
    thread_sync_code();
}

static void link_some(void)
{
    publish_lock();
    uint32_t change_count = 0;
    for (uint32_t looks = 0; calls.unseen && looks < LOOKS_PER_PAUSE && change_count < CHANGES_PER_PAUSE; looks++) {
        calls.next = calls.next < calls.count ? calls.next : 0;
        DirectCall *call = &calls.items[calls.next++];
        change_count += set_target(call, wanted_target(call));
        calls.unseen--;
    }
    publish_unlock();
    finish_changes(change_count);
}

/* False if there is no memory, which leaves the call as it is. */
static bool make_room(void)
{
    if (calls.count < calls.capacity)
        return true;
    uint32_t capacity = MAX(calls.capacity + calls.capacity / 2, FIRST_CAPACITY);
    DirectCall *items = realloc(calls.items, capacity * sizeof *items);
    if (!items)
        return false;
    calls.items = items;
    calls.capacity = capacity;
    return true;
}

/* A snapshot's code must not depend on which other code was there when it was made. */
void direct_calls_add(const Jit *jit, const Code *code)
{
    static Subscriber subscriber = {.pause_finished = link_some};
    if (DIRECT_CALL_BYTES == 0 || keep_is_making() || !jit_pass_is_enabled("direct_calls"))
        return;
    events_subscribe(&subscriber);
    publish_lock();
    for (uint32_t i = 0; i < jit->known_calls.count; i++) {
        const struct KnownCall *call = &jit->known_calls.items[i];
        if (!is_in_zone(call->callee) && make_room())
            calls.items[calls.count++] =
                (DirectCall){.offset = code_cache_offset(code + 1) + call->end - DIRECT_CALL_BYTES,
                             .callee = (uint32_t)(uintptr_t)call->callee};
    }
    calls.unseen = calls.count;
    publish_unlock();
}

static bool lags(const DirectCall *call, const Method *callee)
{
    return call->callee == (uintptr_t)callee && call->target && call->target != wanted_target(call);
}

void direct_calls_follow(const Method *callee)
{
    bool any_lags = false;
    publish_lock();
    for (uint32_t i = 0; i < calls.count && !any_lags; i++)
        any_lags = lags(&calls.items[i], callee);
    publish_unlock();
    if (!any_lags)
        return;
    world_stop();
    publish_lock();
    uint32_t change_count = 0;
    for (uint32_t i = 0; i < calls.count; i++)
        if (lags(&calls.items[i], callee))
            change_count += set_target(&calls.items[i], wanted_target(&calls.items[i]));
    publish_unlock();
    finish_changes(change_count);
    world_start();
}

void direct_calls_unlink_all(void)
{
    publish_lock();
    uint32_t change_count = 0;
    for (uint32_t i = 0; i < calls.count; i++)
        change_count += set_target(&calls.items[i], 0);
    publish_unlock();
    finish_changes(change_count);
}

/* ---- Sweeps. They visit the blocks in the order of their addresses, and may run because there is no memory left. ----
 */

static struct {
    bool has_begun;
    uint32_t next; /* the first call past the last freed block */
} sweep;

static int compare_offsets(const void *a, const void *b)
{
    uint32_t first = ((const DirectCall *)a)->offset, second = ((const DirectCall *)b)->offset;
    return (first > second) - (first < second);
}

void direct_calls_withdraw(const Code *code)
{
    if (!code->is_optimized || !calls.count)
        return;
    if (!sweep.has_begun)
        qsort(calls.items, calls.count, sizeof(DirectCall), compare_offsets);
    sweep.has_begun = true;
    uint32_t start = code_cache_offset(code);
    for (; sweep.next < calls.count && calls.items[sweep.next].offset < start + code->block_bytes; sweep.next++)
        if (calls.items[sweep.next].offset >= start)
            calls.items[sweep.next].callee = 0;
}

/* No descriptor names freed code any more, so a call that follows its descriptor is safe. */
void direct_calls_finish_sweep(void)
{
    if (!sweep.has_begun)
        return;
    uint32_t kept = 0, change_count = 0;
    for (uint32_t i = 0; i < calls.count; i++) {
        DirectCall call = calls.items[i];
        if (!call.callee)
            continue;
        if (call.target)
            change_count += set_target(&call, wanted_target(&call));
        calls.items[kept++] = call;
    }
    calls.count = calls.unseen = kept;
    sweep.has_begun = false;
    sweep.next = 0;
    finish_changes(change_count);
}
