#include "vm/diag/inspect/heap_graph.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "gc/walk.h"
#include "vm/base/table.h"
#include "vm/diag/inspect/peek.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"
#include "vm/types/names.h"

enum { MAX_NAME_BYTES = 4 << 10, RECENT_TYPES = 256 };

typedef struct {
    const Type *type;
    uint32_t index;
} TypeIndex;

typedef struct {
    uint32_t key, dependent; /* the key is 0 if it is frozen */
} Pair;

typedef struct {
    int file, failure; /* the second is an errno value */
    uint64_t room_bytes;
    uint8_t *next;
    Arena arena;
    Table types;
    TypeIndex recent[RECENT_TYPES];
    VECTOR(Pair) pairs; /* by key */
    uint32_t pairs_written, number;
    uint8_t *is_root; /* a bit for each object */
    GraphRootKind root_kind;
    Text root_name;
    uint8_t buffer[GRAPH_BUFFER_BYTES + MAX_VARINT_BYTES];
} Writer;

/* ---- Bytes ---- */

/* A write past the limit on a file's size would end the process with SIGXFSZ. */
static void flush(Writer *out)
{
    size_t size_bytes = (size_t)(out->next - out->buffer);
    if (!out->failure)
        out->failure = size_bytes > out->room_bytes ? EFBIG : os_write_all(out->file, out->buffer, size_bytes);
    out->room_bytes -= size_bytes;
    out->next = out->buffer;
}

static inline void write_number(Writer *out, uint64_t number)
{
    out->next = write_varint(out->next, number);
    if (UNLIKELY(out->next >= out->buffer + GRAPH_BUFFER_BYTES))
        flush(out);
}

static void write_text(Writer *out, const Text *text)
{
    size_t length = MIN(text->length, MAX_NAME_BYTES);
    write_number(out, length);
    if (out->next + length >= out->buffer + GRAPH_BUFFER_BYTES)
        flush(out);
    out->next = mempcpy(out->next, text_string(text), length);
}

/* ---- Objects ---- */

static void write_slot_name(Writer *out, const Type *type, uint32_t offset)
{
    SCOPED_TEXT(name);
    const Field *field = peek_field_at(type, offset - (type_is_value_type(type) ? (uint32_t)sizeof(Object) : 0));
    if (is_methods_continuation(type) && field && offset > field->offset)
        text_add(&name, "[variable]");
    else if (field)
        add_field_name(&name, field);
    write_text(out, &name);
}

static void describe_type(Writer *out, const Object *object)
{
    const Type *type = object_type(object);
    bool varies = type->shape.flags & SHAPE_HAS_COMPONENTS;
    const GcMap *map = !varies && type->shape.flags & SHAPE_HAS_REFERENCES ? type->shape.map : &(GcMap){0};
    SCOPED_TEXT(name);
    type_format_name(&name, type, NAME_NAMESPACE);
    write_text(out, &name);
    write_number(out, (uintptr_t)type);
    const Type *named = type;
    while (named->element)
        named = named->element;
    write_number(out, (uintptr_t)named->module);
    write_number(out, type->token);
    write_number(out, type->element_type);
    write_number(out, varies ? 0 : gc_size_of(object) / 8);
    uint32_t slot_count = 0;
    for (uint32_t run = 0; run < map->run_count; run++)
        slot_count += map->runs[run].count;
    write_number(out, slot_count);
    for (uint32_t run = 0; run < map->run_count; run++)
        for (uint32_t i = 0; i < map->runs[run].count; i++)
            write_slot_name(out, type, map->runs[run].offset + i * POINTER_SIZE);
}

static bool is_type(const void *known, const void *type)
{
    return ((const TypeIndex *)known)->type == type;
}

static void write_type(Writer *out, const Object *object)
{
    const Type *type = object_type(object);
    uint32_t hash = hash_mix(0, (uintptr_t)type);
    TypeIndex *recent = &out->recent[hash % RECENT_TYPES];
    TypeIndex *known = recent->type == type ? recent : table_find(&out->types, hash, is_type, type);
    *recent = known ? *known : (TypeIndex){type, out->types.count};
    write_number(out, recent->index);
    if (!known) {
        table_add(&out->types, hash, memcpy(ARENA_NEW(&out->arena, TypeIndex), recent, sizeof *recent));
        describe_type(out, object);
    }
}

