#include "vm/debugger/eval/convert.h"

#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/number.h"
#include "vm/debugger/eval/overloads.h"
#include "vm/types/construct.h"

static Type *without_nullable(Type *type)
{
    return type_is_nullable(type) ? type->args->items[0] : type;
}

static ElementType loaded_kind(Evaluator *ev, Type *type)
{
    Error err;
    eval_require(ev, type_load_value(type, &err), &err);
    return number_kind(type);
}

/* ---- Standard conversions, which call no operator ---- */

static bool constant_converts(Evaluator *ev, const Value *value, Type *to)
{
    ElementType kind = loaded_kind(ev, to);
    if (!value->is_constant || value->type->element_type != ELEMENT_TYPE_I4 || kind <= ELEMENT_TYPE_CHAR)
        return false;
    return type_is_enum(to) ? number_of(value).integer == 0 : number_fits(number_of(value), kind);
}

static bool is_standard(Evaluator *ev, const Value *value, Type *to)
{
    Type *from = value->type;
    if (!from)
        return type_is_reference(to) || type_is_nullable(to);
    if (from == to)
        return true;
    if (type_is_nullable(to)) {
        Value inner = {without_nullable(from), value->address, .is_constant = value->is_constant};
        return is_standard(ev, &inner, to->args->items[0]);
    }
    if (type_is_reference(to))
        return (type_is_reference(from) || (type_is_value_type(from) && !type_is_byref_like(from))) &&
               eval_can_cast(ev, without_nullable(from), to);
    if (type_is_primitive(from) && type_is_primitive(to) && number_kind(from) && number_kind(to) &&
        kind_widens(from->element_type, to->element_type))
        return true;
    return constant_converts(ev, value, to);
}

static Value *wrap_nullable(Evaluator *ev, Value *inner, Type *to)
{
    Error err;
    Value *result = value_new(ev, to);
    Field *field = field_find(to, "value", &err);
    eval_require(ev, field, &err);
    value_store(value_field(ev, result, field), inner);
    *(bool *)result->address = true;
    return result;
}

/* Also the explicit numeric ones, downcasts and unboxing. NULL if none of them applies to this very value. */
static Value *try_standard(Evaluator *ev, Value *value, Type *to)
{
    if (value->type == to)
        return value_copy_of(ev, value);
    Value *actual = value_actual(ev, value);
    if (value_is_null(actual))
        return type_is_reference(to) || type_is_nullable(to) ? value_new(ev, to) : NULL;
    if (type_is_nullable(to)) {
        Value *inner = try_standard(ev, actual, to->args->items[0]);
        return inner ? wrap_nullable(ev, inner, to) : NULL;
    }
    if (actual->type == to)
        return value_copy_of(ev, actual);
    if (type_is_reference(to) && value_is_instance(ev, actual, to)) {
        Value *result = value_new(ev, to);
        value_store(result, value_boxed(ev, value));
        return result;
    }
    bool are_numbers = number_kind(actual->type) > ELEMENT_TYPE_BOOLEAN && loaded_kind(ev, to) > ELEMENT_TYPE_BOOLEAN;
    return are_numbers ? number_to_value_of(ev, number_of(actual), to) : NULL;
}

/* ---- Operators ---- */

/* Of those that give exactly `to` and take the value, the one with the narrowest parameter. */
static Method *find_operator(Evaluator *ev, const Value *value, Type *to, const char *name)
{
    MethodList operators = {0};
    if (!value->type || (type_is_primitive(value->type) && type_is_primitive(to)))
        return NULL;
    overloads_add(ev, &operators, without_nullable(value->type), name, true);
    overloads_add(ev, &operators, to, name, true);
    Method *best = NULL;
    for (uint32_t i = 0; i < operators.count; i++) {
        const Signature *signature = eval_signature(ev, operators.items[i]);
        if (signature->result != to || signature->param_count != 1 ||
            !is_standard(ev, value, parameter_type(signature, 0)))
            continue;
        Type *param = parameter_type(signature, 0), *best_param = best ? parameter_type(best->signature, 0) : NULL;
        if (!best || param == value->type ||
            (best_param != value->type && is_standard(ev, &(Value){.type = param}, best_param)))
            best = operators.items[i];
    }
    return best;
}

static Value *try_operator(Evaluator *ev, Value *value, Type *to, const char *name)
{
    Method *method = find_operator(ev, value, without_nullable(to), name);
    if (!method)
        return NULL;
    Value *argument = try_standard(ev, value, parameter_type(method->signature, 0));
    return try_standard(ev, value_call(ev, method, NULL, &argument), to);
}

/* ---- The whole ---- */

bool convert_is_implicit(Evaluator *ev, const Value *value, Type *to)
{
    return is_standard(ev, value, to) || find_operator(ev, value, without_nullable(to), "op_Implicit");
}

bool convert_type_is_implicit(Evaluator *ev, Type *from, Type *to)
{
    return convert_is_implicit(ev, &(Value){.type = from}, to);
}

static Value *try_implicit(Evaluator *ev, Value *value, Type *to)
{
    return is_standard(ev, value, to) ? try_standard(ev, value, to) : try_operator(ev, value, to, "op_Implicit");
}

Value *convert_implicitly(Evaluator *ev, Value *value, Type *to)
{
    Value *result = try_implicit(ev, value, to) ?: try_implicit(ev, value_actual(ev, value), to);
    if (!result)
        eval_fail(ev, "Cannot implicitly convert %s to %s.", name_of_type(ev, value->type), name_of_type(ev, to));
    return result;
}

Value *convert_explicitly(Evaluator *ev, Value *value, Type *to)
{
    Value *actual = value_actual(ev, value);
    bool unboxes_another = value_is_reference(value) && !value_is_reference(actual) && type_is_value_type(to) &&
                           without_nullable(to) != actual->type &&
                           !(loaded_kind(ev, to) && number_kind(to) == number_kind(actual->type));
    Value *result = NULL;
    if (!unboxes_another)
        result = try_standard(ev, value, to)
                     ?: try_operator(ev, actual, to, "op_Implicit") ?: try_operator(ev, actual, to, "op_Explicit");
    if (!result)
        eval_fail(ev, "Cannot cast %s to %s.", value_is_null(actual) ? "null" : name_of_type(ev, actual->type),
                  name_of_type(ev, to));
    return result;
}

bool convert_to_bool(Evaluator *ev, Value *value)
{
    return *(bool *)convert_implicitly(ev, value, type_primitive(ELEMENT_TYPE_BOOLEAN))->address;
}

bool value_is_instance(Evaluator *ev, Value *value, Type *type)
{
    Value *actual = value_actual(ev, value);
    if (value_is_null(actual))
        return false;
    if (!type_is_reference(type))
        return actual->type == without_nullable(type);
    return (value_is_reference(actual) || type_is_value_type(actual->type)) && eval_can_cast(ev, actual->type, type);
}
