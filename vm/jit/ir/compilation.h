/* vm/jit/ir/compilation.h - one compilation of one method, and the stages that it goes through.
 *
 * Threads: a compilation belongs to one thread, shares nothing, and holds no lock where it can fail. */
#pragma once

#include <setjmp.h>

#include "vm/jit/ir/ir.h"

struct Jit {
    Arena arena;
    Arena scratch; /* emptied after each of the optimizer's passes, so nothing in the graph may point into it */
    Method *method;
    bool optimizing;
    bool is_osr;    /* the code takes over from the frame that calls it, and returns for it: see Code.is_osr */
    bool is_traced; /* a tool follows this compilation: see vm/base/events.h */
    /* From a debugger, for baseline code: a byte for each IL offset. Where that is not 0, the code loads a lazy cell of
     * the kind DEBUG_POINT first. With these, every instruction has a site, and the variables are described. */
    Bytes debug_points;
    const CallLayout *layout; /* of the code's own arguments and result */

    /* In the order to emit them, the entry first. All are reachable from the entry or from a landing. */
    VECTOR(Block *) blocks;
    VECTOR(Slot *) slots;
    VECTOR(Handler *) handlers;   /* by id */
    VECTOR(InlineSite *) sites;   /* by id */
    VECTOR(Block *) search_space; /* graph_order's, kept from one call to the next */
    uint32_t ins_count, block_count;
    uint32_t outgoing_bytes; /* the most stack arguments of any call */
    Slot *exit_buffer;       /* NULL if there are no exits */
    VECTOR(uint8_t) frame_states;
    /* Of optimized code, once emitted: the usual calls of a constant descriptor. */
    VECTOR(struct KnownCall {
        uint32_t end; /* the offset of its return address */
        const Method *callee;
    })
    known_calls;
    bool has_alloca;
    bool has_wide_vectors; /* some instruction is, or once was, an IR_V256 */

    jmp_buf abandon;
    Error *err;
};

/* Abandons the compilation. The optimizer declines a method with ERR_NOT_SUPPORTED and a reason of a few words. */
_Noreturn void jit_fail(Jit *jit, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* Whether --disable-pass leaves it on. */
bool jit_pass_is_enabled(const char *name);

/* Each turns the imported IR into installed code, which no descriptor names yet. */
struct Code *baseline_compile(Jit *jit); /* zeroes every slot in the prologue, and leaves their offsets set */
struct Code *optimizer_compile(Jit *jit);
