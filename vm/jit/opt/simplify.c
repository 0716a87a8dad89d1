/* vm/jit/opt/simplify.c - constant folding and algebra, one instruction at a time.
 *
 * Each rule returns NULL if it does not apply, the instruction itself if it has changed it, or else its replacement.
 * Constants go on the right, so the rules look for them only there. */
#include "vm/jit/opt/passes.h"
#include "vm/jit/opt/vectors.h"
#include "vm/types/known.h"

/* An access through null must still fault within the first page after an offset has been folded into it. */
enum { MAX_FAULTING_OFFSET = 1024 };

static bool is_op_with_constant(const Ins *ins, IrOp op)
{
    return ins->op == op && ins->args[1]->op == IR_CONST;
}

static Ins *operand(const Ins *ins, uint32_t index)
{
    return ins_current(ins->args[index]);
}

static Ins *rewrite(Ins *ins, IrOp op, Ins *a, Ins *b)
{
    ins->op = op;
    ins->args[0] = a;
    ins->arg_count = b ? 2 : 1;
    if (b)
        ins->args[1] = b;
    return ins;
}

/* Replaces `ins` with `value`. If one is a reference or a byref and the other is not, a RETYPE stays between them, so
 * that the collector sees the same values as before. */
static Ins *stand_in(Ins *ins, Ins *value)
{
    if (value->type == ins->type || value->op == IR_SLOT_ADDRESS)
        return value;
    ins->offset = ins->scale = 0;
    return rewrite(ins, IR_RETYPE, value, NULL);
}

static uint64_t unsigned_value(const Ins *constant)
{
    return constant->type == IR_I32 ? (uint32_t)constant->value : (uint64_t)constant->value;
}

static bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

/* ---- Arithmetic ---- */

static Ins *simplify_add(Jit *jit, Ins *ins, Ins *a, Ins *b)
{
    if (b->op == IR_NEG && !ir_is_gc(ins->type))
        return rewrite(ins, IR_SUB, a, operand(b, 0));
    if (b->op != IR_CONST)
        return NULL;
    if (b->value == 0)
        return stand_in(ins, a);
    if (a->op == IR_SLOT_ADDRESS && fits_int32(b->value) && fits_int32(a->offset + b->value))
        return ir_slot_address(jit, a->slot, a->offset + (int32_t)b->value);
    if (is_op_with_constant(a, IR_ADD) && a->type == ins->type && !ins_depends_on_address(a)) {
        uint64_t sum = (uint64_t)a->args[1]->value + (uint64_t)b->value;
        return rewrite(ins, IR_ADD, operand(a, 0), ir_const(jit, b->type, (int64_t)sum));
    }
    return NULL;
}

static Ins *simplify_subtract(Jit *jit, Ins *ins, Ins *a, Ins *b)
{
    if (a == b)
        return ir_const(jit, ins->type, 0);
    if (b->op == IR_CONST && !ir_is_gc(b->type))
        return rewrite(ins, IR_ADD, a, ir_const(jit, b->type, (int64_t) - (uint64_t)b->value));
    if (ir_is_gc(ins->type) || ir_is_gc(a->type) || ir_is_gc(b->type))
        return NULL;
    if (ins_is_constant(a, 0))
        return rewrite(ins, IR_NEG, b, NULL);
    if (a->op == IR_ADD && !ins_depends_on_address(a))
        return operand(a, 0) == b ? operand(a, 1) : operand(a, 1) == b ? operand(a, 0) : NULL;
    return NULL;
}

static Ins *simplify_multiply(Jit *jit, Ins *ins, Ins *a, Ins *b)
{
    if (b->op != IR_CONST)
        return NULL;
    if (b->value == 0)
        return b;
    if (b->value == -1)
        return rewrite(ins, IR_NEG, a, NULL);
    if (is_power_of_two(unsigned_value(b)))
        return rewrite(ins, IR_SHL, a, ir_const(jit, IR_I32, __builtin_ctzll(unsigned_value(b))));
    return NULL;
}

