/* loader/opcodes.c - decodes CIL instructions. */
#include "loader/opcodes.h"

enum { TWO_BYTE_PREFIX = 0xFE, TWO_BYTE_BASE = 0x100 };

#define AS_OPERAND(name, value, text, operand) [value] = OPERAND_##operand,
static const uint8_t operand_kinds[CIL_OPCODE_LIMIT] = {CIL_OPCODES(AS_OPERAND)};

#define AS_NAME(name, value, text, operand) [value] = {text},
static const char names[CIL_OPCODE_LIMIT][16] = {CIL_OPCODES(AS_NAME)};

OperandKind cil_operand_kind(Opcode op)
{
    return op < CIL_OPCODE_LIMIT ? operand_kinds[op] : OPERAND_INVALID;
}

const char *cil_name(Opcode op)
{
    return names[op];
}

static void lengthen(CilInstruction *instruction)
{
    static const uint16_t variable_ops[] = {CIL_LDARG, CIL_LDARGA, CIL_STARG, CIL_LDLOC, CIL_LDLOCA, CIL_STLOC};
    static const uint16_t numbered_ops[] = {CIL_LDARG, CIL_LDLOC, CIL_STLOC};
    uint32_t op = instruction->op;
    switch (op) {
    case CIL_LDARG_0 ... CIL_STLOC_3:
        instruction->op = numbered_ops[(op - CIL_LDARG_0) / 4];
        instruction->operand = (op - CIL_LDARG_0) % 4;
        break;
    case CIL_LDARG_S ... CIL_STLOC_S: instruction->op = variable_ops[op - CIL_LDARG_S]; break;
    case CIL_LDC_I4_M1 ... CIL_LDC_I4_8:
        instruction->op = CIL_LDC_I4;
        instruction->operand = (int64_t)op - CIL_LDC_I4_0;
        break;
    case CIL_LDC_I4_S: instruction->op = CIL_LDC_I4; break;
    case CIL_BR_S ... CIL_BLT_UN_S: instruction->op = op - CIL_BR_S + CIL_BR; break;
    case CIL_LEAVE_S: instruction->op = CIL_LEAVE; break;
    default: break;
    }
}

bool cil_decode(Bytes il, uint32_t offset, CilInstruction *instruction)
{
    Reader r = {.next = il.data + offset, .end = il.data + il.size};
    uint32_t op = read_u8(&r);
    if (op == TWO_BYTE_PREFIX)
        op = TWO_BYTE_BASE + read_u8(&r);
    int64_t operand = 0;
    OperandKind kind = cil_operand_kind(op);
    switch (kind) {
    case OPERAND_INVALID: return false;
    case OPERAND_NONE: break;
    case OPERAND_U8: operand = read_u8(&r); break;
    case OPERAND_U16: operand = read_u16(&r); break;
    case OPERAND_I8:
    case OPERAND_BRANCH8: operand = (int64_t)(read_u8(&r) ^ 0x80) - 0x80; break;
    case OPERAND_I32:
    case OPERAND_BRANCH32: operand = (int32_t)read_u32(&r); break;
    case OPERAND_F32:
    case OPERAND_TOKEN: operand = read_u32(&r); break;
    case OPERAND_I64:
    case OPERAND_F64: operand = (int64_t)read_u64(&r); break;
    case OPERAND_SWITCH:
        operand = read_u32(&r);
        if ((uint64_t)operand > reader_left(&r) / sizeof(int32_t))
            return false;
        instruction->targets = read_bytes(&r, (size_t)operand * sizeof(int32_t));
        break;
    }
    instruction->op = op;
    instruction->offset = offset;
    instruction->next_offset = (uint32_t)(r.next - il.data);
    instruction->operand = operand;
    if (kind == OPERAND_BRANCH8 || kind == OPERAND_BRANCH32)
        instruction->operand += instruction->next_offset;
    lengthen(instruction);
    return !r.overrun;
}

int64_t cil_switch_target(const CilInstruction *instruction, uint32_t index)
{
    int32_t distance;
    memcpy(&distance, instruction->targets + index * sizeof distance, sizeof distance);
    return (int64_t)instruction->next_offset + distance;
}
