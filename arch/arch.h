/* arch/arch.h - a back end's stubs, which join compiled code to the VM. None of them is made at run time. */
#pragma once

#include "arch/abi.h"
#include "vm/runtime/thread.h"

/* What every frame pointer points at, in stubs too. */
typedef struct FrameLink {
    const struct FrameLink *caller;
    uintptr_t return_address;
} FrameLink;

/* A call out of managed code, in the frame of the stub that made it. */
typedef struct Transition {
    struct Transition *previous;
    /* While a call waits for its callee to be found or compiled: what the argument registers and the stack arguments
     * hold. Otherwise NULL. */
    const Signature *signature;
    uintptr_t this_storage;
    /* By number: the callee-saved registers, and in the stubs that keep more, the other integer ones too. The integer
     * ones are restored from here. */
    uintptr_t regs[KEPT_REG_COUNT];
    FrameLink link;
} Transition;

/* Every register's low 64 bits, by number. For a callback, the high 64 bits of the vector argument registers follow. */
typedef struct {
    uint64_t values[REG_COUNT + VECTOR_ARGUMENT_REGS];
} Registers;

/* Calls `code` with these registers and stack arguments, and stores the result registers. Sets `*exit` first. */
void arch_enter(Registers *registers, const void *code, const void *stack_args, size_t stack_bytes, void **exit,
                Thread *thread);
/* The same for a filter of the frame `frame`. */
void arch_enter_filter(Registers *registers, const void *code, const void *frame, size_t unused, void **exit,
                       Thread *thread);
/* Returns from the arch_enter or arch_enter_filter that set `exit`, at once and with no result. */
_Noreturn void arch_exit(void *exit);
/* Cuts the stack back and jumps into a frame, with the callee-saved registers from `registers`. */
_Noreturn void arch_resume(const Registers *registers, const void *code, const void *frame, uintptr_t stack_pointer,
                           Thread *thread);

/* The return address of a tail call that needed more stack than its caller had been given. Its frame holds nothing. */
extern const uint8_t arch_tail_call_return[];

/* For signal handlers, whose third argument `context` is. */
uintptr_t arch_fault_pc(const void *context);
/* Carries out and skips the instruction that faulted, if it is a volatile access that the processor refuses only for
 * being misaligned. Reflection makes those for the fields of packed structs. */
bool arch_fault_repair(void *context);
/* Makes the instruction that faulted, which is in managed code, call the RUNTIME helper `function` with `argument` once
 * the handler returns. The helper must not return. */
void arch_fault_divert(void *context, void (*function)(uintptr_t), uintptr_t argument);

/* A descriptor's code until it is compiled, and a METHOD_SLOT's: it keeps the arguments safe, finds or compiles the
 * method, and goes on to it. */
extern const uint8_t arch_compile_stub[];
/* A METHOD_UNBOXING's code. */
extern const uint8_t arch_unboxing_stub[];

/* Code for a METHOD_THUNK that is called as a delegate's Invoke is, drops `this` and goes on to its `_methodPtrAux`,
 * whose offset the VM has set by then. The arguments must all be in registers. */
extern const uint8_t arch_shuffle_stub[];
extern _Atomic uint32_t delegate_method_ptr_aux_offset;

/* Fills `stubs`. */
void arch_init_thread(Thread *thread);

/* A permanent C function that calls the static `method`, whose signature is blittable, on any thread. An exception
 * that escapes it is unhandled. The result is as code_install_thunk gives it. */
void *arch_callback_entry(Method *method);

/* The VM supplies these three to the stubs. The first gives what to call for `callee`, which is to be looked
 * up for `this` if `dispatch`; or NULL with an exception pending. */
Method *call_find_target(Transition *transition, Method *callee, bool dispatch);
_Noreturn void unwind_throw_pending(void);
/* Runs a callback, whose arguments and result are in the places of the C convention. */
void call_from_native(Method *method, Registers *registers, uint8_t *stack_args);

/* Each writes the DIRECT_CALL_BYTES of a managed call. The first calls the code `distance` bytes from their start. The
 * second writes what optimized code has for a constant descriptor. */
void arch_write_direct_call(uint8_t *to, int32_t distance);
void arch_write_descriptor_call(uint8_t *to, uint32_t descriptor);

/* A bit for each optional instruction that the back end uses if the processor has it. */
uint32_t arch_feature_bits(void);
