/* arch/x86/encode.h - encodes x86-64 instructions. The names are those of Intel's manual, volume 2. */
#pragma once

#include "arch/abi.h"
#include "arch/assembler.h"

/* The operand size, as the logarithm of its bytes. SSE instructions take WIDTH_32, unless they name a 64-bit integer.
 */
typedef enum { WIDTH_8, WIDTH_16, WIDTH_32, WIDTH_64 } Width;

typedef enum { OPERAND_REG, OPERAND_MEMORY, OPERAND_LABEL } OperandKind;

/* An r/m operand. Memory is base + (index << scale) + offset, where either register may be NO_REG. An instruction
 * whose operand is a label may have no immediate. */
typedef struct {
    uint8_t kind;
    Reg base, index;
    uint8_t scale;
    int32_t offset;
} Operand;

static inline Operand x86_reg(Reg reg)
{
    return (Operand){OPERAND_REG, reg, NO_REG, 0, 0};
}

static inline Operand x86_indexed(Reg base, Reg index, uint8_t scale, int32_t offset)
{
    return (Operand){OPERAND_MEMORY, base, index, scale, offset};
}

static inline Operand x86_memory(Reg base, int32_t offset)
{
    return x86_indexed(base, NO_REG, 0, offset);
}

static inline Operand x86_label(Label label)
{
    return (Operand){OPERAND_LABEL, NO_REG, NO_REG, 0, (int32_t)label};
}

static inline bool x86_is_xmm(Reg reg)
{
    return reg >= XMM0;
}

/* An opcode's last byte, and what goes with it. One that has a byte form is given in the other, which is odd. */
enum {
    MAP_0F = 1 << 8,
    MAP_0F38 = 2 << 8,
    MAP_0F3A = 3 << 8,
    PREFIX_66 = 1 << 10,
    PREFIX_F3 = 2 << 10,
    PREFIX_F2 = 3 << 10,
    BYTE_SOURCE = 1 << 12, /* the r/m operand is a byte, whatever the width */
    LOCKED = 1 << 13,
    VEX_256 = 1 << 14,
    VEX_W1 = 1 << 15,
    DIGIT_SHIFT = 16, /* the manual's /digit */
};
#define DIGIT(digit) ((digit) << DIGIT_SHIFT)

/* clang-format off */
typedef enum {
    /* reg, r/m */
    X86_MOV_LOAD = 0x8B, X86_LEA = 0x8D, X86_MOVSXD = 0x63, X86_IMUL = MAP_0F | 0xAF, X86_CMOVCC = MAP_0F | 0x40,
    X86_MOVZX8 = BYTE_SOURCE | MAP_0F | 0xB6, X86_MOVZX16 = MAP_0F | 0xB7,
    X86_MOVSX8 = BYTE_SOURCE | MAP_0F | 0xBE, X86_MOVSX16 = MAP_0F | 0xBF,
    X86_POPCNT = PREFIX_F3 | MAP_0F | 0xB8, X86_TZCNT = PREFIX_F3 | MAP_0F | 0xBC, X86_LZCNT = PREFIX_F3 | MAP_0F | 0xBD,
    /* r/m, reg */
    X86_MOV_STORE = 0x89, X86_TEST = 0x85, X86_XCHG = 0x87,
    X86_LOCK_XADD = LOCKED | MAP_0F | 0xC1, X86_LOCK_CMPXCHG = LOCKED | MAP_0F | 0xB1,
    /* r/m alone */
    X86_NOT = DIGIT(2) | 0xF7, X86_NEG = DIGIT(3) | 0xF7, X86_MUL_WIDE = DIGIT(4) | 0xF7,
    X86_IMUL_WIDE = DIGIT(5) | 0xF7, X86_DIV = DIGIT(6) | 0xF7, X86_IDIV = DIGIT(7) | 0xF7,
    X86_INC = DIGIT(0) | 0xFF,
    X86_DEC = DIGIT(1) | 0xFF, X86_CALL = DIGIT(2) | 0xFF, X86_JMP = DIGIT(4) | 0xFF, X86_PUSH = DIGIT(6) | 0xFF,
    X86_SETCC = BYTE_SOURCE | MAP_0F | 0x90,
    /* xmm, r/m: scalar, to be joined with PREFIX_F3 for singles or PREFIX_F2 for doubles */
    X86_MOVS_LOAD = MAP_0F | 0x10, X86_MOVS_STORE = MAP_0F | 0x11, X86_CVTSI2S = MAP_0F | 0x2A,
    X86_CVTTS2SI = MAP_0F | 0x2C, X86_SQRTS = MAP_0F | 0x51, X86_ADDS = MAP_0F | 0x58, X86_MULS = MAP_0F | 0x59,
    X86_CVTS2S = MAP_0F | 0x5A, X86_SUBS = MAP_0F | 0x5C, X86_DIVS = MAP_0F | 0x5E,
    /* xmm, r/m */
    X86_MOVUPS_LOAD = MAP_0F | 0x10, X86_MOVUPS_STORE = MAP_0F | 0x11, X86_MOVAPS = MAP_0F | 0x28,
    X86_UCOMISS = MAP_0F | 0x2E, X86_UCOMISD = PREFIX_66 | MAP_0F | 0x2E,
    X86_ANDPS = MAP_0F | 0x54, X86_XORPS = MAP_0F | 0x57,
    X86_MOVD_LOAD = PREFIX_66 | MAP_0F | 0x6E, X86_MOVD_STORE = PREFIX_66 | MAP_0F | 0x7E,
    X86_ROUNDSS = PREFIX_66 | MAP_0F3A | 0x0A, X86_ROUNDSD = PREFIX_66 | MAP_0F3A | 0x0B, /* and a byte */
    /* VEX: reg, r/m, count */
    X86_SHLX = PREFIX_66 | MAP_0F38 | 0xF7, X86_SARX = PREFIX_F3 | MAP_0F38 | 0xF7, X86_SHRX = PREFIX_F2 | MAP_0F38 | 0xF7,
} Opcode;

