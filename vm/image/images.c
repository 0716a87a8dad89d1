/* vm/image/images.c - where images are kept, and which are used. */
#include "vm/image/images.h"

#include "loader/image.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/table.h"
#include "vm/image/image.h"
#include "vm/image/writer.h"

enum { LIBRARY, PROGRAM, IMAGE_COUNT };

static struct {
    AotImage *image;
    const char *path;
    bool is_used;
    _Atomic bool has_complained;
} images[IMAGE_COUNT];

static struct {
    Lock lock;
    Arena arena;
    VECTOR(Method *) methods; /* in the order of their first calls, which keeps those of start-up together */
    const char *path;
} making = {.lock = LOCK_INIT(RANK_IMAGE_METHODS)};

static const char *chosen_library_image;

void aot_use_library_image(const char *path)
{
    chosen_library_image = path;
}

static const char *library_image_path(void)
{
    if (chosen_library_image)
        return chosen_library_image;
    SCOPED_ARENA(arena);
    return permanent_string(ARENA_JOIN(&arena, path_folder(&arena, image_path(corelib->image)), LIBRARY_IMAGE_NAME));
}

/* One for each place that a program is in, so that a rebuilt program's image replaces the old. NULL without a home. */
static const char *program_image_path(const Module *program)
{
    SCOPED_ARENA(arena);
    const char *cache = path_of_cache(&arena), *place = image_path(program->image);
    if (!cache)
        return NULL;
    Text text = {0};
    text_format(&text, "%s%.100s-%08x-%s.image", cache, path_file_name(place), hash_string(place), TARGET_NAME);
    const char *path = permanent_string(text_string(&text));
    text_free(&text);
    return path;
}

static void open_image(uint32_t which, const char *path)
{
    Error err;
    AotImage *image = path ? aot_image_open(path, &err) : NULL;
    if (image && which == PROGRAM && !aot_image_fits_program(image, &err)) {
        aot_image_close(image);
        image = NULL;
    }
    if (path && !image && err.kind != ERR_FILE_NOT_FOUND)
        RAISE(image_ignored, path, err.message);
    images[which].image = image;
    images[which].path = path;
}

void aot_preload(void)
{
    open_image(LIBRARY, library_image_path());
    if (images[LIBRARY].image)
        aot_image_preload(images[LIBRARY].image);
}

bool aot_pack_library(AotSelection selection, Text *file)
{
    Error ignored;
    AotImage *image = options.no_images ? NULL : aot_image_open(library_image_path(), &ignored);
    bool is_packed = image && aot_copy(aot_image_tables(image), selection, file, &ignored);
    if (image)
        aot_image_close(image);
    return is_packed;
}

void aot_open(const Module *program)
{
    if (!program)
        options.make_image = MAKE_NO_IMAGE;
    if (options.make_image)
        making.path = options.make_image == MAKE_LIBRARY_IMAGE ? library_image_path() : program_image_path(program);
    if (options.no_images || options.make_image == MAKE_LIBRARY_IMAGE || !options_allow_images())
        return;
    if (!images[LIBRARY].path)
        open_image(LIBRARY, library_image_path());
    if (program && !options.make_image)
        open_image(PROGRAM, program_image_path(program));
    for (uint32_t i = 0; i < IMAGE_COUNT; i++) {
        images[i].is_used = images[i].image;
        if (images[i].is_used)
            code_add_span(aot_image_code(images[i].image));
    }
}

const Code *aot_find_code(Method *method, uintptr_t **cells, bool *threw)
{
    *threw = false;
    uint64_t key = images[LIBRARY].is_used || images[PROGRAM].is_used ? aot_method_key(method) : 0;
    for (uint32_t i = 0; key && i < IMAGE_COUNT && !*threw; i++) {
        const AotMethod *found = images[i].is_used ? aot_image_find(images[i].image, key) : NULL;
        if (!found)
            continue;
        Error err;
        const Code *code = aot_image_link(images[i].image, found, cells, &err);
        if (code) {
            RAISE(image_method_loaded, method);
            return code;
        }
        *threw = err.kind == ERR_PENDING;
        if (!*threw && !atomic_exchange(&images[i].has_complained, true))
            RAISE(image_ignored, images[i].path, err.message);
    }
    return NULL;
}

void aot_note_compiled(Method *method)
{
    if (!options.make_image || !aot_method_key(method))
        return;
    lock_acquire(&making.lock);
    VECTOR_PUSH(&making.arena, making.methods, method);
    lock_release(&making.lock);
}

bool aot_finish(ImageCompiler *compile)
{
    if (!options.make_image)
        return true;
    if (!making.path) {
        print_error("there is no cache folder for the native image; set XDG_CACHE_HOME or HOME");
        return false;
    }
    /* Other threads may still add to the list, but a list that grows leaves its old items where they are. */
    lock_acquire(&making.lock);
    Method *const *methods = making.methods.items;
    uint32_t count = making.methods.count;
    lock_release(&making.lock);
    Error err;
    if (aot_write(making.path, compile, methods, count, options.make_image == MAKE_LIBRARY_IMAGE, &err))
        return true;
    print_error("%s: %s; the native image was not written", making.path, err.message);
    return false;
}