static Ins *simplify_divide(Jit *jit, Ins *ins, Ins *a, Ins *b)
{
    if (!(ins->flags & IR_UNSIGNED) && range_of(a).low >= 0 && range_of(b).low >= 0) {
        ins->flags |= IR_UNSIGNED;
        return ins;
    }
    if (ins_is_constant(b, 1))
        return ins->op == IR_DIV ? a : ir_const(jit, ins->type, 0);
    if (b->op != IR_CONST || !(ins->flags & IR_UNSIGNED) || !is_power_of_two(unsigned_value(b)))
        return NULL;
    ins->flags = 0;
    if (ins->op == IR_DIV)
        return rewrite(ins, IR_SHR, a, ir_const(jit, IR_I32, __builtin_ctzll(unsigned_value(b))));
    return rewrite(ins, IR_AND, a, ir_const(jit, ins->type, (int64_t)(unsigned_value(b) - 1)));
}

static Ins *simplify_checked(Ins *ins, Ins *a, Ins *b)
{
    IrOp plain = ins->op == IR_ADD_CHECKED ? IR_ADD : ins->op == IR_SUB_CHECKED ? IR_SUB : IR_MUL;
    Range x = range_of(a), y = range_of(b), result;
    if (!range_of_arithmetic(plain, ins->type, x, y, &result))
        return NULL;
    if (ins->flags & IR_UNSIGNED && (x.low < 0 || y.low < 0 || result.low < 0))
        return NULL;
    ins->flags = 0;
    return rewrite(ins, plain, a, b);
}

/* Dividing by a power of two is multiplying by its exact inverse, where both are normal numbers. */
static Ins *simplify_float_divide(Jit *jit, Ins *ins, Ins *a, const Ins *b)
{
    uint32_t fraction_bits = ins->type == IR_F32 ? 23 : 52;
    int64_t bias = ins->type == IR_F32 ? 127 : 1023, exponent = b->value >> fraction_bits;
    if (b->op != IR_CONST || exponent <= 0 || exponent >= 2 * bias || b->value != exponent << fraction_bits)
        return NULL;
    return rewrite(ins, IR_MUL, a, ir_const(jit, ins->type, (2 * bias - exponent) << fraction_bits));
}

/* ---- Bits ---- */

/* The value of which `low | high` are the two halves, as promote.c takes them apart and puts them together. */
static Ins *whole_of_halves(const Ins *low, const Ins *high)
{
    if (low->op != IR_WIDEN || !(low->flags & IR_UNSIGNED) || operand(low, 0)->op != IR_TRUNCATE)
        return NULL;
    if (high->op != IR_SHL || !ins_is_constant(high->args[1], 32) || operand(high, 0)->op != IR_WIDEN)
        return NULL;
    Ins *whole = operand(operand(low, 0), 0), *upper = operand(operand(high, 0), 0);
    if (upper->op != IR_TRUNCATE || whole->type != IR_I64)
        return NULL;
    upper = operand(upper, 0);
    return upper->op == IR_SHR && operand(upper, 0) == whole && ins_is_constant(upper->args[1], 32) ? whole : NULL;
}

static Ins *simplify_rotation(Ins *ins, const Ins *left, const Ins *right)
{
    if (!is_op_with_constant(left, IR_SHL) || !is_op_with_constant(right, IR_SHR) ||
        operand(left, 0) != operand(right, 0) || left->args[1]->value + right->args[1]->value != type_bits(ins->type))
        return NULL;
    return rewrite(ins, IR_ROTATE_LEFT, operand(left, 0), left->args[1]);
}

static Ins *negated_comparison(Jit *jit, Ins *position, const Ins *compare)
{
    Ins *negated = ins_insert(jit, position, IR_COMPARE, IR_I32, operand(compare, 0), operand(compare, 1));
    negated->condition = ir_negate(compare->condition, ir_is_float(compare->args[0]->type));
    return negated;
}

static Ins *simplify_logic(Jit *jit, Ins *ins, Ins *a, Ins *b)
{
    if (ir_is_gc(ins->type) || ir_is_gc(a->type))
        return NULL;
    if (a == b)
        return ins->op == IR_XOR ? ir_const(jit, ins->type, 0) : a;
    if (b->op != IR_CONST) {
        if (ins->op != IR_OR)
            return NULL;
        return whole_of_halves(a, b) ?: simplify_rotation(ins, a, b) ?: simplify_rotation(ins, b, a);
    }
    if (b->value == 0)
        return ins->op == IR_AND ? b : a;
    if (b->value == -1)
        return ins->op == IR_AND ? a : ins->op == IR_OR ? b : rewrite(ins, IR_NOT, a, NULL);
    if (is_op_with_constant(a, ins->op) && !ins_depends_on_address(a)) {
        int64_t x = a->args[1]->value, y = b->value;
        int64_t both = ins->op == IR_AND ? x & y : ins->op == IR_OR ? x | y : x ^ y;
        return rewrite(ins, ins->op, operand(a, 0), ir_const(jit, ins->type, both));
    }
    if (ins->op == IR_XOR && b->value == 1 && a->op == IR_COMPARE)
        return negated_comparison(jit, ins, a);
    if (ins->op == IR_AND && is_power_of_two((uint64_t)b->value + 1)) {
        Range range = range_of(a);
        return range.low >= 0 && range.high <= b->value ? a : NULL;
    }
    return NULL;
}

