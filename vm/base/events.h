/* vm/base/events.h - what the VM tells its tools: profilers, statistics, dumps and symbols for debuggers.
 *
 * A tool fills a Subscriber with handlers for the events that it wants. The code that raises an event names no tool,
 * and pays one predictable test while nothing wants that event. To add an event, add a row to EVENTS and a RAISE.
 *
 * Threads: any thread may subscribe at any time, and stays subscribed. A handler runs on the thread that raised the
 *   event, perhaps under a lock or with the world stopped. It must not allocate an object or run managed code, unless
 *   the event's comment allows that. */
#pragma once

#include "vm/base/error.h"

/* These belong to later layers, and pass through here unread. */
struct Code;
struct GcRecord;
struct ImportResult;
struct Jit;
struct Method;
struct Module;
struct Object;
struct Type;

typedef struct {
    bool optimized, is_osr;
    uint32_t il_bytes, code_bytes, inline_count;
    uint64_t nanoseconds; /* with the loading of the types that it needed */
} CompiledMethod;

/* Where the first pass has found that an exception will go. */
typedef struct {
    struct Object **exception; /* a root */
    uintptr_t catch_frame;     /* 0 if it leaves managed code */
    bool is_outermost_clause;  /* no other clause of that frame lies around the one that catches */
    bool is_onward;            /* it has been thrown before, into C code that now passes it on */
    bool is_unhandled;
} ExceptionRoute;

enum { LASTING_PROGRAM_NANOSECONDS = 250000000 };

/* clang-format off */
/*    name                   parameters */
#define EVENTS(X) \
    /* The compiler. A handler of the first may set Jit.is_traced, to mark the compilation for the others. */ \
    X(compilation_started,   struct Jit *jit) \
    X(ir_changed,            struct Jit *jit, const char *stage) \
    /* The instruction is compiled as a throw of `reason`. A handler may run managed code. */ \
    X(instruction_failed,    const struct Method *method, uint32_t il_offset, const Error *reason) \
    /* The code cannot run yet, so a breakpoint that is set now is in time. */ \
    X(code_emitted,          const struct Jit *jit, const struct Code *code, const struct ImportResult *import) \
    X(code_linked,           const struct Method *method, const struct Code *code) /* likewise, from a native image */ \
    X(code_shared,           const struct Method *method) /* it runs the equal code of another method */ \
    X(method_compiled,       struct Method *method, const CompiledMethod *compiled) \
    X(method_tiered_up,      const struct Method *method) \
    X(method_deoptimized,    const struct Method *method) /* its code leaves by an exit */ \
    X(reoptimization_asked,  const struct Method *method) \
    X(call_linked,           bool is_direct) /* or unlinked; with the world stopped: see vm/tier/direct_calls.h */ \
    X(optimizer_declined,    struct Method *method, const Error *reason) \
    /* For debuggers. Handlers of the first two may run managed code. The first may leave an exception pending, and */ \
    /* may store 1 in `cell` so as not to be called for that point again until it stores 0: see Jit.debug_points. */ \
    X(debug_point_reached,   struct Method *method, uint32_t il_offset, uintptr_t *cell) \
    X(exception_routed,      const ExceptionRoute *route) /* no frame has been unwound */ \
    X(module_loaded,         struct Module *module) /* but not CoreLib, the program or a dynamic one */ \
    /* Native images. */ \
    X(image_method_loaded,   const struct Method *method, bool is_known) /* ...to the snapshot, if there is one */ \
    X(image_method_missed,   const struct Method *method, bool is_known) /* ...to be one that no image can have */ \
    X(snapshot_methods_installed, uint32_t baseline_count, uint32_t optimized_count) \
    X(type_worked,           uint32_t work, const struct Type *type, uintptr_t other) /* see vm/types/work.h */ \
    X(string_interned,       void) /* or looked for among the interned ones, by the program */ \
    X(image_ignored,         const char *path, const char *reason) \
    /* With the world stopped. Between the first two, the code cache is rearranged and code_find must not be called. */ \
    X(pitch_started,         void) \
    X(pitch_finished,        uint32_t method_count, size_t freed_bytes) \
    X(zones_unloading,       void) /* the zones that are still condemned are about to be freed */ \
    /* The collector, with the world stopped; but a background cycle finishes beside the program, or never. */ \
    X(pause_started,         int64_t since_nanoseconds, bool is_induced) \
    X(pause_finished,        void) \
    X(collection_started,    const struct GcRecord *record) \
    X(collection_finished,   const struct GcRecord *record) \
    /* The program's threads. The exception is new, or thrown again by the program, and no clause has seen it yet. */ \
    X(exception_thrown,      const struct Object *exception) \
    X(contention_started,    const void *lock, const struct Object *object, int32_t owner_id) \
    X(contention_finished,   void) \
    /* Once, when the program has run for LASTING_PROGRAM_NANOSECONDS: it is now worth a thread that a short run is spared. */ \
    X(program_lasts,         void) \
    /* The process ends when the handlers return. They may run in a signal handler, with little stack, on any thread. */ \
    X(crashed,               const char *reason) \
    /* The object did not fit its thread's buffer. */ \
    X(allocated_slowly,      const struct Object *object, bool is_pinned) \
    /* Only the VM's C code raises it. Under --profile=alloc, compiled code leaves all allocation to that. */ \
    X(object_allocated,      const struct Object *object)
/* clang-format on */

#define AS_HANDLER(name, ...) void (*name)(__VA_ARGS__);
#define AS_FLAG(name, ...) _Atomic bool name;

/* A handler is NULL for an event that the tool does not want. */
typedef struct Subscriber {
    EVENTS(AS_HANDLER)
    struct Subscriber *next;
    _Atomic bool is_subscribed;
} Subscriber;

extern struct Events {
    struct {
        EVENTS(AS_FLAG)
    } wanted;
    _Atomic(Subscriber *) newest;
} events;

#undef AS_HANDLER
#undef AS_FLAG

/* `subscriber` lasts for good. Subscribing it again does nothing. */
void events_subscribe(Subscriber *subscriber);

/* Calls the handlers of an event, the newest subscriber's first. Without one, the arguments are not evaluated. */
#define RAISE(name, ...)                                                               \
    do {                                                                               \
        if (UNLIKELY(atomic_load_explicit(&events.wanted.name, memory_order_relaxed))) \
            for (const Subscriber *tool_ = events.newest; tool_; tool_ = tool_->next)  \
                if (tool_->name)                                                       \
                    tool_->name(__VA_ARGS__);                                          \
    } while (0)

/* What the VM's C code is doing on this thread, such as "[compiler]"; or NULL. For tools that sample. */
extern __thread const char *current_activity;
