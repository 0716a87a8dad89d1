/* arch/arm/a64/encode.c - the instruction formats of AArch64. */
#include "arch/arm/a64/encode.h"

#include "arch/arm/a64/stubs.h"

/* What turns an operation of one format into the same of another. */
enum {
    OPERATION_MASK = 0x60000000,
    ADD_SUB_IMMEDIATE = 0x11000000,
    ADD_SUB_EXTENDED = 0x00200000,
    LOGICAL_IMMEDIATE = 0x12000000,
    REV_64 = 0x00000400,
    ACCESS_FLOAT = 0x04000000,
    ACCESS_QUAD = 0x00800000,
    ACCESS_UNSIGNED_OFFSET = 0x01000000,
    ACCESS_REGISTER_OFFSET = 0x00200800,
    PAIR_OF_DOUBLES = 0xC4000000,
};

enum {
    OP_EXTR = 0x13800000,
    OP_FCMP = 0x1E202000,
    OP_ADR = 0x10000000,
    OP_B = 0x14000000,
    OP_B_COND = 0x54000000,
    OP_CBZ = 0x34000000,
};

static uint32_t field(uint32_t value, uint32_t low_bit, uint32_t bits)
{
    DEBUG_ASSERT(value >> bits == 0);
    return value << low_bit;
}

static bool fits_signed(int64_t value, uint32_t bits)
{
    return value >= -(INT64_C(1) << (bits - 1)) && value < INT64_C(1) << (bits - 1);
}

static uint32_t signed_field(int32_t value, uint32_t low_bit, uint32_t bits)
{
    DEBUG_ASSERT(fits_signed(value, bits));
    return ((uint32_t)value & ((1u << bits) - 1)) << low_bit;
}

/* Every format has its registers in the same places: Rd or Rt, Rn, and Rm or Rs. */
static uint32_t registers(Reg d, Reg n, Reg m)
{
    return (d & 31u) | (n & 31u) << 5 | (m & 31u) << 16;
}

static uint32_t wide(Width width)
{
    return field(width, 31, 1);
}

static uint32_t precision(Width width)
{
    return field(width, 22, 1);
}

static void put(Assembler *as, uint32_t word)
{
    assembler_put(as, word, INSTRUCTION_BYTES);
}

/* ---- Integers ---- */

bool a64_fits_add_sub(uint64_t value)
{
    return (value & ~UINT64_C(0xFFF)) == 0 || (value & ~UINT64_C(0xFFF000)) == 0;
}

void a64_add_sub_immediate(Assembler *as, AluOp op, Width width, Reg to, Reg from, uint32_t value)
{
    DEBUG_ASSERT(a64_fits_add_sub(value));
    bool shifted = value > 0xFFF;
    put(as, ADD_SUB_IMMEDIATE | (op & OPERATION_MASK) | wide(width) | field(shifted, 22, 1) |
                field(shifted ? value >> 12 : value, 10, 12) | registers(to, from, 0));
}

void a64_add_sub_extended(Assembler *as, AluOp op, Width width, Reg to, Reg a, Reg b, Extension how, uint32_t shift)
{
    put(as, op | ADD_SUB_EXTENDED | wide(width) | field(how, 13, 3) | field(shift, 10, 3) | registers(to, a, b));
}

void a64_alu_shifted(Assembler *as, AluOp op, Width width, Reg to, Reg a, Reg b, Shift shift, uint32_t amount)
{
    put(as, op | wide(width) | field(shift, 22, 2) | field(amount, 10, 6) | registers(to, a, b));
}

static uint64_t rotate_right(uint64_t value, uint32_t amount)
{
    return value >> (amount & 63) | value << (-amount & 63);
}

bool a64_try_logical_immediate(Assembler *as, AluOp op, Width width, Reg to, Reg from, uint64_t value)
{
    if (width == WIDTH_32)
        value = (uint32_t)value | value << 32;
    if (value == 0 || value == UINT64_MAX)
        return false;
    /* Rotate the value so that a run of ones begins at bit 0. Its leading zeros are then those of one element. */
    uint32_t start = __builtin_ctzll(value & ~rotate_right(value, 63));
    uint64_t turned = rotate_right(value, start);
    uint32_t ones = __builtin_ctzll(~turned), element_bits = ones + __builtin_clzll(turned);
    if (rotate_right(value, element_bits) != value)
        return false;
    put(as, LOGICAL_IMMEDIATE | (op & OPERATION_MASK) | wide(width) | field(element_bits == 64, 22, 1) |
                field(-start & (element_bits - 1), 16, 6) | field((-2 * element_bits | (ones - 1)) & 63, 10, 6) |
                registers(to, from, 0));
    return true;
}

