/* vm/corelib/interop/com.c - the imports of ComWrappers. Those of WinUI's reference tracker manager are missing. */
#include "vm/interop/com.h"
#include "vm/corelib/qcall.h"

static void get_unknown_methods(void **query_interface, void **add_reference, void **release)
{
    void *const *table = com_method_table();
    if (table) {
        *query_interface = table[0];
        *add_reference = table[1];
        *release = table[2];
    }
}

/* The class library recognizes its own wrappers by calling this with its address. */
static int32_t is_current_version(UNUSED void *interface, void *version)
{
    enum { S_OK = 0, E_FAIL = (int32_t)0x80004005 };
    return version == (void *)is_current_version ? S_OK : E_FAIL;
}

static void *get_version_check(void)
{
    return is_current_version;
}

/* AddRef and Release of an object that lives for ever. */
static uint32_t constant_count(UNUSED void *interface)
{
    return 1;
}

static void *get_constant_count(void)
{
    return constant_count;
}

static Handle allocate_counted_handle(ObjectOnStack holder)
{
    Handle handle = com_register(*holder.slot);
    if (!handle)
        throw_out_of_memory();
    return handle;
}

/* com_update_roots is called at every collection, asked for or not. */
static void register_root_callback(void)
{
}

/* clang-format off */
ICALLS(com,
    {"ComWrappers_GetIUnknownImpl", get_unknown_methods, "void (nint*, nint*, nint*)", 0},
    {"ComWrappers_GetIReferenceTrackerTargetVftbl", com_method_table, "nint ()", 0},
    {"ComWrappers_GetTaggedImpl", get_version_check, "nint ()", ICALL_LEAF},
    {"ComWrappers_GetUntrackedAddRefRelease", get_constant_count, "delegate*<nint, uint> ()", ICALL_LEAF},
    {"ComWrappers_AllocateRefCountedHandle", allocate_counted_handle, "nint (ObjectHandleOnStack)", 0},
    {"ComWrappers_RegisterIsRootedCallback", register_root_callback, "void ()", ICALL_LEAF});
/* clang-format on */
