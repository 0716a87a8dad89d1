/* vm/jit/opt/number_values.c - global value numbering: removes what a dominator has already computed, loaded, stored or
 * checked.
 *
 * Each instruction is looked up in a hash table of earlier ones, by operation and operands. Blocks are visited in
 * preorder of the dominator tree. An entry that does not dominate the current block will dominate no later one either,
 * so a look-up just drops it, and the table needs no scopes.
 *
 * A load also needs memory to be unchanged. Each entry remembers its position in the list of Writes, and the load is
 * redundant only if no write since then may alias it (alias.h). */
#include "vm/jit/opt/alias.h"
#include "vm/jit/opt/passes.h"

/* The writes that have happened, latest first, along the dominators. Those of the paths that meet at a block are
 * summed up by their classes. */
typedef struct Write {
    const Ins *ins; /* NULL for a summary */
    MemoryClasses classes;
    const struct Write *earlier;
} Write;

typedef struct Entry {
    Ins *ins;
    const Write *writes; /* for a load or a store: just after it */
    struct Entry *next;
} Entry;

typedef struct {
    MemoryClasses written, written_before; /* in the block, and between its dominator and it */
    const Write *writes_at_end;
} BlockMemory;

typedef struct {
    Jit *jit;
    Entry **buckets;
    uint32_t bucket_mask;
    BlockMemory *memory;         /* by order */
    const Block **non_null_from; /* by id */
    uint32_t id_limit;
    const Write *writes;
    bool changed;
} Numbering;

/* ---- Memory ---- */

/* Finds the memory classes that may be written on any path from the block's immediate dominator to the block. */
static void sum_up_paths(const Numbering *numbering, const Block *join)
{
    BlockMemory *memory = &numbering->memory[join->facts->order];
    uint32_t stamp = join->facts->order + 1;
    FOR_EACH_BLOCK (predecessor, join->predecessors) {
        if (!edge_retreats(predecessor, join)) {
            for (Block *above = predecessor; above != join->facts->dominator && above->facts->mark != stamp;
                 above = above->facts->dominator) {
                const BlockMemory *on_the_way = &numbering->memory[above->facts->order];
                memory->written_before |= on_the_way->written | on_the_way->written_before;
                above->facts->mark = stamp;
            }
        } else if (!block_dominates(join, predecessor)) {
            memory->written_before = ALL_MEMORY;
        }
    }
    const Loop *loop = join->facts->loop;
    if (loop && loop->header == join)
        FOR_EACH_BLOCK (block, loop->blocks)
            memory->written_before |= numbering->memory[block->facts->order].written;
}

/* Returns the number of instructions. */
static uint32_t sum_up_writes(Numbering *numbering)
{
    Jit *jit = numbering->jit;
    uint32_t count = 0;
    numbering->memory = ARENA_ARRAY(&jit->scratch, BlockMemory, jit->blocks.count);
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            numbering->memory[block->facts->order].written |= alias_classes_written(ins);
            count++;
        }
    FOR_EACH_BLOCK (block, jit->blocks)
        sum_up_paths(numbering, block);
    return count;
}

static void note_write(Numbering *numbering, const Ins *ins, MemoryClasses classes)
{
    if (!classes)
        return;
    Write *write = ARENA_NEW(&numbering->jit->scratch, Write);
    *write = (Write){ins, classes, numbering->writes};
    numbering->writes = write;
}

static bool is_unchanged_since(const Numbering *numbering, const Ins *load, const Write *then)
{
    enum { MAX_WRITES_PASSED = 64 };
    MemoryClasses classes = alias_classes_read(load);
    uint32_t passed = 0;
    for (const Write *write = numbering->writes; classes && write != then; write = write->earlier)
        if (++passed > MAX_WRITES_PASSED ||
            (write->classes & classes && (!write->ins || alias_may_change(write->ins, load))))
            return false;
    return true;
}

/* ---- The table. A store is entered as the load that would read it back. ---- */

static bool is_access(const Ins *ins)
{
    return ins->op == IR_LOAD || ins->op == IR_STORE;
}

