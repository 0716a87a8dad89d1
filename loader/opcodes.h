/* loader/opcodes.h - the CIL instructions (ECMA-335 III), and their decoder. */
#pragma once

#include "vm/base/reader.h"

/* A two-byte opcode 0xFE nn is numbered 0x1nn. The last two are clivm's own, for stubs: see il_builder.h. */
/* clang-format off */
/*    name             value  text               operand */
#define CIL_OPCODES(X) \
    X(NOP,             0x000, "nop",             NONE) \
    X(BREAK,           0x001, "break",           NONE) \
    X(LDARG_0,         0x002, "ldarg.0",         NONE) \
    X(LDARG_1,         0x003, "ldarg.1",         NONE) \
    X(LDARG_2,         0x004, "ldarg.2",         NONE) \
    X(LDARG_3,         0x005, "ldarg.3",         NONE) \
    X(LDLOC_0,         0x006, "ldloc.0",         NONE) \
    X(LDLOC_1,         0x007, "ldloc.1",         NONE) \
    X(LDLOC_2,         0x008, "ldloc.2",         NONE) \
    X(LDLOC_3,         0x009, "ldloc.3",         NONE) \
    X(STLOC_0,         0x00A, "stloc.0",         NONE) \
    X(STLOC_1,         0x00B, "stloc.1",         NONE) \
    X(STLOC_2,         0x00C, "stloc.2",         NONE) \
    X(STLOC_3,         0x00D, "stloc.3",         NONE) \
    X(LDARG_S,         0x00E, "ldarg.s",         U8) \
    X(LDARGA_S,        0x00F, "ldarga.s",        U8) \
    X(STARG_S,         0x010, "starg.s",         U8) \
    X(LDLOC_S,         0x011, "ldloc.s",         U8) \
    X(LDLOCA_S,        0x012, "ldloca.s",        U8) \
    X(STLOC_S,         0x013, "stloc.s",         U8) \
    X(LDNULL,          0x014, "ldnull",          NONE) \
    X(LDC_I4_M1,       0x015, "ldc.i4.m1",       NONE) \
    X(LDC_I4_0,        0x016, "ldc.i4.0",        NONE) \
    X(LDC_I4_1,        0x017, "ldc.i4.1",        NONE) \
    X(LDC_I4_2,        0x018, "ldc.i4.2",        NONE) \
    X(LDC_I4_3,        0x019, "ldc.i4.3",        NONE) \
    X(LDC_I4_4,        0x01A, "ldc.i4.4",        NONE) \
    X(LDC_I4_5,        0x01B, "ldc.i4.5",        NONE) \
    X(LDC_I4_6,        0x01C, "ldc.i4.6",        NONE) \
    X(LDC_I4_7,        0x01D, "ldc.i4.7",        NONE) \
    X(LDC_I4_8,        0x01E, "ldc.i4.8",        NONE) \
    X(LDC_I4_S,        0x01F, "ldc.i4.s",        I8) \
    X(LDC_I4,          0x020, "ldc.i4",          I32) \
    X(LDC_I8,          0x021, "ldc.i8",          I64) \
    X(LDC_R4,          0x022, "ldc.r4",          F32) \
    X(LDC_R8,          0x023, "ldc.r8",          F64) \
    X(DUP,             0x025, "dup",             NONE) \
    X(POP,             0x026, "pop",             NONE) \
    X(JMP,             0x027, "jmp",             TOKEN) \
    X(CALL,            0x028, "call",            TOKEN) \
    X(CALLI,           0x029, "calli",           TOKEN) \
    X(RET,             0x02A, "ret",             NONE) \
    X(BR_S,            0x02B, "br.s",            BRANCH8) \
    X(BRFALSE_S,       0x02C, "brfalse.s",       BRANCH8) \
    X(BRTRUE_S,        0x02D, "brtrue.s",        BRANCH8) \
    X(BEQ_S,           0x02E, "beq.s",           BRANCH8) \
    X(BGE_S,           0x02F, "bge.s",           BRANCH8) \
    X(BGT_S,           0x030, "bgt.s",           BRANCH8) \
    X(BLE_S,           0x031, "ble.s",           BRANCH8) \
    X(BLT_S,           0x032, "blt.s",           BRANCH8) \
    X(BNE_UN_S,        0x033, "bne.un.s",        BRANCH8) \
    X(BGE_UN_S,        0x034, "bge.un.s",        BRANCH8) \
    X(BGT_UN_S,        0x035, "bgt.un.s",        BRANCH8) \
    X(BLE_UN_S,        0x036, "ble.un.s",        BRANCH8) \
    X(BLT_UN_S,        0x037, "blt.un.s",        BRANCH8) \
    X(BR,              0x038, "br",              BRANCH32) \
    X(BRFALSE,         0x039, "brfalse",         BRANCH32) \
    X(BRTRUE,          0x03A, "brtrue",          BRANCH32) \
    X(BEQ,             0x03B, "beq",             BRANCH32) \
    X(BGE,             0x03C, "bge",             BRANCH32) \
    X(BGT,             0x03D, "bgt",             BRANCH32) \
    X(BLE,             0x03E, "ble",             BRANCH32) \
    X(BLT,             0x03F, "blt",             BRANCH32) \
    X(BNE_UN,          0x040, "bne.un",          BRANCH32) \
    X(BGE_UN,          0x041, "bge.un",          BRANCH32) \
    X(BGT_UN,          0x042, "bgt.un",          BRANCH32) \
    X(BLE_UN,          0x043, "ble.un",          BRANCH32) \
    X(BLT_UN,          0x044, "blt.un",          BRANCH32) \
    X(SWITCH,          0x045, "switch",          SWITCH) \
    X(LDIND_I1,        0x046, "ldind.i1",        NONE) \
    X(LDIND_U1,        0x047, "ldind.u1",        NONE) \
    X(LDIND_I2,        0x048, "ldind.i2",        NONE) \
    X(LDIND_U2,        0x049, "ldind.u2",        NONE) \
    X(LDIND_I4,        0x04A, "ldind.i4",        NONE) \
    X(LDIND_U4,        0x04B, "ldind.u4",        NONE) \
    X(LDIND_I8,        0x04C, "ldind.i8",        NONE) \
    X(LDIND_I,         0x04D, "ldind.i",         NONE) \
    X(LDIND_R4,        0x04E, "ldind.r4",        NONE) \
    X(LDIND_R8,        0x04F, "ldind.r8",        NONE) \
    X(LDIND_REF,       0x050, "ldind.ref",       NONE) \
    X(STIND_REF,       0x051, "stind.ref",       NONE) \
    X(STIND_I1,        0x052, "stind.i1",        NONE) \
    X(STIND_I2,        0x053, "stind.i2",        NONE) \
    X(STIND_I4,        0x054, "stind.i4",        NONE) \
    X(STIND_I8,        0x055, "stind.i8",        NONE) \
    X(STIND_R4,        0x056, "stind.r4",        NONE) \
    X(STIND_R8,        0x057, "stind.r8",        NONE) \
    X(ADD,             0x058, "add",             NONE) \
    X(SUB,             0x059, "sub",             NONE) \
    X(MUL,             0x05A, "mul",             NONE) \
    X(DIV,             0x05B, "div",             NONE) \
    X(DIV_UN,          0x05C, "div.un",          NONE) \
    X(REM,             0x05D, "rem",             NONE) \
    X(REM_UN,          0x05E, "rem.un",          NONE) \
    X(AND,             0x05F, "and",             NONE) \
    X(OR,              0x060, "or",              NONE) \
    X(XOR,             0x061, "xor",             NONE) \
    X(SHL,             0x062, "shl",             NONE) \
    X(SHR,             0x063, "shr",             NONE) \
    X(SHR_UN,          0x064, "shr.un",          NONE) \
    X(NEG,             0x065, "neg",             NONE) \
    X(NOT,             0x066, "not",             NONE) \
    X(CONV_I1,         0x067, "conv.i1",         NONE) \
    X(CONV_I2,         0x068, "conv.i2",         NONE) \
    X(CONV_I4,         0x069, "conv.i4",         NONE) \
    X(CONV_I8,         0x06A, "conv.i8",         NONE) \
    X(CONV_R4,         0x06B, "conv.r4",         NONE) \
    X(CONV_R8,         0x06C, "conv.r8",         NONE) \
    X(CONV_U4,         0x06D, "conv.u4",         NONE) \
    X(CONV_U8,         0x06E, "conv.u8",         NONE) \
    X(CALLVIRT,        0x06F, "callvirt",        TOKEN) \
    X(CPOBJ,           0x070, "cpobj",           TOKEN) \
    X(LDOBJ,           0x071, "ldobj",           TOKEN) \
    X(LDSTR,           0x072, "ldstr",           TOKEN) \
    X(NEWOBJ,          0x073, "newobj",          TOKEN) \
    X(CASTCLASS,       0x074, "castclass",       TOKEN) \
    X(ISINST,          0x075, "isinst",          TOKEN) \
    X(CONV_R_UN,       0x076, "conv.r.un",       NONE) \
    X(UNBOX,           0x079, "unbox",           TOKEN) \
    X(THROW,           0x07A, "throw",           NONE) \
    X(LDFLD,           0x07B, "ldfld",           TOKEN) \
    X(LDFLDA,          0x07C, "ldflda",          TOKEN) \
    X(STFLD,           0x07D, "stfld",           TOKEN) \
    X(LDSFLD,          0x07E, "ldsfld",          TOKEN) \
    X(LDSFLDA,         0x07F, "ldsflda",         TOKEN) \
    X(STSFLD,          0x080, "stsfld",          TOKEN) \
    X(STOBJ,           0x081, "stobj",           TOKEN) \
    X(CONV_OVF_I1_UN,  0x082, "conv.ovf.i1.un",  NONE) \
    X(CONV_OVF_I2_UN,  0x083, "conv.ovf.i2.un",  NONE) \
    X(CONV_OVF_I4_UN,  0x084, "conv.ovf.i4.un",  NONE) \
    X(CONV_OVF_I8_UN,  0x085, "conv.ovf.i8.un",  NONE) \
    X(CONV_OVF_U1_UN,  0x086, "conv.ovf.u1.un",  NONE) \
    X(CONV_OVF_U2_UN,  0x087, "conv.ovf.u2.un",  NONE) \
    X(CONV_OVF_U4_UN,  0x088, "conv.ovf.u4.un",  NONE) \
    X(CONV_OVF_U8_UN,  0x089, "conv.ovf.u8.un",  NONE) \
    X(CONV_OVF_I_UN,   0x08A, "conv.ovf.i.un",   NONE) \
    X(CONV_OVF_U_UN,   0x08B, "conv.ovf.u.un",   NONE) \
    X(BOX,             0x08C, "box",             TOKEN) \
    X(NEWARR,          0x08D, "newarr",          TOKEN) \
    X(LDLEN,           0x08E, "ldlen",           NONE) \
    X(LDELEMA,         0x08F, "ldelema",         TOKEN) \
    X(LDELEM_I1,       0x090, "ldelem.i1",       NONE) \
    X(LDELEM_U1,       0x091, "ldelem.u1",       NONE) \
    X(LDELEM_I2,       0x092, "ldelem.i2",       NONE) \
    X(LDELEM_U2,       0x093, "ldelem.u2",       NONE) \
    X(LDELEM_I4,       0x094, "ldelem.i4",       NONE) \
    X(LDELEM_U4,       0x095, "ldelem.u4",       NONE) \
    X(LDELEM_I8,       0x096, "ldelem.i8",       NONE) \
    X(LDELEM_I,        0x097, "ldelem.i",        NONE) \
    X(LDELEM_R4,       0x098, "ldelem.r4",       NONE) \
    X(LDELEM_R8,       0x099, "ldelem.r8",       NONE) \
    X(LDELEM_REF,      0x09A, "ldelem.ref",      NONE) \
    X(STELEM_I,        0x09B, "stelem.i",        NONE) \
    X(STELEM_I1,       0x09C, "stelem.i1",       NONE) \
    X(STELEM_I2,       0x09D, "stelem.i2",       NONE) \
    X(STELEM_I4,       0x09E, "stelem.i4",       NONE) \
    X(STELEM_I8,       0x09F, "stelem.i8",       NONE) \
    X(STELEM_R4,       0x0A0, "stelem.r4",       NONE) \
    X(STELEM_R8,       0x0A1, "stelem.r8",       NONE) \
    X(STELEM_REF,      0x0A2, "stelem.ref",      NONE) \
    X(LDELEM,          0x0A3, "ldelem",          TOKEN) \
    X(STELEM,          0x0A4, "stelem",          TOKEN) \
    X(UNBOX_ANY,       0x0A5, "unbox.any",       TOKEN) \
    X(CONV_OVF_I1,     0x0B3, "conv.ovf.i1",     NONE) \
    X(CONV_OVF_U1,     0x0B4, "conv.ovf.u1",     NONE) \
    X(CONV_OVF_I2,     0x0B5, "conv.ovf.i2",     NONE) \
    X(CONV_OVF_U2,     0x0B6, "conv.ovf.u2",     NONE) \
    X(CONV_OVF_I4,     0x0B7, "conv.ovf.i4",     NONE) \
    X(CONV_OVF_U4,     0x0B8, "conv.ovf.u4",     NONE) \
    X(CONV_OVF_I8,     0x0B9, "conv.ovf.i8",     NONE) \
    X(CONV_OVF_U8,     0x0BA, "conv.ovf.u8",     NONE) \
    X(REFANYVAL,       0x0C2, "refanyval",       TOKEN) \
    X(CKFINITE,        0x0C3, "ckfinite",        NONE) \
    X(MKREFANY,        0x0C6, "mkrefany",        TOKEN) \
    X(LDTOKEN,         0x0D0, "ldtoken",         TOKEN) \
    X(CONV_U2,         0x0D1, "conv.u2",         NONE) \
    X(CONV_U1,         0x0D2, "conv.u1",         NONE) \
    X(CONV_I,          0x0D3, "conv.i",          NONE) \
    X(CONV_OVF_I,      0x0D4, "conv.ovf.i",      NONE) \
    X(CONV_OVF_U,      0x0D5, "conv.ovf.u",      NONE) \
    X(ADD_OVF,         0x0D6, "add.ovf",         NONE) \
    X(ADD_OVF_UN,      0x0D7, "add.ovf.un",      NONE) \
    X(MUL_OVF,         0x0D8, "mul.ovf",         NONE) \
    X(MUL_OVF_UN,      0x0D9, "mul.ovf.un",      NONE) \
    X(SUB_OVF,         0x0DA, "sub.ovf",         NONE) \
    X(SUB_OVF_UN,      0x0DB, "sub.ovf.un",      NONE) \
    X(ENDFINALLY,      0x0DC, "endfinally",      NONE) \
    X(LEAVE,           0x0DD, "leave",           BRANCH32) \
    X(LEAVE_S,         0x0DE, "leave.s",         BRANCH8) \
    X(STIND_I,         0x0DF, "stind.i",         NONE) \
    X(CONV_U,          0x0E0, "conv.u",          NONE) \
    X(ARGLIST,         0x100, "arglist",         NONE) \
    X(CEQ,             0x101, "ceq",             NONE) \
    X(CGT,             0x102, "cgt",             NONE) \
    X(CGT_UN,          0x103, "cgt.un",          NONE) \
    X(CLT,             0x104, "clt",             NONE) \
    X(CLT_UN,          0x105, "clt.un",          NONE) \
    X(LDFTN,           0x106, "ldftn",           TOKEN) \
    X(LDVIRTFTN,       0x107, "ldvirtftn",       TOKEN) \
    X(LDARG,           0x109, "ldarg",           U16) \
    X(LDARGA,          0x10A, "ldarga",          U16) \
    X(STARG,           0x10B, "starg",           U16) \
    X(LDLOC,           0x10C, "ldloc",           U16) \
    X(LDLOCA,          0x10D, "ldloca",          U16) \
    X(STLOC,           0x10E, "stloc",           U16) \
    X(LOCALLOC,        0x10F, "localloc",        NONE) \
    X(ENDFILTER,       0x111, "endfilter",       NONE) \
    X(UNALIGNED,       0x112, "unaligned.",      U8) \
    X(VOLATILE,        0x113, "volatile.",       NONE) \
    X(TAIL,            0x114, "tail.",           NONE) \
    X(INITOBJ,         0x115, "initobj",         TOKEN) \
    X(CONSTRAINED,     0x116, "constrained.",    TOKEN) \
    X(CPBLK,           0x117, "cpblk",           NONE) \
    X(INITBLK,         0x118, "initblk",         NONE) \
    X(NO,              0x119, "no.",             U8) \
    X(RETHROW,         0x11A, "rethrow",         NONE) \
    X(SIZEOF,          0x11C, "sizeof",          TOKEN) \
    X(REFANYTYPE,      0x11D, "refanytype",      NONE) \
    X(READONLY,        0x11E, "readonly.",       NONE) \
    X(CALL_NATIVE,     0x120, "call.native",     TOKEN) \
    X(CALL_RUNTIME,    0x121, "call.runtime",    TOKEN) \
    X(LOAD_POINTER,    0x122, "load.pointer",    TOKEN)
