/* vm/corelib/net10/imports.c - the imports that .NET 10 alone has, or declares in a way of its own. */
#include <dlfcn.h>

#include "vm/base/path.h"
#include "vm/binder/assembly.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/corelib/versions.h"
#include "vm/interop/library.h"
#include "vm/interop/structures.h"
#include "vm/runtime/literals.h"
#include "vm/runtime/sync/sync_context.h"
#include "vm/runtime/sync/win32.h"

/* ---- Delegates ---- */

static Bool32 bind_to_method(ObjectOnStack delegate, ObjectOnStack target, Method *method, UNUSED QCallType owner,
                             uint32_t flags)
{
    DelegateBinding binding;
    bool fits = import_plan_delegate(object_type(*delegate.slot), target, method, flags, &binding);
    if (fits)
        delegate_bind(*delegate.slot, *target.slot, &binding);
    return fits;
}

static Bool32 bind_to_name(ObjectOnStack delegate, ObjectOnStack target, QCallType owner, const char *name,
                           uint32_t flags)
{
    DelegateBinding binding;
    bool fits = import_plan_named_delegate(object_type(*delegate.slot), target, owner, name, flags, &binding);
    if (fits)
        delegate_bind(*delegate.slot, *target.slot, &binding);
    return fits;
}

static void find_method(ObjectOnStack delegate, ObjectOnStack result)
{
    return_method(result, delegate_method(*delegate.slot));
}

static Bool32 have_same_method(ObjectOnStack left, ObjectOnStack right)
{
    return delegate_method(*left.slot) == delegate_method(*right.slot);
}

/* ---- Reflection ---- */

static void get_types(QCallModule module, ObjectOnStack types)
{
    Object *failures = NULL;
    ROOT(failures);
    import_list_types(module, types, (ObjectOnStack){&failures});
    if (!failures)
        return;
    static const uint16_t message[] = u"Unable to load one or more of the requested types.";
    String *text = string_literal(message, COUNT_OF(message) - 1);
    Method *constructor = CORELIB_METHOD("System.Reflection", "ReflectionTypeLoadException", ".ctor", 3);
    Object *exception = object_new(constructor->owner);
    ROOT(exception);
    uintptr_t args[] = {(uintptr_t)exception, (uintptr_t)*types.slot, (uintptr_t)failures, (uintptr_t)text};
    if (exception && call_words(constructor, NULL, args))
        throw_object(exception);
}

static void load_from_either_path(LoadContext *context, const uint16_t *il_path, const uint16_t *native_path,
                                  ObjectOnStack result)
{
    import_load_from_path(context, il_path ? il_path : native_path, result);
}

static Bool32 assembly_is_collectible(QCallModule assembly)
{
    return module_is_collectible(assembly.module);
}

static Bool32 method_is_collectible(const Method *method)
{
    return import_method_is_collectible(method);
}

static Bool32 get_is_collectible(QCallType type)
{
    return type_is_collectible(qcall_type(type));
}

/* ---- Threads ---- */

static int32_t current_id(void)
{
    return current_thread->managed_id;
}

static int32_t join(ObjectOnStack thread, int32_t timeout_milliseconds)
{
    ThreadRecord *record = thread_object_record(*thread.slot);
    if (!record || record->state & THREAD_STOPPED)
        return true;
    if (record->state & THREAD_UNSTARTED)
        return throw_new("System.Threading", "ThreadStateException", "Thread has not been started.");
    return sync_context_wait(&record->stopped, timeout_milliseconds, WAIT_INTERRUPTIBLE) == WAIT_ACQUIRED;
}

static void sleep_for(int32_t milliseconds)
{
    const _Atomic bool never = false;
    bool interrupted = milliseconds == 0 ? thread_take_interrupt()
                                         : thread_park(&never, deadline_after(milliseconds), true) == PARK_INTERRUPTED;
    if (interrupted)
        throw_interrupted();
    else if (milliseconds == 0)
        import_yield_thread();
}

static void start(ThreadRecord *record, int32_t stack_bytes, UNUSED int32_t priority, UNUSED int32_t of_pool,
                  const uint16_t *name)
{
    import_start_thread(record, stack_bytes, name);
}

/* ---- Native code ---- */

static void *load_from_path(const uint16_t *path, int32_t required)
{
    SCOPED_ARENA(arena);
    return library_open(arena_from_utf16(&arena, path), required);
}

static void free_library(void *library)
{
    thread_enter_native(); /* its destructors run */
    bool failed = library && dlclose(library) != 0;
    thread_enter_managed();
    if (failed)
        throw_kind(ERR_INVALID_OPERATION, "%s", dlerror());
}

