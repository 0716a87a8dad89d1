/* vm/image/format.h - the layout of a native image: baseline code that is ready to be mapped.
 *
 * The file is an ELF object with one segment, which is mapped read-only and never written. It needs no relocations,
 * because baseline code holds no addresses: what a cell stands for is spelled out as an Entity, and is looked up when
 * the cell is first used. An image is a cache for one build of clivm, so the layout has no version, and the byte order
 * is the machine's. Offsets count from the AotHeader, with which the segment begins.
 *
 * Every byte that matters is under a checksum, which is compared before the byte is relied on. The header's covers the
 * tables that any method may need at any time; each method's covers what is its alone, so that a process reads only the
 * code that it runs. `buckets` has none: a wrong entry can only hide a method. */
#pragma once

#include "vm/image/fingerprint.h"
#include "vm/types/method.h"

enum { BUILD_ID_BYTES = 20, MVID_BYTES = 16 };

/* What code is made for. */
typedef struct {
    uint8_t build_id[BUILD_ID_BYTES];
    uint32_t processor_features;
} AotTarget;

typedef struct {
    uint32_t offset, count;
} AotSpan;

typedef struct {
    char magic[8];
    AotTarget target;
    uint32_t checksum; /* of the bytes after it, up to `buckets` */
    AotSpan modules;   /* AotModule; the first is CoreLib */
    AotSpan names;     /* char; ends with a zero */
    AotSpan entities;  /* Entity; the first is unused, so that 0 is none */
    AotSpan lists;     /* uint32_t: the entities that lists are made of */
    AotSpan starts;    /* uint32_t: where each block is within `code`; ascending */
    AotSpan buckets;   /* uint32_t: 1 + the number of a method, or 0. A power of two, probed linearly from the key */
    AotSpan methods;   /* AotMethod, in the order of their first calls */
    AotSpan words;     /* uint32_t: see AotMethod */
    AotSpan code;      /* bytes: Code blocks, with no `method`, and a cell for each `catch_type` */
} AotHeader;

#define AOT_MAGIC "clivmni"

typedef struct {
    uint8_t mvid[MVID_BYTES];
    uint32_t name; /* within `names` */
    uint32_t is_framework;
    /* All zeros for a shared framework's file, which is the same with its ReadyToRun code and without. */
    Fingerprint fingerprint;
} AotModule;

typedef enum {
    ENTITY_TYPE_DEF,      /* module a, token b */
    ENTITY_INSTANTIATION, /* of the definition a, over the list b */
    ENTITY_VECTOR,        /* of a */
    ENTITY_ARRAY,         /* of a, with the rank b */
    ENTITY_POINTER,
    ENTITY_BYREF,
    ENTITY_LIST,         /* b types, from item a of `lists` on */
    ENTITY_METHOD,       /* of the type a, aot_method_number b, over the list c or none */
    ENTITY_ARRAY_METHOD, /* of the type a: ArrayMethod b, with c parameters */
    ENTITY_FIELD,        /* of the type a, token b */
} EntityKind;

/* Its token, with its MethodVariant in place of the table. */
static inline uint32_t aot_method_number(const Method *method)
{
    return token_make(method->variant, token_row(method->token));
}

/* It refers only to entities before it. */
typedef struct {
    uint32_t kind, a, b, c;
} Entity;

typedef struct {
    uint64_t key; /* aot_method_key */
    /* From this word on: a checksum of this record, the other words and the block; a symbol for each cell, the offset
     * of each variable, and the number of each module that its code takes a layout or a meaning from. */
    uint32_t words;
    uint32_t block; /* its number in `starts`; methods whose code is the same share one */
    uint16_t cell_count, variable_count;
    uint16_t module_count;
    uint16_t has_loops : 1, counter_count : 15;
} AotMethod;

static inline uint32_t aot_word_count(const AotMethod *method)
{
    return 1U + method->cell_count + method->variable_count + method->module_count;
}

/* Where the tables of a segment lie. */
typedef struct {
    const AotHeader *header;
    const AotModule *modules;
    const char *names;
    const Entity *entities;
    const uint32_t *lists, *starts, *buckets, *words;
    const AotMethod *methods;
    const uint8_t *code;
} AotTables;

/* The segment has at least a header. False if a table lies outside it, or has an impossible size. */
bool aot_locate_tables(Bytes segment, AotTables *tables);

/* A method's Code block. No bytes if it or the method's words lie outside their tables. */
Bytes aot_method_block(const AotTables *tables, uint32_t number);

const char *aot_module_name(const AotTables *tables, uint32_t number);

/* Whether the checksum is right; a method must have a block too. */
bool aot_header_is_sound(const AotTables *tables);
bool aot_method_is_sound(const AotTables *tables, uint32_t number);

static inline const uint32_t *aot_method_symbols(const AotTables *tables, const AotMethod *method)
{
    return tables->words + method->words + 1;
}

/* Fills in the checksums of all that can be located. */
void aot_seal(uint8_t *segment, uint32_t size_bytes);

/* False where the executable was linked without a build id. */
bool aot_this_target(AotTarget *target);

/* For the shared library, whose executable is not clivm: the ELF note that has the id to go by. It must stay. */
void aot_adopt_build_id(Bytes note);

/* A hash of the MVIDs and tokens that name the method, which is taken for its identity. 0 where it can be in no image:
 * it is made at run time, or from an assembly outside the default context. */
uint64_t aot_method_key(const Method *method);

const uint8_t *aot_mvid(const Image *image);
bool aot_can_hold(const Module *module);
