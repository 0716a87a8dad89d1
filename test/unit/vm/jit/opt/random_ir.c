/* Compiles random IR with both tiers and runs it. The optimizer gets a random few of the registers, and its allocation
 * is checked. The graphs need not be reducible, and accesses overlap at random. */
#include <inttypes.h>

#include "arch/arch.h"
#include "test/unit/harness.h"
#include "vm/jit/emit/emitter.h"
#include "vm/jit/opt/allocation.h"
#include "vm/jit/opt/passes.h"

enum { PROGRAMS = 1500, MAX_BLOCKS = 12, DATA_SLOTS = 6, SLOT_BYTES = 24, DOUBLES = 4, REFERENCES = 3, FUEL = 30 };

/* All that a program can see. The references are never followed. */
static struct State {
    _Alignas(8) uint8_t bytes[2 * SLOT_BYTES];
    uint64_t hash;
    uint8_t slots[DATA_SLOTS][SLOT_BYTES];
    double doubles[DOUBLES];
    void *references[REFERENCES];
} state;
static struct State *state_pointer = &state;

static Method method;
static Jit jit;
static bool is_tame; /* few variables, with values close together: there, one test says something about the next */
static Block *block;
static Slot *data[DATA_SLOTS], *doubles, *references, *fuel;

static void mix(uintptr_t value)
{
    state.hash = state.hash * 31 + value + state.bytes[3]++;
}

static Ins *add(IrOp op, IrType type, Ins *a, Ins *b)
{
    Ins *ins = ir_new(&jit, op, type, !!a + !!b);
    for (uint32_t i = 0; i < ins->arg_count; i++)
        ins->args[i] = i ? b : a;
    ir_append(block, ins);
    return ins;
}

static Ins *load(Storage storage, Ins *base, size_t offset)
{
    Ins *ins = add(IR_LOAD, ir_storage_type(storage), base, NULL);
    ins->storage = storage;
    ins->offset = (int32_t)offset;
    return ins;
}

static void store(Storage storage, Ins *value, Ins *base, size_t offset)
{
    Ins *ins = add(IR_STORE, IR_VOID, value, base);
    ins->storage = storage;
    ins->offset = (int32_t)offset;
}

static Ins *address_of(Slot *slot)
{
    return ir_slot_address(&jit, slot, 0);
}

/* As a constant, or through a pointer that the optimizer knows nothing of. */
static Ins *address_of_state(size_t offset)
{
    if (random_below(2))
        return ir_const(&jit, IR_WORD, (intptr_t)&state + (intptr_t)offset);
    Ins *pointer = load(STORAGE_POINTER, ir_const(&jit, IR_WORD, (intptr_t)&state_pointer), 0);
    return add(IR_ADD, IR_WORD, pointer, ir_const(&jit, IR_WORD, (int64_t)offset));
}

static Ins *random_bytes(void)
{
    if (is_tame)
        return address_of(data[1 + random_below(2)]);
    return random_below(5) ? address_of(RANDOM_OF(data)) : address_of_state(SLOT_BYTES * random_below(2));
}

static Storage random_storage(IrType type)
{
    return type == IR_I64 ? STORAGE_I64 : is_tame || random_below(4) ? STORAGE_I32 : STORAGE_I8 + random_below(4);
}

static uint32_t random_offset(uint32_t size)
{
    return is_tame ? 0 : random_below(20) ? random_below(2) * 8 : random_below(SLOT_BYTES / size) * size;
}

static Ins *random_constant(IrType type)
{
    if (is_tame && random_below(16))
        return ir_const(&jit, type, (int64_t)random_below(4) - 1);
    uint64_t power = 1ULL << random_below(type_bits(type));
    uint64_t values[] = {
        random_below(3), random_below(40), -1, power, power - 1, -power, random_bits() >> random_below(64)};
    return ir_const(&jit, type, (int64_t)RANDOM_OF(values));
}

static Ins *random_integer(IrType type, uint32_t depth);

static Ins *random_double(uint32_t depth)
{
    if (depth == 0)
        return load(STORAGE_F64, address_of(doubles), sizeof(double) * random_below(DOUBLES));
    if (random_below(3) == 0)
        return add(IR_INT_TO_FLOAT, IR_F64, random_integer(IR_I32, depth - 1), NULL);
    Ins *a = random_double(depth - 1);
    return add(random_below(2) ? IR_ADD : IR_SUB, IR_F64, a, random_double(depth - 1));
}

static Ins *random_test(IrOp op, IrType result, uint32_t depth)
{
    IrType type = is_tame || random_below(4) ? IR_I32 : IR_WORD;
    Ins *a = random_integer(type, depth);
    Ins *test = add(op, result, a, random_below(2) ? random_constant(type) : random_integer(type, depth));
    test->condition = (uint8_t)random_below(COND_ULE + 1);
    return test;
}

static Ins *random_division(IrType type, Ins *dividend)
{
    Ins *divisor = random_constant(type);
    if (divisor->value == 0 || divisor->value == -1)
        divisor->value = 7;
    Ins *ins = add(random_below(2) ? IR_DIV : IR_REM, type, dividend, divisor);
    ins->flags = random_below(2) ? IR_UNSIGNED : 0;
    return ins;
}

