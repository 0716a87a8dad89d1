/* vm/image/writer.h - compiles methods into a native image.
 *
 * Threads: a writer belongs to one thread, which is in managed mode or unknown to the VM. */
#pragma once

#include "vm/code/code.h"
#include "vm/image/dependencies.h"
#include "vm/image/namer.h"

/* Makes baseline code that assumes nothing of this process, and lends it to `receive`. */
typedef void ImageReceiver(Method *method, const Code *code, const ImportResult *import, void *data);
typedef bool ImageCompiler(Method *method, ImageReceiver *receive, void *data, Error *err);

typedef enum {
    FOR_CACHE,
    FOR_SNAPSHOT, /* its modules are known by their stamps alone */
    FOR_PROGRAM,  /* it is deployed with the frameworks that are in use */
    FOR_LIBRARY,  /* likewise, and it names nothing else */
} WriterPurpose;

typedef struct {
    Namer namer;
    DependencySearch search;
    WriterPurpose purpose;
    bool has_added; /* the latest method */
} AotWriter;

void aot_writer_start(AotWriter *writer, WriterPurpose purpose);
void aot_writer_free(AotWriter *writer);

/* Compiles a method that has a key. False, and nothing is added, if it needs something that an image cannot name. */
bool aot_writer_compile(AotWriter *writer, Method *method, ImageCompiler *compile);

/* Records that this was so. */
void aot_writer_add_absent(AotWriter *writer, const AotKey *key);

/* Appends the ELF file of an image. */
bool aot_make_file(AotBuilder *builder, Text *file, Error *err);
/* Replaces the file by a rename. */
bool aot_save(AotBuilder *builder, const char *path, uint32_t mode, Error *err);

/* Appends an ELF file that wraps the segment. */
bool aot_wrap_in_elf(Bytes segment, Text *file, Error *err);
