#include "vm/jit/import/async_plan.h"

#include "vm/base/keep.h"
#include "vm/base/memo.h"
#include "vm/base/zone.h"
#include "vm/jit/import/il_flow.h"
#include "vm/jit/import/import.h"
#include "vm/types/module.h"

typedef struct {
    IlFlow flow;
    Error *err;
    VECTOR(SavedField) fields;
    VECTOR(SavedField) shared; /* of results and of values on the stack, which awaits take turns to use */
    uint32_t end;              /* of the fields so far */
    SavedField *variables;
    bool keeps_all_variables;
} Planner;

/* ---- Finding the awaits ---- */

/* By names alone, since most of a method's calls are never made, and their types need not load. */
static bool names_async_helpers(const Image *image, Token token)
{
    if (token_table(token) == TABLE_METHOD_SPEC)
        token = metadata_token(image, token, METHOD_SPEC_METHOD);
    if (!metadata_has(image, token) ||
        (token_table(token) != TABLE_MEMBER_REF && token_table(token) != TABLE_METHOD_DEF))
        return false;
    Token owner = token_table(token) == TABLE_MEMBER_REF ? metadata_token(image, token, MEMBER_REF_CLASS)
                                                         : metadata_owner(image, token);
    return (token_table(owner) == TABLE_TYPE_REF || token_table(owner) == TABLE_TYPE_DEF) &&
           string_equals(metadata_type_name(image, owner).name, "AsyncHelpers");
}

typedef VECTOR(struct Await {
    IlStep *step;
    Type *result;
}) Awaits;

/* TailAwait, which only the helpers themselves use, says that the next await is followed by a return. */
static bool find_awaits(Planner *planner, Awaits *awaits)
{
    IlFlow *flow = &planner->flow;
    Module *module = method_module(flow->method);
    GenericContext context = method_context(flow->method);
    bool is_tail = false;
    for (IlStep *step = flow->steps; step < flow->steps + flow->step_count; step++) {
        Token token = (Token)step->cil.operand;
        if (!step->is_reached || step->cil.op != CIL_CALL || !names_async_helpers(module->image, token))
            continue;
        Method *callee = method_from_token(module, token, &context, planner->err);
        const Signature *signature = callee ? method_signature(callee, planner->err) : NULL;
        if (!signature)
            return false;
        if (!method_is_await_helper(callee)) {
            is_tail |= module == corelib && string_equals(method_name(callee), "TailAwait");
        } else if (is_tail) {
            is_tail = false;
        } else {
            step[1].begins_block = true;
            VECTOR_PUSH(flow->arena, *awaits, (struct Await){step, signature->result});
        }
    }
    return true;
}

/* ---- Laying out the continuation ---- */

static SavedField add_field(Planner *planner, Type *type, uint32_t alignment)
{
    SavedField field = {type, (uint32_t)align_up(planner->end, MIN(alignment, POINTER_SIZE))};
    planner->end = field.offset + type->value_size;
    VECTOR_PUSH(planner->flow.arena, planner->fields, field);
    return field;
}

static bool can_be_kept(const Type *type)
{
    return type->element_type != ELEMENT_TYPE_BYREF && type->element_type != ELEMENT_TYPE_VOID &&
           !type_is_byref_like(type);
}

/* A field of this type that is not among the `taken_count` which the await uses already. It is aligned as a result must
 * be. */
static SavedField share_field(Planner *planner, Type *type, const SavedField *taken, uint32_t taken_count)
{
    type = type->storage == STORAGE_REF ? known_type(KNOWN_OBJECT) : type;
    if (!can_be_kept(type))
        return (SavedField){type, 0};
    uint32_t earlier = 0;
    for (uint32_t i = 0; i < taken_count; i++)
        earlier += taken[i].type == type;
    for (uint32_t i = 0; i < planner->shared.count; i++)
        if (planner->shared.items[i].type == type && earlier-- == 0)
            return planner->shared.items[i];
    SavedField field = add_field(planner, type, POINTER_SIZE);
    VECTOR_PUSH(planner->flow.arena, planner->shared, field);
    return field;
}

