/* gc/roots.h - the strong roots: threads' slots, statics, strong and pinned handles, and objects awaiting finalizers.
 *
 * A pause gathers the threads' slots once, before it changes anything, and finds each byref's object while the heap
 * can still be walked. Everything here runs in a pause. */
#pragma once

#include "gc/object.h"
#include "gc/visitor.h"

/* The object in the heap that a thread's slot refers to or points into, or NULL. */
Object *roots_target(void *const *slot, RootKind kind);

/* With `young_only`, leaves out the threads and handles that cannot refer to a young object. False if there is no
 * memory for the list; the pause must then do nothing. */
bool roots_gather(bool young_only);

/* `visit` may change the slot; a byref moves with its object. With `young_only`, roots that cannot refer to a young
 * object may be left out. */
void roots_visit(bool young_only, SlotVisitor *visit, void *context);

/* The same for what does not keep an object alive: weak and dependent handles, and the list of those with finalizers.
 */
void roots_visit_weak(bool young_only, SlotVisitor *visit, void *context);

/* An object that is pinned twice is visited twice. */
void roots_visit_pinned(void (*visit)(Object *object, bool by_sleeping_thread));
size_t roots_pinned_count(void);

/* How many slots a collection of the whole heap has to look at. */
size_t roots_count(void);

/* At the end of a pause: notes which threads, handles and finalizable objects the next young collection must visit. */
void roots_note_ages(void);

/* After a collection of the whole heap has moved objects: brings every root, handle and finalizable object up to date,
 * and the VM's weak tables. */
void roots_update(Survivor *survivor);

/* Drops the statics of the zones that are about to be freed. */
void roots_forget_condemned(void);
