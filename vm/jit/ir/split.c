/* vm/jit/ir/split.c - rewrites each instruction on 64-bit integers as instructions on their halves.
 *
 * A carry never passes from one instruction to the next: the instruction for a high half is given the low ones too, and
 * works the carry out again (IR_HALVES). The halves are therefore ordinary values, which may be spilled or dropped
 * singly. */
#include "vm/jit/ir/split.h"

#include "arch/arch.h"

enum { WORD_BITS = 32, WORD_BYTES = 4 };

typedef struct {
    Ins *low, *high;
} Halves;

typedef struct {
    Jit *jit;
    Ins *position;  /* the instruction being rewritten: new ones go before it */
    Halves *halves; /* by id; for a narrow value that has been replaced, `low` is what replaced it */
    uint32_t value_count;
    VECTOR(Ins *) phis;
    VECTOR(Ins *) wide_calls; /* they keep their type until their users have been split */
} Splitter;

/* ---- Building ---- */

static Ins *word(Splitter *s, int64_t value)
{
    return ir_const(s->jit, IR_I32, (int32_t)value);
}

static bool is_zero(const Ins *ins)
{
    return ins->op == IR_CONST && ins->value == 0;
}

static Ins *insert(Splitter *s, IrOp op, IrType type, uint32_t flags, uint32_t count, Ins *const *args)
{
    Ins *ins = ir_new(s->jit, op, type, count);
    for (uint32_t i = 0; i < count; i++)
        ins->args[i] = args[i];
    ins->flags = (uint16_t)flags;
    ir_insert_before(s->position, ins);
    return ins;
}

#define OPERANDS(...) COUNT_OF(((Ins *[]){__VA_ARGS__})), ((Ins *[]){__VA_ARGS__})

static Ins *unary(Splitter *s, IrOp op, Ins *a)
{
    return insert(s, op, IR_I32, 0, 1, &a);
}

/* Many halves are 0, as those of a widened value are. */
static Ins *binary(Splitter *s, IrOp op, Ins *a, Ins *b)
{
    if ((ir_op_info[op].effects & IR_COMMUTES) && is_zero(a))
        return op == IR_AND || op == IR_MUL ? a : b;
    if (is_zero(b))
        return op == IR_AND || op == IR_MUL ? b : a;
    if (is_zero(a) && op != IR_SUB)
        return a;
    if (op == IR_AND && b->op == IR_CONST && b->value == -1)
        return a;
    return insert(s, op, IR_I32, 0, OPERANDS(a, b));
}

static Ins *select_if(Splitter *s, Condition condition, Ins *a, Ins *b, Ins *if_so, Ins *if_not)
{
    Ins *ins = insert(s, IR_SELECT, if_so->type, 0, OPERANDS(a, b, if_so, if_not));
    ins->condition = (uint8_t)condition;
    return ins;
}

static Ins *on_halves(Splitter *s, IrOp op, IrType type, uint32_t flags, Halves a, Halves b)
{
    return insert(s, op, type, flags | IR_HALVES, OPERANDS(a.low, b.low, a.high, b.high));
}

static Halves halves_of(Splitter *s, Ins *value)
{
    if (value->op == IR_CONST)
        return (Halves){word(s, value->value), word(s, value->value >> WORD_BITS)};
    ASSERT(s->halves[value->id].high);
    return s->halves[value->id];
}

static Ins *current(const Splitter *s, Ins *value)
{
    bool is_replaced =
        !ir_floats(value) && value->type != IR_I64 && value->id < s->value_count && s->halves[value->id].low;
    return is_replaced ? s->halves[value->id].low : value;
}

static Ins *arrival(Splitter *s, IrOp op, Reg reg, int32_t stack_offset)
{
    Ins *ins = insert(s, op, IR_I32, 0, 0, NULL);
    ins->reg = reg;
    ins->stack_offset = stack_offset;
    return ins;
}

static Halves results(Splitter *s, Reg first)
{
    Ins *low = arrival(s, IR_RESULT, first, 0);
    return (Halves){low, arrival(s, IR_RESULT, first + 1, 0)};
}

