/* gc/statics.h - the roots that gc_add_roots has registered.
 *
 * A store to one dirties a root card (see gc/cards.h). Each root card has a list of the slots that map to it, so a
 * young collection visits only the statics that were written since the last one, or that it left young. In a pause. */
#pragma once

#include "gc/object.h"

/* With `young_only`, this also cleans the root cards, but for those with a slot that is young after its visit. */
void statics_visit(bool young_only, SlotVisitor *visit, void *context);

/* Drops the statics of the zones that are about to be freed. */
void statics_forget_condemned(void);

size_t statics_slot_count(void);
