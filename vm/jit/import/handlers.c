/* vm/jit/import/handlers.c - exception clauses.
 *
 * A finally block is imported twice. `leave` runs one copy as ordinary control flow, and the unwinder enters the other,
 * which ends by resuming the unwinding. Were they one, everything live after the block would seem live into a handler,
 * and would have to stay in memory. A finally block inside another handler has just one copy, which the unwinder
 * runs in the way that `leave` does. Otherwise each level of nesting would double the code. */
#include "vm/jit/import/handlers.h"
#include "vm/code/code.h"
#include "vm/jit/import/branch_profile.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/exits.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/osr_handlers.h"
#include "vm/jit/import/scan.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/known.h"

static const struct {
    uint32_t count;
    struct ValueRun run;
} unwind_state_map = {1, {offsetof(UnwindState, exception), 1, false}};

void handlers_read(Importer *im)
{
    const Body *body = &im->body;
    im->regions = ARENA_ARRAY(&im->jit->arena, Region, body->clause_count);
    for (uint32_t i = 0; i < body->clause_count; i++) {
        Clause clause = body->synthetic ? body->synthetic->clauses[i] : body_clause(&body->image, i);
        bool known = clause_catches(&clause) || clause.kind == CLAUSE_FINALLY || clause.kind == CLAUSE_FAULT;
        if (!known || !clause.try_length || !clause.handler_length || clause_guards(&clause, clause.handler_offset) ||
            clause_handler_has(&clause, clause.try_offset) || clause_handler_has(&clause, 0) ||
            clause_filter_has(&clause, 0) ||
            (clause.kind == CLAUSE_FILTER && clause.filter_offset >= clause.handler_offset))
            import_invalid(im, "an exception clause is malformed");
        im->regions[i].clause = clause;
        im->has_choices |= clause_catches(&clause);
    }
}

/* The first clause from `first` on that guards `offset`. An exception does not leave a filter. */
static Region *guard_from(Importer *im, uint32_t first, uint32_t offset)
{
    for (Region *region = im->regions + first; region < im->regions + im->body.clause_count; region++) {
        if (clause_guards(&region->clause, offset))
            return region;
        if (clause_filter_has(&region->clause, offset))
            return NULL;
    }
    return NULL;
}

void handlers_assign(Importer *im)
{
    if (!im->body.clause_count)
        return;
    for (uint32_t i = 0; i < im->block_count; i++)
        im->blocks[i].guard = guard_from(im, 0, im->blocks[i].start);
    /* Inner clauses come first in the table, so going backwards leaves each block with its innermost one. */
    for (uint32_t i = im->body.clause_count; i-- > 0;) {
        Region *region = &im->regions[i];
        const Clause *clause = &region->clause;
        region->outer = guard_from(im, i + 1, clause->try_offset);
        IlBlock *handler = scan_block_at(im, clause->handler_offset);
        IlBlock *first = clause->kind == CLAUSE_FILTER ? scan_block_at(im, clause->filter_offset) : handler;
        if (first->begins || handler->begins)
            import_invalid(im, "two exception clauses share a handler");
        first->begins = handler->begins = region;
        handler->is_open |= clause->kind == CLAUSE_FINALLY;
        for (IlBlock *block = first;
             block < im->blocks + im->block_count && (block < handler || clause_handler_has(clause, block->start));
             block++)
            block->enclosing = region;
    }
}

/* ECMA-335 I.12.4.2.8: only an exception enters a handler or a filter, and only `leave` jumps out of a try block or a
 * catch block. */
static bool allows_jump(const Clause *clause, uint32_t from, uint32_t to, bool is_leave)
{
    if (clause_filter_has(clause, from) != clause_filter_has(clause, to))
        return false;
    if (clause_handler_has(clause, from) != clause_handler_has(clause, to))
        return is_leave && clause_catches(clause) && clause_handler_has(clause, from);
    return is_leave || !clause_guards(clause, from) || clause_guards(clause, to);
}

/* A try block is entered at its start, except by `leave` from a catch block. */
static bool enters_try_midway(const IlBlock *from, const IlBlock *to)
{
    for (const Region *region = to->guard; region && !clause_guards(&region->clause, from->start);
         region = region->outer)
        if (to->start != region->clause.try_offset)
            return true;
    return false;
}

