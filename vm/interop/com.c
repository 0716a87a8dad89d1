#include "vm/interop/com.h"

#include <stdlib.h>

#include "vm/base/memo.h"
#include "vm/interop/plan.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/field.h"

/* The start of the class library's ManagedObjectWrapper. */
typedef struct {
    Handle holder;
    _Atomic uint64_t counts; /* COM's in bits 0 to 30, and a reference tracker's in bits 32 to 62 */
} Wrapper;

enum { COUNT_MASK = INT32_MAX, COM_SHIFT = 0, TRACKER_SHIFT = 32 };
enum { S_OK = 0, E_NOINTERFACE = (int32_t)0x80004002, E_POINTER = (int32_t)0x80004003 };
enum { QUERY_HANDLED = 0, QUERY_FAILED = 2 }; /* CustomQueryInterfaceResult */

/* An interface pointer lies in an aligned block that begins with its wrapper's address. */
static Wrapper *wrapper_of(void *interface)
{
    enum { BLOCK_BYTES = POINTER_SIZE == 8 ? 64 : 16 };
    return *(Wrapper **)((uintptr_t)interface & ~(uintptr_t)(BLOCK_BYTES - 1));
}

static uint32_t change_count(void *interface, int64_t change, uint32_t shift)
{
    uint64_t step = (uint64_t)change << shift;
    return (uint32_t)((atomic_fetch_add(&wrapper_of(interface)->counts, step) + step) >> shift) & COUNT_MASK;
}

static uint32_t add_reference(void *interface)
{
    return change_count(interface, 1, COM_SHIFT);
}

static uint32_t release(void *interface)
{
    return change_count(interface, -1, COM_SHIFT);
}

static uint32_t add_tracker_reference(void *interface)
{
    return change_count(interface, 1, TRACKER_SHIFT);
}

static uint32_t release_tracker_reference(void *interface)
{
    return change_count(interface, -1, TRACKER_SHIFT);
}

/* No tracker manager can be registered, and without one every wrapper counts as pegged. */
static int32_t change_peg(UNUSED void *interface)
{
    return S_OK;
}

static int32_t query_interface(void *interface, const void *id, void **result)
{
    Method *ask_object = CORELIB_METHOD(INTEROP_NAMESPACE, "ComWrappers", "CallICustomQueryInterface", 3);
    Method *ask_wrapper = CORELIB_METHOD(INTEROP_NAMESPACE, "ComWrappers+ManagedObjectWrapper", "As", 1);
    Wrapper *wrapper = wrapper_of(interface);
    uintptr_t answer;
    if (!result)
        return E_POINTER;
    *result = NULL;
    if (!wrapper->holder || !*wrapper->holder ||
        !call_words(ask_object, &answer,
                    (uintptr_t[]){(uintptr_t)*wrapper->holder, (uintptr_t)id, (uintptr_t)result})) {
        exception_take(); /* COM has only the status to report it by */
        return E_NOINTERFACE;
    }
    if ((int32_t)answer == QUERY_HANDLED)
        return S_OK;
    *result = NULL;
    if ((int32_t)answer == QUERY_FAILED ||
        !call_words(ask_wrapper, (uintptr_t *)result, (uintptr_t[]){(uintptr_t)wrapper, (uintptr_t)id}) || !*result)
        return E_NOINTERFACE;
    add_reference(interface);
    return S_OK;
}

/* query_interface runs managed code, so it is entered as a callback is. */
static void *make_query_entry(Error *err)
{
    Type *params[] = {word_type(), word_type(), word_type()};
    IlBuilder *il = il_begin();
    for (uint32_t i = 0; i < COUNT_OF(params); i++)
        il_variable(il, CIL_LDARG, i);
    stub_call_runtime(il, query_interface, "ippp");
    il_op(il, CIL_RET);
    const Signature *signature =
        signature_make(CALLCONV_DEFAULT, type_primitive(ELEMENT_TYPE_I4), params, COUNT_OF(params));
    return stub_native_entry(il_stub_method("QueryInterface", known_type(KNOWN_OBJECT), signature, il_finish(il)), err);
}

void *const *com_method_table(void)
{
    static void *table[] = {NULL,       add_reference, release, add_tracker_reference, release_tracker_reference,
                            change_peg, change_peg};
    static Memo entries;
    Error err;
    void *entry = memo_get(&entries, table);
    if (!entry && !(entry = memo_put(&entries, table, make_query_entry(&err)))) {
        throw_error(&err);
        return NULL;
    }
    __atomic_store_n(&table[0], entry, __ATOMIC_RELEASE);
    return table;
}

typedef struct Registration {
    struct Registration *next;
    const Wrapper *wrapper; /* valid until `weak` is cleared */
    Handle weak, strong;
} Registration;

static _Atomic(Registration *) registrations;

Handle com_register(Object *holder)
{
    Field *wrapper = CORELIB_FIELD(INTEROP_NAMESPACE, "ComWrappers+ManagedObjectWrapperHolder", "_wrapper");
    Handle weak = gc_handle_new(HANDLE_WEAK, holder), strong = gc_handle_new(HANDLE_STRONG, holder);
    if (!weak || !strong)
        return NULL;
    Registration *added = checked_malloc(sizeof *added);
    *added = (Registration){registrations, OBJECT_FIELD(Wrapper *, holder, wrapper), weak, strong};
    while (!atomic_compare_exchange_weak(&registrations, &added->next, added))
        continue;
    return gc_handle_new(HANDLE_WEAK_TRACK_RESURRECTION, holder);
}

void com_update_roots(void)
{
    Registration *kept = NULL;
    for (Registration *entry = registrations, *next; entry; entry = next) {
        next = entry->next;
        if (*entry->weak) {
            uint64_t counts = entry->wrapper->counts;
            gc_handle_set(entry->strong, (counts | counts >> TRACKER_SHIFT) & COUNT_MASK ? *entry->weak : NULL);
            entry->next = kept;
            kept = entry;
        } else {
            gc_handle_free(entry->weak);
            gc_handle_free(entry->strong);
            free(entry);
        }
    }
    registrations = kept;
}
