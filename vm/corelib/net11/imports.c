/* vm/corelib/net11/imports.c - the imports that .NET 11 alone has, or declares in a way of its own. */
#define CORELIB_FIRST_VERSION 11
#include "vm/binder/assembly.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/corelib/versions.h"
#include "vm/interop/structures.h"
#include "vm/runtime/sync/monitor.h"
#include "vm/types/async.h"
#include "vm/types/construct.h"

/* ---- Delegates ---- */

/* Delegate.BindToMethodDetails, from which the library fills the delegate. */
typedef struct {
    Bool32 is_own_target;
    Method *entry, *callee, *declaration;
    Handle keeps_loaded; /* not needed: the collector finds a descriptor's zone from the fields above */
} BindDetails;

static Bool32 describe(bool fits, const DelegateBinding *binding, BindDetails *details)
{
    if (fits)
        *details = (BindDetails){binding->callee != NULL, binding->entry, binding->callee, binding->declaration, NULL};
    return fits;
}

static Bool32 bind_to_method(Type *type, UNUSED Type *target_type, Method *method, UNUSED QCallType owner,
                             uint32_t flags, ObjectOnStack target, BindDetails *details)
{
    DelegateBinding binding;
    bool fits = import_plan_delegate(type, target, method, flags, &binding);
    binding.declaration = method; /* Delegate.Method names it even where a closed delegate calls its override */
    return describe(fits, &binding, details);
}

static Bool32 bind_to_name(Type *type, UNUSED Type *target_type, QCallType owner, const char *name, uint32_t flags,
                           ObjectOnStack target, BindDetails *details)
{
    DelegateBinding binding;
    return describe(import_plan_named_delegate(type, target, owner, name, flags, &binding), &binding, details);
}

static Method *method_of_delegate(ObjectOnStack delegate)
{
    return delegate_method(*delegate.slot);
}

static void create_method_info(Method *method, ObjectOnStack result)
{
    return_method(result, method);
}

/* ---- Reflection ---- */

/* Event tracing names a method by this address. A descriptor stays where it is, and code does not. */
static const Method *native_code(const Method *method)
{
    return method;
}

/* `this` is the handle of a pointer, byref, function pointer or generic variable, with or without its tag. */
static bool type_desc_is_collectible(uintptr_t handle)
{
    return type_is_collectible(type_from_handle(handle));
}

static void make_function_pointer(const uintptr_t *handles, int32_t param_count, Bool32 is_unmanaged,
                                  ObjectOnStack result)
{
    Error err;
    const TypeList *types = type_list_of_handles(handles, param_count + 1);
    uint8_t convention = is_unmanaged ? CALLCONV_UNMANAGED : CALLCONV_DEFAULT;
    return_type(result, type_function_pointer(convention, types->items[0], types->items + 1, (uint32_t)param_count),
                &err);
}

/* The two callbacks before `context` are for maps that ReadyToRun code holds. */
static void list_type_maps(QCallModule assembly, QCallType group, void *add_external, void *add_proxy,
                           UNUSED void *add_external_map, UNUSED void *add_proxy_map, void *context)
{
    import_list_type_maps(assembly, group, add_external, add_proxy, context);
}

/* ---- Threads and locks ---- */

static Bool32 start(ThreadRecord *record, int32_t stack_bytes, UNUSED int32_t priority, UNUSED Bool32 of_pool,
                    const uint16_t *name, UNUSED ObjectOnStack failure)
{
    import_start_thread(record, stack_bytes, name);
    return true; /* or else an exception is pending */
}

static void begin_waiting(ThreadRecord *record)
{
    record->state |= THREAD_WAITING;
}

static void end_waiting(ThreadRecord *record)
{
    record->state &= ~(uint32_t)THREAD_WAITING;
}

static void get_or_create_lock(ObjectOnStack object, ObjectOnStack lock)
{
    Method *initialize = CORELIB_METHOD("System.Threading", "Lock", "InitializeForMonitor", 2);
    Handle handle = monitor_give_library_lock(*object.slot, *lock.slot, initialize);
    if (handle)
        *lock.slot = *handle;
}

/* ---- Marshalling ---- */

static Bool32 has_layout(QCallType type, Bool32 *is_blittable, int32_t *size_bytes)
{
    Error err;
    const Marshaler *layout = structure_layout(qcall_type(type), &err);
    *is_blittable = layout && marshaler_is_blittable(layout);
    *size_bytes = layout ? (int32_t)layout->size : 0;
    return layout || (err.kind != ERR_ARGUMENT && throw_error(&err));
}

