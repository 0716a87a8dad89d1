#include "vm/debugger/points.h"

#include <stdlib.h>

#include "loader/body.h"
#include "loader/opcodes.h"
#include "vm/base/options.h"
#include "vm/base/table.h"
#include "vm/debugger/async.h"
#include "vm/debugger/attach.h"
#include "vm/debugger/breakpoints.h"
#include "vm/debugger/modules.h"
#include "vm/debugger/session.h"
#include "vm/debugger/stepping.h"
#include "vm/debugger/stop.h"
#include "vm/jit/import/async_plan.h"

typedef struct {
    const Method *method;
    uintptr_t *cell;
} Disarmed;

static struct {
    Arena arena;
    Table described; /* of DescribedCode, by its code */
    VECTOR(Disarmed) disarmed;
} points;

/* ---- Compiling ---- */

static void mark(uint8_t *kinds, uint32_t il_bytes, uint32_t il_offset, uint8_t kind)
{
    if (il_offset < il_bytes)
        kinds[il_offset] |= kind;
}

static bool completes_task(const Image *image, Token callee)
{
    const char *name = metadata_string(image, callee, MEMBER_REF_NAME);
    return string_equals(name, "SetResult") || string_equals(name, "SetException");
}

static void mark_instructions(uint8_t *kinds, const Method *method, Bytes il)
{
    bool is_async = async_is_move_next(method), is_prefixed = false;
    CilInstruction cil = {0};
    while (cil_decode(il, cil.next_offset, &cil)) {
        bool is_call = cil.op == CIL_CALL || cil.op == CIL_CALLVIRT || cil.op == CIL_CALLI || cil.op == CIL_NEWOBJ;
        if (is_call)
            mark(kinds, il.size, cil.next_offset, POINT_AFTER_CALL);
        if (is_call && method_is_runtime_async(method)) {
            mark(kinds, il.size, cil.offset + ASYNC_YIELD_POINT, POINT_YIELD);
            mark(kinds, il.size, cil.offset + ASYNC_RESUME_POINT, POINT_RESUME);
        }
        if (cil.op == CIL_RET)
            mark(kinds, il.size, cil.offset, POINT_RETURN | (method_is_runtime_async(method) ? POINT_COMPLETE : 0));
        SequencePoint statement;
        if (is_async && cil.op == CIL_CALL && !is_prefixed &&
            completes_task(method_module(method)->image, (Token)cil.operand) &&
            method_find_statement(method, cil.offset, &statement) && statement.is_hidden)
            mark(kinds, il.size, cil.offset, POINT_COMPLETE);
        is_prefixed = cil.op == CIL_TAIL;
    }
}

/* A method that has had code before is being compiled again, and its old cells are about to be freed. */
static void forget_cells(const Method *method)
{
    lock_acquire(&session.lock);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < points.disarmed.count; i++)
        if (points.disarmed.items[i].method != method || method->code != arch_compile_stub)
            points.disarmed.items[kept++] = points.disarmed.items[i];
    points.disarmed.count = kept;
    lock_release(&session.lock);
}

void points_choose(Jit *jit)
{
    Method *method = jit->method;
    MethodBody body;
    Error ignored;
    if (jit->optimizing || !import_is_debugged(method) ||
        !body_read(method_module(method)->image, method->token, &body, &ignored))
        return;
    modules_announce(method_module(method)); /* the thread that loaded it may not have got so far */
    if (LOAD_RELAXED(method->cells))
        forget_cells(method);
    uint8_t *kinds = arena_alloc(&jit->arena, body.il.size + 1);
    jit->debug_points = (Bytes){kinds, body.il.size};
    PointReader reader = pdb_points(module_pdb(method_module(method)), method->token);
    while (pdb_next_point(&reader))
        mark(kinds, body.il.size, reader.point.il_offset, reader.point.is_hidden ? 0 : POINT_STATEMENT);
    if (!reader.has_visible)
        return;
    mark_instructions(kinds, method, body.il);
    Await await;
    for (Reader awaits = async_awaits(method); async_next_await(&awaits, &await);) {
        mark(kinds, body.il.size, await.yield_offset, POINT_YIELD);
        mark(kinds, body.il.size, await.resume_offset, POINT_RESUME);
    }
}

static bool describes(const void *item, const void *code)
{
    return ((const DescribedCode *)item)->code == code;
}

const DescribedCode *points_find(const Code *code)
{
    return table_find(&points.described, hash_mix(0, (uintptr_t)code), describes, code);
}

void points_describe(const Jit *jit, const Code *code, const ImportResult *import)
{
    if (!jit->debug_points.data)
        return;
    lock_acquire(&session.lock);
    if (options_are_debugging()) {
        uint32_t count = import->described_count, il_bytes = jit->debug_points.size;
        DescribedCode *described = arena_alloc(&points.arena, sizeof *described + count * sizeof *described->variables);
        const uint8_t *kinds = memcpy(arena_alloc(&points.arena, il_bytes + 1), jit->debug_points.data, il_bytes);
        *described = (DescribedCode){code, {kinds, il_bytes}, count};
        for (uint32_t i = 0; i < count; i++)
            if (import->variables[i])
                described->variables[i] =
                    (struct DescribedVariable){import->variable_types[i], import->variables[i]->offset};
        table_add(&points.described, hash_mix(0, (uintptr_t)code), described);
        if (attach_note_compiled(jit->method))
            breakpoints_report_changes();
    }
    lock_release(&session.lock);
}

/* ---- Running ---- */

void points_arm_all(void)
{
    for (uint32_t i = 0; i < points.disarmed.count; i++)
        STORE_RELAXED(*points.disarmed.items[i].cell, 0);
    points.disarmed.count = 0;
}

void points_forget_all(void)
{
    table_free(&points.described);
    arena_free(&points.arena);
    memset(&points, 0, sizeof points);
}

typedef struct {
    StackFrame frame;
    uint8_t kinds;
    bool has_breakpoint, has_step;
} Arrival;

static void decide(Evaluator *ev, void *data)
{
    Arrival *arrival = data;
    StopCause cause = {.reason = NULL};
    if (arrival->has_breakpoint)
        breakpoints_hit(ev, &arrival->frame, &cause);
    if (!cause.reason && arrival->has_step)
        step_arrive(ev, &arrival->frame, arrival->kinds, &cause);
    if (cause.reason)
        stop_here(&cause);
}

void points_reach(Method *method, uint32_t il_offset, uintptr_t *cell)
{
    Frame frame;
    frame_first(&frame, current_thread->transition);
    Arrival arrival = {.frame = {.method = method_declared(method),
                                 .il_offset = il_offset,
                                 .address = (uintptr_t)frame.link,
                                 .thread = current_thread}};
    lock_acquire(&session.lock);
    const DescribedCode *described = arrival.frame.described = points_find(frame.code);
    if (described && session.is_connected) {
        arrival.kinds = described->points.data[il_offset];
        arrival.has_breakpoint = arrival.kinds & POINT_STATEMENT && breakpoints_exist_at(method, il_offset);
        arrival.has_step = step_wants(arrival.frame.method, arrival.kinds);
    }
    bool is_wanted = arrival.has_breakpoint || arrival.has_step;
    if (!is_wanted && !LOAD_RELAXED(*cell)) {
        STORE_RELAXED(*cell, 1);
        if (described)
            VECTOR_PUSH(&points.arena, points.disarmed, (Disarmed){method, cell});
    }
    lock_release(&session.lock);
    if (is_wanted && !eval_is_running_code())
        stop_consider(decide, &arrival);
}
