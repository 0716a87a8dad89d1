/* vm/jit/opt/range.c - interval analysis: signed bounds on an integer, from the instructions that compute it.
 *
 * range_of follows a value's operands back a few levels, and combines their intervals: `x & 255` lies in [0, 255], a
 * length in [0, Array.MaxLength], a sum between the sums of the bounds. An operation that might wrap gives the whole
 * range of its type. There is no fixed point: a cycle of phis just runs out of depth, and gets the whole range too.
 *
 * The result ignores branches and checks, and therefore holds wherever the value is used. Bounds that hold only after a
 * test, or that relate two values, are the job of checks.c. */
#include "vm/jit/opt/passes.h"

/* How many definitions are followed back. A phi halves what is left, because it has several operands to follow. */
enum { MAX_DEPTH = 4, MAX_PHI_OPERANDS = 6 };

enum { MAX_ARRAY_LENGTH = 0x7FFFFFC7 }; /* Array.MaxLength */

Range range_of_type(IrType type)
{
    return type_bits(type) == 32 ? (Range){INT32_MIN, INT32_MAX} : (Range){INT64_MIN, INT64_MAX};
}

static Range range_of_storage(Storage storage)
{
    switch (storage) {
    case STORAGE_I8: return (Range){INT8_MIN, INT8_MAX};
    case STORAGE_U8: return (Range){0, UINT8_MAX};
    case STORAGE_I16: return (Range){INT16_MIN, INT16_MAX};
    case STORAGE_U16: return (Range){0, UINT16_MAX};
    default: return range_of_type(ir_storage_type(storage));
    }
}

static bool is_within(Range inner, Range outer)
{
    return inner.low >= outer.low && inner.high <= outer.high;
}

static Range range_union(Range a, Range b)
{
    return (Range){MIN(a.low, b.low), MAX(a.high, b.high)};
}

bool range_of_arithmetic(IrOp op, IrType type, Range a, Range b, Range *result)
{
    bool wraps;
    if (op == IR_ADD) {
        wraps =
            __builtin_add_overflow(a.low, b.low, &result->low) || __builtin_add_overflow(a.high, b.high, &result->high);
    } else if (op == IR_SUB) {
        wraps =
            __builtin_sub_overflow(a.low, b.high, &result->low) || __builtin_sub_overflow(a.high, b.low, &result->high);
    } else {
        int64_t p, q, r, s;
        if (__builtin_mul_overflow(a.low, b.low, &p) || __builtin_mul_overflow(a.low, b.high, &q) ||
            __builtin_mul_overflow(a.high, b.low, &r) || __builtin_mul_overflow(a.high, b.high, &s))
            return false;
        *result = range_union((Range){MIN(p, q), MAX(p, q)}, (Range){MIN(r, s), MAX(r, s)});
        wraps = false;
    }
    return !wraps && is_within(*result, range_of_type(type));
}

static Range find_range(const Ins *value, uint32_t depth);

/* For a constant count. A logical shift right turns a negative number into a large positive one. */
static Range range_of_shift(const Ins *ins, Range a, uint32_t count)
{
    Range result, all = range_of_type(ins->type);
    if (ins->op == IR_SHL) {
        bool fits =
            count < 63 && range_of_arithmetic(IR_MUL, ins->type, a, (Range){1LL << count, 1LL << count}, &result);
        return fits ? result : all;
    }
    if (ins->op == IR_SAR || a.low >= 0)
        return (Range){a.low >> count, a.high >> count};
    return count ? (Range){0, all.high >> (count - 1)} : all;
}

static Range range_of_binary(const Ins *ins, uint32_t depth)
{
    Range a = find_range(ins->args[0], depth), b = find_range(ins->args[1], depth);
    Range result, all = range_of_type(ins->type);
    bool is_non_negative = a.low >= 0 || ins->flags & IR_UNSIGNED;
    switch (ins->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_MUL: return range_of_arithmetic(ins->op, ins->type, a, b, &result) ? result : all;
    case IR_DIV: return a.low >= 0 && b.low > 0 ? (Range){a.low / b.high, a.high / b.low} : all;
    case IR_REM: return b.low >= 0 && b.high > 0 ? (Range){is_non_negative ? 0 : 1 - b.high, b.high - 1} : all;
    case IR_AND:
        if (a.low < 0 && b.low < 0)
            return all;
        return (Range){0, MIN(a.low < 0 ? INT64_MAX : a.high, b.low < 0 ? INT64_MAX : b.high)};
    case IR_OR:
    case IR_XOR:
        if (a.low < 0 || b.low < 0)
            return all;
        return (Range){0, (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)(a.high | b.high | 1)))};
    case IR_SHL:
    case IR_SAR:
    case IR_SHR:
        if (b.low == b.high)
            return range_of_shift(ins, a, (uint32_t)b.low & (type_bits(ins->type) - 1));
        return ins->op != IR_SHL && a.low >= 0 ? (Range){0, a.high} : all;
    default: return all;
    }
}

