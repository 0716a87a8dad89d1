/* vm/jit/import/arithmetic.c - arithmetic and comparisons (ECMA-335 III.1.5). */
#include <math.h>

#include "vm/jit/import/arithmetic.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"

static Ins *widen(Importer *im, Ins *value, IrType type, bool is_unsigned)
{
    if (value->type == IR_I32 && type == IR_I64 && is_unsigned)
        return build_unary(im, IR_WIDEN, IR_I64, value, IR_UNSIGNED);
    return ir_is_gc(value->type) && type == IR_WORD ? value : build_convert(im, value, type);
}

/* Brings both operands to the wider of their types, which is a word if either is a pointer. Pointers stay as they are.
 */
static IrType unify(Importer *im, Ins **a, Ins **b, bool is_unsigned)
{
    IrType type = MAX((*a)->type, (*b)->type);
    if (ir_is_gc(type))
        type = IR_WORD;
    *a = widen(im, *a, type, is_unsigned);
    *b = widen(im, *b, type, is_unsigned);
    return type;
}

static void check_division(Importer *im, Ins *a, Ins *b, bool is_unsigned)
{
    IrType type = b->type;
    Ins *zero = ir_const(im->jit, type, 0);
    build_check(im, COND_EQ, b, zero, ERR_DIVIDE_BY_ZERO);
    Ins *lowest = ir_const(im->jit, type, type == IR_I32 ? INT32_MIN : INT64_MIN);
    if (is_unsigned || (b->op == IR_CONST && b->value != -1) || a->flags & IR_NON_NEGATIVE ||
        ir_decide(COND_EQ, a, lowest) == 0)
        return;
    if (im->jit->optimizing) {
        Block *negates = build_new_block(im, true), *done = build_new_block(im, false);
        build_branch_to(im, COND_EQ, b, ir_const(im->jit, type, -1), negates);
        build_jump(im, done);
        build_begin(im, negates);
        build_check(im, COND_EQ, a, lowest, ERR_OVERFLOW);
        build_jump(im, done);
        build_begin(im, done);
        return;
    }
    /* Zero only for the lowest integer divided by -1. */
    Ins *both = build_binary(im, IR_OR, type, build_binary(im, IR_XOR, type, a, lowest, 0),
                             build_unary(im, IR_NOT, type, b, 0), 0);
    build_check(im, COND_EQ, both, zero, ERR_OVERFLOW);
}

static Ins *shift(Importer *im, IrOp op, Ins *a, Ins *count)
{
    if (ir_is_gc(a->type) || ir_is_float(a->type))
        a = build_convert(im, a, IR_WORD);
    return build_binary(im, op, a->type, a, build_convert(im, count, IR_I32), 0);
}

static Ins *binary(Importer *im, IrOp op, bool is_unsigned, Ins *a, Ins *b)
{
    bool checked = op >= IR_ADD_CHECKED && op <= IR_MUL_CHECKED;
    IrType type = unify(im, &a, &b, is_unsigned && checked);
    if (ir_is_float(type)) {
        if (op > IR_REM || is_unsigned)
            import_invalid(im, "the operation is for integers only");
        if (op == IR_REM) { /* it is exact, so the double one serves for singles */
            a = build_convert(im, a, IR_F64);
            b = build_convert(im, b, IR_F64);
            return build_convert(im, build_helper(im, HELPER_REMAINDER_F64, IR_F64, ARGS(a, b)), type);
        }
        return build_binary(im, op, type, a, b, 0);
    }
    bool adds = op == IR_ADD || op == IR_ADD_CHECKED, subtracts = op == IR_SUB || op == IR_SUB_CHECKED;
    bool a_points = ir_is_gc(a->type), b_points = ir_is_gc(b->type);
    if ((adds && a_points != b_points) || (subtracts && a_points && !b_points)) {
        type = IR_BYREF;
    } else if (!subtracts) {
        a = build_convert(im, a, type);
        b = build_convert(im, b, type);
    }
    if (op == IR_DIV || op == IR_REM)
        check_division(im, a, b, is_unsigned);
    return build_binary(im, op, type, a, b, is_unsigned ? IR_UNSIGNED : 0);
}

