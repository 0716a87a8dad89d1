/* vm/runtime/frame.h - steps through a thread's physical frames, for the stack walks and the unwinder.
 *
 * A stack is a series of stretches of managed frames. Each begins at a Transition, and ends where C code entered it. */
#pragma once

#include "arch/arch.h"
#include "vm/code/code.h"
#include "vm/runtime/stack.h"

typedef struct {
    const Code *code; /* NULL past the stretch's last frame */
    Site site;
    const FrameLink *link;   /* the frame pointer */
    const FrameLink *callee; /* the frame or Transition that it called */
    bool is_replaced;        /* the frame that it called has taken over, and stands for it: see Code.is_osr */
    /* Where the frame's registers are kept: the callee-saved ones, and in the first frame whichever the stub saved. */
    uintptr_t *regs[KEPT_REG_COUNT];
} Frame;

/* Each returns whether `frame` is now a managed frame. */
bool frame_first(Frame *frame, Transition *transition);
bool frame_next(Frame *frame);

/* A place among a frame's activations. */
typedef struct {
    uint32_t inlined, il_offset; /* the next one, as in a Site */
    bool is_done;
} ActivationCursor;

static inline ActivationCursor frame_first_activation(const Frame *frame)
{
    return (ActivationCursor){frame->site.inlined, frame->site.il_offset, frame->is_replaced};
}

/* Moves the cursor past one activation, and visits that unless it is hidden or `visit` is NULL. False if `visit`
 * returned false. */
bool frame_step_activation(const Frame *frame, ActivationCursor *cursor,
                           bool (*visit)(const Activation *activation, void *data), void *data);

/* Visits its inlined methods, innermost first, and then its own. False if `visit` returned false. */
bool frame_visit_activations(const Frame *frame, bool (*visit)(const Activation *activation, void *data), void *data);

static inline Method *frame_method(const Frame *frame)
{
    return frame->code->is_optimized ? frame->code->method
                                     : *(Method **)((uintptr_t)frame->link + BASELINE_METHOD_OFFSET);
}

/* The method of an inlined call, or for 0 the frame's own. */
static inline Method *frame_inlined_method(const Frame *frame, uint32_t inlined)
{
    return inlined ? (Method *)(uintptr_t)code_inline(frame->code, inlined)->method : frame_method(frame);
}

/* Code from a native image holds no addresses, and has a cell for the type. */
static inline Type *frame_catch_type(const Frame *frame, const CodeHandler *handler)
{
    return (Type *)(frame->code->method ? handler->catch_type : frame_method(frame)->cells[handler->catch_type]);
}

/* A call from C into managed code, where exceptions stop. */
typedef struct Entry {
    struct Entry *previous;
    void *exit;   /* for arch_exit */
    bool is_root; /* an exception that gets here is unhandled, and does not become pending */
} Entry;

extern __thread Entry *current_entry;
