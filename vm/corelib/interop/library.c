/* vm/corelib/interop/library.c - the imports of NativeLibrary. */
#include <dlfcn.h>

#include "vm/base/path.h"
#include "vm/corelib/qcall.h"
#include "vm/interop/library.h"

static void *load_from_path(const uint16_t *path, int32_t required)
{
    SCOPED_ARENA(arena);
    return library_open(arena_from_utf16(&arena, path), required);
}

static void *load_by_name(const uint16_t *name, QCallModule assembly, int32_t has_search_path, uint32_t search_path,
                          int32_t required)
{
    SCOPED_ARENA(arena);
    SearchPath search = {has_search_path != 0, search_path};
    return library_find(assembly.module, arena_from_utf16(&arena, name), search, required);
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

/* clang-format off */
ICALLS(native_library,
    {"NativeLibrary_LoadFromPath", load_from_path, "nint (ushort*, int)", 0},
    {"NativeLibrary_LoadByName", load_by_name, "nint (ushort*, QCallAssembly, int, uint, int)", 0},
    {"NativeLibrary_FreeLib", free_library, "void (nint)", 0},
    {"NativeLibrary_GetSymbol", get_symbol, "nint (nint, ushort*, int)", 0});
/* clang-format on */
