/* vm/interop/structures.h - converts the contents of one struct or class, for Marshal.StructureToPtr and its kin.
 *
 * Threads: any that may load types. */
#pragma once

#include "vm/interop/marshaler.h"

/* Fails with ERR_ARGUMENT if the type has no layout. */
const Marshaler *structure_layout(Type *type, Error *err);

typedef enum {
    STRUCTURE_TO_NATIVE,
    STRUCTURE_TO_MANAGED,
    STRUCTURE_RELEASE,
    STRUCTURE_AS_TOLD, /* the stub takes one of the three above, before the clean-up list */
    STRUCTURE_OPERATION_COUNT,
} StructureOperation;

/* A static method that takes the managed data by reference, the native address, and a clean-up list by reference. */
Method *structure_stub(const Marshaler *layout, StructureOperation operation);
