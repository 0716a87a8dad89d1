/* vm/jit/import/frame.c - a method's variables, its entry and its exits, on-stack replacement included. */
#include "vm/jit/import/frame.h"
#include "vm/jit/import/async.h"
#include "vm/jit/import/body.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/exits.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/handlers.h"
#include "vm/jit/import/instructions.h"
#include "vm/jit/import/lower.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/osr_handlers.h"
#include "vm/jit/import/resume.h"
#include "vm/jit/import/scan.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

static Memory slot_memory(Importer *im, Slot *slot)
{
    return memory_at(ir_slot_address(im->jit, slot, 0), 0, 0);
}

/* At an offset from the address that `base` holds. */
static Memory other_frame_memory(Importer *im, Slot *base, int32_t offset)
{
    Ins *frame = memory_load_scalar(im, slot_memory(im, base), STORAGE_POINTER);
    frame->flags |= IR_NON_NULL;
    return (Memory){.base = frame, .offset = offset};
}

static void zero_at(Importer *im, Ins *position, Variable *variable)
{
    Block *current = im->builder->block;
    Block scratch = {0};
    im->builder->block = &scratch;
    memory_zero(im, slot_memory(im, variable->slot), variable->type);
    im->builder->block = current;
    FOR_EACH_INS (ins, &scratch)
        ir_insert_before(position, ins);
}

/* A local gets its slot when it is first mentioned, so that one in dead code costs nothing, not even its type. */
static void place_variable(Importer *im, Variable *variable)
{
    import_require(im, type_load_value(variable->type, im->err));
    if (variable->type->storage == STORAGE_VOID)
        import_invalid(im, "a variable has the type void");
    import_mention(im, variable->type);
    variable->slot = memory_new_slot(im, variable->type);
    variable->slot->pinned = variable->pinned && variable->type->storage != STORAGE_STRUCT && variable->slot->map;
    bool must_zero = im->body.init_locals || variable->slot->map || variable->type->storage != STORAGE_STRUCT;
    if (im->locals_start && must_zero)
        zero_at(im, im->locals_start, variable);
}

Memory frame_variable(Importer *im, Variable *variable)
{
    if (variable->base)
        return other_frame_memory(im, variable->base, variable->offset);
    if (!variable->slot)
        place_variable(im, variable);
    return slot_memory(im, variable->slot);
}

Value frame_load(Importer *im, uint32_t index)
{
    Variable *variable = &im->variables[index];
    if (variable->value.ins)
        return variable->value;
    Memory memory = frame_variable(im, variable);
    if (variable->type->storage == STORAGE_STRUCT && variable->slot)
        return (Value){.kind = VALUE_STRUCT, .ins = memory.base, .type = variable->type, .is_aliased = true};
    Value value = memory_load(im, memory, variable->type);
    if (variable->value.type) {
        value.type = variable->value.type;
        value.exact = variable->value.exact;
        variable->class_was_used = true;
    }
    return value;
}

/* A local has one class everywhere if all the stores that are imported agree on it, and no other code has stored to it,
 * as that of a frame which this one takes over from has. That is assumed from the first store on. Where a later one
 * proves it wrong, and may run before a load that has been imported already, the method is imported again. */
static void note_class(Importer *im, uint32_t index, Value value)
{
    Variable *variable = &im->variables[index];
    bool is_whole = im->jit->optimizing && (im->caller || !im->jit->is_osr);
    if (!is_whole || index < im->arg_count || variable->address_taken || value.kind != VALUE_SCALAR ||
        value.ins->type != IR_REF || (value.ins->op == IR_CONST && !value.ins->value))
        return;
    Type *class = import_exact_class(value);
    if (!variable->was_stored && class && !flow_class_is_forgotten(im, index)) {
        variable->value = (Value){.type = class, .exact = true};
    } else if (variable->value.type && variable->value.type != class) {
        variable->value = (Value){0};
        if (variable->class_was_used && (im->has_loops || im->body.clause_count))
            flow_forget_class(im, index);
    }
    variable->was_stored = true;
}

void frame_store(Importer *im, uint32_t index, Value value)
{
    Variable *variable = &im->variables[index];
    Memory memory = frame_variable(im, variable);
    value = import_coerce(im, value, variable->type);
    if (value.kind == VALUE_STRUCT)
        import_before_effect(im);
    note_class(im, index, value);
    memory_store(im, memory, variable->type, value);
}

