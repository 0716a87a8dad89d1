#include "vm/debugger/eval/overloads.h"

#include "vm/debugger/eval/convert.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/number.h"
#include "vm/runtime/exception.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

/* ---- Candidates ---- */

static void add_declared(Evaluator *ev, MethodList *list, Type *owner, const char *name, bool is_static)
{
    if (token_table(owner->token) != TABLE_TYPE_DEF)
        return;
    const Image *image = owner->module->image;
    TokenList rows = metadata_list(image, owner->token, LIST_METHODS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Token token = token_list_at(rows, i);
        if (string_equals(metadata_string(image, token, METHOD_DEF_NAME), name) &&
            !(metadata_value(image, token, METHOD_DEF_FLAGS) & METHOD_ATTR_STATIC) != is_static)
            VECTOR_PUSH(&ev->arena, *list, method_get(owner, token, NULL));
    }
}

void overloads_add(Evaluator *ev, MethodList *list, Type *type, const char *name, bool is_static)
{
    Error err;
    if (!type->token && !type_is_array(type))
        return;
    eval_require(ev, type_lay_out(type, &err), &err);
    for (; type; type = *name == '.' ? NULL : type->parent)
        add_declared(ev, list, type, name, is_static);
}

void overloads_add_of_interfaces(Evaluator *ev, MethodList *list, Type *type, const char *name)
{
    Error err;
    const TypeList *interfaces = NULL;
    if (type->token || type_is_array(type))
        eval_require(ev, type_interfaces(type, &interfaces, &err), &err);
    for (uint32_t i = 0; interfaces && i < interfaces->count; i++)
        add_declared(ev, list, interfaces->items[i], name, false);
}

Arguments arguments_of(Evaluator *ev, Value *const *values, uint32_t count)
{
    Arguments args = {.items = ARENA_ARRAY(&ev->arena, Argument, count), .count = count};
    for (uint32_t i = 0; i < count; i++)
        args.items[i].value = values[i];
    return args;
}

/* ---- Parameters ---- */

static Token parameter_row(const Method *method, uint32_t index)
{
    const Image *image = method_module(method)->image;
    TokenList rows = metadata_list(image, method->token, LIST_PARAMS);
    for (uint32_t i = 0; i < rows.count; i++)
        if (metadata_value(image, token_list_at(rows, i), PARAM_SEQUENCE) == index + 1)
            return token_list_at(rows, i);
    return 0;
}

static uint32_t parameter_flags(const Method *method, uint32_t index)
{
    return metadata_value(method_module(method)->image, parameter_row(method, index), PARAM_FLAGS);
}

static bool has_params_array(const Method *method)
{
    const Signature *signature = method->signature;
    uint32_t last = signature->param_count - 1u;
    return signature->param_count && signature->params[last]->element_type == ELEMENT_TYPE_SZARRAY &&
           metadata_find_attribute(method_module(method)->image, parameter_row(method, last), "System",
                                   "ParamArrayAttribute");
}

/* What the argument at `index` is converted to. */
static Type *target_type(Overload overload, uint32_t index)
{
    const Signature *signature = overload.method->signature;
    uint32_t last = signature->param_count - 1u;
    return overload.expands_params && index >= last ? signature->params[last]->element
                                                    : parameter_type(signature, index);
}

/* ---- Type inference ---- */

static void infer(Evaluator *ev, Type **inferred, Type *param, Type *argument)
{
    if (param->element_type == ELEMENT_TYPE_MVAR) {
        Type **slot = &inferred[type_parameter_index(param)];
        if (!*slot || convert_type_is_implicit(ev, *slot, argument))
            *slot = argument;
    } else if (type_has_elements(param) && type_is_array(argument)) {
        infer(ev, inferred, type_is_array(param) ? param->element : param->args->items[0], argument->element);
    } else if (param->args && type_is_open(param)) {
        Type *match = eval_find_instantiation(ev, argument, param->definition);
        for (uint32_t i = 0; match && i < param->args->count; i++)
            infer(ev, inferred, param->args->items[i], match->args->items[i]);
    }
}

