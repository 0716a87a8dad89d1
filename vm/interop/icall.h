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
    ICALL_PURE = 4,        /* a leaf that takes and returns floats, and whose result depends on its arguments alone */
};

typedef struct {
    /* A QCall's entry point, or an FCall's "Type::Method" with the type's own name alone. */
    const char *name;
    const void *function;
    const char *signature; /* as signature_text.h spells it; a declaration with another is not this import */
    uint8_t flags;
} ICall;

/* Each file of vm/corelib lists its own, and the linker joins the lists into the one table:
 *     ICALLS(monitor, {"Monitor_Pulse", pulse, "void (ObjectHandleOnStack)", 0}, ...);
 * ICALLS_OF lists those that one major version of .NET alone has. They go into a table for that version. */
#define ICALLS(area, ...) ICALLS_IN("clivm_icalls", area##_icalls, __VA_ARGS__)
#define ICALLS_OF(major, area, ...) ICALLS_IN("clivm_icalls_" #major, area##_icalls_##major, __VA_ARGS__)
#define ICALLS_IN(table, name, ...) \
    __attribute__((used, section(table), aligned(POINTER_SIZE))) const ICall name[] = {__VA_ARGS__}

typedef struct {
    const ICall *start, *end;
} ICallTable;

/* The rows that every version has, and those of the version in use. */
enum { ICALL_TABLE_COUNT = 2 };
ICallTable icall_table(uint32_t index);

/* Whether the VM is to supply the method: an InternalCall of CoreLib, its P/Invoke into QCall or libhostpolicy, or a
 * method with an ICALL_REPLACES_IL row, whose IL must be neither compiled nor inlined. */
bool method_is_icall(Method *method);
/* NULL unless the method is a P/Invoke into a library that the VM stands in for. */
const char *icall_entry_point(const Method *method);
/* Fails with ERR_PLATFORM, naming the import and its signature, where clivm lacks it. */
const ICall *icall_find(Method *method, Error *err);
