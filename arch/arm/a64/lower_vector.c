/* arch/arm/a64/lower_vector.c - vectors, in Advanced SIMD. */
#include "arch/arm/a64/lower.h"
#include "vm/base/instruction_sets.h"
#include "vm/jit/ir/vector.h"

enum { WHOLE = 1, SIGNED = 2, NARROW = 4 };

/* The operations that are one instruction, or nearly; 0 where there is none. */
/* clang-format off */
static const struct {
    SimdOp for_integers, for_floats;
    uint8_t traits; /* has no lanes; has an unsigned form; has no form for 64-bit lanes */
} operations[VECTOR_OP_COUNT] = {
    [VECTOR_AND]            = {A64_VAND,   A64_VAND,    WHOLE},
    [VECTOR_OR]             = {A64_VORR,   A64_VORR,    WHOLE},
    [VECTOR_XOR]            = {A64_VEOR,   A64_VEOR,    WHOLE},
    [VECTOR_AND_NOT]        = {A64_VBIC,   A64_VBIC,    WHOLE},
    [VECTOR_ADD]            = {A64_VADD,   A64_VFADD,   0},
    [VECTOR_SUB]            = {A64_VSUB,   A64_VFSUB,   0},
    [VECTOR_EQUAL]          = {A64_VCMEQ,  A64_VFCMEQ,  0},
    [VECTOR_SHUFFLE]        = {A64_VTBL,   0,           WHOLE},
    [VECTOR_GREATER]        = {A64_VCMGT,  A64_VFCMGT,  SIGNED},
    [VECTOR_GREATER_EQUAL]  = {A64_VCMGE,  A64_VFCMGE,  SIGNED},
    [VECTOR_MUL]            = {A64_VMUL,   A64_VFMUL,   NARROW},
    [VECTOR_MULTIPLY_ADD]   = {0,          A64_VFMLA,   0},
    [VECTOR_DIV]            = {0,          A64_VFDIV,   0},
    [VECTOR_SQRT]           = {0,          A64_VFSQRT,  0},
    [VECTOR_MIN]            = {A64_VSMIN,  0,           SIGNED | NARROW},
    [VECTOR_MAX]            = {A64_VSMAX,  0,           SIGNED | NARROW},
    [VECTOR_ADD_SATURATING] = {A64_VSQADD, 0,           SIGNED},
    [VECTOR_SUB_SATURATING] = {A64_VSQSUB, 0,           SIGNED},
    [VECTOR_ROUND]          = {0,          A64_VFRINTN, 0},
};
/* clang-format on */

static uint32_t size_of(Lane lane)
{
    return __builtin_ctz(lane_bytes(lane));
}

uint32_t arch_vector_bytes(void)
{
    return instruction_set_is_allowed(ISA_BASE) ? VECTOR_BYTES : 0;
}

bool arch_has_vector_op(VectorOp op, Lane lane)
{
    if (op < VECTOR_AND)
        return true;
    if (lane_is_float(lane))
        return operations[op].for_floats;
    switch (op) {
    case VECTOR_SHL:
    case VECTOR_SHR:
    case VECTOR_SAR: return true;
    case VECTOR_SHUFFLE: return size_of(lane) == BYTES_1;
    case VECTOR_PACK: return size_of(lane) > BYTES_1;
    case VECTOR_INT_TO_FLOAT: return size_of(lane) >= BYTES_4;
    case VECTOR_WIDEN_LOW:
    case VECTOR_WIDEN_HIGH: return size_of(lane) < BYTES_8;
    default: return operations[op].for_integers && (size_of(lane) < BYTES_8 || !(operations[op].traits & NARROW));
    }
}

/* Each lane's top bit goes to its bottom. Then neighbours join, until each half has its bits in its first byte. */
static void mask(Assembler *as, Reg to, Reg vector, uint32_t size)
{
    a64_simd_shift(as, A64_VSSHR | A64_UNSIGNED, size, V31, vector, (8u << size) - 1);
    uint32_t gathered = 1;
    for (; size < BYTES_8; size++, gathered *= 2)
        a64_simd_shift(as, A64_VSSRA | A64_UNSIGNED, size + 1, V31, V31, (8u << size) - gathered);
    a64_simd_copy(as, A64_UMOV, BYTES_1, X14, V31, 0);
    a64_simd_copy(as, A64_UMOV, BYTES_1, X15, V31, VECTOR_BYTES / 2);
    a64_alu_shifted(as, A64_ORR, WIDTH_32, to, X14, X15, SHIFT_LSL, gathered);
}

/* By a register, a shift to the right is one to the left by the negated count. */
static void shift(Emitter *e, VectorOp op, uint32_t size, Reg to, Reg vector, Place count)
{
    uint32_t sign = op == VECTOR_SHR ? A64_UNSIGNED : 0;
    if (count.kind == PLACE_CONSTANT) {
        SimdShiftOp by_constant = op == VECTOR_SHL || count.value == 0 ? A64_VSHL : A64_VSSHR | sign;
        a64_simd_shift(&e->as, by_constant, size, to, vector, (uint32_t)count.value);
        return;
    }
    a64_alu(&e->as, op == VECTOR_SHL ? A64_ADD : A64_SUB, WIDTH_32, X14, ZR, emit_in_reg(e, count, X14));
    a64_simd_copy(&e->as, A64_DUP, BYTES_1, V30, X14, 0);
    a64_simd(&e->as, A64_VSSHL | sign, size, to, vector, V30);
}

