/* vm/engine/engine.c - starts the VM, runs Main, and ends the process.
 *
 * Start-up runs no managed code unless the configuration asks for start-up hooks. */
#include "vm/engine/engine.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "loader/image.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/binder/host.h"
#include "vm/cache/cache.h"
#include "vm/debugger/debugger.h"
#include "vm/diag/debug.h"
#include "vm/diag/dump.h"
#include "vm/diag/gc_stats.h"
#include "vm/diag/jit_stats.h"
#include "vm/diag/perf_map.h"
#include "vm/diag/port/port.h"
#include "vm/diag/profile.h"
#include "vm/diag/signals.h"
#include "vm/diag/trace/stream.h"
#include "vm/diag/verify.h"
#include "vm/engine/crash.h"
#include "vm/engine/process.h"
#include "vm/engine/process_exit.h"
#include "vm/engine/settings.h"
#include "vm/image/images.h"
#include "vm/interop/icall.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/stack.h"
#include "vm/runtime/thread_record.h"
#include "vm/tier/compile.h"
#include "vm/types/contract.h"
#include "vm/types/known.h"

static _Atomic int32_t exit_code; /* Environment.ExitCode */

/* ---- Start-up ---- */

/* The profilers and --verify subscribe later, when they start. */
static void subscribe_tools(void)
{
    jit_stats_subscribe();
    if (options.dump)
        dump_subscribe();
    if (options.perf_map)
        perf_map_subscribe();
    if (options.debug)
        debugger_subscribe();
    if (options_are_describing_to_gdb())
        debug_subscribe();
}

static bool start_heap(void)
{
    GcConfig config = settings_for_collector();
    if (options.heap_limit_bytes)
        config.heap_limit_bytes = options.heap_limit_bytes;
    if (options.gc != GC_MODE_DEFAULT)
        config.background = options.gc == GC_MODE_BACKGROUND;
    if (options.gc_workers)
        config.worker_count = options.gc_workers;
    config.stress = options.stress & STRESS_GC;
    if (gc_start(&config))
        return true;
    print_error("cannot reserve address space for the heap; raise `ulimit -v` or lower --heap-limit");
    return false;
}

static void *need(void *object)
{
    if (!object)
        abort_with_pending();
    return object;
}

/* Stores Environment's copy, which begins with the program's path, and returns the array for Main. */
static Array *store_arguments(const char *app_path, int32_t argc, char *const *argv)
{
    Object **slot = &CORELIB_STATIC(Object *, "System", "Environment", "s_commandLineArgs");
    Array *all = need(array_new(known_type(KNOWN_STRING), (size_t)argc + 1));
    ROOT(all);
    for (int32_t i = 0; i <= argc; i++) {
        String *argument = need(string_from_utf8(i == 0 ? app_path : argv[i - 1]));
        gc_store((Object **)all->data + i, &argument->header);
    }
    Array *own = need(array_new(known_type(KNOWN_STRING), (size_t)argc));
    gc_move_references(own->data, all->data + POINTER_SIZE, (size_t)argc * POINTER_SIZE);
    gc_store(slot, &all->header);
    return own;
}

static void start_library(void)
{
    gc_store(&CORELIB_STATIC(Object *, "System", "String", "Empty"), &string_new(0)->header);
    exception_prepare_out_of_memory();
}

static void run_startup_hooks(void)
{
    const char *hooks = getenv("DOTNET_STARTUP_HOOKS");
    if (!hooks && !host_property("STARTUP_HOOKS"))
        return;
    hooks = hooks ? hooks : "";
    uint16_t *units = checked_calloc(strlen(hooks) + 1, sizeof *units);
    utf16_from_utf8(units, hooks, strlen(hooks));
    Object *thrown = NULL;
    ROOT(thrown);
    call_root(CONTRACT_METHOD(STARTUP_HOOKS), (uintptr_t[]){(uintptr_t)units, (uintptr_t)&thrown});
    free(units);
    if (thrown) {
        throw_object(thrown);
        abort_with_pending();
    }
}

