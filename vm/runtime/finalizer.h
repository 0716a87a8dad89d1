/* vm/runtime/finalizer.h - the finalizer thread, which starts when a collection first leaves it work. */
#pragma once

/* Returns once every object that awaited finalization has been finalized. Managed mode; may collect. */
void finalizer_wait(void);
