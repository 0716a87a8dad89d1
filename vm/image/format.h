/* vm/image/format.h - the layout of a native image: baseline code that is ready to be mapped.
 *
 * The file is an ELF object with one segment, which is mapped read-only and never written. It needs no relocations,
 * because baseline code holds no addresses: what a cell stands for is spelled out as an Entity, and is looked up when
 * the cell is first used. An image is a cache for one build of clivm, so the layout has no version, and the byte order
 * is the machine's. Offsets count from the AotHeader, with which the segment begins.
 *
 * Every byte that matters is under a checksum, which is compared before the byte is relied on. The header's covers the
 * small tables that any method may need. Each method has its own, and so has each chunk of entities, so that a process
 * reads little more than it runs. `buckets` has none: a wrong entry can only hide a method. */
#pragma once

#include "vm/image/fingerprint.h"
#include "vm/types/method.h"

enum { BUILD_ID_BYTES = 20, MVID_BYTES = 16, ENTITIES_PER_CHUNK = 512 };

/* What code is made for. */
typedef struct {
    uint8_t build_id[BUILD_ID_BYTES];
    uint32_t hidden_sets;        /* instruction_sets_hidden */
    uint32_t processor_features; /* arch_feature_bits */
} AotTarget;

typedef struct {
    uint32_t offset, count;
} AotSpan;

typedef struct {
    char magic[8];
    AotTarget target;
    uint32_t checksum; /* of the target and of the bytes after this, up to `buckets` */
    AotSpan modules;   /* AotModule; the first is CoreLib */
    AotSpan names;     /* char; ends with a zero */
    AotSpan links;     /* AotLink */
    AotSpan sums;      /* uint32_t: the checksum of each chunk of entities */
    AotSpan starts;    /* uint32_t: where each block is within `code`; ascending */
    AotSpan buckets;   /* AotBucket. A power of two, probed linearly from the key */
    AotSpan methods;   /* AotMethod, in the order of their first calls */
    AotSpan entities;  /* Entity; the first is unused, so that 0 is none */
    AotSpan words;     /* uint32_t: see AotMethod */
    AotSpan code;      /* bytes: Code blocks, with no `method`, and a cell for each `catch_type` */
} AotHeader;

#define AOT_MAGIC "clivmni"

enum { NO_MODULE = UINT32_MAX };

/* One build of an assembly. An image may know several builds of one name. */
typedef struct {
    uint8_t mvid[MVID_BYTES];
    uint32_t name; /* within `names`. In a journal, this is the file's path */
    /* It is installed or deployed together with the image, and is taken to be the same until it is changed later. */
    uint16_t is_installed;
    uint16_t context; /* in a journal: see JournalContext */
    Fingerprint fingerprint;
} AotModule;

/* A method is good only where each of its links leads to the same build as when it was compiled. A root link says that
 * the module `to` is among those that name the method. Any other says what an AssemblyRef of the module `from` means.
 */
typedef struct {
    uint32_t from; /* NO_MODULE for a root */
    Token reference;
    uint32_t to;
} AotLink;

typedef enum {
    ENTITY_TYPE_DEF,      /* module a, token b */
    ENTITY_INSTANTIATION, /* of the definition a, over the list b */
    ENTITY_VECTOR,        /* of a */
    ENTITY_ARRAY,         /* of a, with the rank c */
    ENTITY_POINTER,
    ENTITY_BYREF,
    ENTITY_FUNCTION_POINTER, /* to a function with the result a, the list b or none, and the convention c */
    ENTITY_LIST,             /* the type a, and then the list b or none */
    ENTITY_METHOD,           /* of the type a, over the list b or none, with the aot_method_number c */
    ENTITY_ARRAY_METHOD,     /* of the type a: the ArrayMethod c % 256, with c / 256 parameters */
    ENTITY_FIELD,            /* of the type a, token c */
} EntityKind;

/* Its token, with its MethodVariant in place of the table. */
static inline uint32_t aot_method_number(const Method *method)
{
    return token_make(method->variant, token_row(method->token));
}