static void *get_symbol(void *library, const uint16_t *name_units, int32_t required)
{
    SCOPED_ARENA(arena);
    const char *name = arena_from_utf16(&arena, name_units);
    void *symbol = library_symbol(library, name);
    if (!symbol && required)
        throw_kind(ERR_ENTRY_POINT_NOT_FOUND, "Unable to find an entry point named '%s' in shared library.", name);
    return symbol;
}

/* A blittable type has no stub: the caller copies `size` bytes. */
static int32_t try_get_structure_stub(uintptr_t handle, Method **stub, uintptr_t *size)
{
    Error err;
    const Marshaler *layout = structure_layout(type_from_handle(handle), &err);
    if (!layout)
        return err.kind != ERR_ARGUMENT && throw_error(&err);
    *size = layout->size;
    *stub = marshaler_is_blittable(layout) ? NULL : structure_stub(layout, STRUCTURE_AS_TOLD);
    return true;
}

/* ---- The rest ---- */

static void clear_bytes(void *bytes, size_t size_bytes)
{
    import_fill_bytes(bytes, 0, size_bytes);
}

/* Linux has no table of Win32 messages. The class library then prints the number. */
static int32_t format_message(UNUSED int32_t flags, UNUSED void *source, UNUSED uint32_t id, UNUSED int32_t language,
                              UNUSED void *buffer, UNUSED int32_t capacity, UNUSED void *arguments)
{
    errno = WIN32_INVALID_PARAMETER;
    return 0;
}

/* clang-format off */
ICALLS_OF(10, all,
    {"AssemblyNative_GetIsCollectible", assembly_is_collectible, "BOOL (QCallAssembly)", ICALL_LEAF},
    {"AssemblyNative_LoadFromPath", load_from_either_path, "void (nint, ushort*, ushort*, ObjectHandleOnStack)", 0},
    {"Buffer_Clear", clear_bytes, "void (void*, nuint)", 0},
    {"Buffer_MemMove", import_move_bytes, "void (byte*, byte*, nuint)", 0},
    {"Delegate_BindToMethodInfo", bind_to_method,
     "int (ObjectHandleOnStack, ObjectHandleOnStack, RuntimeMethodHandleInternal, QCallTypeHandle, "
     "DelegateBindingFlags)", 0},
    {"Delegate_BindToMethodName", bind_to_name,
     "int (ObjectHandleOnStack, ObjectHandleOnStack, QCallTypeHandle, byte*, DelegateBindingFlags)", 0},
    {"Delegate_FindMethodHandle", find_method, "void (ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"Delegate_InternalEqualMethodHandles", have_same_method, "int (ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"Environment::get_CurrentManagedThreadId", current_id, "int ()", ICALL_LEAF},
    {"FormatMessageW", format_message, "int (int, nint, uint, int, void*, int, nint)", ICALL_LEAF},
    {"GCInterface_EnumerateConfigurationValues", import_enumerate_gc_settings,
     "void (void*, delegate*<void*, void*, void*, GCConfigurationType, long, void>)", 0},
    {"MarshalNative_TryGetStructMarshalStub", try_get_structure_stub,
     "int (nint, delegate*<byte&, byte*, int, CleanupWorkListElement&, void>*, nuint*)", 0},
    {"NativeLibrary_FreeLib", free_library, "void (nint)", 0},
    {"NativeLibrary_GetSymbol", get_symbol, "nint (nint, ushort*, int)", 0},
    {"NativeLibrary_LoadFromPath", load_from_path, "nint (ushort*, int)", 0},
    {"RuntimeMethodHandle_GetIsCollectible", method_is_collectible, "BOOL (RuntimeMethodHandleInternal)", 0},
    {"RuntimeModule_GetTypes", get_types, "void (QCallModule, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_IsCollectible", get_is_collectible, "BOOL (QCallTypeHandle)", 0},
    {"ThreadNative_Interrupt", thread_interrupt, "void (ThreadHandle)", 0},
    {"ThreadNative_Join", join, "int (ObjectHandleOnStack, int)", 0},
    {"ThreadNative_Sleep", sleep_for, "void (int)", 0},
    {"ThreadNative_Start", start, "void (ThreadHandle, int, int, BOOL, char*)", 0},
    {"TypeMapLazyDictionary_ProcessAttributes", import_list_type_maps,
     "void (QCallAssembly, QCallTypeHandle, delegate*<CallbackContext*, ProcessAttributesCallbackArg*, BOOL>, "
     "delegate*<CallbackContext*, ProcessAttributesCallbackArg*, BOOL>, CallbackContext*)", 0});
/* clang-format on */
