/* vm/image/format.c - what the reader and the writer of native images must work out alike. */
#include "vm/image/format.h"

#include <link.h>

#include "arch/arch.h"
#include "vm/base/checksum.h"
#include "vm/base/instruction_sets.h"
#include "vm/binder/assembly.h"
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

bool aot_this_target(AotTarget *target)
{
    enum { HIDDEN_SETS_SHIFT = 24 }; /* above the bits of any back end */
    *target = (AotTarget){.processor_features = arch_feature_bits() | instruction_sets_hidden() << HIDDEN_SETS_SHIFT};
    if (adopted_note.data)
        return copy_build_id(adopted_note.data, adopted_note.data + adopted_note.size, target);
    return dl_iterate_phdr(find_build_id, target) > 0;
}

const uint8_t *aot_mvid(const Image *image)
{
    return metadata_guid(image, MODULE_TOKEN, MODULE_MVID);
}

bool aot_can_hold(const Module *module)
{
    return module->context == &default_context && !module->dynamic;
}

static bool mix_list(uint64_t *hash, const TypeList *list);

static bool mix_type(uint64_t *hash, const Type *type)
{
    if (type->element) {
        *hash = checksum_mix(*hash, type->element_type << 8 | type->rank);
        return mix_type(hash, type->element);
    }
    if (token_table(type->token) != TABLE_TYPE_DEF || !aot_can_hold(type->module))
        return false;
    uint64_t halves[2] = {0}; /* an image for another CoreLib is never opened */
    if (type->module != corelib)
        memcpy(halves, aot_mvid(type->module->image), MVID_BYTES);
    *hash = checksum_mix(checksum_mix(*hash, halves[0] + type->token), halves[1]);
    return mix_list(hash, type->args);
}

static bool mix_list(uint64_t *hash, const TypeList *list)
{
    for (uint32_t i = 0; list && i < list->count; i++)
        if (!mix_type(hash, list->items[i]))
            return false;
    return true;
}

uint64_t aot_method_key(const Method *method)
{
    uint64_t hash = checksum_mix(0, aot_method_number(method));
    bool has_key = method->kind == METHOD_DEFINED && mix_type(&hash, method->owner) && mix_list(&hash, method->args);
    return has_key ? hash | 1ULL << 63 : 0;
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
    return LOCATE(modules) && LOCATE(names) && LOCATE(entities) && LOCATE(lists) && LOCATE(starts) && LOCATE(buckets) &&
           LOCATE(methods) && LOCATE(words) && LOCATE(code) && header->modules.count && header->names.count &&
           !tables->names[header->names.count - 1] && __builtin_popcount(header->buckets.count) == 1;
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
    bool fits = start % CODE_ALIGNMENT == 0 && (uint64_t)start + sizeof(Code) < end && end <= header->code.count &&
                (uint64_t)method->words + aot_word_count(method) <= header->words.count;
    return fits ? (Bytes){tables->code + start, end - start} : (Bytes){0};
}

static uint32_t header_checksum(const AotHeader *header)
{
    return (uint32_t)checksum_add(0, &header->modules, header->buckets.offset - offsetof(AotHeader, modules));
}

static uint32_t method_checksum(const AotTables *tables, uint32_t number)
{
    const AotMethod *method = &tables->methods[number];
    Bytes block = aot_method_block(tables, number);
    uint64_t sum = checksum_add(0, method, sizeof *method);
    sum =
        checksum_add(sum, aot_method_symbols(tables, method), (size_t)(aot_word_count(method) - 1) * sizeof(uint32_t));
    return (uint32_t)checksum_add(sum, block.data, block.size);
}

bool aot_header_is_sound(const AotTables *tables)
{
    return tables->header->checksum == header_checksum(tables->header);
}

bool aot_method_is_sound(const AotTables *tables, uint32_t number)
{
    return aot_method_block(tables, number).size &&
           tables->words[tables->methods[number].words] == method_checksum(tables, number);
}

void aot_seal(uint8_t *segment, uint32_t size_bytes)
{
    AotTables tables;
    if (!aot_locate_tables((Bytes){segment, size_bytes}, &tables))
        return;
    for (uint32_t number = 0; number < tables.header->methods.count; number++)
        if (aot_method_block(&tables, number).size)
            ((uint32_t *)tables.words)[tables.methods[number].words] = method_checksum(&tables, number);
    ((AotHeader *)segment)->checksum = header_checksum(tables.header);
}
