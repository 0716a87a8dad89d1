/* vm/corelib/imports.h - the C functions that the class library imports, bound on first call.
 *
 * An import has the C signature of its declaration, `this` first. It runs in managed mode, QCall or not: it calls
 * thread_enter_native around anything that blocks, roots the raw references that it holds across a collection, and
 * throws by leaving an exception pending. The structs that a QCall takes by value are declared here. */
#pragma once

#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"

typedef struct {
    Object **slot; /* a root already */
} ObjectOnStack;

typedef struct {
    String **slot;
} StringOnStack;

typedef struct {
    Object **object;
    uintptr_t handle; /* for type_from_handle */
} QCallType;

/* QCallModule and QCallAssembly. */
typedef struct {
    Object **object;
    Module *module;
} QCallModule;

enum { IMPORT_LEAF = 1 }; /* a plain C call will do: it neither collects, blocks, throws nor walks the stack */

typedef struct {
    /* A QCall's entry point, or an FCall's "Type::Method" with the type's own name alone. */
    const char *name;
    const void *function;
    uint8_t param_count; /* without `this`; a declaration with another count is not this import */
    uint8_t flags;
} Import;

/* Each file of vm/corelib lists its own, and the linker joins the lists into the one table:
 *     IMPORTS(monitor, {"Monitor_Pulse", pulse, 1, 0}, {"Monitor::IsEnteredNative", is_entered, 1, IMPORT_LEAF}); */
#define IMPORTS(area, ...) \
    __attribute__((used, section("clivm_imports"), aligned(POINTER_SIZE))) const Import area##_imports[] = {__VA_ARGS__}

/* The same for methods of CoreLib whose IL the VM replaces, each named "Type::Method". Every method that is compiled
 * is checked against this table, so it stays short. */
#define REPLACEMENTS(area, ...)                                                 \
    __attribute__((used, section("clivm_replacements"), aligned(POINTER_SIZE))) \
    const Import area##_replacements[] = {__VA_ARGS__}

/* Whether the VM is to supply the method: an InternalCall of CoreLib, its P/Invoke into QCall or libhostpolicy, or a
 * replaced method, whose IL must be neither compiled nor inlined. */
bool method_is_import(Method *method);
/* Fails with ERR_PLATFORM, naming the import, where clivm lacks it. */
const Import *import_find(Method *method, Error *err);

/* Adds a zero-terminated UTF-16 argument, unless it is NULL. */
void text_add_wide(Text *text, const uint16_t *units);