void a64_move_wide(Assembler *as, MoveWideOp op, Width width, Reg to, uint32_t value, uint32_t shift)
{
    put(as, op | wide(width) | field(shift / 16, 21, 2) | field(value, 5, 16) | registers(to, 0, 0));
}

void a64_bitfield(Assembler *as, BitfieldOp op, Width width, Reg to, Reg from, uint32_t rotation, uint32_t top_bit)
{
    put(as, op | wide(width) | field(width, 22, 1) | field(rotation, 16, 6) | field(top_bit, 10, 6) |
                registers(to, from, 0));
}

void a64_one_source(Assembler *as, OneSourceOp op, Width width, Reg to, Reg from)
{
    put(as, op | wide(width) | (op == A64_REV && width == WIDTH_64 ? REV_64 : 0) | registers(to, from, 0));
}

void a64_two_source(Assembler *as, TwoSourceOp op, Width width, Reg to, Reg a, Reg b)
{
    put(as, op | wide(width) | registers(to, a, b));
}

void a64_three_source(Assembler *as, ThreeSourceOp op, Width width, Reg to, Reg a, Reg b, Reg addend)
{
    put(as, op | wide(width) | field(addend, 10, 5) | registers(to, a, b));
}

void a64_select(Assembler *as, SelectOp op, Width width, Reg to, Reg a, Reg b, ConditionCode code)
{
    put(as, op | wide(width) | field(code, 12, 4) | registers(to, a, b));
}

void a64_move(Assembler *as, Width width, Reg to, Reg from)
{
    if (a64_is_float(to) != a64_is_float(from))
        a64_convert(as, a64_is_float(to) ? A64_FMOV_FROM_INTEGER : A64_FMOV_TO_INTEGER, width, width, to, from);
    else if (a64_is_float(to))
        a64_float_one_source(as, A64_FMOV, width, to, from);
    else
        a64_alu(as, A64_ORR, width, to, ZR, from);
}

static uint32_t count_halves_unlike(uint64_t value, Width width, uint16_t filler)
{
    uint32_t count = 0;
    for (uint32_t shift = 0; shift < a64_bits(width); shift += 16)
        count += (uint16_t)(value >> shift) != filler;
    return count;
}

void a64_move_constant(Assembler *as, Width width, Reg to, int64_t value)
{
    uint64_t bits = width == WIDTH_32 ? (uint32_t)value : (uint64_t)value;
    if (bits <= UINT32_MAX)
        width = WIDTH_32;
    uint32_t from_zeros = count_halves_unlike(bits, width, 0), from_ones = count_halves_unlike(bits, width, 0xFFFF);
    if (MIN(from_zeros, from_ones) > 1 && a64_try_logical_immediate(as, A64_ORR, width, to, ZR, bits))
        return;
    uint16_t filler = from_ones < from_zeros ? 0xFFFF : 0;
    MoveWideOp op = filler ? A64_MOVN : A64_MOVZ;
    for (uint32_t shift = 0; shift < a64_bits(width); shift += 16) {
        uint16_t half = (uint16_t)(bits >> shift);
        if (half != filler) {
            a64_move_wide(as, op, width, to, op == A64_MOVN ? (uint16_t)~half : half, shift);
            op = A64_MOVK;
        }
    }
    if (op != A64_MOVK)
        a64_move_wide(as, op, width, to, 0, 0);
}

void a64_add_constant(Assembler *as, Reg to, Reg from, int64_t value)
{
    AluOp op = value < 0 ? A64_SUB : A64_ADD;
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (a64_fits_add_sub(magnitude)) {
        if (magnitude || to != from)
            a64_add_sub_immediate(as, op, WIDTH_64, to, from, (uint32_t)magnitude);
        return;
    }
    DEBUG_ASSERT(from != FAR_SCRATCH);
    a64_move_constant(as, WIDTH_64, FAR_SCRATCH, (int64_t)magnitude);
    a64_add_sub_extended(as, op, WIDTH_64, to, from, FAR_SCRATCH, UXTX, 0);
}

void a64_shift_constant(Assembler *as, Shift shift, Width width, Reg to, Reg from, uint32_t amount)
{
    uint32_t top = a64_bits(width) - 1;
    amount &= top;
    switch (shift) {
    case SHIFT_LSL: a64_bitfield(as, A64_UBFM, width, to, from, -amount & top, top - amount); break;
    case SHIFT_LSR: a64_bitfield(as, A64_UBFM, width, to, from, amount, top); break;
    case SHIFT_ASR: a64_bitfield(as, A64_SBFM, width, to, from, amount, top); break;
    case SHIFT_ROR:
        put(as, OP_EXTR | wide(width) | field(width, 22, 1) | field(amount, 10, 6) | registers(to, from, from));
        break;
    }
}

