/* vm/image/images.c - where images are kept, and which are used. */
#include "vm/image/images.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/arch.h"
#include "loader/image.h"
#include "vm/base/events.h"
#include "vm/base/keep.h"
#include "vm/base/lock.h"
#include "vm/base/memo.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/table.h"
#include "vm/base/user_cache.h"
#include "vm/base/zone.h"
#include "vm/binder/assembly.h"
#include "vm/image/units.h"

static struct {
    Lock lock; /* of the opening of a unit's files, and of each context's list of images */
    bool are_used, reads_cache;
    const char *library_path;
    AotFile *snapshot, *program;
} images = {.lock = LOCK_INIT(RANK_IMAGE_FILES)};

static struct {
    Lock lock;
    Arena arena;
    VECTOR(Method *) methods; /* in the order of their first calls, which keeps those of start-up together */
    uint32_t count_before_exit;
    const char *path;
} making = {.lock = LOCK_INIT(RANK_IMAGE_METHODS)};

/* ---- Places ---- */

void aot_use_library_image(const char *path)
{
    images.library_path = path;
}

const char *aot_library_image_path(void)
{
    SCOPED_ARENA(arena);
    if (!images.library_path)
        images.library_path =
            permanent_string(ARENA_JOIN(&arena, path_folder(&arena, image_path(corelib->image)), LIBRARY_IMAGE_NAME));
    return images.library_path;
}

/* NULL for a unit that is no framework. */
static const char *installed_image_path(Arena *arena, const Unit *unit)
{
    if (unit == unit_of(corelib))
        return aot_library_image_path();
    return unit->framework
               ? ARENA_JOIN(arena, path_folder(arena, aot_library_image_path()), "library-", unit->framework, ".image")
               : NULL;
}

/* One for each place that a program is in, so that a rebuilt program's image replaces the old. */
static const char *program_image_path(const char *cache, const Module *program)
{
    const char *place = image_path(program->image);
    Text text = {0};
    text_format(&text, "%s%.100s-%08x-%s.image", cache, path_file_name(place), hash_string(place), TARGET_NAME);
    const char *path = permanent_string(text_string(&text));
    text_free(&text);
    return path;
}

/* ---- Opening ---- */

static AotFile *open_file(const char *path, AotTrust trust)
{
    Error err;
    AotFile *file = path ? aot_file_open(path, trust, &err) : NULL;
    if (path && !file && (err.kind != ERR_FILE_NOT_FOUND || path == options.image))
        RAISE(image_ignored, permanent_string(path), err.message);
    return file;
}

static const Unit *open_unit(Module *module)
{
    Unit *unit = unit_of(module);
    if (atomic_load_explicit(&unit->is_open, memory_order_acquire))
        return unit;
    SCOPED_ARENA(arena);
    const char *installed = installed_image_path(&arena, unit);
    bool is_being_made = options.make_image == MAKE_LIBRARY_IMAGE && installed && string_equals(installed, making.path);
    lock_acquire(&images.lock);
    if (!unit->is_open) {
        unit->installed = is_being_made ? NULL : open_file(installed, FILE_GIVEN);
        unit->cached =
            images.reads_cache ? open_file(ARENA_JOIN(&arena, units_folder(), unit->name), FILE_CACHED) : NULL;
        unit->is_open = true;
    }
    lock_release(&images.lock);
    return unit;
}

/* The file that --image names is deployed with the program, and may belong to whoever installed that. */
static AotFile *open_named_image(const Module *program)
{
    struct stat image, assembly;
    if (stat(options.image, &image) == 0) {
        bool is_owned =
            image.st_uid == geteuid() || image.st_uid == 0 ||
            (program && program->path && stat(program->path, &assembly) == 0 && assembly.st_uid == image.st_uid);
        if (!is_owned || image.st_mode & S_IWOTH) {
            RAISE(image_ignored, options.image, user_cache_explain(EPERM));
            return NULL;
        }
    }
    return open_file(options.image, FILE_GIVEN);
}

static bool may_read(const char *cache, const char *folder)
{
    int failure = cache && folder ? user_cache_check_folder(cache, folder) : ENOENT;
    if (failure == EPERM)
        RAISE(image_ignored, permanent_string(folder), user_cache_explain(failure));
    return !failure;
}

/* Its methods are missed by their keys if the program has another MVID, and nothing else would say so. */
static void check_program_image(AotFile *file, const Module *program)
{
    for (uint32_t i = 0; file && program && i < file->tables.header->modules.count; i++) {
        if (string_equals(aot_module_name(&file->tables, i), program->name) &&
            !aot_file_matches(file, i, program->image, true)) {
            SCOPED_ARENA(arena);
            file->has_complained = true;
            RAISE(image_ignored, file->path, ARENA_JOIN(&arena, program->name, " has changed"));
        }
    }
}

