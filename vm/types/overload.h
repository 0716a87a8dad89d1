/* vm/types/overload.h - picks among the overloads of a method that the VM itself calls. Any thread may ask. */
#pragma once

#include "vm/types/method.h"

/* The method of that name that `owner` declares with exactly these parameters, or NULL. Its signature is loaded. */
Method *method_find_exact(Type *owner, const char *name, Type *const *params, uint32_t param_count);
