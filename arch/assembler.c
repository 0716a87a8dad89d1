#include "arch/assembler.h"

enum { DATA_ALIGNMENT = 8, RELATIVE_BYTES = 4, MAX_LINE_PADDING = 40 };

void assembler_init(Assembler *as, Arena *arena, uint32_t expected_bytes, uint32_t label_count)
{
    *as = (Assembler){.section = &as->sections[SECTION_HOT], .arena = arena};
    as->labels.count = label_count;
    as->labels.capacity = label_count + 8;
    as->labels.items = ARENA_ARRAY(arena, Position, as->labels.capacity);
    assembler_grow(as, expected_bytes);
}

void assembler_grow(Assembler *as, uint32_t room_bytes)
{
    Section *section = as->section;
    size_t used = (size_t)(section->next - section->start), capacity = 2 * used + room_bytes + 128;
    uint8_t *start = arena_alloc(as->arena, capacity);
    if (used)
        memcpy(start, section->start, used);
    section->start = start;
    section->next = start + used;
    section->end = start + capacity;
}

Label assembler_new_label(Assembler *as)
{
    VECTOR_PUSH(as->arena, as->labels, (Position){0});
    return as->labels.count - 1;
}

Fixup *assembler_add_fixup(Assembler *as, FixupKind kind, uint32_t target, uint8_t detail)
{
    Section *section = as->section;
    uint32_t offset = (uint32_t)(section->next - section->start);
    VECTOR_PUSH(as->arena, section->fixups,
                (Fixup){.offset = offset, .target = target, .kind = kind, .detail = detail});
    return &section->fixups.items[section->fixups.count - 1];
}

static int32_t distance_to_target(const Assembler *as, const Section *section, const Fixup *fixup)
{
    uint32_t start = section->base + fixup->offset + fixup->added - fixup->size;
    return (int32_t)(assembler_offset(as, as->labels.items[fixup->target]) - start);
}

/* From the end of fixup number `index` to that of the last jump back there, if that is within a line; else 0. */
static uint32_t short_loop_bytes(const Assembler *as, const Section *section, uint32_t index)
{
    const Fixup *head = &section->fixups.items[index], *end = section->fixups.items + section->fixups.count;
    uint32_t added = 0, loop_bytes = 0;
    for (const Fixup *fixup = head + 1; fixup < end && fixup->kind != FIXUP_LOOP; fixup++) {
        added += fixup->size;
        if (fixup->offset - head->offset + added > ASSEMBLER_LINE_BYTES)
            break;
        if (fixup->kind != FIXUP_JUMP)
            continue;
        Position target = as->labels.items[fixup->target];
        if (&as->sections[target.section] == section && target.fixups_before == index + 1 &&
            target.offset == head->offset)
            loop_bytes = fixup->offset - head->offset + added;
    }
    return loop_bytes;
}

/* A processor fetches from one line in a cycle, so a short loop across two takes twice as long. */
static uint8_t padding_at(Assembler *as, const Section *section, uint32_t index, uint32_t offset)
{
    const Fixup *fixup = &section->fixups.items[index];
    uint32_t loop_bytes = fixup->kind == FIXUP_LOOP ? short_loop_bytes(as, section, index) : 0;
    uint32_t padding = -offset & ((loop_bytes ? ASSEMBLER_LINE_BYTES : fixup->target) - 1);
    as->needs_whole_lines |= loop_bytes != 0;
    return padding <= (loop_bytes ? MIN(loop_bytes - 1, MAX_LINE_PADDING) : fixup->detail) ? (uint8_t)padding : 0;
}

/* Until `exact`, padding keeps its greatest size, so that no distance is underestimated. */
static uint32_t add_up_sizes(Assembler *as, bool exact)
{
    uint32_t end = 0;
    for (Section *section = as->sections; section < as->sections + SECTION_COUNT; section++) {
        uint32_t added = 0;
        bool has_data =
            section == &as->sections[SECTION_DATA] && (section->next != section->start || section->fixups.count);
        section->base = has_data ? align_up(end, DATA_ALIGNMENT) : end;
        for (uint32_t i = 0; i < section->fixups.count; i++) {
            Fixup *fixup = &section->fixups.items[i];
            if (exact && (fixup->kind == FIXUP_ALIGN || fixup->kind == FIXUP_LOOP))
                fixup->size = padding_at(as, section, i, section->base + fixup->offset + added);
            fixup->added = added += fixup->size;
        }
        end = section->base + (uint32_t)(section->next - section->start) + added;
    }
    return end;
}

static uint32_t greatest_size(const Fixup *fixup)
{
    switch (fixup->kind) {
    case FIXUP_RELATIVE: return RELATIVE_BYTES;
    case FIXUP_ALIGN: return fixup->detail;
    case FIXUP_LOOP: return MAX_LINE_PADDING;
    default: return arch_fixup_size(fixup, INT32_MAX);
    }
}

uint32_t assembler_link(Assembler *as)
{
    for (Section *section = as->sections; section < as->sections + SECTION_COUNT; section++)
        for (uint32_t i = 0; i < section->fixups.count; i++)
            section->fixups.items[i].size = greatest_size(&section->fixups.items[i]);
    add_up_sizes(as, false);

    /* Branch relaxation. Distances were measured with every fixup at its greatest size, so shrinking is always safe.
     * One round is enough: it misses only jumps that the shrinking of others would just have brought into reach. */
    for (Section *section = as->sections; section < as->sections + SECTION_COUNT; section++) {
        for (uint32_t i = 0; i < section->fixups.count; i++) {
            Fixup *fixup = &section->fixups.items[i];
            if (fixup->kind == FIXUP_JUMP)
                fixup->size = arch_fixup_size(fixup, distance_to_target(as, section, fixup));
        }
    }
    return add_up_sizes(as, true);
}

static void write_fixup(const Assembler *as, const Section *section, const Fixup *fixup, uint8_t *to)
{
    if (fixup->kind == FIXUP_RELATIVE) {
        int32_t distance = distance_to_target(as, section, fixup) - RELATIVE_BYTES;
        memcpy(to, &distance, sizeof distance);
    } else {
        arch_write_fixup(to, fixup, fixup->kind == FIXUP_JUMP ? distance_to_target(as, section, fixup) : 0);
    }
}

void assembler_copy(const Assembler *as, uint8_t *to)
{
    for (const Section *section = as->sections; section < as->sections + SECTION_COUNT; section++) {
        uint8_t *next = to + section->base;
        uint32_t copied = 0;
        for (uint32_t i = 0; i <= section->fixups.count; i++) {
            const Fixup *fixup = i < section->fixups.count ? &section->fixups.items[i] : NULL;
            uint32_t end = fixup ? fixup->offset : (uint32_t)(section->next - section->start);
            if (end > copied)
                next = mempcpy(next, section->start + copied, end - copied);
            copied = end;
            if (fixup) {
                write_fixup(as, section, fixup, next);
                next += fixup->size;
            }
        }
    }
}
