/* vm/stubs/il_builder.h - writes the IL of the VM's stubs.
 *
 * Such IL may also use CIL_CALL_NATIVE, CIL_CALL_RUNTIME and CIL_LOAD_POINTER, and is trusted. Locals are zeroed. */
#pragma once

#include "loader/opcodes.h"
#include "vm/base/arena.h"
#include "vm/types/il_source.h"

typedef struct IlBuilder IlBuilder;
typedef uint32_t IlLabel;

IlBuilder *il_begin(void);                         /* of a permanent stub */
IlBuilder *il_begin_beside(const void *neighbour); /* of one that is unloaded with `neighbour` */
const SyntheticBody *il_finish(IlBuilder *il);     /* frees the builder */
void il_abandon(IlBuilder *il);

void il_op(IlBuilder *il, Opcode op); /* without an operand */
void il_int(IlBuilder *il, int32_t value);
void il_pointer(IlBuilder *il, const void *pointer); /* as a native int */
/* CIL_LDARG, CIL_LDARGA, CIL_STARG, CIL_LDLOC, CIL_LDLOCA or CIL_STLOC. */
void il_variable(IlBuilder *il, Opcode op, uint32_t index);
void il_type(IlBuilder *il, Opcode op, Type *type);
void il_method(IlBuilder *il, Opcode op, Method *method);
void il_field(IlBuilder *il, Opcode op, Field *field);
/* CIL_CALLI, or one of the two below. Each takes the function from the top of the stack, as calli does.
 * CIL_CALL_NATIVE: a C function, in native mode, with the arguments as they are.
 * CIL_CALL_RUNTIME: a C function of the VM's, called as an import is. */
void il_indirect(IlBuilder *il, Opcode op, const Signature *signature);

uint32_t il_local(IlBuilder *il, Type *type, bool pinned);

IlLabel il_label(IlBuilder *il);
void il_bind(IlBuilder *il, IlLabel label);
void il_branch(IlBuilder *il, Opcode op, IlLabel label); /* the long form of a branch, or CIL_LEAVE */
/* The handler begins where the try block ends. Inner clauses are added first. `catch_type` is for CLAUSE_CATCH. */
void il_clause(IlBuilder *il, uint32_t kind, IlLabel try_start, IlLabel handler_start, IlLabel end, Type *catch_type);

/* A hidden METHOD_SYNTHETIC with this body. */
Method *il_stub_method(const char *name, Type *owner, const Signature *signature, const SyntheticBody *body);
