/* Runs single instructions and parallel moves with their operands in random places, and checks both the result and that
 * every other register and spill slot is as it was. Pure operations are held against the constant folder. */
#include <inttypes.h>
#include <math.h>

#include "arch/arch.h"
#include "test/unit/harness.h"
#include "vm/jit/emit/emitter.h"

enum { SPILLS = 6, LOCATIONS = REG_COUNT + SPILLS, ROUNDS = 4000, MEMORY_BYTES = 1024, MAX_OPERANDS = 4 };
#define ALLOCATABLE (ALLOCATABLE_INTEGERS | ALLOCATABLE_FLOATS)

/* The registers by number, and then the spill slots. */
static uint64_t before[LOCATIONS], after[LOCATIONS], expected[LOCATIONS];
static _Alignas(1 << GC_CARD_SHIFT) uint8_t memory[MEMORY_BYTES];
static uint8_t expected_memory[MEMORY_BYTES], all_cards[(GC_ROOT_WINDOW_BYTES + MEMORY_BYTES) >> GC_CARD_SHIFT];
static uint8_t summary[(sizeof all_cards >> GC_SUMMARY_SHIFT) + 2];
static uint8_t *const cards = all_cards + (GC_ROOT_WINDOW_BYTES >> GC_CARD_SHIFT); /* the heap's, after the roots' */

static Jit jit;
static Emitter *emitter;
static Block *block;
static int32_t spills[SPILLS];
static bool taken[LOCATIONS]; /* by an operand */

static bool exists(uint32_t location)
{
    return location >= REG_COUNT || (ALLOCATABLE >> location & 1);
}

static bool is_float_reg(uint32_t location)
{
    return location < REG_COUNT && (ALLOCATABLE_FLOATS >> location & 1);
}

static Place place_of(uint32_t location, IrType type)
{
    return location < REG_COUNT ? place_in_reg(location, type) : place_in_frame(spills[location - REG_COUNT], type);
}

static uint32_t location_of(Place place)
{
    for (uint32_t i = 0; place.kind == PLACE_FRAME; i++)
        if (spills[i] == place.offset)
            return REG_COUNT + i;
    return place.reg;
}

static Place constant(IrType type, int64_t value)
{
    return (Place){.kind = PLACE_CONSTANT, .type = type, .value = value};
}

static uint64_t mask_of(IrType type)
{
    return UINT64_MAX >> (64 - 8 * storage_size(ir_type_storage(type)));
}

/* Low-numbered registers are favoured: they are the ones that some instructions insist on. */
static uint32_t random_location(IrType type)
{
    for (;;) {
        uint32_t location = random_below(random_below(3) || ir_is_float(type) ? LOCATIONS : 4);
        if (exists(location) && (location >= REG_COUNT || is_float_reg(location) == ir_is_float(type)))
            return location;
    }
}

static int64_t random_value(IrType type)
{
    static const int64_t integers[] = {0,  1,   -1,     2,         3,         5,          9,         31,       32,
                                       63, 255, 0xFFFF, INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN};
    static const double floats[] = {0, -0.0, 1, -1, 0.5, 2.5, -3.5, 0x1p31, -0x1p31, 0x1p63, -0x1p64, INFINITY, NAN};
    if (!ir_is_float(type)) {
        int64_t value = random_below(2) ? RANDOM_OF(integers) : (int64_t)random_bits() >> random_below(64);
        return mask_of(type) == UINT32_MAX ? (int32_t)value : value;
    }
    double wide = random_below(2) ? RANDOM_OF(floats) : (double)(int32_t)random_bits() / 1024;
    float narrow = (float)wide;
    int64_t bits = 0;
    if (type == IR_F32)
        memcpy(&bits, &narrow, sizeof narrow);
    else
        memcpy(&bits, &wide, sizeof wide);
    return bits;
}

/* Puts a value somewhere. The upper half of a 32-bit one is rubbish. */
static Place place_value(IrType type, int64_t value)
{
    uint32_t location = random_location(type);
    if (random_below(5) == 0 || taken[location])
        return constant(type, value);
    taken[location] = true;
    before[location] = (before[location] & ~mask_of(type)) | ((uint64_t)value & mask_of(type));
    return place_of(location, type);
}

static Place random_result(IrType type, const Place *args, uint32_t count)
{
    Place operand = args[random_below(count)];
    if (random_below(2) && operand.kind != PLACE_CONSTANT && ir_is_float(operand.type) == ir_is_float(type))
        return place_of(location_of(operand), type);
    return place_of(random_location(type), type);
}

