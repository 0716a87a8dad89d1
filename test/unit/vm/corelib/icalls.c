/* The table of imports agrees with the CoreLib that is installed. */

#include <check.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "vm/binder/host.h"
#include "vm/interop/icall.h"

/* Declarations that need no row, as "Type::Method". */
/* clang-format off */
static const char *const unbound[] = {
    /* The compiler expands these. */
    "Interlocked::*ExchangeObject", "String::.ctor", "String::FastAllocateString",
    /* Only CoreCLR and the code that it generates reach these. */
    "Array::CreateInstanceMDArray", "AssemblyName::InitializeAssemblySpec", "CastHelpers::WriteBarrier",
    "Delegate::AdjustTarget", "Delegate::Construct", "Delegate::InitializeVirtualCallStub", "GenericsHelpers::*",
    "InitHelpers::*", "InternalCalls::*", "LoaderAllocatorScout::*", "MethodTable::GetLoaderAllocatorHandle",
    "MethodTable::GetMethodTableMatchingParentClass", "Mngd*ArrayMarshaler::*", "RuntimeHelpers::*TailCall*",
    "StaticsHelpers::*", "String::StrCnsInternal", "StubHelpers::*", "Thread::CatchAtSafePoint", "ThrowHelpers::*",
    "VirtualDispatchHelpers::*",
    /* These serve tracing and hot reload, which are never on. */
    "AssemblyLoadContext::<Trace*", "RuntimeFieldHandle::GetEnCFieldAddr",
    /* Not supported: see docs/compatibility.md. */
    "ControlledExecution::AbortThread", "TrackerObjectManager::*",
};
/* clang-format on */

/* Each is the same import in a different release of .NET 10. */
#define ROW_OF_SOME_RELEASES "MetadataImport*GetMarshalAs"

static void open_corelib(void)
{
    static Module module = {.name = "System.Private.CoreLib"};
    Error err;
    char *folder = host_default_class_library(&err);
    ck_assert_msg(folder, "%s", err.message);
    Text path = {0};
    text_format(&path, "%s/%s.dll", folder, module.name);
    module.image = image_open_file(text_string(&path), &err);
    ck_assert_msg(module.image, "%s", err.message);
    corelib = &module;
    module_init_types(corelib);
    text_free(&path);
    free(folder);
}

/* The next method from `*row` on that the VM is to supply, or NULL. */
static Method *next_declaration(uint32_t *row)
{
    while (++*row <= metadata_row_count(corelib->image, TABLE_METHOD_DEF)) {
        Error err;
        Method *method = method_from_token(corelib, token_make(TABLE_METHOD_DEF, *row), NULL, &err);
        ck_assert_msg(method, "%s", err.message);
        if (method_is_icall(method))
            return method;
    }
    return NULL;
}

static bool may_be_unbound(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(unbound); i++) {
        if (fnmatch(unbound[i], name, 0) == 0)
            return true;
    }
    return false;
}

START_TEST(every_declaration_has_a_row)
{
    Text missing = {0};
    uint32_t row = 0;
    for (Method *method = next_declaration(&row); method; method = next_declaration(&row)) {
        Error err;
        if (icall_find(method, &err))
            continue;
        ck_assert_int_eq(err.kind, ERR_PLATFORM);
        Text name = {0};
        text_format(&name, "%s::%s", type_name(method->owner), method_name(method));
        if (!may_be_unbound(text_string(&name)))
            text_format(&missing, " %s", text_string(&name));
        text_free(&name);
    }
    ck_assert_msg(missing.length == 0, "no row for:%s", text_string(&missing));
}
END_TEST

static void list_unused(Text *unused, ICallTable table, const ICall **used, size_t count)
{
    for (const ICall *icall = table.start; icall < table.end; icall++) {
        size_t i = 0;
        while (i < count && used[i] != icall)
            i++;
        if (i == count && fnmatch(ROW_OF_SOME_RELEASES, icall->name, 0) != 0)
            text_format(unused, " %s", icall->name);
    }
}

/* So no name is misspelt or stands twice, and each signature is right. */
START_TEST(every_row_has_a_declaration)
{
    const ICall *used[1024];
    size_t count = 0;
    uint32_t row = 0;
    for (Method *method = next_declaration(&row); method; method = next_declaration(&row)) {
        Error err;
        ck_assert_uint_lt(count, COUNT_OF(used));
        used[count++] = icall_find(method, &err);
    }
    Text unused = {0};
    for (uint32_t i = 0; i < ICALL_TABLE_COUNT; i++)
        list_unused(&unused, icall_table(i), used, count);
    ck_assert_msg(unused.length == 0, "no declaration for:%s", text_string(&unused));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("table");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, open_corelib, NULL);
    tcase_add_test(tests, every_declaration_has_a_row);
    tcase_add_test(tests, every_row_has_a_declaration);
    Suite *suite = suite_create("imports");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
