/* vm/diag/trace/eventpipe.h - EventPipe: providers define and write events, and sessions collect those that they want.
 *
 * A session has a buffer of bounded size and one consumer, which writes a stream (stream.c) or feeds the process's own
 * EventListeners. A writer of events never waits for the consumer: where the buffer is full, the event is dropped, and
 * leaves a gap in the sequence numbers.
 *
 * Invariant: a buffer's records are in the order of their times, and refer to no provider's memory.
 * Threads: any, in either mode. Writing takes only RANK_TRACE, unless it records a stack. A function that "calls
 *   providers" may run managed code, and may leave an unknown thread attached. */
#pragma once

#include "vm/diag/port/wire.h"

enum { MAX_SESSIONS = 32, MAX_EVENT_BYTES = 63 << 10 };
enum { LEVEL_ERROR = 2, LEVEL_INFORMATIONAL = 4, LEVEL_VERBOSE = 5 };

typedef struct Provider Provider;
typedef struct Session Session;

/* ---- Providers ---- */

typedef struct Event {
    _Atomic uint32_t sessions; /* a bit for each that wants it */
    uint32_t described;        /* a bit for each that has had its metadata */
    uint32_t id, version, level;
    uint32_t metadata_id; /* what a stream calls it */
    uint64_t keywords;
    Provider *provider;
    Bytes metadata; /* as the class library encodes it; empty for the runtime's events, which tools know by id */
    struct Event *next;
} Event;

typedef struct {
    uint64_t address; /* of "key\0value\0..." in UTF-8 */
    uint32_t size_bytes, type;
} ProviderArguments;

/* Tells the class library what the sessions want of a provider. `session` is NULL when one has ended. */
typedef void ProviderCallback(const uint64_t *session, int32_t is_enabled, uint8_t level, uint64_t any_keywords,
                              uint64_t all_keywords, const ProviderArguments *arguments, void *context);

Provider *provider_new(const char *name, ProviderCallback *callback, void *context); /* calls providers */
void provider_delete(Provider *provider); /* no callback runs once it has returned */

/* Copies `event`, of which the id, version, level, keywords and metadata count. */
Event *provider_add_event(Provider *provider, const Event *event);

static inline bool event_is_wanted(const Event *event)
{
    return event && atomic_load_explicit(&event->sessions, memory_order_relaxed);
}

/* A part of a payload: the class library's EventData. */
typedef struct {
    uint64_t address;
    uint32_t size_bytes, reserved;
} EventPart;

struct Thread;

/* All zeros is an event of the calling thread, now, in its current activity, and without a stack. */
typedef struct {
    struct Thread *stack_of; /* the caller, in managed mode, or a thread that is stopped; it is then that thread's */
    int64_t nanoseconds;
    const Guid *activity, *related_activity;
} EventContext;

void event_write(Event *event, const EventPart *parts, uint32_t part_count, EventContext context);

/* The payload of the record that describes the event in a stream. */
void event_add_metadata(Text *out, const Event *event);

extern __thread Guid event_activity;

/* ---- Sessions ---- */

typedef struct {
    const char *name;      /* of providers; "*" for all */
    const char *arguments; /* key=value;key="quoted value"; may be empty */
    uint64_t keywords;
    uint32_t level;
    bool lists_wanted; /* `ids` are the only events wanted; otherwise those that are not */
    uint32_t id_count;
    const uint32_t *ids;
} Selection;

typedef struct {
    Arena arena; /* of the selections */
    VECTOR(Selection) selections;
    uint64_t buffer_bytes;
    bool wants_stacks;
} SessionConfig;

/* The first selection that covers providers of that name, or NULL. */
const Selection *session_config_find(const SessionConfig *config, const char *provider);

/* Takes over the configuration. NULL if there are too many sessions. Calls providers. */
Session *session_open(SessionConfig *config);
/* No more events are added. False if there is no such session. Calls providers. */
bool session_stop(uint64_t id);
/* The same for every session, without telling the providers. Safe in a signal handler. */
void sessions_abandon(void);
/* By the consumer, once it has stopped the session. */
void session_close(Session *session);

Session *session_find(uint64_t id); /* for its consumer */
uint64_t session_id(const Session *session);
const SessionConfig *session_config(const Session *session);
int64_t session_start_nanoseconds(const Session *session);
bool session_is_stopped(const Session *session);
uint32_t session_last_sequence(const Session *session); /* of an event that it has kept or dropped */

typedef struct {
    uint32_t size_bytes;  /* with what follows it */
    uint32_t metadata_id; /* 0 where the payload is itself the metadata of an event */
    uint32_t event_id, thread_id, sequence;
    uint32_t frame_count, payload_bytes;
    int64_t nanoseconds;
    const void *provider; /* only to compare */
    Guid activity, related_activity;
} Record;

/* The frames follow the record, innermost first, and the payload follows those. */
static inline uintptr_t *record_frames(const Record *record)
{
    return (uintptr_t *)(record + 1);
}

static inline const uint8_t *record_payload(const Record *record)
{
    return (const uint8_t *)(record_frames(record) + record->frame_count);
}

/* The oldest record, which lasts until the next call; NULL if there is none. */
const Record *session_next(Session *session);

/* Sleeps until a good many records wait, or one if `eagerly`, or the session is woken or stopped. In native mode. */
void session_await(Session *session, int64_t timeout_nanoseconds, bool eagerly);
void session_wake(uint64_t id);
