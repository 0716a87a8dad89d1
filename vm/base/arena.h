/* vm/base/arena.h - bump allocation of zeroed memory that is freed all at once.
 *
 * Threads: an Arena belongs to one thread at a time. permanent_alloc is for any thread. */
#pragma once

#include <setjmp.h>

#include "vm/base/base.h"

/* All zeros is an empty arena. */
typedef struct Arena {
    uint8_t *next, *end;
    struct ArenaChunk *chunks;
    jmp_buf *escape; /* if set, a failed allocation jumps there with ARENA_EXHAUSTED; otherwise it ends the process */
} Arena;

enum { ARENA_EXHAUSTED = 2 };

void *arena_grow(Arena *arena, size_t size_bytes);

/* Zeroed and 8-byte aligned. */
static inline void *arena_alloc(Arena *arena, size_t size_bytes)
{
    size_bytes = align_up(size_bytes, 8);
    if (UNLIKELY(size_bytes > (size_t)(arena->end - arena->next)))
        return arena_grow(arena, size_bytes);
    void *memory = arena->next;
    arena->next += size_bytes;
    return memory;
}

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (size_t)(count)))

/* A growing array in an arena: `VECTOR(Block *) list = {0}; VECTOR_PUSH(arena, list, block);` */
#define VECTOR(type)              \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    }
#define VECTOR_PUSH(arena, vector, ...)                                                                        \
    do {                                                                                                       \
        if ((vector).count == (vector).capacity)                                                               \
            (vector).items = arena_regrow(arena, (vector).items, &(vector).capacity, sizeof(*(vector).items)); \
        (vector).items[(vector).count] = (__VA_ARGS__);                                                        \
        (vector).count++;                                                                                      \
    } while (0)
void *arena_regrow(Arena *arena, const void *items, uint32_t *capacity, size_t item_bytes);

/* Leaves the arena empty. A few chunks are kept for the next arena, so that a compilation costs no system call. */
void arena_free(Arena *arena);
size_t arena_held_bytes(void); /* by all arenas, and in the chunks that are kept */

/* Declares an arena that is freed when its scope ends. */
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_free))) Arena name = {0}

/* Zeroed, 8-byte aligned memory that is never freed and lies below 2 GiB, so that its address fits an object's
 * 32-bit type word and an instruction's immediate. For descriptors, statics and frozen objects. */
void *permanent_alloc(size_t size_bytes);
void *permanent_alloc_aligned(size_t size_bytes, size_t alignment);
void *permanent_reserve(size_t size_bytes); /* a range of its own; a multiple of 4 MiB */
/* For a snapshot: all further permanent memory comes from this range, and running out of it is fatal. */
void permanent_confine(void *memory, size_t size_bytes);
char *permanent_string(const char *text);
size_t permanent_used_bytes(void);
bool is_permanent_memory(uintptr_t address); /* or reserved; it can then be read. Safe in a signal handler */
#define PERMANENT_NEW(type) ((type *)permanent_alloc(sizeof(type)))
#define PERMANENT_ARRAY(type, count) ((type *)permanent_alloc(sizeof(type) * (size_t)(count)))
