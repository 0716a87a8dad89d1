/* vm/cache/snapshot_writer.c - does again what a program's record lists, and saves the result. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/arch.h"
#include "vm/base/keep.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/binder/assembly.h"
#include "vm/binder/dormant.h"
#include "vm/cache/replay.h"
#include "vm/cache/snapshot.h"
#include "vm/cache/snapshot_format.h"
#include "vm/cache/usage.h"
#include "vm/image/dependencies.h"
#include "vm/image/units.h"
#include "vm/runtime/object.h"
#include "vm/stubs/delegate.h"
#include "vm/tier/compile.h"
#include "vm/tier/resolve.h"
#include "vm/tier/tiering.h"
#include "vm/types/cast.h"
#include "vm/types/construct.h"
#include "vm/types/work.h"

/* The range must leave room below it for the zones. */
enum { CODE_ROOM_BYTES = 16 << 20, DATA_ROOM_BYTES = 64 << 20, MAX_RANGE_BYTES = 400 << 20 };
enum { MAX_OPTIMIZED = 4096, COUNT_WORTH_OPTIMIZING = 100 };

/* A set of modules, as a bit for each of the record's, and the methods that depend on just those. */
typedef struct {
    const uint8_t *members;
    size_t size_bytes;
    bool is_optimized;
    VECTOR(KeptMethod) methods;
    KeptGroup *kept;
} Group;

typedef struct {
    Note note;
    Method *method;
    const AotMethod *row;
    KeptMethod kept;
} Placed;

typedef struct {
    Arena arena;
    Replay replay;
    uint32_t module_count;
    AotFile *file;
    SnapshotHeader header;
    VECTOR(Placed) methods;
    VECTOR(Group *) groups;
    Table groups_by_members;
    VECTOR(KeptOptimized) optimized;
    DependencySearch search;
    uint8_t *members; /* of the method at hand */
} Writer;

static uint32_t pack(const void *address)
{
    return (uint32_t)(uintptr_t)address;
}

static void *keep_copy(const void *items, size_t size_bytes)
{
    return size_bytes ? memcpy(permanent_alloc(size_bytes), items, size_bytes) : NULL;
}

#define KEEP_VECTOR(vector) keep_copy((vector).items, (vector).count * sizeof *(vector).items)

/* ---- Groups ---- */

static bool has_members(const void *item, const void *key)
{
    const Group *a = item, *b = key;
    return a->is_optimized == b->is_optimized && memcmp(a->members, b->members, a->size_bytes) == 0;
}

static Group *find_group(Writer *writer, bool is_optimized)
{
    Group wanted = {.members = writer->members, .size_bytes = writer->module_count, .is_optimized = is_optimized};
    uint32_t hash = hash_bytes(wanted.members, wanted.size_bytes);
    Group *group = table_find(&writer->groups_by_members, hash, has_members, &wanted);
    if (group)
        return group;
    group = ARENA_NEW(&writer->arena, Group);
    *group = wanted;
    group->members = memcpy(arena_alloc(&writer->arena, wanted.size_bytes), wanted.members, wanted.size_bytes);
    table_add(&writer->groups_by_members, hash, group);
    VECTOR_PUSH(&writer->arena, writer->groups, group);
    return group;
}

/* By the latest search. */
static bool depends_on(const Writer *writer, uint32_t module)
{
    for (uint32_t i = 0; i < writer->search.list.count; i++)
        if (writer->search.list.items[i].to == writer->replay.modules[module])
            return true;
    return false;
}

static void start_members(Writer *writer, const Placed *placed)
{
    memset(writer->members, 0, writer->module_count);
    const AotTables *tables = &writer->file->tables;
    for (uint32_t i = 0; i < placed->row->link_count; i++)
        writer->members[tables->links[aot_method_links(tables, placed->row)[i]].to] = true;
}

/* Returns how many methods have their code from the start. */
static uint32_t keep_group(Writer *writer, Group *group, KeptGroup *kept)
{
    VECTOR(Module *) modules = {0};
    for (uint32_t i = 1; i < writer->module_count; i++)
        if (group->members[i])
            VECTOR_PUSH(&writer->arena, modules, writer->replay.modules[i]);
    group->kept = kept;
    *kept = (KeptGroup){modules.count, group->is_optimized, modules.count, 0, KEEP_VECTOR(modules), NULL};
    if (modules.count) {
        kept->method_count = group->methods.count;
        kept->methods = KEEP_VECTOR(group->methods);
        return 0;
    }
    for (const KeptMethod *code = group->methods.items; code < group->methods.items + group->methods.count; code++)
        ((Method *)(uintptr_t)code->method)->code =
            (const void *)(uintptr_t)(group->is_optimized ? code->optimized : code->baseline);
    return group->is_optimized ? 0 : group->methods.count;
}

