/* vm/diag/signals.h - lets a running program be asked: SIGRTMIN+1 prints its threads' stacks, and SIGRTMIN+2 its
 * statistics. */
#pragma once

/* Starts the thread that answers those, and that accepts the diagnostic port's clients. After port_open. */
void signals_start(void);
