/* vm/cache/usage.h - the note that says how a run used a method: which of its cells it resolved, and its profile.
 *
 * This is the only part of the cache that knows what a profile looks like.
 * Threads: any. */
#pragma once

#include "vm/cache/journal.h"
#include "vm/image/image.h"
#include "vm/image/namer.h"

enum {
    USAGE_COMPILED = 1 << 0, /* no image had it */
    USAGE_HOT = 1 << 1,      /* it used up its count */
};

/* These add a NOTE_METHOD, unless the method cannot be named. The first says no more than that it was compiled. The
 * second takes the lock of publish.h. */
void usage_note_compiled(Namer *namer, const Method *method);
void usage_note(Namer *namer, Method *method, bool was_compiled);

/* Of a NOTE_METHOD, whose first entity is the method. */
uint32_t usage_flags(const Note *note);
uint32_t usage_count(const Note *note); /* of its calls and loop turns, as far as they were counted */

/* True too where the note cannot tell. */
bool usage_has_resolved(const Note *note, uint32_t cell_count, uint32_t index);

/* Puts the profile into the method's cells. `image` is the journal's. */
void usage_restore_profile(const Note *note, AotImage *image, Method *method);
