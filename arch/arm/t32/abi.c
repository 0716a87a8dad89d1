/* arch/arm/t32/abi.c - the AAPCS with hard float (its section 6.5), and the simpler convention of managed calls.
 *
 * Managed calls use the same registers in the same order. But each float takes a whole D register, a 64-bit integer
 * takes any two in a row, no struct is split, and a struct of two words is returned in registers. So no two places
 * overlap, and dropping `this` only shifts the core registers down by one. */
#include "arch/abi.h"

enum { WORD = 4, CORE_ARGUMENTS = 4, SINGLE_ARGUMENTS = 16, MAX_MEMBERS = 4 };

typedef struct {
    bool native;
    uint32_t next_core, end_core;
    uint32_t free_singles; /* a bit for each of S0 to S15 */
    uint32_t stack_bytes;
} Supply;

static Supply fresh_supply(bool native, uint32_t core_count)
{
    return (Supply){native, R0, core_count, (1u << SINGLE_ARGUMENTS) - 1, 0};
}

static uint32_t member_bytes(uint8_t storage)
{
    return storage == STORAGE_F32 ? 4 : 8;
}

/* The storage of its members, if it is a float or a few of one kind; otherwise 0. */
static uint8_t float_member(const Type *type)
{
    if (type->storage != STORAGE_STRUCT)
        return type->storage == STORAGE_F32 || type->storage == STORAGE_F64 ? type->storage : 0;
    uint8_t member = type->homogeneous_float;
    return member && type->value_size <= MAX_MEMBERS * member_bytes(member) ? member : 0;
}

/* Takes the first run that is free, which may be a gap that an earlier double left. */
static bool take_floats(Supply *supply, const Type *type, uint8_t member, ArgPlace *place)
{
    uint32_t count = type->value_size / member_bytes(member), step = supply->native && member == STORAGE_F32 ? 1 : 2;
    uint32_t run = (1u << count * step) - 1;
    for (uint32_t first = 0; first < SINGLE_ARGUMENTS; first += step) {
        if ((supply->free_singles >> first & run) != run)
            continue;
        supply->free_singles &= ~(run << first);
        for (uint32_t i = 0, single = first; i < count; i++, single += step)
            place->parts[i] = (struct ArgPart){(single % 2 ? S1 : D0) + single / 2, member, i * member_bytes(member)};
        place->part_count = count;
        return true;
    }
    supply->free_singles = 0;
    return false;
}

static uint8_t word_storage(const Type *type, uint32_t offset)
{
    for (uint32_t i = 0; type->value_map && i < type->value_map->count; i++) {
        const struct ValueRun *run = &type->value_map->runs[i];
        if (offset - run->offset < run->words * WORD)
            return run->byref ? STORAGE_BYREF : STORAGE_REF;
    }
    return STORAGE_I32;
}

/* Returns the bytes that got no register. */
static uint32_t take_core(Supply *supply, const Type *type, ArgPlace *place)
{
    bool is_struct = type->storage == STORAGE_STRUCT;
    if (supply->native && type->alignment > WORD)
        supply->next_core = align_up(supply->next_core, 2);
    uint32_t words = (type->value_size + WORD - 1) / WORD, left = supply->end_core - supply->next_core;
    place->is_split = words > left && left && is_struct && supply->native && !supply->stack_bytes;
    if (words > left && !place->is_split) {
        if (supply->native)
            supply->next_core = supply->end_core;
        return words * WORD;
    }
    uint32_t taken = MIN(words, left);
    place->part_count = is_struct ? taken : 1;
    for (uint32_t i = 0; i < place->part_count; i++)
        place->parts[i] =
            (struct ArgPart){supply->next_core + i, is_struct ? word_storage(type, i * WORD) : type->storage, i * WORD};
    supply->next_core += taken;
    return (words - taken) * WORD;
}

static void place_argument(Supply *supply, const Type *type, ArgPlace *place)
{
    *place = (ArgPlace){0};
    uint8_t member = float_member(type);
    uint32_t stack_bytes = !member                                    ? take_core(supply, type, place)
                           : take_floats(supply, type, member, place) ? 0
                                                                      : type->value_size;
    if (stack_bytes) {
        place->stack_offset = align_up(supply->stack_bytes, type->alignment > WORD ? STACK_ALIGNMENT : WORD);
        supply->stack_bytes = place->stack_offset + stack_bytes;
    }
}

static bool place_result(const Type *type, bool native, ArgPlace *place)
{
    Supply supply = fresh_supply(native, 2);
    *place = (ArgPlace){0};
    if (type->storage == STORAGE_VOID)
        return true;
    if (type->storage == STORAGE_STRUCT && !float_member(type) && type->value_size > (native ? WORD : 2 * WORD))
        return false;
    place_argument(&supply, type, place);
    if (type->storage == STORAGE_I64)
        place->parts[1] = (struct ArgPart){R1, STORAGE_I32, WORD}; /* for the RETURN of its two halves */
    return true;
}

void arch_classify(const Signature *signature, bool native, CallLayout *layout)
{
    Supply supply = fresh_supply(native, CORE_ARGUMENTS);
    layout->buffer_reg = place_result(signature->result, native, &layout->result) ? NO_REG
                         : native                                                 ? supply.next_core++
                                                                                  : R9;
    ArgPlace *place = layout->args;
    if (signature->has_this)
        *place++ = (ArgPlace){.part_count = 1, .parts[0] = {supply.next_core++, STORAGE_BYREF, 0}};
    for (uint32_t i = 0; i < signature->param_count; i++)
        place_argument(&supply, signature->params[i], place++);
    layout->stack_bytes = supply.stack_bytes;
    layout->arg_count = (uint32_t)(place - layout->args);
}

Reg arch_argument_reg(bool is_float, uint32_t index)
{
    ASSERT(index < CORE_ARGUMENTS);
    return (is_float ? D0 : R0) + index;
}

Reg arch_result_reg(bool is_float)
{
    return is_float ? D0 : R0;
}
