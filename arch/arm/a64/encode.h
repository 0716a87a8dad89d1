/* arch/arm/a64/encode.h - writes AArch64 instructions: a function for each format, titled as in the Arm Architecture
 * Reference Manual (C4.1), and a few that choose among them. It needs nothing of the VM, so any machine can test it. */
#pragma once

#include "arch/arm/a64/target.h"
#include "arch/assembler.h"

typedef uint8_t Reg;

/* An operation's width; for floating point, single or double precision. */
typedef enum { WIDTH_32, WIDTH_64 } Width;

/* Any function here may destroy it, to reach a constant or an offset that does not fit its instruction. */
enum { FAR_SCRATCH = X17 };

enum { INSTRUCTION_BYTES = 4 };

/* clang-format off */
typedef enum {
    CC_EQ, CC_NE, CC_HS, CC_LO, CC_MI, CC_PL, CC_VS, CC_VC, CC_HI, CC_LS, CC_GE, CC_LT, CC_GT, CC_LE, CC_ALWAYS,
} ConditionCode;

typedef enum { SHIFT_LSL, SHIFT_LSR, SHIFT_ASR, SHIFT_ROR } Shift;
typedef enum { UXTB, UXTH, UXTW, UXTX, SXTB, SXTH, SXTW } Extension;

/* As they are in the formats with a shifted register. */
typedef enum {
    A64_ADD = 0x0B000000, A64_ADDS = 0x2B000000, A64_SUB = 0x4B000000, A64_SUBS = 0x6B000000,
    A64_AND = 0x0A000000, A64_ORR  = 0x2A000000, A64_ORN = 0x2A200000, A64_EOR  = 0x4A000000,
} AluOp;

typedef enum { A64_MOVN = 0x12800000, A64_MOVZ = 0x52800000, A64_MOVK = 0x72800000 } MoveWideOp;
typedef enum { A64_SBFM = 0x13000000, A64_UBFM = 0x53000000 } BitfieldOp;
typedef enum { A64_RBIT = 0x5AC00000, A64_REV = 0x5AC00800, A64_CLZ = 0x5AC01000, A64_CLS = 0x5AC01400 } OneSourceOp;
typedef enum {
    A64_UDIV = 0x1AC00800, A64_SDIV = 0x1AC00C00, A64_CRC32 = 0x1AC04000, A64_CRC32C = 0x1AC05000,
    A64_LSLV = 0x1AC02000, A64_LSRV = 0x1AC02400, A64_ASRV = 0x1AC02800, A64_RORV = 0x1AC02C00,
} TwoSourceOp;
enum { A64_CRC_SIZE_SHIFT = 10 }; /* where the size of a CRC's data goes */
typedef enum {
    A64_MADD  = 0x1B000000, A64_MSUB  = 0x1B008000, A64_SMADDL = 0x1B200000, A64_UMADDL = 0x1BA00000,
    A64_SMULH = 0x1B400000, A64_UMULH = 0x1BC00000,
} ThreeSourceOp;
typedef enum { A64_CSEL = 0x1A800000, A64_CSINC = 0x1A800400 } SelectOp;

typedef enum {
    A64_FMOV   = 0x1E204000, A64_FABS   = 0x1E20C000, A64_FNEG   = 0x1E214000, A64_FSQRT  = 0x1E21C000,
    A64_FRINTN = 0x1E244000, A64_FRINTP = 0x1E24C000, A64_FRINTM = 0x1E254000, A64_FRINTZ = 0x1E25C000,
    A64_FCVT_TO_SINGLE = 0x1E224000, A64_FCVT_TO_DOUBLE = 0x1E22C000,
} FloatOneSourceOp;
typedef enum { A64_FMUL = 0x1E200800, A64_FDIV = 0x1E201800, A64_FADD = 0x1E202800, A64_FSUB = 0x1E203800 } FloatOp;
typedef enum {
    A64_SCVTF = 0x1E220000, A64_FCVTZS = 0x1E380000, A64_FMOV_TO_INTEGER = 0x1E260000, A64_FMOV_FROM_INTEGER = 0x1E270000,
} ConversionOp;

