#include "vm/jit/import/il_flow.h"

#include "loader/signature.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/known.h"
#include "vm/types/module.h"

/* ---- What an instruction does to the stack ---- */

/* Besides an ElementType, an instruction may push one of these. ELEMENT_TYPE_END stands for nothing. */
enum {
    PUSHES_VARIABLE = 0x80,
    PUSHES_FIELD,
    PUSHES_TOKEN_TYPE,
    PUSHES_CALL_RESULT,
    PUSHES_NEW_OBJECT,
    PUSHES_HANDLE,
    PUSHES_LEFT_OPERAND,
    PUSHES_WIDER_OPERAND,
};

typedef struct {
    uint32_t pops;
    uint8_t pushes;
} Effect;

#define EFFECT(pops, pushes) ((Effect){pops, ELEMENT_TYPE_##pushes})

static ElementType converted_type(Opcode op)
{
    switch (op) {
    case CIL_CONV_I8:
    case CIL_CONV_U8:
    case CIL_CONV_OVF_I8:
    case CIL_CONV_OVF_U8:
    case CIL_CONV_OVF_I8_UN:
    case CIL_CONV_OVF_U8_UN: return ELEMENT_TYPE_I8;
    case CIL_CONV_I ... CIL_CONV_OVF_U:
    case CIL_CONV_U:
    case CIL_CONV_OVF_I_UN:
    case CIL_CONV_OVF_U_UN: return ELEMENT_TYPE_I;
    case CIL_CONV_R4: return ELEMENT_TYPE_R4;
    case CIL_CONV_R8:
    case CIL_CONV_R_UN: return ELEMENT_TYPE_R8;
    default: return ELEMENT_TYPE_I4;
    }
}

/* By the position of a suffix among those of ldind or ldelem. */
static ElementType loaded_type(uint32_t suffix)
{
    static const uint8_t wide[] = {ELEMENT_TYPE_I8, ELEMENT_TYPE_I, ELEMENT_TYPE_R4, ELEMENT_TYPE_R8,
                                   ELEMENT_TYPE_OBJECT};
    enum { FIRST_WIDE = CIL_LDIND_I8 - CIL_LDIND_I1 };
    return suffix < FIRST_WIDE ? ELEMENT_TYPE_I4 : wide[suffix - FIRST_WIDE];
}

static Bytes signature_blob(const Image *image, Token token)
{
    if (token_table(token) == TABLE_METHOD_SPEC)
        token = metadata_token(image, token, METHOD_SPEC_METHOD);
    switch (token_table(token)) {
    case TABLE_METHOD_DEF: return metadata_blob(image, token, METHOD_DEF_SIGNATURE);
    case TABLE_MEMBER_REF: return metadata_blob(image, token, MEMBER_REF_SIGNATURE);
    case TABLE_STANDALONE_SIG: return metadata_blob(image, token, STANDALONE_SIG_SIGNATURE);
    default: return (Bytes){0};
    }
}

static Effect call_effect(const IlFlow *flow, const CilInstruction *cil)
{
    Reader blob = reader_of(signature_blob(method_module(flow->method)->image, (Token)cil->operand));
    SignatureHead head = signature_read_head(&blob);
    if (cil->op == CIL_NEWOBJ)
        return (Effect){head.param_count, PUSHES_NEW_OBJECT};
    bool adds_this = (head.convention & (CALLCONV_HAS_THIS | CALLCONV_EXPLICIT_THIS)) == CALLCONV_HAS_THIS;
    signature_skip_modifiers(&blob);
    return (Effect){head.param_count + adds_this + (cil->op == CIL_CALLI),
                    peek_u8(&blob) == ELEMENT_TYPE_VOID ? ELEMENT_TYPE_END : PUSHES_CALL_RESULT};
}

