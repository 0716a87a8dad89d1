#include "vm/base/options.h"

#define DEFAULT_OPTIONS              \
    {                                \
        .optimize_limit = UINT32_MAX \
    }

_Atomic bool options_debug_for_now;
Options options = DEFAULT_OPTIONS;

void options_reset(void)
{
    options = (Options)DEFAULT_OPTIONS;
}
