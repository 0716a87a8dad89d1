/* vm/diag/trace/runtime_events.h - the events that .NET's tools expect of a runtime, and what raises them.
 *
 * Tools and the class library know each event's fields by its provider, id and version, so a row's version must match
 * the payload that is written. Threads: any. */
#pragma once

#include "vm/diag/trace/eventpipe.h"
#include "vm/types/module.h"

#define RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define RUNDOWN_PROVIDER "Microsoft-Windows-DotNETRuntimeRundown"
#define SAMPLE_PROVIDER "Microsoft-DotNETCore-SampleProfiler"
#define PROCESS_PROVIDER "Microsoft-DotNETCore-EventPipe"

#define KEYWORD_GC UINT64_C(0x1)
#define KEYWORD_LOADER UINT64_C(0x8)
#define KEYWORD_JIT UINT64_C(0x10)
#define KEYWORD_NGEN UINT64_C(0x20)
#define KEYWORD_CONTENTION UINT64_C(0x4000)
#define KEYWORD_EXCEPTION UINT64_C(0x8000)
#define KEYWORD_THREADING UINT64_C(0x10000)
#define KEYWORD_TYPE UINT64_C(0x80000)
#define KEYWORD_HEAP_DUMP UINT64_C(0x100000)
#define KEYWORD_HEAP_COLLECT UINT64_C(0x800000)
#define KEYWORD_TRANSFER UINT64_C(0x80000000)
#define KEYWORD_MONITORING UINT64_C(0x200000000)
#define KEYWORD_WAIT_HANDLE UINT64_C(0x40000000000)

/* clang-format off */
/*    name                       provider  id   version  level  keywords */
#define RUNTIME_EVENTS(X) \
    X(GC_START,                  RUNTIME,  1,   2,       4,     KEYWORD_GC) \
    X(GC_END,                    RUNTIME,  2,   1,       4,     KEYWORD_GC) \
    X(RESTART_END,               RUNTIME,  3,   1,       4,     KEYWORD_GC) \
    X(HEAP_STATS,                RUNTIME,  4,   2,       4,     KEYWORD_GC) \
    X(RESTART_BEGIN,             RUNTIME,  7,   1,       4,     KEYWORD_GC) \
    X(SUSPEND_END,               RUNTIME,  8,   1,       4,     KEYWORD_GC) \
    X(SUSPEND_BEGIN,             RUNTIME,  9,   1,       4,     KEYWORD_GC) \
    X(ALLOCATION_TICK,           RUNTIME,  10,  4,       5,     KEYWORD_GC) \
    X(BULK_TYPE,                 RUNTIME,  15,  0,       4,     KEYWORD_TYPE) \
    X(BULK_ROOT,                 RUNTIME,  16,  0,       4,     KEYWORD_HEAP_DUMP) \
    X(BULK_NODE,                 RUNTIME,  18,  0,       4,     KEYWORD_HEAP_DUMP) \
    X(BULK_EDGE,                 RUNTIME,  19,  0,       4,     KEYWORD_HEAP_DUMP) \
    X(GC_TRIGGERED,              RUNTIME,  35,  0,       4,     KEYWORD_GC) \
    X(BULK_STATIC,               RUNTIME,  38,  0,       4,     KEYWORD_HEAP_DUMP) \
    X(WORKER_START,              RUNTIME,  50,  0,       4,     KEYWORD_THREADING) \
    X(WORKER_STOP,               RUNTIME,  51,  0,       4,     KEYWORD_THREADING) \
    X(POOL_SAMPLE,               RUNTIME,  54,  0,       4,     KEYWORD_THREADING) \
    X(POOL_ADJUSTMENT,           RUNTIME,  55,  0,       4,     KEYWORD_THREADING) \
    X(POOL_STATS,                RUNTIME,  56,  0,       5,     KEYWORD_THREADING) \
    X(WORKER_WAIT,               RUNTIME,  57,  0,       4,     KEYWORD_THREADING) \
    X(POOL_LIMITS,               RUNTIME,  59,  0,       4,     KEYWORD_THREADING) \
    X(POOL_WORKING_COUNT,        RUNTIME,  60,  0,       5,     KEYWORD_THREADING) \
    X(IO_ENQUEUE,                RUNTIME,  63,  0,       5,     KEYWORD_THREADING | KEYWORD_TRANSFER) \
    X(IO_DEQUEUE,                RUNTIME,  64,  0,       5,     KEYWORD_THREADING | KEYWORD_TRANSFER) \
    X(IO_PACK,                   RUNTIME,  65,  0,       5,     KEYWORD_THREADING) \
    X(EXCEPTION_THROWN,          RUNTIME,  80,  1,       2,     KEYWORD_EXCEPTION | KEYWORD_MONITORING) \
    X(CONTENTION_START,          RUNTIME,  81,  2,       4,     KEYWORD_CONTENTION) \
    X(LOCK_CREATED,              RUNTIME,  90,  0,       4,     KEYWORD_CONTENTION) \
    X(CONTENTION_STOP,           RUNTIME,  91,  1,       4,     KEYWORD_CONTENTION) \
    X(METHOD_LOAD,               RUNTIME,  143, 2,       4,     KEYWORD_JIT | KEYWORD_NGEN) \
    X(JITTING_STARTED,           RUNTIME,  145, 1,       5,     KEYWORD_JIT) \
    X(DOMAIN_MODULE_LOAD,        RUNTIME,  151, 1,       4,     KEYWORD_LOADER) \
    X(MODULE_LOAD,               RUNTIME,  152, 3,       4,     KEYWORD_LOADER) \
    X(ASSEMBLY_LOAD,             RUNTIME,  154, 1,       4,     KEYWORD_LOADER) \
    X(WAIT_START,                RUNTIME,  301, 0,       5,     KEYWORD_WAIT_HANDLE) \
    X(WAIT_STOP,                 RUNTIME,  302, 0,       5,     KEYWORD_WAIT_HANDLE) \
    X(RUNDOWN_METHOD,            RUNDOWN,  144, 2,       4,     KEYWORD_JIT | KEYWORD_NGEN) \
    X(RUNDOWN_COMPLETE,          RUNDOWN,  146, 1,       4,     0) \
    X(RUNDOWN_BEGIN,             RUNDOWN,  148, 1,       4,     0) \
    X(RUNDOWN_DOMAIN_MODULE,     RUNDOWN,  152, 1,       4,     KEYWORD_LOADER) \
    X(RUNDOWN_MODULE,            RUNDOWN,  154, 3,       4,     KEYWORD_LOADER) \
    X(RUNDOWN_ASSEMBLY,          RUNDOWN,  156, 1,       4,     KEYWORD_LOADER) \
    X(RUNDOWN_RUNTIME,           RUNDOWN,  187, 0,       4,     0) \
    X(THREAD_SAMPLE,             SAMPLE,   0,   0,       4,     0) \
    X(PROCESS_INFO,              PROCESS,  1,   1,       0,     0)
