/* vm/tier/hooks.h - the functions of later layers that tiering calls. */
#pragma once

#include "vm/types/method.h"

/* For a method that is about to be optimized: gives it a snapshot's optimized code, if there is any that fits. True if
 * that is to do for now. Managed mode; runs no managed code. */
bool tier_hook_use_kept_code(Method *method);
