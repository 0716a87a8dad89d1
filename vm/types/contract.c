#include "vm/types/contract.h"

#include "loader/image.h"

/* clang-format off */
static const Contract contracts[] = {
    {.major = 10,
     .members = {
         [CONTRACT_DELEGATE_LIST]  = {"System", "MulticastDelegate", "_invocationList", CONTRACT_IS_FIELD},
         [CONTRACT_DELEGATE_COUNT] = {"System", "MulticastDelegate", "_invocationCount", CONTRACT_IS_FIELD},
         [CONTRACT_GC_PAUSES]      = {"System", "GCMemoryInfoData", "_pauseDuration0", CONTRACT_IS_FIELD},
         [CONTRACT_THREAD_START]   = {"System.Threading", "Thread", "StartCallback", 0},
         [CONTRACT_STARTUP_HOOKS]  = {"System", "StartupHookProvider", "ManagedStartup", 1},
     }},
    {.major = 11,
     .has_runtime_async = true,
     .has_managed_waits = true,
     .members = {
         [CONTRACT_DELEGATE_LIST]  = {"System", "Delegate", "_helperObject", CONTRACT_IS_FIELD},
         [CONTRACT_DELEGATE_COUNT] = {"System", "Delegate", "_extraData", CONTRACT_IS_FIELD},
         [CONTRACT_GC_PAUSES]      = {"System", "GCMemoryInfoData", "_pauseDurations", CONTRACT_IS_FIELD},
         [CONTRACT_THREAD_START]   = {"System.Threading", "Thread", "StartCallback", 1},
         [CONTRACT_THREAD_EXIT]    = {"System.Threading", "Thread", "OnThreadExited", 0},
         [CONTRACT_STARTUP_HOOKS]  = {"System", "StartupHookProvider", "ManagedStartup", 2},
     }},
};
/* clang-format on */

const Contract *contract = contracts;

void contract_choose(const Image *corelib_image)
{
    uint32_t major = image_assembly_name(corelib_image, ASSEMBLY_TOKEN).version[0];
    for (size_t i = 0; i < COUNT_OF(contracts) && contracts[i].major <= major; i++)
        contract = &contracts[i];
}

Field *contract_field(ContractName name)
{
    const ContractMember *member = &contract->members[name];
    return corelib_field(corelib_type(member->name_space, member->type), member->name);
}

Method *contract_method(ContractName name)
{
    const ContractMember *member = &contract->members[name];
    return corelib_method(corelib_type(member->name_space, member->type), member->name, (uint32_t)member->param_count);
}
