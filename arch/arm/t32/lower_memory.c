/* arch/arm/t32/lower_memory.c - loads, stores, their ordering and the write barrier.
 *
 * A plain load or store takes any address, but a VFP one traps unless it is a multiple of four. So a float goes through
 * core registers wherever packing or a pointer could have misaligned it. */
#include "arch/arm/t32/lower.h"

enum { WORD = 4, DOUBLE_WORD = 8 };

static Size size_of(Storage storage)
{
    return MIN(__builtin_ctz(storage_size(storage)), SIZE_WORD);
}

static Access load_of(Storage storage)
{
    return storage == STORAGE_I8 || storage == STORAGE_I16 ? ACCESS_LOAD_SIGNED : ACCESS_LOAD;
}

static void fence_if(Emitter *e, bool needed)
{
    if (needed)
        t32_plain(&e->as, T32_DMB_ISH);
}

static bool is_aligned_base(Place base)
{
    return base.kind == PLACE_ADDRESS    ? base.offset % WORD == 0
           : base.kind == PLACE_CONSTANT ? base.value % WORD == 0
                                         : base.type == IR_REF;
}

static bool is_aligned(const Ins *ins, const Place *args, uint32_t first)
{
    return is_aligned_base(args[first]) && ins->offset % WORD == 0 &&
           (ins->arg_count == first + 1 || 1 << ins->scale >= WORD);
}

/* The memory that an instruction names with its operands from `first` on. It may use LR, and destroys IP. */
static Address memory_address(Emitter *e, const Ins *ins, const Place *args, uint32_t first)
{
    Address address = displaced(t32_pointee(e, args[first], LR), ins->offset);
    if (ins->arg_count == first + 1)
        return address;
    Place index = args[first + 1];
    if (index.kind == PLACE_CONSTANT)
        return displaced(address, (int32_t)((uint32_t)index.value << ins->scale));
    t32_alu_shifted(&e->as, ALU_ADD, FLAGS_ANY, LR, address.base, emit_in_reg(e, index, IP), SHIFT_LSL, ins->scale);
    return (Address){LR, address.offset};
}

/* The same place, named so that plain loads and stores reach all of its `size_bytes`. */
static Address within_reach(Assembler *as, Address address, uint32_t size_bytes, Reg scratch)
{
    if (t32_reaches(address.offset) && t32_reaches(address.offset + (int32_t)size_bytes))
        return address;
    t32_add_any(as, FLAGS_ANY, scratch, address.base, address.offset);
    return (Address){scratch, 0};
}

static void write_barrier(Emitter *e, Address address)
{
    t32_add_any(&e->as, FLAGS_ANY, IP, address.base, address.offset);
    t32_call_stub(&e->as, STUB_BARRIER);
}

void t32_lower_address(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Address address = memory_address(e, ins, args, 0);
    Reg to = result_reg(result, IP);
    t32_add_any(&e->as, FLAGS_ANY, to, address.base, address.offset);
    emit_set_result(e, result, to);
}

static void transfer_float(Emitter *e, Access access, Storage storage, Reg reg, Address address, bool aligned)
{
    Assembler *as = &e->as;
    if (aligned) {
        t32_vfp_transfer(as, access, storage == STORAGE_F64, t32_single(reg), address, LR);
        return;
    }
    address = within_reach(as, address, WORD, LR);
    for (uint32_t half = 0; half < storage_size(storage) / WORD; half++) {
        if (access == ACCESS_STORE)
            t32_vmov_core(as, ACCESS_LOAD, IP, t32_single(reg) + half);
        t32_access(as, access, SIZE_WORD, IP, address.base, address.offset + (int32_t)half * WORD);
        if (access == ACCESS_LOAD)
            t32_vmov_core(as, ACCESS_STORE, IP, t32_single(reg) + half);
    }
}

void t32_lower_load(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg to = result_reg(result, ir_is_float(ins->type) ? D15 : IP);
    if (ir_is_float(ins->type))
        transfer_float(e, ACCESS_LOAD, ins->storage, to, memory_address(e, ins, args, 0), is_aligned(ins, args, 0));
    else if (ins->arg_count == 2 && !ins->offset && args[0].kind == PLACE_REG && args[1].kind == PLACE_REG)
        t32_access_indexed(&e->as, load_of(ins->storage), size_of(ins->storage), to, args[0].reg, args[1].reg,
                           ins->scale);
    else
        t32_transfer(&e->as, load_of(ins->storage), size_of(ins->storage), to, memory_address(e, ins, args, 0), LR);
    emit_fault_site(e, ins);
    fence_if(e, ins->flags & IR_VOLATILE);
    emit_set_result(e, result, to);
}

