/* vm/engine/preload.h - the part of start-up that all programs have in common, for the launcher to do once. */
#pragma once

/* Comes after host_open_library. It runs no managed code, starts no thread and reads no setting, so a forked process
 * may go on to run any program. What cannot be loaded is left for the program that needs it. */
void preload_library(void);
