/* vm/code/suspension.h - the record of an instruction that lacks an assembly. The importer makes it, and
 * vm/tier/retry.h acts on it. */
#pragma once

#include "vm/types/method.h"

/* While a method is suspended, calls to it go to the compiler, but it keeps its code and cells. That ends by itself if
 * the code is pitched, or optimized code replaces it. */
typedef struct Suspension {
    struct Suspension *next;
    Method *method;
    const void *entry; /* of its code */
    bool is_outdated;  /* it is no MissingAssembly: a debugger has come or gone, and wants other code */
} Suspension;

/* It lies beside its method. */
typedef struct MissingAssembly {
    Suspension suspension;
    uint32_t il_offset;
    Error error;
} MissingAssembly;