/* (low | high << count) >> count, where `low` has no bits above the count and `high` loses none. */
static Ins *upper_part(const Ins *merged, int64_t count)
{
    if (merged->op != IR_OR)
        return NULL;
    const Ins *shifted = operand(merged, 1);
    if (shifted->op != IR_SHL || !ins_is_constant(shifted->args[1], count))
        return NULL;
    Range low = range_of(operand(merged, 0)), high = range_of(operand(shifted, 0));
    bool fit =
        low.low >= 0 && low.high >> count == 0 && high.low >= 0 && high.high >> (type_bits(merged->type) - count) == 0;
    return fit && operand(shifted, 0)->type == merged->type ? operand(shifted, 0) : NULL;
}

static Ins *simplify_shift(Jit *jit, Ins *ins, Ins *a, Ins *b)
{
    int64_t mask = type_bits(ins->type) - 1;
    if (is_op_with_constant(b, IR_AND) && (b->args[1]->value & mask) == mask)
        return rewrite(ins, ins->op, a, operand(b, 0));
    if (b->op != IR_CONST)
        return NULL;
    if (b->value & ~mask)
        return rewrite(ins, ins->op, a, ir_const(jit, IR_I32, b->value & mask));
    if (b->value == 0)
        return stand_in(ins, a);
    if (is_op_with_constant(a, ins->op) && (a->args[1]->value & mask) + b->value <= mask && !ins_depends_on_address(a))
        return rewrite(ins, ins->op, operand(a, 0), ir_const(jit, IR_I32, (a->args[1]->value & mask) + b->value));
    if (ins->op != IR_SHR)
        return NULL;
    Range range = range_of(a);
    return range.low >= 0 && range.high >> b->value == 0 ? ir_const(jit, ins->type, 0) : upper_part(a, b->value);
}

/* ---- Conversions ---- */

/* A simpler value with the same lowest `bits`, or NULL. */
static Ins *low_part(const Ins *value, uint32_t bits)
{
    if (value->op == IR_NARROW && 8 * storage_size(value->storage) >= bits)
        return operand(value, 0);
    if (value->op != IR_OR || ins_depends_on_address(value))
        return NULL;
    const Ins *upper = operand(value, 1);
    bool is_above =
        is_op_with_constant(upper, IR_SHL) && (upper->args[1]->value & (type_bits(value->type) - 1)) >= bits;
    return is_above ? operand(value, 0) : NULL;
}

static Ins *simplify_narrow(Ins *ins, Ins *a)
{
    uint32_t bits = 8 * storage_size(ins->storage);
    int64_t low = ins->storage == STORAGE_I8 || ins->storage == STORAGE_I16 ? -(1LL << (bits - 1)) : 0;
    Range range = range_of(a);
    if (range.low >= low && range.high < low + (1LL << bits))
        return a;
    Ins *simpler = low_part(a, bits);
    return simpler ? rewrite(ins, IR_NARROW, simpler, NULL) : NULL;
}

static Ins *simplify_conversion(Jit *jit, Ins *ins, Ins *a)
{
    Ins *simpler;
    switch (ins->op) {
    case IR_NARROW: return simplify_narrow(ins, a);
    case IR_WIDEN:
        if (ins->flags & IR_UNSIGNED || range_of(a).low < 0)
            return NULL;
        ins->flags |= IR_UNSIGNED;
        return ins;
    case IR_TRUNCATE:
        if (a->op == IR_WIDEN)
            return operand(a, 0);
        simpler = low_part(a, 32);
        return simpler ? rewrite(ins, IR_TRUNCATE, simpler, NULL) : NULL;
    case IR_FLOAT_TO_FLOAT:
        if (a->op == IR_FLOAT_TO_FLOAT && a->type == IR_F64 && operand(a, 0)->type == ins->type)
            return operand(a, 0);
        return a->type == ins->type ? a : NULL;
    case IR_RETYPE:
        if (a->op == IR_CONST)
            return ir_const(jit, ins->type, a->value);
        return a->type == ins->type || a->op == IR_SLOT_ADDRESS ? a : NULL;
    default: return a->op == ins->op && operand(a, 0)->type == ins->type ? operand(a, 0) : NULL;
    }
}

