/* vm/runtime/literals.h - interned strings: the literals of code, and the arguments of String.Intern.
 *
 * A literal of permanent code is fixed: it never moves or dies, so code can hold its address. It is frozen, unless an
 * equal string was interned first, which is then pinned. Any other interned string is an ordinary object, and counts
 * against the heap's limit. A literal of collectible code stays interned until the last such code is unloaded.
 *
 * Invariant: at most one string with given contents is interned.
 * Threads: managed mode, unless a function says otherwise. */
#pragma once

#include "vm/runtime/object.h"
#include "vm/types/il_source.h"

/* A fixed literal. `units` may be unaligned. Never collects. The compiler's thread may call it, if it holds no lock. */
String *string_literal(const void *units, size_t length);

/* A literal that lasts as long as the zone of `owner`. It is `string` unless an equal one is interned. False with an
 * exception pending. Never collects. */
bool string_literal_beside(const void *owner, String *string, Literal *literal);

/* The literal that an ldstr token names. For a collectible module it may collect; and the compiler's thread, which may
 * call it, then gets ERR_NEEDS_MANAGED for a token that no other thread has asked for. */
bool string_load_literal(Module *module, Token token, Literal *literal, Error *err);
/* The same for a module that is permanent. Never collects. */
String *string_load_fixed(const Module *module, Token token, Error *err);

/* These two return the interned string that equals `string`. Where there is none, the first interns `string` for good,
 * and the second returns NULL. The first returns NULL with an exception pending. */
String *string_intern(String *string);
String *string_find_interned(const String *string);
