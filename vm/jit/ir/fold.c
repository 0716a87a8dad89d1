/* vm/jit/ir/fold.c - evaluates instructions whose operands are constants. */
#include <math.h>

#include "vm/jit/ir/compilation.h"

static double float_value(const Ins *constant)
{
    if (constant->type == IR_F64) {
        double wide;
        memcpy(&wide, &constant->value, sizeof wide);
        return wide;
    }
    float narrow;
    uint32_t bits = (uint32_t)constant->value;
    memcpy(&narrow, &bits, sizeof narrow);
    return narrow;
}

/* A double holds every float's sum, difference, product and quotient closely enough that rounding twice is exact. */
static Ins *float_const(Jit *jit, IrType type, double value)
{
    if (type == IR_F64) {
        int64_t bits;
        memcpy(&bits, &value, sizeof bits);
        return ir_const(jit, type, bits);
    }
    float narrow = (float)value;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return ir_const(jit, type, bits);
}

static uint64_t unsigned_value(const Ins *constant)
{
    return constant->type == IR_I32 ? (uint32_t)constant->value : (uint64_t)constant->value;
}

static bool holds(Condition condition, bool less, bool equal)
{
    switch (condition) {
    case COND_EQ: return equal;
    case COND_NE: return !equal;
    case COND_LT:
    case COND_ULT: return less;
    case COND_GE:
    case COND_UGE: return !less;
    case COND_GT:
    case COND_UGT: return !less && !equal;
    default: return less || equal;
    }
}

static bool compare_constants(Condition condition, const Ins *a, const Ins *b)
{
    if (ir_is_float(a->type)) {
        double x = float_value(a), y = float_value(b);
        if (isunordered(x, y))
            return condition == COND_NE || condition >= COND_ULT;
        return holds(condition, x < y, x == y);
    }
    bool less = condition >= COND_ULT ? unsigned_value(a) < unsigned_value(b) : a->value < b->value;
    return holds(condition, less, a->value == b->value);
}

static int32_t compare_with_zero(Condition condition, const Ins *a)
{
    if (condition == COND_ULT || condition == COND_UGE)
        return condition == COND_UGE;
    if (a->flags & IR_NON_NULL && (condition <= COND_NE || condition >= COND_ULT))
        return holds(condition, false, false);
    if (a->flags & IR_NON_NEGATIVE && (condition == COND_LT || condition == COND_GE))
        return condition == COND_GE;
    return -1;
}

int32_t ir_decide(Condition condition, const Ins *a, const Ins *b)
{
    if (a->op == IR_CONST && b->op == IR_CONST)
        return compare_constants(condition, a, b);
    if (ir_is_float(a->type))
        return -1;
    if (a == b)
        return holds(condition, false, true);
    if (b->op == IR_CONST && b->value == 0)
        return compare_with_zero(condition, a);
    if (a->op == IR_CONST && a->value == 0)
        return compare_with_zero(ir_swap(condition), b);
    return -1;
}

static Ins *fold_float(Jit *jit, const Ins *ins)
{
    double a = float_value(ins->args[0]);
    double b = ins->arg_count > 1 ? float_value(ins->args[1]) : 0;
    if (isnan(a) || isnan(b))
        return NULL; /* the payload of a NaN depends on the processor */
    switch (ins->op) {
    case IR_ADD: return float_const(jit, ins->type, a + b);
    case IR_SUB: return float_const(jit, ins->type, a - b);
    case IR_MUL: return float_const(jit, ins->type, a * b);
    case IR_DIV: return float_const(jit, ins->type, a / b);
    case IR_NEG: return float_const(jit, ins->type, -a);
    case IR_ABS: return float_const(jit, ins->type, fabs(a));
    case IR_FLOAT_TO_FLOAT: return float_const(jit, ins->type, a);
    case IR_FLOAT_TO_INT: return fabs(a) < INT32_MAX ? ir_const(jit, ins->type, (int64_t)a) : NULL;
    default: return NULL;
    }
}

static bool fold_checked(const Ins *ins, int64_t *result)
{
    const Ins *x = ins->args[0], *y = ins->args[1];
    if (ins->flags & IR_UNSIGNED) {
        uint64_t a = unsigned_value(x), b = unsigned_value(y), exact;
        bool overflow = ins->op == IR_ADD_CHECKED   ? __builtin_add_overflow(a, b, &exact)
                        : ins->op == IR_SUB_CHECKED ? __builtin_sub_overflow(a, b, &exact)
                                                    : __builtin_mul_overflow(a, b, &exact);
        *result = (int64_t)exact;
        return !overflow && (ins->type != IR_I32 || exact <= UINT32_MAX);
    }
    bool overflow = ins->op == IR_ADD_CHECKED   ? __builtin_add_overflow(x->value, y->value, result)
                    : ins->op == IR_SUB_CHECKED ? __builtin_sub_overflow(x->value, y->value, result)
                                                : __builtin_mul_overflow(x->value, y->value, result);
    return !overflow && (ins->type != IR_I32 || fits_int32(*result));
}

