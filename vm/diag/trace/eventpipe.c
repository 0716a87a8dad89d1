#include "vm/diag/trace/eventpipe.h"

#include <stdlib.h>
#include <unistd.h>

#include "vm/base/lock.h"
#include "vm/diag/trace/methods.h"
#include "vm/runtime/thread_record.h"

enum { CHUNK_BYTES = 128 << 10 };

struct Provider {
    char *name;
    ProviderCallback *callback;
    void *context;
    Event *events;
    bool is_deleted;
    _Atomic uint32_t calls_running; /* a futex */
    Provider *next;
};

typedef struct Chunk {
    struct Chunk *next;
    uint32_t used_bytes;
    _Alignas(8) uint8_t data[CHUNK_BYTES];
} Chunk;

/* Sessions lie in a table for good, so that waking one that has gone is harmless. */
struct Session {
    uint64_t id; /* 0 while the slot is free */
    SessionConfig config;
    int64_t start_nanoseconds, latest_nanoseconds;
    uint32_t sequence;
    Chunk *first, *last;
    uint64_t chunk_count;
    _Atomic uint32_t has_news; /* a futex */
    bool wakes_eagerly;
    Chunk *reading; /* the consumer's own */
    uint32_t read_bytes;
};

static struct {
    Lock lock;
    Provider *providers, *deleted;
    uint32_t calls_waiting, last_metadata_id;
    uint64_t last_id;
    uint32_t open, running, with_stacks; /* a bit for each session */
    _Atomic bool is_abandoned;
    Session sessions[MAX_SESSIONS];
} tracing = {.lock = LOCK_INIT(RANK_TRACE)};

__thread Guid event_activity;

#define FOR_EACH_SESSION(session, mask)                      \
    for (uint32_t left_ = (mask); left_; left_ &= left_ - 1) \
        for (Session *session = &tracing.sessions[__builtin_ctz(left_)]; session; session = NULL)

static uint32_t bit_of(const Session *session)
{
    return 1u << (session - tracing.sessions);
}

/* ---- Which session wants what ---- */

const Selection *session_config_find(const SessionConfig *config, const char *provider)
{
    for (uint32_t i = 0; i < config->selections.count; i++) {
        const Selection *selection = &config->selections.items[i];
        if (string_equals(selection->name, provider) || string_equals(selection->name, "*"))
            return selection;
    }
    return NULL;
}

static bool selects(const Selection *selection, const Event *event)
{
    if (!selection || (event->keywords && !(event->keywords & selection->keywords)) || event->level > selection->level)
        return false;
    for (uint32_t i = 0; i < selection->id_count; i++)
        if (selection->ids[i] == event->id)
            return selection->lists_wanted;
    return !selection->lists_wanted;
}

static void update_event(Event *event)
{
    uint32_t sessions = 0;
    FOR_EACH_SESSION (session, tracing.running)
        if (selects(session_config_find(&session->config, event->provider->name), event))
            sessions |= bit_of(session);
    event->sessions = sessions;
    event->described &= sessions;
}

/* ---- Telling providers. The calls are listed under the lock, and made outside it. ---- */

typedef struct {
    Provider *provider;
    uint64_t session; /* 0 for one that has stopped */
    const char *arguments;
} Call;

typedef struct {
    Arena arena;
    VECTOR(Call) calls;
} CallList;

static __thread const Provider *provider_being_called;

static void plan_call(CallList *list, Provider *provider, const Session *session)
{
    const Selection *selection = session_config_find(&session->config, provider->name);
    if (!selection || !provider->callback)
        return;
    bool starts = tracing.running & bit_of(session);
    const char *arguments = starts ? selection->arguments : "";
    size_t size_bytes = strlen(arguments) + 1;
    tracing.calls_waiting++;
    VECTOR_PUSH(&list->arena, list->calls,
                (Call){provider, starts ? session->id : 0,
                       memcpy(arena_alloc(&list->arena, size_bytes), arguments, size_bytes)});
}

static void split_arguments(Text *pairs, const char *arguments)
{
    bool is_quoted = false;
    for (const char *next = arguments; *next; next++) {
        if (*next == '"')
            is_quoted = !is_quoted;
        else
            put_u8(pairs, !is_quoted && (*next == '=' || *next == ';') ? 0 : (uint8_t)*next);
    }
}

