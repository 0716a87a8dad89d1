/* vm/jit/emit/moves.c - sequences a parallel move.
 *
 * A move is made as soon as no other still has to read its destination. What remains after that is cycles. */
#include "vm/jit/emit/emitter.h"

static bool is_read(const Move *moves, uint32_t count, Place place)
{
    for (uint32_t i = 0; i < count; i++)
        if (place_equals(moves[i].from, place))
            return true;
    return false;
}

/* Only cycles are left, so every source is read once. Moving one out of the way lets its whole cycle be done before
 * the scratch register is needed again. */
static void break_cycle(Emitter *emitter, Move *move, bool first_scratch_is_taken)
{
    Reg reg = first_scratch_is_taken || ir_is_float(move->from.type) ? FLOAT_SCRATCH : FIRST_SCRATCH;
    Place scratch = place_in_reg(reg, move->from.type);
    arch_emit_move(emitter, scratch, move->from);
    move->from = scratch;
}

void emit_moves(Emitter *emitter, Move *moves, uint32_t count)
{
    bool first_scratch_is_taken = false;
    for (uint32_t i = 0; i < count;) {
        first_scratch_is_taken |=
            place_is_reg(moves[i].to, FIRST_SCRATCH) || place_is_reg(moves[i].from, FIRST_SCRATCH);
        if (moves[i].to.kind == PLACE_NONE || place_equals(moves[i].to, moves[i].from))
            moves[i] = moves[--count];
        else
            i++;
    }
    while (count) {
        uint32_t count_before = count;
        for (uint32_t i = 0; i < count;) {
            if (is_read(moves, count, moves[i].to)) {
                i++;
            } else {
                arch_emit_move(emitter, moves[i].to, moves[i].from);
                moves[i] = moves[--count];
            }
        }
        if (count == count_before)
            break_cycle(emitter, &moves[0], first_scratch_is_taken);
    }
}
