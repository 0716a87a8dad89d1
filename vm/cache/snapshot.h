/* vm/cache/snapshot.h - a program's types, methods, cells and code, ready to be mapped where they were made.
 *
 * The filler loads what the program's record lists, and saves its permanent memory and the variables of keep.h. It has
 * run no managed code, so every static is zero and every static constructor has yet to run. A later process maps that
 * memory, and each assembly, at the same addresses, and so has nothing to relocate.
 *
 * Invariant: the program sees an assembly as loaded only from when it would have been without a snapshot. Until then it
 *   is dormant, and no method that depends on it has code.
 * Threads: restoring and starting come before any other thread; then any may call the rest. */
#pragma once

#include "vm/cache/program.h"

/* Whether the options and the limits allow one. */
bool snapshot_suits_process(void);

/* In a process that has loaded nothing: returns the program's module, or NULL and changes nothing. Clears
 * `*is_possible` if a newer snapshot would do no better. */
Module *snapshot_restore(const CachedProgram *cached, const char *program_path, const char *corelib_path,
                         bool *is_possible);

/* For warm.h: maps a snapshot and its assemblies, and makes them resident. snapshot_restore then only checks them, and
 * unmaps them if it wants others. */
bool snapshot_map_ahead(const char *stem, uint64_t stamp);
void snapshot_unmap_ahead(void);

/* Reports on that, once the tools have subscribed. Returns whether snapshot_review has anything to do. */
bool snapshot_start(void);

bool snapshot_is_in_use(void);
uint32_t snapshot_method_count(void);

/* False for a method that the next snapshot would have no more optimized code for than this one. */
bool snapshot_could_optimize(const Method *method);

/* The snapshot's optimized code knows the profile of an earlier run, and no static's value. A process that lives this
 * long sends its methods back to baseline code to be profiled, and ends with the same code as it would without a cache.
 * While a method then waits for the optimizer, it runs the snapshot's code again. */
#define SNAPSHOT_REVIEW_NANOSECONDS INT64_C(1000000000)
void snapshot_review(void);

typedef enum { SNAPSHOT_WRITTEN, SNAPSHOT_FAILED, SNAPSHOT_IMPOSSIBLE } SnapshotResult;

/* For the filler, in a process that has loaded nothing. Writes STEM.snapshot and STEM.record. `methods` is the result
 * of sharing_gather. */
SnapshotResult snapshot_write(const char *stem, const Journal *record, Bytes methods);
