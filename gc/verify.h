/* gc/verify.h - checks the invariants of gc/heap.h over the whole heap, and aborts with what is wrong. */
#pragma once

/* At the end of a pause. */
void verify_heap(void);