typedef enum { X86_CDQ = 0x99, X86_RET = 0xC3, X86_LEAVE = 0xC9, X86_INT3 = 0xCC } PlainOpcode;
typedef enum { ALU_ADD = 0, ALU_OR = 1, ALU_AND = 4, ALU_SUB = 5, ALU_XOR = 6, ALU_CMP = 7 } AluOp;
typedef enum { SHIFT_ROL = 0, SHIFT_SHL = 4, SHIFT_SHR = 5, SHIFT_SAR = 7 } ShiftOp;

typedef enum {
    CC_O, CC_NO, CC_B, CC_AE, CC_E, CC_NE, CC_BE, CC_A, CC_S, CC_NS, CC_P, CC_NP, CC_L, CC_GE, CC_LE, CC_G, CC_ALWAYS,
} ConditionCode;
/* clang-format on */

static inline ConditionCode x86_negate(ConditionCode code)
{
    return code ^ 1;
}

/* Any instruction with a ModR/M byte. */
void x86_op(Assembler *as, uint32_t opcode, Width width, Reg reg, Operand rm);
/* The same with a VEX prefix, and so with one more source, or NO_SOURCE. */
enum { NO_SOURCE = XMM0 };
void x86_vex(Assembler *as, uint32_t opcode, Width width, Reg reg, Reg source, Operand rm);

/* An SSE instruction, which has a VEX prefix wherever there is AVX: some processors stall on a mixture of the two
 * while a register's upper half is in use. The second is for those whose `reg` is a source as well as the result. */
void x86_sse(Assembler *as, uint32_t opcode, Width width, Reg reg, Operand rm);
void x86_sse_update(Assembler *as, uint32_t opcode, Width width, Reg reg, Operand rm);
void x86_vzeroupper(Assembler *as);

static inline void x86_unary(Assembler *as, uint32_t opcode, Width width, Operand rm)
{
    x86_op(as, opcode, width, opcode >> DIGIT_SHIFT, rm);
}

void x86_plain(Assembler *as, PlainOpcode opcode, Width width);
void x86_alu(Assembler *as, AluOp op, Width width, Reg to, Operand from);
void x86_alu_store(Assembler *as, AluOp op, Width width, Operand to, Reg from);
void x86_alu_immediate(Assembler *as, AluOp op, Width width, Operand to, int32_t value);
void x86_test_immediate(Assembler *as, Width width, Operand rm, int32_t value);
void x86_imul_immediate(Assembler *as, Width width, Reg to, Operand from, int32_t value);
void x86_shift_immediate(Assembler *as, ShiftOp op, Width width, Operand rm, uint8_t count);
void x86_shift_by_cl(Assembler *as, ShiftOp op, Width width, Operand rm);
void x86_bswap(Assembler *as, Width width, Reg reg);
void x86_push(Assembler *as, Reg reg);
void x86_push_immediate(Assembler *as, int8_t value);
void x86_store_immediate(Assembler *as, Width width, Operand to, int32_t value);
/* In the shortest form that leaves the flags alone. */
void x86_mov_immediate(Assembler *as, Width width, Reg to, int64_t value);
void x86_fence(Assembler *as);

static inline void x86_jump(Assembler *as, ConditionCode code, Label label)
{
    assembler_add_fixup(as, FIXUP_JUMP, label, code);
}

/* A jump over the few instructions up to x86_end_skip, which costs no label. They may hold no fixup. */
uint32_t x86_begin_skip(Assembler *as, ConditionCode code);
void x86_end_skip(Assembler *as, uint32_t skip);

typedef enum {
    FEATURE_SSE41,
    FEATURE_SSE42,
    FEATURE_POPCNT,
    FEATURE_LZCNT,
    FEATURE_BMI1,
    FEATURE_BMI2,
    FEATURE_AVX,
    FEATURE_AVX2,
    FEATURE_FMA,
    FEATURE_AES,
    FEATURE_PCLMULQDQ,
    FEATURE_COUNT,
} Feature;

/* GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX,-BMI2 and the like hide features, for testing the code that does without. */
bool x86_has(Feature feature);
