/* vm/jit/import/inline.c - chooses calls to inline, and imports the callee in their place. */
#include "vm/jit/import/inline.h"
#include "vm/code/code.h"
#include "vm/interop/icall.h"
#include "vm/jit/import/async.h"
#include "vm/jit/import/body.h"
#include "vm/jit/import/branch_profile.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/exits.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/handlers.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/scan.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"

/* Sizes are bytes of IL; budgets are instructions of IR in the whole compilation. */
enum {
    TRIVIAL_SIZE = 16, /* no larger than a call of it */
    SELDOM_SIZE = 24,
    USUAL_SIZE = 48,
    OFTEN_BONUS = 72,
    LOOP_BONUS = 48,
    ARGUMENT_BONUS = 24,    /* for each one that inlining lets the optimizer see into */
    COPY_BONUS_MAX = 240,   /* in a loop, a byte for each that a call would copy to or from the stack */
    PRUNED_SIZE_MAX = 1000, /* of a method that may turn out small enough without the blocks that never run */
    THROWER_SIZE = 128,
    USUAL_BUDGET = 2500,
    FRUGAL_BUDGET = 500, /* in place of that, where the code no longer fits the processor's caches */
    LOOP_BUDGET = 6000,
    FORCED_BUDGET = 20000,
    DEPTH_LIMIT = 20,
    MAX_CLAUSES = 3,
};

/* Times that a call is made, for each call of the compiled method. */
#define SELDOM_BELOW 0.03F
#define OFTEN_FROM 0.2F
#define LOOP_FROM 1.5F

static void forbid(Method *method, uint32_t flags)
{
    atomic_fetch_or(&method->jit_flags, (uint8_t)flags);
}

static bool may_inline(const Method *method)
{
    uint32_t forbidding = IMPL_ATTR_NO_INLINING | IMPL_ATTR_SYNCHRONIZED;
    return !(method->impl_attributes & forbidding) && !(method->attributes & METHOD_ATTR_REQUIRE_SEC_OBJECT) &&
           !(method->jit_flags & JIT_NEVER_INLINE) && import_may_optimize(method);
}

/* Whether one of the handlers may go on into the caller: a catch block, or a clause inside a handler, since the
 * unwinder and `leave` share the one copy of such a clause (see handlers.c). */
static bool handlers_may_rejoin(const Body *body)
{
    for (uint32_t i = 0; i < body->clause_count; i++) {
        Clause clause = body_clause(&body->image, i);
        if (clause_catches(&clause))
            return true;
        for (uint32_t k = 0; k < body->clause_count; k++)
            if (clause_handler_has(&clause, body_clause(&body->image, k).try_offset))
                return true;
    }
    return false;
}

static bool find_inlinable_body(Importer *im, Method *method, Body *body)
{
    if (!body_find(method, body, im->err))
        return false;
    if (!body->clause_count)
        return true;
    if (body->clause_count > MAX_CLAUSES || body->synthetic || im->builder->block->in_filter)
        return false;
    if (!handlers_may_rejoin(body))
        return jit_pass_is_enabled("inline_finally");
    return jit_pass_is_enabled("inline_catch") && im->jit->sites.count + 1 < 1 << HANDLER_INLINED_BITS;
}

/* The size of IL that can be inlined, or 0. Notes a method that only throws, which is better called. */
static uint32_t measure(Importer *im, Method *method)
{
    Body body;
    bool has_own_il = method->kind == METHOD_DEFINED || (method->kind == METHOD_SYNTHETIC && method->source->hidden);
    if (!has_own_il || !find_inlinable_body(im, method, &body))
        return 0;
    if (body.il.size > THROWER_SIZE || method_is_runtime_async(method)) /* which also returns by suspending */
        return body.il.size;
    for (CilInstruction cil = {0}; cil.next_offset < body.il.size;)
        if (!cil_decode(body.il, cil.next_offset, &cil) || cil.op == CIL_RET || cil.op == CIL_JMP)
            return body.il.size;
    if (body.il.size)
        forbid(method, JIT_NEVER_INLINE | JIT_NEVER_RETURNS);
    return 0;
}

static uint32_t count_known_arguments(const Signature *signature, const Value *args)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < (uint32_t)signature->param_count + signature->has_this; i++)
        count += args[i].kind == VALUE_STRUCT || ir_floats(args[i].ins) || args[i].exact;
    return count;
}

