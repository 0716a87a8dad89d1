/* vm/cache/warm.h - work that the launcher does for a program before that is asked for. None of it can change a result.
 *
 * Threads: there is only one. */
#pragma once

#include "vm/base/text.h"

/* Names what the cache has for the program that this process has opened; NULL if it can have no snapshot. */
const char *warm_program_stem(void);

/* In a process that has loaded nothing: maps that program's snapshot, takes its page faults, and loads the system's
 * libraries that it uses. Whichever program is opened next uses or discards the snapshot. */
void warm_up(const char *stem);

/* Lists those libraries for a journal, with colons between them. */
void warm_list_libraries(Text *list);