/* ---- Floating point ---- */

void a64_float_one_source(Assembler *as, FloatOneSourceOp op, Width from_width, Reg to, Reg from)
{
    put(as, op | precision(from_width) | registers(to, from, 0));
}

void a64_float_two_source(Assembler *as, FloatOp op, Width width, Reg to, Reg a, Reg b)
{
    put(as, op | precision(width) | registers(to, a, b));
}

void a64_float_compare(Assembler *as, Width width, Reg a, Reg b)
{
    put(as, OP_FCMP | precision(width) | registers(0, a, b));
}

void a64_convert(Assembler *as, ConversionOp op, Width integer_width, Width float_width, Reg to, Reg from)
{
    put(as, op | wide(integer_width) | precision(float_width) | registers(to, from, 0));
}

/* ---- Vectors ---- */

void a64_simd(Assembler *as, SimdOp op, uint32_t size, Reg to, Reg a, Reg b)
{
    put(as, op | field(size, 22, 2) | registers(to, a, b));
}

void a64_simd_shift(Assembler *as, SimdShiftOp op, uint32_t size, Reg to, Reg from, uint32_t amount)
{
    uint32_t lane_bits = 8u << size, as_signed = op & ~(uint32_t)A64_UNSIGNED;
    bool to_right = as_signed == A64_VSSHR || as_signed == A64_VSSRA;
    put(as, op | field(to_right ? 2 * lane_bits - amount : lane_bits + amount, 16, 7) | registers(to, from, 0));
}

void a64_simd_copy(Assembler *as, SimdCopyOp op, uint32_t size, Reg to, Reg from, uint32_t lane)
{
    put(as, op | field(size == BYTES_8, 30, 1) | field((2 * lane + 1) << size, 16, 5) | registers(to, from, 0));
}

/* ---- Memory ---- */

static uint32_t access_bits(AccessOp op, uint32_t size, Reg reg, Reg base)
{
    DEBUG_ASSERT(a64_is_float(reg) ? op != A64_LDRS : size < BYTES_16);
    return op | (size == BYTES_16 ? ACCESS_QUAD : field(size, 30, 2)) | (a64_is_float(reg) ? ACCESS_FLOAT : 0) |
           registers(reg, base, 0);
}

void a64_access(Assembler *as, AccessOp op, uint32_t size, Reg reg, Reg base, int64_t offset)
{
    if (offset >= 0 && offset >> size < 1 << 12 && (offset & ((1 << size) - 1)) == 0) {
        put(as, access_bits(op, size, reg, base) | ACCESS_UNSIGNED_OFFSET | field((uint32_t)offset >> size, 10, 12));
    } else if (fits_signed(offset, 9)) {
        put(as, access_bits(op, size, reg, base) | signed_field((int32_t)offset, 12, 9));
    } else {
        DEBUG_ASSERT(base != FAR_SCRATCH && (reg != FAR_SCRATCH || op != A64_STR));
        a64_move_constant(as, WIDTH_64, FAR_SCRATCH, offset);
        a64_access_indexed(as, op, size, reg, base, FAR_SCRATCH, false);
    }
}

void a64_access_indexed(Assembler *as, AccessOp op, uint32_t size, Reg reg, Reg base, Reg index, bool scaled)
{
    put(as, access_bits(op, size, reg, base) | ACCESS_REGISTER_OFFSET | field(UXTX, 13, 3) | field(scaled, 12, 1) |
                registers(0, 0, index));
}

void a64_ordered(Assembler *as, OrderedOp op, uint32_t size, Reg reg, Reg base, Reg other)
{
    DEBUG_ASSERT(!a64_is_float(reg));
    put(as, op | field(size, 30, 2) | registers(reg, base, other));
}

void a64_pair(Assembler *as, PairOp op, Reg first, Reg second, Reg base, int32_t offset)
{
    DEBUG_ASSERT(a64_is_float(first) == a64_is_float(second));
    put(as, (op ^ (a64_is_float(first) ? PAIR_OF_DOUBLES : 0)) | signed_field(offset / 8, 15, 7) |
                field(second & 31u, 10, 5) | registers(first, base, 0));
}

/* ---- Branches ---- */

bool a64_branch_reaches(Test test, int32_t distance)
{
    return fits_signed(distance / INSTRUCTION_BYTES, test == CC_ALWAYS ? 26 : 19);
}