/* clang-format on */

#define AS_RUNTIME_EVENT(name, ...) EVENT_##name,
typedef enum { RUNTIME_EVENTS(AS_RUNTIME_EVENT) RUNTIME_EVENT_COUNT } RuntimeEvent;
#undef AS_RUNTIME_EVENT

/* What the events call the one runtime, and the one application domain, of the process. */
enum { CLR_INSTANCE = 0, APP_DOMAIN = 1 };

/* Defines the events, and subscribes to what raises them. Until then, which is before any session, the table is empty.
 */
void runtime_events_start(void);
extern Event *runtime_events[RUNTIME_EVENT_COUNT];

static inline bool runtime_event_is_wanted(RuntimeEvent event)
{
    return event_is_wanted(LOAD_CONSUME(runtime_events[event]));
}

/* Writes it if it is wanted, and empties `payload`. */
void runtime_event_write(RuntimeEvent event, Text *payload, EventContext context);

/* The calling thread's stack, where it can be walked. */
EventContext with_own_stack(void);

/* ---- Payloads that the rundown and the heap dump have too ---- */

enum { METHOD_IS_DYNAMIC = 1, METHOD_IS_GENERIC = 2, METHOD_IS_JITTED = 8 };

typedef struct {
    const void *method, *module, *code;
    uint32_t code_bytes, token, flags;
    Bytes names; /* see method_put_names */
} MethodLoad;

void put_method_load(Text *out, const MethodLoad *load);
void put_assembly_load(Text *out, const Module *module);
void put_module_load(Text *out, const Module *module);
void put_domain_module_load(Text *out, const Module *module);