static const char *choose_image_to_make(const char *cache, const Module *program)
{
    if (options.image)
        return path_absolute(&making.arena, options.image); /* the program may change its folder */
    if (options.make_image == MAKE_LIBRARY_IMAGE)
        return aot_library_image_path();
    return cache ? program_image_path(cache, program) : NULL;
}

void aot_use_snapshot(AotFile *file)
{
    images.snapshot = file;
    file->is_running = true;
}

void aot_open(const Module *program)
{
    SCOPED_ARENA(arena);
    const char *cache = user_cache_folder(&arena);
    if (!program)
        options.make_image = MAKE_NO_IMAGE;
    if (options.make_image)
        making.path = choose_image_to_make(cache, program);
    images.are_used = !options.no_images && options_allow_images();
    aot_library_image_path();
    if (!images.are_used || options.make_image) /* an image that is made must have all that is not installed */
        return;
    units_choose_folder(cache);
    images.reads_cache = images.snapshot || may_read(cache, units_folder());
    if (options.image)
        images.program = open_named_image(program);
    else if (program && (images.reads_cache || may_read(cache, cache)))
        images.program = open_file(program_image_path(cache, program), FILE_CACHED);
    check_program_image(images.program, program);
}

AotFile *aot_program_file(void)
{
    return images.program;
}

void aot_open_for_filling(void)
{
    images.are_used = images.reads_cache = true;
}

bool aot_visit_files(Module *module, bool (*visit)(AotFile *file, void *data), void *data)
{
    const Unit *unit = open_unit(module);
    return (unit->installed && visit(unit->installed, data)) || (unit->cached && visit(unit->cached, data)) ||
           (module == corelib && images.program && visit(images.program, data));
}

/* ---- Finding ---- */

/* The images through which one load context sees files. It lies beside the context. */
typedef struct ImageList {
    struct ImageList *next;
    AotImage *image;
} ImageList;

/* NULL if there is no room in a collectible context. */
static AotImage *image_for_context(AotFile *file, LoadContext *context)
{
    static Memo lists;
    ImageList *head = memo_get(&lists, context);
    for (const ImageList *item = head; item && (item = __atomic_load_n(&item->next, __ATOMIC_ACQUIRE));)
        if (aot_image_file(item->image) == file)
            return item->image;
    Error ignored;
    if (!has_room_beside(context, file->tables.header->entities.count * sizeof(uint32_t), &ignored))
        return NULL;
    head = head ? head : memo_put(&lists, context, NEW_BESIDE(context, ImageList));
    ImageList *item = NEW_BESIDE(context, ImageList);
    item->image = aot_image_new(file, context);
    lock_acquire(&images.lock);
    item->next = head->next;
    __atomic_store_n(&head->next, item, __ATOMIC_RELEASE);
    lock_release(&images.lock);
    return item->image;
}

typedef struct {
    const AotKey *key;
    const Module *scope;
    AotFind *find;
    Error *err;
} Search;

/* Returns true if the search is over. */
static bool search_file(AotFile *file, void *data)
{
    Search *search = data;
    bool has_failed = false;
    for (const AotMethod *method = NULL; (method = aot_file_find(file, search->key->hash, method));) {
        if (method->block == NO_BLOCK) {
            search->find->is_absent = true;
            continue;
        }
        AotImage *image = search->scope ? image_for_context(file, search->scope->context) : file->image;
        if (!image)
            return false;
        if (aot_image_link(image, method, search->key, search->err)) {
            *search->find = (AotFind){image, method, search->find->is_absent};
            return true;
        }
        if (search->err->kind == ERR_PENDING)
            return true;
        has_failed = search->err->kind != ERR_NOT_SUPPORTED;
    }
    if (has_failed && !atomic_exchange(&file->has_complained, true))
        RAISE(image_ignored, file->path, search->err->message);
    return false;
}

static bool search_files(Search *search)
{
    const AotKey *key = search->key;
    if (images.snapshot && !search->scope && search_file(images.snapshot, search))
        return true;
    /* CoreLib's unit has no method of an assembly that has a unit of its own. But where CoreLib is no framework's, as
     * in a packed program, the image beside it is for all the assemblies there. */
    bool is_core = true;
    for (uint32_t i = 0; i < key->module_count; i++) {
        if (unit_of(key->modules[i]) == unit_of(corelib))
            continue;
        is_core = false;
        if (aot_visit_files(key->modules[i], search_file, search))
            return true;
    }
    if (is_core || !unit_of(corelib)->framework)
        return aot_visit_files(corelib, search_file, search);
    return images.program && search_file(images.program, search);
}

bool aot_find(const AotKey *key, AotFind *find, Error *err)
{
    *find = (AotFind){0};
    return !search_files(&(Search){key, unit_scope(key), find, err}) || find->method;
}

static bool start_running(AotFile *file)
{
    if (atomic_load_explicit(&file->is_running, memory_order_acquire))
        return true;
    lock_acquire(&images.lock);
    file->is_running = file->is_running || code_add_span(aot_file_code(file));
    lock_release(&images.lock);
    return file->is_running;
}

