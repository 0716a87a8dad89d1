/* vm/stubs/unsafe_accessor.h - the bodies of methods marked [UnsafeAccessor], which reach a member by its name.
 *
 * Threads: any; one that may not run managed code gets ERR_NEEDS_MANAGED for a type that is named by a string. */
#pragma once

#include "vm/types/il_source.h"

/* Sets `*body` to NULL where the method has no such attribute. */
bool unsafe_accessor_body(Method *method, const SyntheticBody **body, Error *err);