static void by_table(Assembler *as, const Ins *ins, Reg to, Reg a, Reg b)
{
    static const SimdOp roundings[] = {
        [ROUND_NEAREST_EVEN] = A64_VFRINTN,
        [ROUND_DOWN] = A64_VFRINTM,
        [ROUND_UP] = A64_VFRINTP,
        [ROUND_TO_ZERO] = A64_VFRINTZ,
    };
    VectorOp op = ins->vector_op;
    Lane lane = ins->lane;
    uint8_t traits = operations[op].traits;
    if (traits & WHOLE)
        a64_simd(as, operations[op].for_integers, 0, to, a, b);
    else if (lane_is_float(lane))
        a64_simd(as, op == VECTOR_ROUND ? roundings[ins->immediate] : operations[op].for_floats, lane == LANE_F64, to,
                 a, b);
    else
        a64_simd(as, operations[op].for_integers | (traits & SIGNED && lane_is_unsigned(lane) ? A64_UNSIGNED : 0),
                 size_of(lane), to, a, b);
}

/* FMLA adds to its target, and serves for scalars too. */
static void multiply_add(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    arch_emit_load(e, V31, args[2]);
    Reg a = emit_in_reg(e, args[0], V30), b = emit_in_reg(e, args[1], V29);
    a64_simd(&e->as, A64_VFMLA, ins->lane == LANE_F64, V31, a, b);
    emit_set_result(e, result, V31);
}

static void insert(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg element = emit_in_reg(e, args[1], X15), to = result_reg(result, V31);
    to = to == element ? V31 : to;
    arch_emit_load(e, to, args[0]);
    a64_simd_copy(&e->as, a64_is_float(element) ? A64_INS_LANE : A64_INS, size_of(ins->lane), to, element,
                  ins->immediate);
    emit_set_result(e, result, to);
}

static void operate(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    VectorOp op = ins->vector_op;
    uint32_t size = size_of(ins->lane), sign = lane_is_unsigned(ins->lane) ? A64_UNSIGNED : 0;
    Reg to = result_reg(result, ins->type == IR_V128 ? V31 : X14);
    Reg a = emit_in_reg(e, args[0], args[0].type == IR_V128 ? V31 : X14);
    Reg b = ins->arg_count > 1 && args[1].type == IR_V128 ? emit_in_reg(e, args[1], V30) : V0;
    switch (op) {
    case VECTOR_SPLAT: a64_simd_copy(as, a64_is_float(a) ? A64_DUP_LANE : A64_DUP, size, to, a, 0); break;
    case VECTOR_PAIR:
        a64_move(as, WIDTH_64, to, a);
        a64_simd_copy(as, A64_INS, BYTES_8, to, emit_in_reg(e, args[1], X15), 1);
        break;
    case VECTOR_EXTRACT:
        a64_simd_copy(as, a64_is_float(to) ? A64_DUP_SCALAR : A64_UMOV, size, to, a, ins->immediate);
        break;
    case VECTOR_MASK: mask(as, to, a, size); break;
    case VECTOR_SHL:
    case VECTOR_SHR:
    case VECTOR_SAR: shift(e, op, size, to, a, args[1]); break;
    case VECTOR_WIDEN_LOW: a64_simd_shift(as, A64_VSSHLL | sign, size, to, a, 0); break;
    case VECTOR_WIDEN_HIGH: a64_simd_shift(as, A64_VSSHLL2 | sign, size, to, a, 0); break;
    case VECTOR_PACK: a64_simd(as, A64_VUZP1, size - 1, to, a, b); break;
    case VECTOR_INT_TO_FLOAT: a64_simd(as, A64_VSCVTF | sign, size == BYTES_8, to, a, V0); break;
    default: by_table(as, ins, to, a, b); break;
    }
    emit_set_result(e, result, to);
}

static void first(Emitter *e, const Ins *ins UNUSED, Place result, const Place *args)
{
    Reg to = result_reg(result, V31);
    arch_emit_load(e, to, args[0]);
    emit_set_result(e, result, to);
}

void a64_lower_vector(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Lowering *lowering = operate;
    if (ins->vector_op >= VECTOR_OP_COUNT)
        lowering = ins->type == IR_V128 ? a64_lower_simd_instruction : a64_lower_named_instruction;
    else if (ins->vector_op == VECTOR_MULTIPLY_ADD)
        lowering = multiply_add;
    else if (ins->vector_op == VECTOR_INSERT)
        lowering = insert;
    else if (ins->vector_op == VECTOR_FIRST)
        lowering = first;
    lowering(e, ins, result, args);
}
