/* loader/files.h - the files that a program is loaded from: on disk, or packed into the executable.
 *
 * Packed files appear to lie in the executable's folder, where they hide those on disk. Each is inflated when opened.
 * Threads: files_mount comes first; then any. */
#pragma once

#include "vm/base/text.h"

/* As os_map_file. A damaged packed file gives EIO. */
int files_map(const char *path, Bytes *contents);

/* As dlopen. A packed library is loaded once, and stays loaded. */
void *files_open_library(const char *path, int flags);

bool files_is_packed(const char *path);

/* Adds a file to a bundle, which starts as an empty text. `name` is relative. */
void bundle_add(Text *bundle, const char *name, Bytes contents);

/* Makes the bundle's files appear in `folder`, which ends with a slash. Both must stay. Returns the name of its first
 * file, or NULL if it is damaged. */
const char *files_mount(Bytes bundle, const char *folder);
