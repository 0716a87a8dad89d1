/* vm/jit/opt/passes.h - the optimizer's passes. pipeline.c puts them in order.
 *
 * A pass takes and leaves IR that meets the invariants of graph.h, and returns whether it changed anything. None is
 * needed for correctness, so any may be turned off with --disable-pass. */
#pragma once

#include "vm/jit/opt/graph.h"

/* clang-format off */
#define OPTIMIZER_PASSES(X) \
    X(nest_osr_loops)        /* osr_entry.c; before there are phis */ \
    X(clean_graph)           /* clean.c */ \
    X(promote_slots)         /* promote.c */ \
    X(simplify_instructions) /* simplify.c */ \
    X(remove_dead_code)      /* dead_code.c */ \
    X(thread_jumps)          /* thread_jumps.c */ \
    X(number_values)         /* number_values.c */ \
    X(remove_checks)         /* checks.c */ \
    X(expand_short_blocks)   /* short_blocks.c */ \
    X(dissolve_objects)      /* objects.c */ \
    X(invert_loops)          /* loops.c */ \
    X(unroll_loops)          /* loops.c */ \
    X(hoist_invariants)      /* hoist.c */ \
    X(unswitch_loops)        /* loops.c */ \
    X(version_loops)         /* version_loops.c */ \
    X(peel_loops)            /* loops.c */ \
    X(carry_stores)          /* carry_stores.c */ \
    X(vectorize_loops)       /* vectorize.c */ \
    X(form_selects)          /* selects.c */ \
    X(unroll_partly)         /* unroll_partly.c */ \
    X(reduce_strength)       /* reduce_strength.c */ \
    X(duplicate_tails)       /* tails.c */ \
    X(expand_divisions)      /* division.c */ \
    X(fold_addresses)        /* addresses.c */ \
    X(sink_steps)            /* sink.c */ \
    X(strip_mine_loops)      /* strip_mine.c */ \
    X(remove_polls)          /* polls.c */ \
    X(trim_fresh_stores)     /* fresh_objects.c */ \
    X(fuse_loads)            /* fuse_loads.c */
/* clang-format on */

#define AS_PROTOTYPE(name) bool name(Jit *jit);
OPTIMIZER_PASSES(AS_PROTOTYPE)
#undef AS_PROTOTYPE

/* Comes before every pass, and gives the importer's output the invariant that a definition dominates its uses. */
bool spill_across_handlers(Jit *jit);

/* Runs every pass that --disable-pass does not name. */
void optimizer_run_passes(Jit *jit);

/* Replaces every IR_DEOPTIMIZE. No pass may follow that adds a safepoint. */
void lower_exits(Jit *jit);

/* Puts Jit.blocks in the order to emit them, the rare ones last, and makes `cold` say which those are. */
void lay_out_blocks(Jit *jit);

/* Aborts, printing the IR, if an invariant is broken. */
void verify_graph(Jit *jit, const char *after_pass);

/* ---- What passes share ---- */

/* Rewrites, replaces or removes one instruction whose operands are up to date. It may remove edges, never blocks. */
bool simplify_instruction(Jit *jit, Ins *ins);
/* Restores the invariants after that. */
void simplify_finish(Jit *jit);

bool loop_has_invariant_operands(const Loop *loop, const Ins *ins);
/* Whether every iteration repeats something that hoist_invariants could not move. */
bool loop_has_stuck_invariants(const Loop *loop);

/* Whether an iteration has no inner loop and usually makes no call, so that some thousands take only microseconds. */
bool loop_has_short_body(const Loop *loop);
bool loop_always_allocates(const Loop *loop); /* then each buffer refill is a safepoint */
/* Whether the loop's poll may also be the only one of an enclosing irreducible cycle, which comes back to its
 * preheader. */
bool loop_polls_for_another(const Loop *loop);
bool loop_remove_polls(const Loop *loop); /* false if it had none */

/* Signed bounds that an integer has wherever it is used. */
typedef struct {
    int64_t low, high;
} Range;

Range range_of(const Ins *value);
Range range_of_type(IrType type);
/* What the operation would give if nothing wrapped. False where that does not fit `type`. */
bool range_of_arithmetic(IrOp op, IrType type, Range a, Range b, Range *result);
/* As ir_decide, with what ranges and allocations tell. */
int32_t range_decide(Condition condition, const Ins *a, const Ins *b);
bool value_is_non_null(const Ins *value);
