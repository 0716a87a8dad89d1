#include "vm/debugger/eval/display.h"

#include <ctype.h>

#include "loader/attribute.h"
#include "vm/base/path.h"
#include "vm/debugger/eval/evaluate.h"
#include "vm/debugger/eval/members.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/number.h"
#include "vm/debugger/eval/tuples.h"
#include "vm/types/known.h"

/* A DebuggerDisplay may name a value that has one too, even itself. */
enum { MAX_DISPLAY_DEPTH = 4, MAX_SHOWN_UNITS = 10000 };

/* ---- Strings and enums ---- */

static bool is_surrogate(uint16_t unit)
{
    return unit >= 0xD800 && unit <= 0xDFFF;
}

static char *quoted(Evaluator *ev, const uint16_t *units, size_t count, char quote)
{
    static const char specials[] = "\0\a\b\f\n\r\t\v\\", letters[] = "0abfnrtv\\";
    Text text = {0};
    text_add_bytes(&text, &quote, 1);
    for (size_t i = 0; i < count; i++) {
        uint16_t unit = units[i];
        const char *special = unit < 0x80 ? memchr(specials, unit, sizeof specials - 1) : NULL;
        bool starts_pair = is_surrogate(unit) && unit < 0xDC00 && i + 1 < count && is_surrogate(units[i + 1]) &&
                           units[i + 1] >= 0xDC00;
        if (special || unit == (uint16_t)quote)
            text_format(&text, "\\%c", special ? letters[special - specials] : quote);
        else if (unit < ' ' || unit == 0x7F || (is_surrogate(unit) && !starts_pair))
            text_format(&text, "\\u%04x", unit);
        else
            text_add_utf16(&text, units + i, starts_pair ? 2 : 1);
        i += starts_pair;
    }
    text_add_bytes(&text, &quote, 1);
    return eval_keep_text(ev, &text);
}

static char *string_text(Evaluator *ev, const Value *value, DisplayFormat format)
{
    const String *string = (String *)value_object(value);
    uint32_t count = format.is_whole ? string->length : MIN(string->length, MAX_SHOWN_UNITS);
    Text plain = {0};
    if (format.without_quotes)
        text_add_utf16(&plain, string->chars, count);
    char *text = format.without_quotes ? eval_keep_text(ev, &plain) : quoted(ev, string->chars, count, '"');
    return count < string->length ? eval_format(ev, "%s... (%u characters)", text, string->length) : text;
}

static char *enum_text(Evaluator *ev, const Value *value, DisplayFormat format)
{
    Error err;
    Field *fields;
    uint32_t count;
    Number number = number_of(value);
    eval_require(ev, type_fields(value->type, &fields, &count, &err), &err);
    bool are_flags =
        metadata_find_attribute(value->type->module->image, value->type->token, "System", "FlagsAttribute");
    char *names = NULL;
    int64_t left = number.integer;
    for (Field *field = fields + count; field-- > fields;) {
        if (!(field->attributes & FIELD_ATTR_LITERAL))
            continue;
        int64_t bits = number_of(value_field(ev, NULL, field)).integer;
        if (bits == number.integer || (are_flags && bits && (left & bits) == bits)) {
            names = eval_format(ev, "%s%s%s", field_name(field), names && bits != number.integer ? " | " : "",
                                names && bits != number.integer ? names : "");
            left = bits == number.integer ? 0 : left & ~bits;
        }
    }
    return names && !left ? names : number_text(ev, number, format.in_hex);
}

/* int[3][] for an array of three int[]. */
static char *array_text(Evaluator *ev, const Value *array)
{
    const char *lengths = "";
    for (uint32_t i = 0; i < MAX(array->type->rank, 1); i++)
        lengths = eval_format(ev, "%s%s%d", lengths, i ? ", " : "", value_dimension(array, i).length);
    const Type *innermost = array->type;
    while (type_is_array(innermost))
        innermost = innermost->element;
    const char *start = name_of_type(ev, innermost);
    return eval_format(ev, "{%s[%s]%s}", start, lengths, name_of_type(ev, array->type->element) + strlen(start));
}

