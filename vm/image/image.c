/* vm/image/image.c - maps a native image, and finds the things that it names. */
#include "vm/image/image.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loader/files.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/base/zone.h"
#include "vm/binder/assembly.h"
#include "vm/code/cells.h"
#include "vm/types/async.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

enum { MAX_LIST_TYPES = 256 };

typedef enum { LINK_UNTRIED, LINK_GOOD, LINK_BAD } LinkState;

struct AotImage {
    AotFile *file;
    _Atomic(Module *) *bound;   /* by module */
    _Atomic uint8_t *links;     /* by link: a LinkState, unless it is a root */
    _Atomic uint32_t *resolved; /* by entity: its address */
};

static void *refuse(Error *err, const char *reason)
{
    error_set(err, ERR_BAD_IMAGE, "%s", reason);
    return NULL;
}

#define DAMAGED "it is damaged"

/* ---- Files ---- */

static Bytes find_segment(Bytes file, Error *err)
{
    const ElfW(Ehdr) *elf = (const void *)file.data;
    const ElfW(Phdr) *segment = (const void *)(elf + 1);
    if (file.size < sizeof *elf + sizeof *segment || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
        elf->e_phoff != sizeof *elf || elf->e_phnum != 1 || segment->p_offset % CODE_ALIGNMENT)
        refuse(err, "it is not a native image");
    else if (segment->p_offset > file.size || segment->p_filesz > file.size - segment->p_offset ||
             segment->p_filesz < sizeof(AotHeader))
        refuse(err, "it is cut short");
    else
        return (Bytes){file.data + segment->p_offset, (uint32_t)segment->p_filesz};
    return (Bytes){0};
}

bool aot_read_tables(Bytes segment, AotTables *tables, Error *err)
{
    const AotHeader *header = (const void *)segment.data;
    const AotTarget *target = aot_this_target();
    if (segment.size < sizeof *header || memcmp(header->magic, AOT_MAGIC, sizeof header->magic) != 0)
        return refuse(err, "it is not a native image");
    if (!target || memcmp(target->build_id, header->target.build_id, BUILD_ID_BYTES) != 0)
        return refuse(err, "another build of clivm made it");
    if (target->hidden_sets != header->target.hidden_sets)
        return refuse(err, "it is for a processor with other features");
    return (aot_locate_tables(segment, tables) && aot_header_is_sound(tables)) || refuse(err, DAMAGED);
}

/* A tool that copies a folder takes its files in any order, and the folder changes with the last of them. */
static bool came_with(const AotFile *file, const Image *assembly)
{
    const int64_t copy_nanoseconds = 2000000000;
    int64_t changed = image_stamp(assembly).changed_nanoseconds;
    if (changed <= file->changed_nanoseconds)
        return true;
    SCOPED_ARENA(arena);
    return changed <= file->changed_nanoseconds + copy_nanoseconds &&
           changed <= stamp_of_path(path_folder(&arena, image_path(assembly))).changed_nanoseconds;
}

bool aot_file_matches(const AotFile *file, uint32_t module, const Image *assembly, bool may_be_installed)
{
    const AotModule *made_from = &file->tables.modules[module];
    return memcmp(made_from->mvid, aot_mvid(assembly), MVID_BYTES) == 0 &&
           ((may_be_installed && made_from->is_installed && came_with(file, assembly)) ||
            fingerprint_matches(made_from->fingerprint, assembly));
}

static bool fail_changed(const AotFile *file, uint32_t module, Error *err)
{
    return error_set(err, ERR_BAD_IMAGE, "%s has changed", aot_module_name(&file->tables, module));
}

static AotFile *adopt_segment(Bytes segment, int64_t changed_nanoseconds, Error *err)
{
    AotFile read = {.path = "", .changed_nanoseconds = changed_nanoseconds};
    if (!segment.data || !aot_read_tables(segment, &read.tables, err) ||
        !(aot_file_matches(&read, 0, corelib->image, true) || fail_changed(&read, 0, err)))
        return NULL;
    AotFile *file = memcpy(PERMANENT_NEW(AotFile), &read, sizeof read);
    file->image = aot_image_new(file, NULL);
    return file;
}

AotFile *aot_file_of_segment(Bytes segment, Error *err)
{
    return adopt_segment(segment, 0, err);
}

AotFile *aot_file_read(Bytes file, Error *err)
{
    return adopt_segment(find_segment(file, err), 0, err);
}

static int open_given(const char *path, uint32_t *size_bytes, Stamp *stamp)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would block */
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= INT32_MAX) {
        *size_bytes = (uint32_t)status.st_size;
        *stamp = stamp_of_status(&status);
    }
    return descriptor;
}