/* NULL if the arguments do not determine it, or break its constraints. */
static Method *instantiate(Evaluator *ev, Overload generic, Arguments args)
{
    Method *definition = generic.method;
    uint32_t count = definition->args->count;
    Type **inferred = ARENA_ARRAY(&ev->arena, Type *, count);
    if (args.type_args && args.type_args->count != count)
        return NULL;
    if (args.type_args)
        memcpy(inferred, args.type_args->items, count * sizeof *inferred);
    for (uint32_t i = 0; i < args.count && !args.type_args; i++)
        if (args.items[i].value && args.items[i].value->type)
            infer(ev, inferred, target_type(generic, i), args.items[i].value->type);
    for (uint32_t i = 0; i < count; i++)
        if (!inferred[i] || (!type_is_reference(inferred[i]) && !type_is_value_type(inferred[i])))
            return NULL;
    Error err;
    Method *method = method_get(definition->owner, definition->token, type_list(inferred, count));
    bool is_valid = method_check_constraints(method, &err) && method_signature(method, &err);
    eval_require(ev, is_valid || err.kind != ERR_PENDING, &err);
    return is_valid ? method : NULL;
}

/* ---- Choosing ---- */

static bool takes_argument(Evaluator *ev, Overload overload, uint32_t index, Argument argument)
{
    const Signature *signature = overload.method->signature;
    bool is_byref = index < signature->param_count && signature->params[index]->element_type == ELEMENT_TYPE_BYREF;
    Type *target = target_type(overload, index);
    if (argument.is_by_reference)
        return is_byref && (!argument.value || argument.value->type == target);
    return (!is_byref || parameter_flags(overload.method, index) & PARAM_ATTR_IN) &&
           convert_is_implicit(ev, argument.value, target);
}

static Overload try_form(Evaluator *ev, Method *method, bool expands_params, Arguments args)
{
    const Overload none = {0};
    uint32_t fixed_count = method->signature->param_count - (uint32_t)expands_params;
    Overload overload = {method, expands_params, args.count < fixed_count};
    if ((args.count > fixed_count && !expands_params) || (args.type_args && !method->args))
        return none;
    for (uint32_t i = args.count; i < fixed_count; i++)
        if (!(parameter_flags(method, i) & PARAM_ATTR_OPTIONAL))
            return none;
    if (method->args && !(overload.method = instantiate(ev, overload, args)))
        return none;
    for (uint32_t i = 0; i < args.count; i++)
        if (!takes_argument(ev, overload, i, args.items[i]))
            return none;
    return overload;
}

/* Whether an argument goes to `a` rather than to `b`. */
static bool is_better_target(Evaluator *ev, const Value *argument, Type *a, Type *b)
{
    if (a == b || (argument && argument->type == b))
        return false;
    if (argument && argument->type == a)
        return true;
    bool a_to_b = convert_type_is_implicit(ev, a, b), b_to_a = convert_type_is_implicit(ev, b, a);
    if (a_to_b != b_to_a)
        return a_to_b;
    return type_is_primitive(a) && type_is_primitive(b) && !kind_is_unsigned(a->element_type) &&
           kind_is_unsigned(b->element_type);
}

/* Between overloads that take each argument equally well, the lower wins. */
static uint32_t tie_rank(Overload overload)
{
    bool is_public = (overload.method->attributes & ACCESS_MASK) == ACCESS_PUBLIC;
    return (overload.method->args ? 8 : 0) + 4 * overload.expands_params + 2 * overload.omits_optional + !is_public;
}

static bool is_better(Evaluator *ev, Overload a, Overload b, Arguments args)
{
    bool wins_one = false;
    for (uint32_t i = 0; i < args.count; i++) {
        if (is_better_target(ev, args.items[i].value, target_type(b, i), target_type(a, i)))
            return false;
        wins_one |= is_better_target(ev, args.items[i].value, target_type(a, i), target_type(b, i));
    }
    return wins_one || tie_rank(a) < tie_rank(b);
}

static Overload choose(Evaluator *ev, MethodList candidates, Arguments args)
{
    Overload best = {0};
    for (uint32_t i = 0; i < candidates.count; i++) {
        Error err;
        Method *method = candidates.items[i];
        if (!method_signature(method, &err)) { /* it needs an assembly that is missing */
            eval_require(ev, err.kind != ERR_PENDING, &err);
            continue;
        }
        Overload overload = try_form(ev, method, false, args);
        if (!overload.method && has_params_array(method))
            overload = try_form(ev, method, true, args);
        if (overload.method && (!best.method || is_better(ev, overload, best, args)))
            best = overload;
    }
    return best;
}