static bool plan_stack(Planner *planner, AwaitPoint *point, const struct Await *await)
{
    const IlValue *value = await->step->stack;
    point->depth = value ? value->depth : 0;
    SavedField *stack = ARRAY_BESIDE(planner->flow.method, SavedField, point->depth);
    point->stack = stack;
    for (uint32_t i = point->depth; value; value = value->below) {
        Type *type = il_flow_type(&planner->flow, value, planner->err);
        if (!type)
            return false;
        i--;
        stack[i] = share_field(planner, type, stack + i + 1, point->depth - i - 1);
    }
    point->result = share_field(planner, await->result, stack, point->depth);
    return true;
}

static bool plan_variables(Planner *planner, AwaitPoint *point, const IlStep *step)
{
    const IlFlow *flow = &planner->flow;
    VECTOR(uint32_t) live = {0};
    for (uint32_t i = 0; i < flow->variable_count; i++) {
        Type *type = flow->variables[i];
        if (!type || !(planner->keeps_all_variables || il_flow_is_live_after(flow, step, i)) || !can_be_kept(type))
            continue;
        if (!type_load_value(type, planner->err))
            return false;
        if (!planner->variables[i].type)
            planner->variables[i] = add_field(planner, type, type->alignment);
        VECTOR_PUSH(flow->arena, live, i);
    }
    uint32_t *kept = ARRAY_BESIDE(flow->method, uint32_t, live.count);
    for (uint32_t i = 0; i < live.count; i++)
        kept[i] = live.items[i];
    point->live = kept;
    point->live_count = live.count;
    return true;
}

static bool is_guarded(const MethodBody *body, uint32_t offset)
{
    for (uint32_t i = 0; i < body->clause_count; i++) {
        Clause clause = body_clause(body, i);
        if (offset - clause.try_offset < clause.try_length)
            return true;
    }
    return false;
}

static AsyncPlan *make_plan(Planner *planner)
{
    IlFlow *flow = &planner->flow;
    Method *method = flow->method;
    Awaits awaits = {0};
    if (!find_awaits(planner, &awaits))
        return NULL;
    AsyncPlan *plan = alloc_beside(method, sizeof *plan + awaits.count * sizeof(AwaitPoint));
    if (!awaits.count)
        return plan;

    il_flow_find_live(flow);
    plan->count = awaits.count;
    plan->variables = planner->variables = ARRAY_BESIDE(method, SavedField, flow->variable_count);
    planner->end = continuation_data_offset();
    for (uint32_t i = 0; i < (flow->body.clause_count ? SAVED_FIXED_COUNT : SAVED_EXCEPTION); i++)
        add_field(planner, known_type(KNOWN_OBJECT), POINTER_SIZE);
    Method *resumed = method_variant(method_declared(method), VARIANT_RESUMED);
    for (uint32_t i = 0; i < awaits.count; i++) {
        const IlStep *step = awaits.items[i].step;
        AwaitPoint *point = &plan->points[i];
        *point = (AwaitPoint){.resumed = resumed,
                              .self = point,
                              .il_offset = step->cil.offset,
                              .next_offset = step->cil.next_offset,
                              .is_guarded = is_guarded(&flow->body, step->cil.offset)};
        if (!plan_variables(planner, point, step) || !plan_stack(planner, point, &awaits.items[i]))
            return NULL;
    }
    plan->type = continuation_type_new(method, planner->fields.items, planner->fields.count);
    return method_signature(resumed, planner->err) ? plan : NULL;
}

const AsyncPlan *async_plan(Method *body, Error *err)
{
    static KEPT Memo plans;
    const AsyncPlan *plan = memo_get(&plans, body);
    if (plan)
        return plan;
    SCOPED_ARENA(arena);
    Module *module = method_module(body);
    Planner planner = {.err = err, .keeps_all_variables = module != corelib && import_is_debug_build(module)};
    return has_room_beside(body, 0, err) && il_flow_read(&planner.flow, &arena, body, err)
               ? memo_put(&plans, body, make_plan(&planner))
               : NULL;
}

const AwaitPoint *async_plan_find(const AsyncPlan *plan, uint32_t il_offset)
{
    uint32_t low = 0, high = plan->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (plan->points[middle].il_offset < il_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < plan->count && plan->points[low].il_offset == il_offset ? &plan->points[low] : NULL;
}