static char *tuple_text(Evaluator *ev, Value *tuple, DisplayFormat format)
{
    const char *elements = "";
    ev->display_depth++;
    for (uint32_t i = 0; i < tuple_length(tuple->type); i++)
        elements =
            eval_format(ev, "%s%s%s", elements, i ? ", " : "", display_value(ev, tuple_element(ev, tuple, i), format));
    ev->display_depth--;
    return eval_format(ev, "(%s)", elements);
}

/* ---- Templates ---- */

DisplayFormat display_read_format(Evaluator *ev, const char **text, DisplayFormat format)
{
    while (**text == ',') {
        const char *start = *text + 1 + strspn(*text + 1, " ");
        size_t length = strspn(start, "abcdefghijklmnopqrstuvwxyz");
        const char *word = arena_substring(&ev->arena, start, length);
        format.in_hex = string_equals(word, "h") || (format.in_hex && !string_equals(word, "d"));
        format.without_quotes |= string_equals(word, "nq");
        format.is_raw |= string_equals(word, "raw");
        *text = start + length + strspn(start + length, " ");
    }
    return format;
}

typedef struct {
    Scope *scope;
    const char *next;
    DisplayFormat format;
    const char *text;
} Hole;

static void fill_hole(Evaluator *ev, void *data)
{
    Hole *hole = data;
    const Node *node = syntax_parse(ev, &hole->next);
    DisplayFormat format = display_read_format(ev, &hole->next, hole->format);
    if (*hole->next != '}')
        eval_fail(ev, "Syntax error: expected '}'.");
    hole->text = display_value(ev, evaluate(ev, hole->scope, node), format);
}

char *display_template(Evaluator *ev, Scope *scope, const char *template, DisplayFormat format)
{
    char *text = "";
    while (*template) {
        int32_t length = (int32_t)strcspn(template, "{\\");
        Hole hole = {scope, template + length + 1, format, ""};
        char stop = template[length];
        if (stop == '{') {
            if (!eval_attempt(ev, fill_hole, &hole))
                hole.text = eval_format(ev, "<%s>", ev->error);
            hole.next += strcspn(hole.next, "}");
            hole.next += *hole.next != '\0';
        } else if (stop == '\\') {
            bool escapes_brace = *hole.next == '{' || *hole.next == '}';
            hole.text = eval_format(ev, "%c", escapes_brace ? *hole.next++ : stop);
        }
        text = eval_format(ev, "%s%.*s%s", text, length, template, hole.text);
        template = stop ? hole.next : "";
    }
    return text;
}

/* ---- Objects ---- */

static char *serialized_string(Evaluator *ev, Reader *blob)
{
    Bytes string = read_serialized_string(blob);
    return string.data ? arena_substring(&ev->arena, (const char *)string.data, string.size) : NULL;
}

static Bytes type_attribute(const Type *type, const char *name)
{
    return token_table(type->token) == TABLE_TYPE_DEF ? debugger_attribute(type->module, type->token, name)
                                                      : (Bytes){0};
}

static char *fill_for(Evaluator *ev, Value *value, const char *template, DisplayFormat format)
{
    ev->display_depth++;
    char *text = display_template(ev, &(Scope){.self = value, .type = value->type}, template,
                                  (DisplayFormat){.in_hex = format.in_hex});
    ev->display_depth--;
    return text;
}

char *display_name(Evaluator *ev, Value *value)
{
    Value *actual = value_actual(ev, value);
    if (value_is_null(actual) || number_kind(actual->type))
        return NULL;
    Reader blob = reader_of(type_attribute(actual->type, "DebuggerDisplayAttribute"));
    read_serialized_string(&blob);
    for (uint32_t count = read_u16(&blob); count && !blob.overrun; count--) {
        read_u16(&blob); /* each is a property whose value is written as a string */
        const char *property = serialized_string(ev, &blob), *template = serialized_string(ev, &blob);
        if (property && template && string_equals(property, "Name"))
            return fill_for(ev, actual, template, (DisplayFormat){0});
    }
    return NULL;
}

