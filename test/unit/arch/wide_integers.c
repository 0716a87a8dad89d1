/* Compiles each operation on 64-bit integers with the baseline tier, and holds its result against the constant folder.
 * On a 32-bit target that tests split_integers. */
#include <inttypes.h>

#include "arch/arch.h"
#include "test/unit/harness.h"
#include "vm/code/code.h"
#include "vm/jit/ir/compilation.h"

enum { ROUNDS = 300, MAX_OPERANDS = 4 };

/* The types of the result and the operands: I64, I32, F64 and F32. */
static const struct {
    IrOp op;
    const char *types;
} operations[] = {
    {IR_ADD, "lll"},         {IR_SUB, "lll"},
    {IR_MUL, "lll"},         {IR_DIV, "lll"},
    {IR_REM, "lll"},         {IR_DIV, "iii"},
    {IR_REM, "iii"},         {IR_ADD_CHECKED, "lll"},
    {IR_SUB_CHECKED, "lll"}, {IR_MUL_CHECKED, "lll"},
    {IR_AND, "lll"},         {IR_OR, "lll"},
    {IR_XOR, "lll"},         {IR_SHL, "lli"},
    {IR_SAR, "lli"},         {IR_SHR, "lli"},
    {IR_ROTATE_LEFT, "lli"}, {IR_NEG, "ll"},
    {IR_NOT, "ll"},          {IR_LEADING_ZEROS, "ll"},
    {IR_BYTE_SWAP, "ll"},    {IR_TRAILING_ZEROS, "ll"},
    {IR_WIDEN, "li"},        {IR_TRUNCATE, "il"},
    {IR_INT_TO_FLOAT, "dl"}, {IR_INT_TO_FLOAT, "fl"},
    {IR_FLOAT_TO_INT, "ld"}, {IR_FLOAT_TO_INT, "lf"},
    {IR_BIT_CAST, "ld"},     {IR_BIT_CAST, "dl"},
    {IR_COMPARE, "ill"},     {IR_SELECT, "lllll"},
    {IR_SELECT, "liill"},    {IR_SELECT, "illii"},
};

static Jit jit;
static int64_t inputs[MAX_OPERANDS], output;

static IrType type_for(char letter)
{
    return letter == 'l' ? IR_I64 : letter == 'i' ? IR_I32 : letter == 'd' ? IR_F64 : IR_F32;
}

static uint64_t mask_of(IrType type)
{
    return type == IR_I32 || type == IR_F32 ? UINT32_MAX : UINT64_MAX;
}

static uint32_t random_half(void)
{
    static const uint32_t halves[] = {0, 0, 0, 1, 31, 32, 33, 63, INT32_MAX, 1u << 31, UINT32_MAX, UINT32_MAX};
    return random_below(3) ? RANDOM_OF(halves) : (uint32_t)random_bits();
}

static int64_t random_value(IrType type)
{
    uint64_t high = random_half(), bits = high << 32 | random_half();
    return type == IR_I32 ? (int32_t)bits : (int64_t)(bits & mask_of(type));
}

static Ins *append_access(Block *block, IrType type, Ins *stored, int64_t *address)
{
    Ins *ins = ir_new(&jit, stored ? IR_STORE : IR_LOAD, stored ? IR_VOID : type, stored ? 2 : 1);
    ins->args[0] = stored;
    ins->args[ins->arg_count - 1] = ir_const(&jit, IR_WORD, (intptr_t)address);
    ins->storage = ir_type_storage(type);
    ir_append(block, ins);
    return ins;
}

/* NULL for operands that the operation may not be given, or with which it throws. */
static const Ins *expected_result(const Ins *ins)
{
    if (ins->op == IR_SELECT)
        return ins->args[ir_decide(ins->condition, ins->args[0], ins->args[1]) ? 2 : 3];
    return division_overflows(ins) ? NULL : ir_fold_constants(&jit, ins);
}

/* Most of the constant operands become loads. */
static void compile_and_run(Ins *ins)
{
    static Thread thread;
    memcpy(thread.helpers, helper_functions, sizeof thread.helpers);
    Block *block = ir_new_block(&jit, NULL);
    VECTOR_PUSH(&jit.arena, jit.blocks, block);
    for (uint32_t i = 0; i < ins->arg_count; i++) {
        inputs[i] = ins->args[i]->value;
        if (random_below(3))
            ins->args[i] = append_access(block, ins->args[i]->type, NULL, &inputs[i]);
    }
    ir_append(block, ins);
    append_access(block, ins->type, ins, &output);
    ir_append(block, ir_new(&jit, IR_RETURN, IR_VOID, 0));
    Registers registers = {.values[FIRST_SCRATCH] = (uintptr_t)jit.method};
    void *exit;
    arch_enter(&registers, code_entry(baseline_compile(&jit)), NULL, 0, &exit, &thread);
}

START_TEST(results_agree_with_the_folder)
{
    static Method method;
    static const CallLayout layout;
    const char *types = operations[_i].types;
    uint32_t rounds_run = 0;
    random_seed(_i);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        jit = (Jit){.method = &method, .layout = &layout};
        Ins *ins = ir_new(&jit, operations[_i].op, type_for(types[0]), (uint32_t)strlen(types) - 1);
        ins->flags = ins->op != IR_INT_TO_FLOAT && ins->op != IR_FLOAT_TO_INT && random_below(2) ? IR_UNSIGNED : 0;
        ins->condition = random_below(COND_ULE + 1);
        for (uint32_t i = 0; i < ins->arg_count; i++)
            ins->args[i] = ir_const(&jit, type_for(types[i + 1]), random_value(type_for(types[i + 1])));
        const Ins *expected = expected_result(ins);
        if (expected) {
            compile_and_run(ins);
            EXPECT(((output ^ expected->value) & mask_of(expected->type)) == 0,
                   "%s of %" PRIx64 " and %" PRIx64 " gave %" PRIx64 ", not %" PRIx64, ir_op_info[ins->op].name,
                   inputs[0], inputs[1], output, expected->value);
            rounds_run++;
        }
        arena_free(&jit.arena);
    }
    ck_assert_uint_gt(rounds_run, ROUNDS / 10);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("wide_integers");
    tcase_add_loop_test(tests, results_agree_with_the_folder, 0, COUNT_OF(operations));
    return run_case("backend/wide_integers", tests);
}
