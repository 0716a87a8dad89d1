/* vm/jit/ir/frame_state.h - what baseline code needs in order to go on from a point of optimized code.
 *
 * A frame state belongs to an IR_DEOPTIMIZE. It has a frame for the compiled method and one for each inlined call that
 * is under way, and an item for each live variable and each value on their evaluation stacks.
 *
 * The optimized frame stays on the stack while the baseline code runs, so an item may point into it. But a slot that
 * the optimizer has turned into values, or an object that it never allocated, has no memory to point at. Each becomes a
 * *virtual*: the state lists its contents as further items, and the baseline code makes it anew.
 *
 * The instruction's operands reach the baseline code through a buffer in the optimized frame. All else is encoded, and
 * kept with the code. */
#pragma once

#include "vm/jit/ir/ir.h"

typedef enum {
    ITEM_VARIABLE,         /* the value of the frame's argument or local number `index` */
    ITEM_VARIABLE_ADDRESS, /* where that variable is: for a struct, and for any whose address the IL takes */
    ITEM_STACK,            /* the next value on the frame's evaluation stack */
    ITEM_STACK_STRUCT,     /* likewise, the address of a struct of the type `type` */
    ITEM_FIELD,            /* what lies `index` bytes into the virtual number `owner` */
} ItemKind;

typedef enum { SOURCE_OPERAND, SOURCE_CONSTANT, SOURCE_VIRTUAL } ItemSource;

typedef struct {
    uint8_t kind, source, storage;
    bool is_dead;   /* of a variable's address: the variable is written before it is next read */
    uint32_t owner; /* the number of a frame, or of a virtual */
    uint32_t index;
    uint32_t number;   /* of the operand, or of the virtual that it points into */
    uint32_t position; /* frame_state_lay_out: its offset in the buffer */
    int64_t value;     /* the constant, or the offset into the virtual */
    Type *type;
} StateItem;

typedef struct {
    Method *method;
    uint32_t il_offset; /* the last frame goes on at this instruction; in the others it is the call under way */
} StateFrame;

typedef struct {
    Type *type;    /* of an object; NULL for a slot */
    uint32_t size; /* a slot's bytes, or an array's length */
} Virtual;

typedef struct FrameState {
    VECTOR(StateFrame) frames; /* the outermost first */
    VECTOR(Virtual) virtuals;
    VECTOR(StateItem) items;
} FrameState;

/* The buffer begins with the offset of the encoded state. Then come the operands: references, byrefs and the others.
 * The baseline code has a longer copy, with room for all items. */
enum { STATE_HEADER_BYTES = 8 };

typedef struct {
    uint32_t reference_count, byref_count;
    uint32_t operand_bytes, all_bytes; /* both with the header */
} StateLayout;

StateLayout frame_state_lay_out(FrameState *state);

/* Appends the state to Jit.frame_states, and returns its offset there. Equal states have equal bytes. */
uint32_t frame_state_encode(Jit *jit, const FrameState *state);
Bytes frame_state_bytes(const uint8_t *encoded);
FrameState frame_state_decode(Arena *arena, Bytes bytes);

void frame_state_print(Text *text, const FrameState *state);

/* The baseline code that goes on for one frame of a state has a descriptor of the kind METHOD_RESUMPTION. It takes the
 * buffer's address, and gives its method's result. If there is a next frame, it first calls that one's code. */
typedef struct Resumption {
    Method descriptor;
    Bytes state;
    uint32_t frame;
    struct Resumption *callee;
    Method *outermost; /* the method of the first frame */
} Resumption;

static inline Resumption *resumption_of(const Method *descriptor)
{
    return descriptor->kind == METHOD_RESUMPTION ? (Resumption *)descriptor : NULL;
}
