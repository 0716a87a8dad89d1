/* vm/tier/cells.c - lays out a method's cells, and resolves the lazy ones. */
#include "vm/tier/cells.h"

#include <stdlib.h>

#include "arch/arch.h"
#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/image/image.h"
#include "vm/image/images.h"
#include "vm/interop/icall.h"
#include "vm/runtime/exception.h"
#include "vm/types/field.h"

/* A longer search would make a huge method take quadratic time, to save a few words. */
enum { CELLS_SEARCHED = 32, SUBJECT_ALIGNMENT = 8 };

/* The header of a method's cells. One allocation holds, in order: the block counters, last first; this header; the
 * cells; the profiles; the offsets of the variables; and the symbols, unless those are in an image. */
typedef struct {
    HotLoop *loops;
    const uint32_t *symbols;
    uint32_t image; /* the address of an AotImage, which is permanent; or 0 */
    uint32_t cell_count, profile_count, counter_count;
} CellHeader;

CellSubject cell_subject(CellKind kind)
{
#define AS_SUBJECT(name, subject) SUBJECT_##subject,
    static const uint8_t subjects[1 << CELL_KIND_BITS] = {CELL_KINDS(AS_SUBJECT)};
    return subjects[kind];
}

static CellKind kind_of(uint32_t symbol)
{
    return symbol % (1 << CELL_KIND_BITS);
}