/* ---- Tests ---- */

/* The I32 that orders as `wide` does under `condition`, given how the other side was widened. */
static Ins *unwidened(Jit *jit, const Ins *wide, bool with_zeros)
{
    if (wide->op == IR_WIDEN && !!(wide->flags & IR_UNSIGNED) == with_zeros)
        return operand(wide, 0);
    if (wide->op == IR_CONST && wide->value == (with_zeros ? (int64_t)(uint32_t)wide->value : (int32_t)wide->value))
        return ir_const(jit, IR_I32, wide->value);
    if (wide->op == IR_WIDEN && range_of(operand(wide, 0)).low >= 0)
        return operand(wide, 0);
    return NULL;
}

static bool set_test(Ins *ins, Condition condition, Ins *a, Ins *b)
{
    ins->condition = condition;
    ins->args[0] = a;
    ins->args[1] = b;
    return true;
}

/* For the four operations that begin with `a condition b`. */
static bool simplify_test(Jit *jit, Ins *ins)
{
    Ins *a = ins->args[0], *b = ins->args[1];
    Condition condition = ins->condition;
    if (a->op == IR_CONST && b->op != IR_CONST)
        return set_test(ins, ir_swap(condition), b, a);
    if (ir_is_float(a->type))
        return false;
    if (ins_is_constant(b, 0) && (condition == COND_UGT || condition == COND_ULE))
        return set_test(ins, condition == COND_UGT ? COND_NE : COND_EQ, a, b);
    if (a->op == IR_COMPARE && condition <= COND_NE && (ins_is_constant(b, 0) || ins_is_constant(b, 1))) {
        bool is_same = (condition == COND_EQ) == (b->value == 1);
        condition = is_same ? a->condition : ir_negate(a->condition, ir_is_float(a->args[0]->type));
        if (ins->op != IR_COMPARE && ins->op != IR_BRANCH && ir_is_float(a->args[0]->type))
            return false;
        return set_test(ins, condition, operand(a, 0), operand(a, 1));
    }
    if (a->op == IR_SELECT && b->op == IR_CONST) {
        int32_t if_so = ir_decide(condition, operand(a, 2), b), if_not = ir_decide(condition, operand(a, 3), b);
        if (if_so >= 0 && if_not >= 0 && if_so != if_not && !ir_is_float(a->args[0]->type))
            return set_test(ins, if_so ? a->condition : ir_negate(a->condition, false), operand(a, 0), operand(a, 1));
    }
    if (condition <= COND_NE && ins_is_constant(b, 0) && is_op_with_constant(a, IR_REM) && a->args[1]->value > 0 &&
        is_power_of_two((uint64_t)a->args[1]->value))
        return set_test(ins, condition,
                        ins_insert_with_constant(jit, ins, IR_AND, operand(a, 0), a->args[1]->value - 1), b);
    if (a->op == IR_WIDEN) {
        bool with_zeros = a->flags & IR_UNSIGNED;
        Ins *other = unwidened(jit, b, with_zeros);
        if (with_zeros && condition >= COND_LT && condition < COND_ULT)
            condition += COND_ULT - COND_LT;
        return other && set_test(ins, condition, operand(a, 0), other);
    }
    return false;
}

static Block *successor_taken(const Block *block)
{
    const Ins *test = block->last;
    if (test->op == IR_SWITCH)
        return switch_target(block, test->args[0]);
    int32_t outcome = range_decide(test->condition, test->args[0], test->args[1]);
    return outcome < 0 ? NULL : block->successors[!outcome];
}

static Ins *simplify_branch(Jit *jit, Ins *ins)
{
    if (ins->op == IR_BRANCH && simplify_test(jit, ins))
        return ins;
    Block *taken = successor_taken(ins->block);
    if (taken)
        block_keep_successor(ins->block, taken);
    return taken ? ins : NULL;
}

