/* An emulator on x86 hides missing barriers and unaligned VFP accesses, so these are looked for in the emitted code. */
#include "test/unit/arch/arm/t32/objdump.h"
#include "vm/jit/emit/emitter.h"

static const struct {
    IrOp op;
    Storage storage;
    uint16_t flags;
    IrType base_type;
    int32_t offset;
    const char *wanted; /* the instructions that touch memory or order it, and the calls */
} cases[] = {
    {IR_LOAD, STORAGE_I32, 0, IR_REF, 4, "ldr"},
    {IR_LOAD, STORAGE_I32, IR_VOLATILE, IR_REF, 4, "ldr dmb"},
    {IR_LOAD, STORAGE_F32, IR_VOLATILE, IR_REF, 4, "vldr dmb"},
    {IR_STORE, STORAGE_I32, 0, IR_REF, 4, "str"},
    {IR_STORE, STORAGE_U8, IR_VOLATILE, IR_BYREF, 0, "dmb strb"},
    {IR_STORE, STORAGE_REF, IR_BARRIER, IR_REF, 4, "dmb str ldr blx"},
    {IR_STORE, STORAGE_REF, IR_BARRIER, IR_WORD, 0, "dmb str ldr blx"},
    {IR_STORE, STORAGE_REF, 0, IR_WORD, 0, "dmb str"}, /* a static */
    {IR_COPY, STORAGE_VOID, IR_BARRIER, IR_BYREF, 0, "dmb ldr str ldr str ldr blx ldr blx"},
    {IR_EXCHANGE, STORAGE_I32, 0, IR_BYREF, 0, "dmb ldrex strex dmb"},
    {IR_EXCHANGE_ADD, STORAGE_I32, 0, IR_BYREF, 0, "dmb ldrex strex dmb"},
    {IR_COMPARE_EXCHANGE, STORAGE_U16, 0, IR_BYREF, 0, "dmb ldrexh strexh dmb"},
    {IR_COMPARE_EXCHANGE, STORAGE_REF, IR_BARRIER, IR_BYREF, 0, "dmb ldrex strex dmb ldr blx"},
    {IR_FENCE, STORAGE_VOID, 0, IR_WORD, 0, "dmb"},
    {IR_INIT_TYPE, STORAGE_VOID, 0, IR_WORD, 0, "ldrb dmb ldr blx"},
    {IR_CELL, STORAGE_I32, IR_LAZY, IR_WORD, 0, "ldr ldr blx"},
    {IR_CELL, STORAGE_I32, IR_LAZY | IR_VOLATILE, IR_WORD, 0, "ldr dmb ldr blx"},
    {IR_LOAD, STORAGE_F64, 0, IR_REF, 8, "vldr"},
    {IR_LOAD, STORAGE_F64, 0, IR_REF, 9, "ldr ldr"},
    {IR_LOAD, STORAGE_F64, 0, IR_BYREF, 0, "ldr ldr"},
    {IR_STORE, STORAGE_F64, 0, IR_REF, 6, "str str"},
    {IR_STORE, STORAGE_F32, IR_UNALIGNED, IR_WORD, 0, "str"},
};

static bool matters(const char *line)
{
    static const char *const prefixes[] = {"ld", "st", "vld", "vst", "dmb", "blx"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(line, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

START_TEST(accesses_are_ordered_and_aligned)
{
    static Method method;
    Jit jit = {.method = &method, .optimizing = true};
    Block *block = ir_new_block(&jit, NULL);
    Emitter *emitter = emit_begin(&jit, 0);
    emit_block(emitter, block, NULL, false);

    IrOp op = cases[_i].op;
    IrType type = ir_storage_type(cases[_i].storage);
    Ins *ins = ir_new(&jit, op, op == IR_STORE ? IR_VOID : type, op == IR_LOAD ? 1 : op == IR_COMPARE_EXCHANGE ? 3 : 2);
    ins->storage = cases[_i].storage;
    ins->flags = cases[_i].flags;
    ins->offset = cases[_i].offset;
    if (op == IR_COPY)
        ins->size = 2 * POINTER_SIZE;
    Place base = place_in_reg(R1, cases[_i].base_type), value = place_in_reg(ir_is_float(type) ? D0 : R2, type);
    emit_instruction(emitter, ins, op == IR_STORE || type == IR_VOID ? (Place){0} : value,
                     op == IR_STORE ? (Place[]){value, base} : (Place[]){base, value, value}, (LiveSet){0});
    const Code *code = emit_finish(emitter);

    Text listing = {0}, found = {0};
    t32_objdump(&listing, code + 1, code_size(code));
    for (const char *line = text_string(&listing); *line; line = strchr(line, '\n') + 1)
        if (matters(line))
            text_format(&found, "%s%.*s", found.length ? " " : "", (int)strcspn(line, " \n"), line);
    ck_assert_str_eq(text_string(&found), cases[_i].wanted);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("t32_ordering");
    tcase_add_loop_test(tests, accesses_are_ordered_and_aligned, 0, COUNT_OF(cases));
    return run_case("backend/t32_ordering", tests);
}