Type *display_proxy_type(Evaluator *ev, Type *type)
{
    for (; type; type = type->parent) {
        Reader blob = reader_of(type_attribute(type, "DebuggerTypeProxyAttribute"));
        const char *name = serialized_string(ev, &blob);
        Type *proxy = name ? type_find_serialized(ev, type->module, name) : NULL;
        if (proxy && proxy->args)
            return eval_instantiate(ev, proxy, type->args ? type->args->items : NULL,
                                    type->args ? type->args->count : 0);
        if (proxy)
            return proxy;
    }
    return NULL;
}

typedef struct {
    Value *value;
    DisplayFormat format;
    char *text;
} Display;

/* The most derived class that has a DebuggerDisplay or a ToString decides. An exception's ToString is a whole report.
 */
static void ask_object(Evaluator *ev, void *data)
{
    Display *display = data;
    Value *value = display->value;
    for (Type *type = value->type; type->parent && type != known_type(KNOWN_VALUE_TYPE) && !display->text;
         type = type->parent) {
        Reader blob = reader_of(type_attribute(type, "DebuggerDisplayAttribute"));
        const char *template = serialized_string(ev, &blob);
        const Method *to_string = method_find(type, "ToString", 0);
        if (template)
            display->text = fill_for(ev, value, template, display->format);
        else if (type == known_type(KNOWN_EXCEPTION) ||
                 (to_string && eval_can_cast(ev, type, known_type(KNOWN_EXCEPTION))))
            display->text = eval_format(ev, "{%s: %s}", name_of_type(ev, value->type),
                                        value_to_string(ev, member_get(ev, value, "Message")));
        else if (to_string && to_string->attributes & METHOD_ATTR_VIRTUAL)
            display->text = eval_format(ev, "{%.*s}", MAX_SHOWN_UNITS, value_to_string(ev, value));
    }
}

static char *delegate_text(Evaluator *ev, Value *value)
{
    Value *name = member_get(ev, member_get(ev, value, "Method"), "Name");
    const char *mangled = value_to_string(ev, name);
    Text text = {0};
    name_demangle(&text, mangled, strlen(mangled));
    return eval_format(ev, "{Method = %s}", eval_keep_text(ev, &text));
}

static void ask_delegate(Evaluator *ev, void *data)
{
    Display *display = data;
    display->text = delegate_text(ev, display->value);
}

char *display_value(Evaluator *ev, Value *value, DisplayFormat format)
{
    value = value_actual(ev, value);
    if (value_is_null(value))
        return "null";
    Type *type = value->type;
    if (type->element_type == ELEMENT_TYPE_VOID)
        return "The expression has been evaluated, and has no value.";
    if (type_is_enum(type) && number_kind(type))
        return enum_text(ev, value, format);
    if (type->element_type == ELEMENT_TYPE_CHAR) {
        const uint16_t unit = *(uint16_t *)value->address;
        Text plain = {0};
        if (!format.without_quotes)
            return eval_format(ev, "%s %s", number_text(ev, number_of(value), format.in_hex),
                               quoted(ev, &unit, 1, '\''));
        text_add_utf16(&plain, &unit, 1);
        return eval_keep_text(ev, &plain);
    }
    if (number_kind(type))
        return number_text(ev, number_of(value), format.in_hex);
    if (type->element_type == ELEMENT_TYPE_PTR || type->element_type == ELEMENT_TYPE_FNPTR)
        return number_text(ev, (Number){ELEMENT_TYPE_U, .integer = (int64_t) * (uintptr_t *)value->address}, true);
    if (type == known_type(KNOWN_STRING))
        return string_text(ev, value, format);
    if (type_is_named(type, "System", "Decimal"))
        return decimal_text(ev, value);
    if (type_is_array(type))
        return array_text(ev, value);
    if (tuple_length(type) && !format.is_raw && ev->display_depth < MAX_DISPLAY_DEPTH)
        return tuple_text(ev, value, format);
    Display display = {value, format, NULL};
    if (format.is_raw || ev->display_depth >= MAX_DISPLAY_DEPTH ||
        eval_attempt(ev, type_is_delegate(type) ? ask_delegate : ask_object, &display))
        return display.text ?: eval_format(ev, "{%s}", name_of_type(ev, type));
    return eval_format(ev, "{%s} <%s>", name_of_type(ev, type), ev->error);
}