/* Baseline groups were made first, so a method's optimized code is never overwritten. */
static void keep_groups(Writer *writer, Snapshot *snapshot)
{
    KeptGroup *kept = PERMANENT_ARRAY(KeptGroup, writer->groups.count);
    for (uint32_t i = 0; i < writer->groups.count; i++)
        snapshot->ready_count += keep_group(writer, writer->groups.items[i], &kept[i]);
    snapshot->modules = PERMANENT_ARRAY(KeptModule, snapshot->module_count = writer->module_count);
    for (uint32_t number = 0; number < writer->module_count; number++) {
        VECTOR(KeptGroup *) groups = {0};
        for (uint32_t i = 0; i < writer->groups.count; i++)
            if (writer->groups.items[i]->members[number])
                VECTOR_PUSH(&writer->arena, groups, &kept[i]);
        snapshot->modules[number] = (KeptModule){writer->replay.modules[number], groups.count, KEEP_VECTOR(groups)};
    }
}

/* ---- Baseline code ---- */

static bool place_method(Writer *writer, Placed *placed)
{
    Method *method = placed->method;
    AotKey key;
    Error ignored;
    AotImage *image = writer->file->image;
    placed->row = aot_method_key(method, &key) ? aot_file_find(writer->file, key.hash, NULL) : NULL;
    if (!placed->row || placed->row->block == NO_BLOCK || !aot_image_link(image, placed->row, &key, &ignored))
        return false;
    const Code *code = aot_image_instantiate(image, placed->row, &method->cells, &ignored);
    if (!code) {
        method->cells = NULL;
        return false;
    }
    placed->kept = (KeptMethod){pack(method), pack(method->cells), pack(code_entry(code)), 0};
    /* A method's first call starts its module's initializer. */
    if (!module_initializer_type(method_module(method))) {
        start_members(writer, placed);
        Group *group = find_group(writer, false);
        VECTOR_PUSH(&writer->arena, group->methods, placed->kept);
    }
    return true;
}

static void resolve_cells(const Writer *writer, const Placed *placed)
{
    bool may_intern = !(writer->replay.journal->head.flags & JOURNAL_INTERNS);
    for (uint32_t i = 0; i < placed->row->cell_count; i++) {
        CellKind kind = cell_symbol_kind(cells_symbol(placed->method->cells, i));
        bool was_used = usage_has_resolved(&placed->note, placed->row->cell_count, i);
        if (kind == CELL_STUB_POINTER || (was_used && (kind != CELL_STRING || may_intern)))
            resolve_cell_for_snapshot(placed->method, i);
    }
}

static void redo_type_work(Writer *writer, const Note *note)
{
    Error ignored;
    AotImage *image = writer->replay.image;
    Type *type = aot_image_entity(image, note->entities[0], SORT_TYPE, &ignored);
    void *other =
        note->entity_count < 2
            ? NULL
            : aot_image_entity(image, note->entities[1], note->kind == WORK_CAST ? SORT_TYPE : SORT_METHOD, &ignored);
    const TypeList *interfaces;
    uint32_t slot_count;
    if (!type || (note->entity_count > 1 && !other))
        return;
    switch ((TypeWork)note->kind) {
    case WORK_PREPARE: type_prepare(type, &ignored); break;
    case WORK_INTERFACES: type_interfaces(type, &interfaces, &ignored); break;
    case WORK_OBJECT: type_object(type, &ignored); break;
    case WORK_DELEGATE: delegate_shuffle_thunk(type, &ignored); break;
    case WORK_CAST: type_can_cast(type, other, &ignored); break;
    case WORK_DISPATCH: method_dispatch_and_cache(type, other, &ignored); break;
    case WORK_SLOT:
        if (note->number_count && type_prepare(type, &ignored) && type_slot_count(type, &slot_count, &ignored) &&
            note->numbers[0] < slot_count)
            type_fill_slot(type, note->numbers[0]);
        break;
    }
}

