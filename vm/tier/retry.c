#include "vm/tier/retry.h"

#include "vm/runtime/exception.h"
#include "vm/runtime/helpers.h"
#include "vm/runtime/hooks.h"
#include "vm/runtime/world.h"
#include "vm/tier/compile.h"
#include "vm/tier/direct_calls.h"
#include "vm/tier/pitch.h"

void runtime_hook_throw_missing(MissingAssembly *missing)
{
    publish_suspend(&missing->suspension);
    direct_calls_follow(missing->suspension.method);
    throw_error(&missing->error);
}

bool retry_if_suspended(Method *method, Error *err)
{
    Suspension *suspension = publish_find_suspension(method);
    if (LIKELY(!suspension))
        return true;
    if (!suspension->is_outdated && !compile_finds_assembly(method, ((MissingAssembly *)suspension)->il_offset, err)) {
        publish_resume(suspension, true);
        return err->kind != ERR_PENDING;
    }
    world_stop();
    publish_resume(suspension, pitch_must_keep(method));
    world_start();
    return true;
}