/* Not for dup. What ends a block by leaving the stack behind, such as throw, has no effect here. */
static Effect effect_of(const IlFlow *flow, const CilInstruction *cil)
{
    /* clang-format off */
    switch (cil->op) {
    case CIL_LDARG: case CIL_LDLOC:                       return (Effect){0, PUSHES_VARIABLE};
    case CIL_LDARGA: case CIL_LDLOCA: case CIL_LDSFLDA:   return EFFECT(0, BYREF);
    case CIL_LDNULL: case CIL_LDSTR:                      return EFFECT(0, OBJECT);
    case CIL_LDC_I4: case CIL_SIZEOF:                     return EFFECT(0, I4);
    case CIL_LDC_I8:                                      return EFFECT(0, I8);
    case CIL_LDC_R4:                                      return EFFECT(0, R4);
    case CIL_LDC_R8:                                      return EFFECT(0, R8);
    case CIL_LDFTN: case CIL_ARGLIST:                     return EFFECT(0, I);
    case CIL_LDSFLD:                                      return (Effect){0, PUSHES_FIELD};
    case CIL_LDTOKEN:                                     return (Effect){0, PUSHES_HANDLE};

    case CIL_STARG: case CIL_STLOC: case CIL_STSFLD: case CIL_POP: case CIL_INITOBJ:
    case CIL_BRFALSE: case CIL_BRTRUE: case CIL_SWITCH:   return EFFECT(1, END);
    case CIL_LDIND_I1 ... CIL_LDIND_REF:                  return (Effect){1, loaded_type(cil->op - CIL_LDIND_I1)};
    case CIL_NEG: case CIL_NOT: case CIL_CKFINITE:        return (Effect){1, PUSHES_LEFT_OPERAND};
    case CIL_CONV_I1 ... CIL_CONV_U8: case CIL_CONV_R_UN: case CIL_CONV_OVF_I1_UN ... CIL_CONV_OVF_U_UN:
    case CIL_CONV_OVF_I1 ... CIL_CONV_OVF_U8: case CIL_CONV_U2 ... CIL_CONV_OVF_U:
    case CIL_CONV_U:                                      return (Effect){1, converted_type(cil->op)};
    case CIL_LDOBJ: case CIL_UNBOX_ANY:                   return (Effect){1, PUSHES_TOKEN_TYPE};
    case CIL_BOX: case CIL_CASTCLASS: case CIL_ISINST:
    case CIL_NEWARR:                                      return EFFECT(1, OBJECT);
    case CIL_UNBOX: case CIL_LDFLDA: case CIL_REFANYVAL:  return EFFECT(1, BYREF);
    case CIL_LDLEN: case CIL_LDVIRTFTN: case CIL_LOCALLOC: return EFFECT(1, I);
    case CIL_LDFLD:                                       return (Effect){1, PUSHES_FIELD};
    case CIL_MKREFANY:                                    return EFFECT(1, TYPEDBYREF);
    case CIL_REFANYTYPE:                                  return (Effect){1, PUSHES_HANDLE};

    case CIL_BEQ ... CIL_BLT_UN: case CIL_STIND_REF ... CIL_STIND_R8: case CIL_STIND_I:
    case CIL_STFLD: case CIL_STOBJ: case CIL_CPOBJ:       return EFFECT(2, END);
    case CIL_ADD ... CIL_XOR:
    case CIL_ADD_OVF ... CIL_SUB_OVF_UN:                  return (Effect){2, PUSHES_WIDER_OPERAND};
    case CIL_SHL ... CIL_SHR_UN:                          return (Effect){2, PUSHES_LEFT_OPERAND};
    case CIL_CEQ ... CIL_CLT_UN:                          return EFFECT(2, I4);
    case CIL_LDELEMA:                                     return EFFECT(2, BYREF);
    case CIL_LDELEM_I1 ... CIL_LDELEM_REF:                return (Effect){2, loaded_type(cil->op - CIL_LDELEM_I1)};
    case CIL_LDELEM:                                      return (Effect){2, PUSHES_TOKEN_TYPE};

    case CIL_STELEM_I ... CIL_STELEM_REF: case CIL_STELEM:
    case CIL_CPBLK: case CIL_INITBLK:                     return EFFECT(3, END);
    case CIL_CALL: case CIL_CALLI: case CIL_CALLVIRT:
    case CIL_NEWOBJ:                                      return call_effect(flow, cil);
    default:                                              return EFFECT(0, END);
    }
    /* clang-format on */
}

/* ---- Following the IL ---- */

static bool fail(const IlFlow *flow, uint32_t offset, const char *reason, Error *err)
{
    Text name = {0};
    method_format_name(&name, flow->method);
    error_set(err, ERR_INVALID_PROGRAM, "Invalid IL in %s at IL_%04x: %s.", text_string(&name), offset, reason);
    text_free(&name);
    return false;
}

static IlStep *step_at(const IlFlow *flow, int64_t offset)
{
    return offset >= 0 && offset < flow->body.il.size && flow->step_at[offset] ? &flow->steps[flow->step_at[offset] - 1]
                                                                               : NULL;
}

