#include "vm/engine/preload.h"

#include "vm/base/path.h"
#include "vm/binder/assembly.h"
#include "vm/types/construct.h"

#include <dlfcn.h>

/* Few, because programs see them as loaded; and none that packages are known to replace. */
static const char *const common_assemblies[] = {
    "System.Runtime",
    "System.Console",
    "System.Threading",
    "System.Text.Encoding.Extensions",
    "System.Runtime.InteropServices",
    "Microsoft.Win32.Primitives",
    "System.Collections",
    "System.Memory",
    "System.Linq",
};

/* The types that an assembly refers to are those that its code will need. */
static void load_referenced_types(Module *module)
{
    Error ignored;
    for (Token row = token_make(TABLE_TYPE_REF, 1); metadata_has(module->image, row); row++) {
        Type *type = type_from_token(module, row, NULL, &ignored);
        if (type && !type_is_open(type))
            type_prepare(type, &ignored);
    }
}

void preload_library(void)
{
    for (size_t i = 0; i < COUNT_OF(common_assemblies); i++) {
        Error ignored;
        AssemblyName name = {.name = common_assemblies[i], .version = {VERSION_ANY}};
        Module *module = assembly_bind(&default_context, &name, NULL, &ignored);
        if (module)
            load_referenced_types(module);
    }
    SCOPED_ARENA(arena);
    dlopen(ARENA_JOIN(&arena, path_folder(&arena, corelib->path), "libSystem.Native.so"), RTLD_NOW);
}