static void begin(void)
{
    static Method method;
    static const CallLayout layout;
    jit = (Jit){.method = &method, .layout = &layout, .optimizing = true};
    block = ir_new_block(&jit, NULL);
    emitter = emit_begin(&jit, CALLEE_SAVED);
    emit_block(emitter, block, NULL, false);
    for (uint32_t i = 0; i < SPILLS; i++) {
        /* Now and then, some are beyond the reach of short displacements. */
        for (uint32_t unused = random_below(30) ? 0 : random_below(700); unused; unused--)
            emit_new_spill(emitter);
        spills[i] = emit_new_spill(emitter);
    }
    for (uint32_t i = 0; i < LOCATIONS; i++)
        before[i] = random_bits();
    for (uint32_t i = 0; i < MEMORY_BYTES; i += sizeof(uint64_t))
        memcpy(memory + i, &(uint64_t){random_bits()}, sizeof(uint64_t));
    memcpy(expected_memory, memory, MEMORY_BYTES);
    memset(all_cards, 0, sizeof all_cards);
    memset(summary, 0, sizeof summary);
    memset(taken, 0, sizeof taken);
}

static void emit_transfers(IrOp op, uint64_t *values)
{
    for (uint32_t i = 0; i < LOCATIONS; i++) {
        if (!exists(i))
            continue;
        IrType type = is_float_reg(i) || i >= REG_COUNT ? IR_F64 : IR_WORD;
        Place args[] = {place_of(i, type), constant(IR_WORD, (intptr_t)&values[i])};
        Ins *ins = op == IR_LOAD ? ir_new(&jit, op, type, 1) : ir_new(&jit, op, IR_VOID, 2);
        ins->storage = ir_type_storage(type);
        emit_instruction(emitter, ins, op == IR_LOAD ? args[0] : (Place){0}, args + (op == IR_LOAD), (LiveSet){0});
    }
}

static void emit_start(void)
{
    memcpy(expected, before, sizeof before);
    emit_transfers(IR_LOAD, before);
}

static void run(void)
{
    static Thread thread;
    thread.mutator = (GcMutator){.heap_base = (uintptr_t)memory,
                                 .heap_bytes = MEMORY_BYTES,
                                 .cards = (uintptr_t)cards,
                                 .summary_bias = (uintptr_t)summary - ((uintptr_t)all_cards >> GC_SUMMARY_SHIFT),
                                 .card_bias = (uintptr_t)cards - ((uintptr_t)memory >> GC_CARD_SHIFT)};
    arch_init_thread(&thread);
    memcpy(after, before, sizeof after);
    emit_transfers(IR_STORE, after);
    emit_instruction(emitter, ir_new(&jit, IR_RETURN, IR_VOID, 0), (Place){0}, NULL, (LiveSet){0});
    Registers registers = {0};
    void *exit;
    arch_enter(&registers, code_entry(emit_finish(emitter)), NULL, 0, &exit, &thread);
}

static bool is_nan(IrType type, uint64_t bits)
{
    return type == IR_F32 ? (bits & INT32_MAX) > 0x7F800000 : type == IR_F64 && (bits & INT64_MAX) > 0x7FF0000000000000;
}

static void expect_value(Place place, uint64_t value)
{
    uint32_t location = location_of(place);
    bool both_nan = is_nan(place.type, value) && is_nan(place.type, after[location]);
    expected[location] =
        both_nan ? after[location] : (after[location] & ~mask_of(place.type)) | (value & mask_of(place.type));
}

static void check(const char *what, uint32_t round)
{
    for (uint32_t i = 0; i < LOCATIONS; i++)
        EXPECT(!exists(i) || after[i] == expected[i], "%s, round %u: location %u holds %" PRIx64 ", not %" PRIx64, what,
               round, i, after[i], expected[i]);
    EXPECT(memcmp(memory, expected_memory, MEMORY_BYTES) == 0, "%s, round %u: memory differs", what, round);
    arena_free(&jit.arena);
}

static void run_instruction(const Ins *ins, Place result, const Place *args)
{
    emit_start();
    emit_instruction(emitter, ins, result, args, (LiveSet){0});
    run();
}

/* ---- Pure operations ---- */

/* Each letter is a type: the result's, then the operands'. i and f are one integer and one float type throughout; j is
 * any integer, g the other float, and 4 and 8 are I32 and I64. */
