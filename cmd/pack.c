/* cmd/pack.c - --pack: one executable, made of clivm's own segments and a bundle of the files that a program can reach.
 *
 * An assembly is reached through a reference to it or to one of its types. A facade's forwarders count only where a
 * type is looked up through them: following them all would pack nearly the whole library. */
#include "cmd/modes.h"
#include "cmd/pack_image.h"
#include "cmd/packed.h"
#include "cmd/program.h"
#include "loader/files.h"
#include "loader/json.h"
#include "loader/strip.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/binder/host.h"
#include "vm/image/images.h"

#include <dirent.h>
#include <link.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <zlib.h>

/* ---- Choosing the files ---- */

typedef struct {
    const char *name;
    Image *image; /* NULL if the program has no such assembly, which it may well never miss */
} Reached;

typedef struct {
    Arena arena;
    VECTOR(Reached) assemblies;
    PathList libraries;
    Text bundle;
    bool extracts;
} Pack;

static const Reached *find_reached(const Pack *pack, const char *name)
{
    for (uint32_t i = 0; i < pack->assemblies.count; i++)
        if (strcasecmp(pack->assemblies.items[i].name, name) == 0)
            return &pack->assemblies.items[i];
    return NULL;
}

static Image *reach_assembly(Pack *pack, const char *name)
{
    const Reached *known = find_reached(pack, name);
    if (known)
        return known->image;
    Error ignored;
    Image *image = host_open_assembly(name, "", &ignored);
    VECTOR_PUSH(&pack->arena, pack->assemblies, (Reached){name, image});
    return image;
}

static Image *reach_reference(Pack *pack, const Image *image, Token scope)
{
    bool is_assembly = token_table(scope) == TABLE_ASSEMBLY_REF;
    return is_assembly ? reach_assembly(pack, metadata_string(image, scope, ASSEMBLY_REF_NAME)) : NULL;
}

static void reach_type(Pack *pack, const Image *image, Token type_ref)
{
    enum { MAX_FORWARDS = 64 };
    TypeName name = metadata_type_name(image, type_ref);
    Token scope = metadata_token(image, type_ref, TYPE_REF_SCOPE);
    for (uint32_t forwards = 0; forwards < MAX_FORWARDS && (image = reach_reference(pack, image, scope)); forwards++)
        scope =
            metadata_token(image, metadata_find_type(image, name.name_space, name.name), EXPORTED_TYPE_IMPLEMENTATION);
}

static bool is_forwarded_to(const Image *image, Token assembly_ref)
{
    for (Token row = token_make(TABLE_EXPORTED_TYPE, 1); metadata_has(image, row); row++)
        if (metadata_token(image, row, EXPORTED_TYPE_IMPLEMENTATION) == assembly_ref)
            return true;
    return false;
}

/* One that the program and its frameworks do not bring is left to the system. */
static bool reach_library(Pack *pack, const char *name)
{
    static const char *const forms[][2] = {{"", ".so"}, {"lib", ".so"}, {"", ""}, {"lib", ""}};
    if (string_equals(name, "libhostpolicy") || strchr(name, '/'))
        return false;
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        for (const char *const *folder = host_native_folders(); *folder; folder++) {
            const char *path = ARENA_JOIN(&pack->arena, *folder, forms[form][0], name, forms[form][1]);
            if (!path_is_file(path))
                continue;
            for (uint32_t i = 0; i < pack->libraries.count; i++)
                if (string_equals(pack->libraries.items[i], path))
                    return true;
            VECTOR_PUSH(&pack->arena, pack->libraries, path);
            return true;
        }
    }
    return false;
}

static void reach_from(Pack *pack, const Image *image)
{
    for (Token row = token_make(TABLE_TYPE_REF, 1); metadata_has(image, row); row++)
        reach_type(pack, image, row);
    for (Token row = token_make(TABLE_ASSEMBLY_REF, 1); metadata_has(image, row); row++)
        if (!is_forwarded_to(image, row))
            reach_reference(pack, image, row);
    for (Token row = token_make(TABLE_MODULE_REF, 1); metadata_has(image, row); row++)
        reach_library(pack, metadata_string(image, row, MODULE_REF_NAME));
}

