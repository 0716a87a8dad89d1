/* vm/jit/opt/division.c - divides by a constant with a multiplication, after Granlund and Montgomery.
 *
 * With m = floor(2^p / d) + 1, floor(x * m / 2^p) is x / d so long as x times the excess m * d - 2^p is below 2^p. */
#include "arch/arch.h"
#include "vm/jit/opt/passes.h"

typedef struct {
    Jit *jit;
    Ins *at, *dividend;
    uint32_t width;
    uint64_t divisor; /* its magnitude */
    uint32_t bits;    /* the least with divisor <= 2^bits */
} Division;

typedef struct {
    uint64_t multiplier; /* its lowest 64 bits */
    uint64_t excess;
} Reciprocal;

static Reciprocal reciprocal(uint64_t divisor, uint32_t power)
{
    uint64_t quotient = 0, remainder = 1;
    for (uint32_t i = 0; i < power; i++) {
        bool goes = remainder >= divisor - remainder;
        quotient = 2 * quotient + goes;
        remainder = 2 * remainder - (goes ? divisor : 0);
    }
    return (Reciprocal){quotient + 1, divisor - remainder};
}

static Ins *combine(const Division *division, IrOp op, Ins *a, Ins *b)
{
    return ins_insert(division->jit, division->at, op, a->type, a, b);
}

static Ins *shift(const Division *division, IrOp op, Ins *value, uint32_t count)
{
    return count ? ins_insert_with_constant(division->jit, division->at, op, value, count) : value;
}

/* The upper half of the dividend times `multiplier`, shifted right by `count` more. */
static Ins *multiply_high(const Division *division, uint64_t multiplier, bool is_unsigned, uint32_t count)
{
    Jit *jit = division->jit;
    IrOp right = is_unsigned ? IR_SHR : IR_SAR;
    if (division->dividend->type == IR_WORD) {
        Ins *high = ins_insert_with_constant(jit, division->at, IR_MUL_HIGH, division->dividend, (int64_t)multiplier);
        high->flags = is_unsigned ? IR_UNSIGNED : 0;
        return shift(division, right, high, count);
    }
    Ins *wide = ins_insert(jit, division->at, IR_WIDEN, IR_I64, division->dividend, NULL);
    wide->flags = is_unsigned ? IR_UNSIGNED : 0;
    int64_t factor = is_unsigned ? (int64_t)(uint32_t)multiplier : (int32_t)multiplier;
    Ins *product = ins_insert_with_constant(jit, division->at, IR_MUL, wide, factor);
    return ins_insert(jit, division->at, IR_TRUNCATE, IR_I32, shift(division, right, product, 32 + count), NULL);
}

static Ins *unsigned_quotient(const Division *division)
{
    uint32_t count = division->bits - 1;
    if (division->divisor >> count == 2)
        return shift(division, IR_SHR, division->dividend, division->bits);
    Reciprocal near = reciprocal(division->divisor, division->width + count);
    if (near.excess <= 1ULL << count || range_of(division->dividend).low >= 0)
        return multiply_high(division, near.multiplier, true, count);
    /* The multiplier has one bit too many, which is added back without overflowing. */
    Ins *high = multiply_high(division, reciprocal(division->divisor, division->width + count + 1).multiplier, true, 0);
    Ins *half = shift(division, IR_SHR, combine(division, IR_SUB, division->dividend, high), 1);
    return shift(division, IR_SHR, combine(division, IR_ADD, half, high), count);
}

/* By the divisor's magnitude. */
static Ins *signed_quotient(const Division *division)
{
    Ins *dividend = division->dividend, *sign = shift(division, IR_SAR, dividend, division->width - 1), *floored;
    uint32_t bits = division->bits;
    if (division->divisor >> (bits - 1) == 2) {
        Ins *bias = shift(division, IR_SHR, bits == 1 ? dividend : sign, division->width - bits);
        return shift(division, IR_SAR, combine(division, IR_ADD, dividend, bias), bits);
    }
    Reciprocal near = reciprocal(division->divisor, division->width + bits - 2);
    if (near.excess < 1ULL << (bits - 1)) {
        floored = multiply_high(division, near.multiplier, false, bits - 2);
    } else {
        /* This multiplier reads as negative, 2^width too small. */
        uint64_t multiplier = reciprocal(division->divisor, division->width + bits - 1).multiplier;
        floored = combine(division, IR_ADD, multiply_high(division, multiplier, false, 0), dividend);
        floored = shift(division, IR_SAR, floored, bits - 1);
    }
    return combine(division, IR_SUB, floored, sign);
}

static bool expand(Jit *jit, Ins *ins)
{
    bool is_unsigned = ins->flags & IR_UNSIGNED;
    int64_t constant = ins->args[1]->value;
    Division division = {jit, ins, ins_current(ins->args[0]), type_bits(ins->type), (uint64_t)constant, 0};
    if (!is_unsigned && constant < 0)
        division.divisor = -division.divisor;
    division.divisor &= UINT64_MAX >> (64 - division.width);
    bool can_multiply = division.width < 8 * POINTER_SIZE || (ins->type == IR_WORD && arch_has_op(IR_MUL_HIGH));
    if (division.divisor < 2 || !can_multiply)
        return false;
    division.bits = 64 - (uint32_t)__builtin_clzll(division.divisor - 1);

    Ins *result = is_unsigned ? unsigned_quotient(&division) : signed_quotient(&division);
    if (ins->op == IR_REM) {
        Ins *multiple = ins_insert_with_constant(jit, ins, IR_MUL, result, (int64_t)division.divisor);
        result = combine(&division, IR_SUB, division.dividend, multiple);
    } else if (!is_unsigned && constant < 0) {
        result = combine(&division, IR_NEG, result, NULL);
    }
    ins_replace(ins, result);
    return true;
}

bool expand_divisions(Jit *jit)
{
    bool changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            if ((ins->op == IR_DIV || ins->op == IR_REM) && !ir_is_float(ins->type) && ins->args[1]->op == IR_CONST)
                changed |= expand(jit, ins);
    if (changed)
        graph_update_operands(jit);
    return changed;
}