Overload overloads_choose(Evaluator *ev, MethodList candidates, Arguments args)
{
    Overload overload = choose(ev, candidates, args);
    if (overload.method || !candidates.count)
        return overload;
    Arguments actual = args;
    actual.items = ARENA_ARRAY(&ev->arena, Argument, args.count);
    for (uint32_t i = 0; i < args.count; i++) {
        actual.items[i] = args.items[i];
        if (!args.items[i].is_by_reference)
            actual.items[i].value = value_actual(ev, args.items[i].value);
    }
    return choose(ev, candidates, actual);
}

/* ---- Calling ---- */

Value *array_of_length(Evaluator *ev, Type *element, int64_t length)
{
    if (length < 0 || length > INT32_MAX)
        eval_fail(ev, "An array cannot have that length.");
    Array *array = array_new(element, (size_t)length);
    if (!array)
        eval_fail_with_pending(ev);
    return value_of_object(ev, &array->header);
}

static Value *default_argument(Evaluator *ev, const Method *method, uint32_t index)
{
    const Image *image = method_module(method)->image;
    Token constant = metadata_find(image, parameter_row(method, index), LIST_CONSTANT);
    ElementType kind = (uint8_t)metadata_value(image, constant, CONSTANT_TYPE);
    Type *type = parameter_type(method->signature, index);
    if (kind < ELEMENT_TYPE_BOOLEAN || kind > ELEMENT_TYPE_STRING)
        return value_new(ev, type);
    Value *value = value_of_constant(ev, type_primitive(kind), kind, metadata_blob(image, constant, CONSTANT_VALUE));
    return convert_explicitly(ev, value, type);
}

Value **overloads_pass(Evaluator *ev, Overload overload, Arguments args)
{
    const Signature *signature = overload.method->signature;
    Value **values = ARENA_ARRAY(&ev->arena, Value *, signature->param_count);
    uint32_t fixed_count = signature->param_count - (uint32_t)overload.expands_params;
    for (uint32_t i = 0; i < fixed_count; i++) {
        Argument *argument = i < args.count ? &args.items[i] : NULL;
        if (argument && !argument->value)
            argument->value = value_new(ev, target_type(overload, i));
        values[i] = !argument                   ? default_argument(ev, overload.method, i)
                    : argument->is_by_reference ? argument->value
                                                : convert_implicitly(ev, argument->value, target_type(overload, i));
    }
    if (overload.expands_params) {
        Type *element = target_type(overload, fixed_count);
        values[fixed_count] = array_of_length(ev, element, MAX(args.count, fixed_count) - fixed_count);
        for (uint32_t i = fixed_count; i < args.count; i++)
            value_store(value_element(ev, values[fixed_count], i - fixed_count),
                        convert_implicitly(ev, args.items[i].value, element));
    }
    return values;
}

Value *overloads_try_call(Evaluator *ev, MethodList candidates, Value *self, Arguments args)
{
    Overload overload = overloads_choose(ev, candidates, args);
    return overload.method ? value_call(ev, overload.method, self, overloads_pass(ev, overload, args)) : NULL;
}

void overloads_fail(Evaluator *ev, const char *name, Arguments args)
{
    const char *types = "";
    for (uint32_t i = 0; i < args.count; i++)
        types = eval_format(ev, "%s%s%s%s", types, i ? ", " : "", args.items[i].is_by_reference ? "ref " : "",
                            args.items[i].value ? name_of_type(ev, args.items[i].value->type) : "var");
    eval_fail(ev, "No overload of %s takes (%s).", name, types);
}

Value *overloads_construct(Evaluator *ev, Type *type, Arguments args)
{
    if (token_table(type->token) != TABLE_TYPE_DEF || type_is_abstract(type) || type_is_delegate(type))
        eval_fail(ev, "An instance of %s cannot be made here.", name_of_type(ev, type));
    /* A string has its size from the start, so its constructors are static methods in truth. */
    bool is_string = type == known_type(KNOWN_STRING);
    MethodList constructors = {0};
    overloads_add(ev, &constructors, type, is_string ? "Ctor" : ".ctor", is_string);
    Overload overload = overloads_choose(ev, constructors, args);
    if (!overload.method && (args.count || !type_is_value_type(type)))
        overloads_fail(ev, eval_format(ev, "new %s", name_of_type(ev, type)), args);
    if (!overload.method)
        return value_new(ev, type);
    Value **values = overloads_pass(ev, overload, args);
    if (is_string)
        return value_call(ev, overload.method, NULL, values);
    Value *self = type_is_value_type(type) ? value_new(ev, type) : value_of_object(ev, object_new(type));
    if (exception_is_pending())
        eval_fail_with_pending(ev);
    value_call_exactly(ev, overload.method, self, values);
    return self;
}