static const struct {
    IrOp op;
    const char *types;
} pure_ops[] = {
    {IR_ADD, "iii"},         {IR_ADD, "fff"},         {IR_SUB, "iii"},
    {IR_SUB, "fff"},         {IR_MUL, "iii"},         {IR_MUL, "fff"},
    {IR_DIV, "iii"},         {IR_DIV, "fff"},         {IR_REM, "iii"},
    {IR_MUL_HIGH, "iii"},    {IR_ADD_CHECKED, "iii"}, {IR_SUB_CHECKED, "iii"},
    {IR_MUL_CHECKED, "iii"}, {IR_AND, "iii"},         {IR_OR, "iii"},
    {IR_XOR, "iii"},         {IR_SHL, "ii4"},         {IR_SAR, "ii4"},
    {IR_SHR, "ii4"},         {IR_ROTATE_LEFT, "ii4"}, {IR_NEG, "ii"},
    {IR_NEG, "ff"},          {IR_NOT, "ii"},          {IR_LEADING_ZEROS, "ii"},
    {IR_POP_COUNT, "ii"},    {IR_BYTE_SWAP, "ii"},    {IR_TRAILING_ZEROS, "ii"},
    {IR_SQRT, "ff"},         {IR_ABS, "ff"},          {IR_ROUND, "ff"},
    {IR_NARROW, "44"},       {IR_WIDEN, "84"},        {IR_TRUNCATE, "48"},
    {IR_INT_TO_FLOAT, "fj"}, {IR_FLOAT_TO_INT, "jf"}, {IR_FLOAT_TO_FLOAT, "gf"},
    {IR_BIT_CAST, "if"},     {IR_BIT_CAST, "fi"},     {IR_COMPARE, "4ii"},
    {IR_COMPARE, "4ff"},     {IR_SELECT, "jiijj"},    {IR_DIV_WIDE, "8888"},
};

static IrType type_for(char letter, bool wide, bool other_wide)
{
    switch (letter) {
    case 'i': return wide ? IR_WORD : IR_I32;
    case 'j': return other_wide ? IR_WORD : IR_I32;
    case 'f': return wide ? IR_F64 : IR_F32;
    case 'g': return wide ? IR_F32 : IR_F64;
    default: return letter == '8' ? IR_I64 : IR_I32;
    }
}

static int64_t model_rounding(const Ins *ins)
{
    static double (*const roundings[])(double) = {nearbyint, floor, ceil, trunc};
    double (*function)(double) = ins->op == IR_SQRT ? sqrt : roundings[ins->rounding];
    union {
        int64_t bits;
        float narrow;
        double wide;
    } number = {ins->args[0]->value};
    if (ins->type == IR_F32)
        number.narrow = (float)function(number.narrow);
    else
        number.wide = function(number.wide);
    return number.bits;
}

/* Long division, a bit at a time. */
static bool model_wide_division(uint64_t low, uint64_t high, uint64_t divisor, int64_t *quotient)
{
    if (high >= divisor)
        return false;
    for (uint32_t bit = 0; bit < 64; bit++) {
        bool carries = high >> 63;
        high = high << 1 | low >> 63;
        low <<= 1;
        if (carries || high >= divisor) {
            high -= divisor;
            low |= 1;
        }
    }
    *quotient = (int64_t)low;
    return true;
}

/* The constant folder, and what it leaves alone. False for operands that the operation may not be given. */
static bool model(const Ins *ins, int64_t *value)
{
    const Ins *a = ins->args[0];
    if (division_overflows(ins))
        return false;
    if (ins->op == IR_DIV_WIDE)
        return model_wide_division(a->value, ins->args[1]->value, ins->args[2]->value, value);
    if (ins->op == IR_SQRT || ins->op == IR_ROUND) {
        *value = model_rounding(ins);
        return true;
    }
    if (ins->op == IR_SELECT) {
        *value = ins->args[ir_decide(ins->condition, a, ins->args[1]) ? 2 : 3]->value;
        return true;
    }
    if (ins->op == IR_MUL_HIGH) {
        int64_t x = a->value, y = ins->args[1]->value;
        if (ins->flags & IR_UNSIGNED)
            *value = (int64_t)(ins->type == IR_I32 ? (uint64_t)(uint32_t)x * (uint32_t)y >> 32
                                                   : helper_high_product_u64(x, y));
        else
            *value = ins->type == IR_I32 ? x * y >> 32 : helper_high_product_i64(x, y);
        return true;
    }
    const Ins *folded = ir_fold_constants(&jit, ins);
    *value = folded ? folded->value : 0;
    return folded != NULL;
}

/* Not if split_integers would have rewritten it. */
static bool is_emitted(IrOp op)
{
    return arch_has_op(op) && (POINTER_SIZE == 8 || (op != IR_WIDEN && op != IR_TRUNCATE));
}

