/* test/tsan/generated_code.c - tells ThreadSanitizer what generated code may have done. Only build/tsan/clivm has it.
 *
 * ThreadSanitizer sees neither the loads and stores of generated code nor its synchronization, and would report an
 * object that one thread's C code makes and another's reads as a race. Generated code is therefore taken to synchronize
 * with everything: a thread releases one common clock when it leaves C, and acquires it when it comes back. What is
 * still reported is a race between two visits to C that overlap, or with a thread that runs only C.
 *
 * The linker's --wrap puts these functions in place of the ones that they name. This file is not instrumented. */
#include <pthread.h>
#include <sanitizer/tsan_interface.h>

#include "arch/arch.h"
#include "vm/runtime/thread.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */

/* Instrumented functions call these first and last. */
void __real___tsan_func_entry(void *return_address);
void __real___tsan_func_exit(void);

typeof(pthread_attr_setstacksize) __real_pthread_attr_setstacksize;
typeof(arch_enter) __real_arch_enter, __real_arch_enter_filter;
typeof(arch_exit) __real_arch_exit __attribute__((noreturn));
typeof(arch_resume) __real_arch_resume __attribute__((noreturn));

/* A frame begins with its caller's frame pointer. */
#define CALLER_FRAME() (*(void **)__builtin_frame_address(0))

static char common_clock;
static __thread void *first_c_frame; /* of the present visit to C; NULL in generated code */

static void enter_c(void *frame)
{
    first_c_frame = frame;
    __tsan_acquire(&common_clock);
}

static void leave_c(void)
{
    first_c_frame = NULL;
    __tsan_release(&common_clock);
    /* A stub may now enter native mode, with a store that the thread which stops the world reads. */
    if (current_thread)
        __tsan_release((void *)&current_thread->mode);
}

void __wrap___tsan_func_entry(void *return_address)
{
    __real___tsan_func_entry(return_address);
    if (!first_c_frame)
        enter_c(CALLER_FRAME());
}

void __wrap___tsan_func_exit(void)
{
    if (first_c_frame == CALLER_FRAME())
        leave_c();
    __real___tsan_func_exit();
}

/* Generated code may read what C publishes, such as a method's entry point, before the publisher has left C. */
#define WRAP_STORE(bits)                                                                     \
    void __real___tsan_atomic##bits##_store(void *address, uint##bits##_t value, int order); \
    void __wrap___tsan_atomic##bits##_store(void *address, uint##bits##_t value, int order)  \
    {                                                                                        \
        if (order == __ATOMIC_RELEASE)                                                       \
            __tsan_release(&common_clock);                                                   \
        __real___tsan_atomic##bits##_store(address, value, order);                           \
    }

WRAP_STORE(8)
WRAP_STORE(32)
WRAP_STORE(64)

void __wrap_arch_enter(Registers *registers, const void *code, const void *stack_args, size_t stack_bytes, void **exit,
                       Thread *thread)
{
    void *frame = first_c_frame;
    leave_c();
    __real_arch_enter(registers, code, stack_args, stack_bytes, exit, thread);
    enter_c(frame);
}

void __wrap_arch_enter_filter(Registers *registers, const void *code, const void *link, size_t unused, void **exit,
                              Thread *thread)
{
    void *frame = first_c_frame;
    leave_c();
    __real_arch_enter_filter(registers, code, link, unused, exit, thread);
    enter_c(frame);
}

/* The unwinder's C frames never return, and would pile up on ThreadSanitizer's own stack. */
static void abandon_c_frames(void *newest)
{
    for (void *frame = newest; frame != first_c_frame; frame = *(void **)frame)
        __real___tsan_func_exit();
    __real___tsan_func_exit();
    leave_c();
}

void __wrap_arch_exit(void *exit)
{
    abandon_c_frames(CALLER_FRAME());
    __real_arch_exit(exit);
}

void __wrap_arch_resume(const Registers *registers, const void *code, const void *link, uintptr_t stack_pointer,
                        Thread *thread)
{
    abandon_c_frames(CALLER_FRAME());
    __real_arch_resume(registers, code, link, stack_pointer, thread);
}

/* ThreadSanitizer's thread-local data comes out of each thread's stack. */
int __wrap_pthread_attr_setstacksize(pthread_attr_t *attributes, size_t size_bytes)
{
    enum { SANITIZER_BYTES = 2 << 20 };
    return __real_pthread_attr_setstacksize(attributes, size_bytes + SANITIZER_BYTES);
}

/* NOLINTEND(bugprone-reserved-identifier) */
