#include "vm/cache/usage.h"

#include "vm/base/zone.h"
#include "vm/jit/import/import.h"
#include "vm/tier/publish.h"
#include "vm/tier/tiering.h"

/* The note's numbers: these, a bit for each cell, the counters, and each SiteProfile as it lies in memory. The note's
 * further entities are the samples of those, in order. */
typedef struct {
    uint32_t flags, count;
    uint32_t cell_count; /* 0 if the cells were not those of an image's code */
    uint32_t counter_count, profile_count;
} Usage;

enum { USAGE_WORDS = sizeof(Usage) / sizeof(uint32_t), PROFILE_WORDS = sizeof(SiteProfile) / sizeof(uint32_t) };
enum { WORD_BITS = 32, COUNT_WORTH_A_PROFILE = 8 };

typedef VECTOR(uint32_t) Words;

static uint32_t bit_words(uint32_t bit_count)
{
    return bit_count / WORD_BITS + (bit_count % WORD_BITS != 0);
}

/* ---- Writing ---- */

void usage_note_compiled(Namer *namer, const Method *method)
{
    uint32_t entity = namer_method(namer, method), flags = USAGE_COMPILED;
    if (entity)
        journal_add_note(&namer->builder, (Note){NOTE_METHOD, 1, 1, &entity, &flags});
}

/* Returns the note's numbers. */
static Words copy_cells(Arena *arena, const Method *method, Usage *usage)
{
    publish_lock();
    CellParts parts = cells_parts(method->cells);
    bool has_profile = usage->count >= COUNT_WORTH_A_PROFILE;
    usage->cell_count = method->cells && cells_image(method->cells) ? parts.cell_count : 0;
    usage->counter_count = has_profile ? parts.counter_count : 0;
    usage->profile_count = has_profile ? parts.profile_count : 0;
    uint32_t first_counter = USAGE_WORDS + bit_words(usage->cell_count);
    Words words = {.count = first_counter + usage->counter_count + usage->profile_count * PROFILE_WORDS};
    words.items = memcpy(ARENA_ARRAY(arena, uint32_t, words.count), usage, sizeof *usage);
    for (uint32_t i = 0; i < usage->cell_count; i++)
        words.items[USAGE_WORDS + i / WORD_BITS] |= (uint32_t)(LOAD_RELAXED(method->cells[i]) != 0) << i % WORD_BITS;
    uint32_t *to = words.items + first_counter;
    for (uint32_t i = 0; i < usage->counter_count; i++)
        *to++ = LOAD_RELAXED(parts.counters[i]);
    for (uint32_t i = 0; i < usage->profile_count * PROFILE_WORDS; i++)
        *to++ = LOAD_RELAXED(((uint32_t *)parts.profiles)[i]);
    publish_unlock();
    return words;
}

static uint32_t name_sample(Namer *namer, uint32_t address, bool is_method)
{
    const void *sample = (const void *)(uintptr_t)address;
    if (!sample || is_in_zone(sample))
        return 0;
    return is_method ? namer_method(namer, sample) : namer_type(namer, sample);
}

void usage_note(Namer *namer, Method *method, bool was_compiled)
{
    SCOPED_ARENA(arena);
    Words entities = {0};
    VECTOR_PUSH(&arena, entities, namer_method(namer, method));
    if (!entities.items[0])
        return;
    bool is_hot = method->jit_flags & JIT_WARM;
    int32_t first_count = tiering_first_count(), left = is_hot ? 0 : LOAD_RELAXED(method->counter);
    Usage usage = {.flags = (was_compiled ? USAGE_COMPILED : 0) | (is_hot ? USAGE_HOT : 0),
                   .count = (uint32_t)(first_count - MIN(MAX(left, 0), first_count))};
    Words numbers = copy_cells(&arena, method, &usage);
    SiteProfile *profiles = (SiteProfile *)(numbers.items + numbers.count) - usage.profile_count;
    for (SiteProfile *profile = profiles; profile < profiles + usage.profile_count; profile++) {
        for (uint32_t i = 0; i < PROFILE_ROWS; i++) {
            VECTOR_PUSH(&arena, entities, name_sample(namer, profile->seen[i], profile->is_of_delegate));
            profile->seen[i] = 0;
        }
    }
    journal_add_note(&namer->builder,
                     (Note){NOTE_METHOD, entities.count, numbers.count, entities.items, numbers.items});
}

/* ---- Reading ---- */

/* Only the flags, unless the note's size is as the rest says. */
static Usage read_usage(const Note *note)
{
    Usage usage = {0};
    memcpy(&usage, note->numbers, MIN(note->number_count, USAGE_WORDS) * sizeof(uint32_t));
    uint64_t size = (uint64_t)USAGE_WORDS + bit_words(usage.cell_count) + usage.counter_count +
                    (uint64_t)usage.profile_count * PROFILE_WORDS;
    bool is_whole = size == note->number_count && note->entity_count == 1 + usage.profile_count * PROFILE_ROWS;
    return is_whole ? usage : (Usage){.flags = usage.flags};
}

uint32_t usage_flags(const Note *note)
{
    return read_usage(note).flags;
}

uint32_t usage_count(const Note *note)
{
    return read_usage(note).count;
}

bool usage_has_resolved(const Note *note, uint32_t cell_count, uint32_t index)
{
    return read_usage(note).cell_count != cell_count ||
           note->numbers[USAGE_WORDS + index / WORD_BITS] >> index % WORD_BITS & 1;
}

static uint32_t find_sample(AotImage *image, uint32_t number, bool is_method)
{
    Error ignored;
    void *sample = number ? aot_image_entity(image, number, is_method ? SORT_METHOD : SORT_TYPE, &ignored) : NULL;
    bool is_usable = sample && (is_method || type_prepare(sample, &ignored));
    return is_usable ? (uint32_t)(uintptr_t)sample : 0;
}

void usage_restore_profile(const Note *note, AotImage *image, Method *method)
{
    Usage usage = read_usage(note);
    CellParts parts = cells_parts(method->cells);
    const uint32_t *counters = note->numbers + USAGE_WORDS + bit_words(usage.cell_count);
    if (usage.counter_count && usage.counter_count == parts.counter_count)
        memcpy(parts.counters, counters, usage.counter_count * sizeof *counters);
    const SiteProfile *saved = (const SiteProfile *)(counters + usage.counter_count);
    for (uint32_t i = 0; i < usage.profile_count; i++) {
        SiteProfile *profile = (SiteProfile *)cells_find_profile(method, saved[i].il_offset);
        if (!profile || profile->is_of_delegate != saved[i].is_of_delegate)
            continue;
        *profile = saved[i];
        for (uint32_t k = 0; k < PROFILE_ROWS; k++)
            profile->seen[k] = find_sample(image, note->entities[1 + i * PROFILE_ROWS + k], profile->is_of_delegate);
    }
}
