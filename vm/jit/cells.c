/* vm/jit/cells.c - lays out a method's cells, and resolves the lazy ones. */
#include "vm/jit/cells.h"

#include <stdlib.h>

#include "vm/base/os.h"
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

static CellHeader *header_of(uintptr_t *cells)
{
    return (CellHeader *)cells - 1;
}

static CallProfile *profiles_of(uintptr_t *cells)
{
    return (CallProfile *)(cells + header_of(cells)->cell_count);
}

int32_t *cells_variable_offsets(uintptr_t *cells)
{
    return (int32_t *)(profiles_of(cells) + header_of(cells)->profile_count);
}

uintptr_t *cells_finish(const CellList *list, bool has_loops, uint32_t variable_count)
{
    uint32_t count = list->words.count;
    if (!count && !has_loops)
        return NULL;
    CellHeader *header = checked_malloc(sizeof(CellHeader) + count * sizeof(uintptr_t) +
                                        list->profiles.count * sizeof(CallProfile) + variable_count * sizeof(int32_t));
    *header = (CellHeader){.profile_count = list->profiles.count, .cell_count = count};
    uintptr_t *cells = (uintptr_t *)(header + 1);
    for (uint32_t i = 0; i < count; i++)
        cells[i] = list->words.items[i];
    CallProfile *profiles = profiles_of(cells);
    for (uint32_t i = 0; i < list->profiles.count; i++) {
        profiles[i] = (CallProfile){.il_offset = list->profiles.items[i].il_offset};
        cells[list->profiles.items[i].cell] = (uintptr_t)profiles[i].samples;
    }
    return cells;
}

void cells_free(uintptr_t *cells)
{
    if (!cells)
        return;
    for (HotLoop *loop = header_of(cells)->loops, *next; loop; loop = next) {
        next = loop->next;
        free(loop);
    }
    free(header_of(cells));
}

const CallProfile *cells_find_profile(const Method *method, uint32_t il_offset)
{
    for (uint32_t i = 0; method->cells && i < header_of(method->cells)->profile_count; i++)
        if (profiles_of(method->cells)[i].il_offset == il_offset)
            return &profiles_of(method->cells)[i];
    return NULL;
}

HotLoop *cells_find_loop(Method *method, uint32_t il_offset, bool *is_new)
{
    HotLoop **link = &header_of(method->cells)->loops;
    while (*link && (*link)->il_offset != il_offset)
        link = &(*link)->next;
    *is_new = !*link;
    if (*is_new) {
        *link = checked_calloc(1, sizeof(HotLoop));
        (*link)->il_offset = il_offset;
    }
    return *link;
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