/* A thread may be writing a deleted provider's event for as long as there is a session. */
static void free_deleted_providers(void)
{
    for (Provider *provider; !tracing.open && !tracing.calls_waiting && (provider = tracing.deleted);) {
        tracing.deleted = provider->next;
        for (Event *event; (event = provider->events); free(event))
            provider->events = event->next;
        free(provider->name);
        free(provider);
    }
}

static void make_call(const Call *call)
{
    Provider *provider = call->provider;
    uint64_t keywords = 0;
    uint32_t level = 0;
    bool is_enabled = false;
    lock_acquire(&tracing.lock);
    FOR_EACH_SESSION (session, tracing.running) {
        const Selection *selection = session_config_find(&session->config, provider->name);
        keywords |= selection ? selection->keywords : 0;
        level = MAX(level, selection ? selection->level : 0);
        is_enabled |= selection != NULL;
    }
    bool is_deleted = provider->is_deleted;
    provider->calls_running++;
    lock_release(&tracing.lock);

    if (!is_deleted) {
        SCOPED_TEXT(pairs);
        split_arguments(&pairs, call->arguments);
        ProviderArguments arguments = {(uintptr_t)pairs.data, (uint32_t)pairs.length + 1, 0};
        const Provider *outer = provider_being_called;
        provider_being_called = provider;
        provider->callback(call->session ? &call->session : NULL, is_enabled, (uint8_t)MIN(level, UINT8_MAX), keywords,
                           0, pairs.length ? &arguments : NULL, provider->context);
        provider_being_called = outer;
    }

    lock_acquire(&tracing.lock);
    provider->calls_running--;
    os_futex_wake(&provider->calls_running, INT32_MAX);
    tracing.calls_waiting--;
    free_deleted_providers();
    lock_release(&tracing.lock);
}

/* A callback is an entry point for native code. */
static void make_calls(CallList *list)
{
    bool leaves_managed = list->calls.count && thread_is_managed();
    if (leaves_managed)
        thread_enter_native();
    for (uint32_t i = 0; i < list->calls.count; i++)
        make_call(&list->calls.items[i]);
    if (leaves_managed)
        thread_enter_managed();
    arena_free(&list->arena);
}

/* ---- Providers ---- */

Provider *provider_new(const char *name, ProviderCallback *callback, void *context)
{
    Provider *provider = checked_malloc(sizeof *provider);
    *provider = (Provider){.name = checked_strdup(name), .callback = callback, .context = context};
    CallList list = {0};
    lock_acquire(&tracing.lock);
    provider->next = tracing.providers;
    tracing.providers = provider;
    FOR_EACH_SESSION (session, tracing.running)
        plan_call(&list, provider, session);
    lock_release(&tracing.lock);
    make_calls(&list);
    return provider;
}

void provider_delete(Provider *provider)
{
    thread_enter_native();
    lock_acquire(&tracing.lock);
    provider->is_deleted = true;
    for (uint32_t count; (count = provider->calls_running) > (provider == provider_being_called);) {
        lock_release(&tracing.lock);
        os_futex_wait(&provider->calls_running, count, -1);
        lock_acquire(&tracing.lock);
    }
    Provider **link = &tracing.providers;
    while (*link != provider)
        link = &(*link)->next;
    *link = provider->next;
    for (Event *event = provider->events; event; event = event->next)
        event->sessions = 0;
    provider->next = tracing.deleted;
    tracing.deleted = provider;
    free_deleted_providers();
    lock_release(&tracing.lock);
    thread_enter_managed();
}

Event *provider_add_event(Provider *provider, const Event *event)
{
    Event *copy = checked_malloc(sizeof *copy + event->metadata.size);
    *copy = (Event){.id = event->id,
                    .version = event->version,
                    .level = event->level,
                    .keywords = event->keywords,
                    .provider = provider,
                    .metadata = {(const uint8_t *)(copy + 1), event->metadata.size}};
    if (event->metadata.size)
        memcpy(copy + 1, event->metadata.data, event->metadata.size);
    lock_acquire(&tracing.lock);
    copy->metadata_id = ++tracing.last_metadata_id;
    copy->next = provider->events;
    provider->events = copy;
    update_event(copy);
    lock_release(&tracing.lock);
    return copy;
}

/* ---- Writing ---- */

static void wake(Session *session)
{
    if (!atomic_exchange(&session->has_news, true))
        os_futex_wake(&session->has_news, 1);
}