static Ins *simplify_comparison(Jit *jit, Ins *ins)
{
    if (simplify_test(jit, ins))
        return ins;
    Ins *a = ins->args[0], *b = ins->args[1];
    int32_t outcome = range_decide(ins->condition, a, b);
    switch (ins->op) {
    case IR_CHECK:
        if (outcome == 0)
            ir_remove(ins);
        return outcome == 0 ? ins : NULL;
    case IR_SELECT:
        if (outcome >= 0 || ins_same_value(ins->args[2], ins->args[3]))
            return stand_in(ins, ins->args[outcome ? 2 : 3]);
        return NULL;
    default:
        if (outcome >= 0)
            return ir_const(jit, IR_I32, outcome);
        if (ins->condition == COND_NE && a->type == IR_I32 && ins_is_constant(b, 0)) {
            Range range = range_of(a);
            return range.low >= 0 && range.high <= 1 ? a : NULL;
        }
        return NULL;
    }
}

/* ---- Memory ---- */

static bool may_be_array(const Ins *object)
{
    const Type *type = object->known_class;
    return !type || type_is_array(type) || type->depth == 0 || type == known_type(KNOWN_ARRAY) ||
           type_is_interface(type);
}

static bool fold_offset(Ins *ins, int64_t more)
{
    int64_t offset = fits_int32(more) ? ins->offset + more : INT64_MAX;
    if (!fits_int32(offset) || (ins->flags & IR_MAY_FAULT && (offset < 0 || offset > MAX_FAULTING_OFFSET)))
        return false;
    ins->offset = (int32_t)offset;
    return true;
}

static bool fold_constants_into_address(Ins *ins)
{
    Ins *base = memory_base(ins), *index = memory_index(ins);
    if (index && index->op == IR_CONST && fits_int32(index->value) &&
        fold_offset(ins, index->value * (1 << ins->scale))) {
        ins->arg_count--;
        ins->scale = 0;
        if (ins->op != IR_ADDRESS && !(ins->flags & IR_ELEMENT) && base->type == IR_REF)
            ins->flags |= IR_FIELD_OR_ELEMENT;
        return true;
    }
    bool is_sum = is_op_with_constant(base, IR_ADD), is_address = base->op == IR_ADDRESS && !memory_index(base);
    if ((!is_sum && !is_address) || ins_depends_on_address(base) ||
        !fold_offset(ins, is_sum ? base->args[1]->value : base->offset))
        return false;
    Ins *inner = ins->args[memory_base_position(ins)] = operand(base, 0);
    if (base->flags & IR_ELEMENT && (!index || ins->is_checked)) /* an element's own index is always a checked one */
        ins->flags |= IR_ELEMENT;
    else if (ins->op != IR_ADDRESS && inner->type == IR_REF && may_be_array(inner))
        ins->flags |= IR_FIELD_OR_ELEMENT;
    return true;
}

static bool clear_flag(Ins *ins, uint16_t flag)
{
    bool was_set = ins->flags & flag;
    ins->flags &= ~flag;
    return was_set;
}

static Ins *simplify_address(Jit *jit, Ins *ins)
{
    Ins *base = ins->args[0];
    if (fold_constants_into_address(ins))
        return ins;
    if (memory_index(ins))
        return NULL;
    if (base->op == IR_SLOT_ADDRESS && fits_int32((int64_t)base->offset + ins->offset))
        return ir_slot_address(jit, base->slot, base->offset + ins->offset);
    if (base->op == IR_CONST && base->type != IR_REF && base->value) {
        Ins *address = ir_const(jit, ins->type, (int64_t)((uint64_t)base->value + (uint64_t)ins->offset));
        address->flags |= base->flags & IR_NON_NULL;
        return address;
    }
    return ins->offset == 0 ? stand_in(ins, base) : NULL;
}

/* The address of an object's type, where that is known. */
static int64_t exact_type_of(const Ins *object)
{
    if (object->op == IR_NEW_OBJECT || object->op == IR_NEW_VECTOR)
        return operand(object, 0)->op == IR_CONST ? operand(object, 0)->value : 0;
    return object->flags & IR_EXACT ? (int64_t)(uintptr_t)object->known_class : 0;
}

