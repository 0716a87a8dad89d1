/* vm/jit/opt/main_loop.h - a loop that makes several of a counted loop's iterations at a time, ahead of it.
 *
 *     guards -> setup -> top -> bottom -> finish -> the counted loop, for the iterations that remain
 *                         `-> stopped ---^    `---> past it, if none do
 *
 * The blocks are made where nothing leads to them, and graph_order drops them unless main_loop_attach is called. */
#pragma once

#include "vm/jit/opt/induction.h"

typedef struct {
    const Induction *induction;
    int64_t step; /* of `index`: how many iterations it makes at a time, a power of two, or minus that */
    Block *setup, *top, *bottom, *stopped,
        *finish;     /* `top` is `bottom`, and `stopped` NULL, unless it may stop early */
    Ins *index;      /* a word that starts at 0 */
    Ins *stopped_at; /* the caller's: the index at which the counted loop takes over after `stopped` */

    /* main_loop_begin_guards */
    Ins *last_iteration;
    Ins *available; /* how many iterations it may make */
    Ins *whole;     /* as many as come to a multiple of its step */
    Ins *done;      /* in `finish`: how many it has made */
    Block *remainder;
} MainLoop;

/* The caller fills the blocks, and ends `top` with a branch if it may stop. */
void main_loop_begin(MainLoop *main, const Induction *induction, int64_t step, bool may_stop);
/* A phi for `top` or `finish`; just the first value if that block has one predecessor. */
Ins *main_loop_merge(const MainLoop *main, Block *block, Ins *first, Ins *second);
Ins *main_loop_iteration(const MainLoop *main, Ins *position, Ins *index); /* from an index, or the reverse */

/* If a guard fails, the counted loop makes all the iterations. */
Guards main_loop_begin_guards(MainLoop *main, bool leaves_last_iteration);
/* `resumed` has a value for each of the header's phis, or NULL for a linear one. */
void main_loop_attach(MainLoop *main, const Guards *guards, Ins *const *resumed);

/* Adds the way past the counted loop, and returns the position there. Each of the loop's values that is used after it
 * then needs main_loop_define. */
Ins *main_loop_skip_remainder(const MainLoop *main);
void main_loop_define(Duplication *duplication, Ins *position, Ins *original, Ins *value);

/* By id: whether a value is used outside the innermost loop that defines it. */
const bool *find_uses_after_loops(Jit *jit);
