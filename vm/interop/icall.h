/* vm/interop/icall.h - internal calls: the C functions that the class library imports from its VM.
 *
 * Each is bound on its first call, and most are in vm/corelib. It has the C signature of its declaration, `this` first.
 * It runs in managed mode, QCall or not: it calls thread_enter_native around anything that blocks, roots the raw
 * references that it holds across a collection, and throws by leaving an exception pending. */
#pragma once

#include "vm/types/method.h"

enum {
    ICALL_LEAF = 1,        /* a plain C call will do: it neither collects, blocks, throws nor walks the stack */
    ICALL_REPLACES_IL = 2, /* CoreLib has a body for the method, which is not to be used. Named as an FCall is */
};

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

/* Whether the VM is to supply the method: an InternalCall of CoreLib, its P/Invoke into QCall or libhostpolicy, or a
 * method with an ICALL_REPLACES_IL row, whose IL must be neither compiled nor inlined. */
bool method_is_icall(Method *method);
/* Fails with ERR_PLATFORM, naming the import, where clivm lacks it. */
const ICall *icall_find(Method *method, Error *err);