void frame_keep_temporary(Importer *im, Value value)
{
    if (im->jit->optimizing || value.kind != VALUE_SCALAR || value.ins->type != IR_REF || ir_floats(value.ins) ||
        !import_keeps_temporaries(im->method) || import_next_is(im, CIL_RET) || import_next_is(im, CIL_THROW) ||
        value.ins == im->builder->last_kept)
        return;
    Ins *address = memory_new_scalar_slot(im, IR_REF);
    memory_store_scalar(im, memory_at(address, 0, 0), STORAGE_REF, value.ins);
    VECTOR_PUSH(&im->jit->arena, im->builder->kept, address);
    im->builder->last_kept = value.ins;
}

/* Without beforefieldinit, the static constructor runs before any static method, constructor or method of a value
 * type does (ECMA-335 I.8.9.5). */
static bool triggers_static_constructor(Method *method)
{
    Type *owner = method->owner;
    if (method->kind != METHOD_DEFINED || method->variant == VARIANT_RESUMED || method_is_async_stub(method) ||
        type_attributes(owner) & TYPE_ATTR_BEFORE_FIELD_INIT)
        return false;
    return method->attributes & (METHOD_ATTR_STATIC | METHOD_ATTR_RT_SPECIAL_NAME) || type_is_value_type(owner) ||
           type_is_interface(owner);
}

void frame_enter(Importer *im)
{
    /* The baseline tier's prologue zeroes every slot. */
    if (im->jit->optimizing && im->variable_count > im->arg_count)
        im->locals_start = build(im, IR_KEEP_ALIVE, IR_VOID, ARGS(build_int(im, 0)));
    /* An inlined method may never have been given code, which is when its module's initializer would have run. */
    bool enters_module = im->caller && im->method->kind == METHOD_DEFINED && im->module != im->caller->module;
    Type *global = enters_module ? module_initializer_type(im->module) : NULL;
    if (global)
        build_type_init(im, global);
    if (triggers_static_constructor(im->method))
        build_type_init(im, im->method->owner);
}

void frame_leave(Importer *im)
{
    if (im->locals_start)
        ir_remove(im->locals_start);
}

static Value unlock_before_return(Importer *im, Value result, Type *type)
{
    Ins *kept = result.kind == VALUE_NONE ? NULL : memory_spill(im, result, type);
    handlers_unlock(im);
    return kept ? memory_load(im, memory_at(kept, 0, 0), type) : result;
}

void frame_return(Importer *im)
{
    Type *type = im->async ? im->async->result : im->signature->result;
    Value value = {0};
    if (type->storage != STORAGE_VOID) {
        value = import_coerce(im, import_pop(im), type);
        if (value.kind == VALUE_SCALAR)
            value.ins = build_narrow(im, value.ins, type->storage);
    }
    if (im->depth)
        import_invalid(im, "values are left on the stack at a return");
    if (im->current && (im->current->guard || im->current->enclosing))
        import_invalid(im, "ret is inside a try block or a handler");
    if (im->async)
        value = async_leave(im, value);
    if (!im->caller && im->builder->lock)
        value = unlock_before_return(im, value, type);
    frame_return_value(im, value);
}

void frame_return_value(Importer *im, Value value)
{
    if (im->caller)
        flow_add_return(im, &im->returns, value);
    else
        lower_return(im, value);
}

const Signature *import_takeover_signature(const Signature *signature)
{
    return signature_make(CALLCONV_DEFAULT, signature->result, (Type *[]){type_primitive(ELEMENT_TYPE_I)}, 1);
}

/* The optimized code runs the rest of the method, handlers and all, so this call is outside every try block. The lock
 * of a synchronized method stays with this frame, which releases it on a return or an exception. */
static void build_osr_call(Importer *im)
{
    Builder *builder = im->builder;
    build_begin(im, builder->osr_call);
    im->prefix = (Prefixes){0};
    for (uint32_t i = 0; i < builder->kept.count; i++)
        memory_store_scalar(im, memory_at(builder->kept.items[i], 0, 0), STORAGE_REF, ir_const(im->jit, IR_REF, 0));
    Ins *code = memory_load_scalar(im, slot_memory(im, builder->osr_frame), STORAGE_POINTER);
    Value frame = scalar(build(im, IR_FRAME, IR_WORD, 0, NULL));
    if (!builder->lock) {
        lower_hand_over(im, code, frame.ins);
        return;
    }
    Value result = lower_call(im, CALL_MANAGED, code, import_takeover_signature(im->signature), &frame, NULL);
    lower_return(im, unlock_before_return(im, result, im->signature->result));
}

