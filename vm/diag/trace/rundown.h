/* vm/diag/trace/rundown.h - what a stream says about the process, besides its events. On an unknown thread. */
#pragma once

#include "vm/diag/trace/nettrace.h"

void rundown_write_process(Nettrace *out);

/* The runtime's version, the loaded modules, and the methods that stacks have shown. Stops the world briefly. */
void rundown_write(Nettrace *out, uint64_t keywords);
