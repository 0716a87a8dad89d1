/* vm/jit/import/il_flow.h - what a method's IL alone says of its state at an offset: which variables are live, and
 * what the evaluation stack holds.
 *
 * No branch is decided and nothing of the process is consulted, so every compilation of a method, in either tier and in
 * any process, gets the same answers. Types are loaded only when asked for. Threads: any that may load types. */
#pragma once

#include "loader/body.h"
#include "loader/opcodes.h"
#include "vm/base/arena.h"
#include "vm/types/method.h"

/* A value on the evaluation stack, known by the instruction that pushed it. */
typedef struct IlValue {
    const struct IlValue *below;
    const CilInstruction *source;  /* NULL for the exception that a handler begins with */
    const struct IlValue *operand; /* the top of the stack before `source` */
    uint32_t depth;                /* with this value */
} IlValue;

typedef struct {
    CilInstruction cil;
    const IlValue *stack; /* after the instruction has taken its operands */
    uint32_t *live;       /* for one that begins a block: a bit for each variable that is live before it */
    bool is_reached, begins_block;
} IlStep;

typedef struct {
    Arena *arena;
    Method *method;
    MethodBody body;
    IlStep *steps;     /* in the order of the IL */
    uint32_t *step_at; /* by offset: 1 + the index of the step that begins there, or 0 */
    Type **variables;  /* the arguments, then the locals; only TYPE_NAMED. NULL for a pinned one */
    uint32_t step_count, arg_count, variable_count;
} IlFlow;

/* Fails with ERR_INVALID_PROGRAM for IL that cannot be followed. The importer finds all other faults. */
bool il_flow_read(IlFlow *flow, Arena *arena, Method *method, Error *err);

/* Finds the live variables. The step after each one that il_flow_is_live_after is to be asked about must have been
 * marked `begins_block`. A variable whose address is taken later is live, as is any that a handler around it may read.
 */
void il_flow_find_live(IlFlow *flow);
bool il_flow_is_live_after(const IlFlow *flow, const IlStep *step, uint32_t variable);

/* A type that can hold the value: int, long, native int, float, double, object, a byref or a struct. It has been
 * through type_load_value. */
Type *il_flow_type(const IlFlow *flow, const IlValue *value, Error *err);
