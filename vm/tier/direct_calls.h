/* vm/tier/direct_calls.h - links calls in optimized code straight to the callee's optimized code.
 *
 * A call is emitted as a jump through the callee's descriptor. In a large program those indirect jumps overflow the
 * branch predictor, and each reads a descriptor that is not in the cache. Therefore, once the callee is optimized too,
 * the call's instructions are overwritten with a direct call. That is done in the collector's pauses, a few calls at a
 * time. No thread is then within those instructions, and the return address stays the same, so no table changes.
 *
 * Invariant: a linked call leads to optimized code of its callee that has not been freed. It may lag behind the
 *   descriptor, which is harmless, since old code is never invalid.
 * Threads: any. The lock is that of publish.h. */
#pragma once

#include "vm/code/code.h"
#include "vm/jit/ir/compilation.h"

/* Once `code` has been published: notes its calls, and that the calls of its method may be linked now. */
void direct_calls_add(const Jit *jit, const Code *code);

/* Where lagging does harm: makes each call of the method go where its descriptor says. Stops the world if any does not,
 * so it may collect. */
void direct_calls_follow(const Method *callee);

/* With the world stopped: unlinks every call. None is linked again while a debugger is attached. */
void direct_calls_unlink_all(void);

/* For code_sweep, with the world stopped and the lock held: the first for each block that is freed, and the second
 * afterwards. */
void direct_calls_withdraw(const Code *code);
void direct_calls_finish_sweep(void);
