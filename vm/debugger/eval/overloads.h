/* vm/debugger/eval/overloads.h - chooses among a method's overloads as C# does, and calls the best.
 *
 * It infers type arguments, and fills in optional parameters and `params` arrays. Where C# would report an ambiguity,
 * it takes the first, which is that of the most derived class. */
#pragma once

#include "vm/debugger/eval/value.h"

typedef VECTOR(Method *) MethodList;

/* Adds the static or the instance methods of that name: the type's own, and unless they are constructors, those of its
 * bases. */
void overloads_add(Evaluator *ev, MethodList *list, Type *type, const char *name, bool is_static);
void overloads_add_of_interfaces(Evaluator *ev, MethodList *list, Type *type, const char *name);

typedef struct {
    Value *value; /* NULL for `out var`, until overloads_pass makes one */
    bool is_by_reference;
} Argument;

typedef struct {
    Argument *items;
    uint32_t count;
    const TypeList *type_args; /* NULL to infer them */
} Arguments;

/* A method that takes the arguments. */
typedef struct {
    Method *method; /* NULL if there is none */
    bool expands_params, omits_optional;
} Overload;

Arguments arguments_of(Evaluator *ev, Value *const *values, uint32_t count);

/* By the declared types of the arguments, and if no overload takes those, by their run-time types. */
Overload overloads_choose(Evaluator *ev, MethodList candidates, Arguments args);
/* The value for each of its parameters. */
Value **overloads_pass(Evaluator *ev, Overload overload, Arguments args);

/* Chooses and calls. NULL if no overload takes the arguments. */
Value *overloads_try_call(Evaluator *ev, MethodList candidates, Value *self, Arguments args);
Value *overloads_construct(Evaluator *ev, Type *type, Arguments args);
_Noreturn void overloads_fail(Evaluator *ev, const char *name, Arguments args);

/* For a byref, the type that it refers to. */
static inline Type *parameter_type(const Signature *signature, uint32_t index)
{
    Type *type = signature->params[index];
    return type->element_type == ELEMENT_TYPE_BYREF ? type->element : type;
}

Value *array_of_length(Evaluator *ev, Type *element, int64_t length);
