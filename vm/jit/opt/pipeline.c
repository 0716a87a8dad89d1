/* vm/jit/opt/pipeline.c - the optimizer's passes, in order. */
#include "vm/base/events.h"
#include "vm/jit/ir/split.h"
#include "vm/jit/opt/allocation.h"
#include "vm/jit/opt/passes.h"

static bool run_pass(Jit *jit, const char *name, bool (*pass)(Jit *))
{
    if (!jit_pass_is_enabled(name))
        return false;
    bool changed = pass(jit);
    if (CLIVM_DEBUG)
        verify_graph(jit, name);
    arena_free(&jit->scratch);
    if (changed)
        RAISE(ir_changed, jit, name);
    return changed;
}

#define RUN(pass) run_pass(jit, #pass, pass)

static void tidy(Jit *jit)
{
    RUN(simplify_instructions);
    RUN(remove_dead_code);
    RUN(clean_graph);
}

/* Each round can free the slots whose addresses the one before it took out of other slots. */
static void promote_all(Jit *jit)
{
    enum { MAX_ROUNDS = 6 };
    for (uint32_t round = 0; round < MAX_ROUNDS && RUN(promote_slots); round++)
        tidy(jit);
}

static void thread_all(Jit *jit)
{
    enum { MAX_ROUNDS = 4 };
    for (uint32_t round = 0; round < MAX_ROUNDS && RUN(thread_jumps); round++)
        tidy(jit);
}

static void remove_redundancy(Jit *jit)
{
    bool changed = RUN(number_values);
    changed |= RUN(remove_checks);
    if (changed)
        tidy(jit);
}

/* An object that only a dissolved one referred to can go in the next round. */
static void dissolve_all(Jit *jit)
{
    promote_all(jit); /* a slot that only a dropped handler read may still hold one */
    while (RUN(dissolve_objects)) {
        tidy(jit);
        promote_all(jit);
        remove_redundancy(jit);
        promote_all(jit);
    }
}

static void version_all(Jit *jit)
{
    if (!RUN(version_loops))
        return;
    tidy(jit);
    RUN(hoist_invariants);
    remove_redundancy(jit);
}

static void improve_loops(Jit *jit)
{
    enum { MAX_UNROLLED_DEPTH = 2 };
    if (RUN(invert_loops))
        tidy(jit);
    for (uint32_t depth = 0; depth < MAX_UNROLLED_DEPTH && RUN(unroll_loops); depth++) {
        tidy(jit);
        dissolve_all(jit);
    }
    RUN(hoist_invariants);
    remove_redundancy(jit);
    if (RUN(unswitch_loops)) {
        tidy(jit);
        thread_all(jit);
        if (RUN(invert_loops))
            tidy(jit);
        RUN(hoist_invariants);
        remove_redundancy(jit);
    }
    version_all(jit);
    if (RUN(peel_loops)) {
        remove_redundancy(jit);
        RUN(hoist_invariants);
        version_all(jit);
    }
    RUN(clean_graph);
    RUN(carry_stores);
    if (RUN(vectorize_loops)) {
        remove_redundancy(jit);
        tidy(jit);
    }
}

/* After form_selects, which may have made a loop's body one block. */
static void finish_loops(Jit *jit)
{
    if (RUN(unroll_partly)) {
        RUN(number_values);
        tidy(jit);
    }
    if (RUN(reduce_strength))
        tidy(jit);
}

static bool has_cycle(Jit *jit)
{
    graph_order(jit);
    FOR_EACH_BLOCK (block, jit->blocks)
        if (block_heads_cycle(block))
            return true;
    return false;
}

void optimizer_run_passes(Jit *jit)
{
    RUN(nest_osr_loops);
    RUN(clean_graph);
    RUN(promote_slots);
    tidy(jit);
    promote_all(jit);
    thread_all(jit);
    remove_redundancy(jit);
    if (RUN(expand_short_blocks)) {
        tidy(jit);
        remove_redundancy(jit);
    }
    dissolve_all(jit);
    thread_all(jit);

    bool has_loops = has_cycle(jit);
    if (has_loops)
        improve_loops(jit);

    if (RUN(form_selects))
        tidy(jit);
    if (has_loops)
        finish_loops(jit);
    if (RUN(duplicate_tails))
        tidy(jit);
    if (RUN(expand_divisions))
        RUN(number_values);
    RUN(fold_addresses);
    RUN(remove_dead_code);
    if (has_loops)
        RUN(sink_steps);
    RUN(strip_mine_loops);
    RUN(remove_polls);
    RUN(clean_graph);
    RUN(trim_fresh_stores); /* no safepoint may be added after it */
    lower_exits(jit);
    RUN(fuse_loads); /* nothing may be put between such a load and its user */
}

struct Code *optimizer_compile(Jit *jit)
{
    graph_begin(jit);
    if (jit->handlers.count && jit->sites.count && spill_across_handlers(jit))
        RAISE(ir_changed, jit, "spill_across_handlers");
    if (CLIVM_DEBUG)
        verify_graph(jit, "import");
    optimizer_run_passes(jit);
    if (POINTER_SIZE == 4) {
        graph_order(jit);
        split_integers(jit);
        remove_dead_code(jit);
    }
    return generate_code(jit, ALLOCATABLE_INTEGERS | ALLOCATABLE_FLOATS, CLIVM_DEBUG);
}
