/* vm/jit/import/scan.c - a first look at a method's IL: its blocks, their order, and how it uses its variables. */
#include "vm/jit/import/scan.h"
#include "vm/jit/import/async.h"
#include "vm/jit/import/branch_profile.h"
#include "vm/jit/import/handlers.h"
#include "vm/jit/import/tokens.h"

enum { STARTS_INSTRUCTION = 1, STARTS_BLOCK = 2, ENDS_BY_THROW = 4, IS_HEAVY = 8 };
enum { UNVISITED, ON_PATH, VISITED };

static void mark_block(Importer *im, uint8_t *marks, int64_t offset)
{
    if (offset < 0 || offset >= im->body.il.size)
        import_invalid(im, "control leaves the method's IL");
    im->block_count += !(marks[offset] & STARTS_BLOCK);
    marks[offset] |= STARTS_BLOCK;
}

static void mark_end(Importer *im, uint8_t *marks, uint64_t offset)
{
    if (offset != im->body.il.size)
        mark_block(im, marks, (int64_t)offset);
}

static void note_variable(Importer *im, const CilInstruction *cil)
{
    bool is_argument = cil->op == CIL_LDARGA || cil->op == CIL_STARG;
    uint64_t index = (uint64_t)cil->operand + (is_argument ? 0 : im->arg_count);
    if (index >= im->variable_count)
        return; /* invalid, if it is ever reached */
    Variable *variable = &im->variables[index];
    if (cil->op == CIL_LDARGA || cil->op == CIL_LDLOCA)
        variable->address_taken = true;
    else if (variable->store_count < 2)
        variable->store_count++;
}

static void note_instruction(Importer *im, uint8_t *marks, const CilInstruction *cil)
{
    switch (cil->op) {
    case CIL_LDARGA:
    case CIL_STARG:
    case CIL_LDLOCA:
    case CIL_STLOC: note_variable(im, cil); return;
    case CIL_CALL:
    case CIL_CALLI:
    case CIL_CALLVIRT:
    case CIL_NEWOBJ: im->has_calls = true; __attribute__((fallthrough));
    case CIL_NEWARR:
    case CIL_BOX:
    case CIL_CASTCLASS:
    case CIL_ISINST:
    case CIL_LDSFLD: marks[cil->offset] |= IS_HEAVY; return;
    case CIL_LOCALLOC: im->has_localloc = true; return;
    case CIL_TAIL: im->has_tail_call = true; return;
    case CIL_JMP: im->has_tail_call = im->has_calls = true; break;
    case CIL_SWITCH:
        for (uint32_t i = 0; i < cil->operand; i++)
            mark_block(im, marks, cil_switch_target(cil, i));
        break;
    default:
        if (cil_is_branch(cil->op))
            mark_block(im, marks, cil->operand);
        else if (cil_falls_through(cil->op))
            return;
    }
    mark_end(im, marks, cil->next_offset);
}

static void mark_clauses(Importer *im, uint8_t *marks)
{
    for (uint32_t i = 0; i < im->body.clause_count; i++) {
        const Clause *clause = &im->regions[i].clause;
        mark_block(im, marks, clause->try_offset);
        mark_end(im, marks, (uint64_t)clause->try_offset + clause->try_length);
        mark_block(im, marks, clause->handler_offset);
        mark_end(im, marks, (uint64_t)clause->handler_offset + clause->handler_length);
        if (clause->kind == CLAUSE_FILTER)
            mark_block(im, marks, clause->filter_offset);
    }
}

static void make_blocks(Importer *im, const uint8_t *marks)
{
    im->block_at = ARENA_ARRAY(&im->jit->arena, uint32_t, im->body.il.size);
    uint32_t count = 0;
    for (uint32_t offset = 0; offset < im->body.il.size; offset++) {
        if (marks[offset] && !(marks[offset] & STARTS_INSTRUCTION))
            import_invalid(im, "control enters the middle of an instruction");
        if (marks[offset] & STARTS_BLOCK) {
            im->blocks[count].start = offset;
            im->block_at[offset] = ++count;
        }
        IlBlock *block = &im->blocks[count - 1];
        block->end = offset + 1;
        if (marks[offset]) {
            block->last_offset = offset;
            block->throws = marks[offset] & ENDS_BY_THROW;
            block->is_heavy |= (marks[offset] & IS_HEAVY) != 0;
        }
    }
}

IlBlock *scan_block_at(Importer *im, int64_t offset)
{
    if (offset >= im->body.il.size)
        import_invalid(im, "control leaves the method's IL");
    return &im->blocks[im->block_at ? im->block_at[offset] - 1 : 0];
}

IlBlock *scan_block_around(Importer *im, uint32_t offset)
{
    while (im->block_at && !im->block_at[offset])
        offset--;
    return scan_block_at(im, offset);
}

