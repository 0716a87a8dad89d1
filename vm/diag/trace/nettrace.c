#include "vm/diag/trace/nettrace.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "vm/diag/trace/runtime_events.h"
#include "vm/diag/trace/sampler.h"
#include "vm/runtime/processors.h"
#include "vm/runtime/thread_record.h"

enum { TAG_NULL = 1, TAG_BEGIN = 5, TAG_END = 6 };
enum { TRACE_VERSION = 4, BLOCK_VERSION = 2, FULL_BLOCK_BYTES = 100 << 10, NANOSECONDS_PER_SECOND = 1000000000 };

/* Which fields an event's header has. The others are as in the event before. */
enum {
    HAS_METADATA_ID = 1,
    HAS_SEQUENCE = 2, /* and the capturing thread and processor */
    HAS_THREAD = 4,
    HAS_STACK = 8,
    HAS_ACTIVITY = 16,
    HAS_RELATED_ACTIVITY = 32,
    IS_SORTED = 64,
    HAS_PAYLOAD_SIZE = 128,
};

/* ---- Objects ---- */

static void send_text(Nettrace *out, const Text *text)
{
    out->offset += text->length;
    out->has_failed =
        out->has_failed || (out->is_socket ? !socket_send_all(out->file, text->data, text->length, NO_DEADLINE)
                                           : os_write_all(out->file, text->data, text->length) != 0);
}

static void put_string(Text *to, const char *text)
{
    put_u32(to, (uint32_t)strlen(text));
    text_add(to, text);
}

static void begin_object(Text *to, const char *type, uint32_t version)
{
    put_bytes(to, (uint8_t[]){TAG_BEGIN, TAG_BEGIN, TAG_NULL}, 3);
    put_u32(to, version);
    put_u32(to, version); /* the oldest reader that understands it */
    put_string(to, type);
    put_u8(to, TAG_END);
}

/* A block's contents begin at a multiple of 4 in the stream. */
static void put_block(const Nettrace *out, Text *to, const char *type, const Text *header, const Text *body)
{
    begin_object(to, type, BLOCK_VERSION);
    put_u32(to, (uint32_t)(header->length + body->length));
    while ((out->offset + to->length) % 4)
        put_u8(to, 0);
    put_bytes(to, header->data, header->length);
    put_bytes(to, body->data, body->length);
    put_u8(to, TAG_END);
}

/* ---- Events ---- */

static void add_to_block(EventBlock *block, const Record *record, uint32_t stack, const uint8_t *payload)
{
    const Record *previous = &block->previous;
    Text *to = &block->bytes;
    bool is_first = to->length == 0;
    uint8_t flags =
        (record->metadata_id != previous->metadata_id ? HAS_METADATA_ID : 0) |
        (record->metadata_id && (is_first || record->sequence != previous->sequence + 1) ? HAS_SEQUENCE : 0) |
        (record->thread_id != previous->thread_id ? HAS_THREAD : 0) | (stack != block->previous_stack ? HAS_STACK : 0) |
        (memcmp(&record->activity, &previous->activity, sizeof(Guid)) ? HAS_ACTIVITY : 0) |
        (memcmp(&record->related_activity, &previous->related_activity, sizeof(Guid)) ? HAS_RELATED_ACTIVITY : 0) |
        (record->payload_bytes != previous->payload_bytes ? HAS_PAYLOAD_SIZE : 0) | IS_SORTED;
    put_u8(to, flags);
    if (flags & HAS_METADATA_ID)
        put_varint(to, record->metadata_id);
    if (flags & HAS_SEQUENCE) {
        put_varint(to, record->sequence - previous->sequence - 1);
        put_varint(to, (uint64_t)getpid());
        put_varint(to, 0);
    }
    if (flags & HAS_THREAD)
        put_varint(to, record->thread_id);
    if (flags & HAS_STACK)
        put_varint(to, stack);
    put_varint(to, (uint64_t)(record->nanoseconds - previous->nanoseconds));
    if (flags & HAS_ACTIVITY)
        put_bytes(to, &record->activity, sizeof(Guid));
    if (flags & HAS_RELATED_ACTIVITY)
        put_bytes(to, &record->related_activity, sizeof(Guid));
    if (flags & HAS_PAYLOAD_SIZE)
        put_varint(to, record->payload_bytes);
    put_bytes(to, payload, record->payload_bytes);
    block->first_nanoseconds = is_first ? record->nanoseconds : block->first_nanoseconds;
    block->previous = *record;
    block->previous_stack = stack;
}

static void put_events(const Nettrace *out, Text *to, const char *type, EventBlock *block)
{
    enum { HEADER_BYTES = 20, HEADERS_ARE_COMPRESSED = 1 };
    SCOPED_TEXT(header);
    put_u16(&header, HEADER_BYTES);
    put_u16(&header, HEADERS_ARE_COMPRESSED);
    put_u64(&header, (uint64_t)block->first_nanoseconds);
    put_u64(&header, (uint64_t)block->previous.nanoseconds);
    if (block->bytes.length)
        put_block(out, to, type, &header, &block->bytes);
    text_free(&block->bytes);
    *block = (EventBlock){0};
}

static void add_metadata(Nettrace *out, const uint8_t *payload, size_t size_bytes)
{
    Record header = {.payload_bytes = (uint32_t)size_bytes, .nanoseconds = out->latest_nanoseconds};
    add_to_block(&out->metadata, &header, 0, payload);
}

/* ---- Stacks. Their ids count from 1 after each sequence point. ---- */

typedef struct {
    uint32_t id, size_bytes;
    const void *frames;
} KnownStack;

static bool is_same_stack(const void *item, const void *key)
{
    const KnownStack *a = item, *b = key;
    return a->size_bytes == b->size_bytes && memcmp(a->frames, b->frames, a->size_bytes) == 0;
}

