/* vm/corelib/interop/library.c - the imports of NativeLibrary. */
#include "vm/interop/library.h"
#include "vm/base/path.h"
#include "vm/corelib/qcall.h"

static void *load_by_name(const uint16_t *name, QCallModule assembly, int32_t has_search_path, uint32_t search_path,
                          int32_t required)
{
    SCOPED_ARENA(arena);
    SearchPath search = {has_search_path != 0, search_path};
    return library_find(assembly.module, arena_from_utf16(&arena, name), search, required);
}

/* clang-format off */
ICALLS(native_library,
    {"NativeLibrary_LoadByName", load_by_name, "nint (ushort*, QCallAssembly, int, uint, int)", 0});
/* clang-format on */
