/* vm/diag/profile_cpu.c - samples the running thread's stack each time that the process has used a little more time.
 *
 * The signal comes at any instruction, not at a safepoint, so that tight loops get their share. The walk therefore
 * trusts nothing: it follows frame pointers only upwards and within the stack, and believes only return addresses
 * that lie in compiled code. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "arch/tools.h"
#include "gc/limits.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/diag/profile.h"
#include "vm/runtime/frame.h"
#include "vm/types/method.h"

/* The kernel rounds the interval up to its tick. Samples are therefore counted, and scaled by the processor time used
 * when the profile ends. */
enum { INTERVAL_MICROSECONDS = 1000 };

static struct {
    Lock lock;
    bool is_running;
    CallTree tree;
    uint64_t sample_count, start_nanoseconds;
} profile = {.lock = LOCK_INIT(RANK_CPU_PROFILE)};

typedef struct {
    Sample sample;
    bool skips_next;     /* the baseline frame of a method whose loop was taken over */
    uintptr_t low, high; /* the part of the stack that can be read */
} Walk;

/* Baseline code may be shared, or come from a native image, and only its frame then says whose it is. But the frame may
 * be half built, so the word there counts only if it is a descriptor that leads back to the code, or to newer code of
 * its own. NULL if the method cannot be told. */
static const Method *method_of(const Walk *walk, const Code *code, const FrameLink *frame)
{
    uintptr_t slot = (uintptr_t)frame + BASELINE_METHOD_OFFSET;
    if (code->is_optimized || slot < walk->low || slot >= walk->high || slot % POINTER_SIZE)
        return code->method;
    const Method *method = *(const Method *const *)slot;
    if ((uintptr_t)method % POINTER_SIZE || !is_permanent_memory((uintptr_t)method) || is_in_zone(method))
        return code->method;
    const Code *present = code_find((uintptr_t)atomic_load_explicit(&method->code, memory_order_relaxed));
    bool is_its_own = present && (method->code == code_entry(code) || present->method == method);
    return is_its_own ? method : code->method;
}

/* Adds the methods that are running just before `address`; false if it is not in compiled code. `frame` may be NULL. */
static bool add_managed(Walk *walk, uintptr_t address, const FrameLink *frame, bool knows_inlined)
{
    const Code *code = code_find(address);
    if (!code)
        return false;
    if (!walk->skips_next) {
        for (uint32_t number = knows_inlined ? code_site(code, address).inlined : 0; number;
             number = code_inline(code, number)->caller)
            sample_add(&walk->sample, FRAME_METHOD, (const Method *)(uintptr_t)code_inline(code, number)->method);
        const Method *method = method_of(walk, code, frame);
        sample_add(&walk->sample, method ? FRAME_METHOD : FRAME_LABEL,
                   method ? (const void *)method_original(method) : "[prologue]");
    }
    walk->skips_next = code->is_osr;
    return true;
}

static const FrameLink *caller_of(const FrameLink *link)
{
    return (const FrameLink *)((uintptr_t)link->caller + FRAME_BIAS);
}

/* Passes over C frames until the first managed one, and then goes on to the end of the stretch. */
static void add_stretch(Walk *walk, const FrameLink *link, uintptr_t low, uintptr_t high, bool in_managed)
{
    while ((uintptr_t)link >= low && (uintptr_t)link < high - sizeof(*link) && (uintptr_t)link % POINTER_SIZE == 0 &&
           walk->sample.count < SAMPLE_DEPTH) {
        if (add_managed(walk, link->return_address, caller_of(link), true))
            in_managed = true;
        else if (in_managed && link->return_address != (uintptr_t)arch_tail_call_return)
            return;
        low = (uintptr_t)(link + 1);
        link = caller_of(link);
    }
}

