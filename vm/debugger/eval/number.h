/* vm/debugger/eval/number.h - the primitives: bool, char, the integers and the floats. An enum is its integer. */
#pragma once

#include "vm/debugger/eval/value.h"

/* An integer is extended to 64 bits by its own sign, and a float is exact as a double. */
typedef struct {
    ElementType kind;
    union {
        int64_t integer;
        double real;
    };
} Number;

/* 0 for any other type, and for NULL. The type has been through type_load_value. */
ElementType number_kind(const Type *type);

static inline bool kind_is_real(ElementType kind)
{
    return kind == ELEMENT_TYPE_R4 || kind == ELEMENT_TYPE_R8;
}

bool kind_is_unsigned(ElementType kind);            /* char and bool too */
bool kind_widens(ElementType from, ElementType to); /* by one of C#'s implicit numeric conversions */

Number number_of(const Value *value);
Number number_convert(Number number, ElementType kind); /* as an unchecked cast does */
bool number_fits(Number integer, ElementType kind);
Value *number_to_value(Evaluator *ev, Number number);
Value *number_to_value_of(Evaluator *ev, Number number, Type *type); /* converts it */

/* As the invariant culture writes them. */
char *number_text(Evaluator *ev, Number number, bool in_hex);
char *decimal_text(Evaluator *ev, const Value *decimal);
/* From digits with an optional point and exponent. */
Value *decimal_parse(Evaluator *ev, const char *text);
