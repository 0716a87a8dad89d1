/* vm/engine/settings.h - the settings of `dotnet` that the VM honours.
 *
 * Each is a variable of the environment, in hexadecimal and named with DOTNET_ or COMPlus_, or else a property of
 * runtimeconfig.json. Any thread may ask, once the host has read the configuration. */
#pragma once

#include "gc/gc.h"

GcConfig settings_for_collector(void);

/* For a thread that asks for no size. */
size_t settings_stack_bytes(void);
