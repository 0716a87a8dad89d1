/* vm/base/libc.h - what differs between the two C libraries, glibc and musl. Any thread may call these.
 *
 * musl.h fills gaps in its headers. Besides, it has no rtld-audit (embed/redirect.c) and does not tell the processor's
 * features (arch/x86/encode.c). The Makefile gives it another model of thread-local variables, and a larger default
 * stack for threads. */
#pragma once

#include "vm/base/base.h"

#ifdef __GLIBC__
#include <gnu/lib-names.h>
#define LIBC_IS_MUSL false
#define LIBC_NAME "glibc"
#define LIBC_PLATFORM "linux" /* how its runtime identifiers begin */
#else                         /* musl defines no macro of its own */
#define LIBC_SO "libc.so"
#define LIBC_IS_MUSL true
#define LIBC_NAME "musl"
#define LIBC_PLATFORM "linux-musl"
#endif

/* Whether a shared library was linked for the other C library. False if it cannot be read. */
bool libc_is_foreign_library(const char *path);

/* Gives malloc's free pages back to the system. */
void libc_trim_heap(void);

/* Keeps what malloc reserves for threads, beyond its needs, near this many bytes of address space. */
void libc_limit_reservations(uint64_t size_bytes);