static bool fold_division(const Ins *ins, int64_t *result)
{
    const Ins *x = ins->args[0], *y = ins->args[1];
    if (y->value == 0)
        return false;
    if (ins->flags & IR_UNSIGNED) {
        uint64_t a = unsigned_value(x), b = unsigned_value(y);
        *result = (int64_t)(ins->op == IR_DIV ? a / b : a % b);
        return true;
    }
    if (y->value == -1 && x->value == INT64_MIN)
        return false;
    *result = ins->op == IR_DIV ? x->value / y->value : x->value % y->value;
    return true;
}

static int64_t narrow(int64_t value, Storage storage)
{
    uint32_t unused_bits = 64 - 8 * storage_size(storage);
    uint64_t high = (uint64_t)value << unused_bits;
    return storage == STORAGE_U8 || storage == STORAGE_U16 ? (int64_t)(high >> unused_bits)
                                                           : (int64_t)high >> unused_bits;
}

static Ins *fold_integer(Jit *jit, const Ins *ins)
{
    const Ins *first = ins->args[0];
    uint32_t width = 8 * storage_size(ir_type_storage(first->type));
    uint64_t a = unsigned_value(first);
    uint64_t b = ins->arg_count > 1 ? unsigned_value(ins->args[1]) : 0;
    uint32_t shift = (uint32_t)b & (width - 1);
    uint64_t result;
    int64_t checked;
    switch (ins->op) {
    case IR_ADD: result = a + b; break;
    case IR_SUB: result = a - b; break;
    case IR_MUL: result = a * b; break;
    case IR_AND: result = a & b; break;
    case IR_OR: result = a | b; break;
    case IR_XOR: result = a ^ b; break;
    case IR_NEG: result = -a; break;
    case IR_NOT: result = ~a; break;
    case IR_SHL: result = a << shift; break;
    case IR_SHR: result = a >> shift; break;
    case IR_SAR: result = (uint64_t)(first->value >> shift); break;
    case IR_ROTATE_LEFT: result = shift ? a << shift | a >> (width - shift) : a; break;
    case IR_LEADING_ZEROS: result = a ? (uint32_t)__builtin_clzll(a) - (64 - width) : width; break;
    case IR_TRAILING_ZEROS: result = a ? (uint32_t)__builtin_ctzll(a) : width; break;
    case IR_POP_COUNT: result = (uint32_t)__builtin_popcountll(a); break;
    case IR_BYTE_SWAP: result = __builtin_bswap64(a) >> (64 - width); break;
    case IR_NARROW: result = (uint64_t)narrow(first->value, ins->storage); break;
    case IR_WIDEN: result = ins->flags & IR_UNSIGNED ? a : (uint64_t)first->value; break;
    case IR_TRUNCATE:
    case IR_BIT_CAST:
    case IR_RETYPE: result = a; break;
    case IR_INT_TO_FLOAT:
        return float_const(jit, ins->type, ins->type == IR_F32 ? (float)first->value : (double)first->value);
    case IR_DIV:
    case IR_REM: return fold_division(ins, &checked) ? ir_const(jit, ins->type, checked) : NULL;
    case IR_ADD_CHECKED:
    case IR_SUB_CHECKED:
    case IR_MUL_CHECKED: return fold_checked(ins, &checked) ? ir_const(jit, ins->type, checked) : NULL;
    default: return NULL;
    }
    return ir_const(jit, ins->type, (int64_t)result);
}

Ins *ir_fold_constants(Jit *jit, const Ins *ins)
{
    if (ins->op == IR_COMPARE) {
        int32_t outcome = ir_decide(ins->condition, ins->args[0], ins->args[1]);
        return outcome < 0 ? NULL : ir_const(jit, IR_I32, outcome);
    }
    if (ins->op < IR_ADD || ins->op > IR_RETYPE)
        return NULL;
    for (uint32_t i = 0; i < ins->arg_count; i++)
        if (ins->args[i]->op != IR_CONST)
            return NULL;
    if (!ir_is_float(ins->args[0]->type))
        return fold_integer(jit, ins);
    return ins->op == IR_BIT_CAST ? ir_const(jit, ins->type, ins->args[0]->value) : fold_float(jit, ins);
}
