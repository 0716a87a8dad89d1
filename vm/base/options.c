#include "vm/base/options.h"

#define DEFAULT_OPTIONS              \
    {                                \
        .optimize_limit = UINT32_MAX \
    }

Options options = DEFAULT_OPTIONS;

void options_reset(void)
{
    options = (Options)DEFAULT_OPTIONS;
}
