/* vm/jit/ir/print.c - the IR as text. An instruction is one line:
 *
 *     v7:i32 = load.u8 v3, v5 scale=1 offset=16 !may_fault ; IL_002a
 *
 * A constant operand is written 5:i32, a slot's address &s2+8, and successors follow an arrow. */
#include <ctype.h>
#include <inttypes.h>

#include "loader/body.h"
#include "vm/jit/ir/compilation.h"
#include "vm/jit/ir/frame_state.h"
#include "vm/jit/ir/vector.h"
#include "vm/types/names.h"

static const char type_names[][6] = {"void", "i32", "i64", "f32", "f64", "v128", "v256", "ref", "byref"};
static const char storage_names[][7] = {"void", "i8",  "u8",   "i16",  "u16", "i32",   "i64",
                                        "f32",  "f64", "v128", "v256", "ref", "byref", "struct"};
static const char lane_names[][4] = {"i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"};
#define AS_VECTOR_NAME(name) #name,
static const char vector_names[][20] = {VECTOR_OPS(AS_VECTOR_NAME)};
static const char condition_names[][4] = {"eq", "ne", "lt", "ge", "gt", "le", "ult", "uge", "ugt", "ule"};
static const char call_names[][9] = {"managed", "dispatch", "helper", "leaf", "runtime", "native"};
static const char flag_names[][13] = {"unsigned", "may_fault", "volatile",    "unaligned", "invariant",
                                      "element",  "barrier",   "lazy",        "zeroed",    "preserves",
                                      "non_null", "exact",     "non_negative"};

static void print_operand(Text *text, const Ins *ins)
{
    if (ins->op == IR_SLOT_ADDRESS)
        text_format(text, ins->offset ? "&s%u%+d" : "&s%u", ins->slot->id, ins->offset);
    else if (ins->op != IR_CONST)
        text_format(text, "v%u", ins->id);
    else if (ins->value && ins->flags & IR_NON_NULL)
        text_format(text, "address:%s", type_names[ins->type]);
    else
        text_format(text, "%" PRId64 ":%s", ins->value, type_names[ins->type]);
}

static const char *suffix_of(const Ins *ins)
{
    switch (ins->op) {
    case IR_NARROW:
    case IR_LOAD:
    case IR_STORE:
    case IR_EXCHANGE:
    case IR_EXCHANGE_ADD:
    case IR_COMPARE_EXCHANGE: return storage_names[ins->storage];
    case IR_COMPARE:
    case IR_SELECT:
    case IR_CHECK:
    case IR_BRANCH: return condition_names[ins->condition];
    case IR_VECTOR: return lane_names[ins->lane];
    case IR_CALL:
    case IR_TAIL_CALL: return call_names[ins->call->kind];
    default: return NULL;
    }
}

static void print_unless_zero(Text *text, const char *name, int64_t number)
{
    if (number)
        text_format(text, " %s=%" PRId64, name, number);
}

static void print_details(Text *text, const Ins *ins)
{
    switch (ins->op) {
    case IR_PARAM:
    case IR_RESULT:
        if (ins->reg != NO_REG)
            text_format(text, " reg=%u", ins->reg);
        print_unless_zero(text, "stack_offset", ins->stack_offset);
        break;
    case IR_CELL: text_format(text, " cell_index=%u", ins->cell_index); break;
    case IR_ROUND: text_format(text, " rounding=%u", ins->rounding); break;
    case IR_FENCE: text_format(text, " fence=%u", ins->fence); break;
    case IR_DEOPTIMIZE: frame_state_print(text, ins->state); break;
    case IR_CHECK: text_format(text, " error_kind=%u", ins->error_kind); break;
    case IR_COUNT_BLOCK: print_unless_zero(text, "counter_offset", ins->counter_offset); break;
    case IR_BRANCH: print_unless_zero(text, "odds", ins->odds); break;
    case IR_BIT_CAST: print_unless_zero(text, "takes_high_half", ins->takes_high_half); break;
    case IR_COPY:
    case IR_ZERO:
    case IR_NEW_OBJECT: text_format(text, " size=%u", ins->size); break;
    case IR_NEW_VECTOR: text_format(text, " size=%u component_bytes=%u", ins->size, ins->component_bytes); break;
    case IR_VECTOR:
        print_unless_zero(text, "immediate", ins->immediate);
        if (ins->vector_op < VECTOR_OP_COUNT)
            text_format(text, " %s", vector_names[ins->vector_op]);
        else
            text_format(text, " vector_op=%u", ins->vector_op);
        break;
    default:
        print_unless_zero(text, "scale", ins->scale);
        print_unless_zero(text, "offset", ins->offset);
        break;
    }
    if ((ins->op == IR_LOAD || ins->op == IR_ADDRESS) && (ins->is_checked || ins->is_opaque))
        text_add(text, ins->is_checked ? " checked" : " opaque");
    if (ir_is_fused(ins))
        text_add(text, " fused");
    if (ins->op == IR_CALL && ins->call->is_pure)
        text_add(text, " pure");
    for (uint32_t bit = 0; bit < COUNT_OF(flag_names); bit++)
        if (ins->flags >> bit & 1)
            text_format(text, " !%s", flag_names[bit]);
}