/* The arguments of a helper, where a 64-bit one starts at an even register. A narrow one has no `high`. */
static Halves call_helper(Splitter *s, Helper helper, IrType type, uint32_t count, const Halves *args)
{
    enum { ARGUMENT_REGS = 4, MAX_WORDS = 6 };
    Call *call = arena_alloc(&s->jit->arena, sizeof(Call) + MAX_WORDS * sizeof(struct CallArg));
    Ins *operands[1 + MAX_WORDS] = {word(s, helper)};
    uint32_t used = 0, next = 0;
    for (const Halves *arg = args; arg < args + count; arg++) {
        next = arg->high ? align_up(next, 2) : next;
        for (uint32_t half = 0; half < (arg->high ? 2u : 1u); half++, next++) {
            Ins *value = operands[1 + used] = half ? arg->high : arg->low;
            call->args[used++] = next < ARGUMENT_REGS
                                     ? (struct CallArg){.reg = arch_argument_reg(ir_is_float(value->type), next)}
                                     : (struct CallArg){NO_REG, (next - ARGUMENT_REGS) * WORD_BYTES, 0};
        }
    }
    call->kind = CALL_HELPER;
    call->stack_bytes = (MAX(next, ARGUMENT_REGS) - ARGUMENT_REGS) * WORD_BYTES;
    call->result_reg = arch_result_reg(ir_is_float(type));
    s->jit->outgoing_bytes = MAX(s->jit->outgoing_bytes, call->stack_bytes);
    Ins *ins = insert(s, IR_CALL, type == IR_I64 ? IR_VOID : type, 0, 1 + used, operands);
    ins->call = call;
    return type == IR_I64 ? results(s, call->result_reg) : (Halves){ins, NULL};
}

/* ---- Arithmetic ---- */

static Halves add_or_subtract(Splitter *s, IrOp op, uint32_t flags, Halves a, Halves b)
{
    Ins *high = on_halves(s, op, IR_I32, flags, a, b);
    return (Halves){binary(s, op == IR_ADD || op == IR_ADD_CHECKED ? IR_ADD : IR_SUB, a.low, b.low), high};
}

static Halves multiply(Splitter *s, Halves a, Halves b)
{
    Ins *high = insert(s, IR_MUL_HIGH, IR_I32, IR_UNSIGNED, OPERANDS(a.low, b.low));
    high = binary(s, IR_ADD, high, binary(s, IR_MUL, a.low, b.high));
    high = binary(s, IR_ADD, high, binary(s, IR_MUL, a.high, b.low));
    return (Halves){binary(s, IR_MUL, a.low, b.low), high};
}

/* The product fits if its upper 64 bits only repeat its sign. */
static Halves multiply_checked(Splitter *s, bool is_unsigned, Halves a, Halves b)
{
    Halves upper = call_helper(s, HELPER_HIGH_PRODUCT_I64 + is_unsigned, IR_I64, 2, (Halves[]){a, b});
    Halves product = multiply(s, a, b);
    Ins *sign = is_unsigned ? word(s, 0) : binary(s, IR_SAR, product.high, word(s, WORD_BITS - 1));
    Ins *check = on_halves(s, IR_CHECK, IR_VOID, 0, upper, (Halves){sign, sign});
    check->condition = COND_NE;
    check->error_kind = ERR_OVERFLOW;
    return product;
}

