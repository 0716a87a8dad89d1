/* vm/stubs/il_builder.c - writes the IL of the VM's stubs. A token is an index into the stub's own list of meanings. */
#include "vm/stubs/il_builder.h"

#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/base/zone.h"

typedef struct {
    uint32_t operand_offset;
    IlLabel label;
} Fixup;

typedef struct {
    Clause clause;
    IlLabel try_start, handler_start, end;
} PendingClause;

struct IlBuilder {
    const void *neighbour;
    Arena arena;
    VECTOR(uint8_t) bytes;
    VECTOR(Resolved) meanings;
    VECTOR(Type *) locals;
    VECTOR(bool) pinned;
    VECTOR(uint32_t) label_offsets;
    VECTOR(Fixup) fixups;
    VECTOR(PendingClause) clauses;
    uint32_t instruction_count;
};

typedef struct {
    SyntheticBody body;
    const Resolved *meanings;
} StubBody;

IlBuilder *il_begin_beside(const void *neighbour)
{
    IlBuilder *il = checked_calloc(1, sizeof(IlBuilder));
    il->neighbour = neighbour;
    return il;
}

IlBuilder *il_begin(void)
{
    return il_begin_beside(NULL);
}

void il_abandon(IlBuilder *il)
{
    arena_free(&il->arena);
    free(il);
}

static void add_bytes(IlBuilder *il, uint64_t value, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        VECTOR_PUSH(&il->arena, il->bytes, (uint8_t)(value >> 8 * i));
}

void il_op(IlBuilder *il, Opcode op)
{
    if (op > UINT8_MAX)
        add_bytes(il, 0xFE, 1);
    add_bytes(il, op, 1);
    il->instruction_count++;
}

void il_int(IlBuilder *il, int32_t value)
{
    il_op(il, CIL_LDC_I4);
    add_bytes(il, (uint32_t)value, 4);
}

void il_variable(IlBuilder *il, Opcode op, uint32_t index)
{
    il_op(il, op);
    add_bytes(il, index, 2);
}

static Token add_meaning(IlBuilder *il, Resolved meaning)
{
    VECTOR_PUSH(&il->arena, il->meanings, meaning);
    return il->meanings.count - 1;
}

static void add_with_token(IlBuilder *il, Opcode op, Resolved meaning)
{
    il_op(il, op);
    add_bytes(il, add_meaning(il, meaning), 4);
}

void il_pointer(IlBuilder *il, const void *pointer)
{
    add_with_token(il, CIL_LOAD_POINTER, (Resolved){.pointer = pointer});
}

void il_type(IlBuilder *il, Opcode op, Type *type)
{
    add_with_token(il, op, (Resolved){.type = type});
}

void il_method(IlBuilder *il, Opcode op, Method *method)
{
    add_with_token(il, op, (Resolved){.method = method});
}

void il_field(IlBuilder *il, Opcode op, Field *field)
{
    add_with_token(il, op, (Resolved){.field = field});
}

void il_indirect(IlBuilder *il, Opcode op, const Signature *signature)
{
    add_with_token(il, op, (Resolved){.signature = signature});
}

uint32_t il_local(IlBuilder *il, Type *type, bool pinned)
{
    VECTOR_PUSH(&il->arena, il->locals, type);
    VECTOR_PUSH(&il->arena, il->pinned, pinned);
    return il->locals.count - 1;
}

IlLabel il_label(IlBuilder *il)
{
    VECTOR_PUSH(&il->arena, il->label_offsets, UINT32_MAX);
    return il->label_offsets.count - 1;
}

void il_bind(IlBuilder *il, IlLabel label)
{
    il->label_offsets.items[label] = il->bytes.count;
}

void il_branch(IlBuilder *il, Opcode op, IlLabel label)
{
    ASSERT(cil_operand_kind(op) == OPERAND_BRANCH32);
    il_op(il, op);
    VECTOR_PUSH(&il->arena, il->fixups, (Fixup){il->bytes.count, label});
    add_bytes(il, 0, 4);
}

void il_clause(IlBuilder *il, uint32_t kind, IlLabel try_start, IlLabel handler_start, IlLabel end, Type *catch_type)
{
    Clause clause = {.kind = kind, .class_token = add_meaning(il, (Resolved){.type = catch_type})};
    VECTOR_PUSH(&il->arena, il->clauses, (PendingClause){clause, try_start, handler_start, end});
}

static uint32_t label_offset(const IlBuilder *il, IlLabel label)
{
    ASSERT(il->label_offsets.items[label] != UINT32_MAX);
    return il->label_offsets.items[label];
}

static const Clause *finish_clauses(const IlBuilder *il)
{
    Clause *clauses = ARRAY_BESIDE(il->neighbour, Clause, il->clauses.count);
    for (uint32_t i = 0; i < il->clauses.count; i++) {
        const PendingClause *pending = &il->clauses.items[i];
        Clause *clause = &clauses[i];
        *clause = pending->clause;
        clause->try_offset = label_offset(il, pending->try_start);
        clause->handler_offset = label_offset(il, pending->handler_start);
        clause->try_length = clause->handler_offset - clause->try_offset;
        clause->handler_length = label_offset(il, pending->end) - clause->handler_offset;
    }
    return clauses;
}

static bool resolve_stub_token(const SyntheticBody *body, Token token, Resolved *resolved, UNUSED Error *err)
{
    *resolved = ((const StubBody *)body)->meanings[token];
    return true;
}

static void *keep(const IlBuilder *il, const void *items, size_t size_bytes)
{
    return size_bytes ? memcpy(alloc_beside(il->neighbour, size_bytes), items, size_bytes) : NULL;
}

#define KEEP_VECTOR(il, vector) keep(il, (vector).items, (vector).count * sizeof(*(vector).items))

const SyntheticBody *il_finish(IlBuilder *il)
{
    for (uint32_t i = 0; i < il->fixups.count; i++) {
        Fixup fixup = il->fixups.items[i];
        uint32_t distance = label_offset(il, fixup.label) - (fixup.operand_offset + 4);
        memcpy(il->bytes.items + fixup.operand_offset, &distance, sizeof distance);
    }
    StubBody *stub = NEW_BESIDE(il->neighbour, StubBody);
    stub->meanings = KEEP_VECTOR(il, il->meanings);
    stub->body = (SyntheticBody){
        .il = {KEEP_VECTOR(il, il->bytes), il->bytes.count},
        .max_stack = il->instruction_count + 1, /* no instruction pushes more than one value net */
        .local_count = il->locals.count,
        .locals = KEEP_VECTOR(il, il->locals),
        .pinned = KEEP_VECTOR(il, il->pinned),
        .clause_count = il->clauses.count,
        .clauses = finish_clauses(il),
        .resolve = resolve_stub_token,
    };
    il_abandon(il);
    return &stub->body;
}

Method *il_stub_method(const char *name, Type *owner, const Signature *signature, const SyntheticBody *body)
{
    const void *neighbour = zone_younger(zone_younger(owner, signature), body);
    MethodSource *source = NEW_BESIDE(neighbour, MethodSource);
    source->name = name;
    source->hidden = true;
    atomic_init(&source->body, body);
    Method *method = method_new_beside(neighbour, METHOD_SYNTHETIC, owner, signature);
    method->source = source;
    return method;
}
