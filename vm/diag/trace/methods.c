#include "vm/diag/trace/methods.h"

#include "vm/base/events.h"
#include "vm/base/table.h"
#include "vm/base/zone.h"
#include "vm/diag/port/wire.h"
#include "vm/runtime/stack.h"
#include "vm/types/il_source.h"
#include "vm/types/names.h"

/* A program may make dynamic methods without end. Past the limit, a new method's frames are left out. */
enum { MAX_METHODS = 1 << 18, MAX_NAME_BYTES = 4 << 10 };

_Static_assert(sizeof(TracedMethod) >= METHOD_RANGE_BYTES, "the ranges do not overlap");

static struct {
    Lock lock;
    uint32_t holders, count;
    Arena arena;
    Table by_method;
    const TracedMethod *newest;
} methods = {.lock = LOCK_INIT(RANK_TRACED_METHODS)};

static void put_name(Text *out, Text *name)
{
    if (name->length > MAX_NAME_BYTES)
        name->data[MAX_NAME_BYTES] = '\0';
    put_utf16(out, text_string(name));
    text_free(name);
}

void method_put_names(Text *out, const Method *method)
{
    Text name = {0};
    if (method->owner)
        type_format_name(&name, method->owner, NAME_NAMESPACE);
    else
        text_add(&name, "dynamicClass");
    put_name(out, &name);
    text_add(&name, method_name(method));
    put_name(out, &name);
    method_format_signature(&name, method);
    put_name(out, &name);
}

static bool is_record_of(const void *record, const void *method)
{
    return ((const TracedMethod *)record)->method == method;
}

static const TracedMethod *record_of(const Method *method)
{
    uint32_t hash = hash_mix(0, (uintptr_t)method);
    TracedMethod *record = table_find(&methods.by_method, hash, is_record_of, method);
    if (record || methods.count == MAX_METHODS)
        return record;
    SCOPED_TEXT(names);
    method_put_names(&names, method);
    record = ARENA_NEW(&methods.arena, TracedMethod);
    *record = (TracedMethod){
        .method = method,
        .module = method_module(method),
        .token = method->token,
        .is_dynamic = method->kind == METHOD_SYNTHETIC,
        .names = {memcpy(arena_alloc(&methods.arena, names.length), names.data, names.length), (uint32_t)names.length},
        .older = methods.newest,
    };
    table_add(&methods.by_method, hash, record);
    methods.count++;
    return methods.newest = record;
}

typedef struct {
    uintptr_t *frames;
    uint32_t count;
} Stack;

static bool add_frame(const Activation *activation, void *data)
{
    Stack *stack = data;
    stack->frames[stack->count++] = (uintptr_t)activation->method;
    return stack->count < MAX_TRACED_FRAMES;
}

uint32_t methods_of_stack(Thread *thread, uintptr_t frames[MAX_TRACED_FRAMES])
{
    Stack stack = {frames, 0};
    stack_walk(thread, add_frame, &stack);
    uint32_t count = 0;
    lock_acquire(&methods.lock);
    for (uint32_t i = 0; i < stack.count && methods.holders; i++) {
        const TracedMethod *record = record_of((const Method *)frames[i]);
        if (record)
            frames[count++] = (uintptr_t)record + METHOD_RANGE_BYTES / 2;
    }
    lock_release(&methods.lock);
    return count;
}

const TracedMethod *methods_newest(void)
{
    lock_acquire(&methods.lock);
    const TracedMethod *newest = methods.newest;
    lock_release(&methods.lock);
    return newest;
}

static bool is_condemned(void *record)
{
    return zone_is_condemned(((const TracedMethod *)record)->method);
}

/* Another method may get the descriptor's address. The record itself stays, for the rundown. */
static void forget_condemned(void)
{
    lock_acquire(&methods.lock);
    table_remove_if(&methods.by_method, is_condemned);
    lock_release(&methods.lock);
}

void methods_hold(void)
{
    static Subscriber subscriber = {.zones_unloading = forget_condemned};
    events_subscribe(&subscriber);
    lock_acquire(&methods.lock);
    methods.holders++;
    lock_release(&methods.lock);
}

void methods_release(void)
{
    lock_acquire(&methods.lock);
    if (--methods.holders == 0) {
        table_free(&methods.by_method);
        arena_free(&methods.arena);
        methods.newest = NULL;
        methods.count = 0;
    }
    lock_release(&methods.lock);
}