/* A run writes to the descriptor and the cells of each method that it calls, and to few types. Making them in separate
 * passes keeps them on separate pages, so that those of the types can stay clean and shared. Within each pass, the
 * order of the run puts together what is used together. */
static void redo_notes(Writer *writer)
{
    const AotTables *tables = &writer->replay.journal->tables;
    Note note;
    Error ignored;
    for (uint32_t at = 0; journal_next_note(tables, &at, &note);) {
        const Entity *entity = &tables->entities[MIN(note.entities[0], tables->header->entities.count - 1)];
        if (note.kind == NOTE_METHOD) {
            aot_image_entity(writer->replay.image, entity->a, SORT_TYPE, &ignored);
            aot_image_entity(writer->replay.image, entity->b, SORT_LIST, &ignored);
        }
    }
    for (uint32_t at = 0; journal_next_note(tables, &at, &note);) {
        Placed placed = {.note = note, .method = replay_method(&writer->replay, &note)};
        if (placed.method && place_method(writer, &placed))
            VECTOR_PUSH(&writer->arena, writer->methods, placed);
    }
    for (uint32_t i = 0; i < writer->methods.count; i++)
        resolve_cells(writer, &writer->methods.items[i]);
    for (uint32_t at = 0; journal_next_note(tables, &at, &note);)
        if (note.kind != NOTE_METHOD)
            redo_type_work(writer, &note);
}

/* A shared framework is replaced by another folder, and not file by file. */
static void watch_files(Writer *writer)
{
    Module **modules = writer->replay.modules;
    VECTOR(Type *) *dependents = arena_alloc(&writer->arena, writer->module_count * sizeof *dependents);
    for (uint32_t user = 1; user < writer->module_count; user++) {
        for (Token token = token_make(TABLE_TYPE_DEF, 1); metadata_has(modules[user]->image, token); token++) {
            Type *type = type_peek(modules[user], token);
            if (!type)
                continue;
            dependencies_of_type(&writer->search, type);
            for (uint32_t used = 1; used < writer->module_count; used++)
                if (used != user && depends_on(writer, used))
                    VECTOR_PUSH(&writer->arena, dependents[used], type);
        }
    }
    for (uint32_t i = 1; i < writer->module_count; i++) {
        if (!unit_of(modules[i])->framework)
            assembly_watch_file(modules[i], type_list(dependents[i].items, dependents[i].count));
        modules[i]->unit = NULL;
    }
}

/* ---- Optimized code ---- */

typedef struct {
    Writer *writer;
    Placed *placed;
    KeptOptimized *result;
} Optimizing;

/* A local that keeps its object alive to the end of a method's first call must do so from a snapshot too, and a long
 * loop is better compiled once its statics have their values. A method with a loop may be hot in its first call, and
 * therefore gets its optimized code only when its count has run out. */
static bool may_start_optimized(const Placed *placed)
{
    return !(placed->row->has_loops && import_keeps_temporaries(placed->method));
}

static void receive_optimized(Method *method, const Code *code, const ImportResult *import, void *data)
{
    Optimizing *optimizing = data;
    Writer *writer = optimizing->writer;
    AotKey key;
    aot_method_key(method, &key);
    dependencies_find(&writer->search, method, &key, import);
    start_members(writer, optimizing->placed);
    bool has_initializer = false;
    for (uint32_t number = 1; number < writer->module_count; number++) {
        writer->members[number] |= depends_on(writer, number);
        has_initializer |= writer->members[number] && module_initializer_type(writer->replay.modules[number]);
    }
    Group *group = find_group(writer, true);
    optimizing->result->code.optimized = pack(code_entry(code));
    optimizing->result->group = (KeptGroup *)group; /* until keep_groups has made the real one */
    if (!has_initializer && may_start_optimized(optimizing->placed))
        VECTOR_PUSH(&writer->arena, group->methods, optimizing->result->code);
}

/* The optimizer's time costs the program nothing here, so it also gets methods that a run would leave alone. */
static bool is_worth_optimizing(const Placed *placed)
{
    return import_may_optimize(placed->method) &&
           (usage_flags(&placed->note) & USAGE_HOT ||
            (usage_count(&placed->note) >= COUNT_WORTH_OPTIMIZING && !import_keeps_temporaries(placed->method)));
}

