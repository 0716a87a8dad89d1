#include "vm/diag/trace/runtime_events.h"

#include <pthread.h>

#include "loader/body.h"
#include "vm/base/events.h"
#include "vm/binder/assembly.h"
#include "vm/code/code.h"
#include "vm/diag/trace/gc_events.h"
#include "vm/diag/trace/methods.h"
#include "vm/jit/ir/compilation.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/thread_record.h"
#include "vm/types/field.h"
#include "vm/types/known.h"
#include "vm/types/names.h"

Event *runtime_events[RUNTIME_EVENT_COUNT];

void runtime_event_write(RuntimeEvent event, Text *payload, EventContext context)
{
    if (runtime_event_is_wanted(event))
        event_write(runtime_events[event], &(EventPart){(uintptr_t)payload->data, (uint32_t)payload->length, 0}, 1,
                    context);
    text_free(payload);
}

EventContext with_own_stack(void)
{
    return (EventContext){.stack_of = thread_is_managed() ? current_thread : NULL};
}

/* ---- Loading. A module's address is its id, and its assembly's too. ---- */

enum { MODULE_IS_DYNAMIC = 4, MODULE_HAS_MANIFEST = 8, ASSEMBLY_IS_DYNAMIC = 2, ASSEMBLY_IS_COLLECTIBLE = 8 };

void put_assembly_load(Text *out, const Module *module)
{
    SCOPED_TEXT(name);
    module_format_name(&name, module);
    put_u64(out, (uintptr_t)module);
    put_u64(out, APP_DOMAIN);
    put_u64(out, 0); /* the binding */
    put_u32(out, (module->dynamic ? ASSEMBLY_IS_DYNAMIC : 0) |
                     (module_is_collectible(module) ? ASSEMBLY_IS_COLLECTIBLE : 0));
    put_utf16(out, text_string(&name));
    put_u16(out, CLR_INSTANCE);
}

static void put_module_file(Text *out, const Module *module)
{
    put_u32(out, MODULE_HAS_MANIFEST | (module->dynamic ? MODULE_IS_DYNAMIC : 0));
    put_u32(out, 0);
    put_utf16(out, module->path && *module->path ? module->path : module->name);
    put_utf16(out, ""); /* the native image */
    put_u16(out, CLR_INSTANCE);
}

void put_module_load(Text *out, const Module *module)
{
    put_u64(out, (uintptr_t)module);
    put_u64(out, (uintptr_t)module);
    put_module_file(out, module);
    for (uint32_t pdb = 0; pdb < 2; pdb++) { /* managed and native: the id, age and path */
        put_bytes(out, &(Guid){0}, sizeof(Guid));
        put_u32(out, 0);
        put_utf16(out, "");
    }
    put_utf16(out, ""); /* the native build's id */
}

void put_domain_module_load(Text *out, const Module *module)
{
    put_u64(out, (uintptr_t)module);
    put_u64(out, (uintptr_t)module);
    put_u64(out, APP_DOMAIN);
    put_module_file(out, module);
}

static void note_module(Module *module)
{
    if (!runtime_event_is_wanted(EVENT_ASSEMBLY_LOAD) && !runtime_event_is_wanted(EVENT_MODULE_LOAD) &&
        !runtime_event_is_wanted(EVENT_DOMAIN_MODULE_LOAD))
        return;
    Text payload = {0};
    put_assembly_load(&payload, module);
    runtime_event_write(EVENT_ASSEMBLY_LOAD, &payload, with_own_stack());
    put_module_load(&payload, module);
    runtime_event_write(EVENT_MODULE_LOAD, &payload, with_own_stack());
    put_domain_module_load(&payload, module);
    runtime_event_write(EVENT_DOMAIN_MODULE_LOAD, &payload, (EventContext){0});
}

/* ---- Compilation ---- */

