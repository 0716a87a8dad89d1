/* loader/files.h - the files that a program is loaded from: on disk, or packed into the executable.
 *
 * Packed files are those of --pack, or of one of .NET's single-file programs. They appear to lie in the executable's
 * folder, where they hide those on disk. Each is inflated when opened, unless it was stored as it is.
 * Threads: mounting comes first; then any. */
#pragma once

#include "vm/base/text.h"

/* As os_map_file. A damaged packed file gives EIO. */
int files_map(const char *path, Bytes *contents);
void files_unmap(Bytes contents);

/* As dlopen. A packed library is loaded once, and stays loaded. */
void *files_open_library(const char *path, int flags);

bool files_is_packed(const char *path);
bool files_exists(const char *path); /* packed, or a regular file on disk */

/* Notes that the program asked where a file is, and tells whether it ever has for one of --pack, which is nowhere. */
void files_note_question(const char *path);
bool files_were_missed(void);

/* A stored file where it lies in the bundle; no data if the path is not one's. */
Bytes files_find_stored(const char *path);

enum { BUNDLE_ALIGNMENT = 16 }; /* of a stored file within its bundle */

/* These add a file to a bundle, which starts as an empty text: deflated, or as it is. `name` is relative. */
void bundle_add(Text *bundle, const char *name, Bytes contents);
void bundle_store(Text *bundle, const char *name, Bytes contents);

/* Makes the bundle's files appear in `folder`, which ends with a slash. Both must stay. Returns the name of its first
 * file, or NULL if it is damaged. */
const char *files_mount(Bytes bundle, const char *folder);

/* A file of a single-file program. */
typedef struct {
    const char *name; /* relative */
    Bytes contents;
    uint32_t size_bytes; /* once inflated */
    bool is_deflated;
} BundledFile;

/* As files_mount. The files' names and contents must stay. */
void files_mount_single_file(const BundledFile *files, uint32_t count, const char *folder);
bool files_are_single_file(void);

/* Writes the mounted files to their folder, but for those that are there with the right size, and unmounts them.
 * Returns 0 or an errno value. */
int files_extract(void);
