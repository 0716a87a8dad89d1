/* vm/diag/inspect/async.c - finds the suspended async methods on the heap, and joins them into chains.
 *
 * The compiler turns an async method into a state machine. When it first suspends, the library moves that into a box,
 * which is also the method's task. The machine keeps an awaiter for what it waits on, so a box leads to its callee. A
 * task that is no box, such as Task.WhenAll's, is found from below: it is the continuation of what it waits on.
 *
 * With runtime async, one task stands for several methods. It has a list of their continuations, innermost first, which
 * may begin with one of the library's that holds what they wait on. */
#include <stdlib.h>

#include "gc/walk.h"
#include "loader/body.h"
#include "loader/opcodes.h"
#include "vm/base/table.h"
#include "vm/diag/inspect/peek.h"
#include "vm/diag/inspect/stacks.h"
#include "vm/diag/port/wire.h"
#include "vm/jit/import/async_plan.h"
#include "vm/types/names.h"

enum { MAX_CHAIN = 200, MAX_TASKS_BETWEEN = 16, MAX_GROUPS = 1000 };

/* ---- State machines ---- */

typedef struct {
    const Type *box;
    Type *machine; /* NULL if `box` is none */
    bool has_continuations;
    const Field *machine_field, *flags_field;
} BoxType;

static Type *machine_of(const Type *type)
{
    for (; type; type = type->parent)
        if (type->module == corelib && type->args &&
            (string_equals(type_name(type), "AsyncStateMachineBox`1") ||
             string_equals(type_name(type), "StateMachineBox`1")))
            return type->args->items[type->args->count - 1];
    return NULL;
}

/* The names are C#'s, Visual Basic's and F#'s. */
static const Field *state_field_of(const Type *machine)
{
    static const char *const names[] = {"<>1__state", "$State", "ResumptionPoint"};
    const Field *field = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !field; i++)
        field = peek_field(machine, names[i]);
    return field;
}

static bool is_awaiter(const Field *field)
{
    const char *name = field ? field_name(field) : "";
    return strncmp(name, "<>u__", 5) == 0 || strncmp(name, "$A", 2) == 0 || strncmp(name, "awaiter", 7) == 0;
}

/* The machine of `Outer::Name` is `Outer+<Name>d__3`. */
static void add_method_name(Text *text, const Type *machine)
{
    const char *name = type_name(machine), *end = strrchr(name, '>');
    if (*name != '<' || !end || !type_enclosing(machine)) {
        type_format_name(text, machine->definition, NAME_NAMESPACE);
        return;
    }
    type_format_name(text, type_enclosing(machine), NAME_NAMESPACE);
    text_format(text, "::%.*s", (int)(end - name - 1), name + 1);
}

/* Each await stores its own number in the state: `ldc.i4 n; dup; stloc; stfld state`. UINT32_MAX if none does. */
static uint32_t offset_of_await(const Method *move_next, int32_t state)
{
    static const Opcode pattern[] = {CIL_LDC_I4, CIL_DUP, CIL_STLOC, CIL_STFLD};
    MethodBody body;
    Error err;
    CilInstruction instruction;
    uint32_t matched = 0;
    if (!body_read(method_module(move_next)->image, move_next->token, &body, &err))
        return UINT32_MAX;
    for (uint32_t offset = 0; cil_decode(body.il, offset, &instruction); offset = instruction.next_offset) {
        if (instruction.op == CIL_LDC_I4)
            matched = instruction.operand == state;
        else
            matched = matched && instruction.op == pattern[matched] ? matched + 1 : 0;
        if (matched == COUNT_OF(pattern))
            return offset;
    }
    return UINT32_MAX;
}

/* ---- Runtime async ---- */

static bool is_runtime_async_task(const Type *type)
{
    return type->module == corelib && string_equals(type_name(type), "RuntimeAsyncTask`1");
}

/* NULL while it runs. */
static const Object *first_continuation(const Object *task)
{
    const Object *first = peek_reference(task, "m_stateObject");
    return first && peek_base(object_type(first), "System.Runtime.CompilerServices", "Continuation") ? first : NULL;
}

