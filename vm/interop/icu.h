/* vm/interop/icu.h - puts off loading ICU until one of its functions is needed.
 *
 * The class library loads it on the first question about casing or culture, even one that it answers itself. That
 * takes milliseconds and megabytes.
 * Threads: any in managed mode. icu_request and icu_complete may collect. */
#pragma once

#include "vm/base/base.h"

#define ICU_SHIM_NAME "libSystem.Globalization.Native"

/* Whether ICU is there. It is loaded now only if that is the way to find out. May leave an exception pending. */
bool icu_request(void);

/* Whether the contents of /etc/ld.so.cache list a recent ICU for this architecture. */
bool icu_is_in_linker_cache(Bytes cache);

/* Before a function of the shim is bound. Loads ICU if that was put off; false with an exception pending. */
bool icu_complete(void *shim);
