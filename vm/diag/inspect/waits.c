/* vm/diag/inspect/waits.c - finds what a stopped thread waits for, and who has that.
 *
 * Nothing is recorded while the program runs. The VM's own primitives have the thread in a queue. For the class
 * library's, the innermost frames say which one it is, and their variables lead to the object. */
#include "vm/diag/inspect/peek.h"
#include "vm/diag/inspect/stacks.h"
#include "vm/diag/port/wire.h"
#include "vm/runtime/sync/monitor.h"
#include "vm/runtime/sync/waitable.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"
#include "vm/types/contract.h"
#include "vm/types/names.h"

/* Whether monitors, mutexes and joins are the class library's own objects, and not the VM's. */
static bool library_keeps_waits(void)
{
    return contract_has(CONTRACT_THREAD_EXIT);
}

/* ---- Owners ---- */

static Thread *thread_with_id(int32_t id, bool is_os_id)
{
    Thread *thread = world_threads();
    while (thread && (is_os_id ? thread->record->os_id : thread->managed_id) != id)
        thread = thread->next;
    return thread;
}

/* Where Lock stands in for monitors, it has their managed ids. */
static Thread *owner_of_lock(const Object *lock, UNUSED const Thread *waiter)
{
    return thread_with_id(peek_int32(lock, "_owningThreadId"), !library_keeps_waits());
}

/* Readers are not recorded in the lock. A thread that upgrades waits for those, and not for itself. */
static Thread *owner_of_writer_lock(const Object *lock, const Thread *waiter)
{
    Thread *writer = thread_with_id(peek_int32(lock, "_writeLockOwnerId"), false);
    Thread *upgrader = thread_with_id(peek_int32(lock, "_upgradeLockOwnerId"), false);
    return writer ? writer : upgrader != waiter ? upgrader : NULL;
}

static Thread *joined_thread(const Object *thread, UNUSED const Thread *waiter)
{
    return thread_with_id(peek_int32(thread, "_managedThreadId"), false);
}

/* ---- The class library's primitives ---- */

typedef struct {
    const char *name_space, *type, *method_part, *kind;
    Thread *(*owner)(const Object *object, const Thread *waiter);
} Primitive;

/* clang-format off */
static const Primitive primitives[] = {
    {"System.Threading",              "Lock",                  "Enter", "lock",             owner_of_lock},
    {"System.Threading",              "ReaderWriterLockSlim",  "Enter", "lock",             owner_of_writer_lock},
    {"System.Threading",              "Monitor",               "Wait",  "pulse",            NULL},
    {"System.Threading",              "SemaphoreSlim",         "Wait",  "semaphore",        NULL},
    {"System.Threading",              "ManualResetEventSlim",  "Wait",  "event",            NULL},
    {"System.Threading",              "CountdownEvent",        "Wait",  "event",            NULL},
    {"System.Threading",              "Barrier",               "Wait",  "barrier",          NULL},
    {"System.Threading",              "WaitHandle",            "Wait",  "wait handle",      NULL},
    {"System.Threading",              "Thread",                "Join",  "join",             joined_thread},
    {"System.Threading",              "Thread",                "Sleep", "sleep",            NULL},
    {"System.Threading",              "LowLevelLifoSemaphore", "Wait",  "work",             NULL},
    {"System.Threading.Tasks",        "Task",                  "Wait",  "task",             NULL},
    {"System.Collections.Concurrent", "BlockingCollection`1",  "Try",   "collection",       NULL},
};
/* clang-format on */

enum { MAX_SEARCHED_FRAMES = 24 };

/* One primitive is built on another, so the outermost of the innermost frames is the one that the program called. */
typedef struct {
    int32_t thread_id;
    const Primitive *primitive;
    const Method *method;
    const Object *object, *condition; /* the second is what a Lock's pulses go through */
    bool has_left_library;
} Search;

static bool is_primitives_method(const Primitive *primitive, const Method *method)
{
    return string_equals(type_name(method->owner), primitive->type) &&
           string_equals(type_namespace(method->owner), primitive->name_space) &&
           strstr(method_name(method), primitive->method_part);
}

static bool note_activation(const Activation *activation, void *data)
{
    Search *search = data;
    const Method *method = activation->method;
    const Type *outermost = method->owner;
    while (outermost && type_enclosing(outermost))
        outermost = type_enclosing(outermost);
    const char *name_space = outermost ? type_namespace(outermost) : "";
    search->has_left_library =
        !outermost ||
        !(strncmp(name_space, "System.Threading", strlen("System.Threading")) == 0 ||
          string_equals(name_space, "System.Collections.Concurrent") || string_equals(type_name(outermost), "Interop"));
    for (size_t i = 0; i < COUNT_OF(primitives) && !search->has_left_library; i++)
        if (is_primitives_method(&primitives[i], method)) {
            search->primitive = &primitives[i];
            search->method = method;
        }
    return !search->has_left_library;
}

static void note_variable(void *context, Object *object)
{
    Search *search = context;
    const Primitive *primitive = search->primitive;
    /* A thread that joins another has its own object at hand too. */
    if (!search->object && peek_base(object_type(object), primitive->name_space, primitive->type) &&
        !(primitive->owner == joined_thread && peek_int32(object, "_managedThreadId") == search->thread_id))
        search->object = object;
}

