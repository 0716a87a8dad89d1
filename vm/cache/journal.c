#include "vm/cache/journal.h"

#include <sys/mman.h>
#include <unistd.h>

#include "vm/base/checksum.h"
#include "vm/base/os.h"
#include "vm/base/user_cache.h"
#include "vm/image/image.h"

_Static_assert(sizeof(JournalHead) % CODE_ALIGNMENT == 0, "the segment follows");

enum { KIND_BITS = 4, NOTE_HEAD_WORDS = 2 };

void journal_add_note(AotBuilder *builder, Note note)
{
    builder_add_word(builder, note.entity_count << KIND_BITS | note.kind);
    builder_add_word(builder, note.number_count);
    for (uint32_t i = 0; i < note.entity_count; i++)
        builder_add_word(builder, note.entities[i]);
    for (uint32_t i = 0; i < note.number_count; i++)
        builder_add_word(builder, note.numbers[i]);
}

bool journal_next_note(const AotTables *tables, uint32_t *at, Note *note)
{
    uint32_t left = tables->header->words.count - *at;
    const uint32_t *words = tables->words + *at;
    if (left < NOTE_HEAD_WORDS)
        return false;
    *note = (Note){words[0] % (1 << KIND_BITS), words[0] >> KIND_BITS, words[1], words + NOTE_HEAD_WORDS, NULL};
    if (!note->entity_count || (uint64_t)NOTE_HEAD_WORDS + note->entity_count + note->number_count > left)
        return false;
    note->numbers = note->entities + note->entity_count;
    *at += NOTE_HEAD_WORDS + note->entity_count + note->number_count;
    return true;
}

static uint64_t checksum_of(JournalHead head, Bytes segment)
{
    head.checksum = 0;
    return checksum_add(checksum_add(0, &head, sizeof head), segment.data, segment.size);
}

static void join(JournalHead head, Bytes segment, Text *file)
{
    head.checksum = checksum_of(head, segment);
    text_add_bytes(file, (const char *)&head, sizeof head);
    text_add_bytes(file, (const char *)segment.data, segment.size);
}

void journal_finish(AotBuilder *builder, JournalHead head, const char *library_image, const char *native_libraries,
                    Text *file)
{
    head.library_image = (uint32_t)builder->names.length;
    text_add_bytes(&builder->names, library_image, strlen(library_image) + 1);
    head.native_libraries = (uint32_t)builder->names.length;
    text_add_bytes(&builder->names, native_libraries, strlen(native_libraries) + 1);
    Text segment = {0};
    builder_finish(builder, BLOCKS_IN_ORDER, &segment);
    builder_free(builder);
    join(head, (Bytes){(const uint8_t *)segment.data, (uint32_t)segment.length}, file);
    text_free(&segment);
}

bool journal_read(Bytes file, Journal *journal)
{
    if (file.size < sizeof journal->head)
        return false;
    memcpy(&journal->head, file.data, sizeof journal->head);
    journal->segment = (Bytes){file.data + sizeof journal->head, file.size - (uint32_t)sizeof journal->head};
    Error ignored;
    return journal->head.checksum == checksum_of(journal->head, journal->segment) &&
           aot_read_tables(journal->segment, &journal->tables, &ignored) &&
           MAX(journal->head.library_image, journal->head.native_libraries) < journal->tables.header->names.count;
}

bool journal_open(const char *path, Journal *journal)
{
    uint32_t size_bytes;
    Stamp stamp;
    int file = user_cache_open(path, &size_bytes, &stamp);
    if (file < 0)
        return false;
    void *memory = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return memory != MAP_FAILED && journal_read((Bytes){memory, size_bytes}, journal);
}

const char *journal_library_image(const Journal *journal)
{
    return journal->tables.names + journal->head.library_image;
}

const char *journal_native_libraries(const Journal *journal)
{
    return journal->tables.names + journal->head.native_libraries;
}

bool journal_read_head(const char *path, JournalHead *head)
{
    uint32_t size_bytes;
    Stamp stamp;
    int file = user_cache_open(path, &size_bytes, &stamp);
    if (file < 0)
        return false;
    bool is_read = read(file, head, sizeof *head) == sizeof *head;
    close(file);
    return is_read;
}

bool journal_save(const char *path, JournalHead head, Bytes segment)
{
    Text file = {0};
    join(head, segment, &file);
    bool is_saved = os_replace_file(path, file.data, file.length, 0600) == 0;
    text_free(&file);
    return is_saved;
}
