/* vm/image/writer.c - gathers an image's tables. */
#include "vm/image/writer.h"

#include "vm/base/checksum.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/table.h"
#include "vm/binder/assembly.h"
#include "vm/image/format.h"
#include "vm/runtime/exception.h"
#include "vm/types/field.h"

enum { NO_MODULE = UINT32_MAX, UNPLACED = UINT32_MAX, MAX_IMAGE_BYTES = 1 << 30 };

typedef VECTOR(uint32_t) Words;
typedef VECTOR(uint8_t) Buffer;

/* What has been worked out for a Module, Type, TypeList, Method or Field. */
typedef struct {
    const void *thing;
    uint32_t number;
    bool is_numbered;
    uint32_t visit; /* the last method whose dependencies it was counted among */
} Note;

typedef struct {
    Bytes bytes;
    uint32_t group; /* the last module that a process must have loaded to need it */
    uint32_t number;
} SharedBlock;

typedef struct {
    Arena arena;
    bool library_only;
    Table notes, blocks; /* Note; SharedBlock */
    VECTOR(AotModule) modules;
    VECTOR(Entity) entities;
    VECTOR(AotMethod) methods;
    VECTOR(SharedBlock *) method_blocks; /* by method */
    size_t block_bytes;
    Words lists, starts, words;
    Buffer names, code;
    /* Of the method at hand. */
    uint32_t visit;
    Words dependencies;
} Writer;

static void writer_free(Writer *writer)
{
    table_free(&writer->notes);
    table_free(&writer->blocks);
    arena_free(&writer->arena);
}

static bool is_note_of(const void *note, const void *thing)
{
    return ((const Note *)note)->thing == thing;
}

static Note *note_of(Writer *writer, const void *thing)
{
    uint32_t hash = hash_mix(0, (uintptr_t)thing);
    Note *note = table_find(&writer->notes, hash, is_note_of, thing);
    if (!note) {
        note = ARENA_NEW(&writer->arena, Note);
        note->thing = thing;
        table_add(&writer->notes, hash, note);
    }
    return note;
}

static uint32_t append(Writer *writer, Buffer *buffer, const void *data, size_t size_bytes)
{
    while (buffer->capacity - buffer->count < size_bytes)
        buffer->items = arena_regrow(&writer->arena, buffer->items, &buffer->capacity, 1);
    if (size_bytes)
        memcpy(buffer->items + buffer->count, data, size_bytes);
    buffer->count += (uint32_t)size_bytes;
    return buffer->count - (uint32_t)size_bytes;
}

/* ---- Modules ---- */

/* A later process must get the same assembly by asking for its name. */
static bool binds_by_name(const Module *module)
{
    if (module == corelib || module == host_entry_module())
        return true;
    Error err;
    Image *offered = *image_path(module->image) ? host_open_assembly(module->name, "", &err) : NULL;
    if (!offered)
        return false;
    bool is_same = memcmp(aot_mvid(offered), aot_mvid(module->image), MVID_BYTES) == 0;
    image_close(offered);
    return is_same;
}

static uint32_t number_module(Writer *writer, const Module *module)
{
    Note *note = note_of(writer, module);
    if (note->is_numbered)
        return note->number;
    note->is_numbered = true;
    bool is_framework = module == corelib || host_is_framework_file(image_path(module->image));
    if (!aot_can_hold(module) || (writer->library_only && !is_framework) || !binds_by_name(module))
        return note->number = NO_MODULE;
    AotModule record = {.name = append(writer, &writer->names, module->name, strlen(module->name) + 1),
                        .is_framework = is_framework};
    bool is_self_contained = host_entry_module() && host_is_framework_file(image_path(host_entry_module()->image));
    if (!is_framework || is_self_contained)
        record.fingerprint = fingerprint_take(module->image);
    memcpy(record.mvid, aot_mvid(module->image), MVID_BYTES);
    VECTOR_PUSH(&writer->arena, writer->modules, record);
    return note->number = writer->modules.count - 1;
}

