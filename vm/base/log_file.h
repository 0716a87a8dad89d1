/* vm/base/log_file.h - a file that the VM writes to while the program runs, such as that of --report.
 *
 * The program knows nothing of the file's descriptor, and may close it or put a file of its own there. The descriptor
 * therefore has a high number, and is checked before each write; if it is lost, the file is opened again by its path.
 * Threads: any, as for every stream. */
#pragma once

#include <stdio.h>

/* `flags` are added to O_WRONLY | O_CREAT for the first opening. The stream is line-buffered, since a program may end
 * by abort, and is never closed. NULL with errno set. */
FILE *log_file_open(const char *path, int flags, unsigned mode);
