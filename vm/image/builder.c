#include "vm/image/builder.h"

#include <stdlib.h>

#include "vm/base/checksum.h"
#include "vm/base/os.h"
#include "vm/code/cells.h"
#include "vm/code/code.h"

enum { MAX_CODE_BYTES = 1 << 30, FIRST_SLOTS = 256 };

typedef struct SharedBlock {
    Bytes bytes;
    uint32_t group;  /* the last module that a process must have loaded to need it */
    uint32_t number; /* NO_BLOCK until it is placed */
} SharedBlock;

static void free_rows(UniqueRows *rows)
{
    text_free(&rows->bytes);
    free(rows->slots);
}

void builder_free(AotBuilder *builder)
{
    arena_free(&builder->arena);
    text_free(&builder->names);
    free_rows(&builder->links);
    free_rows(&builder->entities);
    table_free(&builder->blocks);
    text_free(&builder->words);
    *builder = (AotBuilder){0};
}

/* ---- Adding ---- */

/* Links and entities are both three words. */
enum { ROW_BYTES = sizeof(Entity) };
_Static_assert(sizeof(AotLink) == ROW_BYTES && ROW_BYTES == 3 * sizeof(uint32_t), "UniqueRows");

static uint32_t *find_slot(const UniqueRows *rows, const void *row)
{
    uint32_t words[3];
    memcpy(words, row, sizeof words);
    for (uint32_t at = hash_mix(hash_mix(hash_mix(0, words[0]), words[1]), words[2]);; at++) {
        uint32_t *slot = &rows->slots[at & (rows->slot_count - 1)];
        if (!*slot || memcmp(rows->bytes.data + (size_t)(*slot - 1) * ROW_BYTES, row, ROW_BYTES) == 0)
            return slot;
    }
}

static uint32_t add_row(UniqueRows *rows, const void *row)
{
    if (rows->count >= rows->slot_count / 4 * 3) {
        free(rows->slots);
        rows->slot_count = MAX(2 * rows->slot_count, FIRST_SLOTS);
        rows->slots = checked_calloc(rows->slot_count, sizeof *rows->slots);
        for (uint32_t i = 0; i < rows->count; i++)
            *find_slot(rows, rows->bytes.data + (size_t)i * ROW_BYTES) = i + 1;
    }
    uint32_t *slot = find_slot(rows, row);
    if (!*slot) {
        text_add_bytes(&rows->bytes, row, ROW_BYTES);
        *slot = ++rows->count;
    }
    return *slot - 1;
}

uint32_t builder_add_link(AotBuilder *builder, AotLink link)
{
    return add_row(&builder->links, &link);
}

uint32_t builder_add_entity(AotBuilder *builder, Entity entity)
{
    if (!builder->entities.count)
        add_row(&builder->entities, &(Entity){0});
    return add_row(&builder->entities, &entity);
}

uint32_t builder_add_module(AotBuilder *builder, AotModule module, const char *name)
{
    for (uint32_t i = 0; i < builder->modules.count; i++) {
        const AotModule *known = &builder->modules.items[i];
        if (memcmp(known->mvid, module.mvid, MVID_BYTES) == 0 && known->context == module.context &&
            known->fingerprint.checksum == module.fingerprint.checksum &&
            string_equals(builder->names.data + known->name, name))
            return i;
    }
    module.name = (uint32_t)builder->names.length;
    text_add_bytes(&builder->names, name, strlen(name) + 1);
    VECTOR_PUSH(&builder->arena, builder->modules, module);
    return builder->modules.count - 1;
}

static bool has_bytes(const void *block, const void *bytes)
{
    const Bytes *own = &((const SharedBlock *)block)->bytes, *wanted = bytes;
    return own->size == wanted->size && memcmp(own->data, wanted->data, own->size) == 0;
}

static SharedBlock *share_block(AotBuilder *builder, Bytes bytes, const uint32_t *links, uint32_t link_count)
{
    uint32_t group = 0;
    for (uint32_t i = 0; i < link_count; i++)
        group = MAX(group, ((const AotLink *)builder->links.bytes.data)[links[i]].to);
    uint32_t hash = (uint32_t)checksum_add(0, bytes.data, bytes.size);
    SharedBlock *block = table_find(&builder->blocks, hash, has_bytes, &bytes);
    if (!block) {
        block = ARENA_NEW(&builder->arena, SharedBlock);
        *block = (SharedBlock){bytes, group, NO_BLOCK};
        table_add(&builder->blocks, hash, block);
        builder->block_bytes += bytes.size;
    }
    block->group = MIN(block->group, group);
    return block;
}

