#include "vm/diag/trace/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gc/control.h"
#include "gc/stats.h"
#include "vm/base/path.h"
#include "vm/base/variables.h"
#include "vm/diag/port/port.h"
#include "vm/diag/trace/default_sources.h"
#include "vm/diag/trace/heap_dump.h"
#include "vm/diag/trace/methods.h"
#include "vm/diag/trace/rundown.h"
#include "vm/diag/trace/runtime_events.h"
#include "vm/diag/trace/sampler.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/thread_record.h"

enum {
    FLUSH_NANOSECONDS = 100 * 1000 * 1000,
    FINISH_MILLISECONDS = 3000,
    DEFAULT_BUFFER_MEGABYTES = 256,
    BUFFER_SHARE_OF_MEMORY = 16, /* tools ask for hundreds of megabytes, whatever the device has */
};

#define DEFAULT_RUNDOWN_KEYWORDS UINT64_C(0x80020139)
#define DEFAULT_RUNTIME_KEYWORDS UINT64_C(0x4C14FCCBD)

typedef struct {
    Session *session;
    int file;
    uint64_t rundown_keywords;
} Stream;

static _Atomic uint32_t stream_count; /* a futex */
static _Atomic pid_t writing_process; /* a forked child has none of the threads */

/* ---- A stream's life ---- */

/* Other sessions run no managed code but providers' callbacks, so that a program that hangs can still be traced. */
static bool wants_default_sources(const SessionConfig *config)
{
    return session_config_find(config, "System.Runtime") || session_config_find(config, "System.Diagnostics.Metrics");
}

/* In managed mode, or on an unknown thread, which a provider's callback may leave attached. */
static bool open_stream(Stream *stream, SessionConfig *config, uint32_t buffer_megabytes)
{
    bool was_managed = thread_is_managed();
    config->buffer_bytes = MIN((uint64_t)buffer_megabytes << 20, gc_available_bytes() / BUFFER_SHARE_OF_MEMORY);
    runtime_events_start();
    methods_hold();
    stream->session = session_open(config);
    if (!stream->session) {
        methods_release();
        return false;
    }
    if (!atomic_exchange(&writing_process, getpid()))
        (void)atexit(streams_finish);
    stream_count++;
    if (wants_default_sources(config)) {
        thread_attach();
        thread_enter_managed();
        default_sources_make();
        exception_take();
        if (!was_managed)
            thread_enter_native();
    }
    return true;
}

static void close_stream(const Stream *stream)
{
    session_stop(session_id(stream->session));
    thread_detach();
    session_close(stream->session);
    methods_release();
    stream_count--;
    os_futex_wake(&stream_count, INT32_MAX);
}

static bool wants_heap_dump(const SessionConfig *config)
{
    const uint64_t both = KEYWORD_HEAP_COLLECT | KEYWORD_HEAP_DUMP;
    const Selection *runtime = session_config_find(config, RUNTIME_PROVIDER);
    return runtime && (runtime->keywords & both) == both && runtime->level >= LEVEL_INFORMATIONAL;
}

/* A dump holds only what is reachable, and so needs no collection. */
static void answer_heap_keywords(const Session *session, Nettrace *out)
{
    const Selection *runtime = session_config_find(session_config(session), RUNTIME_PROVIDER);
    if (!runtime || !(runtime->keywords & KEYWORD_HEAP_COLLECT))
        return;
    if (wants_heap_dump(session_config(session))) {
        heap_dump_write(out);
        return;
    }
    thread_attach();
    thread_enter_managed();
    gc_collect_with(GC_MAX_GENERATION, 0);
    thread_detach();
}

static bool has_hung_up(int file)
{
    struct pollfd state = {.fd = file};
    return poll(&state, 1, 0) > 0 && state.revents & (POLLHUP | POLLERR | POLLNVAL);
}

