/* vm/stubs/delegate.h - binds delegates. Invoke calls `_methodPtr` with `_target` as `this`.
 *
 *     kind              _target          _methodPtr        _methodPtrAux       count
 *     closed            first argument   the method        0                   0
 *     static or open    itself           shuffle thunk     the method          0
 *     open virtual      itself           shuffle thunk     a dispatching stub  the method
 *     multicast         itself           multicast stub    Invoke              of its list
 *     native function   itself           marshalling stub  the function        -1
 *
 * The count and the list are fields whose names depend on the version: see vm/types/contract.h.
 *
 * Invariant: `_methodPtr` holds a descriptor, and so does `_methodPtrAux` unless it is a native function.
 * Threads: any that may load types; those that take an Object need managed mode. */
#pragma once

#include "vm/types/il_source.h"

/* What a delegate's fields are to hold. */
typedef struct {
    Method *entry;       /* `_methodPtr` */
    Method *callee;      /* `_methodPtrAux`; NULL if the delegate is closed */
    Method *declaration; /* the count */
} DelegateBinding;

/* For a delegate of `type` that calls `method`: closed over a target if `closed`, otherwise static or open. An open
 * virtual method is dispatched at each call; a closed one has been dispatched already. */
bool delegate_plan(Type *type, Method *method, bool closed, DelegateBinding *binding, Error *err);
void delegate_bind(Object *delegate, Object *target, const DelegateBinding *binding); /* never collects */

/* The method that the delegate was bound to; Invoke for a multicast delegate or a native function. Never collects. */
Method *delegate_method(Object *delegate);

/* The Invoke method of a delegate type, with its signature loaded. */
Method *delegate_invoke_method(Type *delegate_type, Error *err);

/* The thunk for `_methodPtr` of a static or open delegate of this type: it drops `this` and calls `_methodPtrAux`. */
Method *delegate_shuffle_thunk(Type *delegate_type, Error *err);

/* The stub for `_methodPtr` of a multicast delegate of this type: it invokes each of its list. */
Method *delegate_multicast_stub(Type *delegate_type, Error *err);
