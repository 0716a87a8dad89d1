#include "vm/base/features_used.h"

__thread uint32_t processor_features_used;
