/* vm/cache/replay.h - loads the assemblies of a journal into a filler's process, which has loaded nothing so far. */
#pragma once

#include "vm/cache/journal.h"
#include "vm/image/image.h"

typedef struct {
    const Journal *journal;
    AotImage *image;  /* for the journal's entities */
    Module **modules; /* by number; NULL for a file that has changed or is gone */
} Replay;

/* Where `place` is not NULL, the files are mapped one after another from there. They take replay_room_bytes. False if
 * CoreLib is not there. */
bool replay_open(const Journal *journal, uint8_t *place, Replay *replay);
size_t replay_room_bytes(const Journal *journal);

/* Whether the files are still as they were when they were loaded. Nothing that was made from them counts otherwise. */
bool replay_is_current(const Replay *replay);

/* That of a NOTE_METHOD; NULL for another note, or a method that does not load. */
Method *replay_method(const Replay *replay, const Note *note);

/* Ends the process if the cache has been removed meanwhile. It looks only now and then. */
void replay_check_cache(void);
