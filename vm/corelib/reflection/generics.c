/* vm/corelib/reflection/generics.c - reflection on generic types, generic methods and their parameters. */
#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/constraints.h"
#include "vm/types/construct.h"
#include "vm/types/names.h"

static void return_arguments(ObjectOnStack result, const TypeList *args, Bool32 as_runtime_types)
{
    if (args)
        return_types(result, args->items, args->count, as_runtime_types ? KNOWN_RUNTIME_TYPE : KNOWN_TYPE);
}

/* The type system lets an open argument pass, since one in a signature may yet be substituted. One that the program
 * gives is final. Fails with `kind`. */
static bool check_open_arguments(const TypeList *params, const TypeList *args, GenericContext context, ErrorKind kind,
                                 Error *err)
{
    for (uint32_t i = 0; i < args->count && args != params; i++) {
        if (!type_is_open(args->items[i]))
            continue;
        CastResult result = type_satisfies_constraints(params->items[i], args->items[i], &context, err);
        if (result == CAST_NO)
            error_set(err, kind, "GenericArguments[%u] violates the constraint of type parameter '%s'.", i,
                      type_name(params->items[i]));
        if (result != CAST_YES)
            return false;
    }
    return true;
}

/* ---- Types ---- */

static bool contains_variables(Object *runtime_type)
{
    return type_is_open(type_of_object(runtime_type));
}

static void get_type_arguments(QCallType type, ObjectOnStack result, Bool32 as_runtime_types)
{
    return_arguments(result, qcall_type(type)->args, as_runtime_types);
}

/* The library treats the result as a prepared type; it asks only of a Nullable<T>, whose T is one. */
static Type *get_first_argument(Type *type)
{
    return type->args->items[0];
}

static void get_type_definition(QCallType type, ObjectOnStack result)
{
    Error err;
    return_type(result, qcall_type(type)->definition, &err);
}

/* The library catches a broken constraint, and asks again about each argument to say which is wrong. */
static void instantiate_type(QCallType type, const uintptr_t *handles, int32_t count, ObjectOnStack result)
{
    Error err;
    Type *instance = type_instantiate(qcall_type(type)->definition, type_list_of_handles(handles, count), &err);
    bool valid = instance && type_check_constraints(instance, &err) &&
                 check_open_arguments(instance->definition->args, instance->args,
                                      (GenericContext){instance->args, NULL}, ERR_TYPE_LOAD, &err);
    return_type(result, valid ? instance : NULL, &err);
}

/* ---- Parameters ---- */

static bool is_variable(Object *runtime_type)
{
    return type_is_generic_variable(type_of_object(runtime_type));
}

static uint32_t get_variable_index(Object *runtime_type)
{
    return type_parameter_index(type_of_object(runtime_type));
}

/* The type that declares the variable, or that declares its method. */
static Type *variable_owner(const Type *variable, Error *err)
{
    Token owner = metadata_owner(variable->module->image, variable->token);
    if (token_table(owner) == TABLE_METHOD_DEF)
        owner = metadata_owner(variable->module->image, owner);
    return type_from_token(variable->module, owner, NULL, err);
}

static uintptr_t get_variable_owner(uintptr_t handle)
{
    Error err;
    Type *owner = variable_owner(type_from_handle(handle), &err);
    return owner ? type_handle(owner) : throw_error(&err);
}

static void get_variable_method(QCallType handle, ObjectOnStack result)
{
    Error err;
    Type *variable = qcall_type(handle), *owner = variable_owner(variable, &err);
    if (!owner)
        throw_error(&err);
    else if (variable->element_type == ELEMENT_TYPE_MVAR)
        return_method(result, method_get(owner, metadata_owner(variable->module->image, variable->token), NULL));
}

static void get_constraints(QCallType variable, ObjectOnStack result)
{
    Error err;
    const TypeList *constraints;
    if (type_constraints(qcall_type(variable), &constraints, &err))
        return_arguments(result, constraints, false);
    else
        throw_error(&err);
}

/* The library gives the definition as the context, so a constraint that names another parameter is checked against
 * that parameter, and not against its argument. */
static Bool32 satisfies_constraints(QCallType param, QCallType owner, Method *method, QCallType arg)
{
    Error err;
    GenericContext context = {owner.handle ? qcall_type(owner)->args : NULL, method ? method->args : NULL};
    CastResult result = type_satisfies_constraints(qcall_type(param), qcall_type(arg), &context, &err);
    return result == CAST_FAILED ? throw_error(&err) : result == CAST_YES;
}

static uintptr_t get_variable_of_method(Method *method, Bool32 is_method_variable, uint32_t index)
{
    const TypeList *args = is_method_variable ? method->args : method->owner->args;
    return args && index < args->count ? type_handle(args->items[index]) : 0;
}

/* ---- Methods ---- */

static bool has_method_arguments(Method *method)
{
    return method->args != NULL;
}

static int32_t get_method_argument_count(Method *method)
{
    return method->args ? (int32_t)method->args->count : 0;
}

static void get_method_arguments(Method *method, ObjectOnStack result, Bool32 as_runtime_types)
{
    return_arguments(result, method->args, as_runtime_types);
}

static void format_method_arguments(Method *method, uint32_t flags, StringOnStack result)
{
    Text text = {0};
    for (uint32_t i = 0; method->args && i < method->args->count; i++) {
        bool bracketed = (flags & NAME_FULL_INSTANTIATION) && !type_is_generic_variable(method->args->items[i]);
        text_add(&text, i == 0 ? "[" : ",");
        text_add(&text, bracketed ? "[" : "");
        type_format_name(&text, method->args->items[i], bracketed ? flags | NAME_NAMESPACE | NAME_ASSEMBLY : flags);
        text_add(&text, bracketed ? "]" : "");
    }
    text_add(&text, method->args ? "]" : "");
    return_text(result, &text);
}