static void print_comment(Text *text, const Ins *ins)
{
    text_format(text, " ; IL_%04x", ins->il_offset);
    if (ins->site)
        text_format(text, " of %s", method_name(ins->site->method));
    if ((ins->op == IR_CALL || ins->op == IR_TAIL_CALL) && ins->call->method) {
        text_add(text, ", ");
        method_format_name(text, ins->call->method);
    }
}

static void print_instruction(Text *text, const Ins *ins)
{
    text_add(text, "    ");
    if (ins->type != IR_VOID)
        text_format(text, "v%u:%s = ", ins->id, type_names[ins->type]);
    for (const char *letter = ir_op_info[ins->op].name; *letter; letter++)
        text_format(text, "%c", tolower(*letter));
    const char *suffix = suffix_of(ins);
    if (suffix)
        text_format(text, ".%s", suffix);
    for (uint32_t i = 0; i < ins->arg_count; i++) {
        text_add(text, i ? ", " : " ");
        if (i == 0 && ins->op == IR_CALL && ins->call->kind == CALL_HELPER)
            text_add(text, helper_name((Helper)ins->args[0]->value));
        else
            print_operand(text, ins->args[i]);
    }
    print_details(text, ins);
    if (ir_op_info[ins->op].effects & IR_ENDS)
        for (uint32_t i = 0; i < ins->block->successor_count; i++)
            text_format(text, "%s b%u", i ? "," : " ->", ins->block->successors[i]->id);
    if (ir_effects(ins) & (IR_THROWS | IR_CALLS))
        print_comment(text, ins);
    text_add(text, "\n");
}

static void print_block(Text *text, const Block *block)
{
    text_format(text, "b%u:%s%s%s", block->id, block->cold ? " cold" : "", block->is_landing ? " landing" : "",
                block->in_filter ? " filter" : "");
    if (block->handler)
        text_format(text, " try=h%u", block->handler->id);
    for (uint32_t i = 0; i < block->predecessors.count; i++)
        text_format(text, "%s b%u", i ? "," : " ; from", block->predecessors.items[i]->id);
    text_add(text, "\n");
    for (const Ins *ins = block->first; ins; ins = ins->next)
        print_instruction(text, ins);
}

static void print_slot(Text *text, const Slot *slot)
{
    text_format(text, "s%u: size=%u%s%s%s", slot->id, slot->size, slot->pinned ? " pinned" : "",
                slot->fixed ? " fixed" : "", slot->incoming ? " incoming" : "");
    for (uint32_t i = 0; slot->map && i < slot->map->count; i++) {
        const struct ValueRun *run = &slot->map->runs[i];
        text_format(text, " %s@%u*%u", run->byref ? "byref" : "ref", run->offset, run->words);
    }
    if (slot->type) {
        text_add(text, " ; ");
        type_format_name(text, slot->type, NAME_BASIC);
    }
    text_add(text, "\n");
}

static void print_handler(Text *text, const Handler *handler)
{
    static const char kinds[][8] = {
        [CLAUSE_CATCH] = "catch", [CLAUSE_FILTER] = "filter", [CLAUSE_FINALLY] = "finally", [CLAUSE_FAULT] = "fault"};
    text_format(text, "h%u: %s", handler->id, kinds[handler->kind]);
    if (handler->entry)
        text_format(text, " entry=b%u state=s%u", handler->entry->id, handler->state->id);
    if (handler->filter)
        text_format(text, " filter=b%u", handler->filter->id);
    if (handler->outer)
        text_format(text, " outer=h%u", handler->outer->id);
    text_add(text, "\n");
}

void ir_print(Text *text, const Jit *jit)
{
    for (uint32_t i = 0; i < jit->slots.count; i++)
        if (!jit->slots.items[i]->unused)
            print_slot(text, jit->slots.items[i]);
    for (uint32_t i = 0; i < jit->handlers.count; i++)
        print_handler(text, jit->handlers.items[i]);
    for (uint32_t i = 0; i < jit->blocks.count; i++)
        print_block(text, jit->blocks.items[i]);
}