void handlers_check_jump(Importer *im, const IlBlock *from, const IlBlock *to, bool is_leave)
{
    bool allowed = (is_leave && from->enclosing) || !enters_try_midway(from, to);
    bool is_plain = !from->enclosing && !to->enclosing &&
                    (is_leave || !from->guard || clause_guards(&from->guard->clause, to->start));
    for (uint32_t i = 0; allowed && !is_plain && i < im->body.clause_count; i++)
        allowed = allows_jump(&im->regions[i].clause, from->start, to->start, is_leave);
    if (!allowed) {
        im->cil.offset = from->last_offset;
        import_invalid(im, "control enters or leaves a try block, a handler or a filter in a way that it may not");
    }
}

static Handler *new_handler(Importer *im, ClauseKind kind, Handler *outer)
{
    Jit *jit = im->jit;
    Handler *handler = ARENA_NEW(&jit->arena, Handler);
    *handler = (Handler){.id = jit->handlers.count, .kind = (uint8_t)kind, .outer = outer};
    VECTOR_PUSH(&jit->arena, jit->handlers, handler);
    handler->state = ir_new_slot(jit, sizeof(UnwindState), POINTER_SIZE, (const ValueMap *)&unwind_state_map);
    handler->state->fixed = true;
    return handler;
}

static bool lies_in_handler(const Region *inner, const Region *outer)
{
    return clause_handler_has(&outer->clause, inner->clause.try_offset);
}

static Handler *reach_region(Importer *im, Region *region)
{
    if (!region || (im->taken_handler && !lies_in_handler(region, im->taken_handler)))
        return im->caller ? im->caller_handler : im->builder->guard;
    if (region->handler)
        return region->handler;
    region->handler = new_handler(im, region->clause.kind, reach_region(im, region->outer));
    region->handler->site = clause_catches(&region->clause) ? im->site : NULL;
    if (region->clause.kind == CLAUSE_CATCH &&
        !import_catch_type(im, region->clause.class_token, &region->handler->catch_type))
        longjmp(im->jit->abandon, 1);
    return region->handler;
}

bool handlers_in_filter(const Importer *im, const IlBlock *block)
{
    for (uint32_t i = 0; block->enclosing && i < im->body.clause_count; i++)
        if (clause_filter_has(&im->regions[i].clause, block->start))
            return true;
    return im->caller_in_filter;
}

Handler *handlers_reach(Importer *im, const IlBlock *block)
{
    return !block->guard && !im->caller_in_filter && handlers_in_filter(im, block) ? NULL
                                                                                   : reach_region(im, block->guard);
}

Handler *handlers_reach_around(Importer *im, const IlBlock *block)
{
    Region *region = block->guard;
    while (region && lies_in_handler(region, block->enclosing))
        region = region->outer;
    return reach_region(im, region);
}

static Ins *load_state(Importer *im, const Handler *handler, size_t offset, Storage storage)
{
    return memory_load_scalar(im, memory_at(ir_slot_address(im->jit, handler->state, 0), offset, 0), storage);
}

Ins *handlers_load_exception(Importer *im, const Handler *handler)
{
    return load_state(im, handler, offsetof(UnwindState, exception), STORAGE_REF);
}

/* A catch block counts as running while this is not null. */
static void store_exception(Importer *im, const Handler *handler, Ins *exception)
{
    Ins *state = ir_slot_address(im->jit, handler->state, 0);
    memory_store_scalar(im, memory_at(state, offsetof(UnwindState, exception), 0), STORAGE_REF, exception);
}

static Block *begin_landing(Importer *im, Handler *guard)
{
    Block *landing = ir_new_block(im->jit, guard);
    landing->is_landing = landing->cold = true;
    build_begin(im, landing);
    im->depth = 0;
    return landing;
}

static void run_finally(Importer *im, Region *region)
{
    if (!region->continuation)
        region->continuation = memory_new_scalar_slot(im, IR_I32)->slot;
    memory_store_scalar(im, memory_at(ir_slot_address(im->jit, region->continuation, 0), 0, 0), STORAGE_I32,
                        build_int(im, (int32_t)region->continuations.count));
    Block *after = build_new_block(im, false);
    after->handler = region->handler->outer;
    VECTOR_PUSH(&im->jit->arena, region->continuations, after);
    flow_goto(im, scan_block_at(im, region->clause.handler_offset));
    build_begin(im, after);
}

static void resume_unwinding(Importer *im, const Handler *handler)
{
    build_throw(im, HELPER_RESUME_UNWIND,
                ARGS(handlers_load_exception(im, handler),
                     load_state(im, handler, offsetof(UnwindState, target_frame), STORAGE_POINTER),
                     load_state(im, handler, offsetof(UnwindState, target_clause), STORAGE_POINTER)));
}

