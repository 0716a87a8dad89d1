/* vm/runtime/initialize.c - runs static constructors once, whichever threads race for them (ECMA-335 II.10.5.3.3). */
#include <stdlib.h>

#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/base/zone.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"
#include "vm/types/names.h"

/* A static constructor that is running, or has failed. */
typedef struct {
    Type *type;
    Thread *runner; /* NULL once it has failed */
    Handle failure; /* its TypeInitializationException; NULL if there was no memory to keep that */
} Initialization;

/* An edge of the graph in which deadlocks are found. */
typedef struct Blocked {
    Thread *thread;
    Type *awaited;
    struct Blocked *next;
} Blocked;

static struct {
    Lock lock;
    Table by_type;
    Blocked *blocked;
    _Atomic uint32_t finished; /* changes when any constructor ends */
} initializations = {.lock = LOCK_INIT(RANK_TYPE_INITIALIZERS)};

static uint32_t hash_type(const Type *type)
{
    return hash_mix(0, (uintptr_t)type);
}

static bool is_of_type(const void *item, const void *type)
{
    return ((const Initialization *)item)->type == type;
}

static Initialization *find(const Type *type)
{
    return table_find(&initializations.by_type, hash_type(type), is_of_type, type);
}

/* Whether the runner is the calling thread, or waits for it through others. The graph never has a cycle. */
static bool would_deadlock(const Initialization *initialization)
{
    while (initialization && initialization->runner != current_thread) {
        const Blocked *edge = initializations.blocked;
        while (edge && edge->thread != initialization->runner)
            edge = edge->next;
        initialization = edge ? find(edge->awaited) : NULL;
    }
    return initialization;
}

Type *type_initializer_awaited_by(const Thread *thread, Thread **runner)
{
    const Blocked *edge = initializations.blocked;
    while (edge && edge->thread != thread)
        edge = edge->next;
    const Initialization *initialization = edge ? find(edge->awaited) : NULL;
    *runner = initialization ? initialization->runner : NULL;
    return *runner ? edge->awaited : NULL;
}

/* Releases the lock until some constructor ends. */
static void await(Type *type)
{
    Blocked edge = {current_thread, type, initializations.blocked};
    initializations.blocked = &edge;
    uint32_t seen = initializations.finished;
    lock_release(&initializations.lock);
    thread_enter_native();
    os_futex_wait(&initializations.finished, seen, -1);
    thread_enter_managed();
    lock_acquire(&initializations.lock);
    Blocked **link = &initializations.blocked;
    while (*link != &edge)
        link = &(*link)->next;
    *link = edge.next;
}

/* Returns the exception that stands for the failure from now on. */
static Object *wrap_failure(Type *type, Object *cause)
{
    ROOT(cause);
    Text name = {0};
    bool plain = type->args || type_enclosing(type); /* .NET names these by their own definition alone */
    if (plain)
        text_format(&name, "%s%s%s", type_namespace(type), *type_namespace(type) ? "." : "", type_name(type));
    else
        type_format_name(&name, type, NAME_NAMESPACE);
    Object *wrapper = exception_new(CORELIB_TYPE("System", "TypeInitializationException"), text_string(&name), cause);
    text_free(&name);
    return wrapper;
}

static bool rethrow(const Initialization *initialization)
{
    return initialization->failure ? throw_object(*initialization->failure) : throw_out_of_memory();
}

static void forget_failure(void *type)
{
    lock_acquire(&initializations.lock);
    Initialization *initialization = find(type);
    table_remove(&initializations.by_type, hash_type(type), initialization);
    lock_release(&initializations.lock);
    free(initialization);
}

static bool run(Initialization *initialization, Method *constructor)
{
    Type *type = initialization->type;
    bool succeeded = call_words(constructor, NULL, NULL);
    if (!succeeded) {
        Object *failure = wrap_failure(type, exception_take());
        initialization->failure = is_in_zone(type) ? object_slot_beside(type) : gc_handle_new(HANDLE_STRONG, failure);
        if (is_in_zone(type))
            gc_store(initialization->failure, failure);
        zone_on_free(type, forget_failure);
    }

    lock_acquire(&initializations.lock);
    initialization->runner = NULL;
    if (succeeded) {
        atomic_store_explicit(&type->initialized, 1, memory_order_release);
        table_remove(&initializations.by_type, hash_type(type), initialization);
    }
    initializations.finished++;
    bool awaited = initializations.blocked;
    lock_release(&initializations.lock);
    if (awaited)
        os_futex_wake(&initializations.finished, INT32_MAX);

    if (!succeeded)
        return rethrow(initialization);
    free(initialization);
    return true;
}

static bool is_marked(const Type *type)
{
    return atomic_load_explicit(&type->initialized, memory_order_acquire);
}

Type *module_initializer_type(Module *module)
{
    if (module == corelib || metadata_list(module->image, GLOBAL_TYPE_TOKEN, LIST_METHODS).count == 0)
        return NULL;
    Error err;
    Type *global = type_from_token(module, GLOBAL_TYPE_TOKEN, NULL, &err);
    return global && type_static_constructor(global) ? global : NULL;
}

/* The type whose constructor is the module's initializer, if that has yet to finish and `type` must wait for it. */
static Type *pending_module_type(const Type *type)
{
    Type *global = type->token == GLOBAL_TYPE_TOKEN ? NULL : module_initializer_type(type->module);
    return global && !is_marked(global) ? global : NULL;
}

bool type_is_initialized(Type *type)
{
    if (is_marked(type))
        return true;
    if (type_static_constructor(type) || pending_module_type(type))
        return false;
    atomic_store_explicit(&type->initialized, 1, memory_order_release);
    return true;
}

bool type_initialize(Type *type)
{
    thread_check_safepoint();
    if (is_marked(type))
        return true;
    KEEP_ERRNO;
    Type *global = pending_module_type(type);
    if (global && !type_initialize(global))
        return false;
    Method *constructor = type_static_constructor(type);
    if (!constructor) {
        type_is_initialized(type);
        return true;
    }

    lock_acquire(&initializations.lock);
    Initialization *initialization = find(type);
    for (; initialization && initialization->runner && !would_deadlock(initialization); initialization = find(type))
        await(type);
    if (initialization || is_marked(type)) {
        bool failed = initialization && !initialization->runner;
        lock_release(&initializations.lock);
        return !failed || rethrow(initialization);
    }
    initialization = checked_malloc(sizeof *initialization);
    *initialization = (Initialization){type, current_thread, NULL};
    table_add(&initializations.by_type, hash_type(type), initialization);
    lock_release(&initializations.lock);
    return run(initialization, constructor);
}

bool module_initialize(Module *module)
{
    /* A <Module> without methods is the usual case, and need not be loaded. */
    if (metadata_list(module->image, GLOBAL_TYPE_TOKEN, LIST_METHODS).count == 0)
        return true;
    Error err;
    Type *type = type_from_token(module, GLOBAL_TYPE_TOKEN, NULL, &err);
    return type ? type_initialize(type) : throw_error(&err);
}