static inline void write_reference(Writer *out, uint32_t number)
{
    int64_t difference = (int64_t)number - out->number;
    write_number(out, number ? 1 + ((uint64_t)difference << 1 ^ (uint64_t)(difference >> 63)) : 0);
}

static void write_field(void *out, Object **slot)
{
    write_reference(out, gc_walk_number(*slot));
}

static void write_element(void *out, Object **slot)
{
    uint32_t number = gc_walk_number(*slot);
    if (number)
        write_reference(out, number);
}

static void write_object(void *context, Object *object)
{
    Writer *out = context;
    bool varies = object_type(object)->shape.flags & SHAPE_HAS_COMPONENTS;
    out->number++;
    write_type(out, object);
    if (varies)
        write_number(out, gc_size_of(object) / 8);
    gc_walk_slots(object, varies ? write_element : write_field, out);
    for (; out->pairs_written < out->pairs.count; out->pairs_written++) {
        Pair pair = out->pairs.items[out->pairs_written];
        if (pair.key > out->number)
            break;
        if (pair.key)
            write_reference(out, pair.dependent);
    }
    write_number(out, 0);
}

static void add_pair(void *context, Object *key, Object *dependent)
{
    Writer *out = context;
    if (gc_walk_number(dependent))
        VECTOR_PUSH(&out->arena, out->pairs, (Pair){gc_walk_number(key), gc_walk_number(dependent)});
}

static int compare_keys(const void *left, const void *right)
{
    uint32_t a = ((const Pair *)left)->key, b = ((const Pair *)right)->key;
    return (a > b) - (a < b);
}

/* ---- Roots ---- */

static void name_roots(Writer *out, GraphRootKind kind)
{
    out->root_kind = kind;
    text_free(&out->root_name);
}

static void write_root_number(Writer *out, uint32_t number)
{
    if (!number || out->is_root[number / 8] >> number % 8 & 1)
        return;
    out->is_root[number / 8] |= 1 << number % 8;
    write_number(out, number);
    write_number(out, out->root_kind);
    write_text(out, &out->root_name);
}

static void write_root(void *out, Object *object)
{
    write_root_number(out, gc_walk_number(object));
}

static void write_root_slot(void *out, Object **slot)
{
    write_root(out, *slot);
}

static void write_static(Writer *out, const Field *field, uint8_t *value)
{
    name_roots(out, field->thread_static ? GRAPH_ROOT_THREAD_STATIC : GRAPH_ROOT_STATIC);
    type_format_name(&out->root_name, field->owner, NAME_NAMESPACE);
    text_add(&out->root_name, ".");
    add_field_name(&out->root_name, field);
    if (field->type->storage == STORAGE_REF)
        write_root(out, *(Object **)value);
    const ValueMap *map = field->type->storage == STORAGE_STRUCT ? field->type->value_map : NULL;
    for (uint32_t run = 0; map && run < map->count; run++)
        for (uint32_t i = 0; i < map->runs[run].words; i++)
            write_root(out, ((Object **)(value + map->runs[run].offset))[i]);
}

static void write_statics(Writer *out)
{
    uint32_t count;
    Field **fields = statics_with_references(&out->arena, &count);
    for (uint32_t i = 0; i < count; i++) {
        Error err;
        if (!fields[i]->thread_static) {
            write_static(out, fields[i], field_static_address(fields[i], &err));
            continue;
        }
        /* Its type is loaded once code has used it. */
        uint32_t index = fields[i]->type ? type_thread_statics(fields[i]->owner, &err)->index : UINT32_MAX;
        for (Thread *thread = world_threads(); thread; thread = thread->next)
            if (index < thread->statics_count && thread->statics[index])
                write_static(out, fields[i], thread->statics[index] + fields[i]->offset);
    }
}

static void write_frames(Writer *out, Thread *thread)
{
    Frame frame;
    for (Transition *transition = thread->transition; transition; transition = transition->previous) {
        for (bool more = frame_first(&frame, transition); more; more = frame_next(&frame)) {
            name_roots(out, GRAPH_ROOT_FRAME);
            method_format_name(&out->root_name, frame_method(&frame));
            peek_frame(&frame, write_root, out);
        }
    }
}