/* NULL if the buffer is full. */
static Record *reserve_record(Session *session, uint32_t frame_count, size_t payload_bytes)
{
    size_t size_bytes = align_up(sizeof(Record) + frame_count * sizeof(uintptr_t) + payload_bytes, 8);
    if (!session->last || size_bytes > CHUNK_BYTES - session->last->used_bytes) {
        bool has_room = size_bytes <= CHUNK_BYTES && session->chunk_count * CHUNK_BYTES < session->config.buffer_bytes;
        Chunk *chunk = has_room ? malloc(sizeof *chunk) : NULL;
        if (!chunk)
            return NULL;
        chunk->next = NULL;
        chunk->used_bytes = 0;
        *(session->last ? &session->last->next : &session->first) = chunk;
        session->last = chunk;
        session->chunk_count++;
    }
    if (session->wakes_eagerly || session->chunk_count > 1)
        wake(session);
    Record *record = (Record *)(session->last->data + session->last->used_bytes);
    session->last->used_bytes += (uint32_t)size_bytes;
    *record = (Record){
        .size_bytes = (uint32_t)size_bytes, .frame_count = frame_count, .payload_bytes = (uint32_t)payload_bytes};
    return record;
}

void event_add_metadata(Text *out, const Event *event)
{
    put_u32(out, event->metadata_id);
    put_utf16(out, event->provider->name);
    if (event->metadata.size) {
        put_bytes(out, event->metadata.data, event->metadata.size);
        return;
    }
    put_u32(out, event->id);
    put_utf16(out, "");
    put_u64(out, event->keywords);
    put_u32(out, event->version);
    put_u32(out, event->level);
    put_u32(out, 0); /* fields */
}

/* A stream describes the runtime's events at its start. */
static bool describe(Session *session, Event *event)
{
    if (event->described & bit_of(session) || !event->provider->callback)
        return true;
    SCOPED_TEXT(metadata);
    event_add_metadata(&metadata, event);
    Record *record = reserve_record(session, 0, metadata.length);
    if (record) {
        memcpy(record_frames(record), metadata.data, metadata.length);
        event->described |= bit_of(session);
    }
    return record;
}

static uint32_t own_thread_id(void)
{
    return (uint32_t)(current_thread ? current_thread->record->os_id : gettid());
}

void event_write(Event *event, const EventPart *parts, uint32_t part_count, EventContext context)
{
    KEEP_ERRNO;
    uint64_t payload_bytes = 0;
    for (uint32_t i = 0; i < part_count; i++)
        payload_bytes += parts[i].size_bytes;
    uintptr_t frames[MAX_TRACED_FRAMES];
    bool has_stack = context.stack_of && event->sessions & LOAD_RELAXED(tracing.with_stacks);
    uint32_t frame_count = has_stack ? methods_of_stack(context.stack_of, frames) : 0;
    uint32_t thread_id = context.stack_of ? (uint32_t)context.stack_of->record->os_id : own_thread_id();
    int64_t nanoseconds = context.nanoseconds ? context.nanoseconds : os_now_nanoseconds();

    lock_acquire(&tracing.lock);
    FOR_EACH_SESSION (session, tracing.is_abandoned ? 0 : event->sessions) {
        session->sequence++;
        uint32_t count = session->config.wants_stacks ? frame_count : 0;
        bool fits = payload_bytes <= MAX_EVENT_BYTES && describe(session, event);
        Record *record = fits ? reserve_record(session, count, (size_t)payload_bytes) : NULL;
        if (!record)
            continue;
        record->metadata_id = event->metadata_id;
        record->event_id = event->id;
        record->thread_id = thread_id;
        record->sequence = session->sequence;
        record->nanoseconds = session->latest_nanoseconds = MAX(nanoseconds, session->latest_nanoseconds);
        record->provider = event->provider;
        record->activity = context.activity ? *context.activity : event_activity;
        record->related_activity = context.related_activity ? *context.related_activity : (Guid){0};
        uint8_t *next = mempcpy(record_frames(record), frames, count * sizeof *frames);
        for (uint32_t i = 0; i < part_count; i++)
            if (parts[i].size_bytes)
                next = mempcpy(next, (const void *)(uintptr_t)parts[i].address, parts[i].size_bytes);
    }
    lock_release(&tracing.lock);
}