/* The block that calls the code which takes over the current loop. */
static Block *osr_call_block(Importer *im)
{
    Builder *builder = im->builder;
    if (im->current->enclosing)
        return osr_handler_call(im);
    if (!builder->osr_call)
        builder->osr_call = ir_new_block(im->jit, builder->lock ? builder->guard : NULL);
    return builder->osr_call;
}

static void count_loop_iteration(Importer *im)
{
    Builder *builder = im->builder;
    Memory counter = memory_at(build(im, IR_METHOD, IR_WORD, 0, NULL), offsetof(Method, counter), 0);
    Ins *left = build_binary(im, IR_SUB, IR_I32, memory_load_scalar(im, counter, STORAGE_I32), build_int(im, 1), 0);
    memory_store_scalar(im, counter, STORAGE_I32, left);
    /* A filter has no frame of its own. And Builder.guard is not the lock's in a runtime-async method. */
    if (im->depth || builder->block->in_filter || (builder->lock && im->async))
        return;
    if (!builder->osr_frame)
        builder->osr_frame = memory_new_scalar_slot(im, IR_WORD)->slot;
    Block *body = build_new_block(im, false);
    build_branch_to(im, COND_GE, left, build_int(im, 0), body);
    Ins *code = build_helper(im, HELPER_LOOP_IS_HOT, IR_WORD,
                             ARGS(build(im, IR_METHOD, IR_WORD, 0, NULL), build_int(im, (int32_t)im->current->start)));
    memory_store_scalar(im, slot_memory(im, builder->osr_frame), STORAGE_POINTER, code);
    Ins *branch = build_end(im, IR_BRANCH, ARGS(code, build_word(im, 0)), 2);
    branch->condition = COND_NE;
    branch->block->successors[0] = osr_call_block(im);
    branch->block->successors[1] = body;
    build_begin(im, body);
}

void frame_loop_header(Importer *im)
{
    build(im, IR_POLL, IR_VOID, 0, NULL);
    if (!im->jit->optimizing && import_wants_profile(im->method))
        count_loop_iteration(im);
}

bool frame_may_hand_out_this(const Signature *signature)
{
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (signature->params[i]->element_type == ELEMENT_TYPE_BYREF &&
            type_is_byref_like(signature->params[i]->element))
            return true;
    const Type *result = signature->result;
    return result->element_type == ELEMENT_TYPE_BYREF || result->element_type == ELEMENT_TYPE_PTR ||
           type_is_byref_like(result);
}

/* Whether a struct's address may outlive a call that gets it as `this`. CoreLib's structs never store it, and therefore
 * it escapes only if their signature can return it. */
static bool may_keep_this(const Method *callee)
{
    const Signature *signature = callee ? atomic_load(&callee->signature) : NULL;
    if (!signature || !signature->has_this || method_module(callee) != corelib)
        return true;
    const Type *definition = callee->owner->definition;
    return definition != known_type(KNOWN_SPAN) && definition != known_type(KNOWN_READ_ONLY_SPAN) &&
           frame_may_hand_out_this(signature);
}

static bool may_keep_address(const Ins *ins, uint32_t operand)
{
    switch (ins->op) {
    case IR_LOAD:
    case IR_COPY:
    case IR_ZERO: return false;
    case IR_STORE: return operand == 0;
    case IR_CALL:
        if (operand && ins->call->args[operand - 1].block_bytes)
            return false;
        return operand != 1 || may_keep_this(ins->call->method);
    default: return true;
    }
}

