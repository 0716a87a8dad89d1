/* vm/debugger/eval/operators.h - C#'s unary and binary operators, on the run-time types of their operands.
 *
 * Integers wrap, as in an unchecked context. */
#pragma once

#include "vm/debugger/eval/value.h"

/* clang-format off */
/*    name           text   precedence  the method that overloads it */
#define BINARY_OPERATORS(X) \
    X(COALESCE,      "??",  1,  "") \
    X(OR_ELSE,       "||",  2,  "") \
    X(AND_ALSO,      "&&",  3,  "") \
    X(OR,            "|",   4,  "op_BitwiseOr") \
    X(XOR,           "^",   5,  "op_ExclusiveOr") \
    X(AND,           "&",   6,  "op_BitwiseAnd") \
    X(EQUAL,         "==",  7,  "op_Equality") \
    X(NOT_EQUAL,     "!=",  7,  "op_Inequality") \
    X(LESS,          "<",   8,  "op_LessThan") \
    X(GREATER,       ">",   8,  "op_GreaterThan") \
    X(LESS_EQUAL,    "<=",  8,  "op_LessThanOrEqual") \
    X(GREATER_EQUAL, ">=",  8,  "op_GreaterThanOrEqual") \
    X(SHIFT_LEFT,    "<<",  9,  "op_LeftShift") \
    X(SHIFT_RIGHT,   ">>",  9,  "op_RightShift") \
    X(SHIFT_ZEROS,   ">>>", 9,  "op_UnsignedRightShift") \
    X(ADD,           "+",   10, "op_Addition") \
    X(SUBTRACT,      "-",   10, "op_Subtraction") \
    X(MULTIPLY,      "*",   11, "op_Multiply") \
    X(DIVIDE,        "/",   11, "op_Division") \
    X(REMAINDER,     "%",   11, "op_Modulus")
/* clang-format on */

#define AS_OPERATOR(name, text, precedence, method) OP_##name,
typedef enum { BINARY_OPERATORS(AS_OPERATOR) OP_COUNT } Operator;
#undef AS_OPERATOR

typedef struct {
    char text[4];
    uint8_t precedence;
    char method[23];
} OperatorInfo;

extern const OperatorInfo operator_info[OP_COUNT];

/* Not the first three, which may leave their right operand alone. */
Value *operator_apply(Evaluator *ev, Operator op, Value *left, Value *right);
Value *operator_apply_unary(Evaluator *ev, char sign, Value *operand); /* one of + - ! ~ */
