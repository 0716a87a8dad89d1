#include "vm/runtime/options.h"

Options options = {.optimize_limit = UINT32_MAX};
