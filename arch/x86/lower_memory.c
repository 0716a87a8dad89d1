/* arch/x86/lower_memory.c - loads, stores and the write barrier. The processor's own ordering makes every load an
 * acquire and every store a release. */
#include "arch/x86/lower.h"

enum { XMM_BYTES = 16 };

static Width storage_width(Storage storage)
{
    return __builtin_ctz(storage_size(storage));
}

void x86_load_storage(Assembler *as, Storage storage, Reg to, Operand from)
{
    switch (storage) {
    case STORAGE_I8: x86_op(as, X86_MOVSX8, WIDTH_32, to, from); break;
    case STORAGE_U8: x86_op(as, X86_MOVZX8, WIDTH_32, to, from); break;
    case STORAGE_I16: x86_op(as, X86_MOVSX16, WIDTH_32, to, from); break;
    case STORAGE_U16: x86_op(as, X86_MOVZX16, WIDTH_32, to, from); break;
    case STORAGE_I32: x86_op(as, X86_MOV_LOAD, WIDTH_32, to, from); break;
    case STORAGE_F32: x86_sse(as, PREFIX_F3 | X86_MOVS_LOAD, WIDTH_32, to, from); break;
    case STORAGE_F64: x86_sse(as, PREFIX_F2 | X86_MOVS_LOAD, WIDTH_32, to, from); break;
    case STORAGE_VECTOR: x86_sse(as, X86_MOVUPS_LOAD, WIDTH_32, to, from); break;
    case STORAGE_WIDE_VECTOR: x86_sse(as, VEX_256 | X86_MOVUPS_LOAD, WIDTH_32, to, from); break;
    default: x86_op(as, X86_MOV_LOAD, WIDTH_64, to, from); break;
    }
}

/* The memory that an instruction names with its operands from `first` on. It may use R11, and destroys RAX. */
static Operand memory_operand(Emitter *e, const Ins *ins, const Place *args, uint32_t first)
{
    Assembler *as = &e->as;
    Place base = args[first];
    if (LIKELY(ins->arg_count == first + 1) && base.kind == PLACE_REG)
        return x86_memory(base.reg, ins->offset);

    Operand memory = x86_pointee(e, base, R11);
    if (!fits_int32((int64_t)memory.offset + ins->offset))
        memory = x86_memory(emit_in_reg(e, base, R11), 0);
    memory.offset += ins->offset;
    if (ins->arg_count == first + 1)
        return memory;

    Place index = args[first + 1];
    if (is_immediate(index) && fits_int32(memory.offset + index.value * (1 << ins->scale)))
        return displaced(memory, (int32_t)(index.value * (1 << ins->scale)));
    memory.index = emit_in_reg(e, index, memory.base == R11 ? RAX : R11);
    memory.scale = ins->scale;
    if (memory.index != RAX)
        return memory;
    x86_op(as, X86_LEA, WIDTH_64, R11, memory);
    return x86_memory(R11, 0);
}

/* A byte can only be compared with a small constant. Only with AVX may a vector operand be unaligned. */
bool arch_can_fuse_load(const Ins *user, uint32_t operand)
{
    if (user->arg_count < 2)
        return false;
    const Ins *load = user->args[operand], *other = user->args[!operand];
    bool is_whole = storage_size(load->storage) == ir_type_bytes(load->type);
    switch (user->op) {
    case IR_COMPARE:
    case IR_SELECT:
    case IR_CHECK:
    case IR_BRANCH:
        return is_whole || (load->storage == STORAGE_U8 && user->condition <= COND_NE && other->op == IR_CONST &&
                            other->value >= 0 && other->value <= INT8_MAX);
    case IR_ADD:
    case IR_MUL:
    case IR_AND:
    case IR_OR:
    case IR_XOR: return is_whole && !ir_floats(other);
    case IR_SUB: return is_whole && operand == 1;
    case IR_DIV: return ir_is_float(user->type) && operand == 1;
    case IR_VECTOR: return x86_has(FEATURE_AVX) && load->type == user->type && x86_vector_takes_memory(user, operand);
    default: return false;
    }
}

