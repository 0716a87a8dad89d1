/* vm/jit/opt/passes.h - the optimizer's passes, a file for each. pipeline.c puts them in order.
 *
 * A pass takes and leaves IR that meets the invariants of graph.h, and returns whether it changed anything. None is
 * needed for correctness, so any may be turned off with --disable-pass. */
#pragma once

#include "vm/jit/opt/graph.h"

bool nest_osr_loops(Jit *jit); /* before there are phis */
bool clean_graph(Jit *jit);
bool promote_slots(Jit *jit);
bool simplify_instructions(Jit *jit);
bool remove_dead_code(Jit *jit);
bool thread_jumps(Jit *jit);
bool number_values(Jit *jit);
bool dissolve_objects(Jit *jit);
bool remove_checks(Jit *jit);
bool invert_loops(Jit *jit);
bool hoist_invariants(Jit *jit);
bool peel_loops(Jit *jit);
bool form_selects(Jit *jit);
bool expand_divisions(Jit *jit);
bool fold_addresses(Jit *jit);
bool trim_fresh_stores(Jit *jit);
bool remove_polls(Jit *jit);

/* Runs every pass that --disable-pass does not name. */
void optimizer_run_passes(Jit *jit);

/* Puts Jit.blocks in the order to emit them, the rare ones last, and makes `cold` say which those are. */
void lay_out_blocks(Jit *jit);

/* Aborts, printing the IR, if an invariant is broken. */
void verify_graph(Jit *jit, const char *after_pass);

/* ---- What passes share ---- */

/* Rewrites, replaces or removes one instruction whose operands are up to date. It may remove edges, never blocks. */
bool simplify_instruction(Jit *jit, Ins *ins);
/* Restores the invariants after that. */
void simplify_finish(Jit *jit);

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
