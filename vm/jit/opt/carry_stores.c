/* vm/jit/opt/carry_stores.c - hands what one iteration stores to the next in a register, if that one loads it.
 *
 * That is so for `sums[j] += x` in a loop over something else, and for a recurrence such as `a[i] = a[i - 1] + x`. The
 * store stays, so memory is always as it would have been. What goes is the wait for it on the loop's critical path. */
#include "vm/jit/opt/hoist.h"
#include "vm/jit/opt/induction.h"
#include "vm/jit/opt/passes.h"

/* Each takes a register throughout the loop. */
enum { MAX_CARRIED = 4 };

/* An instruction's `mark`, on the way through a loop. */
enum { AHEAD, PASSED };

/* Whether the next iteration's load reads just what the store wrote, and this iteration's reads none of it. */
static bool feeds(const Induction *induction, const Ins *store, const Ins *load, int64_t stride)
{
    int64_t distance, size = storage_size(load->storage);
    return store->op == IR_STORE && !(store->flags & IR_VOLATILE) && store->args[0]->type == load->type &&
           storage_size(store->storage) == size && loop_always_runs(induction->loop, store->block) &&
           access_find_distance(store, load, &distance) && distance == stride &&
           (stride == 0 || stride >= size || stride <= -size);
}

/* alias_may_change compares the addresses of one iteration, so for a load that moves only the classes count. */
static const Ins *find_only_store(const Induction *induction, const LoopWrites *writes, const Ins *load)
{
    Stride stride = induction_address_stride(induction, load);
    if (writes->writer_count > MAX_WRITERS_ASKED || stride.kind != STRIDE_CONSTANT ||
        (stride.assumes_no_wrap && !access_is_checked(load)))
        return NULL;
    bool is_fixed = loop_has_invariant_operands(induction->loop, load);
    const Ins *found = NULL;
    for (uint32_t i = 0; i < writes->writer_count; i++) {
        const Ins *writer = writes->writers[i];
        if (is_fixed ? !alias_may_change(writer, load) : !(alias_classes_written(writer) & alias_classes_read(load)))
            continue;
        if (found || !feeds(induction, writer, load, stride.constant))
            return NULL;
        found = writer;
    }
    return found;
}

static void carry(const Induction *induction, Ins *load, const Ins *store)
{
    Jit *jit = induction->jit;
    Block *header = induction->loop->header, *latch = induction->latches.items[0];
    Ins *stored = store->args[0];
    if (storage_size(load->storage) < sizeof(int32_t)) {
        stored = ins_insert(jit, latch->last, IR_NARROW, IR_I32, stored, NULL);
        stored->storage = load->storage;
    }
    Ins *phi = ins_insert_phi(jit, header, load->type), *at = induction->preheader->last;
    Ins *first = ins_insert_load(jit, at, load->storage, NULL, load->offset);
    first->args[0] = induction_insert_value(induction, first, load->args[0], NULL);
    if (memory_index(load))
        ins_add_operand(jit, first, induction_insert_value(induction, first, memory_index(load), NULL));
    first->scale = load->scale;
    first->flags = load->flags;
    first->site = load->site;
    first->il_offset = load->il_offset;
    phi->args[edge_index(induction->preheader, header)] = first;
    phi->args[edge_index(latch, header)] = stored;
    ins_replace(load, phi);
    graph_update_operands(jit);
}

static bool is_harmless_field(const Induction *induction, const Ins *ins)
{
    return ins->op == IR_LOAD && loop_has_invariant_operands(induction->loop, ins) && ins_is_harmless(ins);
}

/* The first iteration's load goes before the loop, so it must be as safe there, and come before the store. */
static uint32_t carry_in_loop(const Induction *induction)
{
    LoopWrites writes;
    loop_find_writes(&writes, induction->loop);
    uint32_t count = 0;
    bool is_unguarded = true, is_first_effect = true;
    FOR_EACH_BLOCK (block, induction->loop->blocks) {
        FOR_EACH_INS (ins, block) {
            uint32_t effects = ir_effects(ins);
            bool is_safe = effects & IR_THROWS ? is_first_effect : is_unguarded || is_harmless_field(induction, ins);
            bool may_carry =
                ins->op == IR_LOAD && is_safe && !(effects & (IR_WRITES | IR_STAYS)) && count < MAX_CARRIED;
            const Ins *store = may_carry ? find_only_store(induction, &writes, ins) : NULL;
            if (store && store->mark == AHEAD) {
                carry(induction, ins, store);
                count++;
                continue;
            }
            is_unguarded &= !(effects & IR_THROWS);
            is_first_effect &= !(effects & (IR_THROWS | IR_WRITES));
            ins->mark = PASSED;
        }
        is_unguarded = is_first_effect = false;
    }
    return count;
}

bool carry_stores(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    bool changed = false;
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        Induction induction = induction_begin(jit, loop);
        if (loop->header->facts->rare || induction.latches.count != 1 || !loop_has_short_body(loop))
            continue;
        FOR_EACH_BLOCK (block, loop->blocks)
            FOR_EACH_INS (ins, block)
                ins->mark = AHEAD;
        changed |= carry_in_loop(&induction) > 0;
    }
    return changed;
}
