/* vm/code/cells.c - lays out a method's cells. vm/tier/resolve.c fills the lazy ones. */
#include "vm/code/cells.h"

#include <stdlib.h>

#include "vm/base/keep.h"
#include "vm/base/os.h"

/* A longer search would make a huge method take quadratic time, to save a few words. */
enum { CELLS_SEARCHED = 32 };

/* The header of a method's cells. One allocation holds, in order: the block counters, last first; this header; the
 * cells; the profiles; the offsets of the variables; and the symbols, unless those are in an image. */
typedef struct {
    HotLoop *loops;
    const uint32_t *symbols;
    uint32_t image; /* the address of an AotImage, which is permanent; or 0 */
    uint32_t cell_count, profile_count, counter_count;
} CellHeader;

CellSubject cell_subject(CellKind kind)
{
#define AS_SUBJECT(name, subject) SUBJECT_##subject,
    static const uint8_t subjects[1 << CELL_KIND_BITS] = {CELL_KINDS(AS_SUBJECT)};
    return subjects[kind];
}

uint32_t cells_add(Arena *arena, CellList *list, CellKind kind, uintptr_t subject)
{
    for (uint32_t i = list->count; i && list->count - i < CELLS_SEARCHED; i--)
        if (list->items[i - 1].subject == subject && list->items[i - 1].kind == kind)
            return i - 1;
    VECTOR_PUSH(arena, *list, (Cell){kind, subject});
    return list->count - 1;
}

static CellHeader *header_of(uintptr_t *cells)
{
    return (CellHeader *)cells - 1;
}

static SiteProfile *profiles_of(uintptr_t *cells)
{
    return (SiteProfile *)(cells + header_of(cells)->cell_count);
}

int32_t *cells_variable_offsets(uintptr_t *cells)
{
    return (int32_t *)(profiles_of(cells) + header_of(cells)->profile_count);
}

int32_t cells_counter_offset(uint32_t index)
{
    return -(int32_t)(sizeof(CellHeader) + (index + 1) * sizeof(uint32_t));
}

static size_t counter_bytes(uint32_t counter_count)
{
    return align_up(counter_count * sizeof(uint32_t), _Alignof(CellHeader));
}

static uintptr_t *allocate(CellShape shape, uint32_t profile_count, uint32_t symbol_count)
{
    size_t size_bytes = sizeof(CellHeader) + shape.cell_count * sizeof(uintptr_t) +
                        profile_count * sizeof(SiteProfile) +
                        ((size_t)shape.variable_count + symbol_count) * sizeof(uint32_t);
    size_t before_bytes = counter_bytes(shape.counter_count);
    uint8_t *block = keepable_alloc(before_bytes + size_bytes);
    CellHeader *header = (CellHeader *)(block + before_bytes);
    header->counter_count = shape.counter_count;
    header->cell_count = shape.cell_count;
    header->profile_count = profile_count;
    return (uintptr_t *)(header + 1);
}

static void give_out_profiles(uintptr_t *cells)
{
    const CellHeader *header = header_of(cells);
    SiteProfile *profile = profiles_of(cells), *end = profile + header->profile_count;
    for (uint32_t i = 0; profile < end; i++) {
        if (cell_symbol_kind(header->symbols[i]) == CELL_PROFILE) {
            profile->il_offset = cell_symbol_number(header->symbols[i]) % PROFILE_OF_DELEGATE;
            profile->is_of_delegate = cell_symbol_number(header->symbols[i]) / PROFILE_OF_DELEGATE;
            cells[i] = (uintptr_t)profile++;
        }
    }
}

uintptr_t *cells_finish(const Cell *list, CellShape shape)
{
    if (!shape.cell_count && !shape.has_loops && !shape.counter_count)
        return NULL;
    uint32_t profile_count = 0, symbol_count = 0;
    for (uint32_t i = 0; i < shape.cell_count; i++) {
        profile_count += list[i].kind == CELL_PROFILE;
        symbol_count = list[i].kind == CELL_CONSTANT ? symbol_count : i + 1;
    }
    uintptr_t *cells = allocate(shape, profile_count, symbol_count);
    uint32_t *symbols = (uint32_t *)cells_variable_offsets(cells) + shape.variable_count;
    header_of(cells)->symbols = symbols;
    for (uint32_t i = 0; i < shape.cell_count; i++) {
        Cell cell = list[i];
        bool is_address = cell_subject(cell.kind) != SUBJECT_NUMBER;
        if (cell.kind == CELL_CONSTANT)
            cells[i] = cell.subject;
        if (i < symbol_count)
            symbols[i] =
                cell_symbol(cell.kind, (uint32_t)(is_address ? cell.subject / SUBJECT_ALIGNMENT : cell.subject));
    }
    give_out_profiles(cells);
    return cells;
}