/* The address may be in R11. Each user above reads this operand before it puts another there. */
Place arch_emit_fused_load(Emitter *e, const Ins *load, const Place *args)
{
    Operand memory = memory_operand(e, load, args, 0);
    Place place = {.kind = PLACE_MEMORY, .type = load->type};
    memcpy(&place.value, &memory, sizeof memory);
    return place;
}

/* For the address in R11. gc/gc.h has the steps. */
static void mark_card(Assembler *as, bool may_be_outside)
{
    if (may_be_outside) {
        x86_alu(as, ALU_SUB, WIDTH_64, R11, THREAD_FIELD(mutator.heap_base));
        x86_alu(as, ALU_CMP, WIDTH_64, R11, THREAD_FIELD(mutator.heap_bytes));
        uint32_t inside = x86_begin_skip(as, CC_B);
        x86_alu_immediate(as, ALU_OR, WIDTH_64, x86_reg(R11), -GC_ROOT_WINDOW_BYTES);
        x86_end_skip(as, inside);
    }
    x86_shift_immediate(as, SHIFT_SAR, WIDTH_64, x86_reg(R11), GC_CARD_SHIFT);
    x86_alu(as, ALU_ADD, WIDTH_64, R11, may_be_outside ? THREAD_FIELD(mutator.cards) : THREAD_FIELD(mutator.card_bias));
    x86_alu_immediate(as, ALU_CMP, WIDTH_8, x86_memory(R11, 0), GC_CARD_DIRTY);
    uint32_t dirty = x86_begin_skip(as, CC_E);
    x86_unary(as, X86_CALL, WIDTH_32, THREAD_STUB(STUB_DIRTY_CARD));
    x86_end_skip(as, dirty);
}

/* For references that have been stored from `to` up to the word at `last_offset` from it, within two cards. */
static void write_barrier(Emitter *e, Place base, Operand to, int32_t last_offset)
{
    Assembler *as = &e->as;
    if (base.kind == PLACE_ADDRESS)
        return;
    bool may_be_outside = base.type != IR_REF || base.kind == PLACE_CONSTANT;
    x86_op(as, X86_LEA, WIDTH_64, R11, to);
    if (last_offset)
        x86_op(as, X86_LEA, WIDTH_64, RAX, x86_memory(R11, last_offset));
    mark_card(as, may_be_outside);
    if (last_offset) {
        x86_op(as, X86_MOV_LOAD, WIDTH_64, R11, x86_reg(RAX));
        mark_card(as, may_be_outside);
    }
}

void x86_lower_address(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg to = result_reg(result, RAX);
    x86_op(&e->as, X86_LEA, WIDTH_64, to, memory_operand(e, ins, args, 0));
    emit_set_result(e, result, to);
}

void x86_lower_load(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg to = result_reg(result, ir_is_float(ins->type) ? XMM15 : RAX);
    x86_load_storage(&e->as, ins->storage, to, memory_operand(e, ins, args, 0));
    emit_fault_site(e, ins);
    emit_set_result(e, result, to);
}

void x86_lower_store(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Operand to = memory_operand(e, ins, args, 1);
    Width width = storage_width(ins->storage);
    Place value = args[0];
    if (ir_is_vector(value.type) || (value.kind == PLACE_REG && x86_is_xmm(value.reg)))
        x86_store(e, to, value);
    else if (value.kind == PLACE_CONSTANT && (width < WIDTH_64 || fits_int32(value.value)))
        x86_store_immediate(&e->as, width, to, (int32_t)value.value);
    else
        x86_op(&e->as, X86_MOV_STORE, width, emit_in_reg(e, value, RAX), to);
    emit_fault_site(e, ins);
    /* A constant is null or frozen, and of no interest to the collector. */
    if ((ins->flags & IR_BARRIER) && value.kind != PLACE_CONSTANT)
        write_barrier(e, args[1], to, 0);
}

