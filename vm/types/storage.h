/* vm/types/storage.h - how a value lies in memory, for the compiler and the collector. */
#pragma once

#include "vm/base/base.h"

enum { VECTOR_BYTES = 16, WIDE_VECTOR_BYTES = 32 };

/* How a value is held: all that moving it about needs to know. An enum is its underlying type. */
typedef enum {
    STORAGE_VOID,
    STORAGE_I8,
    STORAGE_U8,
    STORAGE_I16,
    STORAGE_U16,
    STORAGE_I32,
    STORAGE_I64,
    STORAGE_F32,
    STORAGE_F64,
    STORAGE_VECTOR, /* these two are the compiler's, for an access: no type has them */
    STORAGE_WIDE_VECTOR,
    STORAGE_REF,
    STORAGE_BYREF,
    STORAGE_STRUCT,
    STORAGE_POINTER = POINTER_SIZE == 8 ? STORAGE_I64 : STORAGE_I32,
} Storage;

/* Which pointer-sized words of an unboxed value the collector must see. Sorted by offset. */
typedef struct {
    uint32_t count;
    struct ValueRun {
        uint32_t offset, words;
        bool byref;
    } runs[];
} ValueMap;