/* ---- Sessions ---- */

static void set_running(Session *session, bool is_running, CallList *list)
{
    STORE_RELAXED(tracing.running, (tracing.running & ~bit_of(session)) | (is_running ? bit_of(session) : 0));
    bool wants_stacks = is_running && session->config.wants_stacks;
    STORE_RELAXED(tracing.with_stacks, (tracing.with_stacks & ~bit_of(session)) | (wants_stacks ? bit_of(session) : 0));
    for (Provider *provider = tracing.providers; provider; provider = provider->next) {
        for (Event *event = provider->events; event; event = event->next)
            update_event(event);
        plan_call(list, provider, session);
    }
}

Session *session_open(SessionConfig *config)
{
    CallList list = {0};
    lock_acquire(&tracing.lock);
    Session *session = ~tracing.open ? &tracing.sessions[__builtin_ctz(~tracing.open)] : NULL;
    if (session) {
        int64_t now = os_now_nanoseconds();
        *session =
            (Session){.id = ++tracing.last_id, .config = *config, .start_nanoseconds = now, .latest_nanoseconds = now};
        tracing.open |= bit_of(session);
        set_running(session, true, &list);
    }
    lock_release(&tracing.lock);
    if (!session)
        arena_free(&config->arena);
    make_calls(&list);
    return session;
}

static Session *find_among(uint32_t sessions, uint64_t id)
{
    FOR_EACH_SESSION (session, sessions)
        if (session->id == id)
            return session;
    return NULL;
}

bool session_stop(uint64_t id)
{
    CallList list = {0};
    lock_acquire(&tracing.lock);
    Session *session = find_among(tracing.running, id);
    if (session && !tracing.is_abandoned) {
        set_running(session, false, &list);
        wake(session);
    }
    lock_release(&tracing.lock);
    make_calls(&list);
    return session;
}

void sessions_abandon(void)
{
    tracing.is_abandoned = true;
    FOR_EACH_SESSION (session, LOAD_RELAXED(tracing.running))
        wake(session);
}

void session_close(Session *session)
{
    while (session_next(session))
        continue;
    lock_acquire(&tracing.lock);
    if (!(tracing.running & bit_of(session))) { /* an abandoned one stays, for the moment that the process has left */
        arena_free(&session->config.arena);
        tracing.open &= ~bit_of(session);
        free_deleted_providers();
    }
    lock_release(&tracing.lock);
}

Session *session_find(uint64_t id)
{
    lock_acquire(&tracing.lock);
    Session *session = find_among(tracing.open, id);
    lock_release(&tracing.lock);
    return session;
}

uint64_t session_id(const Session *session)
{
    return session->id;
}

const SessionConfig *session_config(const Session *session)
{
    return &session->config;
}

int64_t session_start_nanoseconds(const Session *session)
{
    return session->start_nanoseconds;
}

bool session_is_stopped(const Session *session)
{
    return tracing.is_abandoned || !(LOAD_RELAXED(tracing.running) & bit_of(session));
}

uint32_t session_last_sequence(const Session *session)
{
    lock_acquire(&tracing.lock);
    uint32_t sequence = session->sequence;
    lock_release(&tracing.lock);
    return sequence;
}

const Record *session_next(Session *session)
{
    if (!session->reading || session->read_bytes == session->reading->used_bytes) {
        free(session->reading);
        lock_acquire(&tracing.lock);
        session->reading = session->first;
        if (session->first) {
            session->first = session->first->next;
            session->last = session->first ? session->last : NULL;
            session->chunk_count--;
        }
        lock_release(&tracing.lock);
        session->read_bytes = 0;
    }
    if (!session->reading)
        return NULL;
    const Record *record = (const Record *)(session->reading->data + session->read_bytes);
    session->read_bytes += record->size_bytes;
    return record;
}

void session_await(Session *session, int64_t timeout_nanoseconds, bool eagerly)
{
    lock_acquire(&tracing.lock);
    session->wakes_eagerly = eagerly;
    bool is_due = eagerly && session->first;
    lock_release(&tracing.lock);
    if (!is_due && !session_is_stopped(session))
        os_futex_wait(&session->has_news, false, timeout_nanoseconds);
    session->has_news = false;
}

void session_wake(uint64_t id)
{
    Session *session = session_find(id);
    if (session)
        wake(session);
}
