/* vm/base/os.h - the operating system: memory, the clock and futexes. Any thread may call these. */
#pragma once

#include <time.h>

#include "vm/base/base.h"

/* As malloc, calloc, realloc and strdup, but running out of memory ends the process with a message. */
void *checked_malloc(size_t size_bytes) __attribute__((malloc, returns_nonnull));
void *checked_calloc(size_t count, size_t item_bytes) __attribute__((malloc, returns_nonnull));
void *checked_realloc(void *memory, size_t size_bytes) __attribute__((returns_nonnull));
char *checked_strdup(const char *text) __attribute__((malloc, returns_nonnull));

size_t os_page_size(void);

/* How much of `wanted_bytes` one part of the VM may reserve ahead of its needs. `ulimit -v` and `ulimit -d` count
 * reserved pages, and most of what they allow must be left for the heap and for threads' stacks. */
size_t os_reservable_bytes(size_t wanted_bytes);

/* Zeroed, writable pages that cost nothing until touched; NULL if there is no address space. */
void *os_map_zeroed(size_t size_bytes);
void os_unmap(const void *memory, size_t size_bytes);

/* Maps a regular file read-only. Returns 0 or an errno value. An empty file has no bytes and needs no unmapping. */
int os_map_file(const char *path, Bytes *contents);
/* Executable too. A process may be forbidden to make memory executable later. */
int os_map_code_file(const char *path, Bytes *contents);

const char *os_temporary_folder(void);
/* The descriptor of an empty file that has no name, or -1 with errno set. */
int os_open_scratch_file(const char *label);

/* Names a new file beside `path`, which is to be renamed to that. False if the name would be too long. */
bool os_name_draft(const char *path, char *draft, size_t size_bytes);

/* Both return 0 or an errno value. The second replaces the file in one step, so that no reader sees a part of it; the
 * umask applies to `mode`. */
int os_write_all(int file, const void *data, size_t size_bytes);
int os_replace_file(const char *path, const void *data, size_t size_bytes, uint32_t mode);

/* Sets a signal's action, unless the process has a handler of its own, as one that embeds the VM may. */
struct sigaction;
void os_claim_signal(int number, const struct sigaction *action);

int64_t os_clock_nanoseconds(clockid_t clock);
int64_t os_now_nanoseconds(void); /* by the monotonic clock */

/* Sleeps while `*word` is `expected`; may return early for no reason. A negative timeout is none. Returns false if
 * the time ran out. Both preserve errno. */
bool os_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_nanoseconds);
void os_futex_wake(_Atomic uint32_t *word, int32_t thread_count);
