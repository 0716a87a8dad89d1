/* vm/jit/emit/backend.h - the instruction sequences that a back end supplies.
 *
 * The emitter decides what is the same on every target: how a call is made (calls.c), and when an instruction leaves
 * its fast path for the VM (fast_paths.c). A back end supplies only the instructions of each step. Unless a comment
 * says otherwise, a function here destroys only scratch registers and flags, and leaves it to its caller to note a
 * safepoint. */
#pragma once

#include "arch/assembler.h"
#include "vm/jit/emit/emit.h"

/* What a conditional jump depends on, in the back end's own encoding: the `detail` of a FIXUP_JUMP. JUMP_ALWAYS, of
 * target.h, is one. Flipping the lowest bit of any other negates it. */
typedef uint8_t JumpTest;

/* ---- Frames, blocks and moves ---- */

/* Links the frame, saves `saved`, and for the baseline tier saves the descriptor and loads CELLS_REG. Then it adds the
 * one FIXUP_FRAME, which is the first fixup of all, and zeroes `zeroed_bytes` from `zeroed_offset`. */
void arch_emit_prologue(Emitter *emitter, int32_t zeroed_offset, uint32_t zeroed_bytes);
void arch_emit_block(Emitter *emitter, bool is_loop_header);
/* Any instruction that emit_instruction does not lower itself. The operands of a RETURN are in the result registers. */
void arch_emit_instruction(Emitter *emitter, const Ins *ins, Place result, const Place *args);
/* Returns a PLACE_MEMORY, which may depend on a scratch register. See arch_can_fuse_load. */
Place arch_emit_fused_load(Emitter *emitter, const Ins *load, const Place *args);
/* Keeps FIRST_SCRATCH and FLOAT_SCRATCH, unless `to` is one of them. */
void arch_emit_move(Emitter *emitter, Place to, Place from);
/* Likewise, and keeps the flags. */
void arch_emit_load(Emitter *emitter, Reg to, Place from);

/* A short forward jump that costs no label, over the code up to arch_end_skip. That code may hold no fixup. */
uint32_t arch_begin_skip(Assembler *as, JumpTest test);
void arch_end_skip(Assembler *as, uint32_t skip);

/* ---- Calls. The target is in FIRST_SCRATCH. ---- */

/* Stores a scalar among the outgoing arguments, or copies `arg->block_bytes` there from the frame address `from`. */
void arch_emit_stack_argument(Emitter *emitter, const struct CallArg *arg, Place from);
/* As emit_moves, for the argument registers and the target: the last step before a call. */
void arch_emit_register_arguments(Emitter *emitter, Move *moves, uint32_t count);
/* Any kind but CALL_HELPER. */
void arch_emit_call(Emitter *emitter, CallKind kind, uint32_t stack_bytes);
/* Finds its own target, through the thread. `kind` is CALL_LEAF or CALL_RUNTIME. */
void arch_emit_helper_call(Emitter *emitter, Helper helper, CallKind kind, uint32_t stack_bytes);
/* Calls a helper with up to two words, through a stub that saves every register. The result is in FIRST_SCRATCH. */
void arch_emit_preserving_call(Emitter *emitter, Helper helper, const Place *args, uint32_t count);
/* Looks at the entry of the DispatchCache of `this` where a search for `declaration` begins. If it is the one, puts its
 * target in FIRST_SCRATCH; otherwise jumps to `miss`. */
void arch_emit_dispatch_probe(Emitter *emitter, uint32_t declaration, Label miss);

/* A tail call of CALL_MANAGED or CALL_DISPATCH, whose stack arguments are among the outgoing ones. Each restores the
 * callee-saved registers. The first copies the stack arguments over the incoming ones, drops the frame and jumps; the
 * second jumps to the tail call stub with the frame still there. */
void arch_emit_tail_jump(Emitter *emitter, CallKind kind, uint32_t stack_bytes);
void arch_emit_tail_call_stub(Emitter *emitter, CallKind kind, uint32_t aligned_stack_bytes);

/* ---- Fast paths ---- */

void arch_emit_throw(Emitter *emitter, ErrorKind kind);
JumpTest arch_emit_test_zero(Emitter *emitter, Reg word);
/* Whether the type's `initialized` is clear. The load acquires, so that the statics are then seen as the static
 * constructor left them. */
JumpTest arch_emit_test_uninitialized(Emitter *emitter, Place type);

void arch_emit_load_cell(Emitter *emitter, Reg to, uint32_t index, bool acquires);
/* Calls the cell stub, whose result is in FIRST_SCRATCH. If LAZY_CELLS_IN_SCRATCH, that register holds 0 before. */
void arch_emit_resolve_cell(Emitter *emitter, uint32_t index);

/* An array whose length is not known: it takes fixed_bytes + length * component_bytes, rounded up to `alignment`. */
typedef struct {
    Place length;
    uint32_t max_length; /* a longer one takes the slow path. A back end may lower it, to fit an instruction */
    uint32_t fixed_bytes, component_bytes, alignment;
} ArraySize;

/* The steps of an allocation, in order, which hand their results on in scratch registers. First, one of these two adds
 * the object's size to the thread's `mutator.next`. */
void arch_emit_object_end(Emitter *emitter, uint32_t size_bytes);
void arch_emit_array_end(Emitter *emitter, const ArraySize *size, Label slow);
/* Whether that end is past `mutator.limit`. */
JumpTest arch_emit_test_buffer_full(Emitter *emitter);
/* Moves `mutator.next` to the end, and leaves the object in FIRST_SCRATCH. */
void arch_emit_claim_object(Emitter *emitter);
/* Stores an IR_I32 into that object. */
void arch_emit_store_header(Emitter *emitter, int32_t offset, Place value);