typedef struct {
    RootVisitor base;
    Writer *out;
} ThreadVisitor;

static void write_thread_root(RootVisitor *visitor, void **slot, RootKind kind)
{
    write_root(((ThreadVisitor *)visitor)->out, gc_walk_target(slot, kind));
}

static void write_roots(Writer *out)
{
    write_statics(out);
    for (Thread *thread = world_threads(); thread; thread = thread->next)
        write_frames(out, thread);
    name_roots(out, GRAPH_ROOT_STRONG_HANDLE);
    gc_walk_roots(GC_ROOTS_STRONG_HANDLE, write_root_slot, out);
    name_roots(out, GRAPH_ROOT_PINNED_HANDLE);
    gc_walk_roots(GC_ROOTS_PINNED_HANDLE, write_root_slot, out);
    name_roots(out, GRAPH_ROOT_FINALIZABLE);
    gc_walk_roots(GC_ROOTS_FINALIZABLE, write_root_slot, out);

    /* What is left has no name: the VM's own slots, and the dependents of frozen keys. */
    name_roots(out, GRAPH_ROOT_RUNTIME);
    gc_walk_roots(GC_ROOTS_STATIC, write_root_slot, out);
    ThreadVisitor visitor = {{write_thread_root}, out};
    for (Thread *thread = world_threads(); thread; thread = thread->next) {
        thread_visit_roots(thread, &visitor.base);
        stack_visit_roots(thread, &visitor.base);
    }
    for (uint32_t i = 0; i < out->pairs.count && !out->pairs.items[i].key; i++)
        write_root_number(out, out->pairs.items[i].dependent);
    write_number(out, 0);
}

/* ---- The whole ---- */

static void write_graph(Writer *out)
{
    out->is_root = arena_alloc(&out->arena, gc_walk_count() / 8 + 1);
    gc_walk_dependents(add_pair, out);
    if (out->pairs.count)
        qsort(out->pairs.items, out->pairs.count, sizeof(Pair), compare_keys);
    write_number(out, gc_walk_count());
    gc_walk_objects(write_object, out);
    write_roots(out);
    flush(out);
}

static int open_nameless_in(const char *folder)
{
    SCOPED_TEXT(path);
    text_format(&path, "%s/clivm-heap-XXXXXX", folder);
    int file = mkostemp(path.data, O_CLOEXEC);
    if (file >= 0)
        unlink(path.data);
    return descriptor_above_streams(file);
}

/* A file in a tmpfs is memory, of which a process that leaks may have little left. */
static int open_scratch_file(const char **folder)
{
    struct statfs status;
    bool is_memory = statfs(os_temporary_folder(), &status) == 0 && status.f_type == TMPFS_MAGIC;
    int file = is_memory ? open_nameless_in(*folder = "/var/tmp") : -1;
    return file >= 0 ? file : open_nameless_in(*folder = os_temporary_folder());
}

int heap_graph_capture(Error *err)
{
    const char *folder;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    Writer *out = checked_calloc(1, sizeof *out);
    int file = out->file = open_scratch_file(&folder);
    out->failure = file < 0 ? errno : 0;
    out->room_bytes = limit.rlim_cur;
    out->next = out->buffer;
    bool has_memory = true;
    if (file >= 0) {
        world_stop();
        if ((has_memory = gc_walk_begin())) {
            write_graph(out);
            gc_walk_end();
        }
        world_start();
    }
    int failure = out->failure;
    text_free(&out->root_name);
    table_free(&out->types);
    arena_free(&out->arena);
    free(out);
    if (has_memory && !failure && lseek(file, 0, SEEK_SET) == 0)
        return file;
    close(file);
    if (has_memory)
        error_set(err, ERR_INVALID_OPERATION, "%s: %s; the heap's graph needs a scratch file there", folder,
                  strerror(failure));
    else
        error_set(err, ERR_OUT_OF_MEMORY, "there is no memory left for a walk of the heap");
    return -1;
}