/* For a PHI or a SELECT: the union of its operands from `first` on. */
static Range range_of_choice(const Ins *ins, uint32_t first, uint32_t depth)
{
    Range all = range_of_type(ins->type);
    if (ins->arg_count == 0 || ins->arg_count > MAX_PHI_OPERANDS)
        return all;
    Range result = find_range(ins->args[first], depth);
    for (uint32_t i = first + 1; i < ins->arg_count && !is_within(all, result); i++)
        result = range_union(result, find_range(ins->args[i], depth));
    return result;
}

static Range find_range(const Ins *value, uint32_t depth)
{
    while (value->forward)
        value = value->forward;
    if (value->op == IR_CONST)
        return (Range){value->value, value->value};
    Range all = range_of_type(value->type), operand, limit;
    if (value->flags & IR_NON_NEGATIVE)
        all.low = 0;
    /* An invariant, non-negative load from an object is the length of an array or a string. */
    if (all.low == 0 && value->op == IR_LOAD && value->flags & IR_INVARIANT && value->args[0]->type == IR_REF)
        all.high = MAX_ARRAY_LENGTH;
    if (depth == 0 || ir_is_gc(value->type) || all.low == 0)
        return all;
    switch (value->op) {
    case IR_LOAD: return range_of_storage(value->storage);
    case IR_COMPARE: return (Range){0, 1};
    case IR_LEADING_ZEROS:
    case IR_TRAILING_ZEROS:
    case IR_POP_COUNT: return (Range){0, type_bits(value->type)};
    case IR_NARROW:
    case IR_TRUNCATE:
        operand = find_range(value->args[0], depth - 1);
        limit = value->op == IR_NARROW ? range_of_storage(value->storage) : all;
        return is_within(operand, limit) ? operand : limit;
    case IR_WIDEN:
        operand = find_range(value->args[0], depth);
        return value->flags & IR_UNSIGNED && operand.low < 0 ? (Range){0, UINT32_MAX} : operand;
    case IR_PHI: return range_of_choice(value, 0, depth / 2);
    case IR_SELECT: return range_of_choice(value, 2, depth - 1);
    default: return value->op >= IR_ADD && value->op <= IR_SHR ? range_of_binary(value, depth - 1) : all;
    }
}

Range range_of(const Ins *value)
{
    return find_range(value, MAX_DEPTH);
}

bool value_is_non_null(const Ins *value)
{
    if (value->op == IR_CONST)
        return value->flags & IR_NON_NULL && value->value;
    return value->flags & IR_NON_NULL || value->op == IR_NEW_OBJECT || value->op == IR_NEW_VECTOR;
}

/* Whether every `a` is below every `b`, none is, or neither: 1, 0 or -1. */
static int32_t decide_less(Range a, Range b)
{
    return a.high < b.low ? 1 : a.low >= b.high ? 0 : -1;
}

int32_t range_decide(Condition condition, const Ins *a, const Ins *b)
{
    int32_t outcome = ir_decide(condition, a, b);
    if (outcome >= 0 || ir_is_float(a->type))
        return outcome;
    if (condition <= COND_NE && ins_is_constant(b, 0) && value_is_non_null(a))
        return condition == COND_NE;
    if (ir_is_gc(a->type) || ir_is_gc(b->type))
        return -1;
    Range x = range_of(a), y = range_of(b);
    if (condition >= COND_ULT) { /* the same as the signed test, if neither is negative */
        if (x.low < 0 || y.low < 0)
            return -1;
        condition -= COND_ULT - COND_LT;
    }
    /* Each odd condition is the negation of the one before it. */
    switch (condition & ~1U) {
    case COND_EQ: outcome = x.high < y.low || y.high < x.low ? 0 : -1; break;
    case COND_LT: outcome = decide_less(x, y); break;
    default: outcome = decide_less(y, x); break;
    }
    return outcome < 0 ? -1 : outcome ^ (int32_t)(condition & 1);
}
