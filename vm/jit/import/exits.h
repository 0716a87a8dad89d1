/* vm/jit/import/exits.h - ways out of optimized code, for paths that the profile says are never taken.
 *
 * An exit stands in for all the rest of such a path. It describes the variables and stacks of the method and of the
 * inlined calls under way (vm/jit/ir/frame_state.h), and calls baseline code that finishes them all (resume.c). The
 * path is therefore never compiled, and never joins the others, whose facts hold on. */
#pragma once

#include "vm/jit/import/importer.h"

/* A profile with fewer runs than this is no evidence that something never happens. */
enum { RUNS_TO_SPECULATE = 100 };

typedef struct ExitPlan ExitPlan;

/* Whether the current instruction may have an exit, as far as that is quick to tell. */
bool exits_are_allowed(const Importer *im);

/* Each is NULL where there can be no exit. The first goes on at the start of a block, with the stack as it is. The
 * second runs the current instruction again, with the `depth` values that it began with: it must have had no effect
 * yet. */
ExitPlan *exit_plan_at_block(Importer *im, const IlBlock *target);
ExitPlan *exit_plan_at_instruction(Importer *im, uint32_t depth);

/* Ends the current block with the exit. */
void exit_build(Importer *im, const ExitPlan *plan);

/* For --stress=deopt, before an instruction: an exit that is taken now and then. */
void exit_build_for_stress(Importer *im);

/* Once the method has been imported, builds the end that all its exits share. */
void exits_finish(Importer *im);
