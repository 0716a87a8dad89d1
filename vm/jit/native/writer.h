/* vm/jit/native/writer.h - writes a native image. */
#pragma once

#include "vm/types/method.h"

/* Compiles the methods again, so that they assume nothing of this process, and replaces the file by a rename. Leaves
 * out each that names something an image cannot, or with `library_only`, anything outside the class library. Managed
 * mode. */
bool native_write(const char *path, Method *const *methods, uint32_t count, bool library_only, Error *err);

/* Wraps a segment in an ELF file. */
bool native_write_elf(const char *path, Bytes segment, Error *err);
