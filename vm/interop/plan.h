/* vm/interop/plan.h - decides how each argument of a native call or callback crosses over, and writes the stubs.
 *
 * Plans and stubs are permanent.
 * Threads: any, as in interop.h. */
#pragma once

#include "vm/interop/marshaler.h"
#include "vm/stubs/il_builder.h"
#include "vm/types/construct.h"

typedef enum {
    PASS_DIRECT,        /* both sides agree on the bits */
    PASS_BOOLEAN,       /* a comparison with zero will do */
    PASS_PINNED_BYREF,  /* native code gets the variable's own address */
    PASS_PINNED_OBJECT, /* native code gets the address of the object's contents; converted in a callback */
    PASS_SAFE_HANDLE,   /* its value, with a reference added for the time of the call */
    PASS_UTF8, /* a string that native code only reads, from the stub's frame if it is short; converted in a callback */
    PASS_CONVERTED, /* through the marshaler */
} Passing;

typedef struct {
    Passing passing;
    bool byref, in, out;
    Type *type;        /* without the byref */
    Type *native_type; /* of the value; with `byref`, native code gets its address */
    const Marshaler *marshaler;
    /* A native array has `length_constant` elements, plus the value of a parameter unless that is negative. */
    int32_t length_constant, length_param;
} Crossing;

typedef struct {
    const Signature *signature;
    bool sets_last_error;
    bool returns_hresult; /* a failure becomes an exception, and the result comes through a last parameter */
    Crossing result, params[];
} Plan;

const Plan *plan_pinvoke(Method *method, Error *err);
const Plan *plan_delegate(Type *delegate_type, Error *err); /* for a delegate that calls native code */
const Plan *plan_callback(Type *delegate_type, Error *err); /* for one that native code calls */
const Plan *plan_calli(Module *module, const Signature *signature, Error *err);

/* Whether the arguments and the result need nothing done to them. */
bool plan_is_direct(const Plan *plan);
const Signature *plan_native_signature(const Plan *plan);

/* Writes a whole body that calls the function in the local `function`. The plan's arguments start at `first_arg`. */
void stub_call_out(IlBuilder *il, const Plan *plan, uint32_t first_arg, uint32_t function);

/* Writes a whole body that takes the native arguments and then a handle of a delegate, and calls `invoke` on it. */
void stub_call_in(IlBuilder *il, const Plan *plan, Method *invoke);

/* ---- For those who write stubs ---- */

static inline Type *word_type(void)
{
    return type_primitive(ELEMENT_TYPE_I);
}

/* Calls a C function of the VM's, whose signature is a letter for the result and one for each parameter:
 * v void, i int32, p a word, & a byref, o an object. */
void stub_call_runtime(IlBuilder *il, const void *function, const char *letters);

/* The static, managed signature with one more parameter at the end. */
const Signature *signature_with_word(const Signature *signature);

/* A new C entry point for a static method whose signature is blittable. */
void *stub_native_entry(Method *method, Error *err);