typedef struct {
    IlBlock *block;
    VECTOR(IlBlock *) successors; /* still to visit, from the last */
} PathStep;

static void add_successor(Importer *im, PathStep *step, int64_t offset)
{
    if (offset < im->body.il.size)
        VECTOR_PUSH(&im->jit->arena, step->successors, scan_block_at(im, offset));
}

/* Notes what only the optimizer wants to know. `loop_start` is where the block jumps back to, if it does. */
static void describe_block(Importer *im, const PathStep *step, IlBlock *loop_start)
{
    IlBlock *block = step->block;
    block->successor_count = step->successors.count;
    block->successors = ARENA_ARRAY(&im->jit->arena, IlBlock *, block->successor_count);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        block->successors[i] = step->successors.items[i];
        block->successors[i]->way_count++;
    }
    for (IlBlock *inner = loop_start; inner && inner <= block; inner++)
        inner->loop_depth += inner->loop_depth < UINT8_MAX;
}

/* A step of the depth-first search. The successors that are visited first come last in reverse postorder, and are
 * chosen to keep that order close to the IL's. */
static void enter_block(Importer *im, PathStep *step, IlBlock *block)
{
    block->visit = ON_PATH;
    step->block = block;
    step->successors.count = 0;
    CilInstruction last;
    cil_decode(im->body.il, block->last_offset, &last);
    bool backward = cil_is_branch(last.op) && last.operand < block->end;
    if (backward)
        add_successor(im, step, last.operand);
    if (cil_falls_through(last.op))
        add_successor(im, step, block->end);
    if (cil_is_branch(last.op) && !backward)
        add_successor(im, step, last.operand);
    for (uint32_t i = 0; last.op == CIL_SWITCH && i < last.operand; i++)
        add_successor(im, step, cil_switch_target(&last, i));
    for (uint32_t i = 0; im->body.clause_count && i < step->successors.count; i++)
        handlers_check_jump(im, block, step->successors.items[i], last.op == CIL_LEAVE);
    block->jump_count = step->successors.count;
    for (const Region *region = block->guard; region; region = region->outer) {
        if (region->clause.kind == CLAUSE_FILTER)
            add_successor(im, step, region->clause.filter_offset);
        add_successor(im, step, region->clause.handler_offset);
    }
    if (im->jit->optimizing)
        describe_block(im, step, backward ? scan_block_at(im, last.operand) : NULL);
}

static void order_blocks(Importer *im, IlBlock *entry)
{
    PathStep *path = ARENA_ARRAY(&im->jit->arena, PathStep, im->block_count);
    IlBlock **end = ARENA_ARRAY(&im->jit->arena, IlBlock *, im->block_count) + im->block_count;
    uint32_t length = 1;
    entry->way_count = 1;
    enter_block(im, path, entry);
    im->order = end;
    while (length) {
        PathStep *step = &path[length - 1];
        if (!step->successors.count) {
            step->block->visit = VISITED;
            *--im->order = step->block;
            length--;
            continue;
        }
        IlBlock *next = step->successors.items[--step->successors.count];
        if (next->visit == UNVISITED)
            enter_block(im, &path[length++], next);
        else if (next->visit == ON_PATH)
            next->is_loop_header = next->is_open = im->has_loops = true;
    }
    im->order_count = (uint32_t)(end - im->order);
}

void scan_body(Importer *im, uint32_t entry_offset)
{
    Bytes il = im->body.il;
    uint8_t *marks = ARENA_ARRAY(&im->jit->arena, uint8_t, il.size);
    mark_block(im, marks, 0);
    bool branches = im->body.clause_count;
    for (CilInstruction *cil = &im->cil; cil->next_offset < il.size;) {
        if (!cil_decode(il, cil->next_offset, cil))
            import_invalid(im, "an instruction is unknown or cut short");
        marks[cil->offset] |= STARTS_INSTRUCTION | (cil->op == CIL_THROW ? ENDS_BY_THROW : 0);
        branches |= cil_is_branch(cil->op) || cil->op == CIL_SWITCH;
        im->has_choices |= (cil->op >= CIL_BRFALSE && cil->op <= CIL_BLT_UN) || cil->op == CIL_SWITCH;
        note_instruction(im, marks, cil);
    }
    im->cil = (CilInstruction){0};
    handlers_read(im);
    mark_clauses(im, marks);
    for (uint32_t i = 0; im->async && im->async->is_resumed && i < im->async->plan->count; i++)
        mark_block(im, marks, im->async->plan->points[i].next_offset);
    im->blocks = ARENA_ARRAY(&im->jit->arena, IlBlock, im->block_count);
    if (!branches && im->block_count == 1) {
        im->blocks->end = il.size;
        im->order = &im->blocks;
        im->order_count = 1;
        return;
    }
    make_blocks(im, marks);
    handlers_assign(im);
    order_blocks(im, scan_block_at(im, entry_offset));
    branch_profile_read(im);
}
