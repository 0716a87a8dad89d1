/* vm/tier/compile.c - runs a compilation, and publishes its code. */
#include "vm/tier/compile.h"

#include "arch/arch.h"
#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/binder/unload.h"
#include "vm/code/code.h"
#include "vm/image/images.h"
#include "vm/jit/import/import.h"
#include "vm/jit/ir/frame_state.h"
#include "vm/runtime/object.h"
#include "vm/tier/deoptimize.h"
#include "vm/tier/direct_calls.h"
#include "vm/tier/pitch.h"
#include "vm/tier/publish.h"
#include "vm/tier/retry.h"
#include "vm/tier/tiering.h"
#include "vm/types/il_source.h"

static uintptr_t *finish_cells(const ImportResult *import)
{
    CellShape shape = {import->cells.count, import->variable_count, import->can_be_replaced, import->counter_count};
    uintptr_t *cells = cells_finish(import->cells.items, shape);
    for (uint32_t i = 0; i < import->variable_count; i++)
        cells_variable_offsets(cells)[i] = import_variable_offset(import, i);
    return cells;
}

static void publish(const Jit *jit, const Code *code, const ImportResult *import)
{
    if (jit->optimizing && jit->is_osr)
        publish_loop(jit->method, import->osr_il_offset, code);
    else if (jit->optimizing)
        publish_optimized(jit->method, code);
    else
        publish_baseline(jit->method, code, finish_cells(import));
    if (jit->optimizing)
        direct_calls_add(jit, code);
}

static Code *translate(Jit *jit, ImportResult *import)
{
    import_method(jit, import);
    if (import->probe) {
        jit->err->kind = ERR_NONE;
        return NULL;
    }
    RAISE(ir_changed, jit, "import");
    return jit->optimizing ? optimizer_compile(jit) : baseline_compile(jit);
}

/* NULL if the compilation is abandoned. */
static Code *run_stages(Jit *jit, ImportResult *import)
{
    jit->arena.escape = jit->scratch.escape = &jit->abandon;
    Code *volatile code = NULL;
    switch (setjmp(jit->abandon)) {
    case 0: code = translate(jit, import); break;
    case ARENA_EXHAUSTED:
        import->inlining = NULL; /* the method that was being inlined is not the cause */
        error_set(jit->err, ERR_OUT_OF_MEMORY, "There is no memory left to compile a method.");
        break;
    default: break;
    }
    jit->arena.escape = jit->scratch.escape = NULL;
    return code;
}

typedef struct {
    bool optimizing, is_osr;
    uint32_t osr_il_offset;
} Request;

/* Sets `*culprit` where it failed within a method that it was inlining. */
static bool attempt(Method *method, Request request, Method **culprit, Error *err)
{
    int64_t start = os_now_nanoseconds();
    Jit jit = {.method = method, .optimizing = request.optimizing, .is_osr = request.is_osr, .err = err};
    ImportResult import = {.osr_il_offset = request.osr_il_offset};
    import.may_exit = request.optimizing && deoptimize_allows_exits(method, request.is_osr);
    import.exit_countdown = import.may_exit ? deoptimize_stress_countdown() : NULL;
    import.favours_size = request.optimizing && tiering_program_is_large();
    RAISE(compilation_started, &jit);
    const Code *code = run_stages(&jit, &import);
    uint32_t code_bytes = code ? code_size(code) : 0; /* publishing may free it */
    if (code) {
        RAISE(code_emitted, &jit, code, &import);
        publish(&jit, code, &import);
    }
    arena_free(&jit.arena);
    arena_free(&jit.scratch);
    *culprit = import.inlining;
    if (code)
        RAISE(method_compiled, method,
              &(CompiledMethod){.optimized = request.optimizing,
                                .is_osr = request.is_osr,
                                .il_bytes = import.il_bytes,
                                .code_bytes = code_bytes,
                                .inline_count = import.inline_count,
                                .nanoseconds = (uint64_t)(os_now_nanoseconds() - start)});
    return code;
}

static bool compile(Method *method, Request request, Error *err)
{
    Underway underway;
    const char *activity = current_activity;
    current_activity = "[compiler]";
    publish_begin(&underway, method);
    Method *culprit;
    bool compiled;
    while (!(compiled = attempt(method, request, &culprit, err)) && culprit && err->kind != ERR_PENDING)
        atomic_fetch_or(&culprit->jit_flags, JIT_NEVER_INLINE);
    publish_end(&underway);
    current_activity = activity;
    return compiled;
}