/* All that deps.json lists is packed, since programs often load their packages by name. */
static bool reach_all(Pack *pack, Module *app, const char *extra_names)
{
    VECTOR_PUSH(&pack->arena, pack->assemblies, (Reached){app->name, app->image});
    VECTOR_PUSH(&pack->arena, pack->assemblies, (Reached){corelib->name, corelib->image});
    const PathList *listed = &host_setup().deps->assemblies;
    bool is_self_contained = host_is_framework_file(app->path);
    for (uint32_t i = 0; i < listed->count && !is_self_contained; i++) {
        const char *file = path_file_name(listed->items[i]);
        reach_assembly(pack, arena_substring(&pack->arena, file, path_stem_length(file)));
    }
    char *names = arena_string(&pack->arena, extra_names ? extra_names : ""), *rest = NULL;
    for (const char *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        if (!reach_assembly(pack, name) && !reach_library(pack, name)) {
            print_error("%s: the program has no such assembly or native library; give --pack-with names, not paths",
                        name);
            return false;
        }
    }
    for (uint32_t i = 0; i < pack->assemblies.count; i++)
        if (pack->assemblies.items[i].image)
            reach_from(pack, pack->assemblies.items[i].image);
    return true;
}

/* ---- Writing them ---- */

/* Does nothing if there is no such file. */
static void add_file(Pack *pack, const char *name, const char *path)
{
    Bytes contents;
    if (os_map_file(path, &contents) == 0)
        bundle_add(&pack->bundle, name, contents);
    os_unmap(contents.data, contents.size);
}

static void add_satellites(Pack *pack, const char *folder, const char *assembly_name)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] == '.' || entry->d_type == DT_REG)
            continue;
        const char *name = ARENA_JOIN(&pack->arena, entry->d_name, "/", assembly_name, ".resources.dll");
        add_file(pack, name, ARENA_JOIN(&pack->arena, folder, name));
    }
    closedir(listing);
}

static void add_assembly(Pack *pack, const Reached *assembly, const char *app_folder)
{
    const Image *image = assembly->image;
    Text stripped = {0};
    Error ignored;
    bool is_stripped = image_kind(image).is_ready_to_run && strip_image(image, &stripped, &ignored);
    bundle_add(&pack->bundle, ARENA_JOIN(&pack->arena, assembly->name, ".dll"),
               is_stripped ? (Bytes){(const uint8_t *)stripped.data, (uint32_t)stripped.length} : image_file(image));
    text_free(&stripped);

    const char *symbols = ARENA_JOIN(&pack->arena, assembly->name, ".pdb");
    add_file(pack, symbols, ARENA_JOIN(&pack->arena, path_folder(&pack->arena, image_path(image)), symbols));
    add_satellites(pack, app_folder, assembly->name);
}

/* The properties of the program and its frameworks, as one file that asks for no framework. */
static void add_configuration(Pack *pack, const char *app_name)
{
    const RuntimeConfig *config = host_setup().config;
    json_t *properties = json_object();
    for (uint32_t i = 0; i < config->properties.count; i++)
        json_object_set_new(properties, config->properties.items[i].name,
                            json_string(config->properties.items[i].value));
    json_t *root = json_pack("{s{so}}", "runtimeOptions", "configProperties", properties);
    char *text = json_dumps(root, JSON_COMPACT);
    if (!text)
        fatal("out of memory");
    const char *name = ARENA_JOIN(&pack->arena, app_name, ".runtimeconfig.json");
    bundle_add(&pack->bundle, name, (Bytes){(const uint8_t *)text, (uint32_t)strlen(text)});
    free(text);
    json_decref(root);
}

/* It is for the program to read. The host finds each packed file before it asks this list. */
static void add_dependency_list(Pack *pack, const Module *app)
{
    const char *stem = arena_substring(&pack->arena, app->path, path_stem_length(app->path));
    add_file(pack, ARENA_JOIN(&pack->arena, app->name, ".deps.json"), ARENA_JOIN(&pack->arena, stem, ".deps.json"));
}

static const Image *find_packed(const char *name, void *pack)
{
    const Reached *reached = find_reached(pack, name);
    return reached ? reached->image : NULL;
}

/* Inflating code takes about as long as compiling the part that is used, so the image is stored uncompressed, and
 * mapped from the executable. That makes it large, and what the program is not known to need may therefore take only
 * half as much room as the other files. */
static void add_native_image(Pack *pack, const Module *app)
{
    Text image = {0};
    VECTOR(Image *) assemblies = {0};
    for (uint32_t i = 0; i < pack->assemblies.count; i++)
        if (pack->assemblies.items[i].image)
            VECTOR_PUSH(&pack->arena, assemblies, pack->assemblies.items[i].image);
    PackedAssemblies packed = {find_packed, pack, assemblies.items, assemblies.count,
                               pack->extracts ? SIZE_MAX : pack->bundle.length / 3};
    if (pack_image(app, &packed, &image))
        (pack->extracts ? bundle_add : bundle_store)(&pack->bundle, LIBRARY_IMAGE_NAME,
                                                     (Bytes){(const uint8_t *)image.data, (uint32_t)image.length});
    text_free(&image);
}

