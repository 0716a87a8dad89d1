/* vm/jit/native/format.c - what the reader and the writer of native images must work out alike. */
#include "vm/jit/native/format.h"

#include <link.h>

#include "arch/arch.h"
#include "vm/runtime/assembly.h"

static bool copy_build_id(const uint8_t *next, const uint8_t *end, NativeTarget *target)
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

bool native_this_target(NativeTarget *target)
{
    *target = (NativeTarget){.processor_features = arch_feature_bits()};
    return dl_iterate_phdr(find_build_id, target) > 0;
}

const uint8_t *native_mvid(const Image *image)
{
    return metadata_guid(image, MODULE_TOKEN, MODULE_MVID);
}

bool native_can_hold(const Module *module)
{
    return module->context == &default_context && !module->dynamic;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93U;
    return hash ^ hash >> 29;
}

static bool mix_list(uint64_t *hash, const TypeList *list);

static bool mix_type(uint64_t *hash, const Type *type)
{
    if (type->element) {
        *hash = mix(*hash, type->element_type << 8 | type->rank);
        return mix_type(hash, type->element);
    }
    if (token_table(type->token) != TABLE_TYPE_DEF || !native_can_hold(type->module))
        return false;
    uint64_t halves[2] = {0}; /* an image for another CoreLib is never opened */
    if (type->module != corelib)
        memcpy(halves, native_mvid(type->module->image), MVID_BYTES);
    *hash = mix(mix(*hash, halves[0] + type->token), halves[1]);
    return mix_list(hash, type->args);
}

static bool mix_list(uint64_t *hash, const TypeList *list)
{
    for (uint32_t i = 0; list && i < list->count; i++)
        if (!mix_type(hash, list->items[i]))
            return false;
    return true;
}

uint64_t native_method_key(const Method *method)
{
    uint64_t hash = mix(0, method->token);
    bool has_key = method->kind == METHOD_DEFINED && mix_type(&hash, method->owner) && mix_list(&hash, method->args);
    return has_key ? hash | 1ULL << 63 : 0;
}
