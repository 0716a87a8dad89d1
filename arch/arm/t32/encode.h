/* arch/arm/t32/encode.h - encodes Thumb-2 and VFP instructions, each in 16 bits where it can. The names are those of
 * the ARMv7-A Architecture Reference Manual, chapter A8. A 32-bit opcode has its first halfword on top. */
#pragma once

#include "arch/abi.h"
#include "arch/assembler.h"

/* Most 16-bit instructions set the flags, so they serve only where that does no harm. */
typedef enum { FLAGS_KEEP, FLAGS_SET, FLAGS_ANY } FlagUse;

/* clang-format off */
typedef enum {
    CC_EQ, CC_NE, CC_HS, CC_LO, CC_MI, CC_PL, CC_VS, CC_VC, CC_HI, CC_LS, CC_GE, CC_LT, CC_GT, CC_LE, CC_ALWAYS,
} ConditionCode;

typedef enum {
    ALU_AND = 0, ALU_BIC = 1, ALU_ORR = 2, ALU_ORN = 3, ALU_EOR = 4,
    ALU_ADD = 8, ALU_ADC = 10, ALU_SBC = 11, ALU_SUB = 13, ALU_RSB = 14,
} AluOp;

typedef enum { SHIFT_LSL, SHIFT_LSR, SHIFT_ASR, SHIFT_ROR } Shift;
typedef enum { SIZE_BYTE, SIZE_HALF, SIZE_WORD } Size;
typedef enum { ACCESS_STORE, ACCESS_LOAD, ACCESS_LOAD_SIGNED } Access;

/* Rd, Rn, Rm. */
#define T32_MUL   0xFB00F000u
#define T32_SDIV  0xFB90F0F0u
#define T32_UDIV  0xFBB0F0F0u
#define T32_SHIFT(shift) (0xFA00F000u | (shift) << 21)
/* The same, with the one operand given twice. */
#define T32_CLZ   0xFAB0F080u
#define T32_REV   0xFA90F080u
#define T32_RBIT  0xFA90F0A0u

/* Sd, Sn, Sm, or the same in doubles. */
#define T32_VADD  0xEE300A00u
#define T32_VSUB  0xEE300A40u
#define T32_VMUL  0xEE200A00u
#define T32_VDIV  0xEE800A00u
/* Sd, Sm. The size of a conversion is that of its floating-point operand, or else of its result. */
#define T32_VMOV  0xEEB00A40u
#define T32_VABS  0xEEB00AC0u
#define T32_VNEG  0xEEB10A40u
#define T32_VSQRT 0xEEB10AC0u
#define T32_VCMP  0xEEB40A40u
#define T32_VCVT_FLOAT    0xEEB70AC0u
#define T32_VCVT_FROM_INT 0xEEB80AC0u
#define T32_VCVT_TO_INT   0xEEBD0AC0u

/* No operands. */
#define T32_DMB_ISH   0xF3BF8F5Bu
#define T32_VMRS_APSR 0xEEF1FA10u
#define T32_NOP       0xBF00u
#define T32_UDF       0xDE00u
/* clang-format on */

static inline ConditionCode t32_negate(ConditionCode code)
{
    return code ^ 1;
}

static inline bool t32_is_vfp(Reg reg)
{
    return reg >= D0;
}

static inline bool t32_is_low(Reg reg)
{
    return reg <= R7;
}

/* The VFP functions name a register by the number of its S register, which for a double is that of its low half. */
static inline uint32_t t32_single(Reg reg)
{
    return reg >= S1 ? 2u * (reg - S1) + 1 : 2u * (reg - D0);
}

void t32_plain(Assembler *as, uint32_t instruction);

void t32_alu(Assembler *as, AluOp op, FlagUse flags, Reg rd, Reg rn, Reg rm);
/* With PC for `rd` it only compares, and with PC for `rn` an ALU_ORR is a move. */
void t32_alu_shifted(Assembler *as, AluOp op, FlagUse flags, Reg rd, Reg rn, Reg rm, Shift shift, uint32_t amount);
/* These two return false, having emitted nothing, if no instruction takes the value. */
bool t32_alu_immediate(Assembler *as, AluOp op, FlagUse flags, Reg rd, Reg rn, uint32_t value);
bool t32_cmp_immediate(Assembler *as, Reg rn, uint32_t value);
void t32_cmp(Assembler *as, Reg rn, Reg rm);
/* In as many instructions as it takes, and no other register. Never FLAGS_SET. */
void t32_add_any(Assembler *as, FlagUse flags, Reg rd, Reg rn, int32_t value);

void t32_mov(Assembler *as, Reg rd, Reg rm);
void t32_mov_immediate(Assembler *as, FlagUse flags, Reg rd, uint32_t value);
void t32_shift_immediate(Assembler *as, Shift shift, Reg rd, Reg rm, uint32_t amount); /* may set the flags */
void t32_extend(Assembler *as, Size size, bool is_signed, Reg rd, Reg rm);
void t32_three(Assembler *as, uint32_t opcode, Reg rd, Reg rn, Reg rm);
void t32_multiply_long(Assembler *as, bool is_signed, Reg low, Reg high, Reg rn, Reg rm);

static inline bool t32_reaches(int32_t offset)
{
    return offset >= -255 && offset <= 4095;
}

static inline bool t32_vfp_reaches(int32_t offset)
{
    return offset >= -1020 && offset <= 1020 && offset % 4 == 0;
}

void t32_access(Assembler *as, Access access, Size size, Reg rt, Reg rn, int32_t offset);
void t32_access_indexed(Assembler *as, Access access, Size size, Reg rt, Reg rn, Reg rm, uint32_t scale);
void t32_load_exclusive(Assembler *as, Size size, Reg rt, Reg rn);
void t32_store_exclusive(Assembler *as, Size size, Reg status, Reg rt, Reg rn);
void t32_push(Assembler *as, RegSet regs);
void t32_pop(Assembler *as, RegSet regs);

void t32_vfp(Assembler *as, uint32_t opcode, bool is_double, uint32_t sd, uint32_t sn, uint32_t sm);
void t32_vfp_access(Assembler *as, Access access, bool is_double, uint32_t sd, Reg rn, int32_t offset);
/* Between core and VFP registers: ACCESS_LOAD is towards the core. */
void t32_vmov_core(Assembler *as, Access access, Reg rt, uint32_t sn);
void t32_vmov_pair(Assembler *as, Access access, Reg low, Reg high, uint32_t sm);

void t32_blx(Assembler *as, Reg rm);
/* Makes the next instruction conditional; with `has_else`, the one after it too, on the opposite. */
void t32_it(Assembler *as, ConditionCode code, bool has_else);

/* A jump's `detail` is a ConditionCode, or one of these. */
enum { JUMP_WIDE = CC_ALWAYS + 1, JUMP_IF_ZERO = 16, JUMP_IF_NOT_ZERO = 24 /* plus a low register */ };

static inline void t32_jump(Assembler *as, uint32_t detail, Label label)
{
    assembler_add_fixup(as, FIXUP_JUMP, label, (uint8_t)detail);
}

/* A jump over the few instructions up to t32_end_skip, which costs no label. They may hold no fixup. */
uint32_t t32_begin_skip(Assembler *as, ConditionCode code);
void t32_end_skip(Assembler *as, uint32_t skip);