uint32_t a64_branch_word(Test test, int32_t distance)
{
    ASSERT(a64_branch_reaches(test, distance));
    int32_t words = distance / INSTRUCTION_BYTES;
    if (test == CC_ALWAYS)
        return OP_B | signed_field(words, 0, 26);
    if (!(test & TEST_REGISTER))
        return OP_B_COND | signed_field(words, 5, 19) | field(test, 0, 4);
    return OP_CBZ | wide(test & TEST_WIDE ? WIDTH_64 : WIDTH_32) | field(test & 1, 24, 1) | signed_field(words, 5, 19) |
           registers(test >> 1, 0, 0);
}

uint32_t a64_begin_skip(Assembler *as, Test test)
{
    DEBUG_ASSERT(test != CC_ALWAYS);
    uint32_t skip = assembler_position(as).offset;
    put(as, a64_branch_word(test, 0));
    return skip;
}

/* Every conditional branch has its distance in the same field. */
void a64_end_skip(Assembler *as, uint32_t skip)
{
    uint32_t word;
    memcpy(&word, as->section->start + skip, sizeof word);
    word |= signed_field((int32_t)(assembler_position(as).offset - skip) / INSTRUCTION_BYTES, 5, 19);
    memcpy(as->section->start + skip, &word, sizeof word);
}

void a64_repeat(Assembler *as, Test test, Position start)
{
    put(as, a64_branch_word(test, (int32_t)(start.offset - assembler_position(as).offset)));
}

void a64_branch_register(Assembler *as, BranchRegisterOp op, Reg target)
{
    put(as, op | registers(0, target, 0));
}

void a64_adr(Assembler *as, Reg to, int32_t distance)
{
    put(as, OP_ADR | field(distance & 3, 29, 2) | signed_field(distance >> 2, 5, 19) | registers(to, 0, 0));
}

void a64_plain(Assembler *as, PlainOp op)
{
    put(as, op);
}

/* ---- Fixups ---- */

/* A frame this large checks the stack's limit before it is made. A smaller one may wait for the poll, since it cannot
 * reach past the reserve that is kept below that limit for C code. */
enum { CHECKED_FRAME_BYTES = 4096 };

/* Only measures where `to` is NULL. */
static uint32_t write_frame(uint8_t *to, const Fixup *fixup)
{
    uint8_t bytes[3 * ASSEMBLER_ROOM];
    Assembler as;
    as.section = as.sections;
    as.sections[0] = (Section){.start = bytes, .next = bytes, .end = bytes + sizeof bytes};
    int64_t frame_bytes = (int64_t)fixup->target - fixup->detail;
    if (frame_bytes >= CHECKED_FRAME_BYTES) {
        a64_add_constant(&as, X15, SP, -frame_bytes);
        a64_access(&as, A64_LDR, BYTES_8, X16, THREAD_REG, offsetof(Thread, overflow_limit));
        a64_alu(&as, A64_SUBS, WIDTH_64, ZR, X15, X16);
        uint32_t fits = a64_begin_skip(&as, CC_GE);
        a64_access(&as, A64_LDR, BYTES_8, LR, THREAD_REG, offsetof(Thread, stubs[STUB_OVERFLOW]));
        a64_branch_register(&as, A64_BLR, LR);
        a64_end_skip(&as, fits);
        a64_add_constant(&as, SP, X15, 0);
    } else {
        a64_add_constant(&as, SP, SP, -frame_bytes);
    }
    uint32_t size_bytes = assembler_position(&as).offset;
    if (to)
        memcpy(to, bytes, size_bytes);
    return size_bytes;
}

uint32_t arch_fixup_size(const Fixup *fixup, int32_t distance)
{
    if (fixup->kind == FIXUP_FRAME)
        return write_frame(NULL, fixup);
    bool is_near = fixup->detail == CC_ALWAYS || a64_branch_reaches(fixup->detail, distance);
    return is_near ? INSTRUCTION_BYTES : 2 * INSTRUCTION_BYTES;
}

void arch_write_fixup(uint8_t *to, const Fixup *fixup, int32_t distance)
{
    if (fixup->kind == FIXUP_FRAME) {
        write_frame(to, fixup);
        return;
    }
    uint32_t words[] = {A64_NOP, A64_NOP};
    if (fixup->kind == FIXUP_JUMP && fixup->size == INSTRUCTION_BYTES) {
        words[0] = a64_branch_word(fixup->detail, distance);
    } else if (fixup->kind == FIXUP_JUMP) {
        words[0] = a64_branch_word(a64_negate(fixup->detail), 2 * INSTRUCTION_BYTES);
        words[1] = a64_branch_word(CC_ALWAYS, distance - INSTRUCTION_BYTES);
    }
    memcpy(to, words, fixup->size);
}
