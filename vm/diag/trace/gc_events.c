#include "vm/diag/trace/gc_events.h"

#include "gc/control.h"
#include "gc/stats.h"
#include "gc/walk.h"
#include "vm/base/events.h"
#include "vm/diag/trace/runtime_events.h"
#include "vm/runtime/object.h"
#include "vm/types/names.h"

enum { TICK_BYTES = 100 << 10 };

/* A pause owns this, or between pauses the collector's thread. */
static struct {
    CollectionReason reason;
    uint32_t last_number, cycle_number; /* the second is 0 unless a background cycle is under way */
    int64_t start_nanoseconds;
} collections;

static bool is_traced(void)
{
    return runtime_event_is_wanted(EVENT_GC_START) || runtime_event_is_wanted(EVENT_GC_END) ||
           runtime_event_is_wanted(EVENT_HEAP_STATS);
}

static void write_bare(RuntimeEvent event)
{
    Text payload = {0};
    put_u16(&payload, CLR_INSTANCE);
    runtime_event_write(event, &payload, (EventContext){0});
}

/* ---- Pauses ---- */

static void note_pause(int64_t since_nanoseconds, bool is_induced)
{
    enum { SUSPEND_FOR_GC = 1 };
    collections.reason = is_induced ? REASON_INDUCED : REASON_ALLOCATION;
    Text payload = {0};
    put_u32(&payload, SUSPEND_FOR_GC);
    put_u32(&payload, collections.last_number);
    put_u16(&payload, CLR_INSTANCE);
    runtime_event_write(EVENT_SUSPEND_BEGIN, &payload, (EventContext){.nanoseconds = since_nanoseconds});
    write_bare(EVENT_SUSPEND_END);
}

static void note_end_of_pause(void)
{
    write_bare(EVENT_RESTART_BEGIN);
    write_bare(EVENT_RESTART_END);
}

/* ---- Collections. Those for idleness are not reported, as System.GC does not count them. ---- */

void put_gc_start(Text *out, uint32_t number, uint32_t generation, CollectionReason reason, CollectionType type)
{
    put_u32(out, number);
    put_u32(out, generation);
    put_u32(out, reason);
    put_u32(out, type);
    put_u16(out, CLR_INSTANCE);
    put_u64(out, 0); /* the tool's own number for it */
}

void put_gc_end(Text *out, uint32_t number, uint32_t generation)
{
    put_u32(out, number);
    put_u32(out, generation);
    put_u16(out, CLR_INSTANCE);
}

/* The collector numbers a cycle when its marking ends, but a trace must do so at its start. */
static uint32_t write_start(const GcRecord *record, CollectionType type)
{
    const uint64_t *counts = gc_stats()->collections;
    uint64_t counted = counts[COLLECTION_YOUNG] + counts[COLLECTION_FULL] + counts[COLLECTION_BACKGROUND];
    collections.last_number = MAX(collections.last_number + 1, (uint32_t)counted + (record->index == 0));
    EventContext context = {.nanoseconds = collections.start_nanoseconds};
    Text payload = {0};
    put_u32(&payload, collections.reason);
    put_u16(&payload, CLR_INSTANCE);
    runtime_event_write(EVENT_GC_TRIGGERED, &payload, context);
    put_gc_start(&payload, collections.last_number, record->generation, collections.reason, type);
    runtime_event_write(EVENT_GC_START, &payload, context);
    return collections.last_number;
}

static void write_end(uint32_t number, uint32_t generation)
{
    Text payload = {0};
    put_gc_end(&payload, number, generation);
    runtime_event_write(EVENT_GC_END, &payload, (EventContext){0});
}

static void write_heap_stats(const GcRecord *record)
{
    Text payload = {0};
    for (GcSpace space = SPACE_YOUNG; space <= SPACE_LARGE; space++) {
        put_u64(&payload, record->after[space].size_bytes);
        put_u64(&payload, space == record->generation ? record->survived_bytes : 0);
    }
    put_u64(&payload, 0); /* the bytes kept for finalizers */
    put_u64(&payload, record->finalizable_count);
    put_u32(&payload, (uint32_t)record->pinned_count);
    put_u32(&payload, 0); /* sync blocks */
    put_u32(&payload, 0); /* handles */
    put_u16(&payload, CLR_INSTANCE);
    put_u64(&payload, record->after[SPACE_PINNED].size_bytes);
    put_u64(&payload, 0);
    runtime_event_write(EVENT_HEAP_STATS, &payload, (EventContext){0});
}

static void note_collection(const GcRecord *record)
{
    collections.start_nanoseconds = os_now_nanoseconds();
    if (record->kind == COLLECTION_BACKGROUND)
        collections.cycle_number = is_traced() ? write_start(record, GC_TYPE_BACKGROUND) : 0;
}

/* A young collection's generation is known only now. A full one has abandoned the cycle that was under way. */
static void note_end_of_collection(const GcRecord *record)
{
    bool has_cycle = collections.cycle_number;
    if (has_cycle && record->kind != COLLECTION_YOUNG) {
        write_end(collections.cycle_number, GC_MAX_GENERATION);
        write_heap_stats(record);
        collections.cycle_number = 0;
    }
    if (!is_traced() || (record->kind != COLLECTION_YOUNG && record->kind != COLLECTION_FULL))
        return;
    write_end(write_start(record, collections.cycle_number ? GC_TYPE_DURING_BACKGROUND : GC_TYPE_BLOCKING),
              record->generation);
    write_heap_stats(record);
}

/* ---- Allocation: an event for the object that completes each further 100 KiB of a thread's ---- */

static void note_allocation(const Object *object, bool is_pinned)
{
    enum { KIND_SMALL, KIND_LARGE, KIND_PINNED };
    static __thread uint64_t reported_bytes;
    if (!runtime_event_is_wanted(EVENT_ALLOCATION_TICK)) {
        reported_bytes = 0;
        return;
    }
    uint64_t total_bytes = gc_allocated_bytes_of(&current_thread->mutator), size_bytes = gc_size_of(object);
    reported_bytes = reported_bytes ? reported_bytes : total_bytes - size_bytes;
    uint64_t new_bytes = total_bytes - reported_bytes;
    if (new_bytes < TICK_BYTES)
        return;
    reported_bytes = total_bytes;
    SCOPED_TEXT(name);
    type_format_name(&name, object_type(object), NAME_NAMESPACE);
    Text payload = {0};
    put_u32(&payload, (uint32_t)MIN(new_bytes, UINT32_MAX));
    put_u32(&payload, is_pinned ? KIND_PINNED : size_bytes >= GC_LARGE_OBJECT_BYTES ? KIND_LARGE : KIND_SMALL);
    put_u16(&payload, CLR_INSTANCE);
    put_u64(&payload, new_bytes);
    put_pointer(&payload, object->type);
    put_utf16(&payload, text_string(&name));
    put_u32(&payload, 0); /* the heap's index */
    put_pointer(&payload, (uintptr_t)object);
    put_u64(&payload, size_bytes);
    runtime_event_write(EVENT_ALLOCATION_TICK, &payload, with_own_stack());
}

void gc_events_subscribe(void)
{
    static Subscriber subscriber = {.pause_started = note_pause,
                                    .pause_finished = note_end_of_pause,
                                    .collection_started = note_collection,
                                    .collection_finished = note_end_of_collection,
                                    .allocated_slowly = note_allocation};
    events_subscribe(&subscriber);
}