uint32_t cells_add(Jit *jit, CellList *list, CellKind kind, uintptr_t subject)
{
    for (uint32_t i = list->count; i && list->count - i < CELLS_SEARCHED; i--)
        if (list->items[i - 1].subject == subject && list->items[i - 1].kind == kind)
            return i - 1;
    VECTOR_PUSH(&jit->arena, *list, (Cell){kind, subject});
    return list->count - 1;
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

int32_t cells_counter_offset(uint32_t index)
{
    return -(int32_t)(sizeof(CellHeader) + (index + 1) * sizeof(uint32_t));
}

static size_t counter_bytes(uint32_t counter_count)
{
    return align_up(counter_count * sizeof(uint32_t), _Alignof(CellHeader));
}

static uintptr_t *allocate(CellShape shape, uint32_t profile_count, uint32_t symbol_count)
{
    size_t size_bytes = sizeof(CellHeader) + shape.cell_count * sizeof(uintptr_t) +
                        profile_count * sizeof(CallProfile) +
                        ((size_t)shape.variable_count + symbol_count) * sizeof(uint32_t);
    size_t before_bytes = counter_bytes(shape.counter_count);
    uint8_t *block = memset(checked_malloc(before_bytes + size_bytes), 0, before_bytes + size_bytes);
    CellHeader *header = (CellHeader *)(block + before_bytes);
    header->counter_count = shape.counter_count;
    header->cell_count = shape.cell_count;
    header->profile_count = profile_count;
    return (uintptr_t *)(header + 1);
}

static void give_out_profiles(uintptr_t *cells)
{
    const CellHeader *header = header_of(cells);
    CallProfile *profile = profiles_of(cells), *end = profile + header->profile_count;
    for (uint32_t i = 0; profile < end; i++) {
        if (kind_of(header->symbols[i]) == CELL_PROFILE) {
            profile->il_offset = header->symbols[i] >> CELL_KIND_BITS;
            cells[i] = (uintptr_t)profile++->samples;
        }
    }
}

uintptr_t *cells_finish(const Cell *list, CellShape shape)
{
    if (!shape.cell_count && !shape.has_loops && !shape.counter_count)
        return NULL;
    uint32_t profile_count = 0, symbol_count = 0;
    for (uint32_t i = 0; i < shape.cell_count; i++) {
        profile_count += list[i].kind == CELL_PROFILE;
        symbol_count = list[i].kind == CELL_CONSTANT ? symbol_count : i + 1;
    }
    uintptr_t *cells = allocate(shape, profile_count, symbol_count);
    uint32_t *symbols = (uint32_t *)cells_variable_offsets(cells) + shape.variable_count;
    header_of(cells)->symbols = symbols;
    for (uint32_t i = 0; i < shape.cell_count; i++) {
        Cell cell = list[i];
        bool is_address = cell_subject(cell.kind) != SUBJECT_NUMBER;
        if (cell.kind == CELL_CONSTANT)
            cells[i] = cell.subject;
        if (i < symbol_count)
            symbols[i] =
                cell_symbol(cell.kind, (uint32_t)(is_address ? cell.subject / SUBJECT_ALIGNMENT : cell.subject));
    }
    give_out_profiles(cells);
    return cells;
}

void cells_forget_loops(uintptr_t *cells)
{
    for (HotLoop *loop; cells && (loop = header_of(cells)->loops); free(loop))
        header_of(cells)->loops = loop->next;
}

void cells_free(uintptr_t *cells)
{
    cells_forget_loops(cells);
    if (cells)
        free((uint8_t *)header_of(cells) - counter_bytes(header_of(cells)->counter_count));
}

const CallProfile *cells_find_profile(const Method *method, uint32_t il_offset)
{
    for (uint32_t i = 0; method->cells && i < header_of(method->cells)->profile_count; i++)
        if (profiles_of(method->cells)[i].il_offset == il_offset)
            return &profiles_of(method->cells)[i];
    return NULL;
}

bool cells_copy_counters(const Method *method, uint32_t *counts, uint32_t count)
{
    count = method->cells ? MIN(count, header_of(method->cells)->counter_count) : 0;
    for (uint32_t i = 0; i < count; i++)
        counts[i] = __atomic_load_n((uint32_t *)((uint8_t *)method->cells + cells_counter_offset(i)), __ATOMIC_RELAXED);
    return count;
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

/* ---- Resolving ---- */

static bool read_string(const Module *module, Token token, Bytes *units, Error *err)
{
    *units = token == token_make(TABLE_USER_STRING, 0) ? (Bytes){(const uint8_t *)u"", 0}
                                                       : metadata_user_string(module->image, token);
    return units->data || error_set(err, ERR_BAD_IMAGE, "Bad string token 0x%08X in %s.", token, module->name);
}

static String *load_fixed_string(const Module *module, Token token, Error *err)
{
    Bytes units;
    return read_string(module, token, &units, err) ? string_literal(units.data, units.size / sizeof(uint16_t)) : NULL;
}

bool cells_load_string(Module *module, Token token, Literal *literal, Error *err)
{
    Bytes units;
    if (is_in_zone(module))
        return read_string(module, token, &units, err) && string_module_literal(module, token, units, literal, err);
    *literal = (Literal){.fixed = load_fixed_string(module, token, err)};
    return literal->fixed != NULL;
}

static bool initialize(Type *type, Error *err)
{
    err->kind = ERR_PENDING;
    return type_initialize(type);
}

/* A stub that stands between a call and its method scans the arguments by the signature, which must be loaded by then.
 * Code from an image needs no such stub. */
static bool make_callable(Method *method, Error *err)
{
    bool threw = false, is_plain = method_module(method) == corelib && !(method->attributes & METHOD_ATTR_VIRTUAL);
    if (is_plain && (atomic_load(&method->code) != arch_compile_stub || aot_install(method, &threw)))
        return true;
    err->kind = ERR_PENDING;
    return !threw && method_signature(method, err);
}

/* Sets `*awaited` to a type whose static constructor must have finished before the value may be kept. */
static const void *value_of(CellKind kind, void *subject, Type **awaited, Error *err)
{
    const ICall *icall;
    switch (kind) {
    case CELL_TYPE:
    case CELL_CAUGHT_TYPE: return type_prepare(subject, err) ? subject : NULL;
    case CELL_INITIALIZED_TYPE: return initialize(*awaited = subject, err) ? subject : NULL;
    case CELL_TYPE_OBJECT: return type_object(subject, err);
    case CELL_THREAD_STATICS: return type_thread_statics(subject, err);
    case CELL_METHOD: return make_callable(subject, err) ? subject : NULL;
    case CELL_ICALL: return (icall = icall_find(subject, err)) ? icall->function : NULL;
    case CELL_FIELD: return subject;
    case CELL_DATA: return field_static_address(subject, err);
    case CELL_STATIC:
        return initialize(*awaited = ((Field *)subject)->owner, err) ? field_static_address(subject, err) : NULL;
    default: error_set(err, ERR_BAD_IMAGE, "A native image is damaged."); return NULL;
    }
}

static bool resolve(uintptr_t *cells, uint32_t index, Module *module, uintptr_t *value, Error *err)
{
    static const uint8_t sorts[] = {
        [SUBJECT_TYPE] = SORT_TYPE, [SUBJECT_METHOD] = SORT_METHOD, [SUBJECT_FIELD] = SORT_FIELD};
    const CellHeader *header = header_of(cells);
    CellKind kind = kind_of(header->symbols[index]);
    uint32_t number = header->symbols[index] >> CELL_KIND_BITS;
    Type *awaited = NULL;
    if (kind == CELL_STRING) {
        *value = (uintptr_t)load_fixed_string(module, token_make(TABLE_USER_STRING, token_row(number)), err);
    } else {
        AotImage *image = (AotImage *)(uintptr_t)header->image;
        void *subject = image ? aot_image_entity(image, number, sorts[cell_subject(kind)], err)
                              : (void *)((uintptr_t)number * SUBJECT_ALIGNMENT);
        *value = subject ? (uintptr_t)value_of(kind, subject, &awaited, err) : 0;
    }
    if (*value && (!awaited || type_is_initialized(awaited)))
        __atomic_store_n(&cells[index], *value, __ATOMIC_RELEASE);
    return *value;
}

uintptr_t helper_resolve_cell(Method *method, uint32_t index)
{
    KEEP_ERRNO;
    uintptr_t value;
    Error err;
    if (!resolve(method->cells, index, method_module(method), &value, &err))
        throw_error(&err);
    return value;
}

bool cells_from_image(AotImage *image, const uint32_t *symbols, CellShape shape, uintptr_t **cells, Error *err)
{
    *cells = NULL;
    if (!shape.cell_count && !shape.has_loops && !shape.variable_count && !shape.counter_count)
        return true;
    uint32_t profile_count = 0;
    for (uint32_t i = 0; i < shape.cell_count; i++)
        profile_count += kind_of(symbols[i]) == CELL_PROFILE;
    *cells = allocate(shape, profile_count, 0);
    header_of(*cells)->image = (uint32_t)(uintptr_t)image;
    header_of(*cells)->symbols = symbols;
    give_out_profiles(*cells);
    uintptr_t value;
    for (uint32_t i = shape.cell_count; i && kind_of(symbols[i - 1]) == CELL_CAUGHT_TYPE; i--) {
        if (!resolve(*cells, i - 1, NULL, &value, err)) {
            cells_free(*cells);
            return false;
        }
    }
    return true;
}
