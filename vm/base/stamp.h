/* vm/base/stamp.h - tells whether a file is still the same, without reading it.
 *
 * A stamp covers the inode, the size, and the times of modification and of the inode's last change. No tool can set the
 * last of these back, as `touch` can the one before.
 * Threads: any. */
#pragma once

#include "vm/base/base.h"

struct stat;

/* All zeros for what is no file on disk. */
typedef struct {
    uint64_t hash;
    int64_t changed_nanoseconds; /* by the real-time clock */
} Stamp;

Stamp stamp_of_status(const struct stat *status);
Stamp stamp_of_path(const char *path);

int64_t stamp_now_nanoseconds(void);

/* How long it is until any further change is sure to give another stamp; 0 if that is so already. */
int64_t stamp_nanoseconds_to_settle(Stamp stamp);

/* As os_map_file, with the stamp of the very file that is mapped. Where `address` is not NULL, the mapping replaces
 * what is there, and the result is EFBIG if the file has more than `contents->size` bytes. */
int stamp_map_file(const char *path, void *address, Bytes *contents, Stamp *stamp);
