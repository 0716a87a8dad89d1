/* arch/arm/t32/stubs.c - the C side of stubs.S. */
#include "arch/arm/t32/stubs.h"

#include <sys/auxv.h>
#include <ucontext.h>

#include "arch/arm/t32/encode.h"
#include "vm/code/code.h"

extern const uint8_t t32_cell_stub[], t32_poll_stub[], t32_count_call_stub[], t32_throw_stub[], t32_preserving_stub[],
    t32_barrier_stub[], t32_dispatch_stub[], t32_runtime_stub[], t32_runtime_with_stack_stub[], t32_native_stub[],
    t32_tail_call_stub[], t32_overflow_stub[], t32_callback_stub[];

#define AS_IN_STUBS(condition) _Static_assert(condition, "as stubs.S has it")
AS_IN_STUBS(offsetof(Transition, regs) == 12 && offsetof(Transition, link) == 76 && REG_COUNT == 40);
AS_IN_STUBS(offsetof(Method, code) == 0 && offsetof(Method, target) == 4 && offsetof(Method, counter) == 8);
AS_IN_STUBS(offsetof(DispatchCache, entries) == 8 && offsetof(Thread, stack_limit) == 0 && sizeof(Object) == 4);
AS_IN_STUBS(offsetof(GcMutator, summary_bias) == offsetof(GcMutator, heap_base) + 12 && GC_CARD_DIRTY == 7);
AS_IN_STUBS(GC_CARD_SHIFT == 9 && GC_SUMMARY_SHIFT == 6 && GC_ROOT_WINDOW_BYTES == 1 << 20);
AS_IN_STUBS(BASELINE_METHOD_OFFSET == -8 && FRAME_BIAS == 128);
_Static_assert(STUB_COUNT <= COUNT_OF(((Thread *)NULL)->stubs), "the thread has room for every stub");

#define EXPORT(name, value) __asm__(".globl " #name "\n.set " #name ", %c0" : : "i"(value))

/* Never called: only an assembler statement inside a function can be given the values of C expressions. */
__attribute__((used)) static void export_offsets(void)
{
    EXPORT(THREAD_HEAP_BASE, offsetof(Thread, mutator.heap_base));
    EXPORT(THREAD_MODE, offsetof(Thread, mode));
    EXPORT(THREAD_MODE_NATIVE, MODE_NATIVE);
    EXPORT(THREAD_MODE_MANAGED, MODE_MANAGED);
    EXPORT(THREAD_TRANSITION, offsetof(Thread, transition));
    EXPORT(THREAD_PENDING, offsetof(Thread, pending));
    EXPORT(THREAD_HELPERS, offsetof(Thread, helpers));
    EXPORT(TYPE_DISPATCH, offsetof(Type, dispatch));
}

void arch_init_thread(Thread *thread)
{
    thread->stubs[STUB_CELL] = t32_cell_stub;
    thread->stubs[STUB_POLL] = t32_poll_stub;
    thread->stubs[STUB_COUNT_CALL] = t32_count_call_stub;
    thread->stubs[STUB_THROW] = t32_throw_stub;
    thread->stubs[STUB_PRESERVING] = t32_preserving_stub;
    thread->stubs[STUB_BARRIER] = t32_barrier_stub;
    thread->stubs[STUB_DISPATCH] = t32_dispatch_stub;
    thread->stubs[STUB_RUNTIME] = t32_runtime_stub;
    thread->stubs[STUB_RUNTIME_WITH_STACK] = t32_runtime_with_stack_stub;
    thread->stubs[STUB_NATIVE] = t32_native_stub;
    thread->stubs[STUB_TAIL_CALL] = t32_tail_call_stub;
    thread->stubs[STUB_OVERFLOW] = t32_overflow_stub;
}

/* The stub moves whole D registers, and Registers has their high halves apart. */
void t32_run_callback(Method *method, Registers *registers, uint8_t *stack_args)
{
    uint64_t *values = registers->values;
    for (uint32_t i = 0; i < REG_COUNT - S1; i++)
        values[S1 + i] = values[D0 + i] >> 32;
    call_from_native(method, registers, stack_args);
    const Type *result = atomic_load(&method->signature)->result;
    for (uint32_t i = 0; i < 2 && result->storage == STORAGE_STRUCT && result->homogeneous_float == STORAGE_F32; i++)
        values[D0 + i] = (uint32_t)values[D0 + i] | values[S1 + i] << 32;
}

void *arch_callback_entry(Method *method)
{
    Arena arena = {0};
    Assembler as;
    assembler_init(&as, &arena, 0, 0);
    /* Only IP is free, so the stub's address goes through the stack. */
    t32_mov_immediate(&as, FLAGS_ANY, IP, (uintptr_t)t32_callback_stub);
    t32_push(&as, REG_BIT(IP));
    t32_mov_immediate(&as, FLAGS_ANY, IP, (uintptr_t)method);
    t32_pop(&as, REG_BIT(PC));
    void *entry = code_install_thunk((Bytes){as.section->start, assembler_position(&as).offset});
    arena_free(&arena);
    return entry;
}

uintptr_t arch_fault_pc(const void *context)
{
    return ((const ucontext_t *)context)->uc_mcontext.arm_pc;
}

/* A volatile access is a plain load or store here. */
bool arch_fault_repair(void *context UNUSED)
{
    return false;
}

void arch_fault_divert(void *context, void (*function)(uintptr_t), uintptr_t argument)
{
    mcontext_t *regs = &((ucontext_t *)context)->uc_mcontext;
    regs->arm_lr = regs->arm_pc + 2 + CODE_ADDRESS_BIT; /* a return address lies past the start of its instruction */
    regs->arm_pc = (uintptr_t)t32_runtime_stub & ~(uintptr_t)CODE_ADDRESS_BIT; /* the mode is in the status register */
    regs->arm_ip = (uintptr_t)function;
    regs->arm_r0 = argument;
}

uint32_t arch_feature_bits(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ARM_IDIVT;
}
