/* vm/jit/native/image.c - maps a native image, and finds the things that it names. */
#include "vm/jit/native/image.h"

#include <errno.h>
#include <link.h>
#include <sys/mman.h>

#include "vm/base/os.h"
#include "vm/jit/cells.h"
#include "vm/runtime/assembly.h"

enum { MAX_LIST_TYPES = 256 };

struct NativeImage {
    Bytes file;
    const NativeHeader *header;
    const NativeModule *modules;
    const Entity *entities;
    const uint32_t *words, *buckets;
    const NativeMethod *methods;
    const uint8_t *code;
    bool may_load;
    _Atomic(Module *) *bound;   /* by module */
    _Atomic uint32_t *resolved; /* by entity: its address */
};

static void *refuse(Error *err, const char *reason)
{
    error_set(err, ERR_BAD_IMAGE, "%s", reason);
    return NULL;
}

#define DAMAGED "it is damaged"

static const void *locate(Bytes segment, NativeSpan span, size_t item_bytes, size_t alignment)
{
    bool fits = span.offset % alignment == 0 && span.offset <= segment.size &&
                span.count <= (segment.size - span.offset) / item_bytes;
    return fits ? segment.data + span.offset : NULL;
}

static Bytes find_segment(Bytes file, Error *err)
{
    const ElfW(Ehdr) *elf = (const void *)file.data;
    const ElfW(Phdr) *segment = (const void *)(elf + 1);
    if (file.size < sizeof *elf + sizeof *segment || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
        elf->e_phoff != sizeof *elf || elf->e_phnum != 1 || segment->p_offset % CODE_ALIGNMENT)
        refuse(err, "it is not a native image");
    else if (segment->p_offset > file.size || segment->p_filesz > file.size - segment->p_offset ||
             segment->p_filesz < sizeof(NativeHeader))
        refuse(err, "it is cut short");
    else
        return (Bytes){file.data + segment->p_offset, (uint32_t)segment->p_filesz};
    return (Bytes){0};
}

static const char *module_name_at(const NativeImage *image, uint32_t number)
{
    const NativeSpan *names = &image->header->names;
    return (const char *)image->header + names->offset + MIN(image->modules[number].name, names->count - 1);
}

static bool is_same_build(const NativeImage *image, uint32_t number, const Image *assembly, Error *err)
{
    const NativeModule *made_from = &image->modules[number];
    /* The framework's files are the same with their ReadyToRun code and without. */
    bool has_same_sizes = made_from->is_framework || (made_from->file_bytes == image_file(assembly).size &&
                                                      made_from->metadata_bytes == image_metadata(assembly).size);
    return (has_same_sizes && memcmp(made_from->mvid, native_mvid(assembly), MVID_BYTES) == 0) ||
           error_set(err, ERR_BAD_IMAGE, "%s has changed", module_name_at(image, number));
}

static bool read_tables(NativeImage *image, Error *err)
{
    Bytes segment = find_segment(image->file, err);
    const NativeHeader *header = image->header = (const void *)segment.data;
    NativeTarget target;
    if (!header)
        return false;
    if (memcmp(header->magic, NATIVE_MAGIC, sizeof header->magic) != 0)
        return refuse(err, "it is not a native image");
    if (!native_this_target(&target) || memcmp(target.build_id, header->target.build_id, BUILD_ID_BYTES) != 0)
        return refuse(err, "another build of clivm made it");
    if (target.processor_features != header->target.processor_features)
        return refuse(err, "it is for a processor with other features");
    const char *names = locate(segment, header->names, 1, 1);
    image->modules = locate(segment, header->modules, sizeof(NativeModule), _Alignof(NativeModule));
    image->entities = locate(segment, header->entities, sizeof(Entity), _Alignof(Entity));
    image->words = locate(segment, header->words, sizeof(uint32_t), sizeof(uint32_t));
    image->buckets = locate(segment, header->buckets, sizeof(uint32_t), sizeof(uint32_t));
    image->methods = locate(segment, header->methods, sizeof(NativeMethod), _Alignof(NativeMethod));
    image->code = locate(segment, header->code, 1, CODE_ALIGNMENT);
    if (!names || !image->modules || !image->entities || !image->words || !image->buckets || !image->methods ||
        !image->code || !header->modules.count || !header->names.count || names[header->names.count - 1] ||
        __builtin_popcount(header->buckets.count) != 1)
        return refuse(err, DAMAGED);
    return is_same_build(image, 0, corelib->image, err);
}

