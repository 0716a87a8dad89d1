#include "vm/debugger/eval/names.h"

#include "vm/debugger/eval/value.h"

static const struct {
    char keyword[8], name[8];
} keywords[] = {
    {"bool", "Boolean"},  {"byte", "Byte"},     {"char", "Char"},   {"decimal", "Decimal"}, {"double", "Double"},
    {"float", "Single"},  {"int", "Int32"},     {"long", "Int64"},  {"nint", "IntPtr"},     {"nuint", "UIntPtr"},
    {"object", "Object"}, {"sbyte", "SByte"},   {"short", "Int16"}, {"string", "String"},   {"uint", "UInt32"},
    {"ulong", "UInt64"},  {"ushort", "UInt16"}, {"void", "Void"},
};

const char *name_of_keyword_type(const char *keyword)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (string_equals(keywords[i].keyword, keyword))
            return keywords[i].name;
    return NULL;
}

const char *keyword_of_type_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (string_equals(keywords[i].name, name))
            return keywords[i].keyword;
    return NULL;
}

/* ---- Types ---- */

static void add_type(Text *text, const Type *type);

static uint32_t arity(const Type *type)
{
    return type && type->args ? type->args->count : 0;
}

static void add_list(Text *text, const char *brackets, const TypeList *types, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        text_format(text, i == first ? "%.1s" : ", ", brackets);
        add_type(text, types->items[i]);
    }
    text_add(text, first < end ? brackets + 1 : "");
}

/* A nested type repeats the parameters of the types around it. */
static void add_definition(Text *text, const Type *definition, const TypeList *args)
{
    const Type *enclosing = type_enclosing(definition);
    if (enclosing)
        add_definition(text, enclosing, args);
    else
        text_add(text, type_namespace(definition));
    const char *name = type_name(definition);
    text_format(text, "%s%.*s", enclosing || *type_namespace(definition) ? "." : "", (int)strcspn(name, "`"), name);
    add_list(text, "<>", args, arity(enclosing), MIN(arity(definition), args ? args->count : 0));
}

static void add_array(Text *text, const Type *array)
{
    const Type *element = array;
    while (type_is_array(element))
        element = element->element;
    add_type(text, element);
    for (; array != element; array = array->element)
        text_format(text, "[%.*s]", MAX(array->rank, 1) - 1, ",,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,");
}

static void add_type(Text *text, const Type *type)
{
    const char *name = type_name(type);
    bool is_system = type->module == corelib && string_equals(type_namespace(type), "System");
    if (type_is_array(type)) {
        add_array(text, type);
    } else if (type->element_type == ELEMENT_TYPE_PTR || type->element_type == ELEMENT_TYPE_BYREF) {
        text_add(text, type->element_type == ELEMENT_TYPE_BYREF ? "ref " : "");
        add_type(text, type->element);
        text_add(text, type->element_type == ELEMENT_TYPE_PTR ? "*" : "");
    } else if (type->element_type == ELEMENT_TYPE_FNPTR) {
        text_add(text, "delegate*");
    } else if (type_is_generic_variable(type)) {
        text_add(text, metadata_string(type->module->image, type->token, GENERIC_PARAM_NAME));
    } else if (is_system && keyword_of_type_name(name)) {
        text_add(text, keyword_of_type_name(name));
    } else if (type_is_nullable(type)) {
        add_type(text, type->args->items[0]);
        text_add(text, "?");
    } else if (is_system && strncmp(name, "ValueTuple`", strlen("ValueTuple`")) == 0 && arity(type) > 1) {
        add_list(text, "()", type->args, 0, arity(type));
    } else if (strstr(name, "__AnonymousType")) {
        text_add(text, "<anonymous type>");
    } else {
        add_definition(text, type->definition, type->args);
    }
}

char *name_of_type(Evaluator *ev, const Type *type)
{
    Text text = {0};
    if (type)
        add_type(&text, type);
    return type ? eval_keep_text(ev, &text) : "null";
}

/* ---- The compiler's names: <SOURCE>K__SUFFIX, where the letter K gives the kind ---- */

/* The bracket that closes the first, or NULL if the name is not of that form. */
static const char *find_closing(const char *name, size_t length)
{
    uint32_t depth = 0;
    for (size_t i = 0; i < length && name[0] == '<'; i++) {
        depth += (name[i] == '<') - (name[i] == '>');
        if (!depth)
            return name + i;
    }
    return NULL;
}

static char generated_kind(const Type *type)
{
    const char *name = type_name(type), *closing = find_closing(name, strlen(name));
    return closing && type_enclosing(type) ? closing[1] : '\0';
}

bool type_is_state_machine(const Type *type)
{
    return generated_kind(type) == 'd';
}

bool type_holds_variables(const Type *type)
{
    return generated_kind(type) == 'c' || generated_kind(type) == 'd';
}

Type *type_in_source(Evaluator *ev, Type *type)
{
    while (type_holds_variables(type)) {
        Type *enclosing = type_enclosing(type);
        type =
            eval_instantiate(ev, enclosing, type->args ? type->args->items : NULL, MIN(arity(enclosing), arity(type)));
    }
    return type;
}

void name_demangle(Text *text, const char *name, size_t length)
{
    const char *closing = find_closing(name, length);
    if (!closing) {
        text_add_bytes(text, name, length);
        return;
    }
    name_demangle(text, name + 1, (size_t)(closing - name - 1));
    const char *suffix = closing + 1;
    if (strncmp(suffix, "b__", 3) == 0)
        text_add(text, ".<lambda>");
    else if (strncmp(suffix, "g__", 3) == 0)
        text_format(text, ".%.*s", (int)strcspn(suffix + 3, "|>"), suffix + 3);
}

char *name_of_method(Evaluator *ev, Method *method)
{
    if (method->kind != METHOD_DEFINED)
        return eval_format(ev, "%s", method_name(method));
    Type *owner = method->owner, *source = type_in_source(ev, owner);
    const char *name = type_is_state_machine(owner) ? type_name(owner) : method_name(method);
    Text text = {0};
    add_type(&text, source);
    text_add(&text, ".");
    name_demangle(&text, name, strlen(name));
    add_list(&text, "<>", owner->args, arity(source), arity(owner)); /* the method's own, which the compiler moved */
    add_list(&text, "<>", method->args, 0, method->args ? method->args->count : 0);
    return eval_keep_text(ev, &text);
}