void t32_lower_store(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    /* A constant is null or frozen: it publishes nothing, and is of no interest to the collector. */
    bool publishes = ins->storage == STORAGE_REF && args[0].kind != PLACE_CONSTANT && args[1].kind != PLACE_ADDRESS;
    if (ir_is_float(ir_storage_type(ins->storage))) {
        Reg value = emit_in_reg(e, args[0], D15);
        Address to = memory_address(e, ins, args, 1);
        fence_if(e, ins->flags & IR_VOLATILE);
        transfer_float(e, ACCESS_STORE, ins->storage, value, to, is_aligned(ins, args, 1));
        emit_fault_site(e, ins);
        return;
    }
    Address to = within_reach(&e->as, memory_address(e, ins, args, 1), 0, LR);
    Reg value = emit_in_reg(e, args[0], IP);
    fence_if(e, publishes || (ins->flags & IR_VOLATILE));
    t32_access(&e->as, ACCESS_STORE, size_of(ins->storage), value, to.base, to.offset);
    emit_fault_site(e, ins);
    if (publishes && (ins->flags & IR_BARRIER))
        write_barrier(e, to);
}

static Size piece_size(uint32_t left_bytes)
{
    return left_bytes >= WORD ? SIZE_WORD : left_bytes >= 2 ? SIZE_HALF : SIZE_BYTE;
}

static bool doubles_reach(Address address, uint32_t size_bytes)
{
    return t32_vfp_reaches(address.offset) && t32_vfp_reaches(address.offset + (int32_t)(size_bytes & -WORD));
}

static void copy_pieces(Assembler *as, Address to, Address from, uint32_t done, uint32_t size_bytes)
{
    /* If the addresses take both scratch registers, the data borrows another. */
    Reg data = from.base != IP ? IP : to.base != LR ? LR : R0;
    if (data == R0)
        t32_vmov_core(as, ACCESS_STORE, R0, t32_single(D14));
    for (Size size; done < size_bytes; done += 1u << size) {
        size = piece_size(size_bytes - done);
        t32_access(as, ACCESS_LOAD, size, data, from.base, from.offset + (int32_t)done);
        t32_access(as, ACCESS_STORE, size, data, to.base, to.offset + (int32_t)done);
    }
    if (data == R0)
        t32_vmov_core(as, ACCESS_LOAD, R0, t32_single(D14));
}

void t32_lower_copy(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Assembler *as = &e->as;
    bool leaves_frame = args[0].kind != PLACE_ADDRESS, marks_cards = leaves_frame && (ins->flags & IR_BARRIER);
    Address to = within_reach(as, t32_pointee(e, args[0], LR), ins->size, LR);
    Address from = within_reach(as, t32_pointee(e, args[1], IP), ins->size, IP);
    bool aligned = (ins->map && !(ins->flags & IR_UNALIGNED)) || (is_aligned_base(args[0]) && is_aligned_base(args[1]));
    fence_if(e, marks_cards || (leaves_frame && ins->map));
    int32_t done = 0;
    if (aligned && doubles_reach(to, ins->size) && doubles_reach(from, ins->size)) {
        for (; (uint32_t)done + DOUBLE_WORD <= ins->size; done += DOUBLE_WORD) {
            t32_vfp_access(as, ACCESS_LOAD, true, t32_single(D15), from.base, from.offset + done);
            t32_vfp_access(as, ACCESS_STORE, true, t32_single(D15), to.base, to.offset + done);
        }
    }
    if ((uint32_t)done < ins->size)
        copy_pieces(as, to, from, (uint32_t)done, ins->size);
    emit_fault_site(e, ins);
    /* It lies within two cards. */
    if (marks_cards)
        write_barrier(e, to);
    if (marks_cards && ins->size > WORD)
        write_barrier(e, (Address){IP, (int32_t)ins->size - WORD});
}

static void zero_pieces(Assembler *as, Address to, uint32_t size_bytes, bool aligned)
{
    uint32_t done = 0;
    to = within_reach(as, to, size_bytes, LR);
    t32_mov_immediate(as, FLAGS_ANY, IP, 0);
    if (aligned && size_bytes >= 2 * DOUBLE_WORD && doubles_reach(to, size_bytes)) {
        t32_vmov_pair(as, ACCESS_STORE, IP, IP, t32_single(D15));
        for (; done + DOUBLE_WORD <= size_bytes; done += DOUBLE_WORD)
            t32_vfp_access(as, ACCESS_STORE, true, t32_single(D15), to.base, to.offset + (int32_t)done);
    }
    for (Size size; done < size_bytes; done += 1u << size) {
        size = piece_size(size_bytes - done);
        t32_access(as, ACCESS_STORE, size, IP, to.base, to.offset + (int32_t)done);
    }
}

void t32_lower_zero(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    zero_pieces(&e->as, t32_pointee(e, args[0], LR), ins->size, is_aligned_base(args[0]));
    emit_fault_site(e, ins);
}