static bool is_main_signature(const Signature *signature)
{
    ElementType result = signature->result->element_type;
    if (signature->has_this || (result != ELEMENT_TYPE_VOID && result != ELEMENT_TYPE_I4 && result != ELEMENT_TYPE_U4))
        return false;
    const Type *param = signature->param_count == 1 ? signature->params[0] : NULL;
    return signature->param_count == 0 ||
           (param && param->element_type == ELEMENT_TYPE_SZARRAY && param->element == known_type(KNOWN_STRING));
}

static void run_main(Module *app, Array *arguments)
{
    ROOT(arguments);
    run_startup_hooks();
    Error err;
    Method *entry = method_from_token(app, image_entry_point(app->image), NULL, &err);
    const Signature *signature = entry ? method_signature(entry, &err) : NULL;
    if (!signature)
        throw_error(&err);
    else if (!is_main_signature(signature) || entry->args || entry->owner->args)
        throw_kind(ERR_METHOD_ACCESS, "Main method for type '%s' has invalid signature.", type_name(entry->owner));
    if (!signature || exception_is_pending() || !module_initialize(app))
        abort_with_pending();

    uintptr_t result = call_root(entry, (uintptr_t[]){(uintptr_t)arguments});
    if (signature->result->element_type != ELEMENT_TYPE_VOID)
        exit_code = (int32_t)result;
}

/* ---- Shutdown ---- */

bool engine_has_reports(void)
{
    return options.profile || options.make_image || options.jit_stats || options.gc_stats;
}

void engine_report(void)
{
    static atomic_bool has_reported;
    if (atomic_exchange(&has_reported, true))
        return;
    profile_report();
    if (!aot_finish(compile_for_image) && exit_code == 0)
        exit_code = EXIT_BAD_SETUP;
    cache_finish();
    jit_stats_print(options.jit_stats);
    gc_stats_report();
}

int32_t engine_finish(void)
{
    aot_note_exit();
    process_exit_raise();
    engine_report();
    thread_enter_native(); /* native libraries' exit handlers may call back, or wait for threads that collect */
    return exit_code;
}

/* Environment.Exit: raises ProcessExit, prints the reports and exits, whatever other threads are doing. */
static _Noreturn void exit_early(int32_t status)
{
    exit_code = status;
    exit(engine_finish());
}

static int32_t get_exit_code(void)
{
    return exit_code;
}

static void set_exit_code(int32_t status)
{
    exit_code = status;
}

/* clang-format off */
ICALLS(engine,
    {"Environment::get_ExitCode", get_exit_code, "int ()", ICALL_LEAF},
    {"Environment::set_ExitCode", set_exit_code, "void (int)", ICALL_LEAF},
    {"Environment_Exit", exit_early, "void (int)", 0});
/* clang-format on */

/* ---- The whole ---- */

bool engine_start(Module *app)
{
    process_adapt_to_limits();
    subscribe_tools();
    aot_open(app);
    os_claim_signal(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN});
    thread_default_stack_bytes = settings_stack_bytes();
    if (!start_heap())
        return false;
    faults_install();
    thread_attach();
    thread_enter_managed();
    cache_start(app);
    start_library();
    return true;
}

void engine_start_tools(void)
{
    crash_prepare();
    port_open();
    signals_start();
    streams_start();
    thread_enter_native();
    port_await_resume();
    thread_enter_managed();
    if (options.debug_client)
        debugger_await_client((int)options.debug_client);
    profile_start();
}

int32_t engine_run_main(Module *app, const char *app_path, int32_t argc, char *const *argv)
{
    run_main(app, store_arguments(app_path, argc, argv));
    thread_await_foreground();
    return exit_code;
}

void engine_run(Module *app, const char *app_path, int32_t argc, char *const *argv)
{
    if (!engine_start(app))
        exit(EXIT_BAD_SETUP);
    if (options.verify)
        exit(verify_module(app) ? EXIT_FAILURE : EXIT_SUCCESS);
    engine_start_tools();
    engine_run_main(app, app_path, argc, argv);
    exit(engine_finish());
}