static uint32_t count_copied_bytes(const Signature *signature)
{
    uint32_t bytes = 0;
    for (uint32_t i = 0; i <= signature->param_count; i++) {
        uint32_t size = (i < signature->param_count ? signature->params[i] : signature->result)->value_size;
        bytes += size > 2 * POINTER_SIZE && size <= IR_BLOCK_MAX / 2 ? size : 0;
    }
    return MIN(bytes, COPY_BONUS_MAX);
}

static Importer *open_callee(Importer *im, Method *method, const Body *body)
{
    Importer *callee = frame_new_importer(im->jit, im->builder, method, body);
    callee->caller = im;
    callee->signature = import_method_signature(im, method);
    callee->inline_depth = im->inline_depth + 1;
    callee->caller_handler = im->builder->block->handler;
    callee->caller_in_filter = im->builder->block->in_filter;
    callee->frequency = branch_profile_frequency(im);
    body_load_variables(callee);
    scan_body(callee, 0);
    return callee;
}

/* For a look at the callee's blocks and their counts. */
static Importer *preview_callee(Importer *im, Method *method, const Body *body)
{
    ImportResult *progress = im->builder->result;
    Method *outer = progress->inlining;
    progress->inlining = method;
    Importer *callee = open_callee(im, method, body);
    progress->inlining = outer;
    return callee;
}

/* The size of what would be imported, given that exits stand in for the rest. */
static uint32_t measure_reached(Importer *im, Method *method)
{
    Body body;
    if (!im->own_call.is_open || !exits_are_allowed(im) || !body_find(method, &body, im->err))
        return UINT32_MAX;
    return branch_profile_reached_bytes(preview_callee(im, method, &body));
}

/* Whether the frame has an object that it has made itself, which may yet be kept off the heap. */
static bool holds_new_object(const Importer *im)
{
    for (uint32_t i = 0; i < im->variable_count; i++) {
        Value value = im->variables[i].value;
        if (value.ins ? value.ins->op == IR_NEW_OBJECT : value.exact && i >= im->arg_count)
            return true;
    }
    return false;
}

/* Whatever the callers need after the call is live into the callee's catch blocks. Each store to such a variable then
 * goes to memory, and each such object escapes. That pays only at a call as hot as any of those stores, and only if the
 * catch blocks become exits: one that joins the callers' code would make them forget all that they know. */
static bool catches_cost_little(Importer *im, Method *method)
{
    Body body;
    if (!body_find(method, &body, im->err) || !handlers_may_rejoin(&body))
        return true;
    if (!im->own_call.is_open || !exits_are_allowed(im) || branch_profile_frequency(im) < OFTEN_FROM)
        return false;
    for (const Importer *outer = im; outer; outer = outer->caller)
        if (!branch_profile_is_among_hottest(outer) || holds_new_object(outer))
            return false;
    Importer *callee = preview_callee(im, method, &body);
    for (const Region *region = callee->regions; region < callee->regions + body.clause_count; region++)
        if (scan_block_at(callee, region->clause.try_offset)->enclosing ||
            (clause_catches(&region->clause) && !branch_profile_never_catches(callee, region)))
            return false;
    return true;
}

