/* vm/interop/library.h - finds native libraries and their functions, by .NET's rules.
 *
 * A library is what dlopen returns.
 * Threads: any in managed mode. Each function may collect, and returns NULL with an exception pending when it fails,
 *   or with none where the library is missing and not `required`. */
#pragma once

#include "vm/types/method.h"

/* A DllImportSearchPath, if one was given. */
typedef struct {
    bool given;
    uint32_t flags;
} SearchPath;

void *library_open(const char *path, bool required);

/* Asks the module's load context, probes for the name's variations, then raises ResolvingUnmanagedDll. */
void *library_find(Module *module, const char *name, SearchPath search, bool required);

/* The function of a P/Invoke method. A failure is not remembered. */
void *library_bind(Method *method);

void *library_symbol(void *library, const char *name); /* never throws */

/* If set, it is shown each function that a P/Invoke method binds to, and returns the one to call in its place. It is
 * written before the VM starts. */
extern void *(*library_interposer)(const char *symbol, void *function);
