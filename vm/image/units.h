/* vm/image/units.h - the images of the cache that programs share, and their names.
 *
 * A unit is a shared framework, or else one build of one assembly. Its image has the methods that any program has had
 * to compile for it. Each build of clivm has a folder of its own, for each set of a processor's features.
 * Threads: units_choose_folder comes before any other thread; then any may call the rest. */
#pragma once

#include "vm/image/image.h"

typedef struct Unit {
    struct Unit *next;
    const char *name;      /* of its file in the folder */
    const char *framework; /* such as Microsoft.AspNetCore.App; NULL for one assembly */
    /* For images.c. */
    _Atomic bool is_open;
    AotFile *installed, *cached;
} Unit;

/* Finds the folder, with its last slash, for this build and processor. It may not exist, nor be trustworthy. */
void units_choose_folder(const char *cache);
const char *units_folder(void); /* NULL if none was chosen */

Unit *unit_of(Module *module);

/* The one that a method is to be kept in: that of the most particular of its modules. */
Unit *unit_for_key(const AotKey *key);

/* Which of the key's modules is in the youngest load context other than the default one; or NULL. */
Module *unit_scope(const AotKey *key);