/* The optimizer reads the counters of callees, as they were when the run ended. */
static void optimize_methods(Writer *writer)
{
    Placed *first = writer->methods.items, *end = first + writer->methods.count;
    for (Placed *placed = first; placed < end; placed++) {
        usage_restore_profile(&placed->note, writer->replay.image, placed->method);
        placed->method->code = (const void *)(uintptr_t)placed->kept.baseline;
    }
    for (Placed *placed = first; placed < end; placed++) {
        if (!is_worth_optimizing(placed))
            continue;
        replay_check_cache();
        KeptOptimized result = {.code = placed->kept};
        Error ignored;
        if (writer->optimized.count < MAX_OPTIMIZED)
            compile_for_snapshot(placed->method, receive_optimized, &(Optimizing){writer, placed, &result}, &ignored);
        VECTOR_PUSH(&writer->arena, writer->optimized, result);
    }
    for (Placed *placed = first; placed < end; placed++) {
        placed->method->counter = tiering_first_count();
        placed->method->code = arch_compile_stub;
    }
}

static int compare_optimized(const void *left, const void *right)
{
    uint32_t a = ((const KeptOptimized *)left)->code.method, b = ((const KeptOptimized *)right)->code.method;
    return (a > b) - (a < b);
}

static void keep_optimized(Writer *writer, Snapshot *snapshot)
{
    for (KeptOptimized *kept = writer->optimized.items; kept < writer->optimized.items + writer->optimized.count;
         kept++)
        kept->group = kept->group ? ((const Group *)kept->group)->kept : NULL;
    if (writer->optimized.count)
        qsort(writer->optimized.items, writer->optimized.count, sizeof(KeptOptimized), compare_optimized);
    snapshot->optimized = KEEP_VECTOR(writer->optimized);
    snapshot->optimized_count = writer->optimized.count;

    /* Blocks follow one another without gaps, but some are free, and the methods' need not be in order. */
    const uint8_t *start = writer->header.parts[PART_CODE].start;
    VECTOR(uint32_t) starts = {0};
    uint32_t end = 0;
    for (const Code *code; end < CODE_ROOM_BYTES && (code = (const Code *)(start + end))->block_bytes;
         end += code->block_bytes)
        if (code->method)
            VECTOR_PUSH(&writer->arena, starts, end);
    writer->header.parts[PART_CODE].size_bytes = end;
    snapshot->optimized_code = (CodeSpan){{start, end}, KEEP_VECTOR(starts), starts.count};
}

/* ---- The file ---- */

/* Anything else that is mapped, such as malloc's memory or the C library, will be elsewhere in the next process. Where
 * addresses take 32 bits, they cannot be told from numbers. */
static bool has_stray_pointer(const uint8_t *start, size_t size_bytes, size_t step_bytes)
{
    const uint64_t lowest = UINT64_C(1) << 36, highest = UINT64_C(1) << 48;
    for (size_t at = 0; POINTER_SIZE == 8 && at + sizeof(uint64_t) <= size_bytes; at += step_bytes) {
        uint64_t word;
        uint8_t is_resident;
        memcpy(&word, start + at, sizeof word);
        if (word >= lowest && word < highest &&
            mincore((void *)(uintptr_t)(word & -os_page_size()), 1, &is_resident) == 0)
            return true;
    }
    return false;
}

static bool write_parts(int file, SnapshotHeader *header)
{
    Bytes variables = keep_variables();
    uint32_t end = (uint32_t)sizeof *header + variables.size;
    for (SnapshotPart part = 0; part < PART_COUNT; part++) {
        header->parts[part].file_offset = (uint32_t)align_up(end, os_page_size());
        end = header->parts[part].file_offset + header->parts[part].size_bytes;
    }
    bool is_written =
        !os_write_all(file, header, sizeof *header) && !os_write_all(file, variables.data, variables.size);
    for (SnapshotPart part = 0; is_written && part < PART_COUNT; part++)
        is_written = lseek(file, (off_t)header->parts[part].file_offset, SEEK_SET) >= 0 &&
                     !os_write_all(file, header->parts[part].start, header->parts[part].size_bytes);
    return is_written;
}