static void describe_variables_for_osr(Importer *im)
{
    Jit *jit = im->jit;
    bool *exposed = ARENA_ARRAY(&jit->arena, bool, jit->slots.count);
    for (uint32_t b = 0; b < jit->blocks.count; b++)
        for (const Ins *ins = jit->blocks.items[b]->first; ins; ins = ins->next)
            for (uint32_t i = 0; i < ins->arg_count; i++)
                if (ins->args[i]->op == IR_SLOT_ADDRESS && may_keep_address(ins, i))
                    exposed[ins->args[i]->slot->id] = true;
    ImportResult *result = im->builder->result;
    result->variable_count = im->variable_count;
    result->can_be_replaced = true;
    result->variables = ARENA_ARRAY(&jit->arena, Slot *, im->variable_count);
    result->osr_places = ARENA_ARRAY(&jit->arena, uint8_t, im->variable_count);
    for (uint32_t i = 0; i < im->variable_count; i++) {
        const Variable *variable = &im->variables[i];
        Slot *slot = result->variables[i] = variable->base ?: variable->slot;
        bool stays = slot && (slot->pinned || exposed[slot->id]);
        result->osr_places[i] = variable->base ? OSR_ELSEWHERE : stays ? OSR_IN_PLACE : OSR_COPIED;
    }
}

static void describe_variables_for_debugger(Importer *im)
{
    ImportResult *result = im->builder->result;
    result->described_count = im->variable_count;
    result->variables = ARENA_ARRAY(&im->jit->arena, Slot *, im->variable_count);
    result->variable_types = ARENA_ARRAY(&im->jit->arena, Type *, im->variable_count);
    for (uint32_t i = 0; i < im->variable_count; i++) {
        result->variables[i] = im->variables[i].slot;
        result->variable_types[i] = im->variables[i].type;
    }
}

static void take_over_variable(Importer *im, Variable *variable, int32_t place)
{
    import_require(im, type_load_value(variable->type, im->err));
    Slot *frame = im->builder->osr_frame;
    int32_t offset = place & ~OSR_PLACE_MASK;
    if ((place & OSR_PLACE_MASK) == OSR_IN_PLACE) {
        variable->base = frame;
        variable->offset = offset;
        return;
    }
    Memory old = other_frame_memory(im, frame, offset);
    if ((place & OSR_PLACE_MASK) == OSR_ELSEWHERE) {
        variable->base = memory_new_scalar_slot(im, IR_WORD)->slot;
        memory_store_scalar(im, slot_memory(im, variable->base), STORAGE_POINTER,
                            memory_load_scalar(im, old, STORAGE_POINTER));
        return;
    }
    memory_store(im, frame_variable(im, variable), variable->type, memory_load(im, old, variable->type));
    if (variable->slot->map && !im->taken_handler) /* or it would keep its objects alive */
        memory_zero(im, old, variable->type);
}

static void enter_from_baseline(Importer *im, uint32_t il_offset)
{
    im->taken_handler = scan_block_at(im, il_offset)->enclosing;
    /* The baseline code then lacks what follows the failed instruction, and could not go on after the handler. */
    if (im->taken_handler && im->method->jit_flags & JIT_FAILED_TO_LOAD)
        jit_fail(im->jit, ERR_NOT_SUPPORTED, "the loop is in a handler, and an instruction has failed to load");
    const Signature *signature = im->taken_handler ? osr_handler_signature() : import_takeover_signature(im->signature);
    Variable params[2] = {0};
    for (uint32_t i = 0; i < signature->param_count; i++)
        params[i].type = signature->params[i];
    lower_parameters(im, signature, params);
    im->builder->osr_frame = params[0].slot;
    im->taken_exception = params[1].slot;
    const bool *is_shared = im->taken_handler ? osr_handler_shared_variables(im) : NULL;
    const int32_t *offsets = cells_variable_offsets(im->jit->method->cells);
    for (uint32_t i = 0; i < im->variable_count; i++) {
        bool stays = is_shared && is_shared[i] && (offsets[i] & OSR_PLACE_MASK) == OSR_COPIED;
        if (offsets[i] != OSR_UNUSED)
            take_over_variable(im, &im->variables[i], offsets[i] | (stays ? OSR_IN_PLACE : 0));
    }
    im->locals_start = build(im, IR_KEEP_ALIVE, IR_VOID, ARGS(build_int(im, 0)));
}

