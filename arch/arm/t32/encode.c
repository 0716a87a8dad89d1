#include "arch/arm/t32/encode.h"

#include "arch/arm/t32/stubs.h"

/* clang-format off */
enum {
    OP16_ADD_REG = 0x1800, OP16_SUB_REG = 0x1A00, OP16_ADD_IMM3 = 0x1C00, OP16_SUB_IMM3 = 0x1E00, OP16_MOV_IMM = 0x2000,
    OP16_CMP_IMM = 0x2800, OP16_ADD_IMM8 = 0x3000, OP16_SUB_IMM8 = 0x3800, OP16_AND = 0x4000, OP16_EOR = 0x4040,
    OP16_ADC = 0x4140, OP16_SBC = 0x4180, OP16_CMP = 0x4280, OP16_ORR = 0x4300, OP16_BIC = 0x4380,
    OP16_ADD_ANY = 0x4400, OP16_CMP_ANY = 0x4500, OP16_MOV_ANY = 0x4600, OP16_BLX = 0x4780, OP16_STR = 0x6000,
    OP16_STRB = 0x7000, OP16_STRH = 0x8000, OP16_STR_SP = 0x9000, OP16_LOADS = 0x0800, OP16_ADD_SP = 0xB000,
    OP16_SUB_SP = 0xB080, OP16_CBZ = 0xB100, OP16_CBNZ = 0xB900, OP16_EXTEND = 0xB200, OP16_PUSH = 0xB400,
    OP16_POP = 0xBC00, OP16_IT = 0xBF00, OP16_B_COND = 0xD000, OP16_B = 0xE000,
};
#define OP_ALU_REG   0xEA000000u
#define OP_ALU_IMM   0xF0000000u
#define OP_ADDW      0xF2000000u
#define OP_SUBW      0xF2A00000u
#define OP_MOVW      0xF2400000u
#define OP_MOVT      0xF2C00000u
#define OP_EXTEND    0xFA0FF080u
#define OP_SMULL     0xFB800000u
#define OP_UMULL     0xFBA00000u
#define OP_ACCESS    0xF8000000u
#define OP_LDREX     0xE8500F00u
#define OP_LDREXB    0xE8D00F4Fu
#define OP_STREX     0xE8400000u
#define OP_STREXB    0xE8C00F40u
#define OP_PUSH      0xE92D0000u
#define OP_PUSH_ONE  0xF84D0D04u
#define OP_POP       0xE8BD0000u
#define OP_POP_ONE   0xF85D0B04u
#define OP_VSTR      0xED000A00u
#define OP_VMOV_CORE 0xEE000A10u
#define OP_VMOV_PAIR 0xEC400B10u
#define OP_B_COND    0xF0008000u
#define OP_B         0xF0009000u
/* clang-format on */

enum { LOADS = 1 << 20, SETS_FLAGS = 1 << 20, UPWARD = 1 << 23, DOUBLE = 1 << 8, NOT_ENCODABLE = -1 };

static inline uint32_t in_memory_order(uint32_t instruction)
{
    return instruction << 16 | instruction >> 16;
}

static inline void put16(Assembler *as, uint32_t instruction)
{
    assembler_put(as, instruction, 2);
}

static inline void put32(Assembler *as, uint32_t instruction)
{
    assembler_put(as, in_memory_order(instruction), 4);
}

void t32_plain(Assembler *as, uint32_t instruction)
{
    if (instruction > UINT16_MAX)
        put32(as, instruction);
    else
        put16(as, instruction);
}

/* ---- Data processing ---- */

/* "Special data instructions", which take any two registers. */
static void put_any_two(Assembler *as, uint32_t opcode, Reg rdn, Reg rm)
{
    put16(as, opcode | (rdn & 8) << 4 | rm << 3 | (rdn & 7));
}

void t32_mov(Assembler *as, Reg rd, Reg rm)
{
    if (rd != rm)
        put_any_two(as, OP16_MOV_ANY, rd, rm);
}

