/* vm/base/features_used.h - which of the processor's optional instructions this thread's compilations have relied on.
 */
#pragma once

#include "vm/base/base.h"

/* Bits of arch_feature_bits. The back ends add to it, and the writer of a native image clears it before each method. */
extern __thread uint32_t processor_features_used;