static bool visit_first(Writer *writer, const void *thing)
{
    Note *note = note_of(writer, thing);
    bool is_first = note->visit != writer->visit;
    note->visit = writer->visit;
    return is_first;
}

/* Adds the modules that have a say in what a type is, and in how it is laid out. False if one can be in no image. */
static bool depend_on(Writer *writer, Type *type)
{
    if (!type || type_is_generic_variable(type) || !visit_first(writer, type))
        return true;
    if (type->module && type->module != corelib && visit_first(writer, type->module)) {
        uint32_t number = number_module(writer, type->module);
        if (number == NO_MODULE)
            return false;
        VECTOR_PUSH(&writer->arena, writer->dependencies, number);
    }
    bool possible = depend_on(writer, type->element);
    for (uint32_t i = 0; type->args && i < type->args->count; i++)
        possible = possible && depend_on(writer, type->args->items[i]);
    /* CoreLib's types are made of nothing else but their arguments. */
    if (!possible || type->element || type->module == corelib || type->stage < TYPE_LAID_OUT)
        return possible;
    Field *fields;
    uint32_t count;
    Error err;
    possible = depend_on(writer, type->parent) && type_fields(type, &fields, &count, &err);
    for (uint32_t i = 0; possible && i < count; i++)
        if (!(fields[i].attributes & FIELD_ATTR_STATIC) && fields[i].type && type_is_value_type(fields[i].type))
            possible = depend_on(writer, fields[i].type);
    return possible;
}

/* ---- Entities. Each function gives 0 for what an image cannot name. ---- */

static uint32_t add_entity(Writer *writer, Note *note, bool possible, Entity entity)
{
    if (possible)
        VECTOR_PUSH(&writer->arena, writer->entities, entity);
    note->is_numbered = true;
    return note->number = possible ? writer->entities.count - 1 : 0;
}

static uint32_t number_type(Writer *writer, const Type *type);

static uint32_t number_list(Writer *writer, const TypeList *list)
{
    Note *note = note_of(writer, list);
    if (note->is_numbered)
        return note->number;
    bool possible = true;
    for (uint32_t i = 0; i < list->count; i++)
        possible = possible && number_type(writer, list->items[i]);
    uint32_t first = writer->lists.count;
    for (uint32_t i = 0; possible && i < list->count; i++)
        VECTOR_PUSH(&writer->arena, writer->lists, note_of(writer, list->items[i])->number);
    return add_entity(writer, note, possible, (Entity){ENTITY_LIST, first, list->count, 0});
}

static uint32_t number_type(Writer *writer, const Type *type)
{
    Note *note = note_of(writer, type);
    if (note->is_numbered)
        return note->number;
    if (type->element) {
        EntityKind kind = type->element_type == ELEMENT_TYPE_SZARRAY ? ENTITY_VECTOR
                          : type->element_type == ELEMENT_TYPE_ARRAY ? ENTITY_ARRAY
                          : type->element_type == ELEMENT_TYPE_PTR   ? ENTITY_POINTER
                                                                     : ENTITY_BYREF;
        uint32_t element = number_type(writer, type->element);
        return add_entity(writer, note, element, (Entity){kind, element, type->rank, 0});
    }
    if (token_table(type->token) != TABLE_TYPE_DEF)
        return 0;
    if (type->definition != type) {
        uint32_t definition = number_type(writer, type->definition), args = number_list(writer, type->args);
        return add_entity(writer, note, definition && args, (Entity){ENTITY_INSTANTIATION, definition, args, 0});
    }
    uint32_t module = number_module(writer, type->module);
    return add_entity(writer, note, module != NO_MODULE, (Entity){ENTITY_TYPE_DEF, module, type->token, 0});
}