NativeImage *native_image_open(const char *path, Error *err)
{
    NativeImage image = {.may_load = true};
    int failure = os_map_file(path, &image.file);
    if (!failure && image.file.size && mprotect((void *)image.file.data, image.file.size, PROT_READ | PROT_EXEC) != 0)
        failure = errno;
    if (failure)
        error_set(err, failure == ENOENT || failure == ENOTDIR ? ERR_FILE_NOT_FOUND : ERR_FILE_LOAD, "%s",
                  strerror(failure));
    if (failure || !read_tables(&image, err)) {
        native_image_close(&image);
        return NULL;
    }
    image.bound = permanent_alloc(image.header->modules.count * sizeof *image.bound);
    image.resolved = permanent_alloc(image.header->entities.count * sizeof *image.resolved);
    image.bound[0] = corelib;
    return memcpy(PERMANENT_NEW(NativeImage), &image, sizeof image);
}

void native_image_close(NativeImage *image)
{
    if (image->file.size)
        os_unmap(image->file.data, image->file.size);
}

bool native_image_fits_program(const NativeImage *image, Error *err)
{
    for (uint32_t i = 0; i < image->header->modules.count; i++) {
        const char *name = module_name_at(image, i);
        if (image->modules[i].is_framework)
            continue;
        const Module *loaded = assembly_find_loaded(name);
        Image *assembly = loaded ? loaded->image : host_open_assembly(name, "", err);
        bool fits =
            assembly ? is_same_build(image, i, assembly, err) : error_set(err, ERR_BAD_IMAGE, "%s is gone", name);
        if (assembly && !loaded)
            image_close(assembly);
        if (!fits)
            return false;
    }
    return true;
}

static Module *bind_module(NativeImage *image, uint32_t number, Error *err)
{
    if (number >= image->header->modules.count)
        return refuse(err, DAMAGED);
    Module *module = image->bound[number];
    if (module)
        return module;
    AssemblyName name = {.name = module_name_at(image, number), .version = {VERSION_ANY}};
    module = assembly_find_loaded(name.name);
    if (!module)
        module = image->may_load ? assembly_bind(&default_context, &name, NULL, err) : refuse(err, "it is not loaded");
    if (!module || !is_same_build(image, number, module->image, err))
        return NULL;
    image->bound[number] = module;
    return module;
}

static const uint32_t *words_at(const NativeImage *image, uint32_t first, uint64_t count)
{
    return first + count <= image->header->words.count ? image->words + first : NULL;
}

/* ---- Entities ---- */

static EntitySort sort_of(uint32_t kind)
{
    return kind < ENTITY_LIST     ? SORT_TYPE
           : kind == ENTITY_LIST  ? SORT_LIST
           : kind == ENTITY_FIELD ? SORT_FIELD
                                  : SORT_METHOD;
}

/* An entity that the one numbered `user` refers to. */
static void *part(NativeImage *image, uint32_t user, uint32_t number, EntitySort sort, Error *err)
{
    return number < user ? native_image_entity(image, number, sort, err) : refuse(err, DAMAGED);
}

