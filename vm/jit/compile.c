/* vm/jit/compile.c - runs a compilation, and publishes its code. */
#include "vm/jit/compile.h"

#include <stdarg.h>

#include "arch/arch.h"
#include "vm/base/os.h"
#include "vm/diag/dump.h"
#include "vm/diag/jit_stats.h"
#include "vm/jit/code.h"
#include "vm/jit/import/import.h"
#include "vm/jit/jit.h"
#include "vm/jit/tiering.h"
#include "vm/runtime/object.h"
#include "vm/runtime/options.h"

/* Makes a method's cells and its baseline code appear together. */
static Lock publish_lock;

void jit_fail(Jit *jit, ErrorKind kind, const char *format, ...)
{
    char message[sizeof jit->err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(jit->err, kind, "%s", message);
    longjmp(jit->abandon, 1);
}

bool jit_pass_is_enabled(const char *name)
{
    for (const char *item = options.disabled_passes; item && *item; item += strspn(item, ",")) {
        size_t length = strcspn(item, ",");
        if (length == strlen(name) && strncmp(item, name, length) == 0)
            return false;
        item += length;
    }
    return true;
}

static const int32_t *keep_variable_offsets(const ImportResult *import)
{
    if (!import->can_be_replaced)
        return NULL;
    int32_t *offsets = PERMANENT_ARRAY(int32_t, import->variable_count + 1);
    for (uint32_t i = 0; i < import->variable_count; i++) {
        const Slot *slot = import->variables[i];
        offsets[i] = slot ? slot->offset + (import->in_place[i] ? OSR_IN_PLACE : 0) : OSR_UNUSED;
    }
    return offsets;
}

static void publish_baseline(Method *method, const Code *code, const ImportResult *import)
{
    lock_acquire(&publish_lock);
    if (atomic_load(&method->code) == arch_compile_stub) {
        method->counter = tiering_first_count();
        __atomic_store_n(&method->cells, cells_finish(&import->cells, keep_variable_offsets(import)), __ATOMIC_RELEASE);
        atomic_store_explicit(&method->code, code_entry(code), memory_order_release);
    }
    lock_release(&publish_lock);
}

static Code *run_stages(Jit *jit, ImportResult *import)
{
    if (setjmp(jit->abandon))
        return NULL;
    if (jit->dumping)
        dump_method(jit);
    import_method(jit, import);
    jit_dump_ir(jit, "import");
    Code *code = jit->optimizing ? optimizer_compile(jit) : baseline_compile(jit);
    if (jit->dumping)
        dump_code(code);
    return code;
}

typedef struct {
    bool optimizing, is_osr;
    uint32_t osr_il_offset;
} Request;

static const Code *compile(Method *method, Request request, Error *err)
{
    int64_t start = os_now_nanoseconds();
    for (;;) {
        Jit jit = {.method = method,
                   .optimizing = request.optimizing,
                   .is_osr = request.is_osr,
                   .dumping = options.dump && dump_wants(method),
                   .err = err};
        ImportResult import = {.osr_il_offset = request.osr_il_offset};
        Code *code = run_stages(&jit, &import);
        if (code && !request.optimizing)
            publish_baseline(method, code, &import);
        arena_free(&jit.arena);
        if (code) {
            jit_stats_add_method(method, &(CompiledMethod){.optimized = request.optimizing,
                                                           .is_osr = request.is_osr,
                                                           .il_bytes = import.il_bytes,
                                                           .code_bytes = code_size(code),
                                                           .inline_count = import.inline_count,
                                                           .nanoseconds = (uint64_t)(os_now_nanoseconds() - start)});
            return code;
        }
        if (!import.inlining || err->kind == ERR_PENDING)
            return NULL;
        atomic_fetch_or(&import.inlining->jit_flags, JIT_NEVER_INLINE);
    }
}

bool compile_baseline(Method *method, Error *err)
{
    return compile(method, (Request){0}, err);
}

static const Code *optimize(Method *method, Request request, Error *err)
{
    static _Atomic uint32_t attempts;
    if (atomic_fetch_add(&attempts, 1) >= options.optimize_limit) {
        error_set(err, ERR_NOT_SUPPORTED, "past --optimize-first");
        return NULL;
    }
    const Code *code = compile(method, request, err);
    if (!code)
        jit_stats_add_declined(method, err);
    return code;
}

bool compile_optimized(Method *method, Error *err)
{
    const Code *code = optimize(method, (Request){.optimizing = true}, err);
    if (!code)
        return false;
    lock_acquire(&publish_lock);
    atomic_store_explicit(&method->code, code_entry(code), memory_order_release);
    lock_release(&publish_lock);
    atomic_fetch_or(&method->jit_flags, JIT_OPTIMIZED);
    return true;
}

const void *compile_loop(Method *method, uint32_t il_offset, Error *err)
{
    const Code *code = optimize(method, (Request){.optimizing = true, .is_osr = true, .osr_il_offset = il_offset}, err);
    return code ? code_entry(code) : NULL;
}

bool jit_ensure_code(Method *method, Error *err)
{
    KEEP_ERRNO;
    if (atomic_load_explicit(&method->code, memory_order_acquire) != arch_compile_stub)
        return true;
    Module *module = method_module(method);
    if (module && module != corelib && method->kind == METHOD_DEFINED && !module_initialize(module)) {
        err->kind = ERR_PENDING;
        return false;
    }
    if (options.tier == TIER_OPTIMIZED && !(method->impl_attributes & IMPL_ATTR_NO_OPTIMIZATION)) {
        if (compile_optimized(method, err))
            return true;
        if (err->kind == ERR_PENDING)
            return false;
    }
    return compile_baseline(method, err);
}
