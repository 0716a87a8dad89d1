#include "vm/image/fingerprint.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loader/image.h"
#include "vm/base/checksum.h"
#include "vm/base/os.h"

enum { PIECE_BYTES = 64 << 10 };

/* The file that the assembly was mapped from, if it is still at its path and unchanged; otherwise -1. */
static int reopen(const Image *assembly)
{
    struct stat status;
    int file = image_stamp(assembly).hash ? open(image_path(assembly), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0 || (fstat(file, &status) == 0 && stamp_of_status(&status).hash == image_stamp(assembly).hash))
        return file;
    close(file);
    return -1;
}

/* Reads the file where it can: going through the mapping would make all of it resident. */
static uint64_t compute_checksum(const Image *assembly)
{
    Bytes mapped = image_file(assembly);
    int file = mapped.size > PIECE_BYTES ? reopen(assembly) : -1;
    uint8_t *piece = file < 0 ? NULL : checked_malloc(PIECE_BYTES);
    uint64_t sum = 0;
    for (uint32_t done = 0; done < mapped.size; done += PIECE_BYTES) {
        size_t size_bytes = MIN(mapped.size - done, PIECE_BYTES);
        bool is_read = piece && pread(file, piece, size_bytes, (off_t)done) == (ssize_t)size_bytes;
        sum = checksum_add(sum, is_read ? piece : mapped.data + done, size_bytes);
    }
    free(piece);
    if (file >= 0)
        close(file);
    return sum | 1;
}

static uint64_t checksum_of(const Image *assembly)
{
    _Atomic uint64_t *known = image_checksum_slot(assembly);
    if (!*known)
        *known = compute_checksum(assembly);
    return *known;
}

/* The stamp vouches for the checksum only if the file did not change before that was computed, and cannot change
 * afterwards without getting another stamp. */
Fingerprint fingerprint_take(const Image *assembly)
{
    Stamp stamp = image_stamp(assembly);
    bool had_settled = stamp.hash && !stamp_nanoseconds_to_settle(stamp);
    uint64_t checksum = checksum_of(assembly);
    return (Fingerprint){checksum,
                         had_settled && stamp_of_path(image_path(assembly)).hash == stamp.hash ? stamp.hash : 0};
}

bool fingerprint_matches(Fingerprint fingerprint, const Image *assembly)
{
    return (fingerprint.stamp && fingerprint.stamp == image_stamp(assembly).hash) ||
           fingerprint.checksum == checksum_of(assembly);
}
