#include "vm/cache/sharing.h"

#include "vm/base/path.h"
#include "vm/cache/replay.h"
#include "vm/cache/usage.h"
#include "vm/image/images.h"
#include "vm/image/units.h"
#include "vm/tier/compile.h"

/* Programs may use one assembly with different builds of those that it needs, and each gets its own code. */
enum { MAX_VARIANTS = 3 };
/* An image of this much code keeps only what is new. */
enum { MAX_UNIT_CODE_BYTES = 96 << 20 };

/* ---- Adding to units ---- */

typedef struct Addition {
    struct Addition *next;
    const Unit *unit;
    AotWriter writer;
    bool is_new; /* it has more than the file */
} Addition;

static Addition *addition_for(Arena *arena, Addition **first, const Unit *unit)
{
    Addition **link = first;
    while (*link && (*link)->unit != unit)
        link = &(*link)->next;
    if (!*link) {
        *link = ARENA_NEW(arena, Addition);
        (*link)->unit = unit;
        aot_writer_start(&(*link)->writer, FOR_CACHE);
    }
    return *link;
}

/* A count that is shared by chance only drops an old variant early. */
static uint32_t *variants_of(AddressMap *counts, uint64_t key)
{
    return address_map_at(counts, (const void *)(uintptr_t)((uint32_t)key | 1));
}

/* The old methods come after the new, so that of several variants the latest is tried first. */
static void keep_old_methods(AotBuilder *builder, const AotTables *old)
{
    if (!aot_entities_are_sound(old) || old->header->code.count > MAX_UNIT_CODE_BYTES)
        return;
    AddressMap counts = {0};
    for (uint32_t i = 0; i < builder->methods.count; i++)
        ++*variants_of(&counts, builder->methods.items[i].key);
    AotSource source = builder_open_source(builder, old);
    for (uint32_t i = 0; i < old->header->methods.count; i++) {
        uint32_t *count = variants_of(&counts, old->methods[i].key);
        if (*count < (old->methods[i].block == NO_BLOCK ? 1 : MAX_VARIANTS) && aot_method_is_sound(old, i))
            *count += builder_copy_method(builder, &source, i);
    }
    address_map_free(&counts);
}

/* Whether the method has yet to be dealt with. */
static bool is_first_note(AddressMap *seen, const Method *method, AotKey *key)
{
    return method && !(*address_map_at(seen, method))++ && aot_method_key(method, key);
}

bool sharing_add_methods(const Journal *journal)
{
    Replay replay;
    if (!replay_open(journal, NULL, &replay))
        return false;
    aot_open_for_filling();
    SCOPED_ARENA(arena);
    Addition *additions = NULL;
    AddressMap seen = {0};
    Note note;
    Error ignored;
    for (uint32_t at = 0; journal_next_note(&journal->tables, &at, &note);) {
        Method *method =
            note.kind == NOTE_METHOD && usage_flags(&note) & USAGE_COMPILED ? replay_method(&replay, &note) : NULL;
        AotKey key;
        AotFind find;
        if (!is_first_note(&seen, method, &key) || !aot_find(&key, &find, &ignored) || find.method)
            continue;
        replay_check_cache();
        Addition *addition = addition_for(&arena, &additions, unit_for_key(&key));
        bool is_compiled = aot_writer_compile(&addition->writer, method, compile_for_image);
        if (!is_compiled && !find.is_absent)
            aot_writer_add_absent(&addition->writer, &key);
        addition->is_new |= is_compiled || !find.is_absent;
    }
    address_map_free(&seen);
    bool is_current = replay_is_current(&replay);
    for (Addition *addition = additions; addition; addition = addition->next) {
        AotBuilder *builder = &addition->writer.namer.builder;
        if (is_current && addition->is_new && addition->unit->cached)
            keep_old_methods(builder, &addition->unit->cached->tables);
        if (is_current && addition->is_new)
            aot_save(builder, ARENA_JOIN(&arena, units_folder(), addition->unit->name), 0600, &ignored);
        aot_writer_free(&addition->writer);
    }
    return is_current;
}

/* ---- Gathering ---- */

typedef struct Source {
    struct Source *next;
    AotSource source;
} Source;

/* The file's rows stand for this process's modules, whatever their fingerprints say. */
static AotSource *source_for(AotWriter *writer, Source **first, const AotImage *image)
{
    AotBuilder *builder = &writer->namer.builder;
    const AotTables *tables = &aot_image_file(image)->tables;
    Source **link = first;
    while (*link && (*link)->source.tables != tables)
        link = &(*link)->next;
    if (!*link) {
        *link = ARENA_NEW(&builder->arena, Source);
        (*link)->source = builder_open_source(builder, tables);
    }
    return &(*link)->source;
}

static bool copy_found(AotWriter *writer, Source **sources, AotFind find)
{
    AotSource *source = source_for(writer, sources, find.image);
    const uint32_t *links = aot_method_links(source->tables, find.method);
    for (uint32_t i = 0; i < find.method->link_count; i++) {
        uint32_t row = source->tables->links[links[i]].to;
        source->modules[row] = 1 + namer_module(&writer->namer, aot_image_module(find.image, row));
    }
    return builder_copy_method(&writer->namer.builder, source, (uint32_t)(find.method - source->tables->methods));
}

bool sharing_gather(const Journal *record, Text *segment)
{
    Replay replay;
    if (!replay_open(record, NULL, &replay))
        return false;
    aot_open_for_filling();
    AotWriter writer;
    aot_writer_start(&writer, FOR_SNAPSHOT);
    for (uint32_t i = 0; i < record->tables.header->modules.count; i++)
        if (!replay.modules[i] || namer_module(&writer.namer, replay.modules[i]) != i)
            return false;
    Source *sources = NULL;
    AddressMap seen = {0};
    Note note;
    for (uint32_t at = 0; journal_next_note(&record->tables, &at, &note);) {
        Method *method = replay_method(&replay, &note);
        AotKey key;
        AotFind find;
        Error ignored;
        if (!is_first_note(&seen, method, &key) || !aot_find(&key, &find, &ignored))
            continue;
        replay_check_cache();
        if (!(find.method ? copy_found(&writer, &sources, find)
                          : aot_writer_compile(&writer, method, compile_for_image)))
            aot_writer_add_absent(&writer, &key);
    }
    address_map_free(&seen);
    builder_finish(&writer.namer.builder, BLOCKS_IN_ORDER, segment);
    aot_writer_free(&writer);
    return replay_is_current(&replay);
}
