/* vm/corelib/reflection/reflection.h - what the imports of reflection share.
 *
 * A method handle is a Method *, a field handle a Field *, and both are exact: there is no canonical form.
 * Threads: managed mode. Whatever returns false or NULL has left an exception pending, and may have collected. */
#pragma once

#include "loader/attribute.h"
#include "vm/corelib/qcall.h"
#include "vm/types/known.h"

/* The library's Interop.BOOL, and an FCall's HRESULT. */
typedef int32_t Bool32;
enum { HRESULT_OK = 0, HRESULT_BAD_IMAGE = (int32_t)0x8007000B };

enum { NIL_TYPE_TOKEN = TABLE_TYPE_DEF << 24, NIL_METHOD_TOKEN = TABLE_METHOD_DEF << 24 };

static inline Type *qcall_type(QCallType type)
{
    return type_from_handle(type.handle);
}

static inline Object **array_objects(Object *vector)
{
    return (Object **)((Array *)vector)->data;
}

/* Whether the library sees it as a TypeDesc: a pointer, byref, function pointer or generic variable. */
static inline bool type_is_type_desc(const Type *type)
{
    return type_handle(type) != (uintptr_t)type;
}

/* ---- From objects to handles. These neither collect nor throw. ---- */

Method *reflected_method(Object *method_info); /* any IRuntimeMethodInfo */
Module *reflected_module(Object *runtime_module);
const TypeList *type_list_of_handles(const uintptr_t *handles, int32_t count);

/* The module that reflection reports: an array's or pointer's is that of its element. */
Module *type_home_module(const Type *type);
bool type_is_collectible(const Type *type);
bool method_is_open(const Method *method); /* it or its owner has unbound generic parameters */

/* ---- From handles to objects ---- */

/* Throws `err` if `type` is NULL, so that it can take the result of a look-up. */
bool return_type(ObjectOnStack result, Type *type, Error *err);
/* An array of System.Type, or of System.RuntimeType. */
bool return_types(ObjectOnStack result, Type *const *types, uint32_t count, KnownType element);
bool return_text(StringOnStack result, Text *text);       /* frees the text */
bool return_method(ObjectOnStack result, Method *method); /* as a RuntimeMethodInfoStub */

/* The value at `address`, which may be in the heap, as reflection hands it out: a pointer becomes a
 * System.Reflection.Pointer. `type` has been through type_load_value. */
bool return_value(ObjectOnStack result, Type *type, const void *address);

/* The inverse, for a value that the library has converted to fit `type`: a pointer is a boxed IntPtr, and NULL stands
 * for zeros. Never collects. */
void store_boxed(Type *type, void *address, Object *value);

/* ---- The rest ---- */

/* Runs the static constructors that making an instance would: those of the type and its bases with precise timing. */
bool initialize_for_instance(Type *type);

String *string_from_bytes(Bytes utf8);
bool names_equal_ignoring_case(const char *a, const char *b);

/* The methods that a class or an array type declares, by position. NULL past the last. */
Method *type_declared_method(Type *type, uint32_t index);
