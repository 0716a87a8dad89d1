/* vm/debugger/points.h - the places where compiled code can stop, and where that code keeps its variables.
 *
 * A point is a lazy cell, which the code loads and tests. While the cell is 0, the point is armed, and the code calls
 * points_reach. Every point starts out armed. One that is reached and interests nobody disarms itself; whoever gains an
 * interest arms them all again. So no code is ever patched, and nobody needs a list of a method's instantiations.
 *
 * Invariant: a point that a breakpoint or the step wants is armed whenever the session's lock is free. */
#pragma once

#include "vm/jit/import/import.h"
#include "vm/runtime/frame.h"

/* A point may be of several kinds. All but the first are only for stepping. */
enum {
    POINT_STATEMENT = 1 << 0,  /* a visible sequence point */
    POINT_AFTER_CALL = 1 << 1, /* where a step out of the callee ends */
    POINT_RETURN = 1 << 2,
    POINT_YIELD = 1 << 3, /* an await is about to suspend its method */
    POINT_RESUME = 1 << 4,
    POINT_COMPLETE = 1 << 5, /* an async method is about to give its result to whoever awaits it */
};

/* It lasts as long as options_are_debugging. */
typedef struct {
    const Code *code;
    Bytes points; /* the kinds, by IL offset */
    uint32_t variable_count;
    struct DescribedVariable {
        Type *type;     /* NULL if the code never mentions it */
        int32_t offset; /* from the frame pointer */
    } variables[];      /* the arguments, then the locals */
} DescribedCode;

/* Handlers of events. */
void points_choose(Jit *jit);
void points_describe(const Jit *jit, const Code *code, const ImportResult *import);
void points_reach(Method *method, uint32_t il_offset, uintptr_t *cell);

/* Under the session's lock. */
void points_arm_all(void);
void points_forget_all(void);
const DescribedCode *points_find(const Code *code); /* NULL if it was compiled without points */
