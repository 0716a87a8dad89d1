/* cmd/check_library.c - --check-library, which lists how a class library of any version differs from what clivm knows.
 */
#include "cmd/modes.h"
#include "loader/framework.h"
#include "loader/image.h"
#include "vm/base/options.h"
#include "vm/base/path.h"
#include "vm/binder/assembly.h"
#include "vm/binder/host.h"
#include "vm/corelib/survey/survey.h"
#include "vm/types/contract.h"

#include <stdio.h>
#include <stdlib.h>

int32_t check_library(const char *folder)
{
    SCOPED_ARENA(arena);
    Error err;
    const char *path = ARENA_JOIN(&arena, folder, "/" CORELIB_NAME ".dll");
    Image *image = image_open_file(path, &err);
    if (image && (!metadata_has(image, ASSEMBLY_TOKEN) ||
                  !string_equals(image_assembly_name(image, ASSEMBLY_TOKEN).name, CORELIB_NAME))) {
        error_set(&err, ERR_BAD_IMAGE, "holds another assembly");
        image_close(image);
        image = NULL;
    }
    if (!image) {
        print_error("%s: %s; give --check-library a version's folder of " CORE_FRAMEWORK, path, err.message);
        return EXIT_BAD_SETUP;
    }
    assembly_add_initial(image);
    Text report = {0};
    uint32_t count = survey_class_library(&report);
    (void)printf("%s%u difference%s between this .NET %u and what clivm knows of .NET %u\n", text_string(&report),
                 count, count == 1 ? "" : "s", image_assembly_name(image, ASSEMBLY_TOKEN).version[0], contract->major);
    text_free(&report);
    return count ? EXIT_FAILURE : EXIT_SUCCESS;
}
