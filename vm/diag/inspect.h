/* vm/diag/inspect.h - answers the two real-time signals that ask a running program about itself. */
#pragma once

/* From here on, SIGRTMIN+1 prints every thread's managed stack, and SIGRTMIN+2 the statistics. */
void inspect_start(void);