/* Executable at once: a process may be forbidden to make memory executable later. Returns 0 or an errno value. */
static int map_file(const char *path, AotTrust trust, Bytes *mapping, Stamp *stamp)
{
    uint32_t size_bytes = 0;
    int descriptor = (trust == FILE_CACHED ? user_cache_open : open_given)(path, &size_bytes, stamp);
    if (descriptor < 0)
        return errno;
    void *memory = size_bytes ? mmap(NULL, size_bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0) : NULL;
    int failure = memory != MAP_FAILED ? 0 : errno == EPERM ? EACCES : errno; /* EPERM: the mount is noexec */
    close(descriptor);
    if (!failure)
        *mapping = (Bytes){memory, size_bytes};
    return failure;
}

AotFile *aot_file_open(const char *path, AotTrust trust, Error *err)
{
    Stamp stamp = {0};
    Bytes mapping = {0}, stored = trust == FILE_GIVEN ? files_find_stored(path) : (Bytes){0};
    int failure = stored.data ? 0 : map_file(path, trust, &mapping, &stamp);
    if (failure) {
        error_set(err, failure == ENOENT || failure == ENOTDIR ? ERR_FILE_NOT_FOUND : ERR_FILE_LOAD, "%s",
                  user_cache_explain(failure));
        return NULL;
    }
    AotFile *file = adopt_segment(find_segment(stored.data ? stored : mapping, err), stamp.changed_nanoseconds, err);
    if (!file) {
        os_unmap(mapping.data, mapping.size);
        return NULL;
    }
    file->path = permanent_string(path);
    file->is_cached = trust == FILE_CACHED;
    return file;
}

const AotMethod *aot_file_find(const AotFile *file, uint64_t key, const AotMethod *earlier)
{
    const AotTables *tables = &file->tables;
    uint32_t mask = tables->header->buckets.count - 1;
    for (uint32_t probes = 0; probes <= mask; probes++) {
        AotBucket bucket = tables->buckets[(key + probes) & mask];
        if (!bucket.method || bucket.method > tables->header->methods.count)
            break;
        const AotMethod *method = &tables->methods[bucket.method - 1];
        if (bucket.tag == aot_key_tag(key) && (!earlier || method > earlier) && method->key == key)
            return method;
    }
    return NULL;
}

CodeSpan aot_file_code(const AotFile *file)
{
    const AotTables *tables = &file->tables;
    return (CodeSpan){{tables->code, tables->header->code.count}, tables->starts, tables->header->starts.count};
}

/* ---- Modules ---- */

AotImage *aot_image_new(AotFile *file, const void *neighbour)
{
    const AotHeader *header = file->tables.header;
    AotImage *image = NEW_BESIDE(neighbour, AotImage);
    image->file = file;
    image->bound = ARRAY_BESIDE(neighbour, _Atomic(Module *), header->modules.count);
    image->links = ARRAY_BESIDE(neighbour, _Atomic uint8_t, header->links.count);
    image->resolved = ARRAY_BESIDE(neighbour, _Atomic uint32_t, header->entities.count);
    image->bound[0] = corelib;
    return image;
}

void aot_image_bind(AotImage *image, uint32_t number, Module *module)
{
    image->bound[number] = module;
}

const AotFile *aot_image_file(const AotImage *image)
{
    return image->file;
}

Module *aot_image_module(const AotImage *image, uint32_t number)
{
    return image->bound[number];
}

/* Once a number stands for a module, it does so for good, since entities are remembered. Nothing may keep a collectible
 * module alive from permanent memory. */
static bool bind(AotImage *image, uint32_t number, Module *module)
{
    Module *bound = image->bound[number];
    if (bound || module->dynamic || (is_in_zone(module) && !is_in_zone(image)))
        return bound == module;
    return aot_file_matches(image->file, number, module->image, module->is_hosts) &&
           (atomic_compare_exchange_strong(&image->bound[number], &bound, module) || bound == module);
}

/* Each module of the key must have a root of its own. */
static bool link_roots(AotImage *image, const uint32_t *numbers, const AotKey *key, Error *err)
{
    for (uint32_t i = 0; i < key->module_count; i++) {
        const AotLink *link = &image->file->tables.links[numbers[i]];
        if (!bind(image, link->to, key->modules[i]))
            return fail_changed(image->file, link->to, err);
    }
    return true;
}

