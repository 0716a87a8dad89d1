/* vm/base/keep.h - what a snapshot keeps of the VM's own state; vm/cache/snapshot.h has the whole picture.
 *
 * A snapshot is all of permanent memory, and the variables that are marked KEPT. Those may point only at one another,
 * at the executable and at mapped assemblies. A variable that is not marked starts as zero in a process that uses a
 * snapshot, which is right for one that merely remembers what can be looked up again.
 * Threads: any. */
#pragma once

#include "vm/base/base.h"

#define KEPT __attribute__((section("clivm_kept")))

/* Where those variables lie. */
Bytes keep_variables(void);

/* In the process that makes a snapshot: from now on, permanent memory is taken from this range. */
void keep_begin(void *memory, size_t size_bytes);
/* In a process that uses one: this range is the snapshot's. */
void keep_adopt(const void *memory, size_t size_bytes);

bool keep_is_making(void);
bool keep_has(const void *address); /* in the range or among the variables */

/* Whether the address means the same in every process that uses the snapshot being made. */
bool keep_may_point_at(const void *address);

/* As checked_calloc and free, for what permanent memory or a KEPT variable may point at. The memory is permanent while
 * a snapshot is being made, and a snapshot's memory is never freed. */
void *keepable_alloc(size_t size_bytes) __attribute__((malloc, returns_nonnull));
void keepable_free(void *memory);
