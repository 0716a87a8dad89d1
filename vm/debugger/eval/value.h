/* vm/debugger/eval/value.h - a value of the program's, which is a type and the place where it lies.
 *
 * The place is a variable, a field, an element, or a temporary in the evaluator's arena. The collector updates its
 * address, so read `address` again after anything that takes the Evaluator. */
#pragma once

#include "vm/debugger/eval/evaluator.h"
#include "vm/types/field.h"

typedef struct Value {
    Type *type; /* as declared, and never a byref. NULL for the literal null */
    void *address;
    bool is_temporary;          /* the program would not see a store to it */
    bool is_constant;           /* an int then converts to any integer type that it fits */
    const char **element_names; /* see tuples.h; may be NULL */
} Value;

typedef VECTOR(Value *) ValueList;

/* Where `type` is a byref, the result is what it refers to. */
Value *value_at(Evaluator *ev, Type *type, void *address);
Value *value_new(Evaluator *ev, Type *type); /* a temporary of zeros */
Value *value_null(Evaluator *ev);
Value *value_of_object(Evaluator *ev, Object *object); /* a temporary of the object's own class, or null */
Value *value_of_bool(Evaluator *ev, bool truth);
Value *value_of_int(Evaluator *ev, int32_t number);
Value *value_of_text(Evaluator *ev, const char *text);
Value *value_of_units(Evaluator *ev, const void *utf16, size_t count); /* perhaps unaligned, but not in the heap */
/* The value of a Constant row or of a PDB's constant, as a `type`. */
Value *value_of_constant(Evaluator *ev, Type *type, ElementType kind, Bytes bytes);

/* Of a reference type. */
static inline Object *value_object(const Value *value)
{
    return *(Object **)value->address;
}

static inline bool value_is_reference(const Value *value)
{
    return !value->type || value->type->storage == STORAGE_REF;
}

static inline bool value_is_null(const Value *value)
{
    return value_is_reference(value) && !value_object(value);
}

/* By its run-time type: an object as its own class, a box as what it holds, and a Nullable<T> as its T or as null. */
Value *value_actual(Evaluator *ev, Value *value);
Value *value_copy_of(Evaluator *ev, const Value *value);
Value *value_boxed(Evaluator *ev, Value *value); /* a reference stays as it is */
void value_store(Value *to, const Value *from);  /* of one type, or both references */

/* `owner` is ignored for a static field, whose class is initialized. */
Value *value_field(Evaluator *ev, const Value *owner, Field *field);
/* A field of the actual type, or of a base class. NULL if there is none, or `owner` is NULL or null. */
Value *value_field_named(Evaluator *ev, Value *owner, const char *name);

/* The elements of an array, in the order of memory, or of a span. */
bool type_has_elements(const Type *type);
uint32_t value_length(Evaluator *ev, Value *sequence);
Value *value_element(Evaluator *ev, Value *sequence, uint32_t index);

typedef struct {
    int32_t length, lower_bound;
} Dimension;

Dimension value_dimension(const Value *array, uint32_t index);

/* Calls the override that `self` has. The arguments have the parameters' types; for a byref, the type that it refers
 * to. `self` is NULL for a static method. */
Value *value_call(Evaluator *ev, Method *method, Value *self, Value *const *args);
Value *value_call_exactly(Evaluator *ev, Method *method, Value *self, Value *const *args); /* as `base.M()` does */
const Signature *eval_signature(Evaluator *ev, Method *method);

char *value_string_text(Evaluator *ev, const String *string);
char *value_to_string(Evaluator *ev, Value *value); /* by its ToString; "" for null */

/* ---- Types ---- */

/* Whether it is that type of CoreLib's, or an instantiation of it. */
bool type_is_named(const Type *type, const char *name_space, const char *name);
bool eval_can_cast(Evaluator *ev, Type *from, Type *to);
/* The type, base class or interface of `type` that instantiates `definition`; or NULL. */
Type *eval_find_instantiation(Evaluator *ev, Type *type, const Type *definition);
Type *eval_instantiate(Evaluator *ev, Type *definition, Type *const *args, uint32_t count);