static void create_class_stubs(QCallType type, Method **to_native, Method **to_managed, Method **release)
{
    Error err;
    const Marshaler *layout = structure_layout(qcall_type(type), &err);
    if (!layout) {
        throw_error(&err);
        return;
    }
    *to_native = structure_stub(layout, STRUCTURE_TO_NATIVE);
    *to_managed = structure_stub(layout, STRUCTURE_TO_MANAGED);
    *release = structure_stub(layout, STRUCTURE_RELEASE);
}

/* ---- The rest ---- */

/* The unwinder needs no notice: it reads the event's field at each throw. */
static void note_first_chance_handler(void)
{
}

#define LAYOUT_STUB "delegate*<byte&, byte*, CleanupWorkListElement&, void>*"
#define ADD_ENTRY "delegate*<CallbackContext*, ProcessAttributesCallbackArg*, BOOL>"
#define ADD_MAP "delegate*<CallbackContext*, BOOL>"

/* clang-format off */
ICALLS_OF(11, all,
    {"AppContext_SetFirstChanceExceptionHandler", note_first_chance_handler, "void ()", ICALL_LEAF},
    {"AssemblyNative_LoadFromPath", import_load_from_path, "void (nint, ushort*, ObjectHandleOnStack)", 0},
    {"Delegate_BindToMethodInfo", bind_to_method,
     "int (MethodTable*, MethodTable*, RuntimeMethodHandleInternal, QCallTypeHandle, DelegateBindingFlags, "
     "ObjectHandleOnStack, BindToMethodDetails*)", 0},
    {"Delegate_BindToMethodName", bind_to_name,
     "int (MethodTable*, MethodTable*, QCallTypeHandle, byte*, DelegateBindingFlags, ObjectHandleOnStack, "
     "BindToMethodDetails*)", 0},
    {"Delegate_CreateMethodInfo", create_method_info, "void (MethodDesc*, ObjectHandleOnStack)", 0},
    {"Delegate_GetMethodDesc", method_of_delegate, "MethodDesc* (ObjectHandleOnStack)", 0},
    {"GCInterface_EnumerateConfigurationValues", import_enumerate_gc_settings,
     "void (void*, delegate*<void*, byte*, byte*, GCConfigurationType, long, void>)", 0},
    {"MarshalNative_HasLayout", has_layout, "int (QCallTypeHandle, int*, int*)", 0},
    {"MethodTable::get_IsCollectible", type_is_collectible, "instance bool ()", ICALL_REPLACES_IL},
    {"ObjectHeader::GetLockHandleIfExists", monitor_library_lock, "nint (object)", ICALL_LEAF},
    {"ObjectHeader_GetOrCreateLockObject", get_or_create_lock, "void (ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"RuntimeAssembly::GetIsCollectible", module_is_collectible, "bool (nint)", ICALL_LEAF},
    {"RuntimeMethodHandle::IsAsyncMethod", method_is_await_helper, "bool (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle::IsCollectible", import_method_is_collectible, "bool (RuntimeMethodHandleInternal)", 0},
    {"RuntimeMethodHandle_GetNativeCode", native_code, "nint (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeModule_GetTypes", import_list_types, "void (QCallModule, ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_AllocateTypeAssociatedMemoryAligned", import_allocate_for_type,
     "nint (QCallTypeHandle, uint, uint)", 0},
    {"RuntimeTypeHandle_MakeFunctionPointer", make_function_pointer, "void (nint*, int, int, ObjectHandleOnStack)", 0},
    {"StubHelpers_CreateLayoutClassMarshalStubs", create_class_stubs,
     "void (QCallTypeHandle, " LAYOUT_STUB ", " LAYOUT_STUB ", " LAYOUT_STUB ")", 0},
    {"ThreadNative_ClearWaitSleepJoinState", end_waiting, "void (ThreadHandle)", ICALL_LEAF},
    {"ThreadNative_SetWaitSleepJoinState", begin_waiting, "void (ThreadHandle)", ICALL_LEAF},
    {"ThreadNative_Start", start, "BOOL (ThreadHandle, int, int, BOOL, char*, ObjectHandleOnStack)", 0},
    {"TypeDesc::get_IsCollectible", type_desc_is_collectible, "instance bool ()", ICALL_REPLACES_IL},
    {"TypeMapLazyDictionary_ProcessAttributes", list_type_maps,
     "void (QCallAssembly, QCallTypeHandle, " ADD_ENTRY ", " ADD_ENTRY ", " ADD_MAP ", " ADD_MAP ", CallbackContext*)", 0},
    {"memmove", import_move_bytes, "void* (void*, void*, nuint)", 0},
    {"memset", import_fill_bytes, "void* (void*, int, nuint)", 0});
/* clang-format on */
