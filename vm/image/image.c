/* vm/image/image.c - maps a native image, and finds the things that it names. */
#include "vm/image/image.h"

#include <errno.h>
#include <link.h>

#include "loader/files.h"
#include "vm/base/os.h"
#include "vm/binder/assembly.h"
#include "vm/code/cells.h"
#include "vm/types/async.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

enum { MAX_LIST_TYPES = 256 };

struct AotImage {
    Bytes mapping; /* where it has one of its own */
    AotTables tables;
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

static bool is_same_build(const AotImage *image, uint32_t number, const Image *assembly, Error *err)
{
    const AotModule *made_from = &image->tables.modules[number];
    return (memcmp(made_from->mvid, aot_mvid(assembly), MVID_BYTES) == 0 &&
            (!made_from->fingerprint.checksum || fingerprint_matches(made_from->fingerprint, assembly))) ||
           error_set(err, ERR_BAD_IMAGE, "%s has changed", aot_module_name(&image->tables, number));
}

static bool read_tables(AotImage *image, Bytes file, Error *err)
{
    Bytes segment = find_segment(file, err);
    const AotHeader *header = (const void *)segment.data;
    AotTarget target;
    if (!header)
        return false;
    if (memcmp(header->magic, AOT_MAGIC, sizeof header->magic) != 0)
        return refuse(err, "it is not a native image");
    if (!aot_this_target(&target) || memcmp(target.build_id, header->target.build_id, BUILD_ID_BYTES) != 0)
        return refuse(err, "another build of clivm made it");
    if (target.processor_features != header->target.processor_features)
        return refuse(err, "it is for a processor with other features");
    if (!aot_locate_tables(segment, &image->tables) || !aot_header_is_sound(&image->tables))
        return refuse(err, DAMAGED);
    return is_same_build(image, 0, corelib->image, err);
}

AotImage *aot_image_read(Bytes file, Error *err)
{
    AotImage image = {.may_load = true};
    if (!read_tables(&image, file, err))
        return NULL;
    image.bound = permanent_alloc(image.tables.header->modules.count * sizeof *image.bound);
    image.resolved = permanent_alloc(image.tables.header->entities.count * sizeof *image.resolved);
    image.bound[0] = corelib;
    return memcpy(PERMANENT_NEW(AotImage), &image, sizeof image);
}

AotImage *aot_image_open(const char *path, Error *err)
{
    Bytes mapping = {0}, file = files_find_stored(path);
    int failure = file.data ? 0 : os_map_code_file(path, &mapping);
    file = file.data ? file : mapping;
    if (failure)
        error_set(err, failure == ENOENT || failure == ENOTDIR ? ERR_FILE_NOT_FOUND : ERR_FILE_LOAD, "%s",
                  strerror(failure));
    AotImage *image = failure ? NULL : aot_image_read(file, err);
    if (image)
        image->mapping = mapping;
    else
        os_unmap(mapping.data, mapping.size);
    return image;
}

void aot_image_close(AotImage *image)
{
    os_unmap(image->mapping.data, image->mapping.size);
}

bool aot_image_fits_program(const AotImage *image, Error *err)
{
    for (uint32_t i = 0; i < image->tables.header->modules.count; i++) {
        const char *name = aot_module_name(&image->tables, i);
        if (image->tables.modules[i].is_framework)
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

static Module *bind_module(AotImage *image, uint32_t number, Error *err)
{
    if (number >= image->tables.header->modules.count)
        return refuse(err, DAMAGED);
    Module *module = image->bound[number];
    if (module)
        return module;
    AssemblyName name = {.name = aot_module_name(&image->tables, number), .version = {VERSION_ANY}};
    module = assembly_find_loaded(name.name);
    if (!module)
        module = image->may_load ? assembly_bind(&default_context, &name, NULL, err) : refuse(err, "it is not loaded");
    if (!module || !is_same_build(image, number, module->image, err))
        return NULL;
    image->bound[number] = module;
    return module;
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
static void *part(AotImage *image, uint32_t user, uint32_t number, EntitySort sort, Error *err)
{
    return number < user ? aot_image_entity(image, number, sort, err) : refuse(err, DAMAGED);
}

static const TypeList *make_list(AotImage *image, uint32_t number, Entity entity, Error *err)
{
    if ((uint64_t)entity.a + entity.b > image->tables.header->lists.count || !entity.b || entity.b > MAX_LIST_TYPES)
        return refuse(err, DAMAGED);
    Type *types[entity.b];
    for (uint32_t i = 0; i < entity.b; i++)
        if (!(types[i] = part(image, number, image->tables.lists[entity.a + i], SORT_TYPE, err)))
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
    Entity entity = image->tables.entities[number];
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
    case ENTITY_METHOD: return find_variant(type, entity.b, args, err);
    case ENTITY_FIELD: return find_field(type, entity.b, err);
    case ENTITY_ARRAY_METHOD:
        method = type_is_array(type) ? method_of_array(type, MIN(entity.b, ARRAY_CONSTRUCTOR), entity.c) : NULL;
        return method ? method : refuse(err, DAMAGED);
    default: return refuse(err, DAMAGED);
    }
}

void *aot_image_entity(AotImage *image, uint32_t number, EntitySort sort, Error *err)
{
    if (!number || number >= image->tables.header->entities.count ||
        sort_of(image->tables.entities[number].kind) != sort)
        return refuse(err, DAMAGED);
    void *thing = (void *)(uintptr_t)atomic_load_explicit(&image->resolved[number], memory_order_acquire);
    if (!thing && (thing = make_entity(image, number, err)))
        atomic_store_explicit(&image->resolved[number], (uint32_t)(uintptr_t)thing, memory_order_release);
    return thing;
}

void aot_image_preload(AotImage *image)
{
    image->may_load = false;
    for (uint32_t number = 1; number < image->tables.header->entities.count; number++) {
        Error ignored;
        EntitySort sort = sort_of(image->tables.entities[number].kind);
        void *thing = aot_image_entity(image, number, sort, &ignored);
        /* Another assembly's type may need yet more of them, which programs would see as loaded. */
        if (thing && sort == SORT_TYPE && ((Type *)thing)->module == corelib && !((Type *)thing)->args)
            type_prepare(thing, &ignored);
    }
    image->may_load = true;
}

/* ---- Methods ---- */

const AotMethod *aot_image_find(const AotImage *image, uint64_t key)
{
    uint32_t mask = image->tables.header->buckets.count - 1;
    for (uint32_t probes = 0; probes <= mask; probes++) {
        uint32_t entry = image->tables.buckets[(key + probes) & mask];
        if (!entry || entry > image->tables.header->methods.count)
            break;
        if (image->tables.methods[entry - 1].key == key)
            return &image->tables.methods[entry - 1];
    }
    return NULL;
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

const Code *aot_image_link(AotImage *image, const AotMethod *method, uintptr_t **cells, Error *err)
{
    const AotTables *tables = &image->tables;
    uint32_t number = (uint32_t)(method - tables->methods);
    if (!aot_method_is_sound(tables, number))
        return refuse(err, DAMAGED);
    const uint32_t *symbols = aot_method_symbols(tables, method);
    const uint32_t *offsets = symbols + method->cell_count, *modules = offsets + method->variable_count;
    for (uint32_t i = 0; i < method->module_count; i++)
        if (!bind_module(image, modules[i], err))
            return NULL;
    CellShape shape = {method->cell_count, method->variable_count, method->has_loops, method->counter_count};
    *cells = cells_from_image(image, symbols, shape);
    if (!resolve_caught_types(image, *cells, shape.cell_count, err)) {
        cells_free(*cells);
        return NULL;
    }
    if (method->variable_count)
        memcpy(cells_variable_offsets(*cells), offsets, method->variable_count * sizeof *offsets);
    return (const Code *)aot_method_block(tables, number).data;
}

CodeSpan aot_image_code(const AotImage *image)
{
    const AotTables *tables = &image->tables;
    return (CodeSpan){{tables->code, tables->header->code.count}, tables->starts, tables->header->starts.count};
}

const AotTables *aot_image_tables(const AotImage *image)
{
    return &image->tables;
}
