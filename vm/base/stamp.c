#include "vm/base/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "vm/base/checksum.h"
#include "vm/base/os.h"

enum { NANOSECONDS_PER_SECOND = 1000000000, CLOCK_TICK_NANOSECONDS = 10000000, COARSEST_FILE_TIME_SECONDS = 2 };

static int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

Stamp stamp_of_status(const struct stat *status)
{
    int64_t changed = nanoseconds_of(status->st_ctim);
    uint64_t parts[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size, (uint64_t)changed,
                        (uint64_t)nanoseconds_of(status->st_mtim)};
    return (Stamp){checksum_add(0, parts, sizeof parts) | 1, changed};
}

Stamp stamp_of_path(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? stamp_of_status(&status) : (Stamp){0};
}

int64_t stamp_now_nanoseconds(void)
{
    return os_clock_nanoseconds(CLOCK_REALTIME);
}

/* A file's times advance with the kernel's tick, and some file systems keep only whole seconds. */
int64_t stamp_nanoseconds_to_settle(Stamp stamp)
{
    int64_t step = stamp.changed_nanoseconds % NANOSECONDS_PER_SECOND
                       ? CLOCK_TICK_NANOSECONDS
                       : (int64_t)COARSEST_FILE_TIME_SECONDS * NANOSECONDS_PER_SECOND;
    return MAX(stamp.changed_nanoseconds + 2 * step - stamp_now_nanoseconds(), 0);
}

static int map_descriptor(int file, void *address, Bytes *contents, Stamp *stamp)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    if (status.st_size > (address ? (int64_t)contents->size : INT32_MAX))
        return EFBIG;
    size_t size_bytes = (size_t)status.st_size;
    void *memory =
        size_bytes ? mmap(address, size_bytes, PROT_READ, MAP_PRIVATE | (address ? MAP_FIXED : 0), file, 0) : NULL;
    if (memory == MAP_FAILED)
        return errno;
    *contents = (Bytes){memory, (uint32_t)size_bytes};
    *stamp = stamp_of_status(&status);
    return 0;
}

int stamp_map_file(const char *path, void *address, Bytes *contents, Stamp *stamp)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would block */
    if (file < 0)
        return errno;
    int failure = map_descriptor(file, address, contents, stamp);
    close(file);
    return failure;
}