/* NULL for the library's continuations, and for those of the VM's stubs. */
static const AwaitPoint *point_of(const Object *continuation)
{
    if (!is_methods_continuation(object_type(continuation)))
        return NULL;
    const AwaitPoint *point =
        OBJECT_FIELD(AwaitPoint *, continuation, peek_field(object_type(continuation), "ResumeInfo"));
    return point && method_is_runtime_async(point->resumed) && !method_is_await_helper(method_declared(point->resumed))
               ? point
               : NULL;
}

static const AwaitPoint *outermost_point(const Object *task)
{
    const AwaitPoint *outermost = NULL;
    for (const Object *next = first_continuation(task); next; next = peek_reference(next, "Next"))
        outermost = point_of(next) ? point_of(next) : outermost;
    return outermost;
}

void add_task_name(Text *text, const Object *task)
{
    const Type *machine = machine_of(object_type(task));
    const AwaitPoint *point = is_runtime_async_task(object_type(task)) ? outermost_point(task) : NULL;
    if (machine)
        add_method_name(text, machine);
    else if (point)
        method_format_name(text, method_declared(point->resumed));
    else
        type_format_name(text, object_type(task), NAME_NAMESPACE);
}

/* ---- Suspended calls ---- */

typedef struct {
    Type *machine;
    int32_t state;
    const AwaitPoint *point; /* in place of those, with runtime async */
} Await;

typedef struct Call {
    const Object *box, *awaited; /* NULL where the caller or the callee shares its task; the second also if unknown */
    Await await;
    struct Call *caller;
    bool has_callee, is_listed;
} Call;

typedef struct {
    Arena arena;
    Table box_types, by_awaited;
    const BoxType *last_type;
    VECTOR(Call *) calls;
} Finder;

static bool is_box_type(const void *item, const void *type)
{
    return ((const BoxType *)item)->box == type;
}

static const BoxType *box_type_of(Finder *finder, const Type *type)
{
    uint32_t hash = hash_mix(0, (uintptr_t)type);
    BoxType *known = table_find(&finder->box_types, hash, is_box_type, type);
    if (!known) {
        known = ARENA_NEW(&finder->arena, BoxType);
        *known = (BoxType){type, machine_of(type), is_runtime_async_task(type), peek_field(type, "StateMachine"),
                           peek_field(type, "m_stateFlags")};
        known->machine = known->machine_field ? known->machine : NULL;
        table_add(&finder->box_types, hash, known);
    }
    return known;
}

/* The awaiters of earlier awaits have been cleared. */
static const Object *find_awaited(const Type *machine, const uint8_t *fields)
{
    bool is_value = type_is_value_type(machine);
    const GcMap *map = !is_value && machine->shape.flags & SHAPE_HAS_REFERENCES ? machine->shape.map : NULL;
    uint32_t run_count = map ? map->run_count : is_value && machine->value_map ? machine->value_map->count : 0;
    for (uint32_t run = 0; run < run_count; run++) {
        uint32_t offset = map ? map->runs[run].offset : machine->value_map->runs[run].offset;
        uint32_t count = map ? map->runs[run].count : machine->value_map->runs[run].words;
        for (; count > 0; count--, offset += POINTER_SIZE) {
            const Object *object = *(Object *const *)(fields + offset);
            if (object && is_awaiter(peek_field_at(machine, offset)))
                return object;
        }
    }
    return NULL;
}

static Call *add_call(Finder *finder, Call call)
{
    Call *kept = memcpy(ARENA_NEW(&finder->arena, Call), &call, sizeof call);
    VECTOR_PUSH(&finder->arena, finder->calls, kept);
    return kept;
}

static void note_continuations(Finder *finder, const Object *task)
{
    const Object *first = first_continuation(task), *awaited = NULL;
    if (first && !is_methods_continuation(object_type(first)))
        awaited = peek_reference(first, peek_field(object_type(first), "Task") ? "Task" : "Source");
    Call *callee = NULL;
    for (const Object *next = first; next; next = peek_reference(next, "Next")) {
        if (!point_of(next))
            continue;
        Call *call = add_call(
            finder, (Call){.awaited = callee ? NULL : awaited, .await.point = point_of(next), .has_callee = callee});
        if (callee)
            callee->caller = call;
        callee = call;
    }
    if (callee)
        callee->box = task;
}

