/* arch/arm/a64/instructions.c - the classes ArmBase and Crc32, whose instructions work on general registers. */
#include "arch/instructions.h"

#include <sys/auxv.h>

#include "arch/arm/a64/lower.h"
#include "vm/base/instruction_sets.h"

/* `lane` is the type of the last operand. */
typedef struct {
    char name[19];
    uint8_t lane;
    uint32_t opcode;
} Row;

/* clang-format off */
#define OF_ANY_WORD(name, opcode) {name, LANE_I32, opcode}, {name, LANE_U32, opcode}, {name, LANE_I64, opcode}, {name, LANE_U64, opcode}
#define CRC(name, opcode) \
    {name, LANE_U8, opcode}, {name, LANE_U16, (opcode) | BYTES_2 << A64_CRC_SIZE_SHIFT}, \
    {name, LANE_U32, (opcode) | BYTES_4 << A64_CRC_SIZE_SHIFT}, {name, LANE_U64, (opcode) | BYTES_8 << A64_CRC_SIZE_SHIFT}

static const Row rows[] = {
    OF_ANY_WORD("LeadingZeroCount", A64_CLZ),
    OF_ANY_WORD("LeadingSignCount", A64_CLS),
    OF_ANY_WORD("ReverseElementBits", A64_RBIT),
    {"MultiplyHigh", LANE_I64, A64_SMULH},
    {"MultiplyHigh", LANE_U64, A64_UMULH},
    CRC("ComputeCrc32", A64_CRC32),
    CRC("ComputeCrc32C", A64_CRC32C),
};
/* clang-format on */

bool arch_has_instruction_class(const char *family, const char *name)
{
    if (!string_equals(family, "Arm"))
        return false;
    if (string_equals(name, "Crc32"))
        return getauxval(AT_HWCAP) & HWCAP_CRC32 && instruction_set_is_allowed(ISA_ARM_CRC32);
    return string_equals(name, "ArmBase") && instruction_set_is_allowed(ISA_BASE);
}

bool arch_find_recipe(const InstructionQuery *query, Recipe *recipe)
{
    for (int32_t i = 0; i < (int32_t)COUNT_OF(rows); i++) {
        if (rows[i].lane == query->lane && string_equals(rows[i].name, query->name)) {
            *recipe = (Recipe){.kind = RECIPE_INSTRUCTION, .code = VECTOR_OP_COUNT + i};
            return true;
        }
    }
    *recipe = (Recipe){.kind = RECIPE_HINT};
    return string_equals(query->name, "Yield");
}

void a64_lower_named_instruction(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    const Row *row = &rows[ins->vector_op - VECTOR_OP_COUNT];
    Width width = lane_bytes(row->lane) == 8 ? WIDTH_64 : WIDTH_32;
    Reg to = result_reg(result, X14), a = emit_in_reg(e, args[0], X14);
    if (ins->arg_count == 1)
        a64_one_source(&e->as, row->opcode, width, to, a);
    else if (row->opcode == A64_SMULH || row->opcode == A64_UMULH)
        a64_three_source(&e->as, row->opcode, width, to, a, emit_in_reg(e, args[1], X15), ZR);
    else
        a64_two_source(&e->as, row->opcode, width, to, a, emit_in_reg(e, args[1], X15));
    emit_set_result(e, result, to);
}
