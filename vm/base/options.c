#include "vm/base/options.h"

#define DEFAULT_OPTIONS                                              \
    {                                                                \
        .optimize_limit = UINT32_MAX, .cache_limit_bytes = 512 << 20 \
    }

_Atomic bool options_debug_for_now;
Options options = DEFAULT_OPTIONS;

void options_reset(void)
{
    options = (Options)DEFAULT_OPTIONS;
}
