#include "vm/base/libc.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "vm/base/os.h"

/* Only a library for glibc names the versions of glibc's symbols. */
bool libc_is_foreign_library(const char *path)
{
    static const char version[] = "\0GLIBC_2.";
    Bytes file;
    if (os_map_file(path, &file) != 0 || !file.size)
        return false;
    bool is_for_glibc = memmem(file.data, file.size, version, sizeof version - 1);
    os_unmap(file.data, file.size);
    return is_for_glibc == LIBC_IS_MUSL;
}

#ifdef __GLIBC__

void libc_trim_heap(void)
{
    malloc_trim(0);
}

/* malloc gives threads arenas of their own, up to eight for each processor, and reserves addresses for each. */
void libc_limit_reservations(uint64_t size_bytes)
{
    enum { ARENA_BYTES = POINTER_SIZE == 8 ? 64 << 20 : 1 << 20, MOST_ARENAS = 16 };
    if (!getenv("MALLOC_ARENA_MAX"))
        mallopt(M_ARENA_MAX, (int)MIN(MAX(size_bytes / ARENA_BYTES, 1), MOST_ARENAS));
}

#else

/* musl's malloc has one heap, reserves nothing, and gives pages back as they are freed. */
void libc_trim_heap(void)
{
}

void libc_limit_reservations(UNUSED uint64_t size_bytes)
{
}

/* ---- For musl.h ---- */

/* The system call came with Linux 5.9. */
void closefrom(int lowest)
{
    if (syscall(SYS_close_range, lowest, UINT32_MAX, 0) == 0)
        return;
    for (long descriptor = lowest, end = sysconf(_SC_OPEN_MAX); descriptor < end; descriptor++)
        close((int)descriptor);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

/* musl waits by the time of day alone, so setting that clock changes the length of a wait that is under way. */
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline)
{
    enum { SECOND = 1000 * 1000 * 1000 };
    struct timespec now, end;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &end);
    int64_t nanoseconds = (int64_t)end.tv_nsec + deadline->tv_nsec - now.tv_nsec + SECOND;
    end.tv_sec += deadline->tv_sec - now.tv_sec + nanoseconds / SECOND - 1;
    end.tv_nsec = nanoseconds % SECOND;
    return pthread_mutex_timedlock(mutex, &end);
}

#endif
