/* vm/jit/opt/addresses.c - folds sums and shifts into the base, index and scale of memory operands.
 *
 * It comes after the passes that ask about aliasing, since it hides which field or element an access is to. */
#include "vm/jit/opt/induction.h"
#include "vm/jit/opt/passes.h"

enum { MAX_SCALE = 3 };

static bool is_scaling(const Ins *value, uint32_t scale)
{
    return value->op == IR_SHL && value->type == IR_WORD && value->args[0]->type == IR_WORD &&
           value->args[1]->op == IR_CONST && (uint64_t)value->args[1]->value + scale <= MAX_SCALE;
}

/* Only a value from the user's own loop is folded. One from outside costs the loop nothing and takes one register,
 * where its operands would take two. */
static bool is_near(const Ins *value, const Ins *user)
{
    return value->block && value->block->facts->loop == user->block->facts->loop;
}

static bool fold_base(Jit *jit, Ins *ins)
{
    enum { MAX_USES = 3 };
    Ins *sum = memory_base(ins);
    if (memory_index(ins) || !is_near(sum, ins) || sum->mark > MAX_USES || ins_depends_on_address(sum))
        return false;
    uint32_t base;
    if (sum->op == IR_ADDRESS && memory_index(sum) && fits_int32((int64_t)ins->offset + sum->offset)) {
        base = 0;
        ins->scale = sum->scale;
        ins->offset += sum->offset;
    } else if (sum->op == IR_ADD && sum->args[1]->op != IR_CONST) {
        base = ir_is_gc(sum->args[1]->type) || is_scaling(sum->args[0], 0);
    } else {
        return false;
    }
    ins->args[memory_base_position(ins)] = sum->args[base];
    ins_add_operand(jit, ins, sum->args[!base]);
    return true;
}

/* For each I32, by id: whether the upper half of its register may be set. See emit.h. */
static bool *find_dirty_upper_halves(Jit *jit)
{
    bool *is_dirty = ARENA_ARRAY(&jit->scratch, bool, jit->ins_count);
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            is_dirty[ins->id] =
                ins->op == IR_PARAM || ins->op == IR_RESULT || ins->op == IR_CALL || ins->op == IR_TRUNCATE;
    for (bool again = true; again;) {
        again = false;
        FOR_EACH_BLOCK (block, jit->blocks)
            FOR_EACH_PHI (phi, block)
                for (uint32_t i = 0; i < phi->arg_count && !is_dirty[phi->id]; i++)
                    again |= is_dirty[phi->id] = is_dirty[phi->args[i]->id];
    }
    return is_dirty;
}

static bool needs_no_widening(const Ins *index, const bool *is_dirty)
{
    return index->op == IR_WIDEN && index->flags & IR_UNSIGNED && !ir_floats(index->args[0]) &&
           !is_dirty[index->args[0]->id];
}

/* A loop's counter that starts with a dirty upper half is cleaned once, by adding 0, and not in each iteration. */
static bool clean_counters(Jit *jit)
{
    const bool *is_dirty = find_dirty_upper_halves(jit);
    uint32_t id_limit = jit->ins_count;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            Ins *phi = ins->op == IR_WIDEN && ins->flags & IR_UNSIGNED ? ins->args[0] : NULL;
            const Loop *loop = block->facts->loop;
            if (!phi || phi->op != IR_PHI || !loop || phi->block != loop->header)
                continue;
            for (uint32_t i = 0; i < phi->arg_count; i++) {
                const Block *from = phi->block->predecessors.items[i];
                if (!loop_contains(loop, from) && phi->args[i]->id < id_limit && is_dirty[phi->args[i]->id])
                    phi->args[i] = ins_insert_with_constant(jit, from->last, IR_ADD, phi->args[i], 0);
            }
        }
    return jit->ins_count > id_limit;
}

/* An element's size is often 3, 5 or 9 times a power of two. The scale takes the power, and a shift with a sum does the
 * rest sooner than a multiplication would. */
static void split_product(Jit *jit, Ins *product)
{
    if (product->type != IR_WORD || product->args[1]->op != IR_CONST || product->args[1]->value <= 0)
        return;
    int32_t shift = __builtin_ctzll((uint64_t)product->args[1]->value);
    int64_t odd = product->args[1]->value >> shift;
    if (shift == 0 || shift > MAX_SCALE || (odd != 3 && odd != 5 && odd != 9) || ins_depends_on_address(product))
        return;
    product->op = IR_SHL;
    product->args[0] = ins_insert_with_constant(jit, product, IR_MUL, product->args[0], odd);
    product->args[1] = ir_const(jit, IR_I32, shift);
}

