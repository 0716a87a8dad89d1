#include "cmd/pack_image.h"

#include "vm/base/options.h"
#include "vm/base/path.h"
#include "vm/binder/assembly.h"
#include "vm/cache/program.h"
#include "vm/cache/usage.h"
#include "vm/image/images.h"
#include "vm/image/units.h"

typedef struct {
    AotFile *file;
    AotSource source;
} Source;

typedef struct {
    AotBuilder builder;
    const PackedAssemblies *packed;
    VECTOR(Source) sources;
    Table keys; /* of the methods so far */
} Packer;

/* Packed files change only together with the image, so their fingerprints are left out. */
static uint32_t add_module(Packer *packer, const Image *assembly)
{
    AotModule row = {.is_installed = true};
    memcpy(row.mvid, aot_mvid(assembly), MVID_BYTES);
    return builder_add_module(&packer->builder, row, image_assembly_name(assembly, ASSEMBLY_TOKEN).name);
}

static bool add_source(AotFile *file, void *data)
{
    Packer *packer = data;
    for (uint32_t i = 0; i < packer->sources.count; i++)
        if (packer->sources.items[i].file == file)
            return false;
    if (!aot_entities_are_sound(&file->tables))
        return false;
    AotSource source = builder_open_source(&packer->builder, &file->tables);
    for (uint32_t i = 1; i < file->tables.header->modules.count; i++) {
        const Image *assembly = packer->packed->find(aot_module_name(&file->tables, i), packer->packed->data);
        source.modules[i] =
            assembly && aot_file_matches(file, i, assembly, true) ? 1 + add_module(packer, assembly) : NO_MODULE;
    }
    VECTOR_PUSH(&packer->builder.arena, packer->sources, (Source){file, source});
    return false;
}

static bool has_key(const void *method, const void *key)
{
    return ((const AotMethod *)method)->key == *(const uint64_t *)key;
}

static void copy_method(Packer *packer, Source *from, const AotMethod *method)
{
    const AotTables *tables = &from->file->tables;
    uint32_t number = (uint32_t)(method - tables->methods);
    if (method->block != NO_BLOCK && !table_find(&packer->keys, (uint32_t)method->key, has_key, &method->key) &&
        aot_method_is_sound(tables, number) && aot_method_suits_processor(tables, method) &&
        builder_copy_method(&packer->builder, &from->source, number))
        table_add(&packer->keys, (uint32_t)method->key, (void *)method);
}

static void copy_file(Packer *packer, Source *from, size_t max_code_bytes)
{
    const AotTables *tables = &from->file->tables;
    for (uint32_t i = 0; i < tables->header->methods.count && packer->builder.block_bytes < max_code_bytes; i++)
        copy_method(packer, from, &tables->methods[i]);
}

/* The cache's record of the program lists just what it has called, and in order. */
static bool copy_recorded(Packer *packer, const Module *program)
{
    SCOPED_ARENA(arena);
    CachedProgram cached = cached_program_find(program->image, corelib->path);
    Journal record;
    Error ignored;
    AotFile *file = cached.has_record && journal_open(ARENA_JOIN(&arena, cached.stem, ".record"), &record) &&
                            record.head.flags & JOURNAL_WANTS_SNAPSHOT && aot_entities_are_sound(&record.tables)
                        ? aot_file_of_segment(record.segment, &ignored)
                        : NULL;
    if (!file)
        return false;
    uint32_t count;
    Module **modules = assembly_list(&arena, &count);
    for (uint32_t i = 0; i < record.tables.header->modules.count; i++)
        for (uint32_t k = 0; k < count; k++)
            if (aot_file_matches(file, i, modules[k]->image, false))
                aot_image_bind(file->image, i, modules[k]);
    Note note;
    AotKey key;
    for (uint32_t at = 0; journal_next_note(&record.tables, &at, &note);) {
        Method *method =
            note.kind == NOTE_METHOD ? aot_image_entity(file->image, note.entities[0], SORT_METHOD, &ignored) : NULL;
        if (!method || !aot_method_key(method, &key))
            continue;
        for (Source *from = packer->sources.items; from < packer->sources.items + packer->sources.count; from++)
            for (const AotMethod *found = NULL; (found = aot_file_find(from->file, key.hash, found));)
                copy_method(packer, from, found);
    }
    return true;
}

bool pack_image(const Module *program, const PackedAssemblies *packed, Text *file)
{
    if (options.no_images || !options_allow_images() || !aot_this_target())
        return false;
    aot_open(program);
    Packer packer = {.packed = packed};
    add_module(&packer, corelib->image);
    aot_visit_files(corelib, add_source, &packer);
    for (uint32_t i = 0; i < packed->assembly_count; i++) {
        Error ignored;
        AssemblyName name = image_assembly_name(packed->assemblies[i], ASSEMBLY_TOKEN);
        Module *module = assembly_bind(&default_context, &name, NULL, &ignored);
        if (module)
            aot_visit_files(module, add_source, &packer);
    }

    /* What is known to be the program's comes whole. A framework's cached image may have much that is other programs'.
     */
    bool is_recorded = copy_recorded(&packer, program);
    Source *first = packer.sources.items, *end = first + packer.sources.count;
    for (Source *from = first; from < end; from++)
        if (from->file == aot_program_file() || (!is_recorded && from->file->is_cached))
            copy_file(&packer, from, SIZE_MAX);
    size_t max_code_bytes = packed->max_spare_bytes;
    if (!is_recorded)
        max_code_bytes += MIN(packer.builder.block_bytes, SIZE_MAX - max_code_bytes);
    for (Source *from = first; from < end; from++)
        if (!from->file->is_cached)
            copy_file(&packer, from, max_code_bytes);

    Error ignored;
    bool is_made = packer.builder.methods.count && aot_make_file(&packer.builder, file, &ignored);
    table_free(&packer.keys);
    builder_free(&packer.builder);
    return is_made;
}
