/* vm/image/writer.h - writes a native image. */
#pragma once

#include "vm/image/format.h"

/* Compiles the methods again, so that they assume nothing of this process, and replaces the file by a rename. Leaves
 * out each that names something an image cannot, or with `library_only`, anything outside the class library. Managed
 * mode. */
bool aot_write(const char *path, Method *const *methods, uint32_t count, bool library_only, Error *err);

/* The methods that need no other assemblies than these, from the first that was called on, as far as they fit. */
typedef struct {
    bool (*has_assembly)(const char *name, void *data);
    void *data;
    size_t max_code_bytes; /* passed by one method at most */
} AotSelection;

/* Appends the file of an image that has some of another's methods. */
bool aot_copy(const AotTables *from, AotSelection selection, Text *file, Error *err);

/* Appends an ELF file that wraps the segment. */
bool aot_wrap_in_elf(Bytes segment, Text *file, Error *err);
