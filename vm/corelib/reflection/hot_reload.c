/* vm/corelib/reflection/hot_reload.c - tells `dotnet watch` that no edit can be applied, so that it restarts. */
#include "vm/interop/icall.h"
#include "vm/runtime/object.h"

/* CoreLib's own body lists what CoreCLR can do. */
static String *get_capabilities(void)
{
    return string_from_utf8("");
}

ICALLS(hot_reload, {"MetadataUpdater::GetCapabilities", get_capabilities, "string ()", ICALL_REPLACES_IL});
