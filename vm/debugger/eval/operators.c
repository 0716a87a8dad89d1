#include "vm/debugger/eval/operators.h"

#include <math.h>

#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/number.h"
#include "vm/debugger/eval/overloads.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

#define AS_INFO(name, text, precedence, method) {text, precedence, method},
const OperatorInfo operator_info[OP_COUNT] = {BINARY_OPERATORS(AS_INFO)};

static bool is_equality(Operator op)
{
    return op == OP_EQUAL || op == OP_NOT_EQUAL;
}

static bool is_comparison(Operator op)
{
    return op >= OP_EQUAL && op <= OP_GREATER_EQUAL;
}

static bool is_bitwise(Operator op)
{
    return op >= OP_OR && op <= OP_AND;
}

/* ---- Numbers. Each function gives NULL where the operator does not apply. ---- */

static ElementType promote(ElementType kind)
{
    return kind >= ELEMENT_TYPE_CHAR && kind < ELEMENT_TYPE_I4 ? ELEMENT_TYPE_I4 : kind;
}

/* An int constant converts to any integer type that it fits, and a long one to ulong. */
static bool converts_to(const Value *value, ElementType kind)
{
    Number number = number_of(value);
    bool may_narrow = number.kind == ELEMENT_TYPE_I4 || (number.kind == ELEMENT_TYPE_I8 && kind == ELEMENT_TYPE_U8);
    return kind_widens(number.kind, kind) || (value->is_constant && may_narrow && number_fits(number, kind));
}

/* The first of the predefined operators that takes both; 0 for ulong with a signed operand, which C# refuses. */
static ElementType common_kind(const Value *a, const Value *b)
{
    static const uint8_t kinds[] = {ELEMENT_TYPE_I4, ELEMENT_TYPE_U4, ELEMENT_TYPE_I,  ELEMENT_TYPE_U,
                                    ELEMENT_TYPE_I8, ELEMENT_TYPE_U8, ELEMENT_TYPE_R4, ELEMENT_TYPE_R8};
    ElementType a_kind = promote(number_kind(a->type)), b_kind = promote(number_kind(b->type));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        bool is_natural = kinds[i] == a_kind || kinds[i] == b_kind || kinds[i] == ELEMENT_TYPE_I8;
        if (is_natural && converts_to(a, kinds[i]) && converts_to(b, kinds[i]))
            return kinds[i];
    }
    return 0;
}

static Value *compare(Evaluator *ev, Operator op, Number a, Number b)
{
    bool is_real = kind_is_real(a.kind), is_unsigned = kind_is_unsigned(a.kind);
    bool equal = is_real ? a.real == b.real : a.integer == b.integer;
    bool less = is_real       ? a.real < b.real
                : is_unsigned ? (uint64_t)a.integer < (uint64_t)b.integer
                              : a.integer < b.integer;
    bool greater = is_real ? a.real > b.real : !less && !equal;
    const bool outcomes[] = {equal, !equal, less, greater, less || equal, greater || equal};
    return value_of_bool(ev, outcomes[op - OP_EQUAL]);
}

static Value *calculate_reals(Evaluator *ev, Operator op, Number a, Number b)
{
    switch (op) {
    case OP_ADD: a.real += b.real; break;
    case OP_SUBTRACT: a.real -= b.real; break;
    case OP_MULTIPLY: a.real *= b.real; break;
    case OP_DIVIDE: a.real /= b.real; break;
    case OP_REMAINDER: a.real = fmod(a.real, b.real); break;
    default: return NULL;
    }
    return number_to_value(ev, a);
}

static int64_t divide(Evaluator *ev, Operator op, Number a, Number b)
{
    uint64_t x = (uint64_t)a.integer, y = (uint64_t)b.integer;
    if (!y)
        eval_fail(ev, "System.DivideByZeroException: attempted to divide by zero.");
    if (kind_is_unsigned(a.kind))
        return (int64_t)(op == OP_DIVIDE ? x / y : x % y);
    if (b.integer == -1 && x && number_convert((Number){a.kind, .integer = (int64_t)-x}, a.kind).integer == a.integer)
        eval_fail(ev, "System.OverflowException: the quotient does not fit.");
    return op == OP_DIVIDE ? a.integer / b.integer : a.integer % b.integer;
}

