/* The type loader, the importer and both tiers, on the real class library. Nothing of the input runs. */
#include "vm/binder/assembly.h"
#include "test/fuzz/runtime.h"
#include "vm/diag/verify.h"
#include "vm/runtime/exception.h"
#include "vm/tier/compile.h"

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
    fuzz_start_runtime();
    return 0;
}

static void optimize_methods(Module *module)
{
    Error err;
    for (Token row = token_make(TABLE_METHOD_DEF, 1); metadata_has(module->image, row); row++) {
        Method *method = method_from_token(module, row, NULL, &err);
        if (method && !method->args && !method->owner->args && metadata_value(module->image, row, METHOD_DEF_RVA) &&
            method_signature(method, &err) && type_prepare(method->owner, &err))
            compile_optimized(method, &err);
        exception_take(); /* a damaged reference can make the class library throw */
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error err;
    /* A context of its own, so that inputs of one name do not meet. The default one binds its references. */
    Module *module = assembly_load_bytes(context_new(0, false), (Bytes){data, (uint32_t)size}, (Bytes){0}, &err);
    if (!module)
        return 0;
    module->context = &default_context;
    verify_module(module);
    optimize_methods(module);
    return 0;
}
