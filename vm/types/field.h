/* vm/types/field.h - field descriptors, and the memory of static fields. */
#pragma once

#include "vm/base/arena.h"
#include "vm/types/type.h"

struct Field {
    _Alignas(8) Type *owner; /* exact. Aligned to 8, since a cell keeps its kind in the low bits */
    Type *type;              /* through field_load */
    Token token;
    uint16_t attributes;
    bool thread_static;
    /* Instance: from the start of the object for a class (so at least sizeof(Object)), from the start of the value
     * for a value type. Thread-static: within its block. Any other static: 0, or its address. */
    uint32_t offset;
};

/* A FieldDef or MemberRef. The result has been through field_load. */
Field *field_from_token(Module *module, Token token, const GenericContext *context, Error *err);
Field *field_find(Type *owner, const char *name, Error *err); /* looks in base classes too; likewise loaded */
/* Makes `type` (through type_load_value) and `offset` valid. */
bool field_load(Field *field, Error *err);
const char *field_name(const Field *field);
/* The fields that the type itself declares, static and literal ones too, in the order of its metadata. */
bool type_fields(Type *type, Field **fields, uint32_t *count, Error *err);

/* A static that is not thread-static. Statics never move: a value type's is held unboxed, and one with an RVA is in
 * the image. Does not run the static constructor. */
void *field_static_address(Field *field, Error *err);

/* The static and thread-static fields that have been given memory and may hold a reference. With the world stopped. */
Field **statics_with_references(Arena *arena, uint32_t *count);

/* Tells the collector of the statics that a snapshot has brought. */
void fields_restore_roots(void);

/* The thread statics of one type. `index` is unique and dense, from 1. `map` counts from the block's start. */
typedef struct ThreadStaticBlock {
    uint32_t index, size_bytes, alignment;
    const GcMap *map; /* may be NULL */
} ThreadStaticBlock;

const ThreadStaticBlock *type_thread_statics(Type *type, Error *err);