void t32_alu_shifted(Assembler *as, AluOp op, FlagUse flags, Reg rd, Reg rn, Reg rm, Shift shift, uint32_t amount)
{
    put32(as, OP_ALU_REG | op << 21 | (flags == FLAGS_SET ? SETS_FLAGS : 0) | rn << 16 | (amount >> 2) << 12 | rd << 8 |
                  (amount & 3) << 6 | shift << 4 | rm);
}

void t32_alu(Assembler *as, AluOp op, FlagUse flags, Reg rd, Reg rn, Reg rm)
{
    static const uint16_t two_address[16] = {[ALU_AND] = OP16_AND, [ALU_BIC] = OP16_BIC, [ALU_ORR] = OP16_ORR,
                                             [ALU_EOR] = OP16_EOR, [ALU_ADC] = OP16_ADC, [ALU_SBC] = OP16_SBC};
    if (rd == rm && (op == ALU_AND || op == ALU_ORR || op == ALU_EOR || op == ALU_ADD || op == ALU_ADC)) {
        rm = rn;
        rn = rd;
    }
    bool is_narrow = flags != FLAGS_KEEP && t32_is_low(rd | rn | rm);
    if (is_narrow && (op == ALU_ADD || op == ALU_SUB))
        put16(as, (op == ALU_ADD ? OP16_ADD_REG : OP16_SUB_REG) | rm << 6 | rn << 3 | rd);
    else if (is_narrow && rd == rn && two_address[op])
        put16(as, two_address[op] | rm << 3 | rd);
    else if (op == ALU_ADD && flags != FLAGS_SET && rd == rn)
        put_any_two(as, OP16_ADD_ANY, rd, rm);
    else
        t32_alu_shifted(as, op, flags, rd, rn, rm, SHIFT_LSL, 0);
}

/* "Modified immediate constants": a byte, repeated or rotated. */
static int32_t modified_immediate(uint32_t value)
{
    uint32_t byte = value & 0xFF, second = value >> 8 & 0xFF;
    if (value == byte)
        return (int32_t)byte;
    if (value == byte * 0x00010001)
        return (int32_t)(0x100 | byte);
    if (value == second * 0x01000100)
        return (int32_t)(0x200 | second);
    if (value == byte * 0x01010101)
        return (int32_t)(0x300 | byte);
    uint32_t shift = 24 - __builtin_clz(value);
    return value >> shift << shift == value ? (int32_t)((32 - shift) << 7 | (value >> shift & 0x7F)) : NOT_ENCODABLE;
}

static void put_immediate12(Assembler *as, uint32_t opcode, Reg rd, uint32_t rn, uint32_t bits)
{
    put32(as, opcode | (bits >> 11) << 26 | rn << 16 | (bits >> 8 & 7) << 12 | rd << 8 | (bits & 0xFF));
}

static bool try_modified(Assembler *as, AluOp op, FlagUse flags, Reg rd, Reg rn, uint32_t value)
{
    int32_t bits = modified_immediate(value);
    if (bits != NOT_ENCODABLE)
        put_immediate12(as, OP_ALU_IMM | op << 21 | (flags == FLAGS_SET ? SETS_FLAGS : 0), rd, rn, (uint32_t)bits);
    return bits != NOT_ENCODABLE;
}

static bool try_add_or_subtract(Assembler *as, bool adds, FlagUse flags, Reg rd, Reg rn, uint32_t value)
{
    bool is_narrow = flags != FLAGS_KEEP && t32_is_low(rd | rn);
    if (is_narrow && value < 8)
        put16(as, (adds ? OP16_ADD_IMM3 : OP16_SUB_IMM3) | value << 6 | rn << 3 | rd);
    else if (is_narrow && rd == rn && value < 256)
        put16(as, (adds ? OP16_ADD_IMM8 : OP16_SUB_IMM8) | rd << 8 | value);
    else if (rd == SP && rn == SP && value < 512 && value % 4 == 0)
        put16(as, (adds ? OP16_ADD_SP : OP16_SUB_SP) | value / 4);
    else if (flags != FLAGS_SET && value < 4096)
        put_immediate12(as, adds ? OP_ADDW : OP_SUBW, rd, rn, value);
    else
        return try_modified(as, adds ? ALU_ADD : ALU_SUB, flags, rd, rn, value);
    return true;
}