uintptr_t *cells_from_image(struct AotImage *image, const uint32_t *symbols, CellShape shape)
{
    if (!shape.cell_count && !shape.has_loops && !shape.variable_count && !shape.counter_count)
        return NULL;
    uint32_t profile_count = 0;
    for (uint32_t i = 0; i < shape.cell_count; i++)
        profile_count += cell_symbol_kind(symbols[i]) == CELL_PROFILE;
    uintptr_t *cells = allocate(shape, profile_count, 0);
    header_of(cells)->image = (uint32_t)(uintptr_t)image;
    header_of(cells)->symbols = symbols;
    give_out_profiles(cells);
    return cells;
}

CellParts cells_parts(uintptr_t *cells)
{
    if (!cells)
        return (CellParts){0};
    CellHeader *header = header_of(cells);
    return (CellParts){header->cell_count, header->counter_count, header->profile_count,
                       (uint32_t *)header - header->counter_count, profiles_of(cells)};
}

uint32_t cells_symbol(uintptr_t *cells, uint32_t index)
{
    return header_of(cells)->symbols[index];
}

struct AotImage *cells_image(uintptr_t *cells)
{
    return (struct AotImage *)(uintptr_t)header_of(cells)->image;
}

void cells_forget_loops(uintptr_t *cells)
{
    for (HotLoop *loop; cells && (loop = header_of(cells)->loops); free(loop))
        header_of(cells)->loops = loop->next;
}

void cells_free(uintptr_t *cells)
{
    cells_forget_loops(cells);
    if (cells)
        keepable_free((uint8_t *)header_of(cells) - counter_bytes(header_of(cells)->counter_count));
}

static SiteProfile *find_profile(uintptr_t *cells, uint32_t il_offset)
{
    for (uint32_t i = 0; cells && i < header_of(cells)->profile_count; i++)
        if (profiles_of(cells)[i].il_offset == il_offset)
            return &profiles_of(cells)[i];
    return NULL;
}

const SiteProfile *cells_find_profile(const Method *method, uint32_t il_offset)
{
    return find_profile(method->cells, il_offset);
}

static uint32_t *counter_at(uintptr_t *cells, uint32_t index)
{
    return (uint32_t *)((uint8_t *)cells + cells_counter_offset(index));
}

bool cells_copy_counters(const Method *method, uint32_t *counts, uint32_t count)
{
    count = method->cells ? MIN(count, header_of(method->cells)->counter_count) : 0;
    for (uint32_t i = 0; i < count; i++)
        counts[i] = LOAD_RELAXED(*counter_at(method->cells, i));
    return count;
}

void cells_move_profile(uintptr_t *to, uintptr_t *from, uint32_t weight)
{
    if (!to || !from)
        return;
    for (uint32_t i = 0; i < MIN(header_of(to)->counter_count, header_of(from)->counter_count); i++) {
        uint64_t sum = LOAD_RELAXED(*counter_at(to, i)) + (uint64_t)LOAD_RELAXED(*counter_at(from, i)) * weight;
        STORE_RELAXED(*counter_at(to, i), (uint32_t)MIN(sum, INT32_MAX));
        STORE_RELAXED(*counter_at(from, i), 0);
    }
    for (uint32_t i = 0; i < header_of(from)->profile_count; i++) {
        SiteProfile *source = &profiles_of(from)[i], *target = find_profile(to, source->il_offset);
        if (target)
            profile_move(target, source, weight);
    }
}

/* It stays in the list, since another thread may be about to call through its descriptor. */
bool cells_retire_loop(uintptr_t *cells, const void *entry)
{
    enum { NO_LOOP = INT32_MAX };
    for (HotLoop *loop = cells ? header_of(cells)->loops : NULL; loop; loop = loop->next) {
        if (loop->descriptor.code == entry && loop->il_offset != NO_LOOP) {
            loop->il_offset = NO_LOOP;
            return true;
        }
    }
    return false;
}

HotLoop *cells_find_loop(Method *method, uint32_t il_offset, bool *is_new)
{
    HotLoop **link = &header_of(method->cells)->loops;
    while (*link && (*link)->il_offset != il_offset)
        link = &(*link)->next;
    *is_new = !*link;
    if (*is_new) {
        *link = checked_calloc(1, sizeof(HotLoop));
        (*link)->il_offset = il_offset;
    }
    return *link;
}
