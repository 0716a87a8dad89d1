/* vm/cache/program.h - what the cache has for the program that this process runs.
 *
 * Threads: it is found before there is a second thread, and then only read. */
#pragma once

#include "loader/image.h"
#include "vm/cache/journal.h"

typedef struct {
    const char *cache;
    const char *stem; /* the path of its files, without their endings; NULL if the cache is not to be used */
    bool has_record;  /* of this very build of the program, in a folder that may be trusted */
    JournalHead record;
} CachedProgram;

/* Returns the cache's folder and sets units_folder; or NULL, if there is none or the options rule it out. */
const char *cache_choose_folder(void);

/* One program has other files for each class library and deps.json that it is run with. `program` may be NULL. */
CachedProgram cached_program_find(const Image *program, const char *corelib_path);