static void enter_from_caller(Importer *im)
{
    bool is_debugged = im->jit->debug_points.data;
    im->cil.offset = is_debugged ? IL_OFFSET_OF_PROLOGUE : 0;
    lower_parameters(im, im->signature, im->async && im->async->is_resumed ? im->async->hidden : im->variables);
    if (is_debugged) /* gives the prologue a site, even where there are no arguments */
        build(im, IR_KEEP_ALIVE, IR_VOID, ARGS(build_int(im, 0)));
    im->cil.offset = 0;
    if (im->has_calls || im->jit->optimizing)
        build(im, IR_POLL, IR_VOID, 0, NULL);
    if (!im->jit->optimizing && import_wants_profile(im->method))
        build(im, IR_COUNT_CALL, IR_VOID, 0, NULL);
    frame_enter(im);
    bool can_lock = !im->signature->has_this || !type_is_value_type(im->method->owner);
    if (im->method->impl_attributes & IMPL_ATTR_SYNCHRONIZED && can_lock)
        handlers_lock(im);
}

/* The body of a method that has no IL, because calls to it are expanded: it is compiled as one such call. */
static void import_expansion(Importer *im)
{
    Value *args = ARENA_ARRAY(&im->jit->arena, Value, im->arg_count);
    for (uint32_t i = 0; i < im->arg_count; i++)
        args[i] = frame_load(im, i);
    im->must_expand = true;
    import_push(im, calls_direct(im, im->method, args));
    if (!im->builder->dead)
        frame_return(im);
}

Importer *frame_new_importer(Jit *jit, Builder *builder, Method *method, const Body *body)
{
    Importer *im = ARENA_NEW(&jit->arena, Importer);
    im->jit = jit;
    im->builder = builder;
    im->err = jit->err;
    im->method = method;
    im->module = method_module(method);
    im->context = method_context(method);
    im->body = *body;
    im->frequency = im->case_share = 1;
    /* No instruction pushes more than one value net, whatever the header claims. */
    im->body.max_stack = MIN(body->max_stack, body->il.size);
    im->stack = ARENA_ARRAY(&jit->arena, Value, im->body.max_stack + STACK_SLACK);
    return im;
}

static void import_from_entry(Importer *im)
{
    Jit *jit = im->jit;
    const Resumption *resumption = jit->optimizing ? NULL : resumption_of(jit->method);
    bool takes_over_loop = jit->optimizing && jit->is_osr;
    uint32_t entry_offset = takes_over_loop ? im->builder->result->osr_il_offset : 0;
    if (im->body.il.size)
        scan_body(im, entry_offset);
    build_begin(im, ir_new_block(jit, NULL));
    if (resumption) {
        resume_import(im, resumption);
        return;
    }
    if (takes_over_loop)
        enter_from_baseline(im, entry_offset);
    else
        enter_from_caller(im);
    if (im->async && !im->taken_handler)
        async_enter(im, takes_over_loop);
    if (im->body.il.size)
        flow_import_body(im, entry_offset);
    else
        import_expansion(im);
}

static void import_once(Jit *jit, Builder *builder)
{
    ImportResult *result = builder->result;
    Method *method = method_original(jit->method);
    Body body;
    if (!body_find(method, &body, jit->err))
        longjmp(jit->abandon, 1);
    if (body.synthetic && result->for_image && !method_is_async_stub(method) &&
        !(method->attributes & METHOD_ATTR_PINVOKE_IMPL))
        jit_fail(jit, ERR_NOT_SUPPORTED, "its IL is made at run time");
    result->il_bytes = body.il.size;
    Importer *im = frame_new_importer(jit, builder, method, &body);
    im->signature = import_method_signature(im, method);
    if ((im->signature->convention & CALLCONV_KIND_MASK) == CALLCONV_VARARG)
        jit_fail(jit, ERR_INVALID_PROGRAM, "Vararg calling convention not supported.");
    body_load_variables(im);
    import_from_entry(im);
    exits_finish(im);
    frame_leave(im);
    osr_handlers_finish(im);
    if (builder->osr_call)
        build_osr_call(im);
    if (builder->osr_call || builder->handler_loops.count)
        describe_variables_for_osr(im);
    else if (jit->debug_points.data)
        describe_variables_for_debugger(im);
}

void import_method(Jit *jit, ImportResult *result)
{
    const ImportResult given = *result;
    Builder *builder = ARENA_NEW(&jit->arena, Builder);
    for (;;) {
        uint32_t widening_count = builder->widenings.count;
        *builder = (Builder){.result = result, .widenings = builder->widenings};
        import_once(jit, builder);
        if (builder->widenings.count == widening_count)
            return;
        *result = given;
        jit->exit_buffer = NULL;
        jit->blocks.count = jit->slots.count = jit->handlers.count = jit->sites.count = 0;
    }
}
