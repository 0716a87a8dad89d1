/* vm/diag/trace/sampler.h - the sample profiler: records the stack of every thread, running or not, at intervals.
 *
 * It stops the world for each round, so a sample lies at a safepoint. Where rounds are dear, because threads are many
 * or slow to stop, it spaces them out; tools weigh a sample by the time until the next. */
#pragma once

enum { SAMPLE_INTERVAL_NANOSECONDS = 10 * 1000 * 1000 };

/* If a session wants samples: takes a round at once, and has a thread go on until none does. On an unknown thread. */
void sampler_start(void);