static uint32_t number_method(Writer *writer, const Method *method)
{
    Note *note = note_of(writer, method);
    if (note->is_numbered)
        return note->number;
    uint32_t owner = method->kind <= METHOD_ARRAY ? number_type(writer, method->owner) : 0;
    if (owner && method->kind == METHOD_ARRAY)
        return add_entity(writer, note, true,
                          (Entity){ENTITY_ARRAY_METHOD, owner, method->slot, method->signature->param_count});
    uint32_t args = owner && method->args ? number_list(writer, method->args) : 0;
    return add_entity(writer, note, owner && (args || !method->args),
                      (Entity){ENTITY_METHOD, owner, aot_method_number(method), args});
}

static uint32_t number_field(Writer *writer, const Field *field)
{
    Note *note = note_of(writer, field);
    if (note->is_numbered)
        return note->number;
    uint32_t owner = number_type(writer, field->owner);
    return add_entity(writer, note, owner, (Entity){ENTITY_FIELD, owner, field->token, 0});
}

/* ---- Methods ---- */

static bool add_symbol(Writer *writer, Words *symbols, Cell cell)
{
    uint32_t number = (uint32_t)cell.subject;
    switch (cell_subject(cell.kind)) {
    case SUBJECT_NUMBER: break;
    case SUBJECT_TYPE: number = number_type(writer, (const Type *)cell.subject); break;
    case SUBJECT_METHOD: number = number_method(writer, (const Method *)cell.subject); break;
    case SUBJECT_FIELD: number = number_field(writer, (const Field *)cell.subject); break;
    }
    VECTOR_PUSH(&writer->arena, *symbols, cell_symbol(cell.kind, number));
    return cell.kind != CELL_CONSTANT && (number || cell_subject(cell.kind) == SUBJECT_NUMBER);
}

static bool has_bytes(const void *block, const void *bytes)
{
    const Bytes *own = &((const SharedBlock *)block)->bytes, *wanted = bytes;
    return own->size == wanted->size && memcmp(own->data, wanted->data, own->size) == 0;
}

/* For the method that is added next, which depends on these modules. The bytes must stay. */
static void add_block(Writer *writer, Bytes bytes, const uint32_t *modules, uint32_t module_count)
{
    uint32_t group = 0;
    for (uint32_t i = 0; i < module_count; i++)
        group = MAX(group, modules[i]);
    uint32_t hash = (uint32_t)checksum_add(0, bytes.data, bytes.size);
    SharedBlock *block = table_find(&writer->blocks, hash, has_bytes, &bytes);
    if (!block) {
        block = ARENA_NEW(&writer->arena, SharedBlock);
        *block = (SharedBlock){bytes, group, UNPLACED};
        table_add(&writer->blocks, hash, block);
        writer->block_bytes += bytes.size;
    }
    block->group = MIN(block->group, group);
    VECTOR_PUSH(&writer->arena, writer->method_blocks, block);
}

/* A copy of the code without its addresses, or NULL. */
static const Code *strip_code(Writer *writer, const Code *original, Words *symbols)
{
    uintptr_t room = (uintptr_t)arena_alloc(&writer->arena, original->block_bytes + CODE_ALIGNMENT);
    Code *code = memcpy((void *)align_up(room, CODE_ALIGNMENT), original, original->block_bytes);
    code->method = NULL;
    for (uint32_t number = 1; number <= code->handler_count; number++) {
        CodeHandler *handler = (CodeHandler *)code_handler(code, number);
        if (!handler->catch_type)
            continue;
        if (!add_symbol(writer, symbols, (Cell){CELL_CAUGHT_TYPE, handler->catch_type}))
            return NULL;
        handler->catch_type = symbols->count - 1;
    }
    return code;
}

