/* vm/jit/import/fields.c - instance, static and thread-static fields. */
#include "vm/jit/import/fields.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/hooks.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/field.h"

static Ins *thread_statics(Importer *im, Type *owner)
{
    const ThreadStaticBlock *block = type_thread_statics(owner, im->err);
    import_require(im, block);
    build_type_init(im, owner);
    if (!im->jit->optimizing)
        return build_helper(im, HELPER_THREAD_STATICS, IR_WORD,
                            ARGS(build_symbol(im, CELL_THREAD_STATICS, owner, block)));

    Memory found = memory_at(memory_new_scalar_slot(im, IR_WORD), 0, 0);
    Block *first_use = build_new_block(im, true), *done = build_new_block(im, false);
    Ins *thread = build(im, IR_THREAD, IR_WORD, 0, NULL);
    Ins *count = memory_load_scalar(im, memory_at(thread, offsetof(Thread, statics_count), 0), STORAGE_I32);
    build_branch_to(im, COND_ULE, count, build_int(im, (int32_t)block->index), first_use);
    Ins *table = memory_load_scalar(im, memory_at(thread, offsetof(Thread, statics), 0), STORAGE_POINTER);
    Ins *statics = memory_load_scalar(im, memory_at(table, (size_t)block->index * POINTER_SIZE, 0), STORAGE_POINTER);
    memory_store_scalar(im, found, STORAGE_POINTER, statics);
    build_branch_to(im, COND_EQ, statics, build_word(im, 0), first_use);
    build_jump(im, done);
    build_begin(im, first_use);
    statics = build_rare_helper(im, HELPER_THREAD_STATICS, IR_WORD, ARGS(build_pointer(im, block)));
    memory_store_scalar(im, found, STORAGE_POINTER, statics);
    build_jump(im, done);
    build_begin(im, done);
    return memory_load_scalar(im, found, STORAGE_POINTER);
}

/* Thread statics are roots of every collection after their thread has run, so only other statics need the barrier. */
static Memory static_memory(Importer *im, Field *field)
{
    uint32_t flags = im->prefix.memory_flags;
    if (field->attributes & FIELD_ATTR_LITERAL) {
        error_set(im->err, ERR_MISSING_FIELD, "Field not found: '%s' is a constant.", field_name(field));
        import_fail_load(im);
    }
    if (field->thread_static)
        return memory_at(thread_statics(im, field->owner), field->offset, flags);
    flags |= IR_BARRIER;
    if (!im->jit->optimizing && import_must_initialize(im, field->owner))
        return memory_at(build_lazy_cell(im, CELL_STATIC, (uintptr_t)field, IR_WORD), 0, flags);
    void *address = field_static_address(field, im->err);
    import_require(im, address);
    build_type_init(im, field->owner);
    return memory_at(build_symbol(im, CELL_DATA, field, address), 0, flags);
}

static bool is_named(const Field *field, const char *type, const char *name)
{
    return string_equals(type_name(field->owner), type) && string_equals(field_name(field), name);
}

static Ins *empty_string(Importer *im)
{
    return im->jit->optimizing ? build_frozen(im, &string_literal(u"", 0)->header)
                               : build_lazy_cell(im, CELL_STRING, 0, IR_REF);
}

/* The fields of CoreLib that no code assigns, or that a static constructor need not be run for. */
static bool load_known_static(Importer *im, const Field *field)
{
    if (field->owner->module != corelib || !(field->attributes & FIELD_ATTR_INIT_ONLY))
        return false;
    if (is_named(field, "String", "Empty"))
        import_push(im, import_exact(empty_string(im), field->owner));
    else if (is_named(field, "IntPtr", "Zero") || is_named(field, "UIntPtr", "Zero"))
        import_push(im, scalar(build_word(im, 0)));
    else if (is_named(field, "BitConverter", "IsLittleEndian"))
        import_push(im, scalar(build_int(im, 1)));
    else
        return false;
    return true;
}

/* Once its owner's static constructor has run, a readonly static keeps its value: reflection refuses to change it. */
static Value load_readonly_static(Importer *im, Memory memory, Type *type)
{
    const void *address = (const void *)(uintptr_t)memory.base->value;
    Storage storage = type->storage;
    if (storage < STORAGE_REF) {
        int64_t bits = 0;
        memcpy(&bits, address, storage_size(storage));
        return scalar(build_narrow(im, ir_const(im->jit, ir_storage_type(storage), bits), storage));
    }
    if (storage != STORAGE_REF)
        return memory_load(im, memory, type);
    ObjectFacts facts = import_hook_inspect_root(address);
    if (!facts.type)
        return scalar(ir_const(im->jit, IR_REF, 0));
    memory.flags |= IR_INVARIANT;
    Value value = import_exact(memory_load_scalar(im, memory, storage), facts.type);
    value.length = facts.length;
    return value;
}

static void load_static(Importer *im, Field *field)
{
    if (load_known_static(im, field))
        return;
    Memory memory = static_memory(im, field);
    bool settled = im->jit->optimizing && field->attributes & FIELD_ATTR_INIT_ONLY && !field->thread_static &&
                   type_static_constructor(field->owner) && type_is_initialized(field->owner);
    import_push(im, settled ? load_readonly_static(im, memory, field->type) : memory_load(im, memory, field->type));
}

static void access_static(Importer *im, Field *field, Opcode op)
{
    if (op == CIL_LDSFLD) {
        load_static(im, field);
    } else if (op == CIL_LDSFLDA) {
        import_push(im, scalar(memory_address(im, static_memory(im, field))));
    } else {
        Value value = import_pop(im);
        memory_store(im, static_memory(im, field), field->type, value);
    }
}

static Memory instance_memory(Importer *im, const Field *field, Value holder)
{
    Type *owner = field->owner;
    uint32_t flags = im->prefix.memory_flags;
    if (holder.kind == VALUE_STRUCT) {
        if (field->offset + field->type->value_size > holder.ins->slot->size)
            import_invalid(im, "the struct has no such field");
        return memory_at(holder.ins, field->offset, flags);
    }
    Ins *base = holder.ins;
    /* A primitive's one field is the primitive. */
    bool is_value = type_is_value_type(owner);
    if (is_value && owner->storage != STORAGE_STRUCT && base->type != IR_WORD && !ir_is_gc(base->type))
        return memory_at(memory_spill(im, holder, owner), 0, flags);
    if (!ir_is_gc(base->type))
        base = build_convert(im, base, IR_WORD);
    flags |= IR_MAY_FAULT | (is_value && type_is_byref_like(owner) ? 0 : IR_BARRIER);
    return memory_at(base, field->offset, flags);
}

void fields_access(Importer *im)
{
    Field *field = import_field(im);
    Opcode op = im->cil.op;
    bool is_static = field->attributes & FIELD_ATTR_STATIC;
    if (op >= CIL_LDSFLD) {
        if (!is_static)
            import_invalid(im, "the field is not static");
        access_static(im, field, op);
        return;
    }
    Value value = op == CIL_STFLD ? import_pop(im) : (Value){0};
    Value holder = import_pop(im);
    if (is_static) {
        import_push(im, value);
        access_static(im, field, op - CIL_LDFLD + CIL_LDSFLD);
    } else if (op == CIL_LDFLD) {
        import_push(im, memory_load(im, instance_memory(im, field, holder), field->type));
    } else if (op == CIL_LDFLDA) {
        import_push(im, scalar(memory_address(im, instance_memory(im, field, import_unalias(im, holder)))));
    } else {
        import_before_effect(im);
        memory_store(im, instance_memory(im, field, import_unalias(im, holder)), field->type, value);
    }
}
