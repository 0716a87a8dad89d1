/* gc/cgroup.h - the limits of the process's control group and of those above it, in version 1 or 2.
 *
 * `root` is put before every path: "" but in tests. Any thread may ask. The groups' folders are found once. */
#pragma once

#include "gc/kernel_file.h"

typedef struct {
    uint64_t memory_bytes; /* the tightest; 0 for none */
    uint64_t used_bytes;   /* the part of that which no process can have, since the kernel could not reclaim it */
    uint32_t cpu_count;    /* the tightest quota, rounded up; 0 for none */
} Limits;

Limits cgroup_read_limits(const char *root);

/* A file of the process's own group in version 2. */
bool cgroup_read_unified_file(const char *root, const char *name, KernelText *text);