START_TEST(pure_operations_agree_with_the_folder)
{
    const char *types = pure_ops[_i].types, *name = ir_op_info[pure_ops[_i].op].name;
    uint32_t count = (uint32_t)strlen(types) - 1, rounds_run = 0;
    random_seed(_i);
    for (uint32_t round = 0; round < ROUNDS / 8 && is_emitted(pure_ops[_i].op); round++) {
        begin();
        bool wide = random_below(2) && (POINTER_SIZE == 8 || pure_ops[_i].op != IR_BIT_CAST),
             other_wide = random_below(2);
        Ins *ins = ir_new(&jit, pure_ops[_i].op, type_for(types[0], wide, other_wide), count);
        ins->flags = ins->op != IR_INT_TO_FLOAT && ins->op != IR_FLOAT_TO_INT && random_below(2) ? IR_UNSIGNED : 0;
        ins->condition = ins->op == IR_NARROW ? STORAGE_I8 + random_below(4) : random_below(COND_ULE + 1);
        ins->rounding = random_below(ROUND_TO_ZERO + 1);
        Place args[MAX_OPERANDS];
        for (uint32_t i = 0; i < count; i++) {
            IrType type = type_for(types[i + 1], wide, other_wide);
            bool repeats = i > 0 && args[i - 1].type == type && random_below(8) == 0;
            ins->args[i] = repeats ? ins->args[i - 1] : ir_const(&jit, type, random_value(type));
            args[i] = repeats ? args[i - 1] : place_value(type, ins->args[i]->value);
        }
        int64_t value;
        if (!model(ins, &value)) {
            arena_free(&jit.arena);
            continue;
        }
        Place result = random_result(ins->type, args, count);
        run_instruction(ins, result, args);
        expect_value(result, (uint64_t)value);
        check(name, round);
        rounds_run++;
    }
    ck_assert_msg(rounds_run > 0 || !is_emitted(pure_ops[_i].op), "%s was never run", name);
}
END_TEST

/* ---- Memory ---- */

static uint64_t model_load(Storage storage, uint32_t at)
{
    uint64_t bits = 0;
    memcpy(&bits, expected_memory + at, storage_size(storage));
    return storage == STORAGE_I8 ? (uint64_t)(int8_t)bits : storage == STORAGE_I16 ? (uint64_t)(int16_t)bits : bits;
}

static void expect_cards(uint32_t at, uint32_t size_bytes, bool marked)
{
    for (uint32_t card = 0; card < MEMORY_BYTES >> GC_CARD_SHIFT; card++) {
        bool written = card >= at >> GC_CARD_SHIFT && card <= (at + size_bytes - 1) >> GC_CARD_SHIFT;
        EXPECT(cards[card] == (marked && written ? GC_CARD_DIRTY : 0), "card %u is %x after a store at %u", card,
               cards[card], at);
        size_t group = ((uintptr_t)&cards[card] >> GC_SUMMARY_SHIFT) - ((uintptr_t)all_cards >> GC_SUMMARY_SHIFT);
        EXPECT(!cards[card] || summary[group] == GC_CARD_DIRTY, "the summary lacks card %u", card);
    }
}

START_TEST(loads_and_stores_reach_their_address)
{
    static const Storage storages[] = {STORAGE_I8,      STORAGE_U8,  STORAGE_I16, STORAGE_U16, STORAGE_I32,
                                       STORAGE_POINTER, STORAGE_F32, STORAGE_F64, STORAGE_REF, STORAGE_BYREF};
    random_seed(1);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        begin();
        Storage storage = RANDOM_OF(storages);
        IrType type = ir_storage_type(storage);
        bool stores = random_below(2), indexed = random_below(2);
        uint32_t at = random_below(MEMORY_BYTES / 8) * 8;
        Ins *ins = ir_new(&jit, stores ? IR_STORE : IR_LOAD, stores ? IR_VOID : type, 1 + stores + indexed);
        ins->storage = storage;
        ins->scale = random_below(4);
        ins->offset = (int32_t)random_below(400) - 200;
        ins->flags = stores && storage == STORAGE_REF ? IR_BARRIER : 0;
        int64_t index = indexed ? (int64_t)random_below(200) - 100 : 0, value = random_value(type);
        intptr_t base = (intptr_t)(memory + at) - ins->offset - index * (1 << ins->scale);
        Place args[] = {place_value(type, value), place_value(IR_REF + random_below(2), base),
                        place_value(IR_WORD, index)};
        Place result = stores ? (Place){0} : random_result(type, args, COUNT_OF(args));
        run_instruction(ins, result, args + !stores);
        if (stores)
            memcpy(expected_memory + at, &value, storage_size(storage));
        else
            expect_value(result, model_load(storage, at));
        expect_cards(at, 1, ins->flags && args[0].kind != PLACE_CONSTANT);
        check(ir_op_info[ins->op].name, round);
    }
}
END_TEST