static bool fold_index(Ins *ins, const bool *is_dirty)
{
    Ins *index = memory_index(ins);
    if (!index || index->type != IR_WORD || !is_near(index, ins))
        return false;
    if (is_scaling(index, ins->scale)) {
        ins->scale += (uint8_t)index->args[1]->value;
    } else if (index->op == IR_ADD && index->args[0]->type == IR_WORD && index->args[1]->op == IR_CONST &&
               fits_int8(index->args[1]->value) &&
               fits_int32(ins->offset + index->args[1]->value * (1 << ins->scale))) {
        ins->offset += (int32_t)index->args[1]->value * (1 << ins->scale);
    } else if (!needs_no_widening(index, is_dirty)) {
        return false;
    }
    ins->args[ins->arg_count - 1] = index->args[0];
    return true;
}

/* For a checked access, the I32 that its index was widened from; else NULL. */
static Ins *checked_index(const Ins *ins)
{
    if ((ins->op != IR_LOAD && ins->op != IR_STORE && ins->op != IR_ADDRESS) || !memory_index(ins) ||
        !access_is_checked(ins))
        return NULL;
    const Ins *index = memory_index(ins);
    return index->op == IR_WIDEN && index->flags & IR_UNSIGNED && !ir_floats(index->args[0]) ? index->args[0] : NULL;
}

/* In a loop, a[i + c] becomes an offset from a[i], unless a check needs the sum anyway. The sum is within bounds, so
 * that is exact if i is not negative: because c is, or because i has been an index too. */
static bool fold_neighbours(Jit *jit)
{
    const Block **indexes_from = ARENA_ARRAY(&jit->scratch, const Block *, jit->ins_count);
    bool *is_tested = ARENA_ARRAY(&jit->scratch, bool, jit->ins_count), changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            if (ins->op == IR_CHECK)
                is_tested[ins->args[0]->id] = true;
            Ins *sum = block->facts->loop ? checked_index(ins) : NULL;
            if (!sum)
                continue;
            if (!indexes_from[sum->id] || !block_dominates(indexes_from[sum->id], block))
                indexes_from[sum->id] = block;
            if (sum->op != IR_ADD || sum->args[1]->op != IR_CONST || is_tested[sum->id] || !is_near(sum, ins))
                continue;
            int64_t addend = sum->args[1]->value, offset = ins->offset + addend * (1 << ins->scale);
            const Block *known = indexes_from[sum->args[0]->id];
            if (!fits_int8(addend) || !fits_int32(offset) || (addend > 0 && !(known && block_dominates(known, block))))
                continue;
            ins->args[ins->arg_count - 1] = ins_insert_widened(jit, ins, sum->args[0], true);
            ins->offset = (int32_t)offset;
            changed = true;
        }
    return changed;
}

/* a + (b << n) becomes an ADDRESS, which is one instruction, if nothing else uses the shift. */
static void make_address(Ins *sum)
{
    if (type_bits(sum->type) != 8 * POINTER_SIZE || ir_is_float(sum->type) || ins_depends_on_address(sum))
        return;
    Ins *a = sum->args[0], *b = sum->args[1];
    if (is_scaling(a, 0) && a->mark == 1 && b->op != IR_CONST) {
        sum->args[0] = b;
        sum->args[1] = b = a;
    }
    if (is_scaling(b, 0) && b->mark == 1)
        sum->op = IR_ADDRESS;
}

/* A null check is free if the next thing to happen is an access that would fault in its place. */
static bool fold_null_check(Ins *check)
{
    enum { MAX_OFFSET = 1024 };
    for (Ins *ins = check->next;; ins = ins->next) {
        bool is_access = ins->op == IR_LOAD || ins->op == IR_STORE;
        if (is_access && memory_base(ins) == check->args[0] && !memory_index(ins) &&
            (uint32_t)ins->offset < MAX_OFFSET) {
            ins->flags |= IR_MAY_FAULT;
            ins->site = check->site;
            ins->il_offset = check->il_offset;
            ir_remove(check);
            return true;
        }
        if (ir_effects(ins) & ~(uint32_t)IR_COMMUTES)
            return false;
    }
}

bool fold_addresses(Jit *jit)
{
    bool has_loops = graph_find_loops(jit).count > 0;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            if (ins->op == IR_MUL)
                split_product(jit, ins);
    bool changed = has_loops && fold_neighbours(jit);
    changed |= has_loops && clean_counters(jit);
    graph_count_uses(jit);
    const bool *is_dirty = find_dirty_upper_halves(jit);
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            if (ins->op == IR_CHECK_NULL)
                changed |= fold_null_check(ins);
            if (ins->op == IR_ADD)
                make_address(ins);
            if (ins->op != IR_LOAD && ins->op != IR_STORE && ins->op != IR_ADDRESS)
                continue;
            changed |= fold_base(jit, ins);
            while (fold_index(ins, is_dirty))
                changed = true;
        }
    return changed;
}