void builder_add_method(AotBuilder *builder, AotMethod method, uint32_t features, const uint32_t *words, Bytes block)
{
    if (builder->methods.count == MAX_IMAGE_METHODS || builder->block_bytes > MAX_CODE_BYTES)
        return;
    uint32_t first_link = (uint32_t)method.cell_count + method.variable_count;
    SharedBlock *shared = block.size ? share_block(builder, block, words + first_link, method.link_count) : NULL;
    VECTOR_PUSH(&builder->arena, builder->method_blocks, shared);
    method.words = (uint32_t)(builder->words.length / sizeof(uint32_t));
    method.block = NO_BLOCK;
    VECTOR_PUSH(&builder->arena, builder->methods, method);
    builder_add_word(builder, 0); /* for aot_seal */
    builder_add_word(builder, features);
    for (uint32_t i = 0; i < first_link + method.link_count; i++)
        builder_add_word(builder, words[i]);
}

/* ---- Copying ---- */

AotSource builder_open_source(AotBuilder *builder, const AotTables *tables)
{
    AotSource source = {tables, ARENA_ARRAY(&builder->arena, uint32_t, tables->header->modules.count),
                        ARENA_ARRAY(&builder->arena, uint32_t, tables->header->entities.count)};
    source.modules[0] = builder->modules.count ? 1 : 0; /* CoreLib, whose rows may differ in their fingerprints */
    return source;
}

uint32_t builder_copy_module(AotBuilder *builder, AotSource *source, uint32_t number)
{
    const AotTables *from = source->tables;
    if (number >= from->header->modules.count || source->modules[number] == NO_MODULE)
        return NO_MODULE;
    if (!source->modules[number])
        source->modules[number] = 1 + builder_add_module(builder, from->modules[number], aot_module_name(from, number));
    return source->modules[number] - 1;
}

/* Renumbers what the entity `user` refers to. */
static bool copy_parts(AotBuilder *builder, AotSource *source, uint32_t user, Entity *entity)
{
    if (entity->kind == ENTITY_TYPE_DEF) {
        uint32_t module = builder_copy_module(builder, source, entity->a);
        entity->a = module;
        return module != NO_MODULE;
    }
    if (entity->a >= user || entity->b >= user)
        return false;
    entity->a = builder_copy_entity(builder, source, entity->a);
    return entity->a && (!entity->b || (entity->b = builder_copy_entity(builder, source, entity->b)));
}

uint32_t builder_copy_entity(AotBuilder *builder, AotSource *source, uint32_t number)
{
    if (!number || number >= source->tables->header->entities.count)
        return 0;
    if (!source->entities[number]) {
        Entity entity = source->tables->entities[number];
        bool is_copied = copy_parts(builder, source, number, &entity);
        source->entities[number] = is_copied ? 1 + builder_add_entity(builder, entity) : NO_MODULE;
    }
    return source->entities[number] == NO_MODULE ? 0 : source->entities[number] - 1;
}

static bool copy_words(AotBuilder *builder, AotSource *source, const AotMethod *method, uint32_t *words)
{
    uint32_t *links = words + method->cell_count + method->variable_count;
    for (uint32_t i = 0; i < method->link_count; i++)
        if (source->modules[source->tables->links[links[i]].to] == NO_MODULE)
            return false;
    for (uint32_t i = 0; i < method->link_count; i++) {
        AotLink link = source->tables->links[links[i]];
        link.from = builder_copy_module(builder, source, link.from);
        link.to = builder_copy_module(builder, source, link.to);
        links[i] = builder_add_link(builder, link);
    }
    for (uint32_t i = 0; i < method->cell_count; i++) {
        CellKind kind = cell_symbol_kind(words[i]);
        if (cell_subject(kind) == SUBJECT_NUMBER)
            continue;
        uint32_t entity = builder_copy_entity(builder, source, cell_symbol_number(words[i]));
        if (!entity)
            return false;
        words[i] = cell_symbol(kind, entity);
    }
    return true;
}