/* Bits leave the `source` half and enter the other. */
static Halves shift(Splitter *s, IrOp op, Halves a, Ins *count)
{
    bool left = op == IR_SHL;
    IrOp along = left ? IR_SHL : IR_SHR, against = left ? IR_SHR : IR_SHL;
    Ins *source = left ? a.low : a.high, *other = left ? a.high : a.low;
    Ins *filler = op == IR_SAR ? binary(s, IR_SAR, source, word(s, WORD_BITS - 1)) : word(s, 0);
    if (count->op == IR_CONST) {
        uint32_t bits = count->value & (WORD_BITS - 1);
        Ins *shifted = binary(s, op, source, word(s, bits));
        if (count->value & WORD_BITS) {
            other = shifted;
            source = filler;
        } else if (bits) {
            Ins *entering = binary(s, against, source, word(s, WORD_BITS - bits));
            other = binary(s, IR_OR, binary(s, along, other, word(s, bits)), entering);
            source = shifted;
        }
    } else {
        /* In two steps, as a shift by 32 would be none. */
        Ins *entering = binary(s, against, binary(s, against, source, word(s, 1)), unary(s, IR_NOT, count));
        Ins *joined = binary(s, IR_OR, binary(s, along, other, count), entering),
            *shifted = binary(s, op, source, count);
        Ins *is_far = binary(s, IR_AND, count, word(s, WORD_BITS));
        other = select_if(s, COND_NE, is_far, word(s, 0), shifted, joined);
        source = select_if(s, COND_NE, is_far, word(s, 0), filler, shifted);
    }
    return left ? (Halves){source, other} : (Halves){other, source};
}

static Halves bitwise(Splitter *s, IrOp op, Halves a, Halves b)
{
    Ins *low = binary(s, op, a.low, b.low);
    return (Halves){low, binary(s, op, a.high, b.high)};
}

static Halves rotate_left(Splitter *s, Halves a, Ins *count)
{
    Halves left = shift(s, IR_SHL, a, count);
    Ins *rest = count->op == IR_CONST ? word(s, -count->value) : unary(s, IR_NEG, count);
    return bitwise(s, IR_OR, left, shift(s, IR_SHR, a, rest));
}

static Halves count_zeros(Splitter *s, IrOp op, Ins *first, Ins *second)
{
    Ins *in_second = binary(s, IR_ADD, unary(s, op, second), word(s, WORD_BITS)), *in_first = unary(s, op, first);
    return (Halves){select_if(s, COND_EQ, first, word(s, 0), in_second, in_first), word(s, 0)};
}

static Ins *divide_narrow(Splitter *s, const Ins *ins)
{
    Ins *a = ins->args[0], *b = ins->args[1];
    if (!arch_has_op(IR_DIV)) {
        Helper helper = (ins->op == IR_DIV ? HELPER_DIVIDE_I32 : HELPER_REMAINDER_I32) + !!(ins->flags & IR_UNSIGNED);
        return call_helper(s, helper, IR_I32, 2, (Halves[]){{a, NULL}, {b, NULL}}).low;
    }
    Ins *quotient = insert(s, IR_DIV, IR_I32, ins->flags & IR_UNSIGNED, OPERANDS(a, b));
    return binary(s, IR_SUB, a, binary(s, IR_MUL, quotient, b));
}

/* ---- Memory ---- */

/* `value` is NULL for a load. */
static Ins *access_half(Splitter *s, const Ins *ins, Ins *value, int32_t offset)
{
    Ins *half = insert(s, ins->op, value ? IR_VOID : IR_I32, ins->flags & ~IR_NON_NEGATIVE, ins->arg_count, ins->args);
    if (value)
        half->args[0] = value;
    half->storage = STORAGE_I32;
    half->scale = ins->scale;
    half->offset = ins->offset + offset;
    return half;
}

/* For a helper, in which a fault would be fatal. */
static Halves checked_address(Splitter *s, const Ins *ins, uint32_t first, uint32_t count)
{
    Ins *address = ins->args[first];
    if (ins->flags & IR_MAY_FAULT)
        insert(s, IR_CHECK_NULL, IR_VOID, 0, 1, &address);
    if (ins->op == IR_LOAD || ins->op == IR_STORE) {
        address = insert(s, IR_ADDRESS, ir_is_gc(address->type) ? IR_BYREF : IR_WORD, 0, count, ins->args + first);
        address->scale = ins->scale;
        address->offset = ins->offset;
    }
    return (Halves){address, NULL};
}

