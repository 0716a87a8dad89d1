/* vm/runtime/processors.h - how many threads can run at once. */
#pragma once

#include <stdint.h>

/* Environment.ProcessorCount: DOTNET_PROCESSOR_COUNT, or what the affinity mask and the cgroup allow. Any thread. */
uint32_t processor_count(void);
