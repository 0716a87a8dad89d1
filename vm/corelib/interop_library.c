/* vm/corelib/interop_library.c - the imports of NativeLibrary. */
#include <dlfcn.h>

#include "vm/corelib/imports.h"
#include "vm/interop/library.h"

static Text text_of(const uint16_t *units)
{
    Text text = {0};
    text_add_utf16(&text, units, utf16_length(units));
    return text;
}

static void *load_from_path(const uint16_t *path_units, int32_t required)
{
    Text path = text_of(path_units);
    void *library = library_open(text_string(&path), required);
    text_free(&path);
    return library;
}

static void *load_by_name(const uint16_t *name_units, QCallModule assembly, int32_t has_search_path,
                          uint32_t search_path, int32_t required)
{
    Text name = text_of(name_units);
    SearchPath search = {has_search_path != 0, search_path};
    void *library = library_find(assembly.module, text_string(&name), search, required);
    text_free(&name);
    return library;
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
    Text name = text_of(name_units);
    void *symbol = library_symbol(library, text_string(&name));
    if (!symbol && required)
        throw_kind(ERR_ENTRY_POINT_NOT_FOUND, "Unable to find an entry point named '%s' in shared library.",
                   text_string(&name));
    text_free(&name);
    return symbol;
}

IMPORTS(native_library, {"NativeLibrary_LoadFromPath", load_from_path, 2, 0},
        {"NativeLibrary_LoadByName", load_by_name, 5, 0}, {"NativeLibrary_FreeLib", free_library, 1, 0},
        {"NativeLibrary_GetSymbol", get_symbol, 3, 0});
