/* vm/tier/pitch.c - decides which code to free, and when. */
#include "vm/tier/pitch.h"

#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/jit/import/import.h"
#include "vm/runtime/frame.h"
#include "vm/runtime/world.h"
#include "vm/tier/publish.h"

/* Under stress: before each of the first compilations, then ever more rarely, so that a long program still ends. */
enum { STRESS_AT_EVERY_CHANCE = 200, STRESS_INTERVAL_DIVISOR = 16 };

/* Written with the world stopped. */
static size_t kept_bytes, kept_optimized_bytes;

typedef struct {
    bool spare_optimized;
    uint32_t pitched;
    size_t optimized_bytes;
} Sweep;

static void set_mark(Method *method, bool marked)
{
    if (marked)
        atomic_fetch_or(&method->jit_flags, JIT_IN_USE);
    else
        atomic_fetch_and(&method->jit_flags, (uint8_t)~JIT_IN_USE);
}

static void mark_methods_in_use(const Underway *underway, bool marked)
{
    for (; underway; underway = underway->next)
        set_mark(underway->method, marked);
    Frame frame;
    for (Thread *thread = world_threads(); thread; thread = thread->next)
        for (Transition *transition = thread->transition; transition; transition = transition->previous)
            for (bool more = frame_first(&frame, transition); more; more = frame_next(&frame))
                set_mark(frame_method(&frame), marked);
}

bool pitch_must_keep(const Method *method)
{
    const Underway *underway = publish_lock();
    mark_methods_in_use(underway, true);
    bool is_in_use = method->jit_flags & JIT_IN_USE;
    mark_methods_in_use(underway, false);
    publish_unlock();
    return is_in_use;
}

/* The sweep keeps a block if its owner is marked, so a sharer that is in use marks the owner too. */
static bool mark_owner(Sharer sharer, UNUSED void *data)
{
    if (sharer.method->jit_flags & JIT_IN_USE)
        set_mark(sharer.code->method, true);
    return true;
}

static bool unmark_owner(Sharer sharer, UNUSED void *data)
{
    set_mark(sharer.code->method, false);
    return true;
}

static bool keep_sharer(Sharer sharer, void *data)
{
    bool is_kept = sharer.method->jit_flags & sharer.code->method->jit_flags & JIT_IN_USE;
    ((Sweep *)data)->pitched += !is_kept;
    return is_kept;
}

static bool keep_or_withdraw(const Code *code, void *data)
{
    Sweep *sweep = data;
    bool is_spared = sweep->spare_optimized && code->is_optimized && !code->is_osr;
    if (is_spared || code->method->jit_flags & JIT_IN_USE) {
        sweep->optimized_bytes += code->is_optimized ? code->block_bytes : 0;
        return true;
    }
    publish_withdraw(code);
    sweep->pitched++;
    return false;
}

void pitch_code(bool spare_optimized)
{
    if (options_are_debugging()) /* the debugger knows where the code is, and may have breakpoints in it */
        return;
    Sweep sweep = {.spare_optimized = spare_optimized};
    size_t before = code_used_bytes();
    const Underway *underway = publish_lock();
    mark_methods_in_use(underway, true);
    publish_sweep_sharers(mark_owner, NULL);
    publish_sweep_sharers(keep_sharer, &sweep);
    RAISE(pitch_started);
    publish_sweep(keep_or_withdraw, &sweep);
    kept_bytes = code_used_bytes();
    RAISE(pitch_finished, sweep.pitched, before > kept_bytes ? before - kept_bytes : 0);
    publish_sweep_sharers(unmark_owner, NULL);
    mark_methods_in_use(underway, false);
    publish_unlock();
    gc_set_cache_bytes(kept_bytes);
    kept_optimized_bytes = sweep.optimized_bytes;
}

/* If the last pitch had to keep nearly the limit, wait for another quarter of it. Otherwise each compilation would
 * pitch again. */
static bool is_over_limit(void)
{
    uint64_t limit = options.code_limit_bytes;
    return limit && code_used_bytes() > MAX(limit, kept_bytes + limit / 4);
}

static bool stress_wants_pitch(void)
{
    static _Atomic uint32_t chances, next;
    if (!(options.stress & STRESS_PITCH))
        return false;
    uint32_t chance = chances++;
    if (chance < next)
        return false;
    next = chance < STRESS_AT_EVERY_CHANCE ? 0 : chance + chance / STRESS_INTERVAL_DIVISOR;
    return true;
}

void pitch_if_due(bool is_full)
{
    gc_set_cache_bytes(code_used_bytes());
    bool everything = is_full || stress_wants_pitch();
    if (!everything && !is_over_limit())
        return;
    world_stop();
    if (everything || is_over_limit()) /* or another thread has just seen to it */
        pitch_code(!everything && kept_optimized_bytes < options.code_limit_bytes / 2);
    world_start();
}