/* The opposite operation on the opposite value sets the same flags, unless that is 0 or the least integer. Those are
 * taken as they are. */
bool t32_alu_immediate(Assembler *as, AluOp op, FlagUse flags, Reg rd, Reg rn, uint32_t value)
{
    if (op == ALU_ADD || op == ALU_SUB) {
        bool adds = op == ALU_ADD;
        if ((int32_t)value < 0 && value != -value && try_add_or_subtract(as, !adds, flags, rd, rn, -value))
            return true;
        return try_add_or_subtract(as, adds, flags, rd, rn, value) ||
               try_add_or_subtract(as, !adds, flags, rd, rn, -value);
    }
    bool has_inverse = op != ALU_EOR && op != ALU_RSB;
    return try_modified(as, op, flags, rd, rn, value) ||
           (has_inverse && try_modified(as, op ^ 1, flags, rd, rn, ~value));
}

bool t32_cmp_immediate(Assembler *as, Reg rn, uint32_t value)
{
    if (!t32_is_low(rn) || value > 255)
        return t32_alu_immediate(as, ALU_SUB, FLAGS_SET, PC, rn, value);
    put16(as, OP16_CMP_IMM | rn << 8 | value);
    return true;
}

void t32_cmp(Assembler *as, Reg rn, Reg rm)
{
    put_any_two(as, t32_is_low(rn | rm) ? OP16_CMP : OP16_CMP_ANY, rn, rm);
}

void t32_add_any(Assembler *as, FlagUse flags, Reg rd, Reg rn, int32_t value)
{
    uint32_t left = value < 0 ? -(uint32_t)value : (uint32_t)value;
    for (; left && !try_add_or_subtract(as, value > 0, flags, rd, rn, left); rn = rd) {
        uint32_t top_byte = left & 0xFF000000u >> __builtin_clz(left);
        try_add_or_subtract(as, value > 0, flags, rd, rn, top_byte);
        left -= top_byte;
    }
    if (!value)
        t32_mov(as, rd, rn);
}

void t32_mov_immediate(Assembler *as, FlagUse flags, Reg rd, uint32_t value)
{
    if (flags != FLAGS_KEEP && t32_is_low(rd) && value < 256) {
        put16(as, OP16_MOV_IMM | rd << 8 | value);
    } else if (!t32_alu_immediate(as, ALU_ORR, FLAGS_KEEP, rd, PC, value)) {
        put_immediate12(as, OP_MOVW, rd, value >> 12 & 15, value & 0xFFF);
        if (value >> 16)
            put_immediate12(as, OP_MOVT, rd, value >> 28, value >> 16 & 0xFFF);
    }
}

void t32_shift_immediate(Assembler *as, Shift shift, Reg rd, Reg rm, uint32_t amount)
{
    if (amount == 0)
        t32_mov(as, rd, rm);
    else if (shift != SHIFT_ROR && t32_is_low(rd | rm))
        put16(as, shift << 11 | amount << 6 | rm << 3 | rd);
    else
        t32_alu_shifted(as, ALU_ORR, FLAGS_ANY, rd, PC, rm, shift, amount);
}

void t32_extend(Assembler *as, Size size, bool is_signed, Reg rd, Reg rm)
{
    uint32_t is_byte = size == SIZE_BYTE, is_unsigned = !is_signed;
    if (t32_is_low(rd | rm))
        put16(as, OP16_EXTEND | is_unsigned << 7 | is_byte << 6 | rm << 3 | rd);
    else
        put32(as, OP_EXTEND | is_byte << 22 | is_unsigned << 20 | rd << 8 | rm);
}