static uint32_t stack_id(Nettrace *out, const Record *record)
{
    KnownStack key = {out->stack_ids.count + 1, record->frame_count * POINTER_SIZE, record_frames(record)};
    if (!record->frame_count)
        return 0;
    uint32_t hash = hash_bytes(key.frames, key.size_bytes);
    KnownStack *known = table_find(&out->stack_ids, hash, is_same_stack, &key);
    if (known)
        return known->id;
    put_u32(&out->stacks, key.size_bytes);
    put_bytes(&out->stacks, key.frames, key.size_bytes);
    key.frames = memcpy(arena_alloc(&out->arena, key.size_bytes), key.frames, key.size_bytes);
    table_add(&out->stack_ids, hash, memcpy(ARENA_NEW(&out->arena, KnownStack), &key, sizeof key));
    return key.id;
}

static void put_stacks(Nettrace *out, Text *to)
{
    SCOPED_TEXT(header);
    put_u32(&header, 1);
    put_u32(&header, out->stack_ids.count);
    if (out->stacks.length)
        put_block(out, to, "StackBlock", &header, &out->stacks);
    text_free(&out->stacks);
    table_free(&out->stack_ids);
    arena_free(&out->arena);
}

static void put_sequence_point(const Nettrace *out, Text *to)
{
    SCOPED_TEXT(point);
    put_u64(&point, (uint64_t)out->latest_nanoseconds);
    put_u32(&point, 1);
    put_u64(&point, (uint64_t)getpid());
    put_u32(&point, out->sequence);
    put_block(out, to, "SPBlock", &point, &(Text){0});
}

/* ---- The stream ---- */

bool nettrace_flush(Nettrace *out)
{
    SCOPED_TEXT(bytes);
    bool has_events = out->events.bytes.length;
    put_events(out, &bytes, "MetadataBlock", &out->metadata);
    put_stacks(out, &bytes);
    put_events(out, &bytes, "EventBlock", &out->events);
    if (has_events)
        put_sequence_point(out, &bytes);
    send_text(out, &bytes);
    return !out->has_failed;
}

static void add_event(Nettrace *out, Record *header, uint32_t stack, const uint8_t *payload)
{
    out->sequence = header->sequence;
    header->nanoseconds = out->latest_nanoseconds = MAX(header->nanoseconds, out->latest_nanoseconds);
    add_to_block(&out->events, header, stack, payload);
    if (out->events.bytes.length + out->stacks.length >= FULL_BLOCK_BYTES)
        nettrace_flush(out);
}

void nettrace_add_record(Nettrace *out, const Record *record)
{
    Record header = *record;
    header.sequence += out->extra_events;
    if (record->metadata_id)
        add_event(out, &header, stack_id(out, record), record_payload(record));
    else
        add_metadata(out, record_payload(record), record->payload_bytes);
}

void nettrace_add_event(Nettrace *out, const Event *event, const Text *payload)
{
    out->extra_events++;
    Record header = {.metadata_id = event->metadata_id,
                     .thread_id = (uint32_t)gettid(),
                     .sequence = out->sequence + 1,
                     .payload_bytes = (uint32_t)payload->length};
    add_event(out, &header, 0, (const uint8_t *)payload->data);
}

void nettrace_end_records(Nettrace *out, uint32_t last_sequence)
{
    nettrace_flush(out);
    out->sequence = last_sequence + out->extra_events;
    SCOPED_TEXT(point);
    put_sequence_point(out, &point);
    send_text(out, &point);
}

static void put_calendar_time(Text *to, int64_t monotonic_nanoseconds)
{
    struct timespec now;
    struct tm time;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t nanoseconds = (int64_t)now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
    nanoseconds -= os_now_nanoseconds() - monotonic_nanoseconds;
    gmtime_r(&(time_t){(time_t)(nanoseconds / NANOSECONDS_PER_SECOND)}, &time);
    int fields[] = {time.tm_year + 1900, time.tm_mon + 1, time.tm_wday, time.tm_mday,
                    time.tm_hour,        time.tm_min,     time.tm_sec,  (int)(nanoseconds / 1000000 % 1000)};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_u16(to, (uint16_t)fields[i]);
}

void nettrace_begin(Nettrace *out, int file, int64_t start_nanoseconds)
{
    struct stat status;
    *out = (Nettrace){.file = file,
                      .is_socket = fstat(file, &status) == 0 && S_ISSOCK(status.st_mode),
                      .latest_nanoseconds = start_nanoseconds};
    SCOPED_TEXT(header);
    text_add(&header, "Nettrace");
    put_string(&header, "!FastSerialization.1");
    begin_object(&header, "Trace", TRACE_VERSION);
    put_calendar_time(&header, start_nanoseconds);
    put_u64(&header, (uint64_t)start_nanoseconds);
    put_u64(&header, NANOSECONDS_PER_SECOND);
    put_u32(&header, POINTER_SIZE);
    put_u32(&header, (uint32_t)getpid());
    put_u32(&header, processor_count());
    put_u32(&header, SAMPLE_INTERVAL_NANOSECONDS);
    put_u8(&header, TAG_END);
    send_text(out, &header);

    for (RuntimeEvent event = 0; event < RUNTIME_EVENT_COUNT; event++) {
        SCOPED_TEXT(metadata);
        event_add_metadata(&metadata, runtime_events[event]);
        add_metadata(out, (const uint8_t *)metadata.data, metadata.length);
    }
}

bool nettrace_end(Nettrace *out)
{
    nettrace_flush(out);
    send_text(out, &(Text){.data = (char[]){TAG_NULL}, .length = 1});
    return !out->has_failed;
}