static bool optimize(Method *method, Request request, Error *err)
{
    static _Atomic uint32_t attempts;
    if (atomic_fetch_add(&attempts, 1) >= options.optimize_limit)
        return error_set(err, ERR_NOT_SUPPORTED, "past --optimize-first");
    deoptimize_gather_profiles(method);
    if (compile(method, request, err))
        return true;
    RAISE(optimizer_declined, method, err);
    return false;
}

bool compile_baseline(Method *method, Error *err)
{
    const Resumption *resumption = resumption_of(method);
    if (resumption)
        return compile(method, (Request){.is_osr = resumption->frame == 0}, err);
    aot_note_compiled(method);
    return compile(method, (Request){0}, err);
}

static bool compile_unpublished(Jit *jit, ImportResult *import, ImageReceiver *receive, void *data)
{
    Underway underway;
    publish_begin(&underway, jit->method);
    import->lists_mentions = true;
    const Code *code = run_stages(jit, import);
    if (code)
        receive(jit->method, code, import, data);
    arena_free(&jit->arena);
    arena_free(&jit->scratch);
    publish_end(&underway);
    return code;
}

bool compile_for_image(Method *method, ImageReceiver *receive, void *data, Error *err)
{
    return compile_unpublished(&(Jit){.method = method, .err = err}, &(ImportResult){.for_image = true}, receive, data);
}

/* What cannot be inlined here may well be in the process that uses the snapshot, which has all its assemblies. */
bool compile_for_snapshot(Method *method, ImageReceiver *receive, void *data, Error *err)
{
    ImportResult import = {0};
    if (compile_unpublished(&(Jit){.method = method, .optimizing = true, .err = err}, &import, receive, data))
        return true;
    if (!import.inlining)
        return false;
    atomic_fetch_or(&import.inlining->jit_flags, JIT_NEVER_INLINE);
    bool is_compiled = compile_for_snapshot(method, receive, data, err);
    atomic_fetch_and(&import.inlining->jit_flags, (uint8_t)~JIT_NEVER_INLINE);
    return is_compiled;
}

bool compile_finds_assembly(Method *method, uint32_t il_offset, Error *err)
{
    Jit jit = {.method = method, .err = err};
    struct Probe probe = {.il_offset = il_offset};
    run_stages(&jit, &(ImportResult){.probe = &probe});
    arena_free(&jit.arena);
    arena_free(&jit.scratch);
    return err->kind == ERR_NONE && !probe.is_missing;
}

bool compile_optimized(Method *method, Error *err)
{
    return optimize(method, (Request){.optimizing = true}, err);
}

bool compile_loop(Method *method, uint32_t il_offset, Error *err)
{
    return optimize(method, (Request){.optimizing = true, .is_osr = true, .osr_il_offset = il_offset}, err);
}

bool compile_take_from_image(Method *method, bool *threw)
{
    uintptr_t *cells;
    *threw = false;
    const Code *code = import_is_debugged(method) ? NULL : aot_find_code(method, &cells, threw);
    if (!code)
        return false;
    RAISE(code_linked, method, code);
    publish_baseline(method, code, cells);
    return true;
}

bool compile_ensure_code(Method *method, Error *err)
{
    KEEP_ERRNO;
    if (atomic_load_explicit(&method->code, memory_order_acquire) != arch_compile_stub)
        return true;
    ROOT_BYREF(method); /* keeps its zone: it has no frame yet */
    Object *resolver = method_dynamic_resolver(method);
    ROOT(resolver); /* the delegate that was called may be dead already */
    Module *module = method_module(method);
    if (module && module != corelib && method->kind == METHOD_DEFINED && !module_initialize(module)) {
        err->kind = ERR_PENDING;
        return false;
    }
    if (!retry_if_suspended(method, err))
        return false;
    if (atomic_load_explicit(&method->code, memory_order_acquire) != arch_compile_stub)
        return true;
    pitch_if_due(false);
    bool threw;
    bool is_whole = method->kind != METHOD_RESUMPTION;
    if (is_whole && (compile_take_from_image(method, &threw) || threw)) {
        err->kind = ERR_PENDING;
        return !threw;
    }
    if (is_whole && options.tier == TIER_OPTIMIZED && import_may_optimize(method)) {
        if (compile_optimized(method, err))
            return true;
        if (err->kind == ERR_PENDING)
            return false;
    }
    if (compile_baseline(method, err))
        return true;
    if (err->kind != ERR_OUT_OF_MEMORY)
        return false;
    pitch_if_due(true);
    return compile_baseline(method, err);
}