/* A volatile access may not tear. */
static bool is_atomic(const Ins *ins)
{
    return (ins->flags & IR_VOLATILE) && !(ins->flags & IR_UNALIGNED);
}

static Halves load(Splitter *s, const Ins *ins)
{
    if (is_atomic(ins))
        return call_helper(s, HELPER_LOAD_64, IR_I64, 1, (Halves[]){checked_address(s, ins, 0, ins->arg_count)});
    Ins *low = access_half(s, ins, NULL, 0);
    return (Halves){low, access_half(s, ins, NULL, WORD_BYTES)};
}

static void store(Splitter *s, const Ins *ins, Halves value)
{
    if (is_atomic(ins)) {
        call_helper(s, HELPER_EXCHANGE_64, IR_VOID, 2,
                    (Halves[]){checked_address(s, ins, 1, ins->arg_count - 1u), value});
        return;
    }
    access_half(s, ins, value.low, 0);
    access_half(s, ins, value.high, WORD_BYTES);
}

static Halves atomic(Splitter *s, const Ins *ins)
{
    Halves args[3] = {checked_address(s, ins, 0, 1)};
    for (uint32_t i = 1; i < ins->arg_count; i++)
        args[i] = halves_of(s, ins->args[i]);
    Helper helper = ins->op == IR_EXCHANGE       ? HELPER_EXCHANGE_64
                    : ins->op == IR_EXCHANGE_ADD ? HELPER_EXCHANGE_ADD_64
                                                 : HELPER_COMPARE_EXCHANGE_64;
    return call_helper(s, helper, IR_I64, ins->arg_count, args);
}

/* ---- Instructions that stay, with other operands ---- */

/* Puts each wide operand's halves where it was, one after the other. */
static void spread_operands(Splitter *s, Ins *ins)
{
    bool is_call = ins->op == IR_CALL || ins->op == IR_TAIL_CALL;
    Ins **args = ARENA_ARRAY(&s->jit->arena, Ins *, 2 * ins->arg_count);
    Call *call =
        is_call ? arena_alloc(&s->jit->arena, sizeof(Call) + 2 * ins->arg_count * sizeof(struct CallArg)) : NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < ins->arg_count; i++) {
        bool is_wide = ins->args[i]->type == IR_I64;
        Halves halves = is_wide ? halves_of(s, ins->args[i]) : (Halves){ins->args[i], NULL};
        if (call && i > 0) {
            struct CallArg arg = call->args[count - 1] = ins->call->args[i - 1];
            call->args[count] =
                (struct CallArg){arg.reg == NO_REG ? NO_REG : arg.reg + 1, arg.stack_offset + WORD_BYTES, 0};
        }
        args[count++] = halves.low;
        if (is_wide)
            args[count++] = halves.high;
    }
    if (count > UINT16_MAX)
        jit_fail(s->jit, ERR_INVALID_PROGRAM, "A call has too many arguments.");
    ins->args = args;
    ins->arg_count = (uint16_t)count;
    if (call) {
        *call = *ins->call;
        ins->call = call;
    }
}

static void compare_halves(Splitter *s, Ins *ins)
{
    spread_operands(s, ins);
    Ins *high = ins->args[1];
    ins->args[1] = ins->args[2];
    ins->args[2] = high;
    ins->flags |= IR_HALVES;
}

/* Returns whether the instruction is of a kind that stays. */
static bool adapt(Splitter *s, Ins *ins)
{
    switch (ins->op) {
    case IR_COMPARE:
    case IR_CHECK:
    case IR_BRANCH: compare_halves(s, ins); return true;
    case IR_RETURN:
    case IR_TAIL_CALL:
    case IR_KEEP_ALIVE: spread_operands(s, ins); return true;
    case IR_CALL:
        spread_operands(s, ins);
        if (ins->type == IR_I64) {
            s->position = ins->next;
            s->halves[ins->id] = results(s, ins->call->result_reg);
        }
        return true;
    default: return false;
    }
}

/* ---- Instructions that are replaced ---- */

