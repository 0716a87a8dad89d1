/* arch/x86/stubs.h - the stubs that compiled code reaches through its thread, and what each expects. */
#pragma once

#include "arch/arch.h"

/* The first few are the commonest, as they have the shortest displacements. Where a stub "preserves", it destroys only
 * the scratch registers, and the stack map may name any other. */
typedef enum {
    STUB_CELL,       /* preserves; resolves the cell numbered EAX, and returns it in RAX */
    STUB_POLL,       /* preserves */
    STUB_THROW,      /* the ErrorKind in AL */
    STUB_DIRTY_CARD, /* the write barrier's rare part, for the card in R11; destroys nothing else */
    STUB_PRESERVING, /* preserves; calls the Helper that was pushed with RAX and R11, pops it, and returns RAX */
    STUB_DISPATCH,   /* a managed call of the declaration in RAX */
    STUB_RUNTIME,    /* a C call of RAX, with R11 bytes of stack arguments */
    STUB_NATIVE,     /* likewise */
    STUB_TAIL_CALL,  /* is jumped to, with the frame still there; R11 is the bytes at RSP, plus TAIL_DISPATCH */
    STUB_OVERFLOW,
    STUB_WIDE_CELL, /* these three preserve wide vectors too */
    STUB_WIDE_POLL,
    STUB_WIDE_PRESERVING,
    STUB_COUNT,
} Stub;

enum { TAIL_DISPATCH = 1 };

#define THREAD_FIELD(field) x86_memory(R15, offsetof(Thread, field))
#define THREAD_STUB(stub) x86_memory(R15, (int32_t)(offsetof(Thread, stubs) + (size_t)(stub)*POINTER_SIZE))
#define THREAD_HELPER(helper) x86_memory(R15, (int32_t)(offsetof(Thread, helpers) + (size_t)(helper)*POINTER_SIZE))