static Ins *simplify_header_load(Jit *jit, Ins *load)
{
    Ins *object = load->args[0];
    if (object->type != IR_REF || memory_index(load) || load->storage != STORAGE_I32 || load->flags & IR_MAY_FAULT)
        return NULL;
    if (load->offset == offsetof(Object, type) && exact_type_of(object))
        return ir_const(jit, IR_I32, exact_type_of(object));
    if (load->offset == offsetof(Sequence, length) && object->op == IR_CONST && object->known_class &&
        load->flags & IR_INVARIANT && object->known_class == known_type(KNOWN_STRING))
        return ir_const(jit, IR_I32, ((const Sequence *)(uintptr_t)object->value)->length);
    if (load->offset == offsetof(Sequence, length) && object->op == IR_NEW_VECTOR && load->flags & IR_INVARIANT) {
        Ins *length = operand(object, 1);
        return length->type == IR_I32 ? length : ins_insert(jit, load, IR_TRUNCATE, IR_I32, length, NULL);
    }
    return NULL;
}

static Ins *simplify_access(Jit *jit, Ins *ins)
{
    Ins *base = memory_base(ins);
    if ((value_is_non_null(base) && clear_flag(ins, IR_MAY_FAULT)) || fold_constants_into_address(ins))
        return ins;
    if (ins->op == IR_LOAD)
        return simplify_header_load(jit, ins);
    /* The collector need not hear of null, of a frozen object, or of a store to the stack. */
    if ((ins->args[0]->op == IR_CONST || base->op == IR_SLOT_ADDRESS) && clear_flag(ins, IR_BARRIER))
        return ins;
    Ins *value = ins->args[0];
    if (value->op == IR_NARROW && storage_size(value->storage) >= storage_size(ins->storage)) {
        ins->args[0] = operand(value, 0);
        return ins;
    }
    return NULL;
}

static Ins *simplify_block_access(Ins *ins)
{
    bool changed = ins->args[0]->op == IR_SLOT_ADDRESS && clear_flag(ins, IR_BARRIER);
    if (value_is_non_null(ins->args[0]) && value_is_non_null(ins->args[ins->arg_count - 1]))
        changed |= clear_flag(ins, IR_MAY_FAULT);
    return changed ? ins : NULL;
}

/* ---- Calls ---- */

/* Calls a pure function of one or two constants now. It is the very function that the code would call. */
static Ins *simplify_call(Jit *jit, const Ins *call)
{
    enum { MAX_ARGUMENTS = 2 };
    union {
        int64_t bits;
        double f64;
        float f32;
    } x[MAX_ARGUMENTS] = {{0}}, result = {0};
    uint32_t count = call->arg_count - 1U;
    if (!call->call->is_pure || call->args[0]->op != IR_CONST || count > MAX_ARGUMENTS)
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (call->args[i + 1]->op != IR_CONST)
            return NULL;
        x[i].bits = call->args[i + 1]->value;
    }
    uintptr_t function = (uintptr_t)call->args[0]->value;
    if (call->type == IR_F64)
        result.f64 = count == 1 ? ((double (*)(double))function)(x[0].f64)
                                : ((double (*)(double, double))function)(x[0].f64, x[1].f64);
    else
        result.f32 = count == 1 ? ((float (*)(float))function)(x[0].f32)
                                : ((float (*)(float, float))function)(x[0].f32, x[1].f32);
    return ir_const(jit, call->type, result.bits);
}

/* ---- The pass ---- */

/* A phi whose operands are all one value, or itself, is that value. The exception is a value defined after the phi:
 * that happens in a cycle that has just become unreachable, and replacing the phi would make the value its own operand.
 */
static Ins *simplify_phi(const Ins *phi)
{
    Ins *only = NULL;
    for (uint32_t i = 0; i < phi->arg_count; i++) {
        Ins *value = phi->args[i];
        if (value != phi && only && !ins_same_value(value, only))
            return NULL;
        if (value != phi)
            only = value;
    }
    return only && (ir_floats(only) || (only->block && !edge_retreats(only->block, phi->block))) ? only : NULL;
}