/* Returns when the session has been stopped, or the reader has gone. On an unknown thread. */
static bool write_stream(const Stream *stream)
{
    Session *session = stream->session;
    Nettrace out;
    nettrace_begin(&out, stream->file, session_start_nanoseconds(session));
    rundown_write_process(&out);
    answer_heap_keywords(session, &out);
    for (bool is_last = false; !is_last;) {
        is_last = session_is_stopped(session);
        for (const Record *record; !out.has_failed && (record = session_next(session));)
            nettrace_add_record(&out, record);
        out.has_failed |= has_hung_up(stream->file);
        is_last |= !nettrace_flush(&out);
        if (!is_last)
            session_await(session, FLUSH_NANOSECONDS, false);
    }
    nettrace_end_records(&out, session_last_sequence(session));
    if (!out.has_failed)
        rundown_write(&out, stream->rundown_keywords);
    return nettrace_end(&out);
}

void streams_finish(void)
{
    if (!stream_count || writing_process != getpid())
        return;
    sessions_abandon();
    Deadline deadline = deadline_after(FINISH_MILLISECONDS);
    for (uint32_t count; (count = stream_count) && os_now_nanoseconds() < deadline;)
        os_futex_wait(&stream_count, count, MAX(deadline - os_now_nanoseconds(), 0));
}

/* ---- Through the port ---- */

static void read_selection(Reader *in, PortCode code, SessionConfig *config)
{
    Selection selection = {.keywords = read_u64(in)};
    selection.level = read_u32(in);
    selection.name = read_counted_utf16(in, &config->arena);
    selection.arguments = read_counted_utf16(in, &config->arena);
    if (code >= COMMAND_COLLECT_TRACING_5) {
        selection.lists_wanted = read_u8(in);
        selection.id_count = read_u32(in);
        in->overrun |= selection.id_count > reader_left(in) / sizeof(uint32_t);
        uint32_t *ids = ARENA_ARRAY(&config->arena, uint32_t, in->overrun ? 0 : selection.id_count);
        for (uint32_t i = 0; i < selection.id_count && !in->overrun; i++)
            ids[i] = read_u32(in);
        selection.ids = ids;
    }
    in->overrun |= !*selection.name;
    VECTOR_PUSH(&config->arena, config->selections, selection);
}

/* Each later command adds a field to the one before. Returns 0, or the HRESULT to refuse it with. */
static uint32_t read_request(PortRequest *request, SessionConfig *config, uint32_t *buffer_megabytes, Stream *stream)
{
    enum { STREAMING_SESSION = 0, NETTRACE_FORMAT = 1 };
    Reader *in = &request->payload;
    PortCode code = request->code;
    if (code >= COMMAND_COLLECT_TRACING_5 && read_u32(in) != STREAMING_SESSION)
        return PORT_NOT_SUPPORTED;
    *buffer_megabytes = read_u32(in);
    uint32_t format = read_u32(in);
    if (code >= COMMAND_COLLECT_TRACING_4)
        stream->rundown_keywords = read_u64(in);
    else
        stream->rundown_keywords = code == COMMAND_COLLECT_TRACING || read_u8(in) ? DEFAULT_RUNDOWN_KEYWORDS : 0;
    config->wants_stacks = code < COMMAND_COLLECT_TRACING_3 || read_u8(in);
    for (uint32_t count = read_u32(in); count > 0 && !in->overrun; count--)
        read_selection(in, code, config);
    bool is_lossless = code >= COMMAND_COLLECT_TRACING_6 && read_u32(in);
    if (in->overrun || *buffer_megabytes == 0 || config->selections.count == 0)
        return PORT_BAD_ENCODING;
    /* The program never waits for a tool, so only a dump of the heap is sure to lose nothing. */
    return format == NETTRACE_FORMAT && (!is_lossless || wants_heap_dump(config)) ? 0 : PORT_NOT_SUPPORTED;
}

/* The reply comes once the providers know, so that a client misses no event after it. */
static void collect_tracing(PortRequest *request)
{
    SessionConfig config = {0};
    Stream stream = {.file = request->socket};
    uint32_t buffer_megabytes, fault = read_request(request, &config, &buffer_megabytes, &stream);
    if (fault)
        arena_free(&config.arena);
    if (fault || !open_stream(&stream, &config, buffer_megabytes)) {
        port_refuse(request, fault ? fault : PORT_FAILED, NULL);
        return;
    }
    thread_detach();
    sampler_start();
    if (port_reply(request, &(uint64_t){session_id(stream.session)}, sizeof(uint64_t)))
        write_stream(&stream);
    close_stream(&stream);
}

