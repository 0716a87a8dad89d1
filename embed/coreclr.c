/* embed/coreclr.c - the functions that Microsoft's hostpolicy, or a host of its own kind, calls in libcoreclr.so.
 *
 * coreclr_initialize only reads the configuration. The VM starts at the first call that needs it, because the program,
 * which may have a native image, is not known before.
 *
 * The process belongs to the host. A failure is a result, never an exit, and every thread goes back in native mode.
 * Threads: any; one that the VM has not seen is attached until it ends. */
#include "cmd/build_servers.h"
#include "embed/setup.h"
#include "vm/base/path.h"
#include "vm/binder/assembly.h"
#include "vm/cache/cache.h"
#include "vm/engine/engine.h"
#include "vm/interop/interop.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/construct.h"

#include <pthread.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

typedef uint32_t HResult;

#define HRESULT_OK 0u
#define HRESULT_FAILED 0x80004005u
#define HRESULT_INVALID_ARGUMENT 0x80070057u
#define HRESULT_FILE_NOT_FOUND 0x80070002u
#define HRESULT_BAD_IMAGE 0x8007000Bu
#define HRESULT_INVALID_OPERATION 0x80131022u
#define HRESULT_MISSING_METHOD 0x80131513u
#define HRESULT_TYPE_LOAD 0x80131522u

enum { DOMAIN_ID = 1 };

typedef enum { STAGE_NEW, STAGE_FAILED, STAGE_INITIALIZED, STAGE_RUNNING, STAGE_FINISHED } Stage;

static pthread_mutex_t stage_mutex = PTHREAD_MUTEX_INITIALIZER;
static Stage stage;

/* ---- Entering the VM ---- */

/* An embedding host may never call coreclr_shutdown. */
static void report_at_exit(void)
{
    if (stage != STAGE_RUNNING)
        return;
    thread_attach();
    if (current_thread->mode != MODE_NATIVE)
        return;
    thread_enter_managed();
    engine_report();
    thread_enter_native();
}

/* Leaves the thread in managed mode if it succeeds. */
static HResult enter(Module *program)
{
    pthread_mutex_lock(&stage_mutex);
    if (stage == STAGE_INITIALIZED) {
        stage = engine_start(program) ? STAGE_RUNNING : STAGE_FAILED;
        if (stage == STAGE_RUNNING) {
            engine_start_tools();
            thread_enter_native();
            if (engine_has_reports())
                (void)atexit(report_at_exit);
            (void)atexit(cache_finish);
        }
    }
    Stage reached = stage;
    pthread_mutex_unlock(&stage_mutex);
    if (reached != STAGE_RUNNING)
        return reached == STAGE_FAILED ? HRESULT_FAILED : HRESULT_INVALID_OPERATION;
    thread_attach();
    thread_enter_managed();
    return HRESULT_OK;
}

EXPORTED HResult coreclr_initialize(const char *executable, UNUSED const char *domain_name, int32_t property_count,
                                    const char *const *names, const char *const *values, void **host,
                                    uint32_t *domain_id)
{
    if (!executable || property_count < 0 || (property_count && (!names || !values)) || !host || !domain_id)
        return HRESULT_INVALID_ARGUMENT;
    HResult result = HRESULT_INVALID_OPERATION;
    pthread_mutex_lock(&stage_mutex);
    if (stage == STAGE_NEW) {
        stage = setup_library(executable, (uint32_t)property_count, names, values) ? STAGE_INITIALIZED : STAGE_FAILED;
        result = stage == STAGE_FAILED ? HRESULT_FAILED : HRESULT_OK;
        *host = &stage;
        *domain_id = DOMAIN_ID;
    }
    pthread_mutex_unlock(&stage_mutex);
    return result;
}

/* clivm's errors are lines on standard error, whoever the host is. */
EXPORTED HResult coreclr_set_error_writer(UNUSED void (*writer)(const char *message))
{
    return HRESULT_OK;
}

/* ---- Running a program ---- */