void put_method_load(Text *out, const MethodLoad *load)
{
    put_u64(out, (uintptr_t)load->method);
    put_u64(out, (uintptr_t)load->module);
    put_u64(out, (uintptr_t)load->code);
    put_u32(out, load->code_bytes);
    put_u32(out, load->token);
    put_u32(out, load->flags);
    put_bytes(out, load->names.data, load->names.size);
    put_u16(out, CLR_INSTANCE);
    put_u64(out, 0); /* the version of its IL */
}

static void note_compilation(Jit *jit)
{
    if (!runtime_event_is_wanted(EVENT_JITTING_STARTED))
        return;
    const Method *method = jit->method;
    MethodBody body;
    Error err;
    bool has_body =
        method->kind == METHOD_DEFINED && body_read(method_module(method)->image, method->token, &body, &err);
    Text payload = {0};
    put_u64(&payload, (uintptr_t)method);
    put_u64(&payload, (uintptr_t)method_module(method));
    put_u32(&payload, method->token);
    put_u32(&payload, has_body ? body.il.size : 0);
    method_put_names(&payload, method);
    put_u16(&payload, CLR_INSTANCE);
    runtime_event_write(EVENT_JITTING_STARTED, &payload, (EventContext){0});
}

static void note_code(const Jit *jit, const Code *code, UNUSED const struct ImportResult *import)
{
    enum { TIER_SHIFT = 7, TIER_QUICK = 3, TIER_1 = 4, TIER_1_OSR = 5 };
    if (!runtime_event_is_wanted(EVENT_METHOD_LOAD))
        return;
    const Method *method = jit->method;
    uint32_t tier = code->is_osr ? TIER_1_OSR : code->is_optimized ? TIER_1 : TIER_QUICK;
    bool is_generic = method->args || (method->owner && method->owner->args);
    SCOPED_TEXT(names);
    method_put_names(&names, method);
    Text payload = {0};
    put_method_load(&payload,
                    &(MethodLoad){
                        .method = method,
                        .module = method_module(method),
                        .code = code + 1,
                        .code_bytes = code_size(code),
                        .token = method->token,
                        .flags = METHOD_IS_JITTED | tier << TIER_SHIFT | (is_generic ? METHOD_IS_GENERIC : 0) |
                                 (method->kind == METHOD_SYNTHETIC ? METHOD_IS_DYNAMIC : 0),
                        .names = {(const uint8_t *)names.data, (uint32_t)names.length},
                    });
    runtime_event_write(EVENT_METHOD_LOAD, &payload, (EventContext){0});
}

/* ---- Exceptions and contention ---- */

#define EXCEPTION_FIELD(c_type, exception, name) \
    OBJECT_FIELD(c_type, exception, CORELIB_FIELD("System", "Exception", name))

static void note_exception(const Object *exception)
{
    enum { HAS_INNER = 1, IS_CLS_COMPLIANT = 16, MAX_MESSAGE_UNITS = 8 << 10 };
    if (!runtime_event_is_wanted(EVENT_EXCEPTION_THROWN))
        return;
    bool is_exception = object_is_exception(exception);
    const String *message = is_exception ? EXCEPTION_FIELD(String *, exception, "_message") : NULL;
    SCOPED_TEXT(name);
    SCOPED_TEXT(text);
    type_format_name(&name, object_type(exception), NAME_NAMESPACE);
    if (message)
        text_add_utf16(&text, message->chars, MIN(message->length, MAX_MESSAGE_UNITS));
    Text payload = {0};
    put_utf16(&payload, text_string(&name));
    put_utf16(&payload, text_string(&text));
    put_pointer(&payload, 0); /* the stack says where it was thrown */
    put_u32(&payload, is_exception ? EXCEPTION_FIELD(uint32_t, exception, "_HResult") : 0);
    put_u16(&payload, !is_exception ? 0
                                    : IS_CLS_COMPLIANT |
                                          (EXCEPTION_FIELD(Object *, exception, "_innerException") ? HAS_INNER : 0));
    put_u16(&payload, CLR_INSTANCE);
    runtime_event_write(EVENT_EXCEPTION_THROWN, &payload, with_own_stack());
}

