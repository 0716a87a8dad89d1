#include "vm/debugger/eval/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "vm/types/construct.h"
#include "vm/types/known.h"

ElementType number_kind(const Type *type)
{
    ElementType kind = !type ? 0 : type_is_primitive(type) ? type->element_type : type->underlying;
    return kind == ELEMENT_TYPE_VOID ? 0 : kind;
}

static uint32_t kind_bytes(ElementType kind)
{
    static const uint8_t sizes[] = {
        [ELEMENT_TYPE_BOOLEAN] = 1, [ELEMENT_TYPE_CHAR] = 2, [ELEMENT_TYPE_I1] = 1, [ELEMENT_TYPE_U1] = 1,
        [ELEMENT_TYPE_I2] = 2,      [ELEMENT_TYPE_U2] = 2,   [ELEMENT_TYPE_I4] = 4, [ELEMENT_TYPE_U4] = 4,
        [ELEMENT_TYPE_I8] = 8,      [ELEMENT_TYPE_U8] = 8,   [ELEMENT_TYPE_R4] = 4, [ELEMENT_TYPE_R8] = 8};
    return kind < COUNT_OF(sizes) ? sizes[kind] : POINTER_SIZE;
}

bool kind_is_unsigned(ElementType kind)
{
    return kind == ELEMENT_TYPE_BOOLEAN || kind == ELEMENT_TYPE_CHAR || kind == ELEMENT_TYPE_U1 ||
           kind == ELEMENT_TYPE_U2 || kind == ELEMENT_TYPE_U4 || kind == ELEMENT_TYPE_U8 || kind == ELEMENT_TYPE_U;
}

/* A native integer counts as wider than 32 bits and narrower than 64, on any processor. */
static uint32_t width_rank(ElementType kind)
{
    return kind == ELEMENT_TYPE_I || kind == ELEMENT_TYPE_U ? 6 : kind_bytes(kind);
}

bool kind_widens(ElementType from, ElementType to)
{
    if (from == to)
        return true;
    if (from == ELEMENT_TYPE_BOOLEAN || to == ELEMENT_TYPE_BOOLEAN || to == ELEMENT_TYPE_CHAR)
        return false;
    if (kind_is_real(from) || kind_is_real(to))
        return kind_is_real(to) && from != ELEMENT_TYPE_R8;
    if (kind_is_unsigned(from) == kind_is_unsigned(to))
        return width_rank(from) <= width_rank(to);
    return kind_is_unsigned(from) && width_rank(from) < width_rank(to) && from != ELEMENT_TYPE_U &&
           !(from == ELEMENT_TYPE_U4 && to == ELEMENT_TYPE_I);
}

static int64_t wrap(int64_t integer, ElementType kind)
{
    uint32_t spare_bits = 64 - 8 * kind_bytes(kind);
    uint64_t raised = (uint64_t)integer << spare_bits;
    return kind_is_unsigned(kind) ? (int64_t)(raised >> spare_bits) : (int64_t)raised >> spare_bits;
}

/* .NET saturates, to 32 bits at the least, and gives 0 for NaN. */
static int64_t truncate_real(double real, ElementType kind)
{
    bool is_unsigned = kind_is_unsigned(kind) && kind_bytes(kind) >= 4;
    int32_t bits = 8 * (int32_t)MAX(kind_bytes(kind), 4) - !is_unsigned;
    uint64_t highest = UINT64_MAX >> (64 - bits);
    if (isnan(real))
        return 0;
    if (real >= ldexp(1, bits))
        return (int64_t)highest;
    if (is_unsigned)
        return real <= 0 ? 0 : (int64_t)(uint64_t)real;
    return real <= -ldexp(1, bits) ? (int64_t)~highest : (int64_t)real;
}

Number number_convert(Number number, ElementType kind)
{
    bool was_real = kind_is_real(number.kind), was_unsigned = kind_is_unsigned(number.kind);
    if (kind == ELEMENT_TYPE_R4)
        return (Number){kind, .real = was_real       ? (float)number.real
                                      : was_unsigned ? (float)(uint64_t)number.integer
                                                     : (float)number.integer};
    if (kind == ELEMENT_TYPE_R8)
        return (Number){kind, .real = was_real       ? number.real
                                      : was_unsigned ? (double)(uint64_t)number.integer
                                                     : (double)number.integer};
    return (Number){kind, .integer = wrap(was_real ? truncate_real(number.real, kind) : number.integer, kind)};
}

bool number_fits(Number integer, ElementType kind)
{
    bool changes_sign = integer.integer < 0 && kind_is_unsigned(kind) != kind_is_unsigned(integer.kind);
    return !changes_sign && wrap(integer.integer, kind) == integer.integer;
}

Number number_of(const Value *value)
{
    Number number = {.kind = number_kind(value->type)};
    float single;
    if (number.kind == ELEMENT_TYPE_R4) {
        memcpy(&single, value->address, sizeof single);
        number.real = single;
        return number;
    }
    memcpy(&number.integer, value->address, kind_bytes(number.kind));
    return number.kind == ELEMENT_TYPE_R8 ? number : number_convert(number, number.kind);
}

