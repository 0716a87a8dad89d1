#include "vm/cache/warm.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>

#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/cache/snapshot.h"

/* Loading one of these does nothing that depends on the program or its environment. A program's own copy of ICU has a
 * longer name. */
static bool is_harmless(const char *path)
{
    static const char *const patterns[] = {"libicu*.so.[0-9][0-9]", "libstdc++.so.6", "libSystem.Native.so",
                                           "libSystem.Globalization.Native.so"};
    bool is_systems = strncmp(path, "/usr/", strlen("/usr/")) == 0 || strncmp(path, "/lib", strlen("/lib")) == 0 ||
                      fnmatch("/*/libSystem.*", path, 0) == 0;
    for (size_t i = 0; is_systems && i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], path_file_name(path), 0) == 0)
            return true;
    return false;
}

static int list_library(struct dl_phdr_info *library, UNUSED size_t size, void *list)
{
    if (is_harmless(library->dlpi_name))
        text_format(list, "%s:", library->dlpi_name);
    return 0;
}

void warm_list_libraries(Text *list)
{
    dl_iterate_phdr(list_library, list);
}

void warm_up(const char *stem)
{
    SCOPED_ARENA(arena);
    Journal record;
    if (!journal_open(ARENA_JOIN(&arena, stem, ".record"), &record))
        return;
    const char *libraries = journal_native_libraries(&record);
    if (snapshot_map_ahead(stem, record.head.snapshot_stamp))
        for (const char *path; (path = path_list_next(&arena, &libraries));)
            dlopen(path, RTLD_NOW);
    os_unmap(record.segment.data - sizeof record.head, record.segment.size + sizeof record.head);
}
