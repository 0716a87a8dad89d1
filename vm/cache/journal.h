/* vm/cache/journal.h - what a run did that later runs could be spared: the methods that it called, how hot they were,
 * and what it had the type system work out. It holds names and counts, and nothing of the program's data.
 *
 * A run leaves NAME.N.journal in the cache's folder, and the filler takes it. The filler merges a program's journals
 * into NAME.record, from which it makes NAME.snapshot. A journal or record is a JournalHead and then the segment of an
 * image that has no methods: its modules are files, known by their paths and stamps, and its words are notes.
 * Threads: any. */
#pragma once

#include "vm/image/builder.h"

enum {
    JOURNAL_WANTS_SNAPSHOT = 1 << 0, /* otherwise it lists only the methods that had to be compiled */
    JOURNAL_FROM_START = 1 << 1,     /* it does not add to a record, but replaces it */
    JOURNAL_INTERNS = 1 << 2,        /* the program could tell if a literal were interned early */
    JOURNAL_DECLINED = 1 << 3,       /* the program is to have no snapshot */
};

typedef struct {
    uint64_t checksum; /* of the rest of the file */
    uint64_t program_stamp;
    uint64_t snapshot_stamp; /* in a record. A snapshot is too large to be checked by reading it */
    int64_t started_nanoseconds;
    uint32_t flags;
    uint32_t library_image;    /* its path, within `names` */
    uint32_t native_libraries; /* likewise: see warm.h */
    uint32_t unused;           /* aligns the segment */
} JournalHead;

/* For AotModule.context. Other load contexts have the numbers after these. */
typedef enum {
    CONTEXT_HOST, /* the default context has it because of the program's configuration; only these are in a snapshot */
    CONTEXT_DEFAULT, /* the program put it there */
    CONTEXT_LIMIT = 32,
} JournalContext;

/* A note about the type system has a TypeWork for its kind, with the same subjects. */
enum { NOTE_METHOD = 15 }; /* see usage.h */

/* In the file: a word with the kind and the number of entities, a word with the number of numbers, and then both. */
typedef struct {
    uint32_t kind, entity_count, number_count;
    const uint32_t *entities, *numbers;
} Note;

void journal_add_note(AotBuilder *builder, Note note);

/* `*at` starts as 0. False at the end. */
bool journal_next_note(const AotTables *tables, uint32_t *at, Note *note);

typedef struct {
    JournalHead head;
    Bytes segment;
    AotTables tables;
} Journal;

/* Makes a journal's bytes, in an empty text. */
void journal_finish(AotBuilder *builder, JournalHead head, const char *library_image, const char *native_libraries,
                    Text *file);

/* False unless the bytes, which are aligned as code is and must stay, are a sound journal of this build. */
bool journal_read(Bytes file, Journal *journal);
/* Likewise for a file that may be trusted. It stays mapped. */
bool journal_open(const char *path, Journal *journal);

const char *journal_library_image(const Journal *journal);
const char *journal_native_libraries(const Journal *journal);

/* Reads no more than the head, and does not check it. */
bool journal_read_head(const char *path, JournalHead *head);

/* Replaces a file by a rename. */
bool journal_save(const char *path, JournalHead head, Bytes segment);
