/* vm/image/format.c - what the reader and the writer of native images must work out alike. */
#include "vm/image/format.h"

#include <link.h>
#include <pthread.h>

#include "arch/arch.h"
#include "loader/image.h"
#include "vm/base/checksum.h"
#include "vm/base/instruction_sets.h"
#include "vm/code/code.h"

static bool copy_build_id(const uint8_t *next, const uint8_t *end, AotTarget *target)
{
    while (next + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)next;
        const uint8_t *content = next + sizeof *note + align_up(note->n_namesz, 4);
        if (note->n_type == NT_GNU_BUILD_ID) {
            memcpy(target->build_id, content, MIN(note->n_descsz, BUILD_ID_BYTES));
            return true;
        }
        next = content + align_up(note->n_descsz, 4);
    }
    return false;
}

/* The executable comes first, and is the only object looked at. */
static int find_build_id(struct dl_phdr_info *object, UNUSED size_t size, void *target)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        const uint8_t *start = (const uint8_t *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && copy_build_id(start, start + segment->p_memsz, target))
            return 1;
    }
    return -1;
}

static Bytes adopted_note;

void aot_adopt_build_id(Bytes note)
{
    adopted_note = note;
}

static AotTarget this_target;
static bool has_build_id;

static void find_this_target(void)
{
    this_target.processor_features = arch_feature_bits();
    this_target.hidden_sets = instruction_sets_hidden();
    has_build_id = adopted_note.data
                       ? copy_build_id(adopted_note.data, adopted_note.data + adopted_note.size, &this_target)
                       : dl_iterate_phdr(find_build_id, &this_target) > 0;
}

const AotTarget *aot_this_target(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_this_target);
    return has_build_id ? &this_target : NULL;
}

bool aot_method_suits_processor(const AotTables *tables, const AotMethod *method)
{
    uint32_t used = aot_method_words(tables, method)->features, present = this_target.processor_features;
    return used & SEES_PROCESSOR ? tables->header->target.processor_features == present : !(used & ~present);
}

/* ---- Keys ---- */

const uint8_t *aot_mvid(const Image *image)
{
    return metadata_guid(image, MODULE_TOKEN, MODULE_MVID);
}

static bool add_key_module(AotKey *key, Module *module)
{
    for (uint32_t i = 0; i < key->module_count; i++)
        if (key->modules[i] == module)
            return true;
    if (module->dynamic || key->module_count == MAX_KEY_MODULES)
        return false;
    key->modules[key->module_count++] = module;
    return true;
}

static bool mix_list(AotKey *key, const TypeList *list);

static bool mix_type(AotKey *key, const Type *type)
{
    if (type->element) {
        key->hash = checksum_mix(key->hash, type->element_type << 8 | type->rank);
        return mix_type(key, type->element);
    }
    if (token_table(type->token) != TABLE_TYPE_DEF)
        return false;
    uint64_t halves[2] = {0}; /* an image for another CoreLib is never opened */
    if (type->module != corelib) {
        if (!add_key_module(key, type->module))
            return false;
        memcpy(halves, aot_mvid(type->module->image), MVID_BYTES);
    }
    key->hash = checksum_mix(checksum_mix(key->hash, halves[0] + type->token), halves[1]);
    return mix_list(key, type->args);
}

static bool mix_list(AotKey *key, const TypeList *list)
{
    for (uint32_t i = 0; list && i < list->count; i++)
        if (!mix_type(key, list->items[i]))
            return false;
    return true;
}

bool aot_method_key(const Method *method, AotKey *key)
{
    key->hash = checksum_mix(0, aot_method_number(method));
    key->module_count = 0;
    return method->kind == METHOD_DEFINED && mix_type(key, method->owner) && mix_list(key, method->args);
}

/* ---- Tables and checksums ---- */

static const void *locate(Bytes segment, AotSpan span, size_t item_bytes)
{
    bool fits = span.offset % CODE_ALIGNMENT == 0 && span.offset >= sizeof(AotHeader) && span.offset <= segment.size &&
                span.count <= (segment.size - span.offset) / item_bytes;
    return fits ? segment.data + span.offset : NULL;
}

#define LOCATE(name) (tables->name = locate(segment, header->name, sizeof *tables->name))