/* Moves 4, 8 or 16 bytes between memory and XMM15. */
static void move_vector(Assembler *as, uint32_t opcode, uint32_t size_bytes, Operand memory)
{
    x86_sse(as, opcode | (size_bytes == 4 ? PREFIX_F3 : size_bytes == 8 ? PREFIX_F2 : 0), WIDTH_32, XMM15, memory);
}

/* The largest power of two that one instruction can move. */
static uint32_t piece_bytes(uint32_t left_bytes)
{
    return MIN(1u << (31 - __builtin_clz(left_bytes)), XMM_BYTES);
}

void x86_lower_copy(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Assembler *as = &e->as;
    Operand to = x86_pointee(e, args[0], R11), from = x86_pointee(e, args[1], RAX);
    for (uint32_t done = 0, piece; done < ins->size; done += piece) {
        piece = piece_bytes(ins->size - done);
        if (piece == XMM_BYTES || (piece >= 4 && from.base == RAX)) {
            move_vector(as, X86_MOVUPS_LOAD, piece, displaced(from, (int32_t)done));
            move_vector(as, X86_MOVUPS_STORE, piece, displaced(to, (int32_t)done));
            continue;
        }
        x86_op(as, X86_MOV_LOAD, __builtin_ctz(piece), RAX, displaced(from, (int32_t)done));
        x86_op(as, X86_MOV_STORE, __builtin_ctz(piece), RAX, displaced(to, (int32_t)done));
        if (from.base == RAX && done + piece < ins->size)
            arch_emit_load(e, RAX, args[1]);
    }
    emit_fault_site(e, ins);
    if (ins->flags & IR_BARRIER)
        write_barrier(e, args[0], to, (int32_t)ins->size - POINTER_SIZE);
}

void x86_zero(Emitter *e, Operand to, uint32_t size_bytes)
{
    Assembler *as = &e->as;
    uint32_t done = 0;
    if (size_bytes >= XMM_BYTES)
        x86_sse_update(as, X86_XORPS, WIDTH_32, XMM15, x86_reg(XMM15));
    if (size_bytes > IR_BLOCK_MAX) {
        enum { ITERATION_BYTES = 2 * XMM_BYTES };
        Label loop = assembler_new_label(as);
        done = size_bytes & -ITERATION_BYTES;
        x86_mov_immediate(as, WIDTH_32, R11, done);
        assembler_bind(as, loop);
        for (int32_t back = XMM_BYTES; back <= ITERATION_BYTES; back += XMM_BYTES)
            move_vector(as, X86_MOVUPS_STORE, XMM_BYTES, x86_indexed(to.base, R11, 0, to.offset - back));
        x86_alu_immediate(as, ALU_SUB, WIDTH_32, x86_reg(R11), ITERATION_BYTES);
        x86_jump(as, CC_NE, loop);
    }
    for (uint32_t piece; done < size_bytes; done += piece) {
        piece = piece_bytes(size_bytes - done);
        if (piece >= 4 && size_bytes >= XMM_BYTES)
            move_vector(as, X86_MOVUPS_STORE, piece, displaced(to, (int32_t)done));
        else
            x86_store_immediate(as, __builtin_ctz(piece), displaced(to, (int32_t)done), 0);
    }
}

void x86_lower_zero(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    x86_zero(e, x86_pointee(e, args[0], RAX), ins->size);
    emit_fault_site(e, ins);
}

static void compare_exchange(Emitter *e, Width width, Operand memory, Place value, Place expected)
{
    arch_emit_load(e, RAX, expected);
    if (value.kind == PLACE_REG) {
        x86_op(&e->as, X86_LOCK_CMPXCHG, width, value.reg, memory);
        return;
    }
    /* Both scratch registers may be taken, so the value borrows another. */
    Reg borrowed = memory.base == RDX ? RCX : RDX;
    arch_emit_load(e, XMM14, place_in_reg(borrowed, IR_I64));
    arch_emit_load(e, borrowed, value);
    x86_op(&e->as, X86_LOCK_CMPXCHG, width, borrowed, memory);
    arch_emit_load(e, borrowed, place_in_reg(XMM14, IR_I64));
}

