/* vm/cache/snapshot_format.h - the layout of a snapshot, for its writer and its reader.
 *
 * One range of addresses has the assemblies, the optimized code, the image and the data, in that order. The file has
 * the SnapshotHeader, the KEPT variables, and then each of the last three parts from a page's start. */
#pragma once

#include "vm/image/image.h"

#define SNAPSHOT_MAGIC "clivmss"

/* Where the range ends. The region above is left to whatever permanent memory the process has taken before. */
enum { SNAPSHOT_TOP = 0x7EC00000 };

typedef enum { PART_CODE, PART_IMAGE, PART_DATA, PART_COUNT } SnapshotPart;

/* A method's code. Addresses take 32 bits. */
typedef struct {
    uint32_t method, cells;
    uint32_t baseline, optimized; /* entries; 0 for none */
} KeptMethod;

/* Methods that depend on the same assemblies, and get code when the last of those wakes. */
typedef struct {
    _Atomic uint32_t dormant_count;
    bool is_optimized;
    uint32_t module_count, method_count;
    Module **modules;
    KeptMethod *methods;
} KeptGroup;

typedef struct {
    Module *module;
    uint32_t group_count;
    KeptGroup **groups; /* that wait for it */
} KeptModule;

/* A method that was given to the optimizer. */
typedef struct {
    KeptMethod code;
    KeptGroup *group; /* what the optimized code depends on; NULL if there is none */
} KeptOptimized;

typedef struct {
    AotFile *file;
    uint32_t module_count, method_count, ready_count, optimized_count; /* the ready ones depend on CoreLib alone */
    KeptModule *modules;                                               /* CoreLib is the first */
    KeptOptimized *optimized;                                          /* by the addresses of the methods */
    CodeSpan optimized_code;
} Snapshot;

typedef struct {
    char magic[8];
    AotTarget target;
    const void *landmark; /* an address within the executable */
    uint8_t *start;       /* of the range */
    struct {
        uint8_t *start;
        uint32_t size_bytes, file_offset;
    } parts[PART_COUNT];
    const Snapshot *snapshot; /* within the data */
} SnapshotHeader;