bool builder_copy_method(AotBuilder *builder, AotSource *source, uint32_t number)
{
    const AotMethod *method = &source->tables->methods[number];
    const AotWords *original = aot_method_words(source->tables, method);
    size_t size_bytes = aot_word_count(method) * sizeof(uint32_t);
    AotWords *copy = memcpy(checked_malloc(size_bytes), original, size_bytes);
    bool is_copied = copy_words(builder, source, method, copy->symbols);
    if (is_copied)
        builder_add_method(builder, *method, copy->features, copy->symbols, aot_method_block(source->tables, number));
    free(copy);
    return is_copied;
}

/* ---- The segment ---- */

/* Numbers the blocks, and lists them in that order. */
static SharedBlock **place_blocks(AotBuilder *builder, BlockOrder order)
{
    SharedBlock **placed = ARENA_ARRAY(&builder->arena, SharedBlock *, builder->blocks.count);
    uint32_t count = 0, group_count = order == BLOCKS_BY_MODULE ? builder->modules.count : 1;
    for (uint32_t group = 0; group < group_count; group++) {
        for (uint32_t i = 0; i < builder->methods.count; i++) {
            SharedBlock *block = builder->method_blocks.items[i];
            if (block && block->number == NO_BLOCK && (order == BLOCKS_IN_ORDER || block->group == group))
                placed[block->number = count++] = block;
            builder->methods.items[i].block = block ? block->number : NO_BLOCK;
        }
    }
    return placed;
}

static AotSpan add_table(Text *segment, const void *items, uint32_t count, size_t item_bytes)
{
    static const char padding[CODE_ALIGNMENT];
    text_add_bytes(segment, padding, -segment->length % CODE_ALIGNMENT);
    AotSpan span = {(uint32_t)segment->length, count};
    if (count)
        text_add_bytes(segment, items, count * item_bytes);
    return span;
}

/* Methods of one key are found in the order of their numbers. */
static AotSpan add_buckets(AotBuilder *builder, Text *segment)
{
    uint32_t count = 2;
    while (count < builder->methods.count + builder->methods.count / 4 + 1)
        count *= 2;
    AotBucket *buckets = ARENA_ARRAY(&builder->arena, AotBucket, count);
    for (uint32_t i = 0; i < builder->methods.count; i++) {
        uint64_t key = builder->methods.items[i].key, probe = key;
        while (buckets[probe & (count - 1)].method)
            probe++;
        buckets[probe & (count - 1)] = (AotBucket){i + 1, aot_key_tag(key)};
    }
    return add_table(segment, buckets, count, sizeof *buckets);
}

void builder_finish(AotBuilder *builder, BlockOrder order, Text *segment)
{
    AotHeader header = {.magic = AOT_MAGIC, .target = *aot_this_target()};
    SharedBlock **blocks = place_blocks(builder, order);
    uint32_t block_count = builder->blocks.count, *starts = ARENA_ARRAY(&builder->arena, uint32_t, block_count);
    for (uint32_t i = 1; i < block_count; i++)
        starts[i] = starts[i - 1] + blocks[i - 1]->bytes.size;
    uint32_t chunk_count = (builder->entities.count + ENTITIES_PER_CHUNK - 1) / ENTITIES_PER_CHUNK;

    text_add_bytes(segment, (const char *)&header, sizeof header);
    header.modules = add_table(segment, builder->modules.items, builder->modules.count, sizeof(AotModule));
    header.names = add_table(segment, builder->names.data, (uint32_t)builder->names.length, 1);
    header.links = add_table(segment, builder->links.bytes.data, builder->links.count, sizeof(AotLink));
    header.sums =
        add_table(segment, ARENA_ARRAY(&builder->arena, uint32_t, chunk_count), chunk_count, sizeof(uint32_t));
    header.starts = add_table(segment, starts, block_count, sizeof *starts);
    header.buckets = add_buckets(builder, segment);
    header.methods = add_table(segment, builder->methods.items, builder->methods.count, sizeof(AotMethod));
    header.entities = add_table(segment, builder->entities.bytes.data, builder->entities.count, sizeof(Entity));
    header.words =
        add_table(segment, builder->words.data, (uint32_t)(builder->words.length / sizeof(uint32_t)), sizeof(uint32_t));
    header.code = add_table(segment, NULL, 0, 1);
    header.code.count = (uint32_t)builder->block_bytes;
    for (uint32_t i = 0; i < block_count; i++)
        text_add_bytes(segment, (const char *)blocks[i]->bytes.data, blocks[i]->bytes.size);
    memcpy(segment->data, &header, sizeof header);
    aot_seal((uint8_t *)segment->data, (uint32_t)segment->length);
}