static bool has_one_copy(Importer *im, const Region *region)
{
    return region->clause.kind == CLAUSE_FINALLY && scan_block_at(im, region->clause.try_offset)->enclosing;
}

/* Leaves a catch block that has never run to baseline code. It then never joins the code after the try block, and a
 * loop around the clause keeps its one way in. */
static bool exit_for_catch(Importer *im, const Region *region, const IlBlock *block)
{
    IlBlock *start = scan_block_at(im, region->clause.try_offset);
    if (block->start != region->clause.handler_offset || !branch_profile_never_catches(im, region))
        return false;
    Block *landing = im->builder->block;
    im->current = start;
    landing->cold = false; /* which says nothing about the try block */
    ExitPlan *plan = exit_plan_at_block(im, block);
    landing->cold = true;
    if (plan) {
        store_exception(im, region->handler, ir_const(im->jit, IR_REF, 0));
        exit_build(im, plan);
    }
    return plan;
}

void handlers_resume_catch(Importer *im, const IlBlock *block)
{
    store_exception(im, reach_region(im, block->begins), import_peek(im, 1)->ins);
}

static void land_at(Importer *im, Region *region, IlBlock *block)
{
    Block *landing = begin_landing(im, handlers_reach(im, block));
    landing->in_filter = handlers_in_filter(im, block);
    *(clause_filter_has(&region->clause, block->start) ? &region->handler->filter : &region->handler->entry) = landing;
    im->cil.offset = block->start;
    if (has_one_copy(im, region)) {
        run_finally(im, region);
        resume_unwinding(im, region->handler);
        return;
    }
    if (clause_catches(&region->clause)) {
        import_push(im, scalar(handlers_load_exception(im, region->handler)));
        if (exit_for_catch(im, region, block))
            return;
    }
    flow_goto(im, block);
}

void handlers_enter(Importer *im, IlBlock *block)
{
    Region *region = block->begins;
    bool *entered = &region->entered[clause_filter_has(&region->clause, block->start)];
    if (region->handler && clause_catches(&region->clause) && !*entered) {
        *entered = true;
        land_at(im, region, block);
    }
}

/* Ends the copy of a finally block that `leave` runs. */
static void finish_exit(Importer *im, Region *region)
{
    if (!region->exit)
        return;
    build_begin(im, region->exit);
    region->exit = NULL;
    uint32_t count = region->continuations.count;
    if (count == 1) {
        build_jump(im, region->continuations.items[0]);
        return;
    }
    Ins *chosen =
        memory_load_scalar(im, memory_at(ir_slot_address(im->jit, region->continuation, 0), 0, 0), STORAGE_I32);
    build_end(im, IR_SWITCH, 1, &chosen, count)->block->successors = region->continuations.items;
}

/* Forgets that a handler's blocks, and the clauses within them, have been imported. */
static void forget_handler(Importer *im, const Clause *clause)
{
    for (uint32_t i = 0; i < im->block_count; i++)
        if (clause_handler_has(clause, im->blocks[i].start))
            im->blocks[i].entry = NULL;
    for (Region *inner = im->regions; inner < im->regions + im->body.clause_count; inner++)
        if (clause_handler_has(clause, inner->clause.try_offset))
            *inner = (Region){.clause = inner->clause, .outer = inner->outer};
}

bool handlers_land(Importer *im)
{
    Region *end = im->regions + im->body.clause_count;
    for (Region *region = im->regions; region < end; region++) {
        if (!clause_catches(&region->clause))
            continue;
        handlers_enter(im, scan_block_at(im, region->clause.handler_offset));
        if (region->clause.kind == CLAUSE_FILTER)
            handlers_enter(im, scan_block_at(im, region->clause.filter_offset));
    }
    for (Region *region = im->regions; region < end && !im->waiting_count; region++) {
        if (!region->handler || clause_catches(&region->clause))
            continue;
        if (!region->unwinding) {
            if (!has_one_copy(im, region)) {
                finish_exit(im, region);
                forget_handler(im, &region->clause);
                region->loops = NULL;
            }
            region->unwinding = true;
            land_at(im, region, scan_block_at(im, region->clause.handler_offset));
        }
        if (!im->waiting_count)
            finish_exit(im, region);
    }
    return im->waiting_count;
}

/* Marks the catch blocks that `leave` ends, among the clauses from `first` up to `end`, as no longer running. Returns
 * true if the code ends with one of them. */