/* The method as a member of `owner`, without its own arguments. */
static Method *method_on(Method *method, Type *owner)
{
    if (method->kind != METHOD_DEFINED || owner->definition != method->owner->definition)
        return method;
    return method_get(owner, method->token, NULL);
}

static bool is_method_definition(Method *method)
{
    return method->args && method->args->items[0]->element_type == ELEMENT_TYPE_MVAR &&
           method == method_on(method, method->owner);
}

static bool is_typical(Object *method_info)
{
    Method *method = reflected_method(method_info);
    return method == method_on(method, method->owner->definition);
}

static void get_typical(Method *method, ObjectOnStack result)
{
    return_method(result, method_on(method, method->owner->definition));
}

static void get_method_definition(Method *method, ObjectOnStack result)
{
    if (method->args)
        return_method(result, method_on(method, method->owner));
}

static Method *get_from_canonical(Method *method, Object *owner)
{
    return method_on(method, type_of_object(owner));
}

static Method *get_exact(Method *method, Object *runtime_type)
{
    Type *owner = type_of_object(runtime_type);
    if (owner == method->owner || method->kind != METHOD_DEFINED || owner->definition != method->owner->definition)
        return method;
    return method_get(owner, method->token, is_method_definition(method) ? NULL : method->args);
}

static Method *instantiate_method(Method *method, QCallType owner, ObjectOnStack runtime_types)
{
    uint32_t count = *runtime_types.slot ? ((Array *)*runtime_types.slot)->length : 0;
    if (count == 0)
        return get_exact(method, *owner.object);
    Type **types = checked_calloc(count, sizeof(Type *));
    for (uint32_t i = 0; i < count; i++)
        types[i] = type_of_object(array_objects(*runtime_types.slot)[i]);
    const TypeList *args = type_list(types, count);
    free(types);

    Error err;
    Method *definition = method_on(method, qcall_type(owner));
    Method *instance = method_get(definition->owner, method->token, args);
    if (!has_room_beside(instance, 0, &err) || !method_check_constraints(instance, &err) ||
        !check_open_arguments(definition->args, args, method_context(instance), ERR_VERIFICATION, &err))
        throw_error(&err);
    return instance;
}

/* clang-format off */
ICALLS(generics,
    {"RuntimeTypeHandle::ContainsGenericVariables", contains_variables, "bool (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle_GetInstantiation", get_type_arguments, "void (QCallTypeHandle, ObjectHandleOnStack, BOOL)", 0},
    {"MethodTable::InstantiationArg0", get_first_argument, "instance MethodTable* ()", ICALL_LEAF},
    {"RuntimeTypeHandle_GetGenericTypeDefinition", get_type_definition,
     "void (QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_Instantiate", instantiate_type, "void (QCallTypeHandle, nint*, int, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle::IsGenericVariable", is_variable, "bool (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle::GetGenericVariableIndex", get_variable_index, "int (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle_GetDeclaringTypeHandleForGenericVariable", get_variable_owner, "nint (nint)", 0},
    {"RuntimeTypeHandle_GetDeclaringMethodForGenericParameter", get_variable_method,
     "void (QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_GetConstraints", get_constraints, "void (QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_SatisfiesConstraints", satisfies_constraints,
     "BOOL (QCallTypeHandle, QCallTypeHandle, RuntimeMethodHandleInternal, QCallTypeHandle)", 0},
    {"UnsafeAccessors_ResolveGenericParamToTypeHandle", get_variable_of_method, "nint (nint, int, uint)", ICALL_LEAF},
    {"RuntimeMethodHandle::HasMethodInstantiation", has_method_arguments,
     "bool (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle::GetGenericParameterCount", get_method_argument_count,
     "int (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle_GetMethodInstantiation", get_method_arguments,
     "void (RuntimeMethodHandleInternal, ObjectHandleOnStack, BOOL)", 0},
    {"RuntimeMethodHandle_ConstructInstantiation", format_method_arguments,
     "void (RuntimeMethodHandleInternal, TypeNameFormatFlags, StringHandleOnStack)", 0},
    {"RuntimeMethodHandle::IsGenericMethodDefinition", is_method_definition, "bool (RuntimeMethodHandleInternal)", 0},
    {"RuntimeMethodHandle::IsTypicalMethodDefinition", is_typical, "bool (IRuntimeMethodInfo)", 0},
    {"RuntimeMethodHandle_GetTypicalMethodDefinition", get_typical,
     "void (RuntimeMethodHandleInternal, ObjectHandleOnStack)", 0},
    {"RuntimeMethodHandle_StripMethodInstantiation", get_method_definition,
     "void (RuntimeMethodHandleInternal, ObjectHandleOnStack)", 0},
    {"RuntimeMethodHandle::GetMethodFromCanonical", get_from_canonical,
     "RuntimeMethodHandleInternal (RuntimeMethodHandleInternal, RuntimeType)", 0},
    {"RuntimeMethodHandle::GetStubIfNeededInternal", get_exact,
     "RuntimeMethodHandleInternal (RuntimeMethodHandleInternal, RuntimeType)", 0},
    {"RuntimeMethodHandle_GetStubIfNeededSlow", instantiate_method,
     "RuntimeMethodHandleInternal (RuntimeMethodHandleInternal, QCallTypeHandle, ObjectHandleOnStack)", 0});
/* clang-format on */
