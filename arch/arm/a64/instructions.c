/* arch/arm/a64/instructions.c - which classes of instructions there are; and ArmBase and Crc32, whose instructions
 * work on general registers. */
#include "arch/instructions.h"

#include <sys/auxv.h>

#include "arch/arm/a64/lower.h"
#include "arch/arm/a64/simd_instructions.h"
#include "vm/base/features_used.h"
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

static const struct {
    char name[8];
    uint32_t capabilities; /* the kernel's */
    InstructionSet set;
} classes[] = {
    {"ArmBase", 0,                       ISA_BASE},
    {"AdvSimd", 0,                       ISA_BASE},
    {"Crc32",   HWCAP_CRC32,             ISA_ARM_CRC32},
    {"Aes",     HWCAP_AES | HWCAP_PMULL, ISA_ARM_AES},
    {"Sha1",    HWCAP_SHA1,              ISA_ARM_SHA1},
    {"Sha256",  HWCAP_SHA2,              ISA_ARM_SHA256},
    {"Dp",      HWCAP_ASIMDDP,           ISA_ARM_DP},
    {"Rdm",     HWCAP_ASIMDRDM,          ISA_ARM_RDM},
};
/* clang-format on */

uint32_t arch_feature_bits(void)
{
    uint32_t bits = HWCAP_ATOMICS;
    for (uint32_t i = 0; i < COUNT_OF(classes); i++)
        bits |= classes[i].capabilities;
    return getauxval(AT_HWCAP) & bits;
}

bool arch_has_instruction_class(const char *family, const char *name)
{
    for (uint32_t i = 0; string_equals(family, "Arm") && i < COUNT_OF(classes); i++) {
        if (string_equals(classes[i].name, name)) {
            uint32_t present = getauxval(AT_HWCAP) & classes[i].capabilities;
            processor_features_used |= present;
            return present == classes[i].capabilities && instruction_set_is_allowed(classes[i].set);
        }
    }
    return false;
}

bool arch_find_recipe(const InstructionQuery *query, Recipe *recipe)
{
    if (query->vector_count || query->result.size_bytes)
        return a64_find_simd_recipe(query, recipe);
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