static uint32_t target_count(const CilInstruction *cil)
{
    return cil->op == CIL_SWITCH ? (uint32_t)cil->operand : cil_is_branch(cil->op);
}

static IlStep *target_of(const IlFlow *flow, const CilInstruction *cil, uint32_t index)
{
    return step_at(flow, cil->op == CIL_SWITCH ? cil_switch_target(cil, index) : cil->operand);
}

typedef VECTOR(struct Visit {
    IlStep *step;
    const IlValue *stack;
}) Visits;

static bool visit_later(IlFlow *flow, Visits *visits, IlStep *step, const IlValue *stack)
{
    if (step) {
        step->begins_block = true;
        VECTOR_PUSH(flow->arena, *visits, (struct Visit){step, stack});
    }
    return step;
}

static const IlValue *push(IlFlow *flow, IlValue value)
{
    value.depth = value.below ? value.below->depth + 1 : 1;
    return memcpy(ARENA_NEW(flow->arena, IlValue), &value, sizeof value);
}

/* Where paths join, the first one to arrive gives the stack. In valid IL the others have the same types. */
static bool follow(IlFlow *flow, Visits *visits, IlStep *step, const IlValue *stack, Error *err)
{
    for (; !step->is_reached; step++) {
        const CilInstruction *cil = &step->cil;
        const IlValue *top = stack;
        Effect effect = effect_of(flow, cil);
        if (effect.pops + (cil->op == CIL_DUP) > (stack ? stack->depth : 0))
            return fail(flow, cil->offset, "the stack underflows", err);
        for (uint32_t i = 0; stack && i < effect.pops; i++)
            stack = stack->below;
        step->is_reached = true;
        step->stack = stack = cil->op == CIL_LEAVE ? NULL : stack;
        if (top && cil->op == CIL_DUP)
            stack = push(flow, (IlValue){.below = top, .source = top->source, .operand = top->operand});
        else if (effect.pushes)
            stack = push(flow, (IlValue){.below = stack, .source = cil, .operand = top});
        for (uint32_t i = 0; i < target_count(cil); i++)
            if (!visit_later(flow, visits, target_of(flow, cil, i), stack))
                return fail(flow, cil->offset, "a jump does not lead to an instruction", err);
        if (!cil_falls_through(cil->op))
            break;
        if (!step_at(flow, cil->next_offset))
            return fail(flow, cil->offset, "control leaves the method's IL", err);
    }
    return true;
}

static bool follow_all(IlFlow *flow, Error *err)
{
    Visits visits = {0};
    for (uint32_t i = 0; i < flow->body.clause_count; i++) {
        Clause clause = body_clause(&flow->body, i);
        const IlValue *exception = clause.kind <= CLAUSE_FILTER ? push(flow, (IlValue){0}) : NULL;
        IlStep *guarded = step_at(flow, clause.try_offset);
        if (!guarded || !visit_later(flow, &visits, step_at(flow, clause.handler_offset), exception) ||
            (clause.kind == CLAUSE_FILTER &&
             !visit_later(flow, &visits, step_at(flow, clause.filter_offset), exception)))
            return fail(flow, 0, "an exception clause is malformed", err);
        guarded->begins_block = true;
    }
    if (!visit_later(flow, &visits, step_at(flow, 0), NULL))
        return fail(flow, 0, "there are no instructions", err);
    while (visits.count) {
        struct Visit visit = visits.items[--visits.count];
        if (!follow(flow, &visits, visit.step, visit.stack, err))
            return false;
    }
    return true;
}

static bool read_variables(IlFlow *flow, Error *err)
{
    const Signature *signature = method_signature(flow->method, err);
    if (!signature)
        return false;
    Module *module = method_module(flow->method);
    Reader blob = reader_of(metadata_blob(module->image, flow->body.locals_token, STANDALONE_SIG_SIGNATURE));
    uint32_t local_count = flow->body.locals_token && read_u8(&blob) == CALLCONV_LOCALS ? read_compressed(&blob) : 0;
    if (local_count > reader_left(&blob))
        return fail(flow, 0, "the signature of its locals is malformed", err);
    flow->arg_count = signature->param_count + signature->has_this;
    flow->variable_count = flow->arg_count + local_count;
    Type **next = flow->variables = ARENA_ARRAY(flow->arena, Type *, flow->variable_count);
    Type *owner = flow->method->owner;
    if (signature->has_this)
        *next++ = type_is_value_type(owner) ? type_byref_to(owner) : owner;
    for (uint32_t i = 0; i < signature->param_count; i++)
        *next++ = signature->params[i];
    GenericContext context = method_context(flow->method);
    for (; local_count--; next++) {
        signature_skip_modifiers(&blob);
        bool is_pinned = peek_u8(&blob) == ELEMENT_TYPE_PINNED && read_u8(&blob);
        Type *type = type_from_signature(module, &blob, &context, err);
        if (!type)
            return false;
        *next = is_pinned ? NULL : type;
    }
    return true;
}

