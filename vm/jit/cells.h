/* vm/jit/cells.h - what a method's baseline code keeps outside itself: its cells and its profile.
 *
 * Baseline code holds no addresses. It loads each from a cell, a word that it finds through its descriptor. A cell
 * whose value is dear to make, or has an effect, is lazy: it is 0 until first used, and the word after it says what it
 * stands for.
 *
 * Threads: cells and samples are written with plain stores, by whoever gets there. */
#pragma once

#include "vm/jit/compilation.h"

typedef enum {
    CELL_CONSTANT,         /* any address, known at once */
    CELL_TYPE,             /* a Type, prepared */
    CELL_INITIALIZED_TYPE, /* a Type, once its static constructor has run */
    CELL_TYPE_OBJECT,      /* the RuntimeType of a Type */
    CELL_STATIC,           /* the address of a Field, once its owner's static constructor has run */
    CELL_STRING,           /* the literal at an offset in the module's user strings, shifted by CELL_KIND_BITS */
} CellKind;

enum { CELL_KIND_BITS = 3, SAMPLE_COUNT = 4 };

/* What one virtual or delegate call has seen lately: addresses of types or of descriptors, and 0 for nothing yet. The
 * method's counter picks the sample to replace. */
typedef struct {
    uint32_t il_offset;
    uint32_t samples[SAMPLE_COUNT];
} CallProfile;

/* A loop that optimized code is to take over. */
typedef struct HotLoop {
    struct HotLoop *next;
    uint32_t il_offset;
    Method descriptor; /* only its `code`, which is NULL until there is some */
} HotLoop;

/* Lies just before the cells. The profiles follow them, and then the offsets of the variables, for on-stack
 * replacement. */
typedef struct {
    HotLoop *loops;
    uint32_t profile_count, cell_count;
} CellHeader;

/* The cells of a compilation under way. */
typedef struct {
    VECTOR(uintptr_t) words;
    VECTOR(struct PendingProfile {
        uint32_t cell;
        uint32_t il_offset;
    })
    profiles;
} CellList;

/* Each returns the number of a cell. */
uint32_t cells_add(Jit *jit, CellList *list, CellKind kind, uintptr_t subject);
uint32_t cells_add_profile(Jit *jit, CellList *list, uint32_t il_offset); /* it holds the address of the samples */

/* The lasting form, for Method.cells; NULL where there is nothing to keep. The caller fills the offsets. */
uintptr_t *cells_finish(const CellList *list, bool has_loops, uint32_t variable_count);
void cells_free(uintptr_t *cells);
int32_t *cells_variable_offsets(uintptr_t *cells);

/* For publish.c, under its lock. A loop is added when first looked for. */
const CallProfile *cells_find_profile(const Method *method, uint32_t il_offset);
HotLoop *cells_find_loop(Method *method, uint32_t il_offset, bool *is_new);

/* The literal that an ldstr token names. */
Object *cells_load_string(Module *module, Token token, Error *err);
