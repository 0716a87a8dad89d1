/* vm/jit/import/flow.h - walks the blocks of the IL, and carries the evaluation stack along their edges. */
#pragma once

#include "vm/jit/import/importer.h"

void flow_import_body(Importer *im, uint32_t entry_offset);
void flow_goto(Importer *im, IlBlock *target);
void flow_branch(Importer *im, Condition condition, Ins *a, Ins *b);
void flow_switch(Importer *im);
/* Continues in a block that all of `returns` reach, with the value that they bring. */
Value flow_join(Importer *im, const Returns *list, Type *type);
void flow_add_return(Importer *im, Returns *returns, Value value); /* ends the block */