/* clang-format on */

#define AS_OPCODE(name, value, text, operand) CIL_##name = (value),
typedef enum { CIL_OPCODES(AS_OPCODE) CIL_OPCODE_LIMIT } Opcode;
#undef AS_OPCODE

typedef enum {
    OPERAND_INVALID, /* no such opcode */
    OPERAND_NONE,
    OPERAND_U8,
    OPERAND_U16,
    OPERAND_I8,
    OPERAND_I32,
    OPERAND_I64,
    OPERAND_F32,
    OPERAND_F64,
    OPERAND_TOKEN,
    OPERAND_BRANCH8,
    OPERAND_BRANCH32,
    OPERAND_SWITCH,
} OperandKind;

/* A decoded instruction. Short forms come out as their long form, with the operand spelled out. */
typedef struct {
    Opcode op;
    uint32_t offset, next_offset;
    int64_t operand;        /* a number, a float's bits, a token, a branch's target offset or a switch's size */
    const uint8_t *targets; /* of a switch: see cil_switch_target */
} CilInstruction;

/* False if there is no whole, known instruction at `offset`. */
bool cil_decode(Bytes il, uint32_t offset, CilInstruction *instruction);
int64_t cil_switch_target(const CilInstruction *instruction, uint32_t index);
OperandKind cil_operand_kind(Opcode op);
const char *cil_name(Opcode op);

/* Whether its operand is the one offset that it may jump to. */
static inline bool cil_is_branch(Opcode op)
{
    return (op >= CIL_BR && op <= CIL_BLT_UN) || op == CIL_LEAVE;
}

static inline bool cil_falls_through(Opcode op)
{
    switch (op) {
    case CIL_BR:
    case CIL_LEAVE:
    case CIL_RET:
    case CIL_JMP:
    case CIL_THROW:
    case CIL_RETHROW:
    case CIL_ENDFINALLY:
    case CIL_ENDFILTER: return false;
    default: return true;
    }
}