static uint32_t hash_of(const Ins *ins)
{
    uint32_t hash = (is_access(ins) ? IR_LOAD : ins->op) + 64 * (uint32_t)ins->offset;
    if (ins->op == IR_PHI)
        hash += 64 * ins->block->facts->order; /* many blocks may merge the same values */
    for (uint32_t i = memory_base_position(ins); i < ins->arg_count; i++) {
        const Ins *operand = ins->args[i];
        uint32_t name = operand->op == IR_CONST ? (uint32_t)operand->value
                        : ir_floats(operand)    ? operand->slot->id
                                                : operand->id;
        hash += (name + 1) * 0x9E3779B1U; /* in any order, since some operations commute */
    }
    return hash ^ hash >> 15;
}

static bool have_same_operands(const Ins *a, const Ins *b)
{
    uint32_t from_a = memory_base_position(a), from_b = memory_base_position(b), count = a->arg_count - from_a;
    if (count != b->arg_count - from_b)
        return false;
    uint32_t same = 0;
    while (same < count && ins_same_value(a->args[from_a + same], b->args[from_b + same]))
        same++;
    /* Of two NaNs, the first operand's is the result. */
    bool commutes = ir_op_info[a->op].effects & IR_COMMUTES && !ir_is_float(a->type);
    return same == count ||
           (commutes && ins_same_value(a->args[0], b->args[1]) && ins_same_value(a->args[1], b->args[0]));
}

/* `offset`, `scale` and `storage` stand for whichever members of their unions the operation uses. */
static bool is_equivalent(const Ins *a, const Ins *b)
{
    if (a->offset != b->offset || a->scale != b->scale)
        return false;
    if (is_access(a) && is_access(b))
        return storage_size(a->storage) == storage_size(b->storage) && have_same_operands(a, b);
    if (a->op != b->op || a->type != b->type || a->storage != b->storage || (a->flags ^ b->flags) & IR_UNSIGNED)
        return false;
    if ((a->op == IR_ROUND && a->rounding != b->rounding) || (a->op == IR_PHI && a->block != b->block))
        return false;
    return have_same_operands(a, b);
}

static Entry *look_up(const Numbering *numbering, const Ins *ins)
{
    for (Entry **link = &numbering->buckets[hash_of(ins) & numbering->bucket_mask]; *link;) {
        Entry *entry = *link;
        if (!block_dominates(entry->ins->block, ins->block))
            *link = entry->next;
        else if (is_equivalent(entry->ins, ins))
            return entry;
        else
            link = &entry->next;
    }
    return NULL;
}

static void add_entry(Numbering *numbering, Ins *ins)
{
    Entry **bucket = &numbering->buckets[hash_of(ins) & numbering->bucket_mask];
    Entry *entry = ARENA_NEW(&numbering->jit->scratch, Entry);
    *entry = (Entry){ins, numbering->writes, *bucket};
    *bucket = entry;
}

/* ---- Null ---- */

static bool is_non_null(const Numbering *numbering, const Ins *value, const Block *block)
{
    const Block *from = value->id < numbering->id_limit ? numbering->non_null_from[value->id] : NULL;
    return value_is_non_null(value) || (from && block_dominates(from, block));
}

/* An ADDRESS that is computed from a base which is not null needs no null check either. */
static bool cannot_fault(const Numbering *numbering, const Ins *address, const Block *block)
{
    while (!is_non_null(numbering, address, block) && address->op == IR_ADDRESS)
        address = address->args[0];
    return is_non_null(numbering, address, block);
}

static void note_non_null(const Numbering *numbering, const Ins *value, const Block *block)
{
    if (!ir_floats(value) && value->id < numbering->id_limit && !is_non_null(numbering, value, block))
        numbering->non_null_from[value->id] = block;
}

static bool is_null_test(const Ins *ins)
{
    return (ins->op == IR_BRANCH || ins->op == IR_COMPARE || ins->op == IR_CHECK) && ins->condition <= COND_NE &&
           ir_is_gc(ins->args[0]->type) && ins_is_constant(ins->args[1], 0);
}

static void learn_from_edge(const Numbering *numbering, const Block *block)
{
    if (block->predecessors.count != 1)
        return;
    const Block *from = block->predecessors.items[0];
    if (from->last->op == IR_BRANCH && is_null_test(from->last) &&
        block == from->successors[from->last->condition == COND_EQ])
        note_non_null(numbering, from->last->args[0], block);
}

