/* vm/corelib/qcall.h - what the files of internal calls share: chiefly the structs that a QCall takes by value. */
#pragma once

#include "vm/interop/icall.h"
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

/* Adds a zero-terminated UTF-16 argument, unless it is NULL. */
void text_add_wide(Text *text, const uint16_t *units);
