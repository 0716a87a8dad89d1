/* vm/image/image.h - one mapped native image, and what its numbers mean in this process.
 *
 * Opening compares the header's checksum, and linking a method compares that method's. Whatever the checksums say, no
 * number is used unchecked; but a Code block with the right checksum is trusted, as an executable is.
 * Threads: any. Whatever takes an Error may load an assembly, and so run managed code. */
#pragma once

#include "vm/base/stamp.h"
#include "vm/code/code.h"
#include "vm/image/format.h"

/* Permanent. */
typedef struct AotFile {
    const char *path;
    AotTables tables;
    int64_t changed_nanoseconds; /* see AotModule.is_installed */
    struct AotImage *image;      /* for methods whose modules are all in the default context */
    /* It is part of a snapshot: all of it is sound, its modules are bound, and its methods have their cells. */
    bool is_kept;
    bool is_cached; /* as against installed or given */
    _Atomic uint32_t sound_chunks;
    _Atomic bool is_running, has_complained; /* for images.c */
} AotFile;

/* A file's modules and entities, as one load context sees them. It is unloaded with that context. */
typedef struct AotImage AotImage;

typedef enum {
    FILE_GIVEN,  /* it is as trustworthy as the program */
    FILE_CACHED, /* see user_cache.h */
} AotTrust;

/* NULL, with the reason in `err`, if the file is not an image for this clivm and CoreLib. The kind is
 * ERR_FILE_NOT_FOUND where there is no file. */
AotFile *aot_file_open(const char *path, AotTrust trust, Error *err);
/* Likewise for a file's bytes, which are aligned as code is and stay the caller's. */
AotFile *aot_file_read(Bytes file, Error *err);
/* Likewise for a segment. */
AotFile *aot_file_of_segment(Bytes segment, Error *err);
/* Only checks that the tables are sound and for this clivm. */
bool aot_read_tables(Bytes segment, AotTables *tables, Error *err);

/* Whether the assembly is the build that a module of the file stands for. */
bool aot_file_matches(const AotFile *file, uint32_t module, const Image *assembly, bool may_be_installed);

/* The next method with that key after `earlier`, or the first if that is NULL. */
const AotMethod *aot_file_find(const AotFile *file, uint64_t key, const AotMethod *earlier);

CodeSpan aot_file_code(const AotFile *file);

/* Of a file whose modules are bound by the caller, and not through links. */
AotImage *aot_image_new(AotFile *file, const void *neighbour);
void aot_image_bind(AotImage *image, uint32_t number, Module *module);
const AotFile *aot_image_file(const AotImage *image);
Module *aot_image_module(const AotImage *image, uint32_t number); /* NULL unless it is bound */

/* Loads the assemblies that the method depends on. Fails if one is another build, or the method is damaged; and with
 * ERR_NOT_SUPPORTED if the method is not for this processor. */
bool aot_image_link(AotImage *image, const AotMethod *method, const AotKey *key, Error *err);

/* For a method that is linked and has a block. Makes its cells, and returns its code. */
const Code *aot_image_instantiate(AotImage *image, const AotMethod *method, uintptr_t **cells, Error *err);

typedef enum { SORT_TYPE, SORT_LIST, SORT_METHOD, SORT_FIELD } EntitySort;

EntitySort aot_entity_sort(const Entity *entity);

/* The Type, TypeList, Method or Field. Its chunk must be sound, as those of a linked method's symbols are. */
void *aot_image_entity(AotImage *image, uint32_t number, EntitySort sort, Error *err);
