/* vm/debugger/modules.h - the assemblies as the client sees them: their symbols, their source files, and which of
 * their code is the user's.
 *
 * Threads: any. Nothing here loads a type. */
#pragma once

#include "loader/pdb.h"
#include "vm/binder/assembly.h"
#include "vm/debugger/protocol.h"
#include "vm/types/method.h"

/* Tells the client, and binds its breakpoints. The second time does nothing. Both take the session's lock. */
void modules_announce(Module *module);
void modules_announce_all(void);
json_t *modules_list(const json_t *request);

/* Under the session's lock. */
Module *const *modules_announced(uint32_t *count);
void modules_clear(void);
/* A document's path on the client's machine, by sourceFileMap. */
void modules_source_path(Text *path, const Image *pdb, Token document);
/* Adds a sentence on why the program has no symbols, if it has none. */
void modules_explain_symbols(Text *text);

/* Whether DebuggerHidden, DebuggerStepThrough or, with Just My Code, DebuggerNonUserCode is on it or on its class. */
bool method_is_marked_as_not_own(const Module *module, Token method);
/* Whether steps and exceptions may stop in it. With Just My Code, an optimized library is not the user's own, unless
 * the program is optimized too. */
bool method_is_users_own(const Method *method);

/* The statement that an instruction belongs to, or the first if it comes before that. False if the method has no
 * source. `is_hidden` is set where the instruction is the compiler's own. */
bool method_find_statement(const Method *method, uint32_t il_offset, SequencePoint *statement);
