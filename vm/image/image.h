/* vm/image/image.h - one mapped native image.
 *
 * Opening compares the header's checksum, and linking a method compares that method's. Whatever the checksums say, no
 * number is used unchecked; but a Code block with the right checksum is trusted, as an executable is.
 * Threads: any. Whatever takes an Error may load an assembly, and so run managed code. */
#pragma once

#include "vm/code/code.h"
#include "vm/image/format.h"

typedef struct AotImage AotImage;

/* NULL, with the reason in `err`, if the file is not an image for this clivm, processor and CoreLib. The kind is
 * ERR_FILE_NOT_FOUND where there is no file. */
AotImage *aot_image_open(const char *path, Error *err);
void aot_image_close(AotImage *image);
/* Likewise for a file's bytes, which are aligned as code is and stay the caller's. */
AotImage *aot_image_read(Bytes file, Error *err);

const AotTables *aot_image_tables(const AotImage *image);

/* Whether the program's assemblies are still those that the image was made from. Loads none of them. */
bool aot_image_fits_program(const AotImage *image, Error *err);

const AotMethod *aot_image_find(const AotImage *image, uint64_t key);

/* Loads the assemblies that the method depends on, and makes its cells. NULL with `err` set if one is not the same,
 * or the method is damaged. */
const Code *aot_image_link(AotImage *image, const AotMethod *method, uintptr_t **cells, Error *err);

typedef enum { SORT_TYPE, SORT_LIST, SORT_METHOD, SORT_FIELD } EntitySort;

/* The Type, TypeList, Method or Field. */
void *aot_image_entity(AotImage *image, uint32_t number, EntitySort sort, Error *err);

/* Looks up every entity that needs no further assembly, and prepares the types. */
void aot_image_preload(AotImage *image);

CodeSpan aot_image_code(const AotImage *image);
