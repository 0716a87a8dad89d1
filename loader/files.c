/* A bundle is a run of files. Each has three 32-bit sizes (of its name with the terminator, of its contents, and of
 * those deflated), then its name, then its contents in zlib's format, which has a checksum. A stored file has 0 for
 * the third size, more zeros after its name, and then its contents as they are. */
#include "loader/files.h"

#include "vm/base/lock.h"
#include "vm/base/path.h"
#include "vm/base/reader.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

typedef struct {
    const char *name;
    uint32_t size_bytes;
    Bytes deflated;
    const uint8_t *stored; /* or NULL */
    void *library;         /* once it is loaded as one */
} PackedFile;

static struct {
    Arena arena;
    const char *folder;
    VECTOR(PackedFile) files;
    bool is_single_file;
    _Atomic bool were_missed;
} mounted;

void bundle_add(Text *bundle, const char *name, Bytes contents)
{
    uLongf deflated_bytes = compressBound(contents.size);
    Bytef *deflated = checked_malloc(deflated_bytes);
    if (compress2(deflated, &deflated_bytes, contents.data, contents.size, Z_DEFAULT_COMPRESSION) != Z_OK)
        fatal("out of memory");
    uint32_t sizes[] = {(uint32_t)strlen(name) + 1, contents.size, (uint32_t)deflated_bytes};
    text_add_bytes(bundle, (const char *)sizes, sizeof sizes);
    text_add_bytes(bundle, name, sizes[0]);
    text_add_bytes(bundle, (const char *)deflated, deflated_bytes);
    free(deflated);
}

void bundle_store(Text *bundle, const char *name, Bytes contents)
{
    static const char zeros[BUNDLE_ALIGNMENT];
    uint32_t sizes[] = {0, contents.size, 0};
    size_t zero_count = BUNDLE_ALIGNMENT - (bundle->length + sizeof sizes + strlen(name)) % BUNDLE_ALIGNMENT;
    sizes[0] = (uint32_t)(strlen(name) + zero_count);
    text_add_bytes(bundle, (const char *)sizes, sizeof sizes);
    text_add(bundle, name);
    text_add_bytes(bundle, zeros, zero_count);
    text_add_bytes(bundle, (const char *)contents.data, contents.size);
}

const char *files_mount(Bytes bundle, const char *folder)
{
    mounted.files.count = 0;
    mounted.is_single_file = false;
    for (Reader r = reader_of(bundle); reader_left(&r) > 0;) {
        PackedFile file = {0};
        uint32_t name_bytes = read_u32(&r);
        file.size_bytes = read_u32(&r);
        file.deflated.size = read_u32(&r);
        file.name = (const char *)read_bytes(&r, name_bytes);
        file.deflated.data = read_bytes(&r, file.deflated.size);
        file.stored = file.deflated.size ? NULL : read_bytes(&r, file.size_bytes);
        if (r.overrun || !memchr(file.name, 0, name_bytes))
            return NULL;
        VECTOR_PUSH(&mounted.arena, mounted.files, file);
    }
    mounted.folder = folder;
    return mounted.files.count > 0 ? mounted.files.items[0].name : NULL;
}

void files_mount_single_file(const BundledFile *files, uint32_t count, const char *folder)
{
    mounted.files.count = 0;
    for (const BundledFile *file = files; count > 0; file++, count--)
        VECTOR_PUSH(&mounted.arena, mounted.files,
                    (PackedFile){.name = file->name,
                                 .size_bytes = file->size_bytes,
                                 .deflated = file->is_deflated ? file->contents : (Bytes){0},
                                 .stored = file->is_deflated ? NULL : file->contents.data});
    mounted.is_single_file = true;
    mounted.folder = folder;
}

bool files_are_single_file(void)
{
    return mounted.folder && mounted.is_single_file;
}

/* Without regard to case, as assemblies' names are. */
static PackedFile *find(const char *path)
{
    if (LIKELY(!mounted.folder) || strncmp(path, mounted.folder, strlen(mounted.folder)) != 0)
        return NULL;
    for (uint32_t i = 0; i < mounted.files.count; i++)
        if (strcasecmp(mounted.files.items[i].name, path + strlen(mounted.folder)) == 0)
            return &mounted.files.items[i];
    return NULL;
}

bool files_is_packed(const char *path)
{
    return find(path) != NULL;
}

bool files_exists(const char *path)
{
    return find(path) || path_is_file(path);
}

void files_note_question(const char *path)
{
    if (find(path) && !mounted.is_single_file)
        mounted.were_missed = true;
}

bool files_were_missed(void)
{
    return mounted.were_missed;
}

Bytes files_find_stored(const char *path)
{
    const PackedFile *file = find(path);
    return file && file->stored ? (Bytes){file->stored, file->size_bytes} : (Bytes){0};
}

