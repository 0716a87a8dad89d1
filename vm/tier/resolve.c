/* vm/tier/resolve.c - works out the value of a lazy cell, when baseline code first loads it. */
#include "arch/arch.h"
#include "vm/base/events.h"
#include "vm/code/cells.h"
#include "vm/image/image.h"
#include "vm/interop/icall.h"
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
    case CELL_ICALL: return (icall = icall_find(subject, err)) ? icall->function : NULL;
    case CELL_ASYNC_PLAN: return async_plan(subject, err);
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
    uint32_t symbol = cells_symbol(cells, index), number = cell_symbol_number(symbol);
    CellKind kind = cell_symbol_kind(symbol);
    Type *awaited = NULL;
    if (kind == CELL_STRING) {
        *value = (uintptr_t)string_load_fixed(module, token_make(TABLE_USER_STRING, token_row(number)), err);
    } else {
        AotImage *image = cells_image(cells);
        void *subject = image ? aot_image_entity(image, number, sorts[cell_subject(kind)], err)
                              : (void *)((uintptr_t)number * SUBJECT_ALIGNMENT);
        *value = subject ? (uintptr_t)value_of(kind, subject, &awaited, err) : 0;
    }
    if (*value && (!awaited || type_is_initialized(awaited)))
        __atomic_store_n(&cells[index], *value, __ATOMIC_RELEASE);
    return *value;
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
    if (!resolve(method->cells, index, method_module(method), &value, &err))
        throw_error(&err);
    return value;
}
