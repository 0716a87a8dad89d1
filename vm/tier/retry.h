/* vm/tier/retry.h - compiles a method again once an assembly that it lacked has become available.
 *
 * An instruction that needs a missing assembly is compiled as a throw. Reaching it suspends the method, so that the
 * next call goes to the compiler, which looks for the assembly again. If it is still missing, or if a frame still
 * depends on the old code's cells, the method gets that code back.
 * A debugger that attaches suspends methods too, so that they are compiled for it.
 * Threads: managed mode. */
#pragma once

#include "vm/tier/publish.h"

/* For a method that has no code. If it is suspended, either gives its code back or leaves it to be compiled. False with
 * an exception pending. May collect. */
bool retry_if_suspended(Method *method, Error *err);