static void add_method(Method *method, const Code *code, const ImportResult *import, void *data)
{
    Writer *writer = data;
    writer->visit++;
    writer->dependencies.count = 0;
    Words symbols = {0};
    bool possible = writer->block_bytes < MAX_IMAGE_BYTES;
    for (uint32_t i = 0; possible && i < import->mentioned.count; i++)
        possible = depend_on(writer, import->mentioned.items[i]);
    for (uint32_t i = 0; possible && i < import->cells.count; i++)
        possible = add_symbol(writer, &symbols, import->cells.items[i]);
    if (!possible || !(code = strip_code(writer, code, &symbols)) ||
        MAX(MAX(symbols.count, import->variable_count), writer->dependencies.count) > UINT16_MAX)
        return;
    add_block(writer, (Bytes){(const uint8_t *)code, code->block_bytes}, writer->dependencies.items,
              writer->dependencies.count);
    VECTOR_PUSH(&writer->arena, writer->methods,
                (AotMethod){.key = aot_method_key(method),
                            .words = writer->words.count,
                            .cell_count = (uint16_t)symbols.count,
                            .variable_count = (uint16_t)import->variable_count,
                            .module_count = (uint16_t)writer->dependencies.count,
                            .has_loops = import->can_be_replaced,
                            .counter_count = import->counter_count});
    VECTOR_PUSH(&writer->arena, writer->words, 0); /* for aot_seal */
    for (uint32_t i = 0; i < symbols.count; i++)
        VECTOR_PUSH(&writer->arena, writer->words, symbols.items[i]);
    for (uint32_t i = 0; i < import->variable_count; i++)
        VECTOR_PUSH(&writer->arena, writer->words, (uint32_t)import_variable_offset(import, i));
    for (uint32_t i = 0; i < writer->dependencies.count; i++)
        VECTOR_PUSH(&writer->arena, writer->words, writer->dependencies.items[i]);
}

/* ---- The file ---- */

/* Each assembly's code lies together, so that a process which does not load it touches none of those pages. */
static void place_blocks(Writer *writer)
{
    for (uint32_t group = 0; group < writer->modules.count; group++) {
        for (uint32_t i = 0; i < writer->methods.count; i++) {
            SharedBlock *block = writer->method_blocks.items[i];
            if (block->group == group && block->number == UNPLACED) {
                block->number = writer->starts.count;
                VECTOR_PUSH(&writer->arena, writer->starts,
                            append(writer, &writer->code, block->bytes.data, block->bytes.size));
            }
            writer->methods.items[i].block = block->number;
        }
    }
}

static Words make_buckets(Writer *writer)
{
    Words buckets = {.count = 2};
    while (buckets.count < 2 * writer->methods.count)
        buckets.count *= 2;
    buckets.items = ARENA_ARRAY(&writer->arena, uint32_t, buckets.count);
    for (uint32_t i = 0; i < writer->methods.count; i++) {
        uint64_t probe = writer->methods.items[i].key;
        while (buckets.items[probe & (buckets.count - 1)])
            probe++;
        buckets.items[probe & (buckets.count - 1)] = i + 1;
    }
    return buckets;
}

static AotSpan add_table(Writer *writer, Buffer *segment, const void *items, uint32_t count, size_t item_bytes)
{
    static const uint8_t padding[CODE_ALIGNMENT];
    append(writer, segment, padding, -segment->count % CODE_ALIGNMENT);
    return (AotSpan){append(writer, segment, items, count * item_bytes), count};
}

#define ADD_TABLE(vector) add_table(writer, &segment, (vector).items, (vector).count, sizeof *(vector).items)

static bool make_file(Writer *writer, Text *file, Error *err)
{
    AotHeader header = {.magic = AOT_MAGIC};
    if (!aot_this_target(&header.target))
        return error_set(err, ERR_NOT_SUPPORTED, "clivm was linked without a build id");
    place_blocks(writer);
    Buffer segment = {0};
    Words buckets = make_buckets(writer);
    append(writer, &segment, &header, sizeof header);
    header.modules = ADD_TABLE(writer->modules);
    header.names = ADD_TABLE(writer->names);
    header.entities = ADD_TABLE(writer->entities);
    header.lists = ADD_TABLE(writer->lists);
    header.starts = ADD_TABLE(writer->starts);
    header.buckets = ADD_TABLE(buckets);
    header.methods = ADD_TABLE(writer->methods);
    header.words = ADD_TABLE(writer->words);
    header.code = ADD_TABLE(writer->code);
    memcpy(segment.items, &header, sizeof header);
    aot_seal(segment.items, segment.count);
    return aot_wrap_in_elf((Bytes){segment.items, segment.count}, file, err);
}

