/* gc/background.h - the collector's thread, and the cycle that it runs beside the program.
 *
 *            pause: mark the roots               pause: finish marking, weak references, empty sparse regions
 *     IDLE -------------------------> MARKING ----------------------------------------------------------------+
 *       ^                              |   ^                                                                  |
 *       |                              +---+ a last pause that runs late gives up, and is tried again         |
 *       +------------------------------------------------ SWEEPING <------------------------------------------+
 *
 * Young collections go on throughout. A full collection abandons the cycle.
 *
 * Threads: the thread works in short steps, and a pause holds it between two of them. It is started when first needed,
 *   and is unknown to the VM. */
#pragma once

#include "gc/heap.h"

typedef enum { CYCLE_IDLE, CYCLE_MARKING, CYCLE_SWEEPING } CyclePhase;

CyclePhase background_phase(void);

/* In a pause: whether the marker has only the program's latest stores left to catch up with. */
bool background_is_finishing(void);

/* False if the system has no thread to give. Any thread. */
bool background_start_thread(void);

/* These two are safe in a signal handler. */
bool background_has_thread(void);
void background_wake(void);

/* Around a pause, inside the stopping of the world. */
void background_hold(void);
void background_release(void);

/* These four are for a pause; the first two after a young collection, with all roots gathered. An idle cycle is
 * one that the program is not to notice: see gc/idle.h. */
void background_begin_cycle(bool is_idle);
bool background_try_to_end_marking(void);
void background_abandon_cycle(void);
/* Sweeps a little, so that the young collection finds holes for its survivors. */
void background_sweep_ahead(size_t wanted_bytes);

/* Tells the cycle how long its first or last pause was. */
void background_note_pause(int64_t nanoseconds);

/* Before a mutator takes `size_bytes`: makes it sleep for a while if the program is outrunning the marker. */
void background_throttle(size_t size_bytes);

/* Makes a mutator sleep until no cycle is running. */
void background_await_idle(void);

/* On the collector's thread. */
void background_run_cycle(void);
void background_give_back_all(void);