START_TEST(blocks_are_copied_and_zeroed_exactly)
{
    random_seed(2);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        begin();
        bool copies = random_below(2), has_references = copies && random_below(2);
        Ins *ins = ir_new(&jit, copies ? IR_COPY : IR_ZERO, IR_VOID, 1 + copies);
        ins->flags = has_references ? IR_BARRIER : 0;
        ins->size = align_up(1 + random_below(random_below(2) ? 40 : IR_BLOCK_MAX), has_references ? POINTER_SIZE : 1);
        uint32_t to = IR_BLOCK_MAX + random_below(IR_BLOCK_MAX / 4) * 8;
        Place args[] = {place_value(IR_BYREF, (intptr_t)(memory + to)), place_value(IR_BYREF, (intptr_t)memory)};
        run_instruction(ins, (Place){0}, args);
        if (copies)
            memcpy(expected_memory + to, expected_memory, ins->size);
        else
            memset(expected_memory + to, 0, ins->size);
        expect_cards(to, ins->size, has_references);
        check(ir_op_info[ins->op].name, round);
    }
}
END_TEST

START_TEST(atomics_return_the_old_value)
{
    static const Storage storages[] = {STORAGE_I8,  STORAGE_U8,      STORAGE_I16, STORAGE_U16,
                                       STORAGE_I32, STORAGE_POINTER, STORAGE_REF};
    random_seed(3);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        begin();
        IrOp op = IR_EXCHANGE + random_below(3);
        Storage storage = RANDOM_OF(storages);
        Ins *ins = ir_new(&jit, op, ir_storage_type(storage), op == IR_COMPARE_EXCHANGE ? 3 : 2);
        ins->storage = storage;
        ins->flags = storage == STORAGE_REF ? IR_BARRIER : 0;
        uint32_t at = random_below(MEMORY_BYTES / 8) * 8;
        uint64_t old = model_load(storage, at), value = (uint64_t)random_value(ins->type),
                 guess = old ^ random_below(2);
        Place args[] = {place_value(IR_BYREF, (intptr_t)(memory + at)), place_value(ins->type, (int64_t)value),
                        place_value(ins->type, mask_of(ins->type) == UINT32_MAX ? (int32_t)guess : (int64_t)guess)};
        Place result = random_result(ins->type, args, COUNT_OF(args));
        run_instruction(ins, result, args);
        value = op == IR_EXCHANGE_ADD ? old + value : op == IR_EXCHANGE || guess == old ? value : old;
        memcpy(expected_memory + at, &value, storage_size(storage));
        expect_value(result, old);
        expect_cards(at, 1, ins->flags);
        check(ir_op_info[op].name, round);
    }
}
END_TEST

/* ---- Moves ---- */

START_TEST(moves_take_effect_at_once)
{
    random_seed(4);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        begin();
        Move moves[LOCATIONS], copy[LOCATIONS];
        uint32_t count = 0;
        for (uint32_t tries = random_below(2 * LOCATIONS); tries; tries--) {
            IrType type = random_below(2) ? IR_WORD : IR_F64;
            uint32_t to = random_location(type);
            if (taken[to])
                continue;
            taken[to] = true;
            Place from = random_below(10) ? place_of(random_location(type), type) : constant(type, random_value(type));
            moves[count++] = (Move){place_of(to, type), from};
        }
        memcpy(copy, moves, count * sizeof *moves);
        emit_start();
        emit_moves(emitter, copy, count);
        run();
        for (const Move *move = moves; move < moves + count; move++)
            expect_value(move->to, move->from.kind == PLACE_CONSTANT ? (uint64_t)move->from.value
                                                                     : before[location_of(move->from)]);
        check("moves", round);
    }
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("lowering");
    tcase_add_loop_test(tests, pure_operations_agree_with_the_folder, 0, COUNT_OF(pure_ops));
    tcase_add_test(tests, loads_and_stores_reach_their_address);
    tcase_add_test(tests, blocks_are_copied_and_zeroed_exactly);
    tcase_add_test(tests, atomics_return_the_old_value);
    tcase_add_test(tests, moves_take_effect_at_once);
    return run_case("backend/lowering", tests);
}