static void note_condition(void *context, Object *object)
{
    if (peek_base(object_type(object), "System.Threading", "Condition"))
        ((Search *)context)->condition = object;
}

static Search search_frames(const Thread *thread)
{
    Search search = {.thread_id = thread->managed_id};
    Frame frames[MAX_SEARCHED_FRAMES], frame;
    uint32_t count = 0, searched_count = 0;
    for (bool more = frame_first(&frame, thread->transition);
         more && count < MAX_SEARCHED_FRAMES && !search.has_left_library; more = frame_next(&frame)) {
        const Primitive *before = search.primitive;
        frames[count++] = frame;
        frame_visit_activations(&frame, note_activation, &search);
        searched_count = search.primitive != before ? count : searched_count;
    }
    /* The primitive's innermost frame has the object, unless it has no more use for it. */
    for (uint32_t i = searched_count - 1; search.primitive && i < count; i++)
        peek_frame(&frames[i], note_variable, &search);
    for (uint32_t i = 0; i < searched_count; i++)
        peek_frame(&frames[i], note_condition, &search);
    if (search.condition && string_equals(search.primitive->kind, "pulse"))
        search.object = peek_reference(search.condition, "_lock");
    return search;
}

/* Only the VM's own waits record a deadline. For the library's, it goes by the overload that the program called. */
static bool takes_timeout(const Method *method)
{
    SCOPED_TEXT(signature);
    method_format_signature(&signature, method);
    const char *parameters = strchr(text_string(&signature), '(');
    return parameters && (strstr(parameters, "Int32") || strstr(parameters, "TimeSpan"));
}

/* Where the library keeps the mutexes, it notes in each thread's object what that waits for. */
static Thread *owner_of_awaited_mutex(const Thread *thread)
{
    const Object *info = thread->record->object ? peek_reference(*thread->record->object, "_waitInfo") : NULL;
    Array *awaited =
        info && peek_int32(info, "_waitedCount") == 1 ? (Array *)peek_reference(info, "_waitedObjects") : NULL;
    const Object *waitable = awaited ? *(Object **)awaited->data : NULL;
    const Object *ownership = waitable ? peek_reference(waitable, "_ownershipInfo") : NULL;
    const Object *owner = ownership ? peek_reference(ownership, "_thread") : NULL;
    return owner ? joined_thread(owner, thread) : NULL;
}

static void describe_object(Wait *wait, const Object *object)
{
    type_format_name(&wait->subject, object_type(object), NAME_NAMESPACE);
    if (object_type(object) == known_type(KNOWN_RUNTIME_TYPE)) {
        text_add(&wait->subject, " ");
        type_format_name(&wait->subject, type_of_object(object), NAME_NAMESPACE);
    }
}

static void find_library_wait(const Thread *thread, Wait *wait)
{
    Search search = search_frames(thread);
    if (!search.primitive)
        return;
    wait->owner = owner_of_awaited_mutex(thread);
    wait->kind = wait->owner ? "mutex" : search.primitive->kind;
    if (library_keeps_waits())
        wait->has_deadline = takes_timeout(search.method);
    if (wait->owner || !search.object || string_equals(wait->kind, "sleep") || string_equals(wait->kind, "work"))
        return;
    const Object *locked = monitor_object_of_library_lock(search.object);
    if (string_equals(wait->kind, "task"))
        add_task_name(&wait->subject, search.object);
    else if (search.primitive->owner != joined_thread)
        describe_object(wait, locked ? locked : search.object);
    wait->owner = search.primitive->owner ? search.primitive->owner(search.object, thread) : NULL;
}

/* ---- The VM's own ---- */

static bool find_owned_waitable(const Thread *thread, Wait *wait)
{
    for (Thread *other = world_threads(); other; other = other->next) {
        const Waitable *mutex = other->record->owned_mutexes;
        while (mutex && !waitable_is_awaited_by(mutex, thread->record))
            mutex = mutex->next_owned;
        if (mutex || waitable_is_awaited_by(&other->record->stopped, thread->record)) {
            wait->kind = mutex ? "mutex" : "join";
            wait->owner = other;
            return true;
        }
    }
    return false;
}

Wait wait_of(Thread *thread)
{
    Wait wait = {0};
    if (thread->was_in_managed_mode || !thread->transition)
        return wait;
    const Type *initialized = type_initializer_awaited_by(thread, &wait.owner);
    if (initialized) {
        wait.kind = "static constructor";
        type_format_name(&wait.subject, initialized, NAME_NAMESPACE);
        return wait;
    }
    wait.has_deadline = !thread->record->sleeps_for_good;
    bool awaits_pulse;
    int32_t owner_id;
    const Object *object = monitor_awaited_by(thread->record, &awaits_pulse, &owner_id);
    if (object && !awaits_pulse) {
        wait.kind = "lock";
        wait.owner = thread_with_id(owner_id, false);
        describe_object(&wait, object);
    } else if (!find_owned_waitable(thread, &wait)) {
        find_library_wait(thread, &wait);
        if (object && wait.kind && string_equals(wait.kind, "pulse"))
            describe_object(&wait, object);
    }
    return wait;
}
