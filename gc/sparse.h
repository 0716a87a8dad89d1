/* gc/sparse.h - the background cycle's compaction: empties the sparsest regions, as many as a short pause allows.
 *
 * They are chosen before marking, which then notes the cards that refer to them; so those cards, and not the whole
 * heap, are all that has to be updated. In a pause. */
#pragma once

#include "gc/heap.h"

/* Before marking. Nothing is promoted into the chosen regions. */
void sparse_choose(void);

/* With marking complete and the roots gathered: moves their objects, frees them, and tells the VM's weak tables what
 * has survived the cycle. Regions that have turned out pinned or too dear stay. Returns the bytes moved. */
size_t sparse_evacuate(void);