Value *number_to_value_of(Evaluator *ev, Number number, Type *type)
{
    Value *value = value_new(ev, type);
    number = number_convert(number, number_kind(type));
    if (number.kind == ELEMENT_TYPE_R4)
        *(float *)value->address = (float)number.real;
    else
        memcpy(value->address, &number.integer, kind_bytes(number.kind));
    return value;
}

Value *number_to_value(Evaluator *ev, Number number)
{
    return number_to_value_of(ev, number, type_primitive(number.kind));
}

/* ---- Text ---- */

/* The fewest digits that read back as the same number. */
static char *real_text(Evaluator *ev, double real, bool is_single)
{
    if (!isfinite(real))
        return isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity";
    char text[32], digits[20];
    for (int32_t decimals = 0; decimals < 17; decimals++) {
        snprintf(text, sizeof text, "%.*E", decimals, fabs(real));
        if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == fabs(real))
            break;
    }
    int32_t count = 0, exponent = atoi(strchr(text, 'E') + 1);
    for (const char *next = text; *next != 'E'; next++)
        if (isdigit((uint8_t)*next))
            digits[count++] = *next;
    digits[count] = '\0';
    const char *sign = signbit(real) ? "-" : "", *zeros = "0000000000000000";
    if (exponent < -4 || exponent >= MAX(is_single ? 7 : 15, count))
        return eval_format(ev, "%s%c%s%sE%+03d", sign, digits[0], count > 1 ? "." : "", digits + 1, exponent);
    if (exponent < 0)
        return eval_format(ev, "%s0.%.*s%s", sign, -exponent - 1, zeros, digits);
    if (count <= exponent + 1)
        return eval_format(ev, "%s%s%.*s", sign, digits, exponent + 1 - count, zeros);
    return eval_format(ev, "%s%.*s.%s", sign, exponent + 1, digits, digits + exponent + 1);
}

char *number_text(Evaluator *ev, Number number, bool in_hex)
{
    if (number.kind == ELEMENT_TYPE_BOOLEAN)
        return number.integer ? "true" : "false";
    if (kind_is_real(number.kind))
        return real_text(ev, number.real, number.kind == ELEMENT_TYPE_R4);
    int32_t size_bytes = (int32_t)kind_bytes(number.kind);
    if (in_hex)
        return eval_format(ev, "0x%0*" PRIx64, 2 * size_bytes, number.integer & UINT64_MAX >> (64 - 8 * size_bytes));
    return kind_is_unsigned(number.kind) ? eval_format(ev, "%" PRIu64, (uint64_t)number.integer)
                                         : eval_format(ev, "%" PRId64, number.integer);
}

/* System.Decimal: a 96-bit integer, divided by 10 to the power of `scale`. */
typedef struct {
    uint16_t unused;
    uint8_t scale, sign;
    uint32_t high, low, middle;
} Decimal;

enum { DECIMAL_MAX_SCALE = 28 };

char *decimal_text(Evaluator *ev, const Value *value)
{
    Decimal decimal;
    memcpy(&decimal, value->address, sizeof decimal);
    char text[UINT8_MAX + 4], *first = text + sizeof text - 1;
    *first = '\0';
    bool is_negative = decimal.sign & 0x80 && (decimal.high | decimal.middle | decimal.low);
    uint32_t *words[] = {&decimal.high, &decimal.middle, &decimal.low};
    for (uint32_t count = 0; count <= decimal.scale || decimal.high | decimal.middle | decimal.low; count++) {
        uint64_t rest = 0;
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            rest = rest << 32 | *words[i];
            *words[i] = (uint32_t)(rest / 10);
            rest %= 10;
        }
        if (count && count == decimal.scale)
            *--first = '.';
        *--first = (char)('0' + rest);
    }
    return eval_format(ev, "%s%s", is_negative ? "-" : "", first);
}

/* False if it overflows. */
static bool append_digit(Decimal *decimal, uint32_t digit)
{
    uint32_t *words[] = {&decimal->low, &decimal->middle, &decimal->high};
    uint64_t carry = digit;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        carry += (uint64_t)*words[i] * 10;
        *words[i] = (uint32_t)carry;
        carry >>= 32;
    }
    return !carry;
}

Value *decimal_parse(Evaluator *ev, const char *text)
{
    Decimal decimal = {0};
    bool fits = true, is_fraction = false;
    int64_t scale = 0;
    const char *next = text;
    for (; isdigit((uint8_t)*next) || *next == '.'; next++) {
        scale += is_fraction;
        is_fraction |= *next == '.';
        fits &= *next == '.' || append_digit(&decimal, (uint32_t)(*next - '0'));
    }
    long exponent = *next ? strtol(next + 1, NULL, 10) : 0;
    fits &= exponent >= -INT8_MAX && exponent <= INT8_MAX;
    for (scale -= fits ? exponent : 0; scale < 0; scale++)
        fits &= append_digit(&decimal, 0);
    if (!fits || scale > DECIMAL_MAX_SCALE)
        eval_fail(ev, "%sm does not fit a decimal.", text);
    decimal.scale = (uint8_t)scale;
    Value *value = value_new(ev, CORELIB_TYPE("System", "Decimal"));
    memcpy(value->address, &decimal, sizeof decimal);
    return value;
}