/* Zeroes the IP bytes at `start`, which are a multiple of eight. */
static void zero_in_loop(Assembler *as, Address start)
{
    Label loop = assembler_new_label(as), test = assembler_new_label(as);
    t32_mov_immediate(as, FLAGS_ANY, LR, 0);
    t32_vmov_pair(as, ACCESS_STORE, LR, LR, t32_single(D15));
    t32_add_any(as, FLAGS_ANY, LR, start.base, start.offset);
    t32_jump(as, CC_ALWAYS, test);
    assembler_bind(as, loop);
    t32_vfp_access(as, ACCESS_STORE, true, t32_single(D15), LR, 0);
    t32_add_any(as, FLAGS_ANY, LR, LR, DOUBLE_WORD);
    assembler_bind(as, test);
    t32_alu_immediate(as, ALU_SUB, FLAGS_SET, IP, IP, DOUBLE_WORD);
    t32_jump(as, CC_HS, loop);
}

void t32_zero_frame(Emitter *e, int32_t offset, uint32_t size_bytes)
{
    enum { MAX_UNROLLED_BYTES = 80 };
    if (size_bytes > MAX_UNROLLED_BYTES) {
        t32_mov_immediate(&e->as, FLAGS_ANY, IP, size_bytes & -DOUBLE_WORD);
        zero_in_loop(&e->as, frame_address(offset));
        if (size_bytes % DOUBLE_WORD)
            t32_vfp_access(&e->as, ACCESS_STORE, false, t32_single(D15), LR, 0);
    } else if (size_bytes) {
        zero_pieces(&e->as, frame_address(offset), size_bytes, true);
    }
}

/* The loop needs five registers, so R0 to R2 are put aside for the operands. */
void t32_lower_atomic(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Size size = size_of(ins->storage);
    bool is_signed = load_of(ins->storage) == ACCESS_LOAD_SIGNED;
    t32_vmov_pair(as, ACCESS_STORE, R0, R1, t32_single(D15));
    t32_vmov_core(as, ACCESS_STORE, R2, t32_single(D14));
    Move moves[3];
    for (uint32_t i = 0; i < ins->arg_count; i++)
        moves[i] = (Move){place_in_reg(R0 + i, args[i].type), args[i]};
    emit_moves(e, moves, ins->arg_count);
    if (ins->op == IR_COMPARE_EXCHANGE && size != SIZE_WORD)
        t32_extend(as, size, false, R2, R2);

    Label retry = assembler_new_label(as), done = assembler_new_label(as);
    fence_if(e, true);
    assembler_bind(as, retry);
    t32_load_exclusive(as, size, IP, R0);
    if (ins->op == IR_COMPARE_EXCHANGE) {
        t32_cmp(as, IP, R2);
        t32_jump(as, CC_NE, done);
    } else if (ins->op == IR_EXCHANGE_ADD) {
        t32_alu(as, ALU_ADD, FLAGS_ANY, R2, IP, R1);
    }
    t32_store_exclusive(as, size, LR, ins->op == IR_EXCHANGE_ADD ? R2 : R1, R0);
    emit_fault_site(e, ins);
    t32_cmp_immediate(as, LR, 0);
    t32_jump(as, CC_NE, retry);
    assembler_bind(as, done);
    fence_if(e, true);

    if (is_signed)
        t32_extend(as, size, true, IP, IP);
    if (ins->flags & IR_BARRIER) {
        t32_mov(as, R1, IP);
        write_barrier(e, (Address){R0, 0});
        t32_mov(as, IP, R1);
    }
    t32_vmov_pair(as, ACCESS_LOAD, R0, R1, t32_single(D15));
    t32_vmov_core(as, ACCESS_LOAD, R2, t32_single(D14));
    emit_set_result(e, result, IP);
}

/* The new memory lies above the outgoing arguments, which move down with the stack pointer. */
void t32_lower_alloca(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Label overflow = assembler_new_label(as);
    t32_mov(as, LR, SP);
    t32_alu(as, ALU_SUB, FLAGS_SET, LR, LR, emit_in_reg(e, args[0], IP));
    t32_jump(as, CC_LO, overflow);
    t32_alu_immediate(as, ALU_BIC, FLAGS_ANY, LR, LR, STACK_ALIGNMENT - 1);
    t32_load_word(as, IP, THREAD_FIELD(overflow_limit));
    t32_cmp(as, LR, IP);
    t32_jump(as, CC_LO, overflow);
    t32_alu(as, ALU_SUB, FLAGS_ANY, IP, SP, LR);
    t32_mov(as, SP, LR);

    Address memory = {SP, (int32_t)e->outgoing_bytes};
    if (ins->flags & IR_ZEROED)
        zero_in_loop(as, memory);
    Reg to = result_reg(result, IP);
    t32_add_any(as, FLAGS_ANY, to, memory.base, memory.offset);
    emit_set_result(e, result, to);

    emit_begin_cold(e, overflow);
    t32_call_stub(as, STUB_OVERFLOW);
    emit_throwing_site(e);
    assembler_switch(as, SECTION_HOT);
}

void t32_lower_check_null(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    if (args[0].kind == PLACE_ADDRESS)
        return;
    t32_access(&e->as, ACCESS_LOAD, SIZE_BYTE, LR, emit_in_reg(e, args[0], LR), 0);
    emit_throwing_site(e);
}