bool il_flow_read(IlFlow *flow, Arena *arena, Method *method, Error *err)
{
    *flow = (IlFlow){.arena = arena, .method = method};
    if (!body_read(method_module(method)->image, method->token, &flow->body, err) || !read_variables(flow, err))
        return false;
    Bytes il = flow->body.il;
    flow->step_at = ARENA_ARRAY(arena, uint32_t, il.size);
    for (CilInstruction cil = {0}; cil.next_offset < il.size; flow->step_at[cil.offset] = ++flow->step_count)
        if (!cil_decode(il, cil.next_offset, &cil))
            return fail(flow, cil.offset, "an instruction is unknown or cut short", err);
    flow->steps = ARENA_ARRAY(arena, IlStep, flow->step_count);
    for (uint32_t i = 0; i < flow->step_count; i++)
        cil_decode(il, i ? flow->steps[i - 1].cil.next_offset : 0, &flow->steps[i].cil);
    return follow_all(flow, err);
}

/* ---- Liveness ---- */

/* The number of the variable that an instruction names, or `variable_count`. */
static uint32_t variable_of(const IlFlow *flow, const CilInstruction *cil)
{
    if (cil->op < CIL_LDARG || cil->op > CIL_STLOC)
        return flow->variable_count;
    bool is_argument = cil->op <= CIL_STARG;
    uint32_t index = (uint32_t)cil->operand + (is_argument ? 0 : flow->arg_count);
    return index < (is_argument ? flow->arg_count : flow->variable_count) ? index : flow->variable_count;
}

static uint32_t word_count(const IlFlow *flow)
{
    return flow->variable_count / 32 + 1;
}

static void add_live(const IlFlow *flow, uint32_t *live, const IlStep *from)
{
    for (uint32_t i = 0; from && i < word_count(flow); i++)
        live[i] |= from->live[i];
}

static void add_handlers(const IlFlow *flow, uint32_t *live, uint32_t offset)
{
    for (uint32_t i = 0; i < flow->body.clause_count; i++) {
        Clause clause = body_clause(&flow->body, i);
        if (offset - clause.try_offset >= clause.try_length)
            continue;
        add_live(flow, live, step_at(flow, clause.handler_offset));
        add_live(flow, live, clause.kind == CLAUSE_FILTER ? step_at(flow, clause.filter_offset) : NULL);
    }
}

/* One pass from the last instruction to the first. Returns whether it found anything new. */
static bool spread_liveness(IlFlow *flow, uint32_t *live)
{
    size_t size_bytes = word_count(flow) * sizeof *live;
    bool changed = false;
    for (IlStep *step = flow->steps + flow->step_count; step-- > flow->steps;) {
        const CilInstruction *cil = &step->cil;
        if (!step->is_reached)
            continue;
        if (!cil_falls_through(cil->op))
            memset(live, 0, size_bytes);
        for (uint32_t i = 0; i < target_count(cil); i++)
            add_live(flow, live, target_of(flow, cil, i));
        uint32_t variable = variable_of(flow, cil), bit = 1u << variable % 32;
        bool is_written = cil->op == CIL_STARG || cil->op == CIL_STLOC;
        live[variable / 32] = is_written ? live[variable / 32] & ~bit : live[variable / 32] | bit;
        if (step->begins_block) {
            add_handlers(flow, live, cil->offset);
            changed |= memcmp(step->live, live, size_bytes) != 0;
            memcpy(step->live, live, size_bytes);
        }
    }
    return changed;
}

void il_flow_find_live(IlFlow *flow)
{
    for (IlStep *step = flow->steps; step < flow->steps + flow->step_count; step++)
        if (step->begins_block)
            step->live = ARENA_ARRAY(flow->arena, uint32_t, word_count(flow));
    uint32_t *live = ARENA_ARRAY(flow->arena, uint32_t, word_count(flow));
    while (spread_liveness(flow, live))
        continue;
}