static void stop_tracing(PortRequest *request)
{
    uint64_t id = read_u64(&request->payload);
    if (request->payload.overrun) {
        port_refuse(request, PORT_BAD_ENCODING, NULL);
        return;
    }
    session_stop(id);
    port_reply(request, &id, sizeof id);
}

/* clang-format off */
PORT_COMMANDS(tracing,
    {COMMAND_COLLECT_TRACING, collect_tracing},
    {COMMAND_COLLECT_TRACING_2, collect_tracing},
    {COMMAND_COLLECT_TRACING_3, collect_tracing},
    {COMMAND_COLLECT_TRACING_4, collect_tracing},
    {COMMAND_COLLECT_TRACING_5, collect_tracing},
    {COMMAND_COLLECT_TRACING_6, collect_tracing},
    {COMMAND_STOP_TRACING, stop_tracing});
/* clang-format on */

/* ---- To a file ---- */

static void select_provider(SessionConfig *config, const char *name, uint64_t keywords, uint32_t level,
                            const char *arguments)
{
    VECTOR_PUSH(&config->arena, config->selections,
                (Selection){.name = name, .keywords = keywords, .level = level, .arguments = arguments});
}

/* NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]], with commas between. */
static void read_configured_providers(SessionConfig *config)
{
    const char *configured = runtime_variable("EventPipeConfig");
    if (!configured) {
        select_provider(config, RUNTIME_PROVIDER, DEFAULT_RUNTIME_KEYWORDS, LEVEL_VERBOSE, "");
        select_provider(config, SAMPLE_PROVIDER, 0, LEVEL_VERBOSE, "");
        return;
    }
    char *list = arena_string(&config->arena, configured);
    for (char *entry; (entry = strsep(&list, ","));) {
        const char *name = strsep(&entry, ":"), *keywords = strsep(&entry, ":"), *level = strsep(&entry, ":");
        select_provider(config, name + strspn(name, " "),
                        keywords && *keywords ? strtoull(keywords, NULL, 16) : UINT64_MAX,
                        level && *level ? (uint32_t)strtoul(level, NULL, 10) : LEVEL_VERBOSE, entry ? entry : "");
    }
}

static void add_output_path(Text *path)
{
    static const char placeholder[] = "{pid}";
    const char *rest = runtime_variable("EventPipeOutputPath");
    rest = rest ? rest : "trace.nettrace";
    for (const char *found; (found = strstr(rest, placeholder)); rest = found + strlen(placeholder))
        text_format(path, "%.*s%d", (int)(found - rest), rest, (int)getpid());
    text_add(path, rest);
}

static void *write_file(void *argument)
{
    Stream *stream = argument;
    pthread_setname_np(pthread_self(), "clivm trace");
    sampler_start();
    if (!write_stream(stream))
        print_error("the trace could not be written; make room for DOTNET_EventPipeOutputPath");
    close(stream->file);
    close_stream(stream);
    return NULL;
}

void streams_start(void)
{
    static Stream stream;
    if (!runtime_variable_number("EnableEventPipe", 0))
        return;
    SCOPED_TEXT(path);
    add_output_path(&path);
    stream.file = descriptor_above_streams(open(text_string(&path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (stream.file < 0) {
        print_error("%s: %s; give DOTNET_EventPipeOutputPath a file that can be written", text_string(&path),
                    strerror(errno));
        return;
    }
    stream.rundown_keywords = runtime_variable_number("EventPipeRundown", 1) ? DEFAULT_RUNDOWN_KEYWORDS : 0;
    SessionConfig config = {.wants_stacks = runtime_variable_number("EventPipeEnableStackwalk", 1)};
    read_configured_providers(&config);
    uint32_t megabytes = (uint32_t)runtime_variable_number("EventPipeCircularMB", 0);
    if (!open_stream(&stream, &config, megabytes ? megabytes : DEFAULT_BUFFER_MEGABYTES) ||
        !thread_spawn(write_file, &stream, 0))
        print_error("%s: the trace cannot start; raise the limit on threads", text_string(&path));
}