static Value *calculate_integers(Evaluator *ev, Operator op, Number a, Number b)
{
    uint64_t x = (uint64_t)a.integer, y = (uint64_t)b.integer;
    switch (op) {
    case OP_OR: x |= y; break;
    case OP_XOR: x ^= y; break;
    case OP_AND: x &= y; break;
    case OP_ADD: x += y; break;
    case OP_SUBTRACT: x -= y; break;
    case OP_MULTIPLY: x *= y; break;
    default: x = (uint64_t)divide(ev, op, a, b); break;
    }
    return number_to_value(ev, (Number){a.kind, .integer = (int64_t)x});
}

static Value *shift(Evaluator *ev, Operator op, Number a, Number count)
{
    if (kind_is_real(a.kind) || !kind_widens(count.kind, ELEMENT_TYPE_I4))
        return NULL;
    a.kind = promote(a.kind);
    bool is_wide = number_fits((Number){ELEMENT_TYPE_I8, .integer = INT64_C(1) << 32}, a.kind);
    uint32_t bits = (uint32_t)count.integer % (is_wide ? 64 : 32);
    uint64_t pattern = is_wide ? (uint64_t)a.integer : (uint32_t)a.integer;
    if (op == OP_SHIFT_RIGHT && !kind_is_unsigned(a.kind))
        a.integer >>= bits;
    else
        a.integer = (int64_t)(op == OP_SHIFT_LEFT ? pattern << bits : pattern >> bits);
    return number_to_value(ev, a);
}

static Value *apply_to_numbers(Evaluator *ev, Operator op, Value *left, Value *right)
{
    Number a = number_of(left), b = number_of(right);
    if (a.kind == ELEMENT_TYPE_BOOLEAN || b.kind == ELEMENT_TYPE_BOOLEAN) {
        a.integer = a.integer != 0;
        b.integer = b.integer != 0;
        if (a.kind != b.kind || !(is_equality(op) || is_bitwise(op)))
            return NULL;
        return is_equality(op) ? compare(ev, op, a, b) : calculate_integers(ev, op, a, b);
    }
    if (op >= OP_SHIFT_LEFT && op <= OP_SHIFT_ZEROS)
        return shift(ev, op, a, b);
    ElementType kind = common_kind(left, right);
    if (!kind)
        return NULL;
    a = number_convert(a, kind);
    b = number_convert(b, kind);
    if (is_comparison(op))
        return compare(ev, op, a, b);
    return kind_is_real(kind) ? calculate_reals(ev, op, a, b) : calculate_integers(ev, op, a, b);
}

/* An enum may be compared with an integer too, which C# allows only for 0. */
static Value *apply_to_primitives(Evaluator *ev, Operator op, Value *left, Value *right)
{
    Type *enumeration = type_is_enum(left->type) ? left->type : type_is_enum(right->type) ? right->type : NULL;
    bool are_both_enums = type_is_enum(left->type) && type_is_enum(right->type);
    if (are_both_enums && left->type != right->type)
        return NULL;
    Value *result = apply_to_numbers(ev, op, left, right);
    if (result && enumeration && (is_bitwise(op) || (!are_both_enums && (op == OP_ADD || op == OP_SUBTRACT))))
        return number_to_value_of(ev, number_of(result), enumeration);
    if (result)
        result->is_constant = left->is_constant && right->is_constant;
    return result;
}

/* ---- Other types ---- */

static bool is_string(const Value *value)
{
    return value->type == known_type(KNOWN_STRING);
}

static bool strings_equal(const Value *left, const Value *right)
{
    const String *a = (String *)value_object(left), *b = (String *)value_object(right);
    return a->length == b->length && memcmp(a->chars, b->chars, a->length * sizeof *a->chars) == 0;
}

static Value *concatenate(Evaluator *ev, Value *left, Value *right)
{
    MethodList methods = {0};
    overloads_add(ev, &methods, known_type(KNOWN_STRING), "Concat", true);
    Value *parts[] = {value_copy_of(ev, value_boxed(ev, left)), value_copy_of(ev, value_boxed(ev, right))};
    parts[0]->type = parts[1]->type = known_type(KNOWN_OBJECT);
    return overloads_try_call(ev, methods, NULL, arguments_of(ev, parts, COUNT_OF(parts)));
}