static bool write_file(Writer *writer, const char *path, Error *err)
{
    Text file = {0};
    if (!make_file(writer, &file, err))
        return false;
    int failure = path_make_folders(path_folder(&writer->arena, path));
    failure = failure ? failure : os_replace_file(path, file.data, file.length, 0644);
    text_free(&file);
    return !failure || error_set(err, ERR_FILE_LOAD, "%s", strerror(failure));
}

bool aot_write(const char *path, ImageCompiler *compile, Method *const *methods, uint32_t count, bool library_only,
               Error *err)
{
    Writer writer = {.library_only = library_only};
    VECTOR_PUSH(&writer.arena, writer.entities, (Entity){0});
    number_module(&writer, corelib);
    /* An assembly that only forwards types decides what the others mean, though no method depends on it. */
    uint32_t module_count;
    Module **modules = assembly_list(&writer.arena, &module_count);
    for (uint32_t i = 0; !library_only && i < module_count; i++)
        if (!module_is_collectible(modules[i]))
            number_module(&writer, modules[i]);
    for (uint32_t i = 0; i < count; i++) {
        Note *note = note_of(&writer, methods[i]);
        if (!note->visit++ && !compile(methods[i], add_method, &writer, err) && err->kind == ERR_PENDING)
            exception_take();
    }
    bool written = write_file(&writer, path, err);
    writer_free(&writer);
    return written;
}

/* ---- A part of another image ---- */

static bool is_selected(const AotTables *from, uint32_t number, AotSelection selection)
{
    const AotMethod *method = &from->methods[number];
    if (!aot_method_is_sound(from, number))
        return false;
    const uint32_t *modules = aot_method_symbols(from, method) + method->cell_count + method->variable_count;
    for (uint32_t i = 0; i < method->module_count; i++)
        if (modules[i] >= from->header->modules.count ||
            !selection.has_assembly(aot_module_name(from, modules[i]), selection.data))
            return false;
    return true;
}

static void copy_method(Writer *writer, const AotTables *from, uint32_t number)
{
    AotMethod method = from->methods[number];
    const uint32_t *words = from->words + method.words, *symbols = aot_method_symbols(from, &method);
    add_block(writer, aot_method_block(from, number), symbols + method.cell_count + method.variable_count,
              method.module_count);
    method.words = writer->words.count;
    VECTOR_PUSH(&writer->arena, writer->methods, method);
    for (uint32_t i = 0; i < aot_word_count(&method); i++)
        VECTOR_PUSH(&writer->arena, writer->words, words[i]);
    for (uint32_t i = 0; i < method.cell_count; i++) {
        uint32_t entity = symbols[i] >> CELL_KIND_BITS;
        if (cell_subject(cell_symbol_kind(symbols[i])) != SUBJECT_NUMBER && entity < from->header->entities.count)
            writer->entities.count = MAX(writer->entities.count, entity + 1);
    }
}

/* Entities keep their numbers. They were numbered as the methods came, so the copy needs only the first so many. */
bool aot_copy(const AotTables *from, AotSelection selection, Text *file, Error *err)
{
    const AotHeader *header = from->header;
    Writer writer = {.modules = {.items = (AotModule *)from->modules, .count = header->modules.count},
                     .names = {.items = (uint8_t *)from->names, .count = header->names.count},
                     .lists = {.items = (uint32_t *)from->lists, .count = header->lists.count},
                     .entities.items = (Entity *)from->entities};
    for (uint32_t number = 0; number < header->methods.count && writer.block_bytes < selection.max_code_bytes; number++)
        if (is_selected(from, number, selection))
            copy_method(&writer, from, number);
    bool made = make_file(&writer, file, err);
    writer_free(&writer);
    return made;
}
