/* arch/arm/a64/lower_memory.c - loads, stores, atomics and the write barrier, with the order that each must keep.
 *
 *     a volatile load                         LDAR; if it may be unaligned, a plain load and DMB ISHLD
 *     a volatile store                        STLR; if it may be unaligned, DMB ISH and a plain store
 *     storing a reference outside the frame   STLR, so that whoever sees it sees its object's fields
 *     copying references likewise             DMB ISH first
 *     an atomic operation                     one LSE instruction, or LDAXR and STLXR and then DMB ISH */
#include <sys/auxv.h>

#include "arch/arm/a64/lower.h"
#include "vm/base/features_used.h"

enum { QUAD_BYTES = 16, NEAR_OFFSET_MIN = -256 };

static uint32_t size_of(Storage storage)
{
    return __builtin_ctz(storage_size(storage));
}

static bool is_signed(Storage storage)
{
    return storage == STORAGE_I8 || storage == STORAGE_I16;
}

/* The instructions that acquire and release take one aligned integer. */
static bool fits_ordered_access(const Ins *ins)
{
    return !(ins->flags & IR_UNALIGNED) && ins->storage != STORAGE_VECTOR;
}

/* ---- Addresses ---- */

static Address pointee(Emitter *e, Place base, Reg scratch)
{
    return base.kind == PLACE_ADDRESS ? (Address){FP, base.offset} : (Address){emit_in_reg(e, base, scratch), 0};
}

/* The memory that an instruction names with its operands from `first` on. It may use X15, and destroys X16. */
static Address address_of(Emitter *e, const Ins *ins, const Place *args, uint32_t first)
{
    Address address = pointee(e, args[first], X15);
    address.offset += ins->offset;
    if (ins->arg_count == first + 1)
        return address;
    Place index = args[first + 1];
    if (index.kind == PLACE_CONSTANT && fits_int32(index.value))
        return (Address){address.base, address.offset + index.value * (1 << ins->scale)};
    a64_alu_shifted(&e->as, A64_ADD, WIDTH_64, X15, address.base, emit_in_reg(e, index, X16), SHIFT_LSL, ins->scale);
    return (Address){X15, address.offset};
}

/* For the instructions that take no offset. */
static Reg in_one_reg(Assembler *as, Address address, Reg scratch)
{
    if (address.offset == 0)
        return address.base;
    a64_add_constant(as, scratch, address.base, address.offset);
    return scratch;
}

/* For a block that is reached piece by piece: makes the offsets small. */
static Address brought_near(Assembler *as, Address address, Reg scratch)
{
    bool is_near = address.offset >= NEAR_OFFSET_MIN && address.offset <= 0;
    return is_near ? address : (Address){in_one_reg(as, address, scratch), 0};
}

void a64_lower_address(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Address address = address_of(e, ins, args, 0);
    emit_set_result(e, result, in_one_reg(&e->as, address, result_reg(result, X14)));
}

/* ---- The write barrier ---- */

/* gc/gc.h has the steps. Destroys X16, X17 and LR. */
static void mark_card(Assembler *as, Reg address, bool may_be_outside)
{
    if (may_be_outside) {
        _Static_assert(offsetof(GcMutator, heap_bytes) == offsetof(GcMutator, heap_base) + POINTER_SIZE, "a pair");
        a64_pair(as, A64_LDP, X16, LR, THREAD_REG, offsetof(Thread, mutator.heap_base));
        a64_alu(as, A64_SUB, WIDTH_64, X17, address, X16);
        a64_alu(as, A64_SUBS, WIDTH_64, ZR, X17, LR);
        uint32_t inside = a64_begin_skip(as, CC_LO);
        ASSERT(a64_try_logical_immediate(as, A64_ORR, WIDTH_64, X17, X17, (uint64_t)-GC_ROOT_WINDOW_BYTES));
        a64_end_skip(as, inside);
        address = X17;
    }
    a64_load_from_thread(as, X16,
                         may_be_outside ? offsetof(Thread, mutator.cards) : offsetof(Thread, mutator.card_bias));
    a64_alu_shifted(as, A64_ADD, WIDTH_64, X16, X16, address, SHIFT_ASR, GC_CARD_SHIFT);
    a64_access(as, A64_LDR, BYTES_1, X17, X16, 0);
    a64_add_sub_immediate(as, A64_SUBS, WIDTH_32, ZR, X17, GC_CARD_DIRTY);
    uint32_t dirty = a64_begin_skip(as, CC_EQ);
    a64_move_constant(as, WIDTH_32, LR, GC_CARD_DIRTY);
    a64_access(as, A64_STR, BYTES_1, LR, X16, 0);
    a64_shift_constant(as, SHIFT_LSR, WIDTH_64, X17, X16, GC_SUMMARY_SHIFT);
    a64_load_from_thread(as, X16, offsetof(Thread, mutator.summary_bias));
    a64_access_indexed(as, A64_STR, BYTES_1, LR, X16, X17, false);
    a64_end_skip(as, dirty);
}

