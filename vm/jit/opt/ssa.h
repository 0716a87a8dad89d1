/* vm/jit/opt/ssa.h - turns variables in memory into values and phis. */
#pragma once

#include "vm/jit/opt/graph.h"

/* A scalar in a slot that nothing reaches but its own loads and stores. */
typedef struct {
    Slot *slot;
    int32_t offset;
    uint8_t storage;
    InsList accesses; /* those of one block together, and in its order */
} Variable;

typedef VECTOR(Variable *) VariableList;

/* Removes every load. The stores go too, unless a handler needs the variable: then memory is kept up to date, and is
 * read where a landing begins. */
void ssa_promote(Jit *jit, VariableList variables);
