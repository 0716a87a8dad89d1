/* vm/stubs/async.h - the IL of the two stubs that stand between runtime-async methods and ordinary code.
 *
 * Their IL names only types and members, so their code can be kept in a native image.
 * Threads: any that may load types. */
#pragma once

#include "vm/types/il_source.h"

/* For a method of which method_is_async_stub holds. */
const SyntheticBody *async_stub_body(Method *method, Error *err);
