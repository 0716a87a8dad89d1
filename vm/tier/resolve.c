/* vm/tier/resolve.c - works out the value of a lazy cell, when baseline code first loads it. */
#include "vm/tier/resolve.h"

#include "arch/arch.h"
#include "vm/base/events.h"
#include "vm/base/keep.h"
#include "vm/code/cells.h"
#include "vm/image/image.h"
#include "vm/interop/icall.h"
#include "vm/interop/interop.h"
#include "vm/jit/import/async_plan.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/hooks.h"
#include "vm/runtime/literals.h"
#include "vm/tier/compile.h"
#include "vm/types/field.h"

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
    if (is_plain && (atomic_load(&method->code) != arch_compile_stub || compile_take_from_image(method, &threw)))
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
    case CELL_ICALL:
        if (!method_is_icall(subject))
            return interop_callback_entry(subject, err);
        return (icall = icall_find(subject, err)) ? icall->function : NULL;
    case CELL_ASYNC_PLAN: return async_plan(subject, err);
    case CELL_FIELD: return subject;
    case CELL_DATA: return field_static_address(subject, err);
    case CELL_STATIC:
        return initialize(*awaited = ((Field *)subject)->owner, err) ? field_static_address(subject, err) : NULL;
    default: error_set(err, ERR_BAD_IMAGE, "A native image is damaged."); return NULL;
    }
}

static void *find_subject(uintptr_t *cells, uint32_t symbol, Error *err)
{
    static const uint8_t sorts[] = {
        [SUBJECT_TYPE] = SORT_TYPE, [SUBJECT_METHOD] = SORT_METHOD, [SUBJECT_FIELD] = SORT_FIELD};
    AotImage *image = cells_image(cells);
    uint32_t number = cell_symbol_number(symbol);
    return image ? aot_image_entity(image, number, sorts[cell_subject(cell_symbol_kind(symbol))], err)
                 : (void *)((uintptr_t)number * SUBJECT_ALIGNMENT);
}

/* The stub's IL comes out the same in every process. */
static const void *find_stub_pointer(Method *method, Token token, Error *err)
{
    const SyntheticBody *body = interop_pinvoke_body(method, err);
    Resolved resolved;
    return body && body->resolve(body, token, &resolved, err) ? resolved.pointer : NULL;
}

static bool resolve(Method *method, uint32_t index, uintptr_t *value, Error *err)
{
    uintptr_t *cells = method->cells;
    uint32_t symbol = cells_symbol(cells, index), number = cell_symbol_number(symbol);
    CellKind kind = cell_symbol_kind(symbol);
    Type *awaited = NULL;
    if (kind == CELL_STRING) {
        *value =
            (uintptr_t)string_load_fixed(method_module(method), token_make(TABLE_USER_STRING, token_row(number)), err);
    } else if (kind == CELL_STUB_POINTER) {
        *value = (uintptr_t)find_stub_pointer(method, number, err);
    } else {
        void *subject = find_subject(cells, symbol, err);
        *value = subject ? (uintptr_t)value_of(kind, subject, &awaited, err) : 0;
    }
    if (*value && (!awaited || type_is_initialized(awaited)))
        __atomic_store_n(&cells[index], *value, __ATOMIC_RELEASE);
    return *value;
}

/* A callee's signature is left to the stub that needs it, since the assemblies that it names are awake by then. */
void resolve_cell_for_snapshot(Method *method, uint32_t index)
{
    Error ignored;
    uintptr_t *cells = method->cells, value;
    CellKind kind = cell_symbol_kind(cells_symbol(cells, index));
    if (cells[index])
        return;
    void *subject =
        cell_subject(kind) == SUBJECT_NUMBER ? NULL : find_subject(cells, cells_symbol(cells, index), &ignored);
    if (kind == CELL_METHOD)
        cells[index] = (uintptr_t)subject;
    else if (kind == CELL_STATIC && subject)
        field_static_address(subject, &ignored);
    else if (kind != CELL_INITIALIZED_TYPE && resolve(method, index, &value, &ignored) &&
             !keep_may_point_at((const void *)value))
        cells[index] = 0;
}

uintptr_t runtime_hook_resolve_cell(Method *method, uint32_t index)
{
    KEEP_ERRNO;
    uintptr_t value;
    Error err;
    uint32_t symbol = cells_symbol(method->cells, index);
    if (UNLIKELY(cell_symbol_kind(symbol) == CELL_DEBUG_POINT)) {
        RAISE(debug_point_reached, method, cell_symbol_number(symbol), &method->cells[index]);
        return 1;
    }
    if (!resolve(method, index, &value, &err))
        throw_error(&err);
    return value;
}
