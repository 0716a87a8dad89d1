#include "vm/types/contract.h"

#include "loader/image.h"
#include "vm/base/keep.h"

/* clang-format off */
#define METHOD(name_space, type, name, param_count) {name_space, type, name, param_count, 0}
#define FIELD(name_space, type, name) METHOD(name_space, type, name, CORELIB_NOT_A_METHOD)

static const Contract contracts[] = {
    {.major = 10,
     .prelink_binds = true,
     .drops_cut_character = true,
     .long_text_error = {"System.Runtime.InteropServices", "COMException"},
     .members = {
         [CONTRACT_DELEGATE_LIST]  = FIELD("System", "MulticastDelegate", "_invocationList"),
         [CONTRACT_DELEGATE_COUNT] = FIELD("System", "MulticastDelegate", "_invocationCount"),
         [CONTRACT_GC_PAUSES]      = FIELD("System", "GCMemoryInfoData", "_pauseDuration0"),
         [CONTRACT_THREAD_START]   = METHOD("System.Threading", "Thread", "StartCallback", 0),
         [CONTRACT_STARTUP_HOOKS]  = METHOD("System", "StartupHookProvider", "ManagedStartup", 1),
         [CONTRACT_WAIT_HOOK]      = METHOD("System.Threading", "SynchronizationContext", "InvokeWaitMethodHelper", 4),
     }},
    {.major = 11,
     .has_runtime_async = true,
     .pins_struct_arrays = true,
     .long_text_error = {"System", "ArgumentException"},
     .members = {
         [CONTRACT_DELEGATE_LIST]  = FIELD("System", "Delegate", "_helperObject"),
         [CONTRACT_DELEGATE_COUNT] = FIELD("System", "Delegate", "_extraData"),
         [CONTRACT_GC_PAUSES]      = FIELD("System", "GCMemoryInfoData", "_pauseDurations"),
         [CONTRACT_THREAD_START]   = METHOD("System.Threading", "Thread", "StartCallback", 1),
         [CONTRACT_THREAD_EXIT]    = METHOD("System.Threading", "Thread", "OnThreadExited", 0),
         [CONTRACT_STARTUP_HOOKS]  = METHOD("System", "StartupHookProvider", "ManagedStartup", 2),
     }},
};
/* clang-format on */

KEPT const Contract *contract = contracts;

void contract_choose(const Image *corelib_image)
{
    uint32_t major = image_assembly_name(corelib_image, ASSEMBLY_TOKEN).version[0];
    for (size_t i = 0; i < COUNT_OF(contracts) && contracts[i].major <= major; i++)
        contract = &contracts[i];
}

Field *contract_field(ContractName name)
{
    const CorelibName *member = &contract->members[name];
    return corelib_field(corelib_type(member->name_space, member->type), member->name);
}

Method *contract_method(ContractName name)
{
    const CorelibName *member = &contract->members[name];
    return corelib_method(corelib_type(member->name_space, member->type), member->name, (uint32_t)member->param_count);
}
