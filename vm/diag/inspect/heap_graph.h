/* vm/diag/inspect/heap_graph.h - the graph of the reachable objects, as a stream of bytes.
 *
 * The process writes it to a scratch file with the world stopped, and sends it when the program runs again. A slow
 * reader therefore holds nothing up, and the graph takes none of the process's memory. It is never stored: what users
 * keep is the report that is made from it. Numbers are varints, and a string is its length and then its bytes.
 *
 *     graph:   object count, object..., root..., 0
 *     object:  type index, [type], [size / 8], reference for each of the type's slots, further reference..., 0
 *     type:    name, id, module's id, token, element type, size / 8 or 0 if it varies, slot count, slot's name...
 *     root:    object's number, kind, name
 *
 * A type follows the first use of its index. Objects are numbered from 1. A reference is 0 for null, or else 1 plus the
 * zigzag difference of the numbers. Further references are an array's elements, and the dependents of a key. No object
 * is listed as a root twice, and the roots that have the best names come first. */
#pragma once

#include "vm/base/error.h"
#include "vm/diag/port/wire.h"

enum { HEAP_GRAPH_VERSION = 1 }; /* a request names it, since the tool may be another build than the process */

/* clang-format off */
#define ROOT_KINDS(X) \
    X(STATIC,        "static field") \
    X(THREAD_STATIC, "thread-static field") \
    X(FRAME,         "frame") \
    X(STRONG_HANDLE, "strong handle") \
    X(PINNED_HANDLE, "pinned handle") \
    X(FINALIZABLE,   "queue of finalizers") \
    X(RUNTIME,       "runtime")
/* clang-format on */

#define AS_ROOT_KIND(name, text) GRAPH_ROOT_##name,
typedef enum { ROOT_KINDS(AS_ROOT_KIND) GRAPH_ROOT_KIND_COUNT } GraphRootKind;
#undef AS_ROOT_KIND

/* Stops the world, and returns the file, at its start; or -1 with `err->message` set. On an unknown thread. */
int heap_graph_capture(Error *err);

/* ---- Reading. The stream may be cut short or damaged: an overrun sticks, as with a Reader. ---- */

typedef struct {
    const char *name;
    uint64_t id, module;
    uint32_t token, element_type, size_bytes, slot_count;
    const char **slot_names;
} GraphType;

enum { GRAPH_BUFFER_BYTES = 64 << 10 };

typedef struct {
    int file;
    Reader in;
    Arena arena; /* of the types and names */
    VECTOR(GraphType) types;
    uint32_t object_count, number; /* the second is that of the object being read */
    uint8_t buffer[GRAPH_BUFFER_BYTES];
} GraphReader;

typedef struct {
    uint32_t type;
    uint64_t size_bytes;
} GraphObject;

typedef struct {
    uint32_t object;
    GraphRootKind kind;
    const char *name;
} GraphRoot;

GraphReader *graph_open(int file);
void graph_close(GraphReader *graph); /* but not its file */

/* Each is false after the last. An object's references must be read before the next object. */
bool graph_next_object(GraphReader *graph, GraphObject *object);
bool graph_next_root(GraphReader *graph, GraphRoot *root);

/* An object's number. 0 is a slot that is null, or the end of the further references. */
uint32_t graph_next_reference(GraphReader *graph);
