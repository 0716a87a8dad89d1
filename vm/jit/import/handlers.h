/* vm/jit/import/handlers.h - exception clauses. */
#pragma once

#include "vm/jit/import/importer.h"

static inline bool clause_guards(const Clause *clause, uint64_t offset)
{
    return offset - clause->try_offset < clause->try_length;
}

static inline bool clause_handler_has(const Clause *clause, uint64_t offset)
{
    return offset - clause->handler_offset < clause->handler_length;
}

static inline bool clause_filter_has(const Clause *clause, uint64_t offset)
{
    return clause->kind == CLAUSE_FILTER && offset >= clause->filter_offset && offset < clause->handler_offset;
}

static inline bool clause_catches(const Clause *clause)
{
    return clause->kind == CLAUSE_CATCH || clause->kind == CLAUSE_FILTER;
}

void handlers_read(Importer *im);
void handlers_assign(Importer *im); /* to the blocks, once those are known */
void handlers_check_jump(Importer *im, const IlBlock *from, const IlBlock *to, bool is_leave);
Handler *handlers_reach(Importer *im, const IlBlock *block);
/* Likewise, but without the clauses inside the handler that the block is in. */
Handler *handlers_reach_around(Importer *im, const IlBlock *block);
const Handler *handlers_running_catch(const Importer *im, uint32_t il_offset); /* the innermost, or NULL */
Ins *handlers_load_exception(Importer *im, const Handler *handler);
bool handlers_in_filter(const Importer *im, const IlBlock *block);
void handlers_enter(Importer *im,
                    IlBlock *block); /* adds the unwinder's edge to a catch or filter block, if not yet done */
bool handlers_land(Importer *im);    /* when no block is pending: adds a handler's edge, or returns false */
/* For a resumption at the start of a catch block, with the exception on the stack: makes the block a running one. */
void handlers_resume_catch(Importer *im, const IlBlock *block);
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
