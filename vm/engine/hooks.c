/* vm/engine/hooks.c - the hooks that only join layers together. Any other is defined beside the work that it does. */
#include "gc/hooks.h"
#include "arch/arch.h"
#include "vm/base/libc.h"
#include "vm/binder/assembly.h"
#include "vm/interop/com.h"
#include "vm/jit/ir/vector.h"
#include "vm/runtime/hooks.h"
#include "vm/runtime/sync/monitor.h"
#include "vm/runtime/world.h"
#include "vm/tier/compile.h"
#include "vm/tier/pitch.h"
#include "vm/types/hooks.h"

void gc_hook_stop_world(void)
{
    world_stop();
    monitor_deflate_idle();
    com_update_roots();
}

void gc_hook_start_world(void)
{
    world_start();
}

void gc_hook_drop_caches(UNUSED GcPressure reason)
{
    pitch_code(false);
    libc_trim_heap();
}

Module *types_hook_resolve_reference(Module *module, Token assembly_ref, Error *err)
{
    return module_resolve_reference(module, assembly_ref, err);
}

const void *types_hook_first_code(MethodKind kind)
{
    return kind == METHOD_UNBOXING ? arch_unboxing_stub : arch_compile_stub;
}

uint32_t types_hook_vector_bytes(void)
{
    return arch_vector_bytes();
}

bool runtime_hook_ensure_code(Method *method, Error *err)
{
    return compile_ensure_code(method, err);
}