/* For references that have been stored from `to` up to the word at `last_offset` from it, within two cards. Keeps X14.
 * The marks may become visible before the store: the marker fences every thread between clearing and scanning. */
static void write_barrier(Assembler *as, Place base, Reg to, int32_t last_offset)
{
    if (base.kind == PLACE_ADDRESS)
        return;
    bool may_be_outside = base.type != IR_REF || base.kind == PLACE_CONSTANT;
    mark_card(as, to, may_be_outside);
    if (last_offset) {
        a64_add_constant(as, X17, to, last_offset);
        mark_card(as, X17, may_be_outside);
    }
}

/* ---- Scalars ---- */

void a64_lower_load(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Address from = address_of(e, ins, args, 0);
    Reg to = result_reg(result, ir_is_float(ins->type) ? V31 : X14);
    if (ins->flags & IR_VOLATILE && fits_ordered_access(ins)) {
        to = a64_is_float(to) ? X14 : to;
        a64_ordered(as, A64_LDAR, size_of(ins->storage), to, in_one_reg(as, from, X15), ZR);
        emit_fault_site(e, ins);
        if (is_signed(ins->storage))
            a64_narrow(as, ins->storage, to, to);
    } else {
        a64_access(as, is_signed(ins->storage) ? A64_LDRS : A64_LDR, size_of(ins->storage), to, from.base, from.offset);
        emit_fault_site(e, ins);
        if (ins->flags & IR_VOLATILE)
            a64_plain(as, A64_DMB_ISHLD);
    }
    emit_set_result(e, result, to);
}

void a64_lower_store(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Assembler *as = &e->as;
    Address to = address_of(e, ins, args, 1);
    /* A constant is null or frozen: it needs no publishing, and is of no interest to the collector. */
    bool publishes = ins->storage == STORAGE_REF && args[0].kind != PLACE_CONSTANT && args[1].kind != PLACE_ADDRESS;
    bool releases = publishes || ins->flags & IR_VOLATILE;
    Reg value = args[0].type == IR_V128 ? emit_in_reg(e, args[0], V31) : a64_in_reg_or_zero(e, args[0], X14);
    if (releases)
        to = (Address){in_one_reg(as, to, X15), 0};
    if (releases && fits_ordered_access(ins)) {
        if (a64_is_float(value))
            arch_emit_load(e, X14, args[0]);
        a64_ordered(as, A64_STLR, size_of(ins->storage), a64_is_float(value) ? X14 : value, to.base, ZR);
    } else {
        if (releases)
            a64_plain(as, A64_DMB_ISH);
        a64_access(as, A64_STR, size_of(ins->storage), value, to.base, to.offset);
    }
    emit_fault_site(e, ins);
    if (publishes && ins->flags & IR_BARRIER)
        write_barrier(as, args[1], to.base, 0);
}

void a64_lower_check_null(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    if (args[0].kind == PLACE_ADDRESS)
        return;
    a64_access(&e->as, A64_LDR, BYTES_1, ZR, emit_in_reg(e, args[0], X14), 0);
    emit_throwing_site(e);
}

/* ---- Blocks. An access of 16 bytes tears neither of its aligned words. ---- */

static uint32_t largest_piece(uint32_t left_bytes)
{
    return MIN(31 - __builtin_clz(left_bytes), BYTES_16);
}

void a64_lower_copy(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Assembler *as = &e->as;
    Address to = brought_near(as, pointee(e, args[0], X15), X15),
            from = brought_near(as, pointee(e, args[1], X14), X14);
    if (args[0].kind != PLACE_ADDRESS && ins->flags & IR_BARRIER)
        a64_plain(as, A64_DMB_ISH);
    for (uint32_t done = 0, size; done < ins->size; done += 1u << size) {
        size = largest_piece(ins->size - done);
        a64_access(as, A64_LDR, size, V31, from.base, from.offset + done);
        a64_access(as, A64_STR, size, V31, to.base, to.offset + done);
    }
    emit_fault_site(e, ins);
    if (ins->flags & IR_BARRIER)
        write_barrier(as, args[0], to.base, (int32_t)ins->size - POINTER_SIZE);
}

/* Zeroes from `start` up to X16, which is a positive multiple of 16 bytes higher. */
static void zero_down_to(Assembler *as, Reg start)
{
    Position loop = assembler_position(as);
    a64_pair(as, A64_STP_BEFORE, ZR, ZR, X16, -QUAD_BYTES);
    a64_alu(as, A64_SUBS, WIDTH_64, ZR, X16, start);
    a64_repeat(as, CC_HI, loop);
}

