/* vm/image/format.h - the layout of a native image: baseline code that is ready to be mapped.
 *
 * The file is an ELF object with one segment, which is mapped read-only and never written. It needs no relocations,
 * because baseline code holds no addresses: what a cell stands for is spelled out as an Entity, and is looked up when
 * the cell is first used. An image is a cache for one build of clivm, so the layout has no version, and the byte order
 * is the machine's. Offsets count from the NativeHeader, with which the segment begins.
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
} NativeTarget;

typedef struct {
    uint32_t offset, count;
} NativeSpan;

typedef struct {
    char magic[8];
    NativeTarget target;
    uint32_t checksum;   /* of the bytes after it, up to `buckets` */
    NativeSpan modules;  /* NativeModule; the first is CoreLib */
    NativeSpan names;    /* char; ends with a zero */
    NativeSpan entities; /* Entity; the first is unused, so that 0 is none */
    NativeSpan lists;    /* uint32_t: the entities that lists are made of */
    NativeSpan starts;   /* uint32_t: where each block is within `code`; ascending */
    NativeSpan buckets;  /* uint32_t: 1 + the number of a method, or 0. A power of two, probed linearly from the key */
    NativeSpan methods;  /* NativeMethod, in the order of their first calls */
    NativeSpan words;    /* uint32_t: see NativeMethod */
    NativeSpan code;     /* bytes: Code blocks, with no `method`, and a cell for each `catch_type` */
} NativeHeader;

#define NATIVE_MAGIC "clivmni"

typedef struct {
    uint8_t mvid[MVID_BYTES];
    uint32_t name; /* within `names` */
    uint32_t is_framework;
    /* All zeros for a shared framework's file, which is the same with its ReadyToRun code and without. */
    Fingerprint fingerprint;
} NativeModule;

typedef enum {
    ENTITY_TYPE_DEF,      /* module a, token b */
    ENTITY_INSTANTIATION, /* of the definition a, over the list b */
    ENTITY_VECTOR,        /* of a */
    ENTITY_ARRAY,         /* of a, with the rank b */
    ENTITY_POINTER,
    ENTITY_BYREF,
    ENTITY_LIST,         /* b types, from item a of `lists` on */
    ENTITY_METHOD,       /* of the type a, token b, over the list c or none */
    ENTITY_ARRAY_METHOD, /* of the type a: ArrayMethod b, with c parameters */
    ENTITY_FIELD,        /* of the type a, token b */
} EntityKind;

/* It refers only to entities before it. */
typedef struct {
    uint32_t kind, a, b, c;
} Entity;

typedef struct {
    uint64_t key; /* native_method_key */
    /* From this word on: a checksum of this record, the other words and the block; a symbol for each cell, the offset
     * of each variable, and the number of each module that its code takes a layout or a meaning from. */
    uint32_t words;
    uint32_t block; /* its number in `starts`; methods whose code is the same share one */
    uint16_t cell_count, variable_count;
    uint16_t module_count;
    uint16_t has_loops : 1, counter_count : 15;
} NativeMethod;

static inline uint32_t native_word_count(const NativeMethod *method)
{
    return 1U + method->cell_count + method->variable_count + method->module_count;
}

/* Where the tables of a segment lie. */
typedef struct {
    const NativeHeader *header;
    const NativeModule *modules;
    const char *names;
    const Entity *entities;
    const uint32_t *lists, *starts, *buckets, *words;
    const NativeMethod *methods;
    const uint8_t *code;
} NativeTables;

/* The segment has at least a header. False if a table lies outside it, or has an impossible size. */
bool native_locate_tables(Bytes segment, NativeTables *tables);

/* A method's Code block. No bytes if it or the method's words lie outside their tables. */
Bytes native_method_block(const NativeTables *tables, uint32_t number);

const char *native_module_name(const NativeTables *tables, uint32_t number);

/* Whether the checksum is right; a method must have a block too. */
bool native_header_is_sound(const NativeTables *tables);
bool native_method_is_sound(const NativeTables *tables, uint32_t number);

static inline const uint32_t *native_method_symbols(const NativeTables *tables, const NativeMethod *method)
{
    return tables->words + method->words + 1;
}

/* Fills in the checksums of all that can be located. */
void native_seal(uint8_t *segment, uint32_t size_bytes);

/* False where the executable was linked without a build id. */
bool native_this_target(NativeTarget *target);

/* A hash of the MVIDs and tokens that name the method, which is taken for its identity. 0 where it can be in no image:
 * it is made at run time, or from an assembly outside the default context. */
uint64_t native_method_key(const Method *method);

const uint8_t *native_mvid(const Image *image);
bool native_can_hold(const Module *module);
