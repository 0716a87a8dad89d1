/* vm/corelib/gc/handles.c - GCHandle, DependentHandle, and the finalizer that WeakReference leaves to the VM. */
#include "gc/hooks.h"
#include "vm/corelib/qcall.h"

/* The class library has already taken its tags off the handles that it passes. */

static Handle allocate(Object *target, int32_t kind)
{
    return gc_handle_new((HandleKind)kind, target);
}

static Handle allocate_dependent(Object *key, Object *dependent)
{
    Handle handle = gc_handle_new(HANDLE_DEPENDENT, key);
    if (handle)
        gc_handle_set_dependent(handle, dependent);
    return handle;
}

static Handle or_throw(Handle handle)
{
    if (!handle)
        throw_out_of_memory();
    return handle;
}

static Handle allocate_or_throw(ObjectOnStack target, int32_t kind)
{
    return or_throw(allocate(*target.slot, kind));
}

static Handle allocate_dependent_or_throw(ObjectOnStack key, ObjectOnStack dependent)
{
    return or_throw(allocate_dependent(*key.slot, *dependent.slot));
}

/* Always succeeds. False would make the class library call the slow form instead. */
static bool try_free(Handle handle)
{
    gc_handle_free(handle);
    return true;
}

/* A dependent is out of reach as soon as its key has been cleared, although only a collection clears it. */
static Object *get_key_and_dependent(Handle handle, Object **dependent)
{
    Object *key = __atomic_load_n(handle, __ATOMIC_ACQUIRE);
    gc_store(dependent, key ? gc_handle_dependent(handle) : NULL);
    return key;
}

static Object *get_dependent(Handle handle)
{
    Object *dependent;
    get_key_and_dependent(handle, &dependent);
    return dependent;
}

static void clear_key(Handle handle)
{
    gc_handle_set(handle, NULL);
}

/* Asked with the world stopped, so it compares names instead of loading classes. A class that derives from
 * WeakReference is finalized as any other. */
static bool is_weak_reference(const Type *type)
{
    if (type->module != corelib)
        return false;
    const char *name = type_name(type);
    return string_equals(name, "WeakReference`1") || string_equals(name, "WeakReference");
}

/* WeakReference<T>'s own finalizer does nothing. The only field of both classes is the handle, with tags in its low
 * bits; one of them says that it tracks resurrection. */
bool gc_hook_finalize_at_once(Object *object)
{
    enum { TRACKS_RESURRECTION = 1, TAGS = 3 };
    if (!is_weak_reference(object_type(object)))
        return false;
    uintptr_t *tagged = object_data(object);
    if (*tagged & ~(uintptr_t)TAGS)
        gc_handle_free((Handle)(*tagged & ~(uintptr_t)TAGS));
    *tagged &= TRACKS_RESURRECTION;
    return true;
}

/* clang-format off */
ICALLS(gc_handles,
    {"DependentHandle::InternalAlloc", allocate_dependent, "nint (object, object)", ICALL_LEAF},
    {"DependentHandle::InternalFree", try_free, "bool (nint)", ICALL_LEAF},
    {"DependentHandle::InternalGetDependent", get_dependent, "object (nint)", ICALL_LEAF},
    {"DependentHandle::InternalGetTargetAndDependent", get_key_and_dependent, "object (nint, object&)", ICALL_LEAF},
    {"DependentHandle::InternalSetDependent", gc_handle_set_dependent, "void (nint, object)", ICALL_LEAF},
    {"DependentHandle::InternalSetTargetToNull", clear_key, "void (nint)", ICALL_LEAF},
    {"DependentHandle_InternalAllocWithGCTransition", allocate_dependent_or_throw,
     "nint (ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"DependentHandle_InternalFreeWithGCTransition", gc_handle_free, "void (nint)", ICALL_LEAF},
    {"GCHandle::InternalCompareExchange", gc_handle_compare_exchange, "object (nint, object, object)", ICALL_LEAF},
    {"GCHandle::InternalSet", gc_handle_set, "void (nint, object)", ICALL_LEAF},
    {"GCHandle::_InternalAlloc", allocate, "nint (object, GCHandleType)", ICALL_LEAF},
    {"GCHandle::_InternalFree", try_free, "bool (nint)", ICALL_LEAF},
    {"GCHandle_InternalAllocWithGCTransition", allocate_or_throw, "nint (ObjectHandleOnStack, GCHandleType)", 0},
    {"GCHandle_InternalFreeWithGCTransition", gc_handle_free, "void (nint)", ICALL_LEAF});
/* clang-format on */
