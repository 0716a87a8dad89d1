/* vm/base/musl.h - supplies what glibc declares and musl does not, so that the sources are written for one C library.
 *
 * In a build for musl, the Makefile includes this before every file, so it declares no other names. The functions are
 * renamed, because a later musl may have them. libc.h has what must behave differently. */
#pragma once

#ifndef __ASSEMBLER__

#define __NEED_clockid_t
#define __NEED_pthread_mutex_t
#define __NEED_size_t
#define __NEED_struct_timespec
#define __NEED_time_t
#include <bits/alltypes.h>

#define MADV_POPULATE_WRITE 23
#define RENAME_NOREPLACE (1 << 0)

#define TEMP_FAILURE_RETRY(call)                              \
    ({                                                        \
        long outcome_;                                        \
        while ((outcome_ = (call)) == -1 && errno == EINTR) { \
        }                                                     \
        outcome_;                                             \
    })

#define closefrom musl_closefrom
#define renameat2 musl_renameat2
#define pthread_mutex_clocklock musl_mutex_clocklock

void closefrom(int lowest);
int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline);

#endif
