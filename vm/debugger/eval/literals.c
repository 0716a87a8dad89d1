/* vm/debugger/eval/literals.c - reads C#'s numbers, characters and strings. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "vm/base/path.h"
#include "vm/debugger/eval/number.h"
#include "vm/debugger/eval/syntax.h"

/* ---- Numbers ---- */

static const char *skip_digits(const char *next, int32_t base)
{
    while (*next == '_' || (base == 16 ? isxdigit((uint8_t)*next) : *next >= '0' && *next < '0' + base))
        next++;
    return next;
}

static const char *skip_fraction_and_exponent(const char *next)
{
    if (next[0] == '.' && isdigit((uint8_t)next[1]))
        next = skip_digits(next + 1, 10);
    if (tolower((uint8_t)*next) != 'e')
        return next;
    const char *exponent = next + 1 + (next[1] == '+' || next[1] == '-');
    return isdigit((uint8_t)*exponent) ? skip_digits(exponent, 10) : next;
}

static Value *make_integer(Evaluator *ev, const char *digits, int32_t base, const char *suffix)
{
    bool is_unsigned = strpbrk(suffix, "uU"), is_long = strpbrk(suffix, "lL");
    errno = 0;
    Number number = {ELEMENT_TYPE_U8, .integer = (int64_t)strtoull(digits, NULL, base)};
    if (errno || !*digits || strlen(suffix) != (size_t)is_unsigned + is_long)
        return NULL;
    static const uint8_t kinds[] = {ELEMENT_TYPE_I4, ELEMENT_TYPE_U4, ELEMENT_TYPE_I8, ELEMENT_TYPE_U8};
    const uint8_t *kind = kinds + (is_long ? 2 : 0);
    while (!number_fits(number, *kind) || (is_unsigned && !kind_is_unsigned(*kind)))
        kind++;
    return number_to_value(ev, number_convert(number, *kind));
}

static Value *make_real(Evaluator *ev, const char *digits, const char *suffix)
{
    if (strcasecmp(suffix, "m") == 0)
        return decimal_parse(ev, digits);
    bool is_single = strcasecmp(suffix, "f") == 0;
    Number number = {is_single ? ELEMENT_TYPE_R4 : ELEMENT_TYPE_R8,
                     .real = is_single ? strtof(digits, NULL) : strtod(digits, NULL)};
    bool is_valid = isfinite(number.real) && (is_single || !*suffix || strcasecmp(suffix, "d") == 0);
    return is_valid ? number_to_value(ev, number) : NULL;
}

Value *literal_read_number(Evaluator *ev, const char **text)
{
    const char *start = *text;
    int32_t base = strncasecmp(start, "0x", 2) == 0 ? 16 : strncasecmp(start, "0b", 2) == 0 ? 2 : 10;
    const char *first = base == 10 ? start : start + 2, *whole_end = skip_digits(first, base);
    const char *end = base == 10 ? skip_fraction_and_exponent(whole_end) : whole_end;
    char *digits = arena_alloc(&ev->arena, (size_t)(end - first) + 1), *to = digits;
    for (const char *next = first; next < end; next++)
        if (*next != '_')
            *to++ = *next;
    for (*text = end; isalnum((uint8_t) * *text);)
        ++*text;
    const char *suffix = arena_substring(&ev->arena, end, (size_t)(*text - end));
    bool is_real = base == 10 && (end != whole_end || strpbrk(suffix, "fFdDmM"));
    Value *value = is_real ? make_real(ev, digits, suffix) : make_integer(ev, digits, base, suffix);
    if (!value)
        eval_fail(ev, "%.*s is not a valid number.", (int)(*text - start), start);
    value->is_constant = true;
    return value;
}

/* ---- Characters and strings ---- */

typedef VECTOR(uint16_t) Units;

static void add_bytes(Evaluator *ev, Units *units, const char *bytes, size_t length)
{
    uint16_t *decoded = ARENA_ARRAY(&ev->arena, uint16_t, length);
    for (size_t i = 0, count = utf16_from_utf8(decoded, bytes, length); i < count; i++)
        VECTOR_PUSH(&ev->arena, *units, decoded[i]);
}

static void read_escape(Evaluator *ev, Units *units, const char **text)
{
    static const char letters[] = "0abefnrtv\\'\"", meanings[] = "\0\a\b\033\f\n\r\t\v\\'\"";
    char letter = (*text)[1];
    const char *known = letter ? strchr(letters, letter) : NULL;
    uint32_t code = known ? (uint8_t)meanings[known - letters] : 0, count = 0;
    uint32_t most = letter == 'U' ? 8 : letter == 'u' || letter == 'x' ? 4 : 0;
    for (*text += letter ? 2 : 1; count < most && isxdigit((uint8_t) * *text); count++, ++*text)
        code =
            code * 16 + (uint32_t)(isdigit((uint8_t) * *text) ? **text - '0' : tolower((uint8_t) * *text) - 'a' + 10);
    if (!known && (!count || (count < most && letter != 'x') || code > 0x10FFFF))
        eval_fail(ev, "An escape sequence is not valid.");
    if (code > UINT16_MAX)
        VECTOR_PUSH(&ev->arena, *units, (uint16_t)(0xD800 + ((code - 0x10000) >> 10)));
    VECTOR_PUSH(&ev->arena, *units, (uint16_t)(code > UINT16_MAX ? 0xDC00 + code % 0x400 : code));
}

/* Reads up to one of `stops`, which it leaves. With a backslash among those, it reads escapes. */
static void read_run(Evaluator *ev, Units *units, const char **text, const char *stops)
{
    for (;;) {
        size_t length = strcspn(*text, stops);
        add_bytes(ev, units, *text, length);
        *text += length;
        if (!**text)
            eval_fail(ev, "A string or a character lacks its closing quote.");
        if (**text != '\\')
            return;
        read_escape(ev, units, text);
    }
}

Value *literal_read_char(Evaluator *ev, const char **text)
{
    Units units = {0};
    ++*text;
    read_run(ev, &units, text, "\\'");
    ++*text;
    if (units.count != 1)
        eval_fail(ev, "A character literal must hold one character.");
    return number_to_value(ev, (Number){ELEMENT_TYPE_CHAR, .integer = units.items[0]});
}

Node *literal_read_string(Evaluator *ev, const char **text, Node *(*parse_hole)(void *parser), void *parser)
{
    size_t prefix_length = MIN(strspn(*text, "$@"), 2);
    if ((*text)[prefix_length] != '"')
        return NULL;
    bool is_verbatim = memchr(*text, '@', prefix_length), has_holes = memchr(*text, '$', prefix_length);
    const char *stops = eval_format(ev, "\"%s%s", is_verbatim ? "" : "\\", has_holes ? "{" : "");
    Node *node = ARENA_NEW(&ev->arena, Node);
    Units units = {0};
    for (*text += prefix_length + 1;;) {
        read_run(ev, &units, text, stops);
        char stop = *(*text)++;
        if (**text == stop && (stop == '{' || is_verbatim)) {
            add_bytes(ev, &units, (*text)++ - 1, stop == '{' ? 2 : 1); /* String.Format wants a brace doubled too */
        } else if (stop == '{') { /* the hole's alignment and format are then read as text */
            const char *opening = eval_format(ev, "{%u", node->list.count);
            add_bytes(ev, &units, opening, strlen(opening));
            Node *hole = parse_hole(parser);
            VECTOR_PUSH(&ev->arena, node->list, hole);
        } else {
            break;
        }
    }
    node->kind = has_holes ? NODE_FORMAT : NODE_LITERAL;
    node->value = value_of_units(ev, units.items, units.count);
    return node;
}