static void note_object(void *context, Object *object)
{
    enum { TASK_IS_COMPLETE = 0x1600000 };
    Finder *finder = context;
    if (!finder->last_type || finder->last_type->box != object_type(object))
        finder->last_type = box_type_of(finder, object_type(object));
    const BoxType *box = finder->last_type;
    if (box->has_continuations)
        note_continuations(finder, object);
    if (!box->machine || (box->flags_field && OBJECT_FIELD(int32_t, object, box->flags_field) & TASK_IS_COMPLETE))
        return;
    Type *machine = box->machine;
    const uint8_t *fields = (const uint8_t *)object + box->machine_field->offset;
    if (!type_is_value_type(machine)) { /* as in a Debug build */
        fields = *(const uint8_t *const *)fields;
        if (!fields)
            return;
        machine = object_type((const Object *)fields);
    }
    const Field *state_field = state_field_of(machine);
    int32_t state = state_field ? OBJECT_FIELD(int32_t, fields, state_field) : 0;
    const Object *awaited = find_awaited(machine, fields);
    /* A negative state is that of a method that runs. A pooled box, which has no flags, is idle if it awaits nothing.
     */
    if (state >= 0 && (box->flags_field || awaited))
        add_call(finder, (Call){.box = object, .awaited = awaited, .await = {machine, state, NULL}});
}

/* ---- Chains ---- */

static uint32_t hash_object(const Object *object)
{
    return hash_mix(0, (uintptr_t)object);
}

static bool awaits(const void *call, const void *object)
{
    return ((const Call *)call)->awaited == object;
}

static bool is_task(const Object *object)
{
    return object && peek_base(object_type(object), "System.Threading.Tasks", "Task");
}

/* A task's continuation, or the first of its list that is itself a task. */
static const Object *next_task(const Object *task)
{
    const Object *next = is_task(task) ? peek_reference(task, "m_continuationObject") : NULL;
    if (!next || !peek_base(object_type(next), "System.Collections.Generic", "List`1"))
        return is_task(next) ? next : NULL;
    Array *items = (Array *)peek_reference(next, "_items");
    for (uint32_t i = 0; items && i < items->length; i++)
        if (is_task(((Object **)items->data)[i]))
            return ((Object **)items->data)[i];
    return NULL;
}

static void find_callers(Finder *finder)
{
    for (uint32_t i = 0; i < finder->calls.count; i++) {
        Call *call = finder->calls.items[i];
        uint32_t hash = hash_object(call->awaited);
        if (call->awaited && !table_find(&finder->by_awaited, hash, awaits, call->awaited))
            table_add(&finder->by_awaited, hash, call);
    }
    for (uint32_t i = 0; i < finder->calls.count; i++) {
        Call *call = finder->calls.items[i];
        const Object *task = call->box;
        for (uint32_t steps = 0; task && !call->caller && steps < MAX_TASKS_BETWEEN; steps++, task = next_task(task))
            call->caller = table_find(&finder->by_awaited, hash_object(task), awaits, task);
        if (call->caller)
            call->caller->has_callee = true;
    }
}

typedef struct {
    const Object *awaited; /* by the first of the group; the others' have the same type */
    uint32_t length, count;
    Await *awaits; /* innermost first */
} Group;

static bool is_same_group(const void *item, const void *key)
{
    const Group *a = item, *b = key;
    if ((a->awaited ? a->awaited->type : 0) != (b->awaited ? b->awaited->type : 0) || a->length != b->length)
        return false;
    for (uint32_t i = 0; i < a->length; i++)
        if (a->awaits[i].machine != b->awaits[i].machine || a->awaits[i].state != b->awaits[i].state ||
            a->awaits[i].point != b->awaits[i].point)
            return false;
    return true;
}

