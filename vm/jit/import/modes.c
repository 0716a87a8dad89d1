/* vm/jit/import/modes.c - which methods may be optimized, and which keep their objects as `dotnet`'s first tier does.
 */
#include "loader/image.h"
#include "vm/base/options.h"
#include "vm/binder/assembly.h"
#include "vm/code/code.h"
#include "vm/jit/import/importer.h"
#include "vm/types/async.h"

typedef enum { BUILD_UNKNOWN, BUILD_PRECOMPILED, BUILD_RELEASE, BUILD_DEBUG } BuildKind;

/* DebuggableAttribute takes either two bools or a DebuggingModes. In both, the first byte says whether to track
 * information for a debugger, and the second whether to disable optimization, which counts only with the first. */
static bool disables_optimization(const Image *image)
{
    enum { PROLOG_BYTES = 2 };
    Token attribute = metadata_find_attribute(image, ASSEMBLY_TOKEN, "System.Diagnostics", "DebuggableAttribute");
    Bytes blob = attribute ? metadata_blob(image, attribute, CUSTOM_ATTRIBUTE_VALUE) : (Bytes){0};
    return blob.size >= PROLOG_BYTES + 2 && blob.data[PROLOG_BYTES] & 1 && blob.data[PROLOG_BYTES + 1];
}

/* The VM's stubs and dynamic methods belong to no build, and `dotnet` optimizes them from the first call. */
static BuildKind build_kind(const Method *method)
{
    if (method->kind != METHOD_DEFINED || method_is_async_stub(method))
        return BUILD_PRECOMPILED;
    Module *module = method_module(method);
    BuildKind kind = atomic_load_explicit(&module->build_kind, memory_order_relaxed);
    if (kind != BUILD_UNKNOWN)
        return kind;
    if (module != corelib && disables_optimization(module->image))
        kind = BUILD_DEBUG;
    else
        kind = !module->dynamic && image_kind(module->image).is_ready_to_run ? BUILD_PRECOMPILED : BUILD_RELEASE;
    atomic_store_explicit(&module->build_kind, (uint8_t)kind, memory_order_relaxed);
    return kind;
}

static _Atomic bool debugs_only_debug_builds;

void import_debug_only_debug_builds(bool is_so)
{
    debugs_only_debug_builds = is_so;
}

bool import_debugs_module(Module *module)
{
    return module != corelib && module_pdb(module) &&
           (!debugs_only_debug_builds || disables_optimization(module->image));
}

bool import_is_debugged(const Method *method)
{
    return options_are_debugging() && method->kind == METHOD_DEFINED && !method_is_async_stub(method) &&
           import_debugs_module(method_module(method));
}

bool import_inlines_debugged(const Code *code)
{
    for (uint32_t number = 1; number <= code->inline_count; number++)
        if (import_is_debugged((Method *)(uintptr_t)code_inline(code, number)->method))
            return true;
    return false;
}

bool import_is_debug_build(Module *module)
{
    return disables_optimization(module->image);
}

bool import_may_optimize(const Method *method)
{
    return !(method->impl_attributes & IMPL_ATTR_NO_OPTIMIZATION) && build_kind(method) != BUILD_DEBUG &&
           !import_is_debugged(method);
}

bool import_wants_profile(const Method *method)
{
    return options.tier == TIER_AUTO && import_may_optimize(method);
}

bool import_keeps_temporaries(const Method *method)
{
    return build_kind(method) != BUILD_PRECOMPILED && !(method->impl_attributes & IMPL_ATTR_AGGRESSIVE_OPTIMIZATION);
}
