#include "vm/debugger/async.h"

#include "vm/debugger/eval/members.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/modules.h"

enum { MAX_LINKS = 16 }; /* between one machine and the next */

static Bytes awaits_note(const Method *method)
{
    const Image *pdb = method->kind == METHOD_DEFINED ? module_pdb(method_module(method)) : NULL;
    return pdb ? pdb_method_note(pdb, method->token, PDB_AWAITS) : (Bytes){0};
}

bool async_is_move_next(const Method *method)
{
    return awaits_note(method).size && type_is_state_machine(method->owner);
}

Reader async_awaits(const Method *move_next)
{
    Reader awaits = reader_of(awaits_note(move_next));
    read_u32(&awaits); /* the catch clause of an async void method */
    return awaits;
}

bool async_next_await(Reader *awaits, Await *await)
{
    await->yield_offset = read_u32(awaits);
    await->resume_offset = read_u32(awaits);
    read_compressed(awaits); /* the method that resumes, which is this one */
    return !awaits->overrun;
}

Method *async_move_next(Value *machine)
{
    return method_find(machine->type, "MoveNext", 0);
}

uint32_t async_waiting_offset(Evaluator *ev, Value *machine)
{
    const Value *state = value_field_named(ev, machine, "<>1__state");
    Await await = {0};
    Reader awaits = async_awaits(async_move_next(machine));
    for (int32_t left = state ? *(int32_t *)state->address : -1; left >= 0 && async_next_await(&awaits, &await);)
        left--;
    return await.yield_offset;
}

/* The first of those fields that the value has and that is not null, by its run-time type. */
static Value *first_field(Evaluator *ev, Value *owner, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Value *field = value_field_named(ev, owner, names[i]);
        if (field && !value_is_null(field))
            return value_actual(ev, field);
    }
    return NULL;
}

#define FIRST_FIELD(ev, owner, ...) \
    first_field(ev, owner, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

/* The builder of an async void method or of an iterator wraps another. */
static Value *task_of(Evaluator *ev, Value *machine)
{
    Value *builder = FIRST_FIELD(ev, machine, "<>t__builder");
    return FIRST_FIELD(ev, FIRST_FIELD(ev, builder, "_builder", "_methodBuilder") ?: builder, "m_task");
}

Value *async_identity(Evaluator *ev, Value *machine, bool is_about_to_yield)
{
    if (value_is_reference(machine))
        return machine;
    /* A struct moves into its task at the first await. This property makes the task ahead of that. */
    Value *builder = is_about_to_yield && !task_of(ev, machine) ? FIRST_FIELD(ev, machine, "<>t__builder") : NULL;
    const DataMember *property = builder ? members_find(ev, builder->type, "ObjectIdForDebugger") : NULL;
    if (property)
        member_read(ev, property, builder);
    return task_of(ev, machine);
}

bool async_has_task(Evaluator *ev, Value *machine)
{
    return task_of(ev, machine);
}

/* What is to run when a task completes, or a source of a ValueTask does. */
static Value *continuation_of(Evaluator *ev, Value *awaited)
{
    return FIRST_FIELD(ev, FIRST_FIELD(ev, awaited, "_valueTaskSource") ?: awaited, "m_continuationObject",
                       "_continuationState");
}

static Value *first_continuation(Evaluator *ev, Value *machine)
{
    return continuation_of(ev, FIRST_FIELD(ev, machine, "<>v__promiseOfValueOrEnd") ?: task_of(ev, machine));
}

bool async_is_awaited(Evaluator *ev, Value *machine)
{
    return first_continuation(ev, machine);
}

/* A continuation may be a delegate, a wrapper for a context, a list of several, or a task that combines others. */
static Value *follow(Evaluator *ev, Value *link)
{
    Value *items = FIRST_FIELD(ev, link, "_items");
    for (uint32_t i = 0; items && type_is_array(items->type) && i < value_length(ev, items); i++)
        if (!value_is_null(value_element(ev, items, i)))
            return value_actual(ev, value_element(ev, items, i));
    return continuation_of(ev, link) ?: FIRST_FIELD(ev, link, "_target", "m_action", "_continuation", "m_task");
}

Value *async_caller(Evaluator *ev, Value *machine)
{
    Value *link = first_continuation(ev, machine);
    for (uint32_t i = 0; link && i < MAX_LINKS; i++, link = follow(ev, link)) {
        Value *caller = FIRST_FIELD(ev, link, "StateMachine");
        if (caller)
            return async_move_next(caller) ? caller : NULL;
    }
    return NULL;
}

Value *async_own_caller(Evaluator *ev, Value *machine)
{
    for (uint32_t i = 0; i < MAX_ASYNC_CALLERS && (machine = async_caller(ev, machine)); i++)
        if (method_is_users_own(async_move_next(machine)))
            return machine;
    return NULL;
}
