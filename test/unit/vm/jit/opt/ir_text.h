/* Reads IR in the form that ir_print writes, and writes it with values and blocks numbered in order.
 *
 * A block that has phis names its predecessors, as `b2: ; from b0, b1`. Calls are to constants, and pass nothing in
 * particular. An exit has one frame, with its operands on the stack. `address` stands for a type without references. */
#pragma once

#include <check.h>
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "loader/body.h"
#include "vm/jit/ir/frame_state.h"
#include "vm/jit/opt/passes.h"

enum { MAX_NAMES = 200, MAX_OPERANDS = 8 };

typedef struct {
    Jit *jit;
    const char *next;
    Block *block, *blocks[MAX_NAMES];
    Ins *values[MAX_NAMES];
    BlockList stated_predecessors[MAX_NAMES]; /* by block id */
} Parser;

typedef struct {
    const char *name;
    uint32_t value;
} Word;

static const Word type_words[] = {{"i32", IR_I32}, {"i64", IR_I64},     {"f32", IR_F32}, {"f64", IR_F64},
                                  {"ref", IR_REF}, {"byref", IR_BYREF}, {NULL, 0}};
static const Word suffix_words[] = {
    {"i8", STORAGE_I8},   {"u8", STORAGE_U8},       {"i16", STORAGE_I16},      {"u16", STORAGE_U16},
    {"i32", STORAGE_I32}, {"i64", STORAGE_I64},     {"f32", STORAGE_F32},      {"f64", STORAGE_F64},
    {"ref", STORAGE_REF}, {"byref", STORAGE_BYREF}, {"eq", COND_EQ},           {"ne", COND_NE},
    {"lt", COND_LT},      {"ge", COND_GE},          {"gt", COND_GT},           {"le", COND_LE},
    {"ult", COND_ULT},    {"uge", COND_UGE},        {"ugt", COND_UGT},         {"ule", COND_ULE},
    {"leaf", CALL_LEAF},  {"helper", CALL_HELPER},  {"managed", CALL_MANAGED}, {NULL, 0}};
static const Word flag_words[] = {
    {"unsigned", IR_UNSIGNED},   {"may_fault", IR_MAY_FAULT},       {"volatile", IR_VOLATILE},
    {"invariant", IR_INVARIANT}, {"element", IR_ELEMENT},           {"barrier", IR_BARRIER},
    {"non_null", IR_NON_NULL},   {"non_negative", IR_NON_NEGATIVE}, {NULL, 0}};
static const Word clause_words[] = {
    {"catch", CLAUSE_CATCH}, {"filter", CLAUSE_FILTER}, {"finally", CLAUSE_FINALLY}, {NULL, 0}};

static bool accept(Parser *parser, const char *text)
{
    parser->next += strspn(parser->next, " ");
    bool found = strncmp(parser->next, text, strlen(text)) == 0;
    parser->next += found ? strlen(text) : 0;
    return found;
}

static bool accept_word(Parser *parser, const char *word)
{
    parser->next += strspn(parser->next, " ");
    size_t length = strlen(word);
    bool found =
        strncasecmp(parser->next, word, length) == 0 && !isalnum(parser->next[length]) && parser->next[length] != '_';
    parser->next += found ? length : 0;
    return found;
}

static uint32_t read_word(Parser *parser, const Word *words)
{
    while (words->name && !accept_word(parser, words->name))
        words++;
    ck_assert_msg(words->name, "an unknown word at: %.40s", parser->next);
    return words->value;
}

static int64_t read_number(Parser *parser)
{
    char *end;
    int64_t number = strtoll(parser->next, &end, 10);
    ck_assert_msg(end != parser->next, "no number at: %.40s", parser->next);
    parser->next = end;
    return number;
}

/* A letter and a number. */
static bool accept_name(Parser *parser, char letter, uint32_t *number)
{
    parser->next += strspn(parser->next, " ");
    if (parser->next[0] != letter || !isdigit(parser->next[1]))
        return false;
    parser->next++;
    *number = (uint32_t)read_number(parser);
    ck_assert_uint_lt(*number, MAX_NAMES);
    return true;
}

static Block *block_named(Parser *parser, uint32_t number)
{
    return parser->blocks[number] = parser->blocks[number] ?: ir_new_block(parser->jit, NULL);
}

