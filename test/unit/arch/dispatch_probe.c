/* Optimized code makes the first probe of a dispatch cache in line, and leaves collisions to the stub. */
#include "arch/arch.h"
#include "test/unit/harness.h"
#include "vm/jit/emit/emitter.h"

enum { ENTRY_COUNT = 64, WANTED = 17, OTHER = 42 };

static int32_t return_wanted(void)
{
    return WANTED;
}

static int32_t return_other(void)
{
    return OTHER;
}

static Method wanted_target, other_target;
static Type type;
static Object object;
static union {
    DispatchCache cache;
    uint8_t room[sizeof(DispatchCache) + ENTRY_COUNT * sizeof(struct DispatchEntry)];
} table;

static void clear_cache(void)
{
    memset(&table, 0, sizeof table);
    table.cache.mask = ENTRY_COUNT - 1;
    wanted_target.code = (const void *)return_wanted;
    other_target.code = (const void *)return_other;
    type.dispatch = &table.cache;
    object.type = (uint32_t)(uintptr_t)&type;
}

static void fill_entry(uint32_t index, uint32_t declaration, const Method *target)
{
    table.cache.entries[index % ENTRY_COUNT] = (struct DispatchEntry){declaration, (uint32_t)(uintptr_t)target};
}

/* A declaration is only compared, never read, so any address of a descriptor's range will do. */
static uint32_t random_declaration(void)
{
    return (1 + random_below(INT32_MAX / 8 >> random_below(20))) * 8;
}

static int32_t dispatch(uint32_t declaration, Thread *thread)
{
    static Method method;
    static const CallLayout layout;
    Jit jit = {.method = &method, .layout = &layout, .optimizing = true};
    Block *block = ir_new_block(&jit, NULL);
    Emitter *emitter = emit_begin(&jit, 0);
    emit_block(emitter, block, NULL, false);

    Reg result = arch_result_reg(false);
    Ins *call = ir_new(&jit, IR_CALL, IR_I32, 2);
    call->call = arena_alloc(&jit.arena, sizeof(Call) + sizeof(struct CallArg));
    *call->call = (Call){.kind = CALL_DISPATCH, .result_reg = result};
    call->call->args[0].reg = arch_argument_reg(false, 0);
    Place args[] = {place_of_constant(declaration, IR_WORD), place_of_constant((intptr_t)&object, IR_REF)};
    emit_instruction(emitter, call, place_in_reg(result, IR_I32), args, (LiveSet){0});
    emit_instruction(emitter, ir_new(&jit, IR_RETURN, IR_VOID, 0), (Place){0}, NULL, (LiveSet){0});

    Registers registers = {0};
    void *exit;
    arch_enter(&registers, code_entry(emit_finish(emitter)), NULL, 0, &exit, thread);
    arena_free(&jit.arena);
    return (int32_t)registers.values[result];
}

START_TEST(a_hit_needs_no_stub)
{
    static Thread without_stubs;
    random_seed(1);
    for (uint32_t round = 0; round < 200; round++) {
        uint32_t declaration = random_declaration();
        clear_cache();
        fill_entry(declaration >> DISPATCH_HASH_SHIFT, declaration, &wanted_target);
        EXPECT(dispatch(declaration, &without_stubs) == WANTED, "declaration %#x", declaration);
    }
}
END_TEST

START_TEST(a_collision_goes_on_to_the_next_entry)
{
    static Thread thread;
    arch_init_thread(&thread);
    random_seed(2);
    for (uint32_t round = 0; round < 200; round++) {
        uint32_t declaration = random_declaration(), first = declaration >> DISPATCH_HASH_SHIFT;
        uint32_t nearly = declaration ^ 1U << round % 31;
        clear_cache();
        fill_entry(first, nearly ?: 1, &other_target);
        fill_entry(first + 1, declaration, &wanted_target);
        EXPECT(dispatch(declaration, &thread) == WANTED, "declaration %#x after %#x", declaration, nearly);
    }
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("dispatch_probe");
    tcase_add_test(tests, a_hit_needs_no_stub);
    tcase_add_test(tests, a_collision_goes_on_to_the_next_entry);
    return run_case("backend/dispatch_probe", tests);
}