/* An instruction that falls through never ends a try block, so the next one has the same handlers, or more. */
bool il_flow_is_live_after(UNUSED const IlFlow *flow, const IlStep *step, uint32_t variable)
{
    return step[1].live[variable / 32] >> variable % 32 & 1;
}

/* ---- Types ---- */

static Type *handle_type(const IlFlow *flow, const CilInstruction *cil)
{
    Token token = cil->op == CIL_LDTOKEN ? (Token)cil->operand : 0;
    Reader blob = reader_of(signature_blob(method_module(flow->method)->image, token));
    if (token_table(token) == TABLE_FIELD || (reader_left(&blob) && peek_u8(&blob) == CALLCONV_FIELD))
        return known_type(KNOWN_RUNTIME_FIELD_HANDLE);
    return known_type(reader_left(&blob) ? KNOWN_RUNTIME_METHOD_HANDLE : KNOWN_RUNTIME_TYPE_HANDLE);
}

static Type *result_type(const IlFlow *flow, const CilInstruction *cil, Error *err)
{
    Module *module = method_module(flow->method);
    GenericContext context = method_context(flow->method);
    Method *callee = cil->op == CIL_CALLI ? NULL : method_from_token(module, (Token)cil->operand, &context, err);
    if (callee && cil->op == CIL_NEWOBJ)
        return callee->owner;
    const Signature *signature = callee ? method_signature(callee, err) : NULL;
    if (cil->op == CIL_CALLI)
        signature = signature_parse(module, signature_blob(module->image, (Token)cil->operand), &context, err);
    return signature ? signature->result : NULL;
}

/* The type of a value that does not take it from an operand. */
static Type *own_type(const IlFlow *flow, const CilInstruction *cil, uint8_t pushes, Error *err)
{
    Module *module = method_module(flow->method);
    GenericContext context = method_context(flow->method);
    uint32_t variable = variable_of(flow, cil);
    Field *field;
    switch (pushes) {
    case PUSHES_VARIABLE:
        if (variable < flow->variable_count && flow->variables[variable])
            return flow->variables[variable];
        fail(flow, cil->offset, "the variable is pinned, or there is none", err);
        return NULL;
    case PUSHES_FIELD:
        field = field_from_token(module, (Token)cil->operand, &context, err);
        return field && field_load(field, err) ? field->type : NULL;
    case PUSHES_TOKEN_TYPE: return type_from_token(module, (Token)cil->operand, &context, err);
    case PUSHES_CALL_RESULT:
    case PUSHES_NEW_OBJECT: return result_type(flow, cil, err);
    case PUSHES_HANDLE: return handle_type(flow, cil);
    case ELEMENT_TYPE_BYREF: return type_byref_to(type_primitive(ELEMENT_TYPE_U1));
    default: return type_primitive(pushes);
    }
}

static Type *widened(Type *type, Error *err)
{
    if (!type || !type_load_value(type, err))
        return NULL;
    if (type->storage != STORAGE_VOID && type->storage <= STORAGE_I32)
        type = type_primitive(ELEMENT_TYPE_I4);
    return type_load_value(type, err) ? type : NULL;
}

/* A worklist, since an expression may be nested to any depth, and dup lets it use a value twice. */
Type *il_flow_type(const IlFlow *flow, const IlValue *value, Error *err)
{
    VECTOR(const IlValue *) waiting = {0};
    bool *seen = ARENA_ARRAY(flow->arena, bool, flow->step_count);
    Type *widest = NULL;
    VECTOR_PUSH(flow->arena, waiting, value);
    while (waiting.count) {
        value = waiting.items[--waiting.count];
        const CilInstruction *cil = value->source;
        if (!cil)
            return known_type(KNOWN_OBJECT);
        bool *is_seen = &seen[flow->step_at[cil->offset] - 1];
        Effect effect = effect_of(flow, cil);
        if (*is_seen)
            continue;
        *is_seen = true;
        if (effect.pushes == PUSHES_WIDER_OPERAND)
            VECTOR_PUSH(flow->arena, waiting, value->operand);
        if (effect.pushes == PUSHES_WIDER_OPERAND || effect.pushes == PUSHES_LEFT_OPERAND) {
            VECTOR_PUSH(flow->arena, waiting, effect.pops == 2 ? value->operand->below : value->operand);
            continue;
        }
        Type *type = widened(own_type(flow, cil, effect.pushes, err), err);
        if (!type)
            return NULL;
        if (!widest || type->value_size > widest->value_size || type->storage == STORAGE_BYREF)
            widest = type;
    }
    return widest;
}
