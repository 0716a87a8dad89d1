/* vm/debugger/attach.h - attaching to a program that was started without --debug, and whose code has no points.
 *
 * Each method that has a PDB, and each that has one inlined, is suspended: its next call compiles it again, if no frame
 * is in its old code by then (vm/tier/retry.h). A frame that is running keeps its code, and therefore has a line in the
 * stack, but neither variables nor points.
 * Threads: the session's, except for the last two, which need its lock. */
#pragma once

#include "vm/types/method.h"

void attach_late(void);
void attach_retry(void); /* every so often: suspends those again that had to keep their old code */
void attach_undo(void);  /* the methods are compiled once more, without points, and may then be optimized */

/* Whether the method was running when the debugger came, and has no new code yet. */
bool attach_awaits_call(const Module *module, Token method);
bool attach_note_compiled(const Method *method); /* true if that has just changed */
