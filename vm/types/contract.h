/* vm/types/contract.h - what differs between the major versions of the class library, as the VM sees it.
 *
 * The rest of the difference is in the imports, in vm/corelib/net10 and vm/corelib/net11. No other code asks for the
 * version. Threads: the contract is chosen when CoreLib is loaded, and never changes. */
#pragma once

#include "vm/types/known.h"

typedef enum {
    CONTRACT_DELEGATE_LIST,  /* a multicast delegate's array. It may hold other objects in other delegates */
    CONTRACT_DELEGATE_COUNT, /* the length of that list, and more: see vm/stubs/delegate.h */
    CONTRACT_GC_PAUSES,      /* where the durations of the pauses begin in GCMemoryInfoData */
    CONTRACT_THREAD_START,   /* takes the Thread as `this`, or if static, the address of a root that holds it */
    CONTRACT_THREAD_EXIT,    /* releases a thread's joiners and mutexes, where the library keeps those */
    CONTRACT_STARTUP_HOOKS,  /* may take the address of a root for its exception, after the hooks' names */
    CONTRACT_WAIT_HOOK,      /* gives a wait to a SynchronizationContext, where the VM keeps the wait handles */
    CONTRACT_MEMBER_COUNT,
} ContractName;

typedef struct {
    uint32_t major;
    bool has_runtime_async;
    /* In these four, clivm's marshalling follows that version's CoreCLR. */
    bool pins_struct_arrays;                    /* an array of blittable structs is never copied */
    bool prelink_binds;                         /* Marshal.Prelink looks for the native function too */
    bool drops_cut_character;                   /* from the end of a char array's UTF-8, where it would become U+FFFD */
    TypeName long_text_error;                   /* the exception for a char array whose UTF-8 does not fit its field */
    CorelibName members[CONTRACT_MEMBER_COUNT]; /* all zeros where this version has none */
} Contract;

extern const Contract *contract;

/* Sets `contract` to that of CoreLib's version, or to the nearest that is known. */
void contract_choose(const Image *corelib_image);

/* As corelib_field and corelib_method. The macros evaluate their look-up once. */
Field *contract_field(ContractName name);
Method *contract_method(ContractName name);
#define CONTRACT_FIELD(name) CACHED(Field *, contract_field(CONTRACT_##name))
#define CONTRACT_METHOD(name) CACHED(Method *, contract_method(CONTRACT_##name))

static inline bool contract_has(ContractName name)
{
    return contract->members[name].name;
}
