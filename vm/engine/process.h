/* vm/engine/process.h - fits the process to the limits that it was started with. */
#pragma once

/* Before there is a second thread. */
void process_adapt_to_limits(void);
