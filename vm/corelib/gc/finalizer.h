/* vm/corelib/gc/finalizer.h - the finalizer thread. It runs no managed code until a collection first leaves it work. */
#pragma once

#include <stdbool.h>

/* Starts the thread, unless it is there already. False if the system refuses. Any thread, in either mode. */
bool finalizer_reserve_thread(void);

/* Returns once every object that awaited finalization has been finalized. Managed mode; may collect, or throw. */
void finalizer_wait(void);