void t32_three(Assembler *as, uint32_t opcode, Reg rd, Reg rn, Reg rm)
{
    put32(as, opcode | rn << 16 | rd << 8 | rm);
}

void t32_multiply_long(Assembler *as, bool is_signed, Reg low, Reg high, Reg rn, Reg rm)
{
    t32_three(as, (is_signed ? OP_SMULL : OP_UMULL) | low << 12, high, rn, rm);
}

/* ---- Loads and stores ---- */

static uint32_t access_opcode(Access access, Size size, Reg rt, Reg rn)
{
    return OP_ACCESS | (access == ACCESS_LOAD_SIGNED) << 24 | size << 21 | (access ? LOADS : 0) | rn << 16 | rt << 12;
}

void t32_access(Assembler *as, Access access, Size size, Reg rt, Reg rn, int32_t offset)
{
    enum { NEGATIVE_OFFSET = 0xC00 };
    static const uint16_t narrow[] = {[SIZE_BYTE] = OP16_STRB, [SIZE_HALF] = OP16_STRH, [SIZE_WORD] = OP16_STR};
    DEBUG_ASSERT(t32_reaches(offset));
    uint32_t units = (uint32_t)offset >> size, loads = access ? OP16_LOADS : 0;
    bool can_be_narrow = access != ACCESS_LOAD_SIGNED && t32_is_low(rt) && units << size == (uint32_t)offset;
    if (can_be_narrow && t32_is_low(rn) && units < 32)
        put16(as, narrow[size] | loads | units << 6 | rn << 3 | rt);
    else if (can_be_narrow && rn == SP && size == SIZE_WORD && units < 256)
        put16(as, OP16_STR_SP | loads | rt << 8 | units);
    else
        put32(as, access_opcode(access, size, rt, rn) |
                      (uint32_t)(offset < 0 ? NEGATIVE_OFFSET | -offset : UPWARD | offset));
}

void t32_access_indexed(Assembler *as, Access access, Size size, Reg rt, Reg rn, Reg rm, uint32_t scale)
{
    put32(as, access_opcode(access, size, rt, rn) | scale << 4 | rm);
}

void t32_load_exclusive(Assembler *as, Size size, Reg rt, Reg rn)
{
    put32(as, (size == SIZE_WORD ? OP_LDREX : OP_LDREXB | size << 4) | rn << 16 | rt << 12);
}

void t32_store_exclusive(Assembler *as, Size size, Reg status, Reg rt, Reg rn)
{
    put32(as, (size == SIZE_WORD ? OP_STREX | status << 8 : OP_STREXB | size << 4 | status) | rn << 16 | rt << 12);
}

/* The 16-bit form takes the low registers and `special`. A 32-bit list must have two at least. */
static void put_list(Assembler *as, RegSet regs, Reg special, uint32_t narrow, uint32_t several, uint32_t one)
{
    if (!regs)
        return;
    if (!(regs & ~(REG_BIT(special) | 0xFF)))
        put16(as, narrow | (uint32_t)(regs >> special) << 8 | (regs & 0xFF));
    else
        put32(as, regs & (regs - 1) ? several | (uint32_t)regs : one | __builtin_ctzll(regs) << 12);
}

void t32_push(Assembler *as, RegSet regs)
{
    put_list(as, regs, LR, OP16_PUSH, OP_PUSH, OP_PUSH_ONE);
}

void t32_pop(Assembler *as, RegSet regs)
{
    put_list(as, regs, PC, OP16_POP, OP_POP, OP_POP_ONE);
}

/* ---- VFP ---- */