/* Resolves the reference as compiling the method would, so that the program sees the same assemblies being loaded. */
static bool follow_link(AotImage *image, uint32_t number, Error *err)
{
    const AotLink *link = &image->file->tables.links[number];
    uint8_t state = atomic_load_explicit(&image->links[number], memory_order_acquire);
    if (state == LINK_UNTRIED) {
        Module *from = link->from == NO_MODULE ? NULL : image->bound[link->from];
        if (!from)
            return refuse(err, DAMAGED);
        Module *to = module_resolve_reference(from, link->reference, err);
        if (!to && (err->kind == ERR_PENDING || err->kind == ERR_NEEDS_MANAGED))
            return false;
        image->links[number] = state = to && bind(image, link->to, to) ? LINK_GOOD : LINK_BAD;
    }
    return state == LINK_GOOD || fail_changed(image->file, link->to, err);
}

/* ---- Entities ---- */

EntitySort aot_entity_sort(const Entity *entity)
{
    return entity->kind < ENTITY_LIST     ? SORT_TYPE
           : entity->kind == ENTITY_LIST  ? SORT_LIST
           : entity->kind == ENTITY_FIELD ? SORT_FIELD
                                          : SORT_METHOD;
}

/* An entity that the one numbered `user` refers to. */
static void *part(AotImage *image, uint32_t user, uint32_t number, EntitySort sort, Error *err)
{
    return number < user ? aot_image_entity(image, number, sort, err) : refuse(err, DAMAGED);
}

static const TypeList *make_list(AotImage *image, uint32_t number, Error *err)
{
    Type *types[MAX_LIST_TYPES];
    uint32_t count = 0;
    do {
        Entity entity = image->file->tables.entities[number];
        if (entity.kind != ENTITY_LIST || entity.b >= number || count == MAX_LIST_TYPES)
            return refuse(err, DAMAGED);
        if (!(types[count++] = part(image, number, entity.a, SORT_TYPE, err)))
            return NULL;
        number = entity.b;
    } while (number);
    return type_list(types, count);
}

static Field *find_field(Type *owner, Token token, Error *err)
{
    Field *fields;
    uint32_t count;
    if (!type_fields(owner, &fields, &count, err))
        return NULL;
    uint32_t index = count ? token - fields[0].token : 0;
    if (index >= count || fields[index].token != token)
        return refuse(err, DAMAGED);
    return field_load(&fields[index], err) ? &fields[index] : NULL;
}

static Method *find_method(Type *owner, Token token, const TypeList *args, Error *err)
{
    bool exists = owner->module && token_table(token) == TABLE_METHOD_DEF && metadata_has(owner->module->image, token);
    return exists ? method_get(owner, token, args) : refuse(err, DAMAGED);
}

static Method *find_variant(Type *type, uint32_t number, const TypeList *args, Error *err)
{
    Method *method = find_method(type, token_make(TABLE_METHOD_DEF, token_row(number)), args, err);
    uint32_t variant = token_table(number);
    if (!method || variant == VARIANT_DECLARED)
        return method;
    return variant < VARIANT_COUNT && contract->has_runtime_async ? method_variant(method, variant)
                                                                  : refuse(err, DAMAGED);
}

static void *make_entity(AotImage *image, uint32_t number, Error *err)
{
    Entity entity = image->file->tables.entities[number];
    if (entity.kind == ENTITY_LIST)
        return (void *)make_list(image, number, err);
    if (entity.kind == ENTITY_TYPE_DEF) {
        Module *module = entity.a < image->file->tables.header->modules.count ? image->bound[entity.a] : NULL;
        return module ? type_from_token(module, token_make(TABLE_TYPE_DEF, token_row(entity.b)), NULL, err)
                      : refuse(err, "its assembly is not loaded");
    }
    Type *type = part(image, number, entity.a, SORT_TYPE, err);
    const TypeList *args = type && entity.b ? part(image, number, entity.b, SORT_LIST, err) : NULL;
    if (!type || (entity.b && !args))
        return NULL;
    Method *method;
    switch (entity.kind) {
    case ENTITY_INSTANTIATION: return args ? type_instantiate(type, args, err) : refuse(err, DAMAGED);
    case ENTITY_VECTOR: return type_vector_of(type, err);
    case ENTITY_ARRAY: return type_array_of(type, entity.c, err);
    case ENTITY_POINTER: return type_pointer_to(type);
    case ENTITY_BYREF: return type_byref_to(type);
    case ENTITY_FUNCTION_POINTER:
        return type_function_pointer((uint8_t)entity.c, type, args ? args->items : NULL, args ? args->count : 0);
    case ENTITY_METHOD: return find_variant(type, entity.c, args, err);
    case ENTITY_FIELD: return find_field(type, entity.c, err);
    case ENTITY_ARRAY_METHOD:
        method =
            type_is_array(type) ? method_of_array(type, MIN(entity.c % 256, ARRAY_CONSTRUCTOR), entity.c / 256) : NULL;
        return method ? method : refuse(err, DAMAGED);
    default: return refuse(err, DAMAGED);
    }
}

