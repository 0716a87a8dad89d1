/* arch/x86/stubs.c - the C side of stubs.S. */
#include "arch/x86/stubs.h"

#include <ucontext.h>

#include "arch/x86/encode.h"
#include "vm/code/code.h"

extern const uint8_t x86_cell_stub[], x86_poll_stub[], x86_throw_stub[], x86_dirty_card_stub[], x86_preserving_stub[],
    x86_dispatch_stub[], x86_runtime_stub[], x86_native_stub[], x86_tail_call_stub[], x86_overflow_stub[],
    x86_callback_stub[], x86_wide_cell_stub[], x86_wide_poll_stub[], x86_wide_preserving_stub[];

_Static_assert(offsetof(Transition, link) == 152 && offsetof(Transition, regs) == 24, "as stubs.S has them");
_Static_assert(offsetof(Method, code) == 0 && offsetof(DispatchCache, entries) == 8, "as stubs.S has them");
_Static_assert(GC_CARD_DIRTY == 7 && GC_SUMMARY_SHIFT == 6, "as stubs.S has them");
_Static_assert(STUB_COUNT <= COUNT_OF(((Thread *)NULL)->stubs), "the thread has room for every stub");

#define EXPORT(name, value) __asm__(".globl " #name "\n.set " #name ", %c0" : : "i"(value))

/* Never called: only an assembler statement inside a function can be given the values of C expressions. */
__attribute__((used)) static void export_offsets(void)
{
    EXPORT(THREAD_STACK_LIMIT, offsetof(Thread, stack_limit));
    EXPORT(THREAD_SUMMARY_BIAS, offsetof(Thread, mutator.summary_bias));
    EXPORT(THREAD_MODE, offsetof(Thread, mode));
    EXPORT(THREAD_MODE_NATIVE, MODE_NATIVE);
    EXPORT(THREAD_MODE_MANAGED, MODE_MANAGED);
    EXPORT(THREAD_TRANSITION, offsetof(Thread, transition));
    EXPORT(THREAD_PENDING, offsetof(Thread, pending));
    EXPORT(THREAD_HELPERS, offsetof(Thread, helpers));
    EXPORT(TYPE_DISPATCH, offsetof(Type, dispatch));
    EXPORT(METHOD_TARGET, offsetof(Method, target));
    EXPORT(FRAME_METHOD, BASELINE_METHOD_OFFSET);
}

void arch_init_thread(Thread *thread)
{
    thread->stubs[STUB_CELL] = x86_cell_stub;
    thread->stubs[STUB_POLL] = x86_poll_stub;
    thread->stubs[STUB_THROW] = x86_throw_stub;
    thread->stubs[STUB_DIRTY_CARD] = x86_dirty_card_stub;
    thread->stubs[STUB_PRESERVING] = x86_preserving_stub;
    thread->stubs[STUB_DISPATCH] = x86_dispatch_stub;
    thread->stubs[STUB_RUNTIME] = x86_runtime_stub;
    thread->stubs[STUB_NATIVE] = x86_native_stub;
    thread->stubs[STUB_TAIL_CALL] = x86_tail_call_stub;
    thread->stubs[STUB_OVERFLOW] = x86_overflow_stub;
    thread->stubs[STUB_WIDE_CELL] = x86_wide_cell_stub;
    thread->stubs[STUB_WIDE_POLL] = x86_wide_poll_stub;
    thread->stubs[STUB_WIDE_PRESERVING] = x86_wide_preserving_stub;
}

void *arch_callback_entry(Method *method)
{
    Arena arena = {0};
    Assembler as;
    assembler_init(&as, &arena, 0, 0);
    x86_mov_immediate(&as, WIDTH_64, R11, (intptr_t)method);
    x86_mov_immediate(&as, WIDTH_64, RAX, (intptr_t)x86_callback_stub);
    x86_unary(&as, X86_JMP, WIDTH_32, x86_reg(RAX));
    void *entry = code_install_thunk((Bytes){as.section->start, assembler_position(&as).offset});
    arena_free(&arena);
    return entry;
}

uintptr_t arch_fault_pc(const void *context)
{
    return (uintptr_t)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

/* A volatile access is a plain load or store here. */
bool arch_fault_repair(void *context UNUSED)
{
    return false;
}

void arch_fault_divert(void *context, void (*function)(uintptr_t), uintptr_t argument)
{
    greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
    regs[REG_RSP] -= POINTER_SIZE;
    *(greg_t *)regs[REG_RSP] = regs[REG_RIP] + 1; /* a return address lies past the start of its instruction */
    regs[REG_RIP] = (greg_t)x86_runtime_stub;
    regs[REG_RAX] = (greg_t)function;
    regs[REG_RDI] = (greg_t)argument;
    regs[REG_R11] = 0;
}
