#include "vm/debugger/attach.h"

#include "vm/base/options.h"
#include "vm/base/zone.h"
#include "vm/binder/assembly.h"
#include "vm/debugger/points.h"
#include "vm/debugger/session.h"
#include "vm/runtime/world.h"
#include "vm/tier/direct_calls.h"
#include "vm/tier/publish.h"

enum { TICKS_PER_RETRY = 5 };

typedef struct {
    Arena arena;
    VECTOR(Method *) list;
} Methods;

static struct {
    Arena arena;
    VECTOR(Suspension *) suspensions;
    uint32_t ticks;
} outdated;

static Methods running; /* under the session's lock */

static const Code *code_of(const Method *method)
{
    return code_find((uintptr_t)atomic_load(&method->code));
}

static void add_if_compiled(Method *method, void *data)
{
    Methods *methods = data;
    if (code_of(method))
        VECTOR_PUSH(&methods->arena, methods->list, method);
}

/* Those whose code is a debugged method's, or has one inlined. */
static Methods find_affected(void)
{
    Methods methods = {0};
    uint32_t count, kept = 0;
    Module **modules = assembly_list(&methods.arena, &count);
    for (uint32_t i = 0; i < count; i++)
        methods_visit(modules[i], add_if_compiled, &methods);
    for (uint32_t i = 0; i < methods.list.count; i++) {
        Method *method = methods.list.items[i];
        const Code *code = code_of(method);
        if (import_is_debugged(method) || (code && import_inlines_debugged(code)))
            methods.list.items[kept++] = method;
    }
    methods.list.count = kept;
    return methods;
}

/* It outlives the session, for a method that is not called before that ends. */
static Suspension *suspend(Method *method)
{
    Suspension *suspension = NEW_BESIDE(method, Suspension);
    *suspension = (Suspension){.method = method, .is_outdated = true};
    publish_suspend(suspension);
    return suspension;
}

static void note_running(Method *method)
{
    if (import_is_debugged(method) && !attach_awaits_call(method_module(method), method->token))
        VECTOR_PUSH(&running.arena, running.list, method);
}

/* A frame may yet run anything that is inlined in its code. */
static void note_frames(Thread *thread)
{
    Frame frame;
    for (Transition *transition = thread->transition; transition; transition = transition->previous) {
        for (bool more = frame_first(&frame, transition); more; more = frame_next(&frame)) {
            note_running(frame_method(&frame));
            for (uint32_t number = 1; number <= frame.code->inline_count; number++)
                note_running((Method *)(uintptr_t)code_inline(frame.code, number)->method);
        }
    }
}

void attach_late(void)
{
    world_stop();
    options_debug_for_now = true;
    direct_calls_unlink_all();
    lock_acquire(&session.lock);
    for (Thread *thread = world_threads(); thread; thread = thread->next)
        note_frames(thread);
    lock_release(&session.lock);
    Methods methods = find_affected();
    for (uint32_t i = 0; i < methods.list.count; i++) {
        Suspension *suspension = suspend(methods.list.items[i]);
        VECTOR_PUSH(&outdated.arena, outdated.suspensions, suspension);
    }
    world_start();
    arena_free(&methods.arena);
    session_warn(
        "The program was started without --debug. A method that is running now has no variables, breakpoints or "
        "steps until it returns and is called again. Start the program with `clivm --debug` to have them everywhere.");
}

static bool has_old_code(const Method *method)
{
    const Code *code = code_of(method);
    if (!code || !import_is_debugged(method))
        return code && import_inlines_debugged(code);
    lock_acquire(&session.lock);
    bool is_old = !points_find(code);
    lock_release(&session.lock);
    return is_old;
}

void attach_retry(void)
{
    if (++outdated.ticks % TICKS_PER_RETRY)
        return;
    for (uint32_t i = 0; i < outdated.suspensions.count; i++)
        if (has_old_code(outdated.suspensions.items[i]->method))
            publish_suspend(outdated.suspensions.items[i]);
}

void attach_undo(void)
{
    world_stop();
    Methods methods = find_affected();
    for (uint32_t i = 0; i < methods.list.count; i++)
        suspend(methods.list.items[i]);
    lock_acquire(&session.lock);
    options_debug_for_now = false;
    points_forget_all();
    arena_free(&running.arena);
    running = (Methods){0};
    lock_release(&session.lock);
    world_start();
    arena_free(&methods.arena);
    arena_free(&outdated.arena);
    memset(&outdated, 0, sizeof outdated);
}

static Method **find_running(const Module *module, Token token)
{
    for (Method **method = running.list.items; method < running.list.items + running.list.count; method++)
        if ((*method)->token == token && method_module(*method) == module)
            return method;
    return NULL;
}

bool attach_awaits_call(const Module *module, Token method)
{
    return find_running(module, method);
}

bool attach_note_compiled(const Method *method)
{
    Method **place = find_running(method_module(method), method->token);
    if (place)
        *place = running.list.items[--running.list.count];
    return place;
}
