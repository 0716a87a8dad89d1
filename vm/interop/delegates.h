/* vm/interop/delegates.h - turns delegates into native function pointers, and back.
 *
 * Invariant: a delegate's pointer is the same for as long as the delegate lives, and does not keep it alive. After
 *   that, the pointer goes to another delegate of the same type.
 * Threads: any in managed mode. Both may collect, and return NULL with an exception pending. */
#pragma once

#include "vm/runtime/object.h"

void *delegate_to_function(Object *delegate);

/* A pointer that came from a delegate gives that delegate again. */
Object *delegate_from_function(void *function, Type *delegate_type);
