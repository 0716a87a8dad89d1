#include "vm/cache/record.h"

#include <strings.h>

#include "vm/base/path.h"
#include "vm/base/stamp.h"
#include "vm/cache/usage.h"

typedef struct {
    AotBuilder builder;
    VECTOR(Note *) notes;
    Table by_subject;
} Merger;

/* ---- Notes ---- */

/* What a note is about, beside its kind and its first entity. */
static uint32_t second_subject(const Note *note)
{
    if (note->kind == NOTE_METHOD)
        return 0;
    return note->entity_count > 1 ? note->entities[1] : note->number_count ? note->numbers[0] : 0;
}

static bool has_same_subject(const void *item, const void *key)
{
    const Note *a = item, *b = key;
    return a->kind == b->kind && a->entities[0] == b->entities[0] && second_subject(a) == second_subject(b);
}

/* A method that a snapshot has optimized counts no more, and a later note may therefore know less. */
static void add_note(Merger *merger, Note note)
{
    uint32_t hash = hash_mix(hash_mix(note.kind, note.entities[0]), second_subject(&note));
    Note *known = table_find(&merger->by_subject, hash, has_same_subject, &note);
    if (!known) {
        known = ARENA_NEW(&merger->builder.arena, Note);
        *known = note;
        table_add(&merger->by_subject, hash, known);
        VECTOR_PUSH(&merger->builder.arena, merger->notes, known);
    } else if (note.kind == NOTE_METHOD && usage_count(&note) >= usage_count(known)) {
        *known = note;
    }
}

static void add_journal(Merger *merger, const Journal *journal)
{
    AotBuilder *builder = &merger->builder;
    AotSource source = builder_open_source(builder, &journal->tables);
    for (uint32_t i = 0; i < journal->tables.header->modules.count; i++) {
        if (journal->tables.modules[i].context != CONTEXT_HOST)
            source.modules[i] = NO_MODULE;
        builder_copy_module(builder, &source, i);
    }
    Note note;
    for (uint32_t at = 0; journal_next_note(&journal->tables, &at, &note);) {
        uint32_t *entities = ARENA_ARRAY(&builder->arena, uint32_t, note.entity_count);
        for (uint32_t i = 0; i < note.entity_count; i++)
            entities[i] = builder_copy_entity(builder, &source, note.entities[i]);
        note.entities = entities;
        if (entities[0] && (note.kind == NOTE_METHOD || entities[note.entity_count - 1]))
            add_note(merger, note);
    }
}

/* ---- Journals ---- */

/* Whether each assembly's name stands for one file in both. */
static bool agree(const Journal *a, const Journal *b)
{
    for (uint32_t i = 0; i < a->tables.header->modules.count; i++) {
        for (uint32_t k = 0; k < b->tables.header->modules.count; k++) {
            const AotModule *ours = &a->tables.modules[i], *theirs = &b->tables.modules[k];
            if (ours->context == CONTEXT_HOST && theirs->context == CONTEXT_HOST &&
                ours->fingerprint.stamp != theirs->fingerprint.stamp &&
                strcasecmp(path_file_name(aot_module_name(&a->tables, i)),
                           path_file_name(aot_module_name(&b->tables, k))) == 0)
                return false;
        }
    }
    return a->head.program_stamp == b->head.program_stamp;
}

/* A snapshot maps its assemblies at the start, which would be too early for a program that writes one. */
static bool has_written_assembly(const Journal *journal)
{
    for (uint32_t i = 0; i < journal->tables.header->modules.count; i++) {
        const AotModule *module = &journal->tables.modules[i];
        Stamp stamp = stamp_of_path(aot_module_name(&journal->tables, i));
        if (module->context == CONTEXT_HOST && stamp.hash == module->fingerprint.stamp &&
            stamp.changed_nanoseconds > journal->head.started_nanoseconds)
            return true;
    }
    return false;
}

bool record_merge(const Journal *old, const Journal *journals, uint32_t count, Text *record)
{
    const Journal *base = journals->head.flags & JOURNAL_FROM_START ? journals : old;
    if (!base || !agree(base, journals) || (base == old && !(old->head.flags & JOURNAL_WANTS_SNAPSHOT)))
        return false;
    Merger merger = {0};
    JournalHead head = base->head;
    head.snapshot_stamp = 0;
    if (base == old)
        add_journal(&merger, old);
    for (const Journal *journal = journals; journal < journals + count; journal++) {
        if (!agree(base, journal))
            continue;
        head.flags |= journal->head.flags | (has_written_assembly(journal) ? JOURNAL_DECLINED : 0);
        if (journal->head.flags & JOURNAL_WANTS_SNAPSHOT)
            add_journal(&merger, journal);
    }
    if (!merger.builder.modules.count)
        builder_add_module(&merger.builder, base->tables.modules[0], aot_module_name(&base->tables, 0));
    for (uint32_t i = 0; i < merger.notes.count; i++)
        journal_add_note(&merger.builder, *merger.notes.items[i]);
    table_free(&merger.by_subject);
    journal_finish(&merger.builder, head, journal_library_image(base), journal_native_libraries(base), record);
    return true;
}