static Halves select_halves(Splitter *s, const Ins *ins)
{
    Ins *a = ins->args[0], *b = ins->args[1];
    Condition condition = ins->condition;
    if (a->type == IR_I64) {
        a = on_halves(s, IR_COMPARE, IR_I32, 0, halves_of(s, a), halves_of(s, b));
        a->condition = (uint8_t)condition;
        b = word(s, 0);
        condition = COND_NE;
    }
    if (ins->type != IR_I64) {
        Ins *chosen = select_if(s, condition, a, b, ins->args[2], ins->args[3]);
        chosen->type = ins->type;
        return (Halves){chosen, NULL};
    }
    Halves if_so = halves_of(s, ins->args[2]), if_not = halves_of(s, ins->args[3]);
    Ins *low = select_if(s, condition, a, b, if_so.low, if_not.low);
    return (Halves){low, select_if(s, condition, a, b, if_so.high, if_not.high)};
}

static Halves bit_cast(Splitter *s, const Ins *ins, Halves a)
{
    if (ins->type == IR_F64)
        return (Halves){insert(s, IR_BIT_CAST, IR_F64, IR_HALVES, OPERANDS(a.low, a.high)), NULL};
    Halves bits;
    bits.low = insert(s, IR_BIT_CAST, IR_I32, IR_HALVES, 1, ins->args);
    bits.high = insert(s, IR_BIT_CAST, IR_I32, IR_HALVES, 1, ins->args);
    bits.high->takes_high_half = true;
    return bits;
}

static Halves float_to_int(Splitter *s, Ins *value)
{
    if (value->type == IR_F32)
        value = insert(s, IR_FLOAT_TO_FLOAT, IR_F64, 0, 1, &value);
    return call_helper(s, HELPER_F64_TO_I64, IR_I64, 1, &(Halves){value, NULL});
}

/* Its operands may not have been split yet, so they are filled in at the end. */
static Halves phi(Splitter *s, Ins *ins)
{
    VECTOR_PUSH(&s->jit->arena, s->phis, ins);
    Ins *low = insert(s, IR_PHI, IR_I32, 0, ins->arg_count, ins->args);
    return (Halves){low, insert(s, IR_PHI, IR_I32, 0, ins->arg_count, ins->args)};
}

