/* vm/jit/import/flow.h - walks the blocks of the IL, and carries the evaluation stack along their edges. */
#pragma once

#include "vm/jit/import/importer.h"

void flow_import_body(Importer *im, uint32_t entry_offset);
/* Likewise, but from an instruction within a block, whose stack is in place. */
void flow_resume_body(Importer *im, IlBlock *block, uint32_t il_offset);
void flow_goto(Importer *im, IlBlock *target);
void flow_branch(Importer *im, Condition condition, Ins *a, Ins *b);
void flow_switch(Importer *im);
/* Continues in a block that all of `returns` reach, with the value that they bring. */
Value flow_join(Importer *im, const Returns *list, Type *type);
void flow_add_return(Importer *im, Returns *returns, Value value); /* ends the block */
/* A variable has turned out to hold objects of several classes. The method will be imported again, knowing that. */
void flow_forget_class(Importer *im, uint32_t variable);
bool flow_class_is_forgotten(const Importer *im, uint32_t variable);