static bool end_catches(Importer *im, Region *first, const Region *end, uint64_t target)
{
    for (Region *region = first; im->current->enclosing && region < end; region++) {
        const Clause *clause = &region->clause;
        if (!clause_catches(clause) || !clause_handler_has(clause, im->cil.offset) ||
            clause_handler_has(clause, target))
            continue;
        if (osr_handler_ends(im, region))
            return true;
        if (region->handler)
            store_exception(im, region->handler, ir_const(im->jit, IR_REF, 0));
    }
    return false;
}

void handlers_leave(Importer *im)
{
    uint64_t target = (uint64_t)im->cil.operand;
    im->depth = 0;
    Region *inner = im->regions;
    for (Region *region = im->current->guard; region; region = region->outer) {
        if (region->clause.kind != CLAUSE_FINALLY || clause_guards(&region->clause, target))
            continue;
        if (end_catches(im, inner, region, target))
            return;
        inner = region;
        run_finally(im, region);
    }
    if (!end_catches(im, inner, im->regions + im->body.clause_count, target))
        flow_goto(im, scan_block_at(im, im->cil.operand));
}

void handlers_end_finally(Importer *im)
{
    Region *region = im->current->enclosing;
    if (!region || clause_catches(&region->clause) || (!region->handler && region != im->taken_handler))
        import_invalid(im, "endfinally is not in a finally or fault block");
    if (osr_handler_ends(im, region))
        return;
    if (region->unwinding && !has_one_copy(im, region)) {
        resume_unwinding(im, region->handler);
        return;
    }
    if (!region->exit)
        region->exit = ir_new_block(im->jit, im->builder->block->handler);
    region->exit->in_filter = im->builder->block->in_filter;
    build_jump(im, region->exit);
}

void handlers_end_filter(Importer *im)
{
    const Region *region = im->current->enclosing;
    if (!region || !clause_filter_has(&region->clause, im->cil.offset))
        import_invalid(im, "endfilter is not in a filter");
    build_end(im, IR_END_FILTER, ARGS(import_pop_as(im, IR_I32)), 0);
}

const Handler *handlers_running_catch(const Importer *im, uint32_t il_offset)
{
    for (const Region *region = im->regions; region < im->regions + im->body.clause_count; region++)
        if (clause_catches(&region->clause) && region->handler && clause_handler_has(&region->clause, il_offset))
            return region->handler;
    return NULL;
}

void handlers_rethrow(Importer *im)
{
    const Handler *handler = handlers_running_catch(im, im->cil.offset);
    if (!handler && !im->taken_handler)
        import_invalid(im, "rethrow is not in a catch block");
    Ins *exception = handler ? handlers_load_exception(im, handler)
                             : memory_load_scalar(im, memory_at(ir_slot_address(im->jit, im->taken_exception, 0), 0, 0),
                                                  STORAGE_REF);
    build_throw(im, HELPER_RETHROW, ARGS(exception));
}

static void call_monitor(Importer *im, Method *method)
{
    Memory lock = memory_at(ir_slot_address(im->jit, im->builder->lock, 0), 0, 0);
    Value object = scalar(memory_load_scalar(im, lock, STORAGE_REF));
    calls_direct(im, method, &object);
}

void handlers_continue_under(Importer *im, Handler *handler)
{
    Block *block = build_new_block(im, false);
    block->handler = handler;
    build_jump(im, block);
    build_begin(im, block);
}

void handlers_guard_body(Importer *im, void (*clean_up)(Importer *im))
{
    Handler *outer = im->builder->block->handler, *guard = new_handler(im, CLAUSE_FAULT, outer);
    *(im->caller ? &im->caller_handler : &im->builder->guard) = guard;
    Block *body = build_new_block(im, false);
    body->handler = guard;
    build_jump(im, body);
    guard->entry = begin_landing(im, outer);
    clean_up(im);
    resume_unwinding(im, guard);
    build_begin(im, body);
}

static void release_lock(Importer *im)
{
    call_monitor(im, CORELIB_METHOD("System.Threading", "Monitor", "Exit", 1));
}

void handlers_lock(Importer *im)
{
    Builder *builder = im->builder;
    Value object = im->signature->has_this ? frame_load(im, 0) : (Value){.kind = VALUE_TYPE, .type = im->method->owner};
    Ins *lock = memory_new_scalar_slot(im, IR_REF);
    builder->lock = lock->slot;
    memory_store_scalar(im, memory_at(lock, 0, 0), STORAGE_REF, import_materialize(im, object).ins);
    call_monitor(im, CORELIB_METHOD("System.Threading", "Monitor", "Enter", 1));
    handlers_guard_body(im, release_lock);
}

void handlers_unlock(Importer *im)
{
    handlers_continue_under(im, NULL);
    release_lock(im);
}