static const TypeList *make_list(NativeImage *image, uint32_t number, Entity entity, Error *err)
{
    const uint32_t *words = words_at(image, entity.a, entity.b);
    if (!words || !entity.b || entity.b > MAX_LIST_TYPES)
        return refuse(err, DAMAGED);
    Type *types[entity.b];
    for (uint32_t i = 0; i < entity.b; i++)
        if (!(types[i] = part(image, number, words[i], SORT_TYPE, err)))
            return NULL;
    return type_list(types, entity.b);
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

static void *make_entity(NativeImage *image, uint32_t number, Error *err)
{
    Entity entity = image->entities[number];
    if (entity.kind == ENTITY_LIST)
        return (void *)make_list(image, number, entity, err);
    if (entity.kind == ENTITY_TYPE_DEF) {
        Module *module = bind_module(image, entity.a, err);
        return module ? type_from_token(module, token_make(TABLE_TYPE_DEF, token_row(entity.b)), NULL, err) : NULL;
    }
    Type *type = part(image, number, entity.a, SORT_TYPE, err);
    uint32_t list = entity.kind == ENTITY_INSTANTIATION ? entity.b : entity.kind == ENTITY_METHOD ? entity.c : 0;
    const TypeList *args = type && list ? part(image, number, list, SORT_LIST, err) : NULL;
    if (!type || (list && !args))
        return NULL;
    Method *method;
    switch (entity.kind) {
    case ENTITY_INSTANTIATION: return args ? type_instantiate(type, args, err) : refuse(err, DAMAGED);
    case ENTITY_VECTOR: return type_vector_of(type, err);
    case ENTITY_ARRAY: return type_array_of(type, entity.b, err);
    case ENTITY_POINTER: return type_pointer_to(type);
    case ENTITY_BYREF: return type_byref_to(type);
    case ENTITY_METHOD: return find_method(type, entity.b, args, err);
    case ENTITY_FIELD: return find_field(type, entity.b, err);
    case ENTITY_ARRAY_METHOD:
        method = type_is_array(type) ? method_of_array(type, MIN(entity.b, ARRAY_CONSTRUCTOR), entity.c) : NULL;
        return method ? method : refuse(err, DAMAGED);
    default: return refuse(err, DAMAGED);
    }
}

void *native_image_entity(NativeImage *image, uint32_t number, EntitySort sort, Error *err)
{
    if (!number || number >= image->header->entities.count || sort_of(image->entities[number].kind) != sort)
        return refuse(err, DAMAGED);
    void *thing = (void *)(uintptr_t)atomic_load_explicit(&image->resolved[number], memory_order_acquire);
    if (!thing && (thing = make_entity(image, number, err)))
        atomic_store_explicit(&image->resolved[number], (uint32_t)(uintptr_t)thing, memory_order_release);
    return thing;
}

void native_image_preload(NativeImage *image)
{
    image->may_load = false;
    for (uint32_t number = 1; number < image->header->entities.count; number++) {
        Error ignored;
        EntitySort sort = sort_of(image->entities[number].kind);
        void *thing = native_image_entity(image, number, sort, &ignored);
        /* Another assembly's type may need yet more of them, which programs would see as loaded. */
        if (thing && sort == SORT_TYPE && ((Type *)thing)->module == corelib && !((Type *)thing)->args)
            type_prepare(thing, &ignored);
    }
    image->may_load = true;
}

/* ---- Methods ---- */

const NativeMethod *native_image_find(const NativeImage *image, uint64_t key)
{
    uint32_t mask = image->header->buckets.count - 1;
    for (uint32_t probes = 0; probes <= mask; probes++) {
        uint32_t entry = image->buckets[(key + probes) & mask];
        if (!entry || entry > image->header->methods.count)
            break;
        if (image->methods[entry - 1].key == key)
            return &image->methods[entry - 1];
    }
    return NULL;
}

const Code *native_image_link(NativeImage *image, const NativeMethod *method, uintptr_t **cells, Error *err)
{
    const uint32_t *symbols =
        words_at(image, method->words, (uint64_t)method->cell_count + method->variable_count + method->module_count);
    if (!symbols || method->code % CODE_ALIGNMENT || (uint64_t)method->code + sizeof(Code) >= image->header->code.count)
        return refuse(err, DAMAGED);
    const uint32_t *offsets = symbols + method->cell_count, *modules = offsets + method->variable_count;
    for (uint32_t i = 0; i < method->module_count; i++)
        if (!bind_module(image, modules[i], err))
            return NULL;
    CellShape shape = {method->cell_count, method->variable_count, method->has_loops};
    if (!cells_from_image(image, symbols, shape, cells, err))
        return NULL;
    if (method->variable_count)
        memcpy(cells_variable_offsets(*cells), offsets, method->variable_count * sizeof *offsets);
    return (const Code *)(image->code + method->code);
}

const Code *native_image_code_at(const NativeImage *image, uintptr_t pc)
{
    uintptr_t offset = pc - (uintptr_t)image->code;
    if (offset >= image->header->code.count || !image->header->methods.count)
        return NULL;
    uint32_t low = 0, high = image->header->methods.count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        *(image->methods[middle].code <= offset ? &low : &high) = middle;
    }
    return (const Code *)(image->code + image->methods[low].code);
}
