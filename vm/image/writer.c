#include "vm/image/writer.h"

#include "loader/image.h"
#include "vm/base/features_used.h"
#include "vm/base/os.h"
#include "vm/binder/host.h"
#include "vm/runtime/exception.h"

typedef VECTOR(uint32_t) Words;

static uint32_t add_module(Namer *namer, const Module *module)
{
    WriterPurpose purpose = ((const AotWriter *)namer)->purpose;
    bool is_framework = module == corelib || (module->is_hosts && host_is_framework_file(image_path(module->image)));
    if (purpose == FOR_LIBRARY && !is_framework)
        return NO_MODULE;
    /* A self-contained program's own files lie among the framework's, and are rebuilt like any program's. */
    uint64_t stamp = image_stamp(module->image).hash;
    AotModule row = {.is_installed = purpose >= FOR_PROGRAM && is_framework && !host_is_self_contained(),
                     .fingerprint =
                         purpose == FOR_SNAPSHOT ? (Fingerprint){stamp, stamp} : fingerprint_take(module->image)};
    memcpy(row.mvid, aot_mvid(module->image), MVID_BYTES);
    return builder_add_module(&namer->builder, row, module->name);
}

void aot_writer_start(AotWriter *writer, WriterPurpose purpose)
{
    *writer = (AotWriter){.namer.add_module = add_module, .purpose = purpose};
    namer_module(&writer->namer, corelib);
}

void aot_writer_free(AotWriter *writer)
{
    namer_free(&writer->namer);
    dependencies_free(&writer->search);
}

/* ---- Methods ---- */

static bool add_symbol(Namer *namer, Arena *arena, Words *words, Cell cell)
{
    uint32_t number = (uint32_t)cell.subject;
    switch (cell_subject(cell.kind)) {
    case SUBJECT_NUMBER: break;
    case SUBJECT_TYPE: number = namer_type(namer, (const Type *)cell.subject); break;
    case SUBJECT_METHOD: number = namer_method(namer, (const Method *)cell.subject); break;
    case SUBJECT_FIELD: number = namer_field(namer, (const Field *)cell.subject); break;
    }
    VECTOR_PUSH(arena, *words, cell_symbol(cell.kind, number));
    return cell.kind != CELL_CONSTANT && (number || cell_subject(cell.kind) == SUBJECT_NUMBER);
}

/* A copy of the code without its addresses, or NULL. */
static const Code *strip_code(Namer *namer, Arena *arena, const Code *original, Words *words)
{
    uintptr_t room = (uintptr_t)arena_alloc(&namer->builder.arena, original->block_bytes + CODE_ALIGNMENT);
    Code *code = memcpy((void *)align_up(room, CODE_ALIGNMENT), original, original->block_bytes);
    code->method = NULL;
    for (uint32_t number = 1; number <= code->handler_count; number++) {
        CodeHandler *handler = (CodeHandler *)code_handler(code, number);
        if (!handler->catch_type)
            continue;
        if (!add_symbol(namer, arena, words, (Cell){CELL_CAUGHT_TYPE, handler->catch_type}))
            return NULL;
        handler->catch_type = words->count - 1;
    }
    return code;
}

/* One build that is loaded into two contexts has one row, so a method that depends on both cannot be described. */
static bool add_links(Namer *namer, Arena *arena, const Dependency *list, uint32_t count, Words *words)
{
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        rows[i] = namer_module(namer, list[i].to);
        if (rows[i] == NO_MODULE)
            return false;
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (rows[earlier] == rows[i] && list[earlier].to != list[i].to)
                return false;
        AotLink link = {list[i].from ? namer_module(namer, list[i].from) : NO_MODULE, list[i].reference, rows[i]};
        VECTOR_PUSH(arena, *words, builder_add_link(&namer->builder, link));
    }
    return true;
}

static void add_method(Method *method, const Code *code, const ImportResult *import, void *data)
{
    AotWriter *writer = data;
    const DependencySearch *search = &writer->search;
    uint32_t features = processor_features_used;
    SCOPED_ARENA(arena);
    Words links = {0}, words = {0};
    AotKey key;
    bool possible = aot_method_key(method, &key) && dependencies_find(&writer->search, method, &key, import) &&
                    add_links(&writer->namer, &arena, search->list.items, search->list.count, &links);
    for (uint32_t i = 0; possible && i < import->cells.count; i++)
        possible = add_symbol(&writer->namer, &arena, &words, import->cells.items[i]);
    if (!possible || !(code = strip_code(&writer->namer, &arena, code, &words)) ||
        MAX(MAX(words.count, import->variable_count), links.count) > UINT16_MAX)
        return;
    AotMethod row = {.key = key.hash,
                     .cell_count = (uint16_t)words.count,
                     .variable_count = (uint16_t)import->variable_count,
                     .link_count = (uint16_t)links.count,
                     .has_loops = import->can_be_replaced,
                     .counter_count = import->counter_count};
    for (uint32_t i = 0; i < import->variable_count; i++)
        VECTOR_PUSH(&arena, words, (uint32_t)import_variable_offset(import, i));
    for (uint32_t i = 0; i < links.count; i++)
        VECTOR_PUSH(&arena, words, links.items[i]);
    builder_add_method(&writer->namer.builder, row, features | (search->sees_processor ? SEES_PROCESSOR : 0),
                       words.items, (Bytes){(const uint8_t *)code, code->block_bytes});
    writer->has_added = true;
}

bool aot_writer_compile(AotWriter *writer, Method *method, ImageCompiler *compile)
{
    Error err;
    writer->has_added = false;
    processor_features_used = 0;
    if (!compile(method, add_method, writer, &err) && err.kind == ERR_PENDING)
        exception_take();
    return writer->has_added;
}

void aot_writer_add_absent(AotWriter *writer, const AotKey *key)
{
    builder_add_method(&writer->namer.builder, (AotMethod){.key = key->hash}, 0, NULL, (Bytes){0});
}

/* ---- The file ---- */

bool aot_make_file(AotBuilder *builder, Text *file, Error *err)
{
    if (!aot_this_target())
        return error_set(err, ERR_NOT_SUPPORTED, "clivm was linked without a build id");
    Text segment = {0};
    builder_finish(builder, BLOCKS_BY_MODULE, &segment);
    bool is_made = aot_wrap_in_elf((Bytes){(const uint8_t *)segment.data, (uint32_t)segment.length}, file, err);
    text_free(&segment);
    return is_made;
}

bool aot_save(AotBuilder *builder, const char *path, uint32_t mode, Error *err)
{
    Text file = {0};
    if (!aot_make_file(builder, &file, err))
        return false;
    int failure = os_replace_file(path, file.data, file.length, mode);
    text_free(&file);
    return !failure || error_set(err, ERR_FILE_LOAD, "%s", strerror(failure));
}
