/* vm/interop/interop.h - what the compiler asks of native interop. Any thread may ask: one that may not run managed
 * code gets ERR_NEEDS_MANAGED where that would be needed. */
#pragma once

#include "vm/types/il_source.h"

/* The body of a P/Invoke method that is not one of the VM's imports. It finds the library and the function when it is
 * first run. The optimizer inlines a body that has no handlers. */
const SyntheticBody *interop_pinvoke_body(Method *method, Error *err);

/* For `calli` with an unmanaged convention, in `module`. Sets `*stub` to NULL where the arguments need no marshalling,
 * and otherwise to a static method that takes them, followed by the function. */
bool interop_calli_stub(Module *module, const Signature *signature, Method **stub, Error *err);

bool method_is_unmanaged_callers_only(Method *method);
/* The native entry point of such a method: what ldftn gives. The same each time. */
void *interop_callback_entry(Method *method, Error *err);

/* Checks the signature of a P/Invoke method and finds its function. Managed mode; false with an exception pending. */
bool interop_prelink(Method *method);
