/* vm/image/writer.h - writes a native image. */
#pragma once

#include "vm/code/code.h"
#include "vm/image/format.h"
#include "vm/jit/import/import.h"

/* Makes baseline code that assumes nothing of this process, and lends it to `receive`. */
typedef void ImageReceiver(Method *method, const Code *code, const ImportResult *import, void *data);
typedef bool ImageCompiler(Method *method, ImageReceiver *receive, void *data, Error *err);

/* Compiles the methods again, so that they assume nothing of this process, and replaces the file by a rename. Leaves
 * out each that names something an image cannot, or with `library_only`, anything outside the class library. Managed
 * mode. */
bool aot_write(const char *path, ImageCompiler *compile, Method *const *methods, uint32_t count, bool library_only,
               Error *err);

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
