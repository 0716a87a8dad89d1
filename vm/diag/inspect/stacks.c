#include "vm/diag/inspect/stacks.h"

#include <stdlib.h>

#include "vm/binder/assembly.h"
#include "vm/diag/inspect/peek.h"
#include "vm/diag/port/wire.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"

enum { MAX_FRAMES = 500 };

/* ---- Frames ---- */

static bool is_framework_module(const Module *module)
{
    return strncmp(module->name, "System.", strlen("System.")) == 0 ||
           strncmp(module->name, "Microsoft.", strlen("Microsoft.")) == 0;
}

json_t *frame_as_json(Method *method, const char *name, uint32_t il_offset)
{
    SCOPED_TEXT(own_name);
    SCOPED_TEXT(file);
    method_format_name(&own_name, method);
    json_t *frame = json_pack("{sosb}", "method", json_name(name ? name : text_string(&own_name)), "library",
                              is_framework_module(method_module(method)));
    uint32_t line, column;
    if (method->kind == METHOD_DEFINED &&
        module_source_line(method_module(method), method->token, il_offset, &file, &line, &column)) {
        json_object_set_new(frame, "file", json_name(text_string(&file)));
        json_object_set_new(frame, "line", json_integer(line));
    }
    return frame;
}

typedef struct {
    json_t *frames;
    Activation last;
    json_int_t repeats, left_out;
} Listing;

static void end_repeats(Listing *listing)
{
    if (listing->repeats > 1)
        json_object_set_new(json_array_get(listing->frames, json_array_size(listing->frames) - 1), "repeats",
                            json_integer(listing->repeats));
    listing->repeats = 1;
}

static bool list_activation(const Activation *activation, void *data)
{
    Listing *listing = data;
    if (!listing->left_out && activation->method == listing->last.method &&
        activation->il_offset == listing->last.il_offset) {
        listing->repeats++;
    } else if (json_array_size(listing->frames) == MAX_FRAMES) {
        listing->left_out++;
    } else {
        end_repeats(listing);
        listing->last = *activation;
        json_array_append_new(listing->frames, frame_as_json(activation->method, NULL, activation->il_offset));
    }
    return true;
}

/* ---- Threads ---- */

static void add_thread_name(Text *text, const ThreadRecord *record)
{
    const Object *object = record->object ? *record->object : NULL;
    const String *name = object ? (const String *)peek_reference(object, "_name") : NULL;
    char native_name[16] = "";
    if (name)
        string_to_text(text, name);
    else if (record->id == MAIN_THREAD_ID)
        text_add(text, "main");
    else if (!object && record->native && pthread_getname_np(record->native, native_name, sizeof native_name) == 0)
        text_add(text, native_name);
}

static json_t *thread_as_json(Thread *thread, const Wait *wait)
{
    SCOPED_TEXT(name);
    add_thread_name(&name, thread->record);
    Listing listing = {.frames = json_array()};
    stack_walk(thread, list_activation, &listing);
    end_repeats(&listing);
    bool waits = wait->kind || thread->record->state & THREAD_WAITING;
    const char *state = thread->was_in_managed_mode ? "running" : waits ? "waiting" : "in native code";
    json_t *result =
        json_pack("{sisisosbssso}", "id", thread->managed_id, "os_id", (int)thread->record->os_id, "name",
                  json_name(text_string(&name)), "background", (thread->record->state & THREAD_BACKGROUND) != 0,
                  "state", state, "frames", listing.frames);
    if (listing.left_out)
        json_object_set_new(result, "frames_left_out", json_integer(listing.left_out));
    if (wait->kind)
        json_object_set_new(result, "wait",
                            json_pack("{sssosbso*}", "kind", wait->kind, "subject",
                                      json_name(text_string(&wait->subject)), "has_timeout", wait->has_deadline,
                                      "owner", wait->owner ? json_integer(wait->owner->managed_id) : NULL));
    return result;
}

/* A node of the wait-for graph, in which each thread has at most one successor. */
typedef struct Waiter {
    Thread *thread;
    Wait wait;
    const struct Waiter *seen_from;
} Waiter;

static int compare_ids(const void *left, const void *right)
{
    return ((const Waiter *)left)->thread->managed_id - ((const Waiter *)right)->thread->managed_id;
}

static Waiter *awaited_by(const Waiter *waiter, Waiter *waiters, size_t count)
{
    Waiter key = {.thread = waiter->wait.owner};
    return key.thread ? bsearch(&key, waiters, count, sizeof key, compare_ids) : NULL;
}

static json_t *find_deadlocks(Waiter *waiters, size_t count)
{
    json_t *deadlocks = json_array();
    for (Waiter *start = waiters; start < waiters + count; start++) {
        Waiter *entry = start;
        for (; entry && !entry->seen_from; entry = awaited_by(entry, waiters, count))
            entry->seen_from = start;
        if (!entry || entry->seen_from != start)
            continue;
        json_t *ids = json_array();
        bool has_timeout = false;
        const Waiter *member = entry;
        do {
            json_array_append_new(ids, json_integer(member->thread->managed_id));
            has_timeout |= member->wait.has_deadline;
        } while ((member = awaited_by(member, waiters, count)) != entry);
        json_array_append_new(deadlocks, json_pack("{sosb}", "threads", ids, "has_timeout", has_timeout));
    }
    return deadlocks;
}

void stacks_add_threads(json_t *report)
{
    SCOPED_ARENA(arena);
    VECTOR(Waiter) waiters = {0};
    for (Thread *thread = world_threads(); thread; thread = thread->next)
        if (thread->transition)
            VECTOR_PUSH(&arena, waiters, (Waiter){thread, wait_of(thread), NULL});
    if (waiters.count)
        qsort(waiters.items, waiters.count, sizeof(Waiter), compare_ids);
    json_object_set_new(report, "deadlocks", find_deadlocks(waiters.items, waiters.count));
    json_t *threads = json_array();
    for (uint32_t i = 0; i < waiters.count; i++) {
        json_array_append_new(threads, thread_as_json(waiters.items[i].thread, &waiters.items[i].wait));
        text_free(&waiters.items[i].wait.subject);
    }
    json_object_set_new(report, "threads", threads);
}
