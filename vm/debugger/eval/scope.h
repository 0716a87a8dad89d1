/* vm/debugger/eval/scope.h - what the names in an expression mean: variables, and the types that are in reach. */
#pragma once

#include "vm/debugger/eval/overloads.h"

typedef struct {
    const char *name;
    Value *value;
} NamedValue;

/* A `using` directive: of a namespace or of a type's statics, or with `alias`, another name for either. */
typedef struct {
    const char *alias, *name_space;
    Type *type;
} Using;

/* All zeros is a scope that has only the types of the namespace System, and those that are named in full. */
typedef struct {
    VECTOR(NamedValue) variables;
    Value *self;    /* `this`, or NULL */
    Type *type;     /* the class that the code is in, or NULL */
    Method *method; /* for the names of type parameters, or NULL */
    VECTOR(Using) usings;
} Scope;

/* Replaces an earlier one of that name. */
void scope_declare(Evaluator *ev, Scope *scope, const char *name, Value *value);
Value *scope_find_variable(const Scope *scope, const char *name);
const Using *scope_find_alias(const Scope *scope, const char *name);

/* These three give NULL if there is no such type. `args` may be NULL. */
Type *scope_find_type(Evaluator *ev, const Scope *scope, const char *name, const TypeList *args);
Type *scope_find_type_in(Evaluator *ev, const Scope *scope, const char *name_space, const char *name,
                         const TypeList *args);
Type *type_find_nested(Evaluator *ev, Type *enclosing, const char *name, const TypeList *args);

/* From an attribute of a type in `module`: Namespace.Outer+Inner`1, perhaps with an assembly. */
Type *type_find_serialized(Evaluator *ev, Module *module, const char *name);

/* The exact type that `type` is nested in, or NULL. */
Type *type_outer(Evaluator *ev, Type *type);

/* The extension methods of that name in the namespaces that are in reach, and those of System.Linq. */
MethodList scope_find_extensions(Evaluator *ev, const Scope *scope, const char *name);
