/* vm/debugger/eval/members.h - a type's fields and properties. A debugger sees private ones too. */
#pragma once

#include "vm/debugger/eval/value.h"

typedef struct {
    const char *name;
    Type *owner;
    Token token; /* a Field or a Property */
    bool is_static, is_public;
    Field *field; /* a field itself, or the one behind an automatic property */
    Method *getter, *setter;
} DataMember;

typedef VECTOR(DataMember) DataMembers;

/* Those of the type and its bases that have a name in the source, without indexers and without those that a derived
 * class hides. */
DataMembers members_list(Evaluator *ev, Type *type);
/* Likewise, and then among the type's interfaces. NULL if there is none. */
DataMember *members_find(Evaluator *ev, Type *type, const char *name);

/* `self` is ignored for a static member. `value` has the member's type. */
Value *member_read(Evaluator *ev, const DataMember *member, Value *self);
void member_write(Evaluator *ev, const DataMember *member, Value *self, Value *value);
Type *member_type(Evaluator *ev, const DataMember *member);
/* Reads a field or property of the value's run-time type, or fails. */
Value *member_get(Evaluator *ev, Value *self, const char *name);

/* The arguments of an attribute of System.Diagnostics, after their prolog. No bytes if `token` lacks it. Any thread. */
Bytes debugger_attribute(const Module *module, Token token, const char *name);
