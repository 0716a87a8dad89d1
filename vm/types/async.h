/* vm/types/async.h - the descriptors of runtime-async methods, and the types of their continuations.
 *
 * Such a method is declared to return a task, but its IL returns the bare result, and waits by calling an *await
 * helper*, such as AsyncHelpers.Await. It has a descriptor for each way of entering it: see MethodVariant. All have
 * its owner, token and arguments. docs/internals/async.md describes how they work together.
 *
 * Threads: any that may load types. */
#pragma once

#include "vm/types/contract.h"
#include "vm/types/method.h"

/* The helpers are runtime-async too, but are declared with the bare result, and only awaiting code may call them. */
bool method_is_await_helper(const Method *method);

static inline bool method_is_runtime_async(const Method *method)
{
    return UNLIKELY(method->impl_attributes & IMPL_ATTR_ASYNC) && contract->has_runtime_async;
}

/* Whether its code is a stub that the VM writes, although it is a METHOD_DEFINED. Stack traces leave it out. */
static inline bool method_is_async_stub(const Method *method)
{
    return method->variant == VARIANT_ADAPTER ||
           (method->variant == VARIANT_DECLARED && method_is_runtime_async(method) && !method_is_await_helper(method));
}

/* The descriptor that reflection knows. */
static inline Method *method_declared(const Method *method)
{
    return method->variant == VARIANT_DECLARED ? (Method *)method : method->declared;
}

/* Of a runtime-async method or one of its variants: the descriptor whose signature has the IL's arguments and result.
 */
Method *method_async_body(Method *method);

/* What awaiting a Task, a ValueTask or their generic forms gives, which may be void; NULL for any other type. */
Type *type_awaited(const Type *task);
bool type_is_value_task(const Type *task);

/* For method_signature and dispatch_resolve. */
const Signature *async_variant_signature(Method *variant, Error *err);
Method *async_dispatch(Type *type, Method *adapter, Error *err);

/* ---- Continuations ---- */

/* A field that a continuation has beyond those of the class library's Continuation. */
typedef struct {
    Type *type; /* has been through type_load_value, and holds no byref */
    uint32_t offset;
} SavedField;

/* Where such fields begin. */
uint32_t continuation_data_offset(void);

/* A new subclass of Continuation with these fields, which is unloaded with `neighbour`. */
Type *continuation_type_new(const void *neighbour, const SavedField *fields, uint32_t count);