static Ins *value_named(Parser *parser, uint32_t number)
{
    return parser->values[number] = parser->values[number] ?: ir_new(parser->jit, IR_PHI, IR_VOID, MAX_OPERANDS);
}

static BlockList read_blocks(Parser *parser)
{
    BlockList list = {0};
    for (uint32_t number; accept_name(parser, 'b', &number); accept(parser, ","))
        VECTOR_PUSH(&parser->jit->arena, list, block_named(parser, number));
    return list;
}

static Ins *read_operand(Parser *parser)
{
    static Type plain_type;
    Jit *jit = parser->jit;
    uint32_t number;
    if (accept_name(parser, 'v', &number))
        return value_named(parser, number);
    if (accept(parser, "&s")) {
        Slot *slot = jit->slots.items[read_number(parser)];
        return ir_slot_address(jit, slot, *parser->next == '+' ? (int32_t)read_number(parser) : 0);
    }
    for (Helper helper = 0; helper < HELPER_COUNT; helper++)
        if (accept_word(parser, helper_name(helper)))
            return ir_const(jit, IR_I32, helper);
    bool is_address = accept(parser, "address");
    if (!is_address && !isdigit(parser->next[*parser->next == '-']))
        return NULL;
    int64_t value = is_address ? (intptr_t)&plain_type : read_number(parser);
    accept(parser, ":");
    Ins *constant = ir_const(jit, read_word(parser, type_words), value);
    constant->flags |= is_address ? IR_NON_NULL : 0;
    return constant;
}

static void read_details(Parser *parser, Ins *ins)
{
    for (;;)
        if (accept(parser, "reg="))
            ins->reg = (Reg)read_number(parser);
        else if (accept(parser, "fence="))
            ins->fence = (Fence)read_number(parser);
        else if (accept(parser, "error_kind="))
            ins->error_kind = (ErrorKind)read_number(parser);
        else if (accept(parser, "odds="))
            ins->odds = (int32_t)read_number(parser);
        else if (accept(parser, "component_bytes="))
            ins->component_bytes = (uint32_t)read_number(parser);
        else if (accept(parser, "size="))
            ins->size = (uint32_t)read_number(parser);
        else if (accept(parser, "scale="))
            ins->scale = (uint8_t)read_number(parser);
        else if (accept(parser, "offset="))
            ins->offset = (int32_t)read_number(parser);
        else if (accept_word(parser, "checked"))
            ins->is_checked = true;
        else if (accept_word(parser, "pure"))
            ins->call->is_pure = true;
        else if (accept(parser, "!"))
            ins->flags |= read_word(parser, flag_words);
        else
            break;
}

static void describe_exit(Jit *jit, Ins *exit)
{
    FrameState *state = exit->state = ARENA_NEW(&jit->arena, FrameState);
    VECTOR_PUSH(&jit->arena, state->frames, (StateFrame){0});
    for (uint32_t i = 0; i < exit->arg_count; i++)
        VECTOR_PUSH(&jit->arena, state->items, (StateItem){.kind = ITEM_STACK, .number = i});
}

static void read_instruction(Parser *parser)
{
    Jit *jit = parser->jit;
    uint32_t number;
    bool has_value = accept_name(parser, 'v', &number);
    Ins *ins = has_value ? value_named(parser, number) : ir_new(jit, IR_PHI, IR_VOID, MAX_OPERANDS);
    if (accept(parser, ":"))
        ins->type = (uint8_t)read_word(parser, type_words);
    accept(parser, "=");
    for (ins->op = 0; ins->op < IR_OP_COUNT && !accept_word(parser, ir_op_info[ins->op].name);)
        ins->op++;
    ck_assert_msg(ins->op < IR_OP_COUNT, "no operation at: %.40s", parser->next);
    ins->storage = accept(parser, ".") ? (uint8_t)read_word(parser, suffix_words) : ins->op == IR_PARAM ? NO_REG : 0;
    if (ins->op == IR_CALL) {
        ins->call = arena_alloc(&jit->arena, sizeof(Call) + MAX_OPERANDS * sizeof(struct CallArg));
        ins->call->kind = ins->storage;
    }
    ins->arg_count = 0;
    for (Ins *operand; ins->arg_count < MAX_OPERANDS && (operand = read_operand(parser)); accept(parser, ","))
        ins->args[ins->arg_count++] = operand;
    read_details(parser, ins);
    if (ins->op == IR_DEOPTIMIZE)
        describe_exit(jit, ins);
    if (accept(parser, "->")) {
        BlockList successors = read_blocks(parser);
        parser->block->successors = successors.items;
        parser->block->successor_count = successors.count;
    }
    if (accept(parser, "; IL_"))
        ins->il_offset = (uint32_t)strtoul(parser->next, NULL, 16);
    ir_append(parser->block, ins);
}

