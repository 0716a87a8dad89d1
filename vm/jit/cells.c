/* vm/jit/cells.c - lays out a method's cells, and resolves the lazy ones. */
#include "vm/jit/cells.h"

#include "vm/runtime/exception.h"

/* A longer search would make a huge method take quadratic time, to save a few words. */
enum { SEARCH_WORDS = 48 };

uint32_t cells_add(Jit *jit, CellList *list, CellKind kind, uintptr_t subject)
{
    bool lazy = kind != CELL_CONSTANT;
    uintptr_t word = subject | kind;
    uint32_t count = list->words.count;
    /* A lazy cell's second word is never aligned, so only an odd constant could be mistaken for one. */
    bool can_share = word && (lazy || subject % (1 << CELL_KIND_BITS) == 0);
    for (uint32_t i = count; can_share && i > lazy && count - i < SEARCH_WORDS; i--)
        if (list->words.items[i - 1] == word && (!lazy || list->words.items[i - 2] == 0))
            return i - 1 - lazy;
    if (lazy)
        VECTOR_PUSH(&jit->arena, list->words, 0);
    VECTOR_PUSH(&jit->arena, list->words, word);
    return count;
}

uint32_t cells_add_profile(Jit *jit, CellList *list, uint32_t il_offset)
{
    uint32_t cell = list->words.count;
    VECTOR_PUSH(&jit->arena, list->words, UINTPTR_MAX);
    VECTOR_PUSH(&jit->arena, list->profiles, (struct PendingProfile){cell, il_offset});
    return cell;
}

uintptr_t *cells_finish(const CellList *list, const int32_t *variable_offsets)
{
    uint32_t count = list->words.count;
    if (!count && !variable_offsets)
        return NULL;
    CellHeader *header =
        permanent_alloc(sizeof(CellHeader) + count * sizeof(uintptr_t) + list->profiles.count * sizeof(CallProfile));
    *header = (CellHeader){variable_offsets, list->profiles.count, count};
    uintptr_t *cells = (uintptr_t *)(header + 1);
    for (uint32_t i = 0; i < count; i++)
        cells[i] = list->words.items[i];
    CallProfile *profiles = (CallProfile *)(cells + count);
    for (uint32_t i = 0; i < list->profiles.count; i++) {
        profiles[i].il_offset = list->profiles.items[i].il_offset;
        cells[list->profiles.items[i].cell] = (uintptr_t)profiles[i].samples;
    }
    return cells;
}

const CellHeader *cells_header(const Method *method)
{
    const uintptr_t *cells = __atomic_load_n(&method->cells, __ATOMIC_ACQUIRE);
    return cells ? (const CellHeader *)cells - 1 : NULL;
}

const CallProfile *cells_find_profile(const Method *method, uint32_t il_offset)
{
    const CellHeader *header = cells_header(method);
    if (!header)
        return NULL;
    const CallProfile *profiles = (const CallProfile *)((const uintptr_t *)(header + 1) + header->cell_count);
    for (uint32_t i = 0; i < header->profile_count; i++)
        if (profiles[i].il_offset == il_offset)
            return &profiles[i];
    return NULL;
}

Object *cells_load_string(Module *module, Token token, Error *err)
{
    Bytes units = metadata_user_string(module->image, token);
    if (!units.data) {
        error_set(err, ERR_BAD_IMAGE, "Bad string token 0x%08X in %s.", token, module->name);
        return NULL;
    }
    return &string_literal(units.data, units.size / sizeof(uint16_t))->header;
}

static bool initialize(Type *type, Error *err)
{
    err->kind = ERR_PENDING;
    return type_initialize(type);
}

/* Sets `*awaited` to a type whose static constructor must have finished before the value may be kept. */
static void *resolve(Method *method, CellKind kind, uintptr_t subject, Type **awaited, Error *err)
{
    Type *type = (Type *)subject;
    Field *field = (Field *)subject;
    switch (kind) {
    case CELL_TYPE: return type_prepare(type, err) ? type : NULL;
    case CELL_TYPE_OBJECT: return type_object(type, err);
    case CELL_INITIALIZED_TYPE: *awaited = type; return initialize(type, err) ? type : NULL;
    case CELL_STATIC:
        *awaited = field->owner;
        return initialize(*awaited, err) ? field_static_address(field, err) : NULL;
    case CELL_STRING:
        return cells_load_string(method_module(method),
                                 token_make(TABLE_USER_STRING, (uint32_t)(subject >> CELL_KIND_BITS)), err);
    default: UNREACHABLE();
    }
}

uintptr_t helper_resolve_cell(Method *method, uint32_t index)
{
    KEEP_ERRNO;
    uintptr_t word = method->cells[index + 1];
    CellKind kind = word % (1 << CELL_KIND_BITS);
    Type *awaited = NULL;
    Error err;
    uintptr_t value = (uintptr_t)resolve(method, kind, word - kind, &awaited, &err);
    if (!value)
        throw_error(&err);
    else if (!awaited || type_is_initialized(awaited))
        __atomic_store_n(&method->cells[index], value, __ATOMIC_RELEASE);
    return value;
}
