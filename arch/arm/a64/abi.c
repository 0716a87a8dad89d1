/* arch/arm/a64/abi.c - the Procedure Call Standard for the Arm 64-bit Architecture (AAPCS64, 6.8).
 *
 * Managed calls differ in three ways. A large struct is passed on the stack, not as the address of a copy; a pair of
 * registers need not begin at an even one, so that dropping `this` moves every integer argument by one; and vectors go
 * as any other struct does. */
#include "arch/abi.h"
#include "vm/types/construct.h"

enum { WORD = 8, ARGUMENT_REGS = 8, MAX_REGISTER_BYTES = 2 * WORD, MAX_FLOAT_MEMBERS = 4 };

/* The registers that have been given out. */
typedef struct {
    uint32_t integers, floats;
} Supply;

static bool is_float_storage(uint8_t storage)
{
    return storage == STORAGE_F32 || storage == STORAGE_F64 || storage == STORAGE_VECTOR;
}

static uint8_t word_storage(const Type *type, uint32_t offset)
{
    for (uint32_t i = 0; type->value_map && i < type->value_map->count; i++) {
        const struct ValueRun *run = &type->value_map->runs[i];
        if (offset - run->offset < run->words * WORD)
            return run->byref ? STORAGE_BYREF : STORAGE_REF;
    }
    return type->value_size - offset <= WORD / 2 ? STORAGE_I32 : STORAGE_I64;
}

/* How each member is moved, if the type is a homogeneous aggregate of floats or of short vectors; otherwise 0. */
static uint8_t member_storage(const Type *type, bool native)
{
    if (native && type->homogeneous_vector)
        return type->homogeneous_vector == VECTOR_BYTES ? STORAGE_VECTOR : STORAGE_F64;
    return type->homogeneous_float;
}

/* Describes the parts that a value has in registers, and counts them: none for a large struct. */
static uint32_t find_parts(const Type *type, bool native, ArgPlace *place)
{
    *place = (ArgPlace){.parts[0].storage = type->storage};
    if (LIKELY(type->storage != STORAGE_STRUCT))
        return 1;
    uint8_t member = member_storage(type, native);
    uint32_t member_bytes = member == STORAGE_F32 ? sizeof(float) : member == STORAGE_F64 ? WORD : VECTOR_BYTES;
    bool is_aggregate = member && type->value_size <= MAX_FLOAT_MEMBERS * member_bytes;
    if (!is_aggregate && type->value_size > MAX_REGISTER_BYTES)
        return 0;
    uint32_t count = 0;
    for (uint32_t offset = 0; offset < type->value_size; offset += is_aggregate ? member_bytes : WORD) {
        uint8_t storage = is_aggregate ? member : word_storage(type, offset);
        place->parts[count++] = (struct ArgPart){.storage = storage, .offset = offset};
    }
    return count;
}

/* A value gets registers for all of its parts, or none; and then no later value of its class gets any. */
static bool take_registers(Supply *supply, ArgPlace *place, uint32_t part_count)
{
    if (part_count == 0)
        return false;
    bool is_float = is_float_storage(place->parts[0].storage);
    uint32_t *used = is_float ? &supply->floats : &supply->integers;
    if (*used + part_count > ARGUMENT_REGS) {
        *used = ARGUMENT_REGS;
        return false;
    }
    for (uint32_t i = 0; i < part_count; i++)
        place->parts[i].reg = (is_float ? V0 : X0) + (*used)++;
    place->part_count = part_count;
    return true;
}

void arch_classify(const Signature *signature, bool native, CallLayout *layout)
{
    layout->buffer_reg = NO_REG;
    if (signature->result->storage == STORAGE_VOID)
        layout->result = (ArgPlace){0};
    else if (!take_registers(&(Supply){0}, &layout->result, find_parts(signature->result, native, &layout->result)))
        layout->buffer_reg = X8;

    Supply supply = {0};
    ArgPlace *place = layout->args;
    if (signature->has_this) {
        *place = (ArgPlace){.parts[0].storage = STORAGE_BYREF};
        take_registers(&supply, place++, 1);
    }
    uint32_t stack_bytes = 0;
    for (uint32_t i = 0; i < signature->param_count; i++, place++) {
        const Type *type = signature->params[i];
        uint32_t part_count = find_parts(type, native, place);
        if (native && part_count == 0) {
            type = type_primitive(ELEMENT_TYPE_I);
            part_count = find_parts(type, native, place);
            place->by_address = true;
        }
        bool is_wide = type->alignment > WORD;
        if (native && is_wide && !is_float_storage(place->parts[0].storage))
            supply.integers = align_up(supply.integers, 2);
        if (!take_registers(&supply, place, part_count)) {
            place->stack_offset = align_up(stack_bytes, is_wide ? STACK_ALIGNMENT : WORD);
            stack_bytes = place->stack_offset + align_up(type->value_size, WORD);
        }
    }
    layout->stack_bytes = stack_bytes;
    layout->arg_count = (uint32_t)(place - layout->args);
}

Reg arch_argument_reg(bool is_float, uint32_t index)
{
    ASSERT(index < ARGUMENT_REGS);
    return (is_float ? V0 : X0) + index;
}

Reg arch_result_reg(bool is_float)
{
    return is_float ? V0 : X0;
}
