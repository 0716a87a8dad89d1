/* vm/runtime/delegate.h - binds delegates. `_methodPtr` and `_methodPtrAux` hold descriptors. */
#pragma once

#include "vm/jit/source.h"

/* Makes `delegate` call `method`: closed over `target` if `closed`, otherwise static or open. An open virtual method
 * is dispatched at each call; a closed one has been dispatched already. False with an exception pending. */
bool delegate_bind(Object *delegate, Object *target, Method *method, bool closed);

/* The Invoke method of a delegate type. */
Method *delegate_invoke_method(Type *delegate_type, Error *err);

/* The thunk for `_methodPtr` of a static or open delegate of this type: it drops `this` and calls `_methodPtrAux`. */
Method *delegate_shuffle_thunk(Type *delegate_type, Error *err);

/* The body of a method that the VM supplies because of an [UnsafeAccessor] attribute. Sets `*body` to NULL where it has
 * no such attribute. */
bool unsafe_accessor_body(Method *method, const SyntheticBody **body, Error *err);