static Halves replacement(Splitter *s, Ins *ins)
{
    bool is_unsigned = ins->flags & IR_UNSIGNED;
    Halves operands[2] = {0};
    for (uint32_t i = 0; i < MIN(ins->arg_count, COUNT_OF(operands)) && ins->op != IR_PHI; i++)
        if (ins->args[i]->type == IR_I64)
            operands[i] = halves_of(s, ins->args[i]);
    Halves a = operands[0], b = operands[1];
    Ins *first;
    switch (ins->op) {
    case IR_PARAM:
        first = arrival(s, IR_PARAM, ins->reg, ins->stack_offset);
        return (Halves){
            first, arrival(s, IR_PARAM, ins->reg == NO_REG ? NO_REG : ins->reg + 1, ins->stack_offset + WORD_BYTES)};
    case IR_PHI: return phi(s, ins);
    case IR_ADD:
    case IR_SUB:
    case IR_ADD_CHECKED:
    case IR_SUB_CHECKED: return add_or_subtract(s, ins->op, ins->flags & IR_UNSIGNED, a, b);
    case IR_NEG: return add_or_subtract(s, IR_SUB, 0, (Halves){word(s, 0), word(s, 0)}, a);
    case IR_MUL: return multiply(s, a, b);
    case IR_MUL_CHECKED: return multiply_checked(s, is_unsigned, a, b);
    case IR_MUL_HIGH: return call_helper(s, HELPER_HIGH_PRODUCT_I64 + is_unsigned, IR_I64, 2, operands);
    case IR_DIV:
    case IR_REM:
        if (ins->type == IR_I32)
            return (Halves){divide_narrow(s, ins), NULL};
        return call_helper(s, (ins->op == IR_DIV ? HELPER_DIVIDE_I64 : HELPER_REMAINDER_I64) + is_unsigned, IR_I64, 2,
                           operands);
    case IR_AND:
    case IR_OR:
    case IR_XOR: return bitwise(s, ins->op, a, b);
    case IR_NOT: return bitwise(s, IR_XOR, a, (Halves){word(s, -1), word(s, -1)});
    case IR_SHL:
    case IR_SAR:
    case IR_SHR: return shift(s, ins->op, a, ins->args[1]);
    case IR_ROTATE_LEFT: return rotate_left(s, a, ins->args[1]);
    case IR_LEADING_ZEROS: return count_zeros(s, ins->op, a.high, a.low);
    case IR_TRAILING_ZEROS: return count_zeros(s, ins->op, a.low, a.high);
    case IR_POP_COUNT:
        first = unary(s, ins->op, a.low);
        return (Halves){binary(s, IR_ADD, first, unary(s, ins->op, a.high)), word(s, 0)};
    case IR_BYTE_SWAP: first = unary(s, ins->op, a.high); return (Halves){first, unary(s, ins->op, a.low)};
    case IR_WIDEN:
        return (Halves){ins->args[0],
                        is_unsigned ? word(s, 0) : binary(s, IR_SAR, ins->args[0], word(s, WORD_BITS - 1))};
    case IR_TRUNCATE: return (Halves){a.low, NULL};
    case IR_INT_TO_FLOAT:
        return call_helper(s, ins->type == IR_F32 ? HELPER_I64_TO_F32 : HELPER_I64_TO_F64, ins->type, 1, &a);
    case IR_FLOAT_TO_INT: return float_to_int(s, ins->args[0]);
    case IR_BIT_CAST: return bit_cast(s, ins, a);
    case IR_SELECT: return select_halves(s, ins);
    case IR_LOAD: return load(s, ins);
    case IR_STORE: store(s, ins, a); return (Halves){0};
    case IR_EXCHANGE:
    case IR_EXCHANGE_ADD:
    case IR_COMPARE_EXCHANGE: return atomic(s, ins);
    default: fatal("cannot split %s", ir_op_info[ins->op].name);
    }
}

static void rewrite(Splitter *s, Ins *ins)
{
    bool must_change = ins->type == IR_I64 ||
                       (ins->type == IR_I32 && (ins->op == IR_DIV || ins->op == IR_REM) && !arch_has_op(ins->op));
    for (uint32_t i = 0; i < ins->arg_count; i++) {
        ins->args[i] = current(s, ins->args[i]);
        must_change |= ins->args[i]->type == IR_I64;
    }
    s->position = ins;
    if (must_change && !adapt(s, ins)) {
        s->halves[ins->id] = replacement(s, ins);
        ir_remove(ins);
    } else if (ins->op == IR_PHI) {
        VECTOR_PUSH(&s->jit->arena, s->phis, ins);
    } else if (ins->type == IR_I64) {
        VECTOR_PUSH(&s->jit->arena, s->wide_calls, ins);
    }
}

static void finish_phi(Splitter *s, Ins *ins)
{
    for (uint32_t i = 0; i < ins->arg_count; i++) {
        if (ins->type != IR_I64) {
            ins->args[i] = current(s, ins->args[i]);
            continue;
        }
        Halves operand = halves_of(s, ins->args[i]);
        s->halves[ins->id].low->args[i] = operand.low;
        s->halves[ins->id].high->args[i] = operand.high;
    }
}

void split_integers(Jit *jit)
{
    Splitter s = {
        .jit = jit, .halves = ARENA_ARRAY(&jit->arena, Halves, jit->ins_count), .value_count = jit->ins_count};
    for (uint32_t i = 0; i < jit->blocks.count; i++)
        FOR_EACH_INS (ins, jit->blocks.items[i])
            rewrite(&s, ins);
    for (uint32_t i = 0; i < s.phis.count; i++)
        finish_phi(&s, s.phis.items[i]);
    for (uint32_t i = 0; i < s.wide_calls.count; i++)
        s.wide_calls.items[i]->type = IR_VOID;
}