/* A host that has run managed code before is no mere launcher, and keeps its environment. */
static HResult open_program(const char *path, Module **program)
{
    pthread_mutex_lock(&stage_mutex);
    HResult result = HRESULT_OK;
    if (stage != STAGE_INITIALIZED && stage != STAGE_RUNNING)
        result = HRESULT_INVALID_OPERATION;
    else if (stage == STAGE_INITIALIZED && !setup_children())
        result = HRESULT_FAILED;
    else if (stage == STAGE_INITIALIZED)
        build_servers_join();
    int32_t status = result == HRESULT_OK ? host_add_program(path, program) : 0;
    pthread_mutex_unlock(&stage_mutex);
    return status == 0 ? result : status == EXIT_NO_PROGRAM ? HRESULT_FILE_NOT_FOUND : HRESULT_BAD_IMAGE;
}

EXPORTED HResult coreclr_execute_assembly(UNUSED void *host, UNUSED uint32_t domain_id, int32_t argc, char **argv,
                                          const char *path, uint32_t *exit_code)
{
    if (argc < 0 || (argc && !argv) || !path || !exit_code)
        return HRESULT_INVALID_ARGUMENT;
    *exit_code = UINT32_MAX;
    Module *program = NULL;
    HResult result = open_program(path, &program);
    if (result != HRESULT_OK)
        return result;
    result = enter(program);
    if (result != HRESULT_OK)
        return result;
    *exit_code = (uint32_t)engine_run_main(program, setup_program_name(image_path(program->image)), argc, argv);
    thread_enter_native();
    return HRESULT_OK;
}

EXPORTED HResult coreclr_shutdown_2(UNUSED void *host, UNUSED uint32_t domain_id, int32_t *exit_code)
{
    pthread_mutex_lock(&stage_mutex);
    Stage before = stage;
    if (before == STAGE_INITIALIZED || before == STAGE_RUNNING)
        stage = STAGE_FINISHED;
    pthread_mutex_unlock(&stage_mutex);
    int32_t status = 0;
    if (before == STAGE_RUNNING) {
        thread_attach();
        thread_enter_managed();
        status = engine_finish();
    }
    if (exit_code)
        *exit_code = status;
    return before == STAGE_INITIALIZED || before == STAGE_RUNNING ? HRESULT_OK : HRESULT_INVALID_OPERATION;
}

EXPORTED HResult coreclr_shutdown(void *host, uint32_t domain_id)
{
    return coreclr_shutdown_2(host, domain_id, NULL);
}

/* ---- Calling a method ---- */

/* The assembly's name may go on with a version and a key, which bind to nothing but the one file of that name. */
static HResult find_entry(const char *assembly, const char *type_name, const char *name, void **entry)
{
    SCOPED_ARENA(arena);
    Error err;
    AssemblyName wanted = {.name = arena_substring(&arena, assembly, strcspn(assembly, ",")), .version = {VERSION_ANY}};
    Module *module = assembly_bind(&default_context, &wanted, NULL, &err);
    if (!module)
        return HRESULT_FILE_NOT_FOUND;
    const char *dot = strrchr(type_name, '.');
    Type *type = type_find(module, arena_substring(&arena, type_name, dot ? (size_t)(dot - type_name) : 0),
                           dot ? dot + 1 : type_name, &err);
    if (!type || !type_prepare(type, &err))
        return HRESULT_TYPE_LOAD;

    enum { MOST_PARAMS = 64 };
    Method *method = NULL;
    for (uint32_t count = 0; count <= MOST_PARAMS && !method; count++)
        method = method_find(type, name, count);
    if (!method)
        return HRESULT_MISSING_METHOD;
    *entry = interop_callback_entry(method, &err);
    if (!*entry)
        print_error("%s.%s: the host asks for its address, but clivm marshals nothing there: %s", type_name, name,
                    err.message);
    return *entry ? HRESULT_OK : HRESULT_INVALID_ARGUMENT;
}

EXPORTED HResult coreclr_create_delegate(UNUSED void *host, UNUSED uint32_t domain_id, const char *assembly,
                                         const char *type, const char *method, void **entry)
{
    if (!assembly || !type || !method || !entry)
        return HRESULT_INVALID_ARGUMENT;
    *entry = NULL;
    HResult result = enter(NULL);
    if (result != HRESULT_OK)
        return result;
    result = find_entry(assembly, type, method, entry);
    if (exception_is_pending())
        exception_take();
    thread_enter_native();
    return result;
}
