/* vm/jit/import/memory.h - loads, stores and copies of typed values, and the slots that hold them. */
#pragma once

#include "vm/jit/import/importer.h"

/* A place in memory: base + (index << scale) + offset. */
typedef struct {
    Ins *base, *index;
    uint8_t scale;
    int32_t offset;
    uint16_t flags; /* for the access. IR_BARRIER means that the place may be in the heap */
} Memory;

static inline Memory memory_at(Ins *base, size_t offset, uint32_t flags)
{
    return (Memory){.base = base, .offset = (int32_t)offset, .flags = (uint16_t)flags};
}

Ins *memory_address(Importer *im, Memory memory);
Ins *memory_offset_pointer(Importer *im, Memory memory); /* unchecked: it is near null if the base is */
/* cpblk or initblk, by HELPER_MOVE_BYTES or HELPER_FILL_BYTES. */
void memory_block(Importer *im, Helper helper, Ins *to, Ins *source, Ins *size);
Ins *memory_load_scalar(Importer *im, Memory memory, Storage storage);
void memory_store_scalar(Importer *im, Memory memory, Storage storage, Ins *value);
Value memory_load(Importer *im, Memory memory, Type *type);
void memory_store(Importer *im, Memory memory, Type *type, Value value);
void memory_zero(Importer *im, Memory memory, Type *type);
Memory memory_indirect(Importer *im, Ins *address); /* through a pointer of the program's, with the prefixes */
Slot *memory_new_slot(Importer *im, Type *type);
Ins *memory_new_temporary(Importer *im, Type *type);      /* its address; good until the stack is next empty */
Ins *memory_new_scalar_slot(Importer *im, IrType type);   /* its address */
Ins *memory_spill(Importer *im, Value value, Type *type); /* the address of a temporary that holds the value */
Ins *memory_object_type(Importer *im, Ins *object);       /* also checks for null */
Ins *memory_length(Importer *im, Ins *sequence);          /* likewise */
/* IR_V128 or IR_V256 for a vector that the processor holds, which is moved as one value; otherwise IR_VOID. */
IrType memory_vector_type(const Type *type);
bool memory_is_vector(const Type *type);
