#include "vm/base/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm/base/os.h"

enum { HIGH_DESCRIPTOR = 512 };

typedef struct {
    int descriptor;
    struct stat identity;
    char *path; /* absolute; NULL for a file that has none, such as a pipe */
} LogFile;

static int move_high(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (moved < 0)
        moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

static bool is_open(const LogFile *log)
{
    struct stat status;
    return fstat(log->descriptor, &status) == 0 && status.st_dev == log->identity.st_dev &&
           status.st_ino == log->identity.st_ino;
}

static bool reopen(LogFile *log)
{
    int descriptor = log->path ? open(log->path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
    log->descriptor = descriptor < 0 ? -1 : move_high(descriptor);
    if (is_open(log))
        return true;
    close(log->descriptor); /* another file has taken the path */
    log->descriptor = -1;
    return false;
}

static ssize_t write_log(void *cookie, const char *bytes, size_t size_bytes)
{
    LogFile *log = cookie;
    errno = is_open(log) || reopen(log) ? os_write_all(log->descriptor, bytes, size_bytes) : EBADF;
    return errno ? 0 : (ssize_t)size_bytes;
}

FILE *log_file_open(const char *path, int flags, unsigned mode)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, mode);
    if (descriptor < 0 || (descriptor = move_high(descriptor)) < 0)
        return NULL;
    LogFile *log = checked_calloc(1, sizeof *log);
    log->descriptor = descriptor;
    log->path = realpath(path, NULL);
    fstat(descriptor, &log->identity);
    FILE *stream = fopencookie(log, "w", (cookie_io_functions_t){.write = write_log});
    if (!stream)
        fatal("out of memory");
    (void)setvbuf(stream, NULL, _IOLBF, 0);
    return stream;
}
