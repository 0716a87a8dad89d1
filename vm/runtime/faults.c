/* vm/runtime/faults.c - turns the hardware faults of managed code into exceptions or reports. */
#include <signal.h>
#include <stdio.h>

#include "vm/base/events.h"
#include "vm/base/os.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/frame.h"

enum { NULL_AREA_BYTES = 64 << 10, SIGNAL_STACK_BYTES = 128 << 10, STACK_GUARD_BYTES = 1 << 20 };

static __thread void *signal_stack;

/* What a program that embeds the VM had installed. */
static struct sigaction earlier_for_segv, earlier_for_bus;

static void throw_null_reference(uintptr_t address UNUSED)
{
    helper_throw_kind(ERR_NULL_REFERENCE);
}

static void throw_misaligned(uintptr_t address UNUSED)
{
    throw_new("System", "DataMisalignedException", NULL);
}

static void report_access_violation(uintptr_t address UNUSED)
{
    runtime_explain_abort("Fatal error.\nSystem.AccessViolationException: Attempted to read or write protected memory. "
                          "This is often an indication that other memory is corrupt.");
    stack_print(current_thread);
    runtime_abort();
}

static bool is_past_stack_end(const Thread *thread, uintptr_t address)
{
    return address < thread->overflow_limit && address + STACK_GUARD_BYTES > (uintptr_t)thread->stack_low;
}

/* Calls the earlier handler as the kernel would have. False if there is none. */
static bool pass_on(int number, siginfo_t *info, void *context)
{
    struct sigaction *kept = number == SIGSEGV ? &earlier_for_segv : &earlier_for_bus, earlier = *kept;
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN)
        return false;
    if (earlier.sa_flags & SA_RESETHAND)
        kept->sa_handler = SIG_DFL;
    sigset_t blocked = earlier.sa_mask;
    for (int other = 1; other < NSIG; other++)
        if (sigismember(&((ucontext_t *)context)->uc_sigmask, other) == 1 ||
            (other == number && !(earlier.sa_flags & SA_NODEFER)))
            sigaddset(&blocked, other);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    if (earlier.sa_flags & SA_SIGINFO)
        earlier.sa_sigaction(number, info, context);
    else
        earlier.sa_handler(number);
    return true;
}

static void handle_fault(int number, siginfo_t *info, void *context)
{
    Thread *thread = current_thread;
    uintptr_t address = (uintptr_t)info->si_addr;
    bool is_fault = info->si_code > 0; /* and not sent by a process */
    if (!(thread && is_fault && thread->mode != MODE_NATIVE) && pass_on(number, info, context))
        return;
    if (thread && is_fault) {
        if (is_past_stack_end(thread, address))
            thread_overflow_stack();
        if (code_find(arch_fault_pc(context))) {
            bool is_null = address < NULL_AREA_BYTES && info->si_code != SI_KERNEL;
            bool is_misaligned = !is_null && number == SIGBUS && info->si_code == BUS_ADRALN;
            if (!is_misaligned)
                arch_fault_divert(context, is_null ? throw_null_reference : report_access_violation, address);
            else if (!arch_fault_repair(context))
                arch_fault_divert(context, throw_misaligned, address);
            return;
        }
        fprintf(stderr, "clivm: native code faulted at address %p; it was called from:\n", info->si_addr);
        stack_print(thread);
    }
    RAISE(crashed, is_fault ? "Native code faulted." : "The process was sent SIGSEGV or SIGBUS.");
    signal(number, SIG_DFL);
    if (!is_fault)
        raise(number);
}

void faults_install(void)
{
    struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &earlier_for_segv);
    sigaction(SIGBUS, &action, &earlier_for_bus);
}

/* Without a signal stack, only an overflow in native code goes unreported. A thread of another runtime's may have one
 * already, on which that runtime's handlers rely. */
void faults_attach_thread(void)
{
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && !(present.ss_flags & SS_DISABLE))
        return;
    signal_stack = os_map_zeroed(SIGNAL_STACK_BYTES);
    if (signal_stack)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
}

void faults_detach_thread(void)
{
    if (signal_stack && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        os_unmap(signal_stack, SIGNAL_STACK_BYTES);
    signal_stack = NULL;
}
