/* vm/diag/trace/heap_dump.h - the heap's graph as events, for dotnet-gcdump and PerfView. */
#pragma once

#include "vm/diag/trace/nettrace.h"

/* Writes at the reader's pace, with the program running, so no event of it is dropped. On an unknown thread. */
void heap_dump_write(Nettrace *out);