static uint32_t vfp_fields(uint32_t sd, uint32_t sn, uint32_t sm)
{
    return (sd & 1) << 22 | (sd >> 1) << 12 | (sn >> 1) << 16 | (sn & 1) << 7 | (sm & 1) << 5 | sm >> 1;
}

void t32_vfp(Assembler *as, uint32_t opcode, bool is_double, uint32_t sd, uint32_t sn, uint32_t sm)
{
    put32(as, opcode | (is_double ? DOUBLE : 0) | vfp_fields(sd, sn, sm));
}

void t32_vfp_access(Assembler *as, Access access, bool is_double, uint32_t sd, Reg rn, int32_t offset)
{
    DEBUG_ASSERT(t32_vfp_reaches(offset));
    uint32_t displacement = (uint32_t)(offset < 0 ? -offset / 4 : UPWARD | offset / 4);
    t32_vfp(as, OP_VSTR | (access ? LOADS : 0) | rn << 16 | displacement, is_double, sd, 0, 0);
}

void t32_vmov_core(Assembler *as, Access access, Reg rt, uint32_t sn)
{
    put32(as, OP_VMOV_CORE | (access ? LOADS : 0) | rt << 12 | vfp_fields(0, sn, 0));
}

void t32_vmov_pair(Assembler *as, Access access, Reg low, Reg high, uint32_t sm)
{
    put32(as, OP_VMOV_PAIR | (access ? LOADS : 0) | high << 16 | low << 12 | vfp_fields(0, 0, sm));
}

/* ---- Branches ---- */

void t32_blx(Assembler *as, Reg rm)
{
    put16(as, OP16_BLX | rm << 3);
}

void t32_it(Assembler *as, ConditionCode code, bool has_else)
{
    put16(as, OP16_IT | code << 4 | (has_else ? (~code & 1) << 3 | 4 : 8));
}

/* A branch's distance is measured from this many bytes past its own address. */
enum { PC_AHEAD = 4 };

uint32_t t32_begin_skip(Assembler *as, ConditionCode code)
{
    put16(as, code == CC_ALWAYS ? OP16_B : OP16_B_COND | code << 8);
    return assembler_position(as).offset;
}

void t32_end_skip(Assembler *as, uint32_t skip)
{
    if (assembler_position(as).offset == skip)
        put16(as, T32_NOP);
    uint32_t halfwords = (assembler_position(as).offset - (skip - 2) - PC_AHEAD) / 2;
    DEBUG_ASSERT(halfwords <= INT8_MAX);
    as->section->start[skip - 2] = (uint8_t)halfwords;
}

static bool fits_bits(int64_t value, uint32_t bits)
{
    return value >= -(1LL << (bits - 1)) && value < 1LL << (bits - 1);
}

static uint32_t branch_size(ConditionCode code, int64_t distance)
{
    distance -= PC_AHEAD;
    return fits_bits(distance, code == CC_ALWAYS ? 12 : 9) ? 2 : code == CC_ALWAYS || fits_bits(distance, 21) ? 4 : 6;
}

static uint8_t *write16(uint8_t *to, uint32_t instruction)
{
    return mempcpy(to, &(uint16_t){(uint16_t)instruction}, sizeof(uint16_t));
}

static void write_branch(uint8_t *to, ConditionCode code, uint32_t size_bytes, int32_t distance)
{
    uint32_t bits = (uint32_t)(distance - PC_AHEAD) >> 1, sign = distance < PC_AHEAD, wide;
    if (size_bytes == 2) {
        write16(to, code == CC_ALWAYS ? OP16_B | (bits & 0x7FF) : OP16_B_COND | code << 8 | (bits & 0xFF));
        return;
    }
    if (size_bytes == 6) {
        write_branch(to, t32_negate(code), 2, 6);
        write_branch(to + 2, CC_ALWAYS, 4, distance - 2);
        return;
    }
    ASSERT(fits_bits(distance - PC_AHEAD, 25));
    if (code == CC_ALWAYS)
        wide = OP_B | (bits >> 11 & 0x3FF) << 16 | (~(bits >> 22 ^ sign) & 1) << 13 | (~(bits >> 21 ^ sign) & 1) << 11;
    else
        wide = OP_B_COND | code << 22 | (bits >> 11 & 0x3F) << 16 | (bits >> 17 & 1) << 13 | (bits >> 18 & 1) << 11;
    wide = in_memory_order(wide | sign << 26 | (bits & 0x7FF));
    memcpy(to, &wide, sizeof wide);
}

