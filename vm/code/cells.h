/* vm/code/cells.h - what a method's baseline code keeps outside itself: its cells and its profile.
 *
 * Baseline code holds no addresses. It loads each from a cell, a word that it finds through its descriptor. A cell
 * whose value is expensive to make, or has an effect, is lazy: it is 0 until first used, and a symbol says what it
 * stands for. In code from a native image, all of them are.
 *
 * Threads: cells, profiles and counters are written with plain stores, by whoever gets there. */
#pragma once

#include "vm/base/arena.h"
#include "vm/code/profile.h"
#include "vm/types/method.h"

struct AotImage;

typedef enum { SUBJECT_NUMBER, SUBJECT_TYPE, SUBJECT_METHOD, SUBJECT_FIELD } CellSubject;

/* clang-format off */
/*    name              subject    the value */
#define CELL_KINDS(X) \
    X(CONSTANT,         NUMBER) /* the subject itself, known at once */ \
    X(PROFILE,          NUMBER) /* the SiteProfile of the call or cast at that IL offset */ \
    X(STUB_POINTER,     NUMBER) /* what that token of a P/Invoke's stub stands for */ \
    X(STRING,           NUMBER) /* the literal at that offset of the module's user strings; the empty one for 0 */ \
    X(TYPE,             TYPE)   /* prepared */ \
    X(CAUGHT_TYPE,      TYPE)   /* likewise, but before the method runs: the unwinder reads it */ \
    X(INITIALIZED_TYPE, TYPE)   /* once its static constructor has run */ \
    X(TYPE_OBJECT,      TYPE)   /* its RuntimeType */ \
    X(THREAD_STATICS,   TYPE)   /* its ThreadStaticBlock */ \
    X(METHOD,           METHOD) /* ready to be called */ \
    X(ICALL,            METHOD) /* its C function: an import's own, or a callback's entry point */ \
    X(ASYNC_PLAN,       METHOD) /* its AsyncPlan */ \
    X(FIELD,            FIELD) \
    X(DATA,             FIELD)  /* a static's address */ \
    X(STATIC,           FIELD)  /* likewise, once its owner's static constructor has run */ \
    X(DEBUG_POINT,      NUMBER) /* none: while it is 0, the debugger hears that the code is at that IL offset */
/* clang-format on */

#define AS_CELL_KIND(name, subject) CELL_##name,
typedef enum { CELL_KINDS(AS_CELL_KIND) CELL_KIND_COUNT } CellKind;
#undef AS_CELL_KIND

enum { CELL_KIND_BITS = 4, SUBJECT_ALIGNMENT = 8, MAX_COUNTERS = INT16_MAX };

CellSubject cell_subject(CellKind kind);

/* `number` is the subject if that is a number. Otherwise it is an entity of the image, or without one, the subject's
 * address divided by SUBJECT_ALIGNMENT. */
static inline uint32_t cell_symbol(CellKind kind, uint32_t number)
{
    return number << CELL_KIND_BITS | kind;
}

static inline CellKind cell_symbol_kind(uint32_t symbol)
{
    return symbol % (1 << CELL_KIND_BITS);
}

static inline uint32_t cell_symbol_number(uint32_t symbol)
{
    return symbol >> CELL_KIND_BITS;
}

/* Added to the IL offset in the subject of a CELL_PROFILE that counts methods and not classes. */
enum { PROFILE_OF_DELEGATE = 1 << 27 };

/* A loop that optimized code is to take over. */
typedef struct HotLoop {
    struct HotLoop *next;
    uint32_t il_offset;
    Method descriptor; /* only its `code`, which is NULL until there is some */
} HotLoop;

/* A cell of a compilation under way. */
typedef struct {
    CellKind kind;
    uintptr_t subject;
} Cell;

typedef VECTOR(Cell) CellList;

/* Returns the cell's number. */
uint32_t cells_add(Arena *arena, CellList *list, CellKind kind, uintptr_t subject);

typedef struct {
    uint32_t cell_count, variable_count;
    bool has_loops;
    uint32_t counter_count;
} CellShape;

/* Counter `index` is for the IL's block of that number. This is where it lies, in bytes from the cells. */
int32_t cells_counter_offset(uint32_t index);

/* These two make the lasting form, for Method.cells, which is NULL where there is nothing to keep. The caller fills
 * the offsets of the variables, which on-stack replacement needs. */
uintptr_t *cells_finish(const Cell *list, CellShape shape);
uintptr_t *cells_from_image(struct AotImage *image, const uint32_t *symbols, CellShape shape);
int32_t *cells_variable_offsets(uintptr_t *cells);
void cells_free(uintptr_t *cells);

/* For publish.c, under its lock. A loop is added when first looked for. */
const SiteProfile *cells_find_profile(const Method *method, uint32_t il_offset);
bool cells_copy_counters(const Method *method, uint32_t *counts, uint32_t count); /* false if there are none */
HotLoop *cells_find_loop(Method *method, uint32_t il_offset, bool *is_new);
/* The loop that `entry` takes over is to get new code. False if that has been said already. */
bool cells_retire_loop(uintptr_t *cells, const void *entry);
void cells_forget_loops(uintptr_t *cells);
/* Between two compilations of the same IL: adds `weight` times the counts of `from`, and clears those. */
void cells_move_profile(uintptr_t *to, uintptr_t *from, uint32_t weight);

/* For the cache, which carries profiles from one process to another. `cells` may be NULL. */
typedef struct {
    uint32_t cell_count, counter_count, profile_count;
    uint32_t *counters;
    SiteProfile *profiles;
} CellParts;

CellParts cells_parts(uintptr_t *cells);

/* For resolving a lazy cell. The image is NULL for code that was compiled in this process. */
uint32_t cells_symbol(uintptr_t *cells, uint32_t index);
struct AotImage *cells_image(uintptr_t *cells);
