/* vm/base/variables.h - the environment variables that configure a .NET runtime: DOTNET_name, or else the older
 * COMPlus_name. One that is empty counts as unset. Any thread. */
#pragma once

#include "vm/base/base.h"

const char *runtime_variable(const char *name); /* NULL if unset */

/* As on `dotnet`, the number is hexadecimal, and what follows it is ignored. */
uint64_t runtime_variable_number(const char *name, uint64_t otherwise);
