/* arch/arch.h - a back end's stubs, which join compiled code to the VM. None of them is made at run time. */
#pragma once

#include "arch/abi.h"
#include "vm/runtime/thread.h"

/* A descriptor's code until it is compiled, and a METHOD_SLOT's: it keeps the arguments safe, finds or compiles the
 * method, and goes on to it. */
extern const uint8_t arch_compile_stub[];
/* A METHOD_UNBOXING's code. */
extern const uint8_t arch_unboxing_stub[];

/* Code for a METHOD_THUNK that is called as a delegate's Invoke is, drops `this` and goes on to its `_methodPtrAux`.
 * NULL where the arguments are not all in registers. */
const void *arch_shuffle_stub(const Signature *invoke);

/* Fills `stubs`. */
void arch_init_thread(Thread *thread);

/* A permanent C function that calls the static `method`, whose signature is blittable, on any thread. An exception
 * that escapes it is unhandled. NULL when memory has run out. */
void *arch_callback_entry(Method *method);

/* Whether this processor has an optional IrOp: ROUND, LEADING_ZEROS, TRAILING_ZEROS, POP_COUNT or MUL_HIGH. */
bool arch_has_op(uint32_t op);
