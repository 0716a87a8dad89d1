/* vm/jit/opt/dead_code.c - removes the values that nothing with an effect needs. */
#include "vm/jit/opt/passes.h"

static bool has_effect(const Ins *ins)
{
    if (ins->op == IR_NEW_OBJECT)
        return false; /* an unused object may go, with any OutOfMemoryException that it would cause */
    return ir_effects(ins) & (IR_WRITES | IR_THROWS | IR_COLLECTS | IR_STAYS | IR_ENDS);
}

/* All that is left of a load whose value is unused is the null check of its base. */
static bool reduce_to_null_check(Ins *ins)
{
    if (ins->op != IR_LOAD || ins->flags & IR_VOLATILE || memory_index(ins) || memory_base(ins)->type != IR_REF)
        return false;
    ins->op = IR_CHECK_NULL;
    ins->type = IR_VOID;
    ins->flags = 0;
    ins->offset = 0;
    return true;
}

bool remove_dead_code(Jit *jit)
{
    enum { DEAD, KEPT, USED };
    InsList pending = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            ins->mark = has_effect(ins) ? KEPT : DEAD;
        }
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (root, block) {
            if (root->mark == DEAD)
                continue;
            for (Ins *ins = root; ins; ins = pending.count ? pending.items[--pending.count] : NULL)
                for (uint32_t i = 0; i < ins->arg_count; i++) {
                    Ins *operand = ins->args[i];
                    if (operand->mark == DEAD && !ir_floats(operand))
                        VECTOR_PUSH(&jit->scratch, pending, operand);
                    operand->mark = USED;
                }
        }

    bool changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            if (ins->mark == DEAD) {
                ir_remove(ins);
                changed = true;
            } else if (ins->mark == KEPT) {
                changed |= reduce_to_null_check(ins);
            }
        }
    return changed;
}
