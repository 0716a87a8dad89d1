/* A native image. The checksums are made right, so that the checks behind them are reached. None of its code runs. */
#include "test/fuzz/runtime.h"
#include "vm/code/cells.h"
#include "vm/image/builder.h"
#include "vm/image/image.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/helpers.h"
#include "vm/runtime/hooks.h"
#include "vm/types/construct.h"

enum { WINDOW_BYTES = 24 };

static Module *program;

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
    program = fuzz_start_runtime();
    return 0;
}

/* NULL if there is none that could be read. */
static AotHeader *find_header(uint8_t *data, size_t size)
{
    uint8_t *found = memmem(data, size, AOT_MAGIC, sizeof AOT_MAGIC);
    bool is_whole = found && (found - data) % CODE_ALIGNMENT == 0 && found + sizeof(AotHeader) <= data + size;
    return is_whole ? (AotHeader *)found : NULL;
}

/* Changes a few bytes before the code, in place: moving the tables would end nearly every run at the header. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
    const AotHeader *header = find_header(data, size);
    if (!header || seed % 64 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    size_t tables_end = (size_t)((const uint8_t *)header - data) + header->code.offset;
    size_t start = seed / 64 % (MIN(tables_end, size - WINDOW_BYTES) + 1);
    LLVMFuzzerMutate(data + start, WINDOW_BYTES, WINDOW_BYTES);
    return size;
}

/* Cells that run a static constructor are left out: the class library's may start threads. So are a stub's. */
static void resolve_cells(uintptr_t *cells, const uint32_t *symbols, uint32_t count)
{
    Error err;
    Method user = {.owner = type_from_token(program, GLOBAL_TYPE_TOKEN, NULL, &err), .cells = cells};
    for (uint32_t i = 0; i < count; i++) {
        CellKind kind = cell_symbol_kind(symbols[i]);
        if (!cells[i] && kind != CELL_INITIALIZED_TYPE && kind != CELL_STATIC && kind != CELL_STUB_POINTER)
            runtime_hook_resolve_cell(&user, i);
        exception_take();
    }
}

static void use_method(AotFile *file, const AotMethod *method)
{
    Error err;
    uintptr_t *cells;
    AotKey key = {.module_count = method->link_count % 2, .modules = {program}};
    bool has_code = method->block != NO_BLOCK && aot_image_link(file->image, method, &key, &err);
    const Code *code = has_code ? aot_image_instantiate(file->image, method, &cells, &err) : NULL;
    exception_take();
    if (!code)
        return;
    touch((Bytes){(const uint8_t *)code, sizeof *code});
    code_find_in_span(aot_file_code(file), (uintptr_t)code_entry(code));
    resolve_cells(cells, aot_method_words(&file->tables, method)->symbols, method->cell_count);
    cells_free(cells);
}

static void copy_methods(const AotTables *tables)
{
    AotBuilder builder = {0};
    AotSource source = builder_open_source(&builder, tables);
    builder_copy_module(&builder, &source, 0);
    for (uint32_t i = 0; i < tables->header->methods.count; i++)
        if (aot_method_is_sound(tables, i))
            builder_copy_method(&builder, &source, i);
    Text copy = {0};
    builder_finish(&builder, BLOCKS_BY_MODULE, &copy);
    text_free(&copy);
    builder_free(&builder);
}

static void use_file(AotFile *file)
{
    copy_methods(&file->tables);
    for (uint32_t i = 0; i < file->tables.header->methods.count; i++) {
        const AotMethod *found = aot_file_find(file, file->tables.methods[i].key, NULL);
        if (found)
            use_method(file, found);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *file;
    if (posix_memalign((void **)&file, CODE_ALIGNMENT, size) != 0)
        fatal("out of memory");
    AotHeader *header = find_header(memcpy(file, data, size), size);
    if (header) {
        header->target = *aot_this_target();
        aot_seal((uint8_t *)header, (uint32_t)(file + size - (uint8_t *)header));
    }
    Error err;
    AotFile *image = aot_file_read((Bytes){file, (uint32_t)size}, &err);
    if (image)
        use_file(image);
    free(file);
    return 0;
}
