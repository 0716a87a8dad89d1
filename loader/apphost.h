/* loader/apphost.h - reads the native launcher that the .NET SDK writes for a program or a tool.
 *
 * An apphost names the program's assembly. A single-file program is an apphost with the program's files appended.
 * None of its machine code is run, so it may be for any processor.
 * Threads: any. */
#pragma once

#include "loader/files.h"
#include "vm/base/arena.h"
#include "vm/base/error.h"

typedef VECTOR(BundledFile) BundledFiles;

typedef struct {
    const char *program;    /* the assembly, relative to the apphost's folder */
    const char *bundle_id;  /* a file name that depends on the contents; NULL unless it is a single-file program */
    BundledFiles mapped;    /* those that are used where they lie */
    BundledFiles extracted; /* those that must be on disk: native libraries and content */
    bool extracts_all;      /* IncludeAllContentForSelfExtract: the program runs from the extracted files */
} Apphost;

bool apphost_is_elf(Bytes file);

/* The result points into `file` and `arena`. The error's message gives the cause and the remedy, but not the path. */
bool apphost_read(Arena *arena, Bytes file, Apphost *apphost, Error *err);