/* A single-file program's data has no zlib header or checksum around it. */
static bool inflate_file(const PackedFile *file, uint8_t *data)
{
    z_stream stream = {.next_in = (Bytef *)file->deflated.data,
                       .avail_in = file->deflated.size,
                       .next_out = data,
                       .avail_out = file->size_bytes};
    if (inflateInit2(&stream, mounted.is_single_file ? -MAX_WBITS : MAX_WBITS) != Z_OK)
        fatal("out of memory");
    bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    inflateEnd(&stream);
    return is_whole;
}

/* The result is a copy, for os_unmap. */
static int unpack(const PackedFile *file, Bytes *contents)
{
    *contents = (Bytes){0};
    if (file->size_bytes == 0)
        return 0;
    uint8_t *data = os_map_zeroed(file->size_bytes);
    if (!data)
        return ENOMEM;
    if (file->stored) {
        memcpy(data, file->stored, file->size_bytes);
    } else if (!inflate_file(file, data)) {
        os_unmap(data, file->size_bytes);
        return EIO;
    }
    mprotect(data, file->size_bytes, PROT_READ);
    *contents = (Bytes){data, file->size_bytes};
    return 0;
}

/* A stored file is used where it lies, if it is aligned, so that its pages are read on demand and shared. */
int files_map(const char *path, Bytes *contents)
{
    const PackedFile *file = find(path);
    if (!file)
        return os_map_file(path, contents);
    if (!file->stored || (uintptr_t)file->stored % BUNDLE_ALIGNMENT != 0)
        return unpack(file, contents);
    *contents = (Bytes){file->stored, file->size_bytes};
    return 0;
}

void files_unmap(Bytes contents)
{
    for (uint32_t i = 0; i < mounted.files.count; i++)
        if (mounted.files.items[i].stored == contents.data)
            return;
    os_unmap(contents.data, contents.size);
}

static int extract(Arena *arena, const PackedFile *file)
{
    struct stat status;
    const char *path = ARENA_JOIN(arena, mounted.folder, file->name);
    if (stat(path, &status) == 0 && status.st_size == (int64_t)file->size_bytes)
        return 0;
    Bytes contents = {0};
    int failure = path_make_folders(path_folder(arena, path));
    failure = failure ? failure : unpack(file, &contents);
    failure = failure ? failure : os_replace_file(path, contents.data, contents.size, 0644);
    os_unmap(contents.data, contents.size);
    return failure;
}

int files_extract(void)
{
    SCOPED_ARENA(arena);
    int failure = 0;
    for (uint32_t i = 0; i < mounted.files.count && !failure; i++)
        failure = extract(&arena, &mounted.files.items[i]);
    mounted.folder = NULL;
    return failure;
}

/* The dynamic linker takes only a path. A file with no name has one under /proc; without that, a temporary file serves
 * for a moment. The linker would take a later library with the same path for this one, and descriptors' numbers are
 * reused, so each load spells the path in a new way. The caller holds the lock. */
static void *load_library(Bytes contents, int flags)
{
    static uint32_t load_count;
    Text path = {0};
    bool is_nameless = access("/proc/self/fd", X_OK) == 0;
    if (!is_nameless)
        text_format(&path, "%s/clivm-XXXXXX", os_temporary_folder());
    int file = is_nameless ? os_open_scratch_file("clivm-library") : mkostemp(path.data, O_CLOEXEC);
    if (is_nameless) {
        text_add(&path, "/proc/self/fd/");
        for (uint32_t bits = ++load_count; bits; bits /= 2)
            text_add(&path, bits % 2 ? "./" : ".//");
        text_format(&path, "%d", file);
    }
    if (file >= 0)
        os_write_all(file, contents.data, contents.size); /* dlopen explains a failure */
    void *library = dlopen(path.data, flags | RTLD_NODELETE);
    if (file >= 0 && !is_nameless)
        unlink(path.data);
    if (file >= 0)
        close(file);
    text_free(&path);
    return library;
}

void *files_open_library(const char *path, int flags)
{
    static Lock lock = LOCK_INIT(RANK_PACKED_LIBRARIES);
    static __thread uint32_t depth; /* a library's constructor may load another */
    PackedFile *file = find(path);
    if (!file)
        return dlopen(path, flags);
    if (depth++ == 0)
        lock_acquire(&lock);
    if (!file->library) {
        Bytes contents;
        unpack(file, &contents); /* a damaged one is empty, which dlopen refuses */
        file->library = load_library(contents, flags);
        os_unmap(contents.data, contents.size);
    }
    void *library = file->library;
    if (--depth == 0)
        lock_release(&lock);
    return library;
}