/* Except in a TYPE_DEF, `a` and `b` are entities before this one, and `c` is a plain number. */
typedef struct {
    uint32_t kind : 4, a : 28;
    uint32_t b, c;
} Entity;

enum { MAX_IMAGE_METHODS = (1 << 20) - 1 };

typedef struct {
    uint32_t method : 20; /* 1 + its number, or 0 */
    uint32_t tag : 12;    /* aot_key_tag, which spares most misses a look at the method */
} AotBucket;

/* A method that has this for its block was tried, and can be in no image. */
enum { NO_BLOCK = UINT32_MAX };

/* Added to the features of a method that may behave otherwise on a processor with any more or fewer. */
enum { SEES_PROCESSOR = 1U << 31 };

/* Several methods may have one key, if they were compiled against different builds. */
typedef struct {
    uint64_t key;   /* AotKey.hash */
    uint32_t words; /* where its AotWords begin */
    uint32_t block; /* its number in `starts`; methods whose code is the same share one */
    uint16_t cell_count, variable_count, link_count;
    uint16_t has_loops : 1, counter_count : 15;
} AotMethod;

typedef struct {
    uint32_t checksum; /* of the AotMethod, the other words and the block */
    uint32_t features; /* those of the processor that the code uses */
    /* A symbol for each cell, then the offset of each variable, then the number of each link. Roots come first, in the
     * order of AotKey.modules, and any other link comes after one that leads to its `from`. */
    uint32_t symbols[];
} AotWords;

static inline uint32_t aot_word_count(const AotMethod *method)
{
    return (uint32_t)(sizeof(AotWords) / sizeof(uint32_t)) + method->cell_count + method->variable_count +
           method->link_count;
}

/* Where the tables of a segment lie. */
typedef struct {
    const AotHeader *header;
    const AotModule *modules;
    const char *names;
    const AotLink *links;
    const uint32_t *sums, *starts, *words;
    const AotBucket *buckets;
    const AotMethod *methods;
    const Entity *entities;
    const uint8_t *code;
} AotTables;

/* The segment has at least a header. False if a table lies outside it, or has an impossible size. */
bool aot_locate_tables(Bytes segment, AotTables *tables);

/* A method's Code block. No bytes if it has none, or that lies outside the table. */
Bytes aot_method_block(const AotTables *tables, uint32_t number);

const char *aot_module_name(const AotTables *tables, uint32_t number);

/* Whether the checksum is right. The header's links must stay within the tables, and so must a method's words. */
bool aot_header_is_sound(const AotTables *tables);
bool aot_method_is_sound(const AotTables *tables, uint32_t number);
bool aot_chunk_is_sound(const AotTables *tables, uint32_t chunk);
bool aot_entities_are_sound(const AotTables *tables); /* every chunk */

static inline const AotWords *aot_method_words(const AotTables *tables, const AotMethod *method)
{
    return (const AotWords *)(tables->words + method->words);
}

static inline const uint32_t *aot_method_links(const AotTables *tables, const AotMethod *method)
{
    return aot_method_words(tables, method)->symbols + method->cell_count + method->variable_count;
}

/* Whether this processor can run a sound method, and would have had the same meaning compiled for it. */
bool aot_method_suits_processor(const AotTables *tables, const AotMethod *method);

/* Fills in the checksums of all that can be located. */
void aot_seal(uint8_t *segment, uint32_t size_bytes);

/* NULL where the executable was linked without a build id. */
const AotTarget *aot_this_target(void);

/* For the shared library, whose executable is not clivm: the ELF note that has the id to go by. It must stay. */
void aot_adopt_build_id(Bytes note);

enum { MAX_KEY_MODULES = 12 };

/* What names a method. */
typedef struct {
    uint64_t hash; /* of the MVIDs and tokens, which is taken for its identity */
    uint32_t module_count;
    Module *modules[MAX_KEY_MODULES]; /* all but CoreLib, once each */
} AotKey;

/* False where the method can be in no image, since it or one of its types is made at run time. */
bool aot_method_key(const Method *method, AotKey *key);

static inline uint32_t aot_key_tag(uint64_t hash)
{
    return (uint32_t)(hash >> 52);
}

const uint8_t *aot_mvid(const Image *image);