static void write_jump(uint8_t *to, const Fixup *fixup, int32_t distance)
{
    if (fixup->detail < JUMP_IF_ZERO) {
        write_branch(to, MIN(fixup->detail, CC_ALWAYS), fixup->size, distance);
        return;
    }
    bool if_zero = fixup->detail < JUMP_IF_NOT_ZERO;
    uint32_t reg = fixup->detail & 7, bits = (uint32_t)(distance - PC_AHEAD) >> 1;
    if (fixup->size > 2)
        write_branch(write16(to, OP16_CMP_IMM | reg << 8), if_zero ? CC_EQ : CC_NE, fixup->size - 2u, distance - 2);
    else if (distance < PC_AHEAD)
        write16(to, T32_NOP); /* to the next instruction, which CBZ cannot reach */
    else
        write16(to, (if_zero ? OP16_CBZ : OP16_CBNZ) | (bits >> 5) << 9 | (bits & 31) << 3 | reg);
}

/* ---- Fixups ---- */

/* A frame this large checks the stack's limit before it is made. A smaller one may wait for the poll, since it cannot
 * reach past the reserve that is kept below that limit for C code. */
enum { CHECKED_FRAME_BYTES = 4096, MAX_CBZ_DISTANCE = 126 + PC_AHEAD };

static uint32_t write_frame(uint8_t *to, uint32_t frame_bytes)
{
    uint8_t bytes[3 * ASSEMBLER_ROOM];
    Section section = {.start = bytes, .next = bytes, .end = bytes + sizeof bytes};
    Assembler as;
    as.section = &section;
    if (frame_bytes >= CHECKED_FRAME_BYTES) {
        t32_access(&as, ACCESS_LOAD, SIZE_WORD, IP, THREAD, offsetof(Thread, overflow_limit));
        t32_add_any(&as, FLAGS_ANY, IP, IP, (int32_t)frame_bytes);
        t32_cmp(&as, SP, IP);
        uint32_t skip = t32_begin_skip(&as, CC_HS);
        t32_access(&as, ACCESS_LOAD, SIZE_WORD, LR, THREAD, stub_offset(STUB_OVERFLOW));
        t32_blx(&as, LR);
        t32_end_skip(&as, skip);
    }
    t32_add_any(&as, FLAGS_ANY, SP, SP, -(int32_t)frame_bytes);
    if (to)
        memcpy(to, bytes, (size_t)(section.next - bytes));
    return (uint32_t)(section.next - bytes);
}

uint32_t arch_fixup_size(const Fixup *fixup, int32_t distance)
{
    if (fixup->kind == FIXUP_FRAME)
        return write_frame(NULL, fixup->target);
    if (fixup->detail < JUMP_IF_ZERO)
        return fixup->detail == JUMP_WIDE ? 4 : branch_size(fixup->detail, distance);
    return distance > 0 && distance <= MAX_CBZ_DISTANCE ? 2 : 2 + branch_size(CC_EQ, (int64_t)distance - 2);
}

void arch_write_fixup(uint8_t *to, const Fixup *fixup, int32_t distance)
{
    if (fixup->kind == FIXUP_JUMP)
        write_jump(to, fixup, distance);
    else if (fixup->kind == FIXUP_FRAME)
        write_frame(to, fixup->target);
    else
        for (const uint8_t *end = to + fixup->size; to < end;)
            to = write16(to, T32_NOP);
}
