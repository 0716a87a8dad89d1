/* vm/types/access.h - who may name a type or a member (ECMA-335 I.8.5.3).
 *
 * The asker is code in `module`, within the type `from`, which is NULL for an attribute of the assembly or module.
 * InternalsVisibleToAttribute and IgnoresAccessChecksToAttribute are honoured, by simple name.
 * Threads: any. May load the asker's base classes; one that fails to load grants nothing. */
#pragma once

#include "vm/types/method.h"

bool type_is_accessible(const Type *type, const Module *module, Type *from);

/* `attributes` are those of a field or method of `owner`. Says nothing of whether `owner` itself is accessible. */
bool member_is_accessible(const Type *owner, uint32_t attributes, const Module *module, Type *from);

/* For what a token in the IL of `caller` names. These fail with ERR_TYPE_ACCESS, ERR_FIELD_ACCESS or ERR_METHOD_ACCESS.
 * A synthetic method, and one whose module a compiler has vouched for, may name anything. */
bool access_check_type(const Method *caller, const Type *type, Error *err);
bool access_check_field(const Method *caller, const Field *field, Error *err);
bool access_check_method(const Method *caller, const Method *callee, Error *err);
