/* vm/image/builder.h - gathers the tables of an image or a journal, and copies rows from others.
 *
 * It deals in numbers alone; namer.h turns types and methods into those. Equal rows get one number.
 * Threads: a builder belongs to one thread at a time. */
#pragma once

#include "vm/base/arena.h"
#include "vm/base/table.h"
#include "vm/image/format.h"

/* Rows of one size, and a hash table of their numbers. */
typedef struct {
    Text bytes;
    uint32_t count, slot_count;
    uint32_t *slots; /* 1 + a row's number, or 0 */
} UniqueRows;

/* All zeros is an empty builder. Its first module must be CoreLib. */
typedef struct {
    Arena arena;
    VECTOR(AotModule) modules;
    Text names;
    UniqueRows links, entities;
    VECTOR(AotMethod) methods;
    VECTOR(struct SharedBlock *) method_blocks; /* by method; NULL for NO_BLOCK */
    Table blocks;
    size_t block_bytes;
    Text words;
} AotBuilder;

void builder_free(AotBuilder *builder);

/* Of two rows that differ only in their stamps, the earlier stays. `module.name` is filled here. */
uint32_t builder_add_module(AotBuilder *builder, AotModule module, const char *name);
uint32_t builder_add_link(AotBuilder *builder, AotLink link);
uint32_t builder_add_entity(AotBuilder *builder, Entity entity);

static inline void builder_add_word(AotBuilder *builder, uint32_t word)
{
    text_add_bytes(&builder->words, (const char *)&word, sizeof word);
}

/* `words` are as in AotWords.symbols, and `block` must stay; it has no bytes for NO_BLOCK. `method.words` and
 * `method.block` are filled here. Does nothing if the image is full. */
void builder_add_method(AotBuilder *builder, AotMethod method, uint32_t features, const uint32_t *words, Bytes block);

/* The tables to copy from, whose entities are sound, and the new numbers of what has been copied. */
typedef struct {
    const AotTables *tables;
    uint32_t *modules, *entities; /* 1 + the new number; 0 until copied; NO_MODULE for what is left out */
} AotSource;

AotSource builder_open_source(AotBuilder *builder, const AotTables *tables);

/* Each leaves out whatever needs a module that is left out, and then gives NO_MODULE, 0 and false. The method must be
 * sound, and its tables must stay. */
uint32_t builder_copy_module(AotBuilder *builder, AotSource *source, uint32_t number);
uint32_t builder_copy_entity(AotBuilder *builder, AotSource *source, uint32_t number);
bool builder_copy_method(AotBuilder *builder, AotSource *source, uint32_t number);

typedef enum {
    BLOCKS_IN_ORDER,  /* of the methods */
    BLOCKS_BY_MODULE, /* so that a process which does not load an assembly touches none of its pages */
} BlockOrder;

/* Makes the sealed segment, in an empty text. There must be a target. */
void builder_finish(AotBuilder *builder, BlockOrder order, Text *segment);