static Ins *random_conversion(IrType type, uint32_t depth)
{
    Ins *ins;
    if (type == IR_I64) {
        ins = add(IR_WIDEN, type, random_integer(IR_I32, depth), NULL);
        ins->flags = random_below(2) ? IR_UNSIGNED : 0;
    } else if (IR_WORD == IR_I64 && random_below(2)) {
        ins = add(IR_TRUNCATE, type, random_integer(IR_I64, depth), NULL);
    } else {
        ins = add(IR_NARROW, type, random_integer(IR_I32, depth), NULL);
        ins->storage = (uint8_t)(STORAGE_I8 + random_below(4));
    }
    return ins;
}

static Ins *random_integer(IrType type, uint32_t depth)
{
    static const uint8_t binary[] = {IR_ADD, IR_ADD, IR_SUB, IR_MUL, IR_AND, IR_OR, IR_XOR};
    if (depth-- == 0) {
        Storage storage = random_storage(type);
        Ins *base = random_bytes();
        return load(storage, base, random_offset(storage_size(storage)));
    }
    if (is_tame && random_below(4))
        return add(IR_ADD, type, random_integer(type, 0), random_constant(type));
    uint32_t kind = random_below(10);
    if (kind == 0)
        return random_conversion(type, depth);
    if (kind == 1 && type == IR_I32)
        return random_test(IR_COMPARE, IR_I32, depth);
    Ins *a = random_integer(type, depth);
    if (kind == 2)
        return random_division(type, a);
    if (kind == 3)
        return add(random_below(2) ? IR_NEG : IR_NOT, type, a, NULL);
    bool is_shift = kind < 6;
    IrType other = is_shift ? IR_I32 : type;
    Ins *b = random_below(2) ? random_constant(other) : random_integer(other, depth);
    return add(is_shift ? IR_SHL + random_below(4) : RANDOM_OF(binary), type, a, b);
}

static void add_call(void)
{
    Ins *call = add(IR_CALL, IR_VOID, ir_const(&jit, IR_WORD, (intptr_t)mix), random_integer(IR_WORD, 1));
    call->call = arena_alloc(&jit.arena, sizeof(Call) + sizeof(struct CallArg));
    call->call->kind = CALL_LEAF;
    call->call->result_reg = NO_REG;
    call->call->args[0].reg = arch_argument_reg(false, 0);
}

static void add_statement(void)
{
    uint32_t kind = random_below(14);
    if (kind == 0) {
        add_call();
    } else if (kind == 1) {
        add(IR_POLL, IR_VOID, NULL, NULL);
    } else if (kind == 2) {
        Ins *to = random_bytes(), *from = random_below(4) ? random_bytes() : NULL;
        add(from ? IR_COPY : IR_ZERO, IR_VOID, to, from)->size =
            random_below(3) ? SLOT_BYTES : 1 + random_below(SLOT_BYTES);
    } else if (kind == 3) {
        Ins *value = random_double(2);
        store(STORAGE_F64, value, address_of(doubles), sizeof(double) * random_below(DOUBLES));
    } else if (kind == 4) {
        Ins *value = load(STORAGE_REF, address_of(references), POINTER_SIZE * random_below(REFERENCES));
        store(STORAGE_REF, value, address_of(references), POINTER_SIZE * random_below(REFERENCES));
    } else {
        IrType type = is_tame || random_below(3) ? IR_I32 : IR_WORD;
        Storage storage = random_storage(type);
        Ins *value = random_below(5) ? random_integer(type, random_below(4)) : random_constant(type);
        Ins *base = random_bytes();
        store(storage, value, base, random_offset(storage_size(storage)));
    }
}

static Block *begin_block(Block *next)
{
    VECTOR_PUSH(&jit.arena, jit.blocks, next);
    return block = next;
}

static void set_successors(uint32_t count, Block *const *successors)
{
    block->successor_count = count;
    block->successors = memcpy(ARENA_ARRAY(&jit.arena, Block *, count), successors, count * sizeof(Block *));
}

/* Each block may go on to the next, so all are reached. Only one that has fuel left may go back. */
static void end_block(Block **blocks, uint32_t index, uint32_t last)
{
    Block *targets[6];
    bool goes_back = random_below(3) == 0;
    for (uint32_t i = 0; i < COUNT_OF(targets); i++)
        targets[i] = blocks[goes_back ? random_below(index + 1) : index + 1 + random_below(last - index)];
    targets[1] = blocks[index + 1];
    if (goes_back) {
        Ins *left = add(IR_ADD, IR_I32, load(STORAGE_I32, address_of(fuel), 0), ir_const(&jit, IR_I32, -1));
        store(STORAGE_I32, left, address_of(fuel), 0);
        add(IR_BRANCH, IR_VOID, left, ir_const(&jit, IR_I32, 0))->condition = COND_GT;
    } else if (random_below(6) == 0) {
        add(IR_SWITCH, IR_VOID, add(IR_AND, IR_I32, random_integer(IR_I32, 0), ir_const(&jit, IR_I32, 7)), NULL);
    } else {
        random_test(IR_BRANCH, IR_VOID, random_below(2));
    }
    static const int32_t odds[] = {0, 0, 1, IR_ODDS / 3, IR_ODDS - 1};
    if (block->last->op == IR_BRANCH)
        block->last->odds = odds[random_below(COUNT_OF(odds))];
    set_successors(block->last->op == IR_SWITCH ? COUNT_OF(targets) : 2, targets);
}