/* Advanced SIMD, on all 16 bytes. A64_UNSIGNED turns a signed operation into its unsigned one. */
enum { A64_UNSIGNED = 0x20000000 };
typedef enum {
    A64_VAND   = 0x4E201C00, A64_VBIC   = 0x4E601C00, A64_VORR    = 0x4EA01C00, A64_VEOR    = 0x6E201C00,
    A64_VADD   = 0x4E208400, A64_VSUB   = 0x6E208400, A64_VMUL    = 0x4E209C00, A64_VSSHL   = 0x4E204400,
    A64_VCMEQ  = 0x6E208C00, A64_VCMGT  = 0x4E203400, A64_VCMGE   = 0x4E203C00, A64_VSMIN   = 0x4E206C00,
    A64_VSMAX  = 0x4E206400, A64_VSQADD = 0x4E200C00, A64_VSQSUB  = 0x4E202C00, A64_VTBL    = 0x4E000000,
    A64_VUZP1  = 0x4E001800, A64_VCNT   = 0x4E205800, A64_VADDV   = 0x4E31B800, A64_VSCVTF  = 0x4E21D800,
    A64_VFADD  = 0x4E20D400, A64_VFSUB  = 0x4EA0D400, A64_VFMUL   = 0x6E20DC00, A64_VFDIV   = 0x6E20FC00,
    A64_VFCMEQ = 0x4E20E400, A64_VFCMGE = 0x6E20E400, A64_VFCMGT  = 0x6EA0E400, A64_VFSQRT  = 0x6EA1F800,
    A64_VFRINTN = 0x4E218800, A64_VFRINTM = 0x4E219800, A64_VFRINTP = 0x4EA18800, A64_VFRINTZ = 0x4EA19800,
    A64_VFMLA  = 0x4E20CC00,
} SimdOp;
typedef enum {
    A64_VSHL = 0x4F005400, A64_VSSHR = 0x4F000400, A64_VSSRA = 0x4F001400, A64_VSSHLL = 0x0F00A400, A64_VSSHLL2 = 0x4F00A400,
} SimdShiftOp;
typedef enum {
    A64_DUP      = 0x4E000C00, A64_INS      = 0x4E001C00, A64_UMOV       = 0x0E003C00,
    A64_DUP_LANE = 0x4E000400, A64_INS_LANE = 0x6E000400, A64_DUP_SCALAR = 0x5E000400, /* the same, with no general register */
} SimdCopyOp;

/* Each takes the size of its access as a power of two. A signed load widens to 32 bits. */
typedef enum { A64_STR = 0x38000000, A64_LDR = 0x38400000, A64_LDRS = 0x38C00000 } AccessOp;
typedef enum {
    A64_LDAR  = 0x08C0FC00, A64_STLR  = 0x0880FC00, A64_LDAXR   = 0x0840FC00, A64_STLXR = 0x0800FC00,
    A64_CASAL = 0x08E0FC00, A64_SWPAL = 0x38E08000, A64_LDADDAL = 0x38E00000,
} OrderedOp;
typedef enum { A64_STP_BEFORE = 0xA9800000, A64_LDP_AFTER = 0xA8C00000, A64_LDP = 0xA9400000 } PairOp;
enum { BYTES_1, BYTES_2, BYTES_4, BYTES_8, BYTES_16 };

typedef enum { A64_BR = 0xD61F0000, A64_BLR = 0xD63F0000, A64_RET = 0xD65F0000 } BranchRegisterOp;
typedef enum { A64_NOP = 0xD503201F, A64_BRK = 0xD4200000, A64_DMB_ISH = 0xD5033BBF, A64_DMB_ISHLD = 0xD50339BF } PlainOp;
/* clang-format on */

static inline bool a64_is_float(Reg reg)
{
    return reg >= V0;
}

static inline uint32_t a64_bits(Width width)
{
    return 32u << width;
}

/* ---- Integers ---- */

/* "Add/subtract (immediate)". Register 31 is SP, but for the result of an instruction that sets the flags. */
bool a64_fits_add_sub(uint64_t value);
void a64_add_sub_immediate(Assembler *as, AluOp op, Width width, Reg to, Reg from, uint32_t value);
/* "Add/subtract (extended register)": a + (extended b << shift). `a` may be SP. */
void a64_add_sub_extended(Assembler *as, AluOp op, Width width, Reg to, Reg a, Reg b, Extension how, uint32_t shift);
/* "Add/subtract (shifted register)" and "Logical (shifted register)". Register 31 is ZR. */
void a64_alu_shifted(Assembler *as, AluOp op, Width width, Reg to, Reg a, Reg b, Shift shift, uint32_t amount);
/* "Logical (immediate)". False, having written nothing, unless the value is a rotated run of ones that repeats. */
bool a64_try_logical_immediate(Assembler *as, AluOp op, Width width, Reg to, Reg from, uint64_t value);
void a64_move_wide(Assembler *as, MoveWideOp op, Width width, Reg to, uint32_t value, uint32_t shift);
void a64_bitfield(Assembler *as, BitfieldOp op, Width width, Reg to, Reg from, uint32_t rotation, uint32_t top_bit);
void a64_one_source(Assembler *as, OneSourceOp op, Width width, Reg to, Reg from);
void a64_two_source(Assembler *as, TwoSourceOp op, Width width, Reg to, Reg a, Reg b);
void a64_three_source(Assembler *as, ThreeSourceOp op, Width width, Reg to, Reg a, Reg b, Reg addend);
void a64_select(Assembler *as, SelectOp op, Width width, Reg to, Reg a, Reg b, ConditionCode code);