static void read_slot(Parser *parser)
{
    Jit *jit = parser->jit;
    accept(parser, ": size=");
    Slot *slot = ir_new_slot(jit, (uint32_t)read_number(parser), POINTER_SIZE, NULL);
    slot->pinned = accept(parser, "pinned");
    slot->fixed = accept(parser, "fixed");
    slot->incoming = accept(parser, "incoming");
    ValueMap *map = arena_alloc(&jit->arena, sizeof(ValueMap) + MAX_OPERANDS * sizeof(struct ValueRun));
    for (bool byref; map->count < MAX_OPERANDS && ((byref = accept(parser, "byref@")) || accept(parser, "ref@"));) {
        uint32_t offset = (uint32_t)read_number(parser);
        accept(parser, "*");
        map->runs[map->count++] = (struct ValueRun){offset, (uint32_t)read_number(parser), byref};
        slot->map = map;
    }
}

static void read_handler(Parser *parser)
{
    Jit *jit = parser->jit;
    Handler *handler = ARENA_NEW(&jit->arena, Handler);
    handler->id = jit->handlers.count;
    accept(parser, ":");
    handler->kind = (uint8_t)read_word(parser, clause_words);
    if (accept(parser, "entry="))
        handler->entry = read_blocks(parser).items[0];
    if (accept(parser, "state=s"))
        handler->state = jit->slots.items[read_number(parser)];
    if (accept(parser, "filter="))
        handler->filter = read_blocks(parser).items[0];
    VECTOR_PUSH(&jit->arena, jit->handlers, handler);
}

static void read_label(Parser *parser, uint32_t number)
{
    Block *block = parser->block = block_named(parser, number);
    accept(parser, ":");
    block->cold = accept(parser, "cold");
    block->is_landing = accept(parser, "landing");
    block->in_filter = accept(parser, "filter");
    if (accept(parser, "try=h"))
        block->handler = parser->jit->handlers.items[read_number(parser)];
    if (accept(parser, "; from"))
        parser->stated_predecessors[block->id] = read_blocks(parser);
    VECTOR_PUSH(&parser->jit->arena, parser->jit->blocks, block);
}

/* Reads up to an empty line, or to the end. */
static void ir_parse(Jit *jit, const char *text)
{
    Parser parser = {.jit = jit, .next = text};
    while (*parser.next && *parser.next != '\n') {
        uint32_t number;
        if (accept_name(&parser, 's', &number))
            read_slot(&parser);
        else if (accept_name(&parser, 'h', &number))
            read_handler(&parser);
        else if (accept_name(&parser, 'b', &number))
            read_label(&parser, number);
        else
            read_instruction(&parser);
        parser.next += strcspn(parser.next, "\n");
        accept(&parser, "\n");
    }
    graph_begin(jit);
    FOR_EACH_BLOCK (block, jit->blocks) {
        BlockList stated = parser.stated_predecessors[block->id];
        if (stated.count) {
            ck_assert_uint_eq(stated.count, block->predecessors.count);
            memcpy(block->predecessors.items, stated.items, stated.count * sizeof(Block *));
        }
    }
}

/* Without IL positions. */
static void ir_print_plainly(Text *text, Jit *jit)
{
    uint32_t block_count = 0, value_count = 0;
    FOR_EACH_BLOCK (block, jit->blocks) {
        block->id = block_count++;
        FOR_EACH_INS (ins, block)
            if (ins->type != IR_VOID)
                ins->id = value_count++;
    }
    Text full = {0};
    ir_print(&full, jit);
    for (const char *next = text_string(&full); *next; next++) {
        if (strncmp(next, " ; IL_", strlen(" ; IL_")) == 0)
            next += strcspn(next, "\n");
        text_add_bytes(text, next, 1);
    }
    text_free(&full);
}