static int compare_counts(const void *left, const void *right)
{
    uint32_t a = (*(Group *const *)left)->count, b = (*(Group *const *)right)->count;
    return (a < b) - (a > b);
}

static json_t *await_as_json(const Await *await)
{
    if (await->point)
        return frame_as_json(method_declared(await->point->resumed), NULL, await->point->il_offset);
    SCOPED_TEXT(name);
    add_method_name(&name, await->machine);
    Method *move_next = method_find(await->machine, "MoveNext", 0);
    if (!move_next)
        return json_pack("{so}", "method", json_name(text_string(&name)));
    uint32_t il_offset = offset_of_await(move_next, await->state);
    json_t *frame = frame_as_json(move_next, text_string(&name), il_offset);
    if (il_offset == UINT32_MAX)
        json_object_del(frame, "line");
    return frame;
}

static json_t *group_as_json(const Group *group, bool is_cycle)
{
    json_t *frames = json_array();
    for (uint32_t i = 0; i < group->length; i++)
        json_array_append_new(frames, await_as_json(&group->awaits[i]));
    SCOPED_TEXT(awaited);
    if (group->awaited)
        add_task_name(&awaited, group->awaited);
    return json_pack("{sisosbso}", "count", (int)group->count, "awaits", json_name(text_string(&awaited)), "is_cycle",
                     is_cycle, "frames", frames);
}

/* Marks the calls that it passes. Returns whether the chain comes back to its start. */
static bool follow_chain(Call *start, Group *chain)
{
    *chain = (Group){start->awaited, 0, 1, chain->awaits};
    Call *call = start;
    do {
        if (chain->length < MAX_CHAIN)
            chain->awaits[chain->length++] = call->await;
        else if (call->is_listed)
            return false;
        call->is_listed = true;
        call = call->caller;
    } while (call && call != start);
    return call;
}

void stacks_add_async(json_t *report)
{
    Finder finder = {0};
    gc_walk_objects(note_object, &finder);
    find_callers(&finder);

    json_t *chains = json_array();
    Table by_chain = {0};
    VECTOR(Group *) groups = {0};
    Group chain = {.awaits = ARENA_ARRAY(&finder.arena, Await, MAX_CHAIN)};
    for (uint32_t i = 0; i < finder.calls.count; i++) {
        if (finder.calls.items[i]->has_callee)
            continue;
        follow_chain(finder.calls.items[i], &chain);
        uint32_t hash = chain.awaited ? chain.awaited->type : 0;
        for (uint32_t link = 0; link < chain.length; link++)
            hash = hash_mix(hash, (uintptr_t)chain.awaits[link].machine + (uintptr_t)chain.awaits[link].point +
                                      (uint32_t)chain.awaits[link].state);
        Group *group = table_find(&by_chain, hash, is_same_group, &chain);
        if (group) {
            group->count++;
            continue;
        }
        group = memcpy(ARENA_NEW(&finder.arena, Group), &chain, sizeof chain);
        group->awaits =
            memcpy(ARENA_ARRAY(&finder.arena, Await, chain.length), chain.awaits, chain.length * sizeof(Await));
        table_add(&by_chain, hash, group);
        VECTOR_PUSH(&finder.arena, groups, group);
    }
    /* No chain from below has reached the rest, which therefore await each other. */
    for (uint32_t i = 0; i < finder.calls.count && json_array_size(chains) < MAX_GROUPS; i++)
        if (!finder.calls.items[i]->is_listed && follow_chain(finder.calls.items[i], &chain))
            json_array_append_new(chains, group_as_json(&chain, true));

    if (groups.count)
        qsort(groups.items, groups.count, sizeof(Group *), compare_counts);
    for (uint32_t i = 0; i < MIN(groups.count, MAX_GROUPS); i++)
        json_array_append_new(chains, group_as_json(groups.items[i], false));
    json_object_set_new(report, "async", chains);
    json_object_set_new(report, "suspended_methods", json_integer(finder.calls.count));
    table_free(&by_chain);
    table_free(&finder.by_awaited);
    table_free(&finder.box_types);
    arena_free(&finder.arena);
}