static void use_null_facts(Numbering *numbering, Ins *ins)
{
    Block *block = ins->block;
    if (is_null_test(ins) && !ir_floats(ins->args[0]) && is_non_null(numbering, ins->args[0], block)) {
        ins->args[0] = ir_const(numbering->jit, IR_WORD, 1); /* constant folding then decides the test */
        numbering->changed = true;
    } else if (ins->op == IR_CHECK_NULL) {
        if (cannot_fault(numbering, ins->args[0], block)) {
            ir_remove(ins);
            numbering->changed = true;
        }
        note_non_null(numbering, ins->args[0], block);
    } else if (ins->flags & IR_MAY_FAULT) {
        const Ins *base = memory_base(ins), *source = ins->op == IR_COPY ? ins->args[1] : base;
        if (cannot_fault(numbering, base, block) && cannot_fault(numbering, source, block)) {
            ins->flags &= ~IR_MAY_FAULT;
            numbering->changed = true;
        } else if (base->type == IR_REF || !is_access(ins) || !memory_index(ins)) {
            note_non_null(numbering, base, block);
        }
    }
}

/* ---- The pass ---- */

/* What `load` gives, if it follows `earlier` at the same address; or NULL if the types do not fit. */
static Ins *value_read_back(Jit *jit, Ins *load, Ins *earlier)
{
    Ins *value = earlier->op == IR_STORE ? earlier->args[0] : earlier;
    if (value->type != load->type && !(value->op == IR_SLOT_ADDRESS && load->type == IR_BYREF))
        return NULL;
    if (storage_size(load->storage) >= sizeof(int32_t) || (value == earlier && earlier->storage == load->storage))
        return value;
    Ins *narrowed = ins_insert(jit, load, IR_NARROW, IR_I32, value, NULL);
    narrowed->storage = load->storage;
    simplify_instruction(jit, narrowed);
    return ins_current(narrowed);
}

static bool is_repeatable(const Ins *ins)
{
    if (ins->op == IR_INIT_TYPE)
        return true;
    return !(ir_effects(ins) & (IR_WRITES | IR_COLLECTS | IR_STAYS | IR_ENDS)) && !ins_depends_on_address(ins);
}

static void number_instruction(Numbering *numbering, Ins *ins)
{
    const Entry *entry = is_repeatable(ins) ? look_up(numbering, ins) : NULL;
    Ins *earlier = entry ? entry->ins : NULL;
    if (earlier && ins->op == IR_LOAD)
        earlier =
            is_unchanged_since(numbering, ins, entry->writes) ? value_read_back(numbering->jit, ins, earlier) : NULL;
    if (earlier) {
        ins_replace(ins, earlier);
        numbering->changed = true;
        return;
    }
    note_write(numbering, ins, alias_classes_written(ins));
    if (is_repeatable(ins) || (ins->op == IR_STORE && !(ins->flags & IR_VOLATILE)))
        add_entry(numbering, ins);
}

static void number_block(Numbering *numbering, Block *block)
{
    BlockMemory *memory = &numbering->memory[block->facts->order];
    const Block *dominator = block->facts->dominator;
    numbering->writes = dominator ? numbering->memory[dominator->facts->order].writes_at_end : NULL;
    note_write(numbering, NULL, memory->written_before);
    learn_from_edge(numbering, block);
    FOR_EACH_INS (ins, block) {
        ins_update_operands(ins);
        numbering->changed |= simplify_instruction(numbering->jit, ins);
        if (ins->block)
            use_null_facts(numbering, ins);
        if (ins->block && numbering->changed)
            simplify_instruction(numbering->jit, ins);
        if (ins->block)
            number_instruction(numbering, ins);
    }
    memory->writes_at_end = numbering->writes;
}

bool number_values(Jit *jit)
{
    graph_find_loops(jit);
    Numbering numbering = {.jit = jit, .id_limit = jit->ins_count};
    uint32_t count = sum_up_writes(&numbering);
    numbering.bucket_mask = UINT32_MAX >> __builtin_clz(count);
    numbering.buckets = ARENA_ARRAY(&jit->scratch, Entry *, numbering.bucket_mask + 1);
    numbering.non_null_from = ARENA_ARRAY(&jit->scratch, const Block *, numbering.id_limit);

    Block **preorder = ARENA_ARRAY(&jit->scratch, Block *, jit->blocks.count);
    FOR_EACH_BLOCK (block, jit->blocks)
        preorder[block->facts->tree_index] = block;
    for (uint32_t i = 0; i < jit->blocks.count; i++)
        number_block(&numbering, preorder[i]);
    if (numbering.changed)
        simplify_finish(jit);
    return numbering.changed;
}
