/* vm/jit/opt/fuse_loads.c - makes a load the memory operand of the one instruction that uses it, where the back end has
 * such a form. The load moves to just before its user, and takes no register. */
#include "vm/jit/opt/passes.h"

enum { MAX_DISTANCE = 12 };

/* A load that may fault is also the null check for whatever follows it. */
static bool can_move_to(const Ins *load, const Ins *user)
{
    uint32_t effects = ir_effects(load), obstacles = IR_CALLS | IR_COLLECTS | IR_STAYS | IR_ENDS;
    if (effects & (IR_WRITES | IR_STAYS))
        return false;
    obstacles |= effects & IR_THROWS ? IR_WRITES | IR_THROWS | IR_GUARDED : effects & IR_READS ? IR_WRITES : 0;
    const Ins *between = load->next;
    for (uint32_t distance = 0; between != user && distance < MAX_DISTANCE; distance++, between = between->next)
        if (ir_effects(between) & obstacles)
            return false;
    return between == user;
}

static bool fuse_operand(Ins *user)
{
    for (uint32_t i = MIN(user->arg_count, 2); user->op != IR_PHI && i--;) {
        Ins *load = user->args[i];
        if (load->op != IR_LOAD || load->mark != 1 || load->block != user->block || !arch_can_fuse_load(user, i) ||
            !can_move_to(load, user))
            continue;
        ins_move_before(user, load);
        load->is_fused = true;
        return true;
    }
    return false;
}

bool fuse_loads(Jit *jit)
{
    bool changed = false;
    graph_count_uses(jit);
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            changed |= fuse_operand(ins);
    return changed;
}