static void transfer(Slot *slot, size_t offset, bool is_entry)
{
    Ins *outside = address_of_state(offset);
    add(IR_COPY, IR_VOID, is_entry ? address_of(slot) : outside, is_entry ? outside : address_of(slot))->size =
        slot->size;
}

static void transfer_slots(bool is_entry)
{
    for (uint32_t i = 0; i < DATA_SLOTS; i++)
        transfer(data[i], offsetof(struct State, slots) + i * SLOT_BYTES, is_entry);
    transfer(doubles, offsetof(struct State, doubles), is_entry);
    transfer(references, offsetof(struct State, references), is_entry);
}

static void make_program(void)
{
    static const CallLayout layout;
    jit = (Jit){.method = &method, .layout = &layout};
    ValueMap *map = arena_alloc(&jit.arena, sizeof(ValueMap) + sizeof(struct ValueRun));
    map->runs[map->count++] = (struct ValueRun){.words = REFERENCES};
    references = ir_new_slot(&jit, REFERENCES * POINTER_SIZE, POINTER_SIZE, map);
    doubles = ir_new_slot(&jit, DOUBLES * sizeof(double), sizeof(double), NULL);
    fuel = ir_new_slot(&jit, sizeof(int32_t), sizeof(int32_t), NULL);
    for (uint32_t i = 0; i < DATA_SLOTS; i++)
        data[i] = ir_new_slot(&jit, SLOT_BYTES, sizeof(int64_t), NULL);
    data[0]->fixed = random_below(2);

    Block *blocks[MAX_BLOCKS + 1];
    uint32_t last = 1 + random_below(MAX_BLOCKS);
    for (uint32_t i = 0; i <= last; i++) {
        blocks[i] = ir_new_block(&jit, NULL);
        blocks[i]->cold = random_below(6) == 0;
    }
    begin_block(ir_new_block(&jit, NULL));
    transfer_slots(true);
    store(STORAGE_I32, ir_const(&jit, IR_I32, FUEL), address_of(fuel), 0);
    add(IR_JUMP, IR_VOID, NULL, NULL);
    set_successors(1, blocks);
    for (uint32_t i = 0; i < last; i++) {
        begin_block(blocks[i]);
        for (uint32_t count = random_below(is_tame ? 2 : 5); count--;)
            add_statement();
        end_block(blocks, i, last);
    }
    begin_block(blocks[last]);
    transfer_slots(false);
    add(IR_RETURN, IR_VOID, NULL, NULL);
}

static Code *optimize(void)
{
    jit.optimizing = true;
    graph_begin(&jit);
    optimizer_run_passes(&jit);
    verify_graph(&jit, "all passes");
    RegSet chosen = random_below(3) ? random_bits() & (random_below(2) ? random_bits() : UINT64_MAX) : UINT64_MAX;
    return generate_code(&jit, chosen & (ALLOCATABLE_INTEGERS | ALLOCATABLE_FLOATS), true);
}

static struct State run(uint64_t seed, bool optimized)
{
    static Thread thread;
    random_seed(seed);
    for (uint32_t i = 0; i < sizeof state; i++)
        ((uint8_t *)&state)[i] = (uint8_t)(random_below(2) ? random_bits() : 0);
    for (uint32_t i = 0; i < DOUBLES; i++)
        state.doubles[i] = i;
    is_tame = seed % 2;
    for (uint32_t i = 0; is_tame && i < DATA_SLOTS; i++) {
        int32_t value = (int32_t)random_below(4) - 1 + (random_below(8) ? 0 : INT32_MAX - 2);
        memcpy(state.slots[i], &value, sizeof value);
    }
    make_program();
    Registers registers;
    for (uint32_t i = 0; i < REG_COUNT; i++)
        registers.values[i] = (uintptr_t)&method; /* one of them is for the descriptor */
    void *exit;
    arch_enter(&registers, code_entry(optimized ? optimize() : baseline_compile(&jit)), NULL, 0, &exit, &thread);
    arena_free(&jit.arena);
    return state;
}

START_TEST(the_tiers_agree)
{
    const char *chosen = getenv("CLIVM_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 0) : 0;
    for (uint64_t seed = first; seed < first + PROGRAMS; seed++) {
        struct State expected = run(seed, false), actual = run(seed, true);
        EXPECT(memcmp((uint8_t *)&expected, (uint8_t *)&actual, sizeof state) == 0, "seed %" PRIu64 " differs", seed);
    }
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("random IR");
    tcase_add_test(tests, the_tiers_agree);
    return run_case("optimizer against baseline", tests);
}
