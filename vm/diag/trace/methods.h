/* vm/diag/trace/methods.h - the addresses by which a trace names the methods on its stacks.
 *
 * Tools expect addresses in code, and a rundown at the end that maps them to names. But here code is shared between
 * methods, holds inlined ones, and may be pitched before the trace ends. Each method that a stack shows therefore gets
 * a record with its names, and the record's own address stands for its code.
 *
 * Threads: any. The records last while anybody holds them. */
#pragma once

#include "vm/runtime/thread.h"
#include "vm/types/method.h"

enum { MAX_TRACED_FRAMES = 100, METHOD_RANGE_BYTES = 16 };

typedef struct TracedMethod {
    const Method *method; /* it may have been unloaded */
    const Module *module; /* likewise */
    Token token;
    bool is_dynamic;
    Bytes names; /* see method_put_names */
    const struct TracedMethod *older;
} TracedMethod;

void methods_hold(void);
void methods_release(void);

/* Stores the innermost frames' addresses, and returns how many. The thread is the caller, or is stopped. */
uint32_t methods_of_stack(Thread *thread, uintptr_t frames[MAX_TRACED_FRAMES]);

const TracedMethod *methods_newest(void);

/* Its type, name and signature, as three strings of an event. */
void method_put_names(Text *out, const Method *method);
