#include "vm/image/fingerprint.h"

#include <sys/stat.h>
#include <time.h>

#include "loader/files.h"
#include "vm/base/checksum.h"
#include "vm/base/os.h"

enum { NANOSECONDS_PER_SECOND = 1000000000, CLOCK_TICK_NANOSECONDS = 10000000, COARSEST_FILE_TIME_SECONDS = 2 };

static uint64_t checksum_of(Bytes file)
{
    return checksum_add(0, file.data, file.size);
}

static int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

/* No tool can set the time of the inode's last change back, as `touch` can that of modification. */
static uint64_t read_stamp(const Image *assembly, struct stat *status)
{
    const char *path = image_path(assembly);
    if (files_is_packed(path) || stat(path, status) != 0)
        return 0;
    uint64_t parts[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                        (uint64_t)nanoseconds_of(status->st_ctim), (uint64_t)nanoseconds_of(status->st_mtim)};
    return checksum_add(0, parts, sizeof parts);
}

/* Whether the next change is sure to get another time. Some file systems keep only whole seconds. */
static bool has_settled(const struct stat *status)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t step =
        status->st_ctim.tv_nsec ? CLOCK_TICK_NANOSECONDS : (int64_t)COARSEST_FILE_TIME_SECONDS * NANOSECONDS_PER_SECOND;
    return nanoseconds_of(now) - nanoseconds_of(status->st_ctim) > 2 * step;
}

/* The stamp is of the file that has the path now, which may have replaced the one that was loaded. */
Fingerprint fingerprint_take(const Image *assembly)
{
    struct stat status;
    Fingerprint fingerprint = {checksum_of(image_file(assembly)), read_stamp(assembly, &status)};
    Bytes present = {0};
    if (!fingerprint.stamp || !has_settled(&status) || os_map_file(image_path(assembly), &present) != 0 ||
        checksum_of(present) != fingerprint.checksum)
        fingerprint.stamp = 0;
    os_unmap(present.data, present.size);
    return fingerprint;
}

bool fingerprint_matches(Fingerprint fingerprint, const Image *assembly)
{
    struct stat status;
    return (fingerprint.stamp && fingerprint.stamp == read_stamp(assembly, &status)) ||
           fingerprint.checksum == checksum_of(image_file(assembly));
}
