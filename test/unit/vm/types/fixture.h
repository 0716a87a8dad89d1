/* test/unit/vm/types/fixture.h - the type system alone, over the real class library in $DOTNET_ROOT.
 *
 * It stands in for the binder, the collector and the back end, so each test program includes it once. */
#pragma once

#include "loader/image.h"
#include "vm/base/arena.h"
#include "vm/base/lock.h"
#include "vm/types/construct.h"
#include "vm/types/hooks.h"
#include "vm/types/known.h"
#include "vm/types/method.h"
#include "vm/types/module.h"

#include <check.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

static char library_folder[4096];
static __thread Error err;

const void *types_hook_first_code(MethodKind kind)
{
    static const uint8_t stubs[2];
    return &stubs[kind == METHOD_UNBOXING];
}

uint32_t types_hook_vector_bytes(void)
{
    return 16;
}

void gc_add_roots(UNUSED void *base, const GcMap *map)
{
    ASSERT(map->run_count > 0);
}

static inline Module *open_module(const char *name, Error *error)
{
    static Module *modules[256];
    static Lock lock = LOCK_INIT(RANK_ASSEMBLIES);
    lock_acquire(&lock);
    Module **place = modules;
    while (*place && !string_equals((*place)->name, name))
        place++;
    char path[sizeof(library_folder) + 256];
    snprintf(path, sizeof(path), "%s/%s.dll", library_folder, name);
    Image *image = *place ? NULL : image_open_file(path, error);
    if (image) {
        *place = PERMANENT_NEW(Module);
        **place = (Module){.image = image, .name = permanent_string(name)};
        module_init_types(*place);
    }
    Module *module = *place;
    lock_release(&lock);
    return module;
}

Module *types_hook_resolve_reference(Module *module, Token assembly_ref, Error *error)
{
    return open_module(metadata_string(module->image, assembly_ref, ASSEMBLY_REF_NAME), error);
}

static inline void open_library(void)
{
    glob_t found;
    const char *root = getenv("DOTNET_ROOT");
    ck_assert_msg(root, "DOTNET_ROOT is not set");
    snprintf(library_folder, sizeof(library_folder), "%s/shared/Microsoft.NETCore.App/10.*", root);
    ck_assert_int_eq(glob(library_folder, 0, NULL, &found), 0);
    snprintf(library_folder, sizeof(library_folder), "%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    corelib = open_module("System.Private.CoreLib", &err);
    ck_assert_msg(corelib, "%s", err.message);
}

/* Check's own assertions write to a pipe even when they hold, which is too slow for loops over the library. */
#define MUST(condition) (LIKELY(condition) ? (void)0 : ck_abort_msg("%s: %s", #condition, err.message))

static inline Type *generic(const char *name_space, const char *name, Type *first, Type *second)
{
    Type *args[] = {first, second};
    Type *type = type_instantiate(corelib_type(name_space, name), type_list(args, second ? 2 : 1), &err);
    MUST(type && type_prepare(type, &err));
    return type;
}

static inline Type *vector(Type *element)
{
    Type *type = type_vector_of(element, &err);
    MUST(type && type_prepare(type, &err));
    return type;
}

#define COLLECTIONS "System.Collections.Generic"
#define SYSTEM(name) corelib_type("System", name)

static inline int run_tests(const char *name, const TTest *const *tests, size_t count)
{
    Suite *suite = suite_create(name);
    TCase *group = tcase_create(name);
    tcase_add_checked_fixture(group, open_library, NULL);
    tcase_set_timeout(group, 120);
    for (size_t i = 0; i < count; i++)
        tcase_add_test(group, tests[i]);
    suite_add_tcase(suite, group);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
