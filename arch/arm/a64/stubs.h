/* arch/arm/a64/stubs.h - the stubs that compiled code reaches through its thread, and what each expects. */
#pragma once

#include "arch/arch.h"

/* Where a stub "preserves", it destroys only the scratch registers, and the stack map may name any other. */
typedef enum {
    STUB_CELL,       /* preserves; resolves the cell numbered W14, and returns it in X14 */
    STUB_POLL,       /* preserves */
    STUB_THROW,      /* the ErrorKind in W14 */
    STUB_PRESERVING, /* preserves; calls the function in X16 with X14 and X15, and returns X14 */
    STUB_DISPATCH,   /* a managed call of the declaration in X14 */
    STUB_RUNTIME,    /* a C call of X14, with X15 bytes of stack arguments */
    STUB_NATIVE,     /* likewise */
    STUB_TAIL_CALL,  /* is jumped to, with the frame still there; X15 is the bytes at SP, and X16 the code to call */
    STUB_OVERFLOW,
    STUB_COUNT,
} Stub;

#define THREAD_STUB(stub) ((int32_t)(offsetof(Thread, stubs) + (size_t)(stub)*POINTER_SIZE))
#define THREAD_HELPER(helper) ((int32_t)(offsetof(Thread, helpers) + (size_t)(helper)*POINTER_SIZE))
