/* vm/debugger/locations.h - finds the statements that a line or a function's name stands for, in one module.
 *
 * Threads: under the session's lock. It reads only metadata. */
#pragma once

#include "vm/debugger/modules.h"

typedef struct {
    Module *module;
    Token method;
    SequencePoint point;
} Location;

typedef VECTOR(Location) Locations;

/* Why a module had none, from the least to the most telling. */
typedef enum { MISS_UNKNOWN, MISS_OTHER_FOLDER, MISS_NO_CODE, MISS_OPTIMIZED, MISS_NOT_OWN_CODE } Miss;

typedef struct {
    Arena arena;
    Locations found;
    Miss miss;
    const char *other_path; /* MISS_OTHER_FOLDER: a document with the same file name */
} LocationSearch;

/* `column` is 0 for the whole line. A line without code stands for the next one that has some. */
void locations_find_line(LocationSearch *search, Module *module, const char *path, uint32_t line, uint32_t column);

/* Method, Class.Method or Namespace.Class.Method, perhaps with the parameters' types: Add(string, int). */
void locations_find_function(LocationSearch *search, Module *module, const char *name);
