/* vm/diag/signals.c - a handler may interrupt anything, so it only wakes a thread, which does the work.
 *
 * This is the one thread that starts before it is needed: a handler cannot start one, because pthread_create takes
 * locks that the interrupted thread may hold, and a program that hangs in a system call never reaches a safer place.
 * It sleeps by waiting for the diagnostic port's clients, which spares the port a thread of its own. It also
 * notices when the program has lasted a while. */
#include "vm/diag/signals.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/binder/assembly.h"
#include "vm/diag/gc_stats.h"
#include "vm/diag/jit_stats.h"
#include "vm/diag/port/port.h"
#include "vm/runtime/stack.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"

/* Each is also its signal's distance from SIGRTMIN. */
enum { ASK_STACKS = 1, ASK_STATISTICS = 2 };
enum { MAX_FRAMES = 500, STACK_BYTES = 64 << 10 };

static _Atomic uint32_t requests;
static _Atomic pid_t answering_thread;

typedef struct {
    Text text;
    uint32_t frame_count;
} Listing;

static bool list_activation(const Activation *activation, void *data)
{
    Listing *listing = data;
    if (listing->frame_count++ == MAX_FRAMES) {
        text_add(&listing->text, "   (and more)\n");
        return false;
    }
    Method *method = activation->method;
    Text file = {0};
    uint32_t line, column;
    text_add(&listing->text, "   at ");
    method_format_name(&listing->text, method);
    if (method->kind == METHOD_DEFINED &&
        module_source_line(method_module(method), method->token, activation->il_offset, &file, &line, &column))
        text_format(&listing->text, " in %s:line %u", text_string(&file), line);
    text_add(&listing->text, "\n");
    text_free(&file);
    return true;
}

static void list_thread(Listing *listing, Thread *thread)
{
    char name[16] = "";
    uint32_t state = thread->record->state;
    pthread_getname_np(thread->record->native, name, sizeof name);
    text_format(&listing->text, "Thread %d \"%s\"%s%s\n", thread->managed_id, name,
                state & THREAD_BACKGROUND ? ", background" : "", state & THREAD_WAITING ? ", waiting" : "");
    listing->frame_count = 0;
    stack_walk(thread, list_activation, listing);
}

/* The text is written once the world runs again, so that a slow reader does not hold the program up. */
static void print_stacks(void)
{
    Listing listing = {0};
    world_stop();
    for (Thread *thread = world_threads(); thread; thread = thread->next)
        if (thread->transition)
            list_thread(&listing, thread);
    world_start();
    fputs(text_string(&listing.text), stderr);
    text_free(&listing.text);
}

/* Raises program_lasts at `*lasting_at`, which is then 0. */
static void wait_for_work(int64_t *lasting_at, const sigset_t *signals)
{
    int64_t left = *lasting_at - os_now_nanoseconds();
    if (*lasting_at && left <= 0) {
        *lasting_at = 0;
        RAISE(program_lasts);
    }
    port_listen(*lasting_at ? &(struct timespec){.tv_nsec = (long)left} : NULL, signals);
}

/* The signals are blocked except while it waits, so that none comes between its look at `requests` and the wait. */
static void *answer_requests(UNUSED void *argument)
{
    sigset_t asking, while_waiting;
    sigemptyset(&asking);
    sigaddset(&asking, SIGRTMIN + ASK_STACKS);
    sigaddset(&asking, SIGRTMIN + ASK_STATISTICS);
    pthread_sigmask(SIG_BLOCK, &asking, &while_waiting);
    int64_t lasting_at = os_now_nanoseconds() + LASTING_PROGRAM_NANOSECONDS;
    for (answering_thread = gettid();; wait_for_work(&lasting_at, &while_waiting)) {
        uint32_t asked = atomic_exchange(&requests, 0);
        if (asked & ASK_STACKS)
            print_stacks();
        if (asked & ASK_STATISTICS) {
            jit_stats_print(options.jit_stats == REPORT_NONE ? REPORT_TEXT : options.jit_stats);
            gc_stats_report();
        }
    }
    return NULL;
}

static void note_request(int number)
{
    KEEP_ERRNO;
    atomic_fetch_or(&requests, (uint32_t)(number - SIGRTMIN));
    if (answering_thread && answering_thread != gettid())
        syscall(SYS_tgkill, getpid(), answering_thread, number);
}

void signals_start(void)
{
    if (!thread_spawn(answer_requests, NULL, STACK_BYTES))
        return;
    struct sigaction action = {.sa_handler = note_request, .sa_flags = SA_RESTART | SA_ONSTACK};
    os_claim_signal(SIGRTMIN + ASK_STACKS, &action);
    os_claim_signal(SIGRTMIN + ASK_STATISTICS, &action);
}