bool inline_is_worthwhile(Importer *im, Method *method, const Value *args)
{
    if (!im->jit->optimizing || im->prefix.tail || im->builder->dead || im->inline_depth >= DEPTH_LIMIT ||
        method->jit_flags & JIT_NEVER_INLINE || !jit_pass_is_enabled("inline"))
        return false;
    uint32_t size = measure(im, method), spent = im->jit->ins_count - im->builder->exit_ins_count;
    if (!size || !may_inline(method))
        return false;
    /* A small recursive method is inlined into itself once, which halves its calls. */
    for (const Importer *outer = im; outer; outer = outer->caller)
        if (outer->method == method && (im->caller || size > USUAL_SIZE))
            return false;
    bool is_asked_for = method->impl_attributes & IMPL_ATTR_AGGRESSIVE_INLINING;
    if (!is_asked_for && size <= PRUNED_SIZE_MAX && !catches_cost_little(im, method))
        return false;
    if (size <= TRIVIAL_SIZE)
        return spent < FORCED_BUDGET;
    /* A call on a local struct takes its address, which keeps the struct in memory on the hot paths too. Therefore it
     * is inlined even in cold code. */
    const Signature *signature = import_method_signature(im, method);
    bool on_local = signature->has_this && args[0].ins->op == IR_SLOT_ADDRESS;
    if (im->builder->block->cold && !(on_local && size <= USUAL_SIZE))
        return false;
    if (is_asked_for || method->attributes & METHOD_ATTR_PINVOKE_IMPL)
        return spent < FORCED_BUDGET;
    float frequency = branch_profile_frequency(im);
    uint32_t limit = ARGUMENT_BONUS * (count_known_arguments(signature, args) + on_local);
    limit += frequency < SELDOM_BELOW && !on_local ? SELDOM_SIZE : USUAL_SIZE;
    limit += frequency >= OFTEN_FROM ? OFTEN_BONUS : 0;
    limit += frequency >= LOOP_FROM ? LOOP_BONUS + count_copied_bytes(signature) : 0;
    uint32_t usual_budget = im->builder->result->favours_size ? FRUGAL_BUDGET : USUAL_BUDGET;
    if (spent >= (frequency >= LOOP_FROM ? LOOP_BUDGET : usual_budget))
        return false;
    return size <= limit ||
           (frequency >= OFTEN_FROM && size <= PRUNED_SIZE_MAX && measure_reached(im, method) <= limit);
}

static void bind_argument(Importer *callee, Variable *variable, Value value)
{
    Type *type = variable->type;
    /* What a handler might read must be in a slot. */
    bool changes = variable->address_taken || variable->store_count;
    bool needs_slot = changes || (callee->body.clause_count && !ir_floats(value.ins));
    if (value.kind == VALUE_STRUCT && !value.is_aliased && !value.ins->offset && value.ins->slot->type == type &&
        !memory_is_vector(type)) {
        variable->slot = value.ins->slot;
    } else if (value.kind == VALUE_SCALAR && !needs_slot) {
        value.ins = build_narrow(callee, value.ins, type->storage);
        if (value.ins->type == IR_REF && !value.type && type->storage == STORAGE_REF)
            value.type = type;
        variable->value = value;
    } else {
        memory_store(callee, frame_variable(callee, variable), type, value);
        if (!changes && value.kind == VALUE_SCALAR && import_exact_class(value))
            variable->value = (Value){.type = value.type, .exact = true};
    }
}

/* A variable that stays in memory is a root for the whole frame, and must not keep its object past the call. */
static void release_variables(Importer *callee)
{
    for (uint32_t i = 0; i < callee->variable_count; i++) {
        Variable *variable = &callee->variables[i];
        bool may_stay =
            (variable->address_taken || callee->body.clause_count) && variable->type->storage == STORAGE_REF;
        if (variable->slot && (variable->slot->pinned || may_stay))
            memory_zero(callee, frame_variable(callee, variable), variable->type);
    }
}

static Value import_callee_body(Importer *im, Importer *callee, const Value *args)
{
    Jit *jit = im->jit;
    callee->site = ARENA_NEW(&jit->arena, InlineSite);
    *callee->site = (InlineSite){jit->sites.count, callee->method, im->site, im->cil.offset};
    VECTOR_PUSH(&jit->arena, jit->sites, callee->site);
    im->builder->result->inline_count++;
    for (uint32_t i = 0; i < callee->arg_count; i++)
        bind_argument(callee, &callee->variables[i], args[i]);
    frame_enter(callee);
    if (callee->async)
        async_enter(callee, false);
    flow_import_body(callee, 0);
    frame_leave(callee);
    Value result = flow_join(callee, &callee->returns, callee->signature->result);
    release_variables(callee);
    if (result.kind == VALUE_SCALAR && result.ins->type == IR_REF && !result.type)
        result.type = callee->signature->result;
    return result;
}

bool inline_call(Importer *im, Method *method, Value *args, Value *result)
{
    Body body;
    if (!im->jit->optimizing || im->builder->dead || !may_inline(method) || !find_inlinable_body(im, method, &body) ||
        !body.il.size)
        return false;
    ImportResult *progress = im->builder->result;
    Method *outer = progress->inlining;
    progress->inlining = method;
    Importer *callee = open_callee(im, method, &body);
    bool possible = !callee->has_localloc && !callee->has_tail_call;
    if (possible)
        *result = import_callee_body(im, callee, args);
    else
        forbid(method, JIT_NEVER_INLINE);
    progress->inlining = outer;
    return possible;
}
