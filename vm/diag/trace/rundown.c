#include "vm/diag/trace/rundown.h"

#include "vm/binder/assembly.h"
#include "vm/diag/port/process.h"
#include "vm/diag/trace/methods.h"
#include "vm/diag/trace/runtime_events.h"
#include "vm/runtime/world.h"

/* Empties `payload`. */
static void add(Nettrace *out, RuntimeEvent event, Text *payload)
{
    if (payload->length <= MAX_EVENT_BYTES)
        nettrace_add_event(out, runtime_events[event], payload);
    text_free(payload);
}

void rundown_write_process(Nettrace *out)
{
    SCOPED_TEXT(command_line);
    process_add_command_line(&command_line);
    Text payload = {0};
    put_utf16(&payload, text_string(&command_line));
    put_utf16(&payload, "Linux");
    put_utf16(&payload, process_architecture());
    add(out, EVENT_PROCESS_INFO, &payload);
}

static void write_runtime(Nettrace *out)
{
    enum { SKU_CORECLR = 2 };
    uint16_t version[4] = {0};
    process_library_version(version);
    Text payload = {0};
    put_u16(&payload, CLR_INSTANCE);
    put_u16(&payload, SKU_CORECLR);
    put_bytes(&payload, version, sizeof version); /* the library's */
    put_bytes(&payload, version, sizeof version); /* the runtime's */
    put_u32(&payload, 0);                         /* the flags, mode, command line and COM class that started it */
    put_u8(&payload, 0);
    put_utf16(&payload, "");
    put_bytes(&payload, &(Guid){0}, sizeof(Guid));
    put_utf16(&payload, "clivm");
    add(out, EVENT_RUNDOWN_RUNTIME, &payload);
}

static void write_methods(Nettrace *out)
{
    for (const TracedMethod *traced = methods_newest(); traced; traced = traced->older) {
        Text payload = {0};
        put_method_load(&payload,
                        &(MethodLoad){.method = traced->method,
                                      .module = traced->module,
                                      .code = traced,
                                      .code_bytes = METHOD_RANGE_BYTES,
                                      .token = traced->token,
                                      .flags = METHOD_IS_JITTED | (traced->is_dynamic ? METHOD_IS_DYNAMIC : 0),
                                      .names = traced->names});
        add(out, EVENT_RUNDOWN_METHOD, &payload);
    }
}

/* No module is unloaded while the world is stopped, but the reader may be slow, so nothing is sent meanwhile. */
static void write_modules(Nettrace *out)
{
    static const struct {
        RuntimeEvent event;
        void (*put)(Text *out, const Module *module);
    } kinds[] = {{EVENT_RUNDOWN_MODULE, put_module_load},
                 {EVENT_RUNDOWN_DOMAIN_MODULE, put_domain_module_load},
                 {EVENT_RUNDOWN_ASSEMBLY, put_assembly_load}};
    enum { KIND_COUNT = COUNT_OF(kinds) };
    SCOPED_ARENA(arena);
    uint32_t count;
    world_stop();
    Module **modules = assembly_list(&arena, &count);
    Text *payloads = ARENA_ARRAY(&arena, Text, count * KIND_COUNT);
    for (uint32_t i = 0; i < count * KIND_COUNT; i++)
        kinds[i % KIND_COUNT].put(&payloads[i], modules[i / KIND_COUNT]);
    world_start();
    for (uint32_t i = 0; i < count * KIND_COUNT; i++)
        add(out, kinds[i % KIND_COUNT].event, &payloads[i]);
}

static void write_bare(Nettrace *out, RuntimeEvent event)
{
    Text payload = {0};
    put_u16(&payload, CLR_INSTANCE);
    add(out, event, &payload);
}

void rundown_write(Nettrace *out, uint64_t keywords)
{
    if (!keywords)
        return;
    out->latest_nanoseconds = os_now_nanoseconds();
    write_runtime(out);
    write_bare(out, EVENT_RUNDOWN_BEGIN);
    if (keywords & runtime_events[EVENT_RUNDOWN_METHOD]->keywords)
        write_methods(out);
    if (keywords & runtime_events[EVENT_RUNDOWN_MODULE]->keywords)
        write_modules(out);
    write_bare(out, EVENT_RUNDOWN_COMPLETE);
}
