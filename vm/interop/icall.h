/* vm/interop/icall.h - internal calls: the C functions that the class library imports from its VM.
 *
 * Each is bound on its first call, and most are in vm/corelib. It has the C signature of its declaration, `this` first.
 * It runs in managed mode, QCall or not: it calls thread_enter_native around anything that blocks, roots the raw
 * references that it holds across a collection, and throws by leaving an exception pending. */
#pragma once

#include "vm/types/method.h"

enum { ICALL_LEAF = 1 }; /* a plain C call will do: it neither collects, blocks, throws nor walks the stack */

typedef struct {
    /* A QCall's entry point, or an FCall's "Type::Method" with the type's own name alone. */
    const char *name;
    const void *function;
    uint8_t param_count; /* without `this`; a declaration with another count is not this import */
    uint8_t flags;
} ICall;

/* Each file of vm/corelib lists its own, and the linker joins the lists into the one table:
 *     ICALLS(monitor, {"Monitor_Pulse", pulse, 1, 0}, {"Monitor::IsEnteredNative", is_entered, 1, ICALL_LEAF}); */
#define ICALLS(area, ...) \
    __attribute__((used, section("clivm_icalls"), aligned(POINTER_SIZE))) const ICall area##_icalls[] = {__VA_ARGS__}

/* The same for methods of CoreLib whose IL the VM replaces, each named "Type::Method". Every method that is compiled
 * is checked against this table, so it stays short. */
#define REPLACEMENTS(area, ...)                                                 \
    __attribute__((used, section("clivm_replacements"), aligned(POINTER_SIZE))) \
    const ICall area##_replacements[] = {__VA_ARGS__}

/* Whether the VM is to supply the method: an InternalCall of CoreLib, its P/Invoke into QCall or libhostpolicy, or a
 * replaced method, whose IL must be neither compiled nor inlined. */
bool method_is_icall(Method *method);
/* Fails with ERR_PLATFORM, naming the import, where clivm lacks it. */
const ICall *icall_find(Method *method, Error *err);