void arithmetic_binary(Importer *im)
{
    static const struct Operation {
        uint8_t op;
        bool is_unsigned;
    } plain[] = {{IR_ADD, false}, {IR_SUB, false}, {IR_MUL, false}, {IR_DIV, false}, {IR_DIV, true},
                 {IR_REM, false}, {IR_REM, true},  {IR_AND, false}, {IR_OR, false},  {IR_XOR, false},
                 {IR_SHL, false}, {IR_SAR, false}, {IR_SHR, false}},
      checked[] = {{IR_ADD_CHECKED, false}, {IR_ADD_CHECKED, true},  {IR_MUL_CHECKED, false},
                   {IR_MUL_CHECKED, true},  {IR_SUB_CHECKED, false}, {IR_SUB_CHECKED, true}};
    Opcode opcode = im->cil.op;
    struct Operation operation = opcode >= CIL_ADD_OVF ? checked[opcode - CIL_ADD_OVF] : plain[opcode - CIL_ADD];
    Ins *b = import_pop_scalar(im);
    Ins *a = import_pop_scalar(im);
    bool shifts = opcode >= CIL_SHL && opcode <= CIL_SHR_UN;
    import_push(im,
                scalar(shifts ? shift(im, operation.op, a, b) : binary(im, operation.op, operation.is_unsigned, a, b)));
}

void arithmetic_unary(Importer *im)
{
    Ins *a = import_pop_scalar(im);
    if (ir_is_gc(a->type))
        a = build_convert(im, a, IR_WORD);
    if (im->cil.op != CIL_NEG && ir_is_float(a->type) != (im->cil.op == CIL_CKFINITE))
        import_invalid(im, "the operand is of the wrong type");
    if (im->cil.op == CIL_CKFINITE)
        build_check(im, COND_UGE, build_unary(im, IR_ABS, a->type, a, 0), build_float(im, a->type, INFINITY),
                    ERR_OVERFLOW);
    else
        a = build_unary(im, im->cil.op == CIL_NEG ? IR_NEG : IR_NOT, a->type, a, 0);
    import_push(im, scalar(a));
}

/* Pops a value that is only to be compared with null, and gives one that is zero just when it is null. */
static Ins *pop_for_null_test(Importer *im)
{
    Value top = *import_peek(im, 1);
    if (top.kind != VALUE_BOX && top.kind != VALUE_TYPE && top.kind != VALUE_TYPE_OF)
        return import_pop_scalar(im);
    im->depth--;
    if (top.kind == VALUE_BOX && type_is_nullable(top.type))
        return memory_load_scalar(im, memory_at(top.ins, 0, 0), STORAGE_U8); /* hasValue */
    return build_int(im, 1);
}

static Condition condition_of(Opcode op)
{
    static const uint8_t branches[] = {COND_EQ, COND_NE, COND_EQ,  COND_GE,  COND_GT,  COND_LE,
                                       COND_LT, COND_NE, COND_UGE, COND_UGT, COND_ULE, COND_ULT};
    static const uint8_t comparisons[] = {COND_EQ, COND_GT, COND_UGT, COND_LT, COND_ULT};
    return op >= CIL_CEQ ? comparisons[op - CIL_CEQ] : branches[op - CIL_BRFALSE];
}

static bool is_null_constant(Value value)
{
    return value.kind == VALUE_SCALAR && value.ins->op == IR_CONST && value.ins->type == IR_REF && !value.ins->value;
}

void arithmetic_compare(Importer *im)
{
    Opcode op = im->cil.op;
    Condition condition = condition_of(op);
    Ins *a, *b;
    if (op <= CIL_BRTRUE || is_null_constant(*import_peek(im, 1))) {
        im->depth -= op > CIL_BRTRUE;
        a = pop_for_null_test(im);
        b = ir_const(im->jit, a->type, 0);
        if (ir_is_float(a->type))
            import_invalid(im, "a floating-point number is tested for null");
    } else {
        b = import_pop_scalar(im);
        a = import_pop_scalar(im);
        unify(im, &a, &b, op < CIL_CEQ && (condition == COND_NE || condition >= COND_ULT));
    }
    if (condition == COND_UGT && b->op == IR_CONST && !b->value && !ir_is_float(b->type))
        condition = COND_NE;
    if (op < CIL_CEQ)
        flow_branch(im, condition, a, b);
    else
        import_push(im, scalar(build_compare(im, condition, a, b)));
}
