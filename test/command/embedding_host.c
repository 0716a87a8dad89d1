/* Embeds .NET as a host with signal handlers, threads and an exit of its own, and prints what it finds.
 * Usage: embedding_host HOSTFXR RUNTIMECONFIG ASSEMBLY */
#include <coreclr_delegates.h>
#include <dlfcn.h>
#include <hostfxr.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { OWN_STATUS = 42, THREAD_COUNT = 8, SMALL_STACK_BYTES = 1 << 20 };

static char **arguments;
static load_assembly_and_get_function_pointer_fn load;
static char *guarded;
static volatile sig_atomic_t fault_count, signal_count;

static void on_fault(int number, siginfo_t *info, void *context)
{
    if (info->si_addr != guarded)
        abort();
    fault_count++;
    mprotect(guarded, 1, PROT_READ | PROT_WRITE);
}

static void on_signal(int number)
{
    signal_count++;
}

static void touch_guarded_page(void)
{
    mprotect(guarded, 1, PROT_NONE);
    *(volatile char *)guarded = 1;
}

static void *find(const char *method)
{
    void *function;
    if (load(arguments[3], "Embedded, embedded", method, UNMANAGEDCALLERSONLY_METHOD, NULL, &function) != 0)
        abort();
    return function;
}

static void *start_runtime(void *unused)
{
    void *hostfxr = dlopen(arguments[1], RTLD_NOW);
    hostfxr_initialize_for_runtime_config_fn initialize = dlsym(hostfxr, "hostfxr_initialize_for_runtime_config");
    hostfxr_get_runtime_delegate_fn get_delegate = dlsym(hostfxr, "hostfxr_get_runtime_delegate");
    hostfxr_handle context;
    if (initialize(arguments[2], NULL, &context) != 0 ||
        get_delegate(context, hdt_load_assembly_and_get_function_pointer, (void **)&load) != 0) {
        load = NULL;
        return NULL;
    }
    printf("recursion stops within a small stack: %d\n", ((int (*)(void))find("Depth"))() > 0);
    return NULL;
}

static void *collect(void *function)
{
    return (void *)(long)((int (*)(int))function)(1000);
}

static void run_threads(void)
{
    pthread_t threads[THREAD_COUNT];
    long total = 0;
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, collect, find("Collect"));
    for (int i = 0; i < THREAD_COUNT; i++) {
        void *result;
        pthread_join(threads[i], &result);
        total += (long)result;
    }
    printf("threads: %ld\n", total + (long)collect(find("Collect")));
}

static void say_goodbye(void)
{
    puts("the host's exit handler");
}

int main(int argc, char **argv)
{
    arguments = argv;
    setvbuf(stdout, NULL, _IOLBF, 0);
    atexit(say_goodbye);
    guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    const int signals[] = {SIGPIPE, SIGUSR1, SIGUSR2, SIGRTMIN + 1, SIGRTMIN + 2, SIGRTMIN + 3};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        signal(signals[i], on_signal);
    optind = 3;

    /* The thread that starts the runtime is not the main one, and ends. */
    pthread_t starter;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    pthread_create(&starter, &attributes, start_runtime, NULL);
    pthread_join(starter, NULL);
    if (!load) {
        puts("the runtime did not start");
        return OWN_STATUS;
    }
    printf("optind: %d\n", optind);

    touch_guarded_page(); /* on a thread that has run no managed code */
    ((void (*)(void))find("Describe"))();
    touch_guarded_page();
    ((void (*)(void (*)(void)))find("CallBack"))(touch_guarded_page);
    printf("null reference: %d\n", ((int (*)(void))find("CatchNull"))());
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        raise(signals[i]);
    printf("faults: %d, signals: %d\n", fault_count, signal_count);

    component_entry_point_fn entry;
    load(argv[3], "Embedded, embedded", "Default", NULL, NULL, (void **)&entry);
    printf("default signature: %c\n", entry("quiet", 5));
    printf("missing method: %#x\n", load(argv[3], "Embedded, embedded", "None", NULL, NULL, (void **)&entry));

    run_threads();
    ((void (*)(void))find("StartForegroundThread"))();
    return OWN_STATUS;
}