/* The code cache frees the cells of the code that it holds. */
static void free_cells(void *method)
{
    cells_free(((Method *)method)->cells);
    ((Method *)method)->cells = NULL;
}

/* A cell holds only a literal that is interned for good, whereas a collectible assembly's must go when it does. */
static bool would_keep_literal(const Method *method, const AotFile *file, const AotMethod *row)
{
    const uint32_t *symbols = aot_method_words(&file->tables, row)->symbols;
    for (uint32_t i = 0; is_in_zone(method_module(method)) && i < row->cell_count; i++)
        if (cell_symbol_kind(symbols[i]) == CELL_STRING && cell_symbol_number(symbols[i]))
            return true;
    return false;
}

static bool has_cells(const AotMethod *method)
{
    return method->cell_count || method->variable_count || method->counter_count || method->has_loops;
}

const Code *aot_find_code(Method *method, uintptr_t **cells, bool *threw)
{
    AotKey key;
    AotFind find;
    Error err;
    *threw = false;
    if (!images.are_used || !aot_method_key(method, &key))
        return NULL;
    for (uint32_t i = 0; i < key.module_count; i++)
        assembly_wake(key.modules[i], &err);
    *threw = !aot_find(&key, &find, &err);
    AotFile *file = find.method ? (AotFile *)aot_image_file(find.image) : NULL;
    if (!file || would_keep_literal(method, file, find.method) || !start_running(file)) {
        RAISE(image_method_missed, method, find.is_absent || file);
        return NULL;
    }
    if (file->is_kept && (method->cells ? keep_has(method->cells) : !has_cells(find.method))) {
        *cells = method->cells;
        if (method->code == arch_compile_stub) /* and so it was not counted with its group */
            RAISE(snapshot_methods_installed, 1, 0);
        return (const Code *)aot_method_block(&file->tables, (uint32_t)(find.method - file->tables.methods)).data;
    }
    const Code *code = aot_image_instantiate(find.image, find.method, cells, &err);
    *threw = !code && err.kind == ERR_PENDING;
    if (code) {
        zone_on_free(method, free_cells);
        RAISE(image_method_loaded, method, find.is_absent || file->is_kept);
    }
    return code;
}

/* ---- Making ---- */

void aot_note_compiled(Method *method)
{
    AotKey key;
    if (!options.make_image || is_in_zone(method) || !aot_method_key(method, &key))
        return;
    lock_acquire(&making.lock);
    VECTOR_PUSH(&making.arena, making.methods, method);
    lock_release(&making.lock);
}

void aot_note_exit(void)
{
    lock_acquire(&making.lock);
    making.count_before_exit = making.methods.count;
    lock_release(&making.lock);
}

/* A framework's image is searched only for methods that name one of its assemblies, and CoreLib's for the rest. */
static bool belongs_in_library_image(const Method *method)
{
    SCOPED_ARENA(arena);
    AotKey key;
    const char *path = aot_method_key(method, &key) ? installed_image_path(&arena, unit_for_key(&key)) : NULL;
    return path && string_equals(path_file_name(path), path_file_name(making.path));
}

static bool provide_folder(Error *err)
{
    SCOPED_ARENA(arena);
    const char *folder = path_folder(&arena, making.path);
    bool is_cached = !options.image && options.make_image == MAKE_PROGRAM_IMAGE;
    int failure = is_cached ? user_cache_make_folder(folder, folder) : path_make_folders(folder);
    return !failure || error_set(err, ERR_FILE_LOAD, "%s", user_cache_explain(failure));
}

bool aot_finish(ImageCompiler *compile)
{
    if (!options.make_image)
        return true;
    if (!making.path) {
        print_error("there is no cache folder for the native image; set XDG_CACHE_HOME or HOME, or give --image");
        return false;
    }
    /* Other threads may still add to the list, but a list that grows leaves its old items where they are. */
    lock_acquire(&making.lock);
    Method *const *methods = making.methods.items;
    uint32_t count = making.methods.count, first = making.count_before_exit;
    lock_release(&making.lock);

    bool is_library = options.make_image == MAKE_LIBRARY_IMAGE;
    AotWriter writer;
    AddressMap seen = {0}; /* a method that was pitched is compiled again */
    aot_writer_start(&writer, is_library ? FOR_LIBRARY : FOR_PROGRAM);
    for (uint32_t i = 0; i < count; i++) {
        Method *method = methods[(first + i) % count];
        if (!(*address_map_at(&seen, method))++ && (!is_library || belongs_in_library_image(method)))
            aot_writer_compile(&writer, method, compile);
    }
    Error err;
    bool is_written = provide_folder(&err) && aot_save(&writer.namer.builder, making.path, 0644, &err);
    address_map_free(&seen);
    aot_writer_free(&writer);
    if (!is_written)
        print_error("%s: %s; the native image was not written", making.path, err.message);
    return is_written;
}
