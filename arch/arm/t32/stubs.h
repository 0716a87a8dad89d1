/* arch/arm/t32/stubs.h - the stubs that compiled code reaches through its thread, and what each expects.
 *
 * A call needs LR, which leaves only IP for an argument, so others travel in D14. */
#pragma once

#include "arch/arch.h"

/* Where a stub "preserves", it destroys only the scratch registers, and the stack map may name any other. */
typedef enum {
    STUB_CELL,               /* preserves; resolves the cell numbered IP, and returns it in IP */
    STUB_POLL,               /* preserves */
    STUB_COUNT_CALL,         /* preserves; does all of IR_COUNT_CALL */
    STUB_THROW,              /* the ErrorKind in IP */
    STUB_PRESERVING,         /* preserves; calls the Helper numbered IP with the halves of D14, and returns in IP */
    STUB_BARRIER,            /* the write barrier for the address in IP, which it keeps too */
    STUB_DISPATCH,           /* a managed call of the declaration in IP */
    STUB_RUNTIME,            /* a C call of IP, with no stack arguments */
    STUB_RUNTIME_WITH_STACK, /* likewise, with S28 bytes of them */
    STUB_NATIVE,             /* likewise */
    STUB_TAIL_CALL,          /* is jumped to, with the frame still there; S28 is the bytes at SP, plus TAIL_DISPATCH */
    STUB_OVERFLOW,
    STUB_COUNT,
} Stub;

enum { TAIL_DISPATCH = 1 };

static inline int32_t stub_offset(Stub stub)
{
    return (int32_t)(offsetof(Thread, stubs) + (size_t)stub * POINTER_SIZE);
}
