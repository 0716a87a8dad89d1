/* vm/jit/import/handlers.h - exception clauses. */
#pragma once

#include "vm/jit/import/importer.h"

void handlers_read(Importer *im);
void handlers_assign(Importer *im); /* to the blocks, once those are known */
void handlers_check_jump(Importer *im, const IlBlock *from, const IlBlock *to, bool is_leave);
Handler *handlers_reach(Importer *im, const IlBlock *block);
bool handlers_in_filter(const Importer *im, const IlBlock *block);
void handlers_enter(Importer *im,
                    IlBlock *block); /* adds the unwinder's edge to a catch or filter block, if not yet done */
bool handlers_land(Importer *im);    /* when no block is pending: adds a handler's edge, or returns false */
void handlers_continue_under(Importer *im, Handler *handler); /* in a new block */
void handlers_leave(Importer *im);
void handlers_end_finally(Importer *im);
void handlers_end_filter(Importer *im);
void handlers_rethrow(Importer *im);
void handlers_lock(Importer *im);
void handlers_unlock(Importer *im);

/* Makes all that follows the try block of a fault clause, whose code `clean_up` builds. A return must first leave it.
 */
void handlers_guard_body(Importer *im, void (*clean_up)(Importer *im));
