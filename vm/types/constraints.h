/* vm/types/constraints.h - the constraints on generic parameters (ECMA-335 II.10.1.7). */
#pragma once

#include "vm/types/cast.h"

/* The types that a generic variable is constrained to. */
bool type_constraints(Type *variable, const TypeList **constraints, Error *err);
/* Whether an instantiation's arguments satisfy its definition's constraints; fails with ERR_TYPE_LOAD. type_instantiate
 * does not ask, and type_from_token asks unless a compiler has vouched for the module. */
bool type_check_constraints(Type *type, Error *err);

/* The same for one argument of one generic variable, whose constraints are read in `context`. */
CastResult type_satisfies_constraints(Type *variable, Type *argument, const GenericContext *context, Error *err);