bool aot_locate_tables(Bytes segment, AotTables *tables)
{
    const AotHeader *header = tables->header = (const void *)segment.data;
    return LOCATE(modules) && LOCATE(names) && LOCATE(links) && LOCATE(sums) && LOCATE(starts) && LOCATE(buckets) &&
           LOCATE(methods) && LOCATE(entities) && LOCATE(words) && LOCATE(code) && header->modules.count &&
           header->names.count && !tables->names[header->names.count - 1] &&
           __builtin_popcount(header->buckets.count) == 1 &&
           header->sums.count == (header->entities.count + ENTITIES_PER_CHUNK - 1) / ENTITIES_PER_CHUNK;
}

const char *aot_module_name(const AotTables *tables, uint32_t number)
{
    return tables->names + MIN(tables->modules[number].name, tables->header->names.count - 1);
}

Bytes aot_method_block(const AotTables *tables, uint32_t number)
{
    const AotHeader *header = tables->header;
    const AotMethod *method = &tables->methods[number];
    if (method->block >= header->starts.count)
        return (Bytes){0};
    uint32_t start = tables->starts[method->block];
    uint32_t end = method->block + 1 < header->starts.count ? tables->starts[method->block + 1] : header->code.count;
    bool fits = start % CODE_ALIGNMENT == 0 && (uint64_t)start + sizeof(Code) < end && end <= header->code.count;
    return fits ? (Bytes){tables->code + start, end - start} : (Bytes){0};
}

static uint32_t header_checksum(const AotHeader *header)
{
    uint64_t sum = checksum_add(0, &header->target, sizeof header->target);
    return (uint32_t)checksum_add(sum, &header->modules, header->buckets.offset - offsetof(AotHeader, modules));
}

static bool has_words(const AotTables *tables, const AotMethod *method)
{
    return (uint64_t)method->words + aot_word_count(method) <= tables->header->words.count;
}

static uint32_t method_checksum(const AotTables *tables, uint32_t number)
{
    const AotMethod *method = &tables->methods[number];
    Bytes block = aot_method_block(tables, number);
    uint64_t sum = checksum_add(0, method, sizeof *method);
    sum = checksum_add(sum, &aot_method_words(tables, method)->features,
                       (size_t)(aot_word_count(method) - 1) * sizeof(uint32_t));
    return (uint32_t)(block.size ? checksum_add(sum, block.data, block.size) : sum);
}

static uint32_t chunk_checksum(const AotTables *tables, uint32_t chunk)
{
    uint32_t first = chunk * ENTITIES_PER_CHUNK;
    return (uint32_t)checksum_add(0, tables->entities + first,
                                  MIN(tables->header->entities.count - first, ENTITIES_PER_CHUNK) * sizeof(Entity));
}

bool aot_header_is_sound(const AotTables *tables)
{
    const AotHeader *header = tables->header;
    bool is_sound = header->checksum == header_checksum(header);
    for (const AotLink *link = tables->links; is_sound && link < tables->links + header->links.count; link++)
        is_sound = link->to < header->modules.count && (link->from == NO_MODULE || link->from < header->modules.count);
    return is_sound;
}

bool aot_method_is_sound(const AotTables *tables, uint32_t number)
{
    const AotMethod *method = &tables->methods[number];
    bool is_sound = has_words(tables, method) && (method->block == NO_BLOCK || aot_method_block(tables, number).size) &&
                    aot_method_words(tables, method)->checksum == method_checksum(tables, number);
    for (uint32_t i = 0; is_sound && i < method->link_count; i++)
        is_sound = aot_method_links(tables, method)[i] < tables->header->links.count;
    return is_sound;
}

bool aot_chunk_is_sound(const AotTables *tables, uint32_t chunk)
{
    return chunk < tables->header->sums.count && tables->sums[chunk] == chunk_checksum(tables, chunk);
}

bool aot_entities_are_sound(const AotTables *tables)
{
    for (uint32_t chunk = 0; chunk < tables->header->sums.count; chunk++)
        if (!aot_chunk_is_sound(tables, chunk))
            return false;
    return true;
}

void aot_seal(uint8_t *segment, uint32_t size_bytes)
{
    AotTables tables;
    if (!aot_locate_tables((Bytes){segment, size_bytes}, &tables))
        return;
    for (uint32_t number = 0; number < tables.header->methods.count; number++)
        if (has_words(&tables, &tables.methods[number]))
            ((uint32_t *)tables.words)[tables.methods[number].words] = method_checksum(&tables, number);
    for (uint32_t chunk = 0; chunk < tables.header->sums.count; chunk++)
        ((uint32_t *)tables.sums)[chunk] = chunk_checksum(&tables, chunk);
    ((AotHeader *)segment)->checksum = header_checksum(tables.header);
}