void *aot_image_entity(AotImage *image, uint32_t number, EntitySort sort, Error *err)
{
    const AotTables *tables = &image->file->tables;
    if (!number || number >= tables->header->entities.count || aot_entity_sort(&tables->entities[number]) != sort)
        return refuse(err, DAMAGED);
    void *thing = (void *)(uintptr_t)atomic_load_explicit(&image->resolved[number], memory_order_acquire);
    if (!thing && (thing = make_entity(image, number, err)))
        atomic_store_explicit(&image->resolved[number], (uint32_t)(uintptr_t)thing, memory_order_release);
    return thing;
}

/* An entity refers only to earlier ones, so the chunks up to the method's last cover all that it can reach. */
static bool check_entities(AotFile *file, const AotMethod *method)
{
    uint32_t chunk = atomic_load_explicit(&file->sound_chunks, memory_order_relaxed), last = 0;
    if (chunk == file->tables.header->sums.count)
        return true;
    const uint32_t *symbols = aot_method_words(&file->tables, method)->symbols;
    for (uint32_t i = 0; i < method->cell_count; i++)
        if (cell_subject(cell_symbol_kind(symbols[i])) != SUBJECT_NUMBER)
            last = MAX(last, cell_symbol_number(symbols[i]));
    for (; chunk <= last / ENTITIES_PER_CHUNK; chunk++) {
        if (!aot_chunk_is_sound(&file->tables, chunk))
            return false;
        atomic_store_explicit(&file->sound_chunks, chunk + 1, memory_order_relaxed);
    }
    return true;
}

/* ---- Methods ---- */

/* Where the links lead has been checked for the whole snapshot at once. */
static bool wake_links(AotImage *image, const AotMethod *method, const AotKey *key, Error *err)
{
    const AotTables *tables = &image->file->tables;
    const uint32_t *links = aot_method_links(tables, method);
    bool is_linked = link_roots(image, links, key, err);
    for (uint32_t i = 0; is_linked && i < method->link_count; i++)
        is_linked = assembly_wake(image->bound[tables->links[links[i]].to], err);
    return is_linked;
}

bool aot_image_link(AotImage *image, const AotMethod *method, const AotKey *key, Error *err)
{
    const AotTables *tables = &image->file->tables;
    if (image->file->is_kept)
        return wake_links(image, method, key, err);
    if (!aot_method_is_sound(tables, (uint32_t)(method - tables->methods)) || !check_entities(image->file, method) ||
        method->link_count < key->module_count)
        return refuse(err, DAMAGED);
    if (!aot_method_suits_processor(tables, method))
        return error_set(err, ERR_NOT_SUPPORTED, "it is for a processor with other features");
    const uint32_t *links = aot_method_links(tables, method);
    bool is_linked = link_roots(image, links, key, err);
    for (uint32_t i = key->module_count; is_linked && i < method->link_count; i++)
        is_linked = follow_link(image, links[i], err);
    return is_linked;
}

/* The unwinder reads these cells without resolving them. They come last. */
static bool resolve_caught_types(AotImage *image, uintptr_t *cells, uint32_t count, Error *err)
{
    for (uint32_t i = count; i && cell_symbol_kind(cells_symbol(cells, i - 1)) == CELL_CAUGHT_TYPE; i--) {
        Type *type = aot_image_entity(image, cell_symbol_number(cells_symbol(cells, i - 1)), SORT_TYPE, err);
        if (!type || !type_prepare(type, err))
            return false;
        cells[i - 1] = (uintptr_t)type;
    }
    return true;
}

const Code *aot_image_instantiate(AotImage *image, const AotMethod *method, uintptr_t **cells, Error *err)
{
    const AotTables *tables = &image->file->tables;
    const uint32_t *symbols = aot_method_words(tables, method)->symbols, *offsets = symbols + method->cell_count;
    CellShape shape = {method->cell_count, method->variable_count, method->has_loops, method->counter_count};
    *cells = cells_from_image(image, symbols, shape);
    if (!resolve_caught_types(image, *cells, shape.cell_count, err)) {
        cells_free(*cells);
        return NULL;
    }
    if (method->variable_count)
        memcpy(cells_variable_offsets(*cells), offsets, method->variable_count * sizeof *offsets);
    return (const Code *)aot_method_block(tables, (uint32_t)(method - tables->methods)).data;
}
