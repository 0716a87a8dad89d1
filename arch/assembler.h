/* arch/assembler.h - a buffer of machine code, with labels, for any target.
 *
 * Code goes into three sections, which end up one after another. Whatever depends on the final layout, such as a jump,
 * is not written but noted as a fixup, which takes no room until the sections are linked. Each jump therefore gets its
 * shortest form while the code is copied into the cache, which has to be done anyway. */
#pragma once

#include "vm/base/arena.h"

typedef enum { SECTION_HOT, SECTION_COLD, SECTION_DATA, SECTION_COUNT } SectionId;

typedef uint32_t Label;

/* A point in a section, between two bytes or fixups. */
typedef struct {
    uint32_t offset;
    uint32_t fixups_before : 30, section : 2;
} Position;

typedef enum {
    FIXUP_JUMP,     /* to the label `target`; `detail` is the back end's condition */
    FIXUP_RELATIVE, /* four bytes: the distance from their end to the label `target` */
    FIXUP_ALIGN,    /* padding to a multiple of `target`, unless that takes more than `detail` bytes */
    FIXUP_LOOP,     /* likewise, before a loop; but one that fits in a line is only kept from crossing into the next */
    FIXUP_FRAME,    /* makes room for a frame of `target` bytes */
} FixupKind;

typedef struct {
    uint32_t offset, target;
    uint32_t added; /* by this fixup and those before it in its section */
    uint8_t kind, detail, size;
} Fixup;

typedef struct {
    uint8_t *start, *next, *end;
    VECTOR(Fixup) fixups;
    uint32_t base; /* where it begins in the linked code */
} Section;

typedef struct {
    Section *section; /* the one being written */
    Arena *arena;
    Section sections[SECTION_COUNT];
    VECTOR(Position) labels;
    bool needs_whole_lines; /* assembler_link has fitted a loop to a line, so the code had best begin one */
} Assembler;

enum { ASSEMBLER_ROOM = 32, ASSEMBLER_LINE_BYTES = 64 };

/* Labels 0 to `label_count` - 1 exist from the start. */
void assembler_init(Assembler *as, Arena *arena, uint32_t expected_bytes, uint32_t label_count);
void assembler_grow(Assembler *as, uint32_t room_bytes);

/* Where to write up to ASSEMBLER_ROOM bytes. The writer then advances `as->section->next`. */
static inline uint8_t *assembler_reserve(Assembler *as)
{
    if (UNLIKELY(as->section->end - as->section->next < ASSEMBLER_ROOM))
        assembler_grow(as, ASSEMBLER_ROOM);
    return as->section->next;
}

/* The low `size_bytes` of `value`. */
static inline void assembler_put(Assembler *as, uint64_t value, uint32_t size_bytes)
{
    memcpy(assembler_reserve(as), &value, sizeof value);
    as->section->next += size_bytes;
}

static inline Position assembler_position(const Assembler *as)
{
    const Section *section = as->section;
    return (Position){(uint32_t)(section->next - section->start), section->fixups.count, section - as->sections};
}

/* Returns the section that was being written. */
static inline SectionId assembler_switch(Assembler *as, SectionId section)
{
    SectionId previous = as->section - as->sections;
    as->section = &as->sections[section];
    return previous;
}

Label assembler_new_label(Assembler *as);

static inline void assembler_bind(Assembler *as, Label label)
{
    as->labels.items[label] = assembler_position(as);
}

/* The result is valid until the next fixup is added. */
Fixup *assembler_add_fixup(Assembler *as, FixupKind kind, uint32_t target, uint8_t detail);

/* Chooses every fixup's size, and returns that of the whole. The code must be placed at a multiple of every
 * alignment that it asks for. */
uint32_t assembler_link(Assembler *as);
void assembler_copy(const Assembler *as, uint8_t *to);

/* In the linked code. */
static inline uint32_t assembler_offset(const Assembler *as, Position position)
{
    const Section *section = &as->sections[position.section];
    uint32_t added = position.fixups_before ? section->fixups.items[position.fixups_before - 1].added : 0;
    return section->base + position.offset + added;
}

/* The back end supplies these two, for jumps and frames, and the second for padding too. `distance` is from the
 * fixup's start to its label; sizes may not grow as it shrinks. */
uint32_t arch_fixup_size(const Fixup *fixup, int32_t distance);
void arch_write_fixup(uint8_t *to, const Fixup *fixup, int32_t distance);