static void add_stack(Walk *walk, const Thread *thread, const Interruption *at, bool in_managed)
{
    const Transition *transition = thread->transition;
    uintptr_t top = (uintptr_t)thread->stack_high;
    /* Managed code, and the leaf functions that it calls, lie below the newest transition. */
    if (thread->mode == MODE_MANAGED && at->stack >= (uintptr_t)thread->stack_low && at->stack < top) {
        const Code *code = code_find(at->pc);
        if (add_managed(walk, arch_frameless_caller(at, code ? code_entry(code) : NULL), at->frame, true))
            in_managed = true;
        add_stretch(walk, at->frame, at->stack, transition ? (uintptr_t)&transition->link : top, in_managed);
    }
    for (; transition && walk->sample.count < SAMPLE_DEPTH; transition = transition->previous)
        add_stretch(walk, &transition->link, (uintptr_t)transition, top, false);
    if (walk->sample.count == SAMPLE_DEPTH)
        sample_add(&walk->sample, FRAME_LABEL, "");
}

static const char *activity(void)
{
    char name[16] = "";
    if (current_activity || current_thread)
        return current_activity;
    prctl(PR_GET_NAME, name);
    return string_equals(name, "clivm collector") ? "[collector]" : NULL;
}

static void take_sample(UNUSED int number, UNUSED siginfo_t *info, void *context)
{
    KEEP_ERRNO;
    Walk walk;
    walk.sample.count = 0;
    walk.skips_next = false;
    Interruption at = arch_interruption(context);
    /* The interrupted thread may hold any lock, even one that the holder of this one is waiting for. */
    if (!lock_try_acquire(&profile.lock))
        return;
    if (!profile.is_running) { /* the signal was on its way, and code may be unloaded again by now */
        lock_release(&profile.lock);
        return;
    }
    const Thread *thread = current_thread;
    bool is_on_stack = thread && at.stack >= (uintptr_t)thread->stack_low && at.stack < (uintptr_t)thread->stack_high;
    walk.low = at.stack;
    walk.high = is_on_stack ? (uintptr_t)thread->stack_high : 0;
    /* Only under --profile does optimized code say at every instruction which inlined method it is in. */
    const Code *code = code_find(at.pc);
    bool in_managed = code && add_managed(&walk, at.pc + 1 + CODE_ADDRESS_BIT,
                                          arch_frameless_caller(&at, code_entry(code)) ? NULL : at.frame,
                                          options.profile == PROFILE_CPU);
    if (!in_managed) {
        const char *label = activity();
        sample_add(&walk.sample, label ? FRAME_LABEL : FRAME_NATIVE, label ? label : (const char *)at.pc);
    }
    if (thread)
        add_stack(&walk, thread, &at, in_managed);
    call_tree_add(&profile.tree, &walk.sample, 1);
    profile.sample_count++;
    lock_release(&profile.lock);
}

/* No sample is taken until release_samples. */
static void hold_samples(void)
{
    lock_acquire(&profile.lock);
}

static void release_samples(void)
{
    lock_release(&profile.lock);
}

static void end_pitch(UNUSED uint32_t method_count, UNUSED size_t freed_bytes)
{
    release_samples();
}

bool cpu_profile_can_start(void)
{
    struct sigaction present;
    return !options.profile && sigaction(SIGPROF, NULL, &present) == 0 &&
           (present.sa_handler == SIG_DFL || present.sa_handler == SIG_IGN || present.sa_sigaction == take_sample);
}

void cpu_profile_start(void)
{
    static Subscriber subscriber = {.pitch_started = hold_samples, .pitch_finished = end_pitch};
    events_subscribe(&subscriber);
    hold_samples();
    profile.tree = call_tree_new();
    profile.sample_count = 0;
    profile.is_running = true;
    release_samples();
    profile.start_nanoseconds = (uint64_t)limits_process_nanoseconds();
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigaction(SIGPROF, &action, NULL);
    struct timeval interval = {.tv_usec = INTERVAL_MICROSECONDS};
    setitimer(ITIMER_PROF, &(struct itimerval){interval, interval}, NULL);
}

Profile cpu_profile_stop(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    hold_samples();
    profile.is_running = false;
    release_samples();

    uint64_t each_nanoseconds =
        ((uint64_t)limits_process_nanoseconds() - profile.start_nanoseconds) / MAX(profile.sample_count, 1);
    for (uint32_t i = 0; i < profile.tree.count; i++)
        profile.tree.nodes[i].self *= each_nanoseconds;
    CallTree named = call_tree_by_name(&profile.tree);
    call_tree_free(&profile.tree);
    return (Profile){.title = "Processor time", .measure = MEASURE_NANOSECONDS, .tree = named};
}