static inline void a64_alu(Assembler *as, AluOp op, Width width, Reg to, Reg a, Reg b)
{
    a64_alu_shifted(as, op, width, to, a, b, SHIFT_LSL, 0);
}

/* These four leave the flags alone. */
void a64_move(Assembler *as, Width width, Reg to, Reg from); /* between any two classes; register 31 is ZR */
void a64_move_constant(Assembler *as, Width width, Reg to, int64_t value);
void a64_add_constant(Assembler *as, Reg to, Reg from, int64_t value); /* 64 bits; register 31 is SP */
void a64_shift_constant(Assembler *as, Shift shift, Width width, Reg to, Reg from, uint32_t amount);

/* ---- Floating point ---- */

void a64_float_one_source(Assembler *as, FloatOneSourceOp op, Width from_width, Reg to, Reg from);
void a64_float_two_source(Assembler *as, FloatOp op, Width width, Reg to, Reg a, Reg b);
void a64_float_compare(Assembler *as, Width width, Reg a, Reg b);
/* "Conversion between floating-point and integer". */
void a64_convert(Assembler *as, ConversionOp op, Width integer_width, Width float_width, Reg to, Reg from);

/* ---- Vectors. `size` is that of a lane, as a power of two. ---- */

/* "Three same", "two-register miscellaneous" and their like. `b` is V0 where there is none. For floating-point lanes
 * `size` is a Width, and for the logical operations 0. */
void a64_simd(Assembler *as, SimdOp op, uint32_t size, Reg to, Reg a, Reg b);
/* "Shift by immediate". A shift to the right is by at least 1. */
void a64_simd_shift(Assembler *as, SimdShiftOp op, uint32_t size, Reg to, Reg from, uint32_t amount);
/* "Copy", between a lane and a general register, or the first lane of another vector. */
void a64_simd_copy(Assembler *as, SimdCopyOp op, uint32_t size, Reg to, Reg from, uint32_t lane);

/* ---- Memory. `reg` may be of either class, except in an ordered access; a base may be SP. ---- */

/* "Load/store register": with an unsigned or an unscaled offset, or else through FAR_SCRATCH. */
void a64_access(Assembler *as, AccessOp op, uint32_t size, Reg reg, Reg base, int64_t offset);
/* "Load/store register (register offset)". A scaled index counts in units of the access. */
void a64_access_indexed(Assembler *as, AccessOp op, uint32_t size, Reg reg, Reg base, Reg index, bool scaled);
/* The manual's Rs is `other`: a status, an expected value or an operand. It is ZR where there is none. */
void a64_ordered(Assembler *as, OrderedOp op, uint32_t size, Reg reg, Reg base, Reg other);
/* Two 64-bit registers of one class. */
void a64_pair(Assembler *as, PairOp op, Reg first, Reg second, Reg base, int32_t offset);

/* ---- Branches ---- */

/* What a branch depends on: a ConditionCode, or whether a register is zero. It fits a Fixup's `detail`. */
typedef uint8_t Test;
enum { TEST_REGISTER = 0x80, TEST_WIDE = 0x40 };

static inline Test a64_test_zero(Width width, Reg reg, bool is_zero)
{
    return (Test)(TEST_REGISTER | (width == WIDTH_64 ? TEST_WIDE : 0) | reg << 1 | !is_zero);
}

static inline Test a64_negate(Test test)
{
    return test ^ 1;
}

/* B, B.cond, CBZ or CBNZ, to `distance` bytes from its own start. */
bool a64_branch_reaches(Test test, int32_t distance);
uint32_t a64_branch_word(Test test, int32_t distance);

static inline void a64_jump(Assembler *as, Test test, Label target)
{
    assembler_add_fixup(as, FIXUP_JUMP, target, test);
}

/* A conditional branch over code that holds no fixup, and a branch back over such code. */
uint32_t a64_begin_skip(Assembler *as, Test test);
void a64_end_skip(Assembler *as, uint32_t skip);
void a64_repeat(Assembler *as, Test test, Position start);

void a64_branch_register(Assembler *as, BranchRegisterOp op, Reg target);
void a64_adr(Assembler *as, Reg to, int32_t distance);
void a64_plain(Assembler *as, PlainOp op);