/* The record vouches for the snapshot by its stamp, and must not do so before the bytes are on disk. */
static bool save(const char *stem, const Journal *record, SnapshotHeader *header)
{
    SCOPED_ARENA(arena);
    const char *path = ARENA_JOIN(&arena, stem, ".snapshot");
    char draft[PATH_MAX];
    int file =
        os_name_draft(path, draft, sizeof draft) ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (file < 0)
        return false;
    struct stat status;
    bool is_saved =
        write_parts(file, header) && fdatasync(file) == 0 && rename(draft, path) == 0 && fstat(file, &status) == 0;
    close(file);
    if (!is_saved) {
        unlink(draft);
        return false;
    }
    JournalHead head = record->head;
    head.snapshot_stamp = stamp_of_status(&status).hash;
    return journal_save(ARENA_JOIN(&arena, stem, ".record"), head, record->segment);
}

/* ---- The whole ---- */

/* Returns where the assemblies go, or NULL. */
static uint8_t *lay_out_range(SnapshotHeader *header, size_t assembly_bytes, Bytes methods)
{
    size_t image_bytes = align_up(methods.size, os_page_size());
    size_t size_bytes = assembly_bytes + CODE_ROOM_BYTES + image_bytes + DATA_ROOM_BYTES;
    uint8_t *start = header->start = (uint8_t *)(SNAPSHOT_TOP - size_bytes);
    if (size_bytes > MAX_RANGE_BYTES ||
        mmap(start, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != start)
        return NULL;
    uint8_t *code = header->parts[PART_CODE].start = start + assembly_bytes;
    uint8_t *image = header->parts[PART_IMAGE].start = memcpy(code + CODE_ROOM_BYTES, methods.data, methods.size);
    uint8_t *data = header->parts[PART_DATA].start = image + image_bytes;
    header->parts[PART_IMAGE].size_bytes = methods.size;
    keep_begin(start, size_bytes);
    code_place_cache(code, CODE_ROOM_BYTES);
    permanent_confine(data, DATA_ROOM_BYTES);
    return start;
}

static bool open_modules(Writer *writer, const Journal *record, uint8_t *place)
{
    if (!replay_open(record, place, &writer->replay))
        return false;
    Error ignored;
    Bytes methods = {writer->header.parts[PART_IMAGE].start, writer->header.parts[PART_IMAGE].size_bytes};
    writer->module_count = record->tables.header->modules.count;
    writer->members = arena_alloc(&writer->arena, writer->module_count);
    writer->file = aot_file_of_segment(methods, &ignored);
    for (uint32_t i = 0; i < writer->module_count; i++) {
        if (!writer->file || !writer->replay.modules[i])
            return false;
        aot_image_bind(writer->file->image, i, writer->replay.modules[i]);
    }
    return true;
}

SnapshotResult snapshot_write(const char *stem, const Journal *record, Bytes methods)
{
    static Writer writer; /* the process ends with this step */
    SnapshotHeader *header = &writer.header;
    *header = (SnapshotHeader){.magic = SNAPSHOT_MAGIC, .target = *aot_this_target(), .landmark = arch_compile_stub};
    uint8_t *place = lay_out_range(header, replay_room_bytes(record), methods);
    if (!place)
        return SNAPSHOT_IMPOSSIBLE;
    if (!open_modules(&writer, record, place))
        return SNAPSHOT_FAILED;
    redo_notes(&writer);
    optimize_methods(&writer);
    watch_files(&writer);

    Snapshot *snapshot = PERMANENT_NEW(Snapshot);
    snapshot->file = writer.file;
    snapshot->method_count = writer.methods.count;
    keep_groups(&writer, snapshot);
    keep_optimized(&writer, snapshot);
    for (uint32_t i = 0; i < writer.module_count; i++)
        assembly_make_dormant(writer.replay.modules[i]);
    writer.file->is_kept = true;
    *(AotFile *)aot_image_file(writer.replay.image) = (AotFile){0}; /* it points at the record */
    header->snapshot = snapshot;
    header->parts[PART_DATA].size_bytes = (uint32_t)((uint8_t *)permanent_alloc(1) - header->parts[PART_DATA].start);

    Bytes variables = keep_variables();
    if (has_stray_pointer(variables.data, variables.size, sizeof(void *)) ||
        has_stray_pointer(header->parts[PART_DATA].start, header->parts[PART_DATA].size_bytes, sizeof(void *)) ||
        has_stray_pointer(header->parts[PART_CODE].start, header->parts[PART_CODE].size_bytes, 1))
        return SNAPSHOT_IMPOSSIBLE;
    return replay_is_current(&writer.replay) && save(stem, record, header) ? SNAPSHOT_WRITTEN : SNAPSHOT_FAILED;
}
