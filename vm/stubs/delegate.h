/* vm/stubs/delegate.h - binds delegates. Invoke calls `_methodPtr` with `_target` as `this`.
 *
 *     kind              _target          _methodPtr        _methodPtrAux       _invocationCount
 *     closed            first argument   the method        0                   0
 *     static or open    itself           shuffle thunk     the method          0
 *     open virtual      itself           shuffle thunk     a dispatching stub  the method
 *     multicast         itself           multicast stub    Invoke              of `_invocationList`
 *     native function   itself           marshalling stub  the function        -1
 *
 * Invariant: `_methodPtr` holds a descriptor, and so does `_methodPtrAux` unless it is a native function.
 * Threads: any that may load types; those that take an Object need managed mode. */
#pragma once

#include "vm/types/il_source.h"

/* Makes `delegate` call `method`: closed over `target` if `closed`, otherwise static or open. An open virtual method
 * is dispatched at each call; a closed one has been dispatched already. False with an exception pending. */
bool delegate_bind(Object *delegate, Object *target, Method *method, bool closed);

/* The method that the delegate was bound to; Invoke for a multicast delegate or a native function. Never collects. */
Method *delegate_method(Object *delegate);

/* The Invoke method of a delegate type, with its signature loaded. */
Method *delegate_invoke_method(Type *delegate_type, Error *err);

/* The thunk for `_methodPtr` of a static or open delegate of this type: it drops `this` and calls `_methodPtrAux`. */
Method *delegate_shuffle_thunk(Type *delegate_type, Error *err);

/* The stub for `_methodPtr` of a multicast delegate of this type: it invokes each of `_invocationList`. */
Method *delegate_multicast_stub(Type *delegate_type, Error *err);
