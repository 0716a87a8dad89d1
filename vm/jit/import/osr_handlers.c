#include "vm/jit/import/osr_handlers.h"
#include "vm/jit/import/body.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/handlers.h"
#include "vm/jit/import/liveness.h"
#include "vm/jit/import/lower.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/scan.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

/* What baseline code needs for the loops of one copy of a handler. */
typedef struct HandlerLoops {
    Block *call;           /* NULL until a loop is found */
    const Handler *caught; /* the innermost catch block that is running there, or NULL */
    uint32_t il_offset;
    VECTOR(struct WayOut {
        uint32_t il_offset;
        Block *block;
    })
    ways_out;
} HandlerLoops;

static HandlerLoops *loops_of(Importer *im, Region *region)
{
    return region->loops = region->loops ?: ARENA_NEW(&im->jit->arena, HandlerLoops);
}

const Signature *osr_handler_signature(void)
{
    return signature_make(CALLCONV_DEFAULT, type_primitive(ELEMENT_TYPE_I4),
                          (Type *[]){type_primitive(ELEMENT_TYPE_I), known_type(KNOWN_OBJECT)}, 2);
}

Block *osr_handler_call(Importer *im)
{
    HandlerLoops *loops = loops_of(im, im->current->enclosing);
    if (!loops->call) {
        loops->call = ir_new_block(im->jit, handlers_reach_around(im, im->current));
        loops->caught = handlers_running_catch(im, im->current->start);
        loops->il_offset = im->current->start;
        VECTOR_PUSH(&im->jit->arena, im->builder->handler_loops, loops);
    }
    return loops->call;
}

static Ins *load_slot(Importer *im, Slot *slot, Storage storage)
{
    return memory_load_scalar(im, memory_at(ir_slot_address(im->jit, slot, 0), 0, 0), storage);
}

static void build_call(Importer *im, const HandlerLoops *loops)
{
    build_begin(im, loops->call);
    im->cil.offset = loops->il_offset;
    im->prefix = (Prefixes){0};
    Value args[] = {scalar(build(im, IR_FRAME, IR_WORD, 0, NULL)),
                    scalar(loops->caught ? handlers_load_exception(im, loops->caught) : ir_const(im->jit, IR_REF, 0))};
    Ins *code = load_slot(im, im->builder->osr_frame, STORAGE_POINTER);
    Ins *end = lower_call(im, CALL_MANAGED, code, osr_handler_signature(), args, NULL).ins;
    Ins *kept = memory_new_scalar_slot(im, IR_I32);
    memory_store_scalar(im, memory_at(kept, 0, 0), STORAGE_I32, end);
    for (uint32_t i = 0; i < loops->ways_out.count; i++) {
        const struct WayOut *way = &loops->ways_out.items[i];
        build_branch_to(im, COND_EQ, load_slot(im, kept->slot, STORAGE_I32), build_int(im, (int32_t)way->il_offset),
                        way->block);
    }
    build_end(im, IR_UNREACHABLE, 0, NULL, 0);
}

void osr_handlers_finish(Importer *im)
{
    for (uint32_t i = 0; i < im->builder->handler_loops.count; i++)
        build_call(im, im->builder->handler_loops.items[i]);
}

bool osr_handler_ends(Importer *im, Region *region)
{
    if (region == im->taken_handler) {
        lower_return(im, scalar(build_int(im, (int32_t)im->cil.offset)));
        return true;
    }
    if (!im->jit->optimizing && im->has_loops && !im->builder->dead && import_wants_profile(im->method)) {
        Block *onward = build_new_block(im, false);
        build_jump(im, onward);
        build_begin(im, onward);
        VECTOR_PUSH(&im->jit->arena, loops_of(im, region)->ways_out, (struct WayOut){im->cil.offset, onward});
    }
    return false;
}

/* How the method's IL uses a variable. Taking its address counts as both reading and writing. */
enum { WRITTEN_INSIDE = 1, READ_OUTSIDE = 2, NAMED_IN_FILTER = 4 };

static uint8_t *find_uses(Importer *im, const Clause *clause)
{
    uint8_t *uses = ARENA_ARRAY(&im->jit->arena, uint8_t, im->variable_count);
    for (CilInstruction cil = {0}; cil.next_offset < im->body.il.size;) {
        cil_decode(im->body.il, cil.next_offset, &cil);
        bool is_argument = cil.op == CIL_LDARG || cil.op == CIL_LDARGA || cil.op == CIL_STARG;
        bool is_local = cil.op == CIL_LDLOC || cil.op == CIL_LDLOCA || cil.op == CIL_STLOC;
        uint64_t index = (uint64_t)cil.operand + (is_local ? im->arg_count : 0);
        if ((!is_argument && !is_local) || index >= im->variable_count)
            continue;
        if (clause_handler_has(clause, cil.offset))
            uses[index] |= cil.op == CIL_LDARG || cil.op == CIL_LDLOC ? 0 : WRITTEN_INSIDE;
        else if (handlers_in_filter(im, scan_block_around(im, cil.offset)))
            uses[index] |= NAMED_IN_FILTER;
        else
            uses[index] |= cil.op == CIL_STARG || cil.op == CIL_STLOC ? 0 : READ_OUTSIDE;
    }
    return uses;
}

/* The loop may not lead back to the handler's start, so the IL is scanned again from there. */
static Uses find_live_at_start(const Importer *im, const Clause *clause)
{
    Importer *again = frame_new_importer(im->jit, im->builder, im->method, &im->body);
    again->signature = im->signature;
    body_load_variables(again);
    scan_body(again, clause->handler_offset);
    return liveness_at(again, scan_block_at(again, clause->handler_offset), clause->handler_offset);
}

/* A change is seen by the code outside, and by the handler's next run. A filter outside may run, and write, before a
 * finally block inside. */
const bool *osr_handler_shared_variables(Importer *im)
{
    const Clause *clause = &im->taken_handler->clause;
    const uint8_t *uses = find_uses(im, clause);
    Uses live = find_live_at_start(im, clause);
    bool *is_shared = ARENA_ARRAY(&im->jit->arena, bool, im->variable_count);
    for (uint32_t i = 0; i < im->variable_count; i++)
        is_shared[i] =
            uses[i] & NAMED_IN_FILTER ||
            (uses[i] & WRITTEN_INSIDE && (uses[i] & READ_OUTSIDE || !live || liveness_of(live, i) & USE_READ));
    return is_shared;
}
