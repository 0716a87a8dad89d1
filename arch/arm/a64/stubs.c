/* arch/arm/a64/stubs.c - the C side of stubs.S. */
#include "arch/arm/a64/stubs.h"

#include <ucontext.h>

#include "arch/arm/a64/encode.h"
#include "vm/code/code.h"

extern const uint8_t a64_cell_stub[], a64_poll_stub[], a64_throw_stub[], a64_preserving_stub[], a64_dispatch_stub[],
    a64_runtime_stub[], a64_native_stub[], a64_tail_call_stub[], a64_overflow_stub[], a64_callback_stub[];

_Static_assert(offsetof(Transition, link) == 408 && offsetof(Transition, regs) == 24, "as stubs.S has them");
_Static_assert(offsetof(Method, code) == 0 && offsetof(DispatchCache, entries) == 8, "as stubs.S has them");
_Static_assert(offsetof(Thread, stack_limit) == 0 && BASELINE_METHOD_OFFSET == -16, "as stubs.S has them");
_Static_assert(MODE_MANAGED == 0 && MODE_NATIVE == 1, "as stubs.S has them");
_Static_assert(STUB_COUNT <= COUNT_OF(((Thread *)NULL)->stubs), "the thread has room for every stub");

#define EXPORT(name, value) __asm__(".globl " #name "\n.set " #name ", %c0" : : "i"(value))

/* Never called: only an assembler statement inside a function can be given the values of C expressions. */
__attribute__((used)) static void export_offsets(void)
{
    EXPORT(THREAD_MODE, offsetof(Thread, mode));
    EXPORT(THREAD_TRANSITION, offsetof(Thread, transition));
    EXPORT(THREAD_PENDING, offsetof(Thread, pending));
    EXPORT(TYPE_DISPATCH, offsetof(Type, dispatch));
    EXPORT(METHOD_TARGET, offsetof(Method, target));
}

void arch_init_thread(Thread *thread)
{
    thread->stubs[STUB_CELL] = a64_cell_stub;
    thread->stubs[STUB_POLL] = a64_poll_stub;
    thread->stubs[STUB_THROW] = a64_throw_stub;
    thread->stubs[STUB_PRESERVING] = a64_preserving_stub;
    thread->stubs[STUB_DISPATCH] = a64_dispatch_stub;
    thread->stubs[STUB_RUNTIME] = a64_runtime_stub;
    thread->stubs[STUB_NATIVE] = a64_native_stub;
    thread->stubs[STUB_TAIL_CALL] = a64_tail_call_stub;
    thread->stubs[STUB_OVERFLOW] = a64_overflow_stub;
}

void *arch_callback_entry(Method *method)
{
    Arena arena = {0};
    Assembler as;
    assembler_init(&as, &arena, 0, 0);
    a64_move_constant(&as, WIDTH_64, X14, (intptr_t)method);
    a64_move_constant(&as, WIDTH_64, X16, (intptr_t)a64_callback_stub);
    a64_branch_register(&as, A64_BR, X16);
    void *entry = code_install_thunk((Bytes){as.section->start, assembler_position(&as).offset});
    arena_free(&arena);
    return entry;
}

uintptr_t arch_fault_pc(const void *context)
{
    return ((const ucontext_t *)context)->uc_mcontext.pc;
}

bool arch_fault_repair(void *context)
{
    enum { SIZE_SHIFT = 30, REGISTER_MASK = 31, BASE_SHIFT = 5, OPERANDS = 0x3FF, NO_OTHER = ZR << 16 };
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    uint32_t word = *(const uint32_t *)machine->pc, operation = word & ((1u << SIZE_SHIFT) - 1) & ~(uint32_t)OPERANDS;
    Reg reg = word & REGISTER_MASK, base = word >> BASE_SHIFT & REGISTER_MASK;
    if (base == SP || (operation != (A64_LDAR | NO_OTHER) && operation != (A64_STLR | NO_OTHER)))
        return false;
    void *memory = (void *)machine->regs[base];
    size_t size_bytes = (size_t)1 << (word >> SIZE_SHIFT);
    uint64_t value = 0;
    atomic_thread_fence(memory_order_seq_cst);
    if (operation == (A64_LDAR | NO_OTHER)) {
        memcpy(&value, memory, size_bytes);
        machine->regs[reg] = value;
    } else {
        memcpy(memory, reg == ZR ? (void *)&value : &machine->regs[reg], size_bytes);
    }
    atomic_thread_fence(memory_order_seq_cst);
    machine->pc += INSTRUCTION_BYTES;
    return true;
}

void arch_fault_divert(void *context, void (*function)(uintptr_t), uintptr_t argument)
{
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    machine->regs[LR] = machine->pc + INSTRUCTION_BYTES;
    machine->pc = (uintptr_t)a64_runtime_stub;
    machine->regs[X14] = (uintptr_t)function;
    machine->regs[X15] = 0;
    machine->regs[X0] = argument;
}