void a64_zero(Assembler *as, Address to, uint32_t size_bytes)
{
    if (size_bytes == 0)
        return;
    uint32_t done = 0;
    if (size_bytes > IR_BLOCK_MAX) {
        to = (Address){in_one_reg(as, to, LR), 0};
        done = size_bytes & -QUAD_BYTES;
        a64_add_constant(as, X16, to.base, done);
        zero_down_to(as, to.base);
    }
    to = brought_near(as, to, X16);
    if (size_bytes - done >= QUAD_BYTES)
        a64_move(as, WIDTH_64, V31, ZR);
    for (uint32_t size; done < size_bytes; done += 1u << size) {
        size = largest_piece(size_bytes - done);
        a64_access(as, A64_STR, size, size == BYTES_16 ? V31 : ZR, to.base, to.offset + done);
    }
}

void a64_lower_zero(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    a64_zero(&e->as, pointee(e, args[0], X15), ins->size);
    emit_fault_site(e, ins);
}

/* The new memory lies above the outgoing arguments, which move down with the stack pointer. */
void a64_lower_alloca(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Label overflow = assembler_new_label(as);
    Reg size = emit_in_reg(e, args[0], X14);
    a64_add_sub_extended(as, A64_SUBS, WIDTH_64, X15, SP, size, args[0].type == IR_I32 ? UXTW : UXTX, 0);
    a64_jump(as, CC_LO, overflow);
    a64_try_logical_immediate(as, A64_AND, WIDTH_64, X15, X15, (uint64_t)-STACK_ALIGNMENT);
    a64_load_from_thread(as, X16, offsetof(Thread, overflow_limit));
    a64_alu(as, A64_SUBS, WIDTH_64, ZR, X15, X16);
    a64_jump(as, CC_LO, overflow);
    if (ins->flags & IR_ZEROED)
        a64_add_constant(as, X16, SP, e->outgoing_bytes);
    a64_add_constant(as, SP, X15, 0);
    Reg to = result_reg(result, X14);
    a64_add_constant(as, to, X15, e->outgoing_bytes);
    if (ins->flags & IR_ZEROED) {
        a64_alu(as, A64_SUBS, WIDTH_64, ZR, X16, to);
        uint32_t empty = a64_begin_skip(as, CC_EQ);
        zero_down_to(as, to);
        a64_end_skip(as, empty);
    }
    emit_set_result(e, result, to);

    emit_begin_cold(e, overflow);
    a64_call_stub(as, STUB_OVERFLOW);
    emit_throwing_site(e);
    assembler_switch(as, SECTION_HOT);
}

/* ---- Atomics. Each leaves the old value in X14. ---- */

static void update_at_once(Emitter *e, const Ins *ins, Reg address, Reg value, const Place *args)
{
    uint32_t size = size_of(ins->storage);
    if (ins->op == IR_COMPARE_EXCHANGE) {
        arch_emit_load(e, X14, args[2]);
        a64_ordered(&e->as, A64_CASAL, size, value, address, X14);
    } else {
        a64_ordered(&e->as, ins->op == IR_EXCHANGE ? A64_SWPAL : A64_LDADDAL, size, X14, address, value);
    }
    emit_fault_site(e, ins);
}

static void update_by_retrying(Emitter *e, const Ins *ins, Reg address, Reg value, const Place *args)
{
    Assembler *as = &e->as;
    uint32_t size = size_of(ins->storage);
    Width width = size == BYTES_8 ? WIDTH_64 : WIDTH_32;
    Reg expected = ins->op == IR_COMPARE_EXCHANGE ? emit_in_reg(e, args[2], LR) : ZR;
    Position retry = assembler_position(as);
    a64_ordered(as, A64_LDAXR, size, X14, address, ZR);
    uint32_t differs = 0;
    if (ins->op == IR_COMPARE_EXCHANGE) {
        a64_add_sub_extended(as, A64_SUBS, width, ZR, X14, expected, UXTB + size, 0);
        differs = a64_begin_skip(as, CC_NE);
    } else if (ins->op == IR_EXCHANGE_ADD) {
        a64_alu(as, A64_ADD, width, LR, X14, value);
        value = LR;
    }
    a64_ordered(as, A64_STLXR, size, value, address, X17);
    emit_fault_site(e, ins);
    a64_repeat(as, a64_test_zero(WIDTH_32, X17, false), retry);
    if (ins->op == IR_COMPARE_EXCHANGE)
        a64_end_skip(as, differs);
    a64_plain(as, A64_DMB_ISH);
}

void a64_lower_atomic(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg address = emit_in_reg(e, args[0], X15), value = a64_in_reg_or_zero(e, args[1], X16);
    processor_features_used |= getauxval(AT_HWCAP) & HWCAP_ATOMICS;
    if (getauxval(AT_HWCAP) & HWCAP_ATOMICS)
        update_at_once(e, ins, address, value, args);
    else
        update_by_retrying(e, ins, address, value, args);
    if (is_signed(ins->storage))
        a64_narrow(&e->as, ins->storage, X14, X14);
    if (ins->flags & IR_BARRIER)
        write_barrier(&e->as, args[0], address, 0);
    emit_set_result(e, result, X14);
}