/* Copies what the kernel loads of this executable, which leaves out its symbols, and appends the bundle. */
static void link_executable(Text *out, Bytes self, const Pack *pack)
{
    extern const ElfW(Ehdr) __ehdr_start; /* the linker's name for the header, which is loaded too */
    ElfW(Ehdr) header = __ehdr_start;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)((uintptr_t)&__ehdr_start + header.e_phoff);
    uintptr_t place = (uintptr_t)&packed_header;
    size_t end = 0, place_offset = 0;
    for (const ElfW(Phdr) *segment = segments; segment < segments + header.e_phnum; segment++) {
        end = MAX(end, segment->p_offset + segment->p_filesz);
        if (segment->p_type == PT_LOAD && place - segment->p_vaddr < segment->p_filesz)
            place_offset = segment->p_offset + (place - segment->p_vaddr);
    }
    ASSERT(place_offset > 0 && end <= self.size);
    text_add_bytes(out, (const char *)self.data, end);
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    memcpy(out->data, &header, sizeof header);
    text_add_bytes(out, (const char[BUNDLE_ALIGNMENT]){0}, -end % BUNDLE_ALIGNMENT);
    PackedHeader packed = {
        .offset = (uint32_t)out->length, .size_bytes = (uint32_t)pack->bundle.length, .extracts = pack->extracts};
    text_add_bytes(out, pack->bundle.data, pack->bundle.length);
    packed.checksums[0] = (uint32_t)crc32_z(0, (const Bytef *)out->data, out->length);
    packed.checksums[1] = (uint32_t)adler32_z(1, (const Bytef *)out->data, out->length);
    memcpy(out->data + place_offset, &packed, sizeof packed);
}

static bool write_executable(Pack *pack, const char *path)
{
    const char *self_path = path_of_executable(&pack->arena);
    Bytes self;
    if (!self_path || os_map_file(self_path, &self) != 0) {
        print_error("%s: cannot be read; --pack copies it, so make it readable", self_path ? self_path : "clivm");
        return false;
    }
    Text out = {0};
    link_executable(&out, self, pack);
    int failure = os_replace_file(path, out.data, out.length, 0777);
    if (failure)
        print_error("%s: %s; give --pack a file that can be written", path, strerror(failure));
    text_free(&out);
    os_unmap(self.data, self.size);
    return !failure;
}

/* `clivm --pack app.dll other.dll` must not cost the user an assembly, nor `--pack=/dev/null` a device. */
static bool may_replace(const char *path)
{
    struct stat status;
    Error ignored;
    Image *image = image_open_file(path, &ignored);
    if (image)
        image_close(image);
    else if (stat(path, &status) != 0 || S_ISREG(status.st_mode))
        return true;
    print_error("%s: is %s; give --pack the name of the executable to write", path,
                image ? "an assembly" : "not a regular file");
    return false;
}

int32_t pack_program(const Command *command, const char *app_path)
{
    Program program;
    int32_t status = program_open(app_path, &program);
    if (status != 0)
        return status;
    Module *app = program.module;
    if (!app->path) {
        print_error("%s: is a single-file program; give --pack the .dll of an ordinary build", app_path);
        return EXIT_NOT_RUNNABLE;
    }
    Pack pack = {.extracts = command->pack_extract};
    bool ok = may_replace(command->target) && reach_all(&pack, app, command->pack_with);
    if (ok) {
        for (uint32_t i = 0; i < pack.assemblies.count; i++)
            if (pack.assemblies.items[i].image)
                add_assembly(&pack, &pack.assemblies.items[i], path_folder(&pack.arena, app->path));
        for (uint32_t i = 0; i < pack.libraries.count; i++)
            add_file(&pack, path_file_name(pack.libraries.items[i]), pack.libraries.items[i]);
        add_configuration(&pack, app->name);
        if (pack.extracts)
            add_dependency_list(&pack, app);
        add_native_image(&pack, app);
        ok = write_executable(&pack, command->target);
    }
    for (uint32_t i = 0; i < pack.assemblies.count; i++) {
        Image *image = pack.assemblies.items[i].image;
        if (image && image != app->image && image != corelib->image)
            image_close(image);
    }
    text_free(&pack.bundle);
    arena_free(&pack.arena);
    return ok ? EXIT_SUCCESS : EXIT_BAD_SETUP;
}