enum { CONTENTION_IS_MANAGED = 0 };

static __thread int64_t contention_start_nanoseconds;

static void note_contention(const void *lock, const Object *object, int32_t owner_id)
{
    contention_start_nanoseconds = runtime_event_is_wanted(EVENT_CONTENTION_STOP) ? os_now_nanoseconds() : 0;
    if (!runtime_event_is_wanted(EVENT_CONTENTION_START))
        return;
    Text payload = {0};
    put_u8(&payload, CONTENTION_IS_MANAGED);
    put_u16(&payload, CLR_INSTANCE);
    put_pointer(&payload, (uintptr_t)lock);
    put_pointer(&payload, (uintptr_t)object);
    put_u64(&payload, (uint64_t)thread_os_id(owner_id));
    runtime_event_write(EVENT_CONTENTION_START, &payload, with_own_stack());
}

static void note_end_of_contention(void)
{
    if (!contention_start_nanoseconds)
        return;
    Text payload = {0};
    put_u8(&payload, CONTENTION_IS_MANAGED);
    put_u16(&payload, CLR_INSTANCE);
    put_double(&payload, (double)(os_now_nanoseconds() - contention_start_nanoseconds));
    runtime_event_write(EVENT_CONTENTION_STOP, &payload, (EventContext){0});
}

/* ---- The table ---- */

/* The one event here that tools do not know, and whose fields are therefore described. */
static void put_process_info_metadata(Text *out, const Event *event)
{
    enum { TYPE_CODE_STRING = 18 };
    static const char *const fields[] = {"CommandLine", "OSInformation", "ArchInformation"};
    put_u32(out, event->id);
    put_utf16(out, "ProcessInfo");
    put_u64(out, event->keywords);
    put_u32(out, event->version);
    put_u32(out, event->level);
    put_u32(out, COUNT_OF(fields));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        put_u32(out, TYPE_CODE_STRING);
        put_utf16(out, fields[i]);
    }
}

static void define_events(void)
{
    enum { RUNTIME, RUNDOWN, SAMPLE, PROCESS };
    Provider *providers[] = {provider_new(RUNTIME_PROVIDER, NULL, NULL), provider_new(RUNDOWN_PROVIDER, NULL, NULL),
                             provider_new(SAMPLE_PROVIDER, NULL, NULL), provider_new(PROCESS_PROVIDER, NULL, NULL)};
#define AS_ROW(name, provider, id, version, level, keywords) {keywords, id, provider, version, level},
    static const struct {
        uint64_t keywords;
        uint16_t id;
        uint8_t provider, version, level;
    } rows[] = {RUNTIME_EVENTS(AS_ROW)};
#undef AS_ROW
    for (RuntimeEvent i = 0; i < RUNTIME_EVENT_COUNT; i++) {
        Event event = {
            .id = rows[i].id, .version = rows[i].version, .level = rows[i].level, .keywords = rows[i].keywords};
        SCOPED_TEXT(metadata);
        if (i == EVENT_PROCESS_INFO)
            put_process_info_metadata(&metadata, &event);
        event.metadata = (Bytes){(const uint8_t *)metadata.data, (uint32_t)metadata.length};
        __atomic_store_n(&runtime_events[i], provider_add_event(providers[rows[i].provider], &event), __ATOMIC_RELEASE);
    }

    static Subscriber subscriber = {.module_loaded = note_module,
                                    .compilation_started = note_compilation,
                                    .code_emitted = note_code,
                                    .exception_thrown = note_exception,
                                    .contention_started = note_contention,
                                    .contention_finished = note_end_of_contention};
    events_subscribe(&subscriber);
    gc_events_subscribe();
}

void runtime_events_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, define_events);
}