static Ins *simplify_arithmetic(Jit *jit, Ins *ins)
{
    Ins *a = ins->args[0], *b = ins->args[1];
    if (ir_is_float(ins->type))
        return ins->op == IR_DIV ? simplify_float_divide(jit, ins, a, b) : NULL;
    bool commutes = ir_op_info[ins->op].effects & IR_COMMUTES;
    if (commutes && a->op == IR_CONST && b->op != IR_CONST && !ir_is_gc(a->type))
        return rewrite(ins, ins->op, b, a);
    switch (ins->op) {
    case IR_ADD: return simplify_add(jit, ins, a, b);
    case IR_SUB: return simplify_subtract(jit, ins, a, b);
    case IR_MUL: return simplify_multiply(jit, ins, a, b);
    case IR_DIV:
    case IR_REM: return simplify_divide(jit, ins, a, b);
    case IR_ADD_CHECKED:
    case IR_SUB_CHECKED:
    case IR_MUL_CHECKED: return simplify_checked(ins, a, b);
    case IR_AND:
    case IR_OR:
    case IR_XOR: return simplify_logic(jit, ins, a, b);
    case IR_MUL_HIGH: return NULL;
    default: return simplify_shift(jit, ins, a, b);
    }
}

/* Without a high half it is an ordinary division, which has rules for constant divisors. */
static Ins *simplify_wide_divide(Jit *jit, Ins *ins)
{
    if (!ins_is_constant(ins->args[1], 0))
        return NULL;
    Ins *quotient = ins_insert(jit, ins, IR_DIV, IR_I64, ins->args[0], ins->args[2]);
    quotient->flags = IR_UNSIGNED;
    return quotient;
}

static Ins *apply_rule(Jit *jit, Ins *ins)
{
    Ins *constant = ins->op == IR_RETYPE ? NULL : ir_fold_constants(jit, ins);
    if (constant)
        return constant;
    switch (ins->op) {
    case IR_PHI: return simplify_phi(ins);
    case IR_ADD ... IR_ROTATE_LEFT: return simplify_arithmetic(jit, ins);
    case IR_NEG:
    case IR_NOT:
    case IR_NARROW:
    case IR_WIDEN:
    case IR_TRUNCATE:
    case IR_FLOAT_TO_FLOAT:
    case IR_BIT_CAST:
    case IR_RETYPE: return simplify_conversion(jit, ins, ins->args[0]);
    case IR_COMPARE:
    case IR_SELECT:
    case IR_CHECK: return simplify_comparison(jit, ins);
    case IR_BRANCH:
    case IR_SWITCH: return simplify_branch(jit, ins);
    case IR_DIV_WIDE: return simplify_wide_divide(jit, ins);
    case IR_VECTOR: return vector_simplify(jit, ins);
    case IR_CALL: return simplify_call(jit, ins);
    case IR_ADDRESS: return simplify_address(jit, ins);
    case IR_LOAD:
    case IR_STORE: return simplify_access(jit, ins);
    case IR_COPY:
    case IR_ZERO: return simplify_block_access(ins);
    case IR_CHECK_NULL:
        if (!value_is_non_null(ins->args[0]))
            return NULL;
        ir_remove(ins);
        return ins;
    default: return NULL;
    }
}

bool simplify_instruction(Jit *jit, Ins *ins)
{
    bool changed = false;
    for (Ins *result; ins->block && (result = apply_rule(jit, ins)); changed = true)
        if (result != ins) {
            if (result->block && result->next == ins)
                simplify_instruction(jit, result); /* it may be new */
            ins_replace(ins, result);
        }
    return changed;
}

/* A loop's phis are met before the values that come round to them, so they are tried again. */
void simplify_finish(Jit *jit)
{
    graph_order(jit);
    for (bool again = true; again;) {
        again = false;
        FOR_EACH_BLOCK (block, jit->blocks)
            FOR_EACH_PHI (phi, block) {
                ins_update_operands(phi);
                again |= simplify_instruction(jit, phi);
            }
    }
    graph_update_operands(jit);
}

bool simplify_instructions(Jit *jit)
{
    bool changed = false;
    graph_order(jit);
    FOR_EACH_BLOCK (block, jit->blocks) {
        if (block->facts->order > 0 && !block->is_landing && block->predecessors.count == 0) {
            for (uint32_t i = 0; i < block->successor_count; i++)
                edge_remove(block, block->successors[i]);
            continue;
        }
        FOR_EACH_INS (ins, block) {
            ins_update_operands(ins);
            changed |= simplify_instruction(jit, ins);
        }
    }
    if (changed)
        simplify_finish(jit);
    return changed;
}
