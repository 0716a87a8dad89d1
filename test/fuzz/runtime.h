/* test/fuzz/runtime.h - for a harness that needs the class library. */
#pragma once

#include "test/fuzz/fuzz.h"
#include "vm/base/options.h"
#include "vm/binder/host.h"
#include "vm/engine/engine.h"

#include <stdlib.h>

/* Returns the program that FUZZ_ASSEMBLY names, loaded but not run. */
static inline Module *fuzz_start_runtime(void)
{
    Module *model;
    const char *path = getenv("FUZZ_ASSEMBLY");
    options = (Options){.tier = TIER_BASELINE,
                        .gc = GC_MODE_BLOCKING,
                        .verify = true,
                        .optimize_limit = UINT32_MAX,
                        .report = fopen("/dev/null", "we")};
    if (!path || host_open(path, &model) != 0)
        fatal("FUZZ_ASSEMBLY must name a program");
    ASSERT(engine_start(model));
    return model;
}