void x86_lower_atomic(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Width width = storage_width(ins->storage);
    Operand memory = x86_pointee(e, args[0], R11);
    if (ins->op == IR_COMPARE_EXCHANGE) {
        compare_exchange(e, width, memory, args[1], args[2]);
    } else {
        arch_emit_load(e, RAX, args[1]);
        x86_op(&e->as, ins->op == IR_EXCHANGE ? X86_XCHG : X86_LOCK_XADD, width, RAX, memory);
    }
    emit_fault_site(e, ins);
    if (width < WIDTH_32)
        x86_load_storage(&e->as, ins->storage, RAX, x86_reg(RAX));
    Reg old = RAX;
    if (ins->flags & IR_BARRIER) {
        old = XMM14;
        arch_emit_load(e, old, place_in_reg(RAX, IR_I64));
        write_barrier(e, args[0], memory, 0);
    }
    emit_set_result(e, result, old);
}

/* The new memory lies above the outgoing arguments, which move down with the stack pointer. */
void x86_lower_alloca(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Label overflow = assembler_new_label(as);
    x86_op(as, X86_MOV_LOAD, width_of(args[0].type), RAX, x86_operand(e, args[0], RAX));
    x86_op(as, X86_MOV_LOAD, WIDTH_64, R11, x86_reg(RSP));
    x86_alu(as, ALU_SUB, WIDTH_64, R11, x86_reg(RAX));
    x86_jump(as, CC_B, overflow);
    x86_alu_immediate(as, ALU_AND, WIDTH_64, x86_reg(R11), -STACK_ALIGNMENT);
    x86_alu(as, ALU_CMP, WIDTH_64, R11, THREAD_FIELD(overflow_limit));
    x86_jump(as, CC_B, overflow);
    x86_op(as, X86_MOV_LOAD, WIDTH_64, RSP, x86_reg(R11));

    if (ins->flags & IR_ZEROED) {
        Label loop = assembler_new_label(as), test = assembler_new_label(as);
        x86_sse_update(as, X86_XORPS, WIDTH_32, XMM15, x86_reg(XMM15));
        x86_alu_immediate(as, ALU_ADD, WIDTH_64, x86_reg(RAX), XMM_BYTES - 1);
        x86_alu_immediate(as, ALU_AND, WIDTH_64, x86_reg(RAX), -XMM_BYTES);
        x86_jump(as, CC_ALWAYS, test);
        assembler_bind(as, loop);
        move_vector(as, X86_MOVUPS_STORE, XMM_BYTES, x86_indexed(RSP, RAX, 0, (int32_t)e->outgoing_bytes));
        assembler_bind(as, test);
        x86_alu_immediate(as, ALU_SUB, WIDTH_64, x86_reg(RAX), XMM_BYTES);
        x86_jump(as, CC_AE, loop);
    }
    Reg to = result_reg(result, RAX);
    x86_op(as, X86_LEA, WIDTH_64, to, x86_memory(RSP, (int32_t)e->outgoing_bytes));
    emit_set_result(e, result, to);

    emit_begin_cold(e, overflow);
    x86_unary(as, X86_CALL, WIDTH_32, THREAD_STUB(STUB_OVERFLOW));
    emit_throwing_site(e);
    assembler_switch(as, SECTION_HOT);
}

void x86_lower_check_null(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    if (args[0].kind == PLACE_ADDRESS)
        return;
    Operand pointee = x86_pointee(e, args[0], RAX);
    x86_alu_store(&e->as, ALU_CMP, WIDTH_8, pointee, pointee.base == NO_REG ? RAX : pointee.base);
    emit_throwing_site(e);
}
