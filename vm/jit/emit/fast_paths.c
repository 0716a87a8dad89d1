/* vm/jit/emit/fast_paths.c - the instructions that do their usual work in line, and call the VM for the rest.
 *
 * Each such call goes through a stub that saves every register, so that the fast path spills nothing. */
#include "vm/jit/emit/emitter.h"
#include "vm/runtime/object.h"

/* ---- Code that is rarely run ---- */

uint32_t emit_begin_rare(Emitter *e, JumpTest test)
{
    if (!e->jit->optimizing)
        return arch_begin_skip(&e->as, test ^ 1);
    Label path = assembler_new_label(&e->as);
    emit_jump(e, test, path);
    emit_begin_cold(e, path);
    return assembler_new_label(&e->as);
}

void emit_end_rare(Emitter *e, uint32_t rare)
{
    if (!e->jit->optimizing) {
        arch_end_skip(&e->as, rare);
        return;
    }
    emit_end_cold(e, rare);
    assembler_bind(&e->as, rare);
}

Label emit_throw_label(Emitter *e, ErrorKind kind)
{
    Label path = assembler_new_label(&e->as);
    emit_begin_cold(e, path);
    arch_emit_throw(e, kind);
    emit_throwing_site(e);
    assembler_switch(&e->as, SECTION_HOT);
    return path;
}

/* ---- Cells and static constructors ---- */

/* A read through the cell's value depends on this load, and is therefore ordered after it. Only a cell that vouches for
 * other memory is IR_VOLATILE, and needs the load to acquire. */
void emit_cell(Emitter *e, const Ins *ins, Place result, const Place *args UNUSED)
{
    bool is_lazy = ins->flags & IR_LAZY;
    uint32_t index = ins->cell_index;
    Reg to = is_lazy && LAZY_CELLS_IN_SCRATCH ? FIRST_SCRATCH : result_reg(result, FIRST_SCRATCH);
    arch_emit_load_cell(e, to, index, ins->flags & IR_VOLATILE);
    if (is_lazy) {
        uint32_t rare = emit_begin_rare(e, arch_emit_test_zero(e, to));
        arch_emit_resolve_cell(e, index);
        emit_safepoint(e);
        emit_set_result(e, place_in_reg(to, IR_WORD), FIRST_SCRATCH);
        emit_end_rare(e, rare);
    }
    emit_set_result(e, result, to);
}

void emit_init_type(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    uint32_t rare = emit_begin_rare(e, arch_emit_test_uninitialized(e, args[0]));
    emit_preserving_call(e, HELPER_INITIALIZE_TYPE, args, 1);
    emit_end_rare(e, rare);
}

/* ---- Allocation, by bumping a pointer through the thread's buffer, which is zeroed already ---- */

static void find_object_end(Emitter *e, const Ins *ins, const Place *args, Label slow)
{
    /* The limit on an array's elements also keeps the sum from overflowing. */
    enum { OBJECT_ALIGNMENT = 8, MAX_INLINE_BYTES = 32 << 10 };
    enum { TRAILING_SYNC_BYTES = OBJECT_SYNC_IN_HEADER ? 0 : sizeof(uint32_t) };
    uint32_t size_bytes = ins->size;
    if (ins->op == IR_NEW_VECTOR) {
        uint32_t component_bytes = ins->component_bytes;
        ArraySize size = {args[1], MAX_INLINE_BYTES / MAX(component_bytes, 1), ins->size + TRAILING_SYNC_BYTES,
                          component_bytes, OBJECT_ALIGNMENT};
        if (size.length.kind != PLACE_CONSTANT || (uint64_t)size.length.value > size.max_length) {
            arch_emit_array_end(e, &size, slow);
            return;
        }
        size_bytes = size.fixed_bytes + component_bytes * (uint32_t)size.length.value;
    }
    arch_emit_object_end(e, (uint32_t)align_up(size_bytes, OBJECT_ALIGNMENT));
}

static void store_header(Emitter *e, int32_t offset, Place word)
{
    word.type = IR_I32;
    arch_emit_store_header(e, offset, word);
}

void emit_new(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    bool is_vector = ins->op == IR_NEW_VECTOR;
    Label slow = assembler_new_label(&e->as), done = assembler_new_label(&e->as);
    find_object_end(e, ins, args, slow);
    JumpTest is_full = arch_emit_test_buffer_full(e);
    emit_jump(e, e->counts_allocations ? JUMP_ALWAYS : is_full, slow);
    arch_emit_claim_object(e);
    store_header(e, offsetof(Object, type), args[0]);
    if (is_vector)
        store_header(e, offsetof(Sequence, length), args[1]);
    assembler_bind(&e->as, done);
    emit_set_result(e, result, FIRST_SCRATCH);

    emit_begin_cold(e, slow);
    emit_preserving_call(e, is_vector ? HELPER_NEW_VECTOR : HELPER_NEW_OBJECT, args, 1U + is_vector);
    emit_end_cold(e, done);
}