static Value *call_overload(Evaluator *ev, const char *name, Value *const *operands, uint32_t count)
{
    MethodList methods = {0};
    for (uint32_t i = 0; i < count; i++)
        if (operands[i]->type && !number_kind(operands[i]->type))
            overloads_add(ev, &methods, operands[i]->type, name, true);
    return overloads_try_call(ev, methods, NULL, arguments_of(ev, operands, count));
}

/* Either is null, and the other is not of a class, which might have an operator that takes null. */
static Value *apply_lifted(Evaluator *ev, Operator op, Value *left, Value *right)
{
    Value *other = value_is_null(left) ? right : left;
    if (is_comparison(op))
        return value_of_bool(ev, is_equality(op) && value_is_null(other) == (op == OP_EQUAL));
    bool decides = number_kind(other->type) == ELEMENT_TYPE_BOOLEAN && (op == OP_AND || op == OP_OR) &&
                   *(bool *)other->address == (op == OP_OR);
    return decides ? other : value_null(ev);
}

Value *operator_apply(Evaluator *ev, Operator op, Value *left, Value *right)
{
    Value *a = value_actual(ev, left), *b = value_actual(ev, right), *result = NULL;
    bool has_null = value_is_null(a) || value_is_null(b);
    bool are_references = value_is_reference(a) && value_is_reference(b);
    if (op == OP_ADD && (is_string(a) || is_string(b)))
        result = concatenate(ev, a, b);
    else if (has_null && (is_comparison(op) || !are_references || (!a->type && !b->type)))
        result = apply_lifted(ev, op, a, b);
    else if (number_kind(a->type) && number_kind(b->type))
        result = apply_to_primitives(ev, op, a, b);
    else if (is_equality(op) && is_string(a) && is_string(b))
        result = value_of_bool(ev, strings_equal(a, b) == (op == OP_EQUAL));
    else
        result = call_overload(ev, operator_info[op].method, (Value *[]){a, b}, 2);
    if (!result && is_equality(op) && value_is_reference(left) && value_is_reference(right))
        result = value_of_bool(ev, (value_object(left) == value_object(right)) == (op == OP_EQUAL));
    if (!result)
        eval_fail(ev, "Operator %s cannot be applied to %s and %s.", operator_info[op].text, name_of_type(ev, a->type),
                  name_of_type(ev, b->type));
    return result;
}

static Value *apply_unary_to_number(Evaluator *ev, char sign, const Value *operand)
{
    Number number = number_of(operand);
    bool is_real = kind_is_real(number.kind);
    if ((sign == '!') != (number.kind == ELEMENT_TYPE_BOOLEAN) || (sign == '~' && is_real))
        return NULL;
    if (sign == '!')
        return value_of_bool(ev, !number.integer);
    if (sign == '~' && type_is_enum(operand->type))
        return number_to_value_of(ev, (Number){number.kind, .integer = ~number.integer}, operand->type);
    number.kind = promote(number.kind);
    if (sign == '-' && kind_is_unsigned(number.kind)) {
        /* The lowest int and the lowest long are written as the negation of an unsigned literal. */
        bool is_lowest = operand->is_constant && (number.integer == INT64_C(1) << 31 || number.integer == INT64_MIN);
        if (number.kind != ELEMENT_TYPE_U4 && !is_lowest)
            return NULL;
        number.kind = is_lowest && number.kind == ELEMENT_TYPE_U4 ? ELEMENT_TYPE_I4 : ELEMENT_TYPE_I8;
    }
    if (sign == '-' && is_real)
        number.real = -number.real;
    else if (sign != '+')
        number.integer = sign == '~' ? ~number.integer : (int64_t) - (uint64_t)number.integer;
    Value *result = number_to_value(ev, number);
    result->is_constant = operand->is_constant;
    return result;
}

Value *operator_apply_unary(Evaluator *ev, char sign, Value *operand)
{
    const char *name = sign == '+'   ? "op_UnaryPlus"
                       : sign == '-' ? "op_UnaryNegation"
                       : sign == '!' ? "op_LogicalNot"
                                     : "op_OnesComplement";
    Value *actual = value_actual(ev, operand);
    if (!actual->type)
        return actual;
    Value *result =
        number_kind(actual->type) ? apply_unary_to_number(ev, sign, actual) : call_overload(ev, name, &actual, 1);
    if (!result)
        eval_fail(ev, "Operator %c cannot be applied to %s.", sign, name_of_type(ev, actual->type));
    return result;
}
