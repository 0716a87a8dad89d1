/* vm/jit/import/build.c - appends instructions and blocks, folding constants on the way. */
#include "vm/jit/import/build.h"
#include "vm/base/keep.h"
#include "vm/jit/import/tokens.h"

static Ins *make(Importer *im, IrOp op, IrType type, uint32_t arg_count, Ins *const *args)
{
    Ins *ins = ir_new(im->jit, op, type, arg_count);
    for (uint32_t i = 0; i < arg_count; i++)
        ins->args[i] = args[i];
    ins->site = im->site;
    ins->il_offset = im->cil.offset;
    return ins;
}

static Ins *fold_or_append(Importer *im, Ins *ins)
{
    Ins *folded = ins->args[0]->op == IR_CONST || ins->op == IR_COMPARE ? ir_fold_constants(im->jit, ins) : NULL;
    if (folded)
        return folded;
    ir_append(im->builder->block, ins);
    return ins;
}

Ins *build(Importer *im, IrOp op, IrType type, uint32_t arg_count, Ins *const *args)
{
    Ins *ins = make(im, op, type, arg_count, args);
    ir_append(im->builder->block, ins);
    return ins;
}

Ins *build_unary(Importer *im, IrOp op, IrType type, Ins *a, uint32_t flags)
{
    Ins *ins = make(im, op, type, 1, &a);
    ins->flags = (uint16_t)flags;
    return fold_or_append(im, ins);
}

Ins *build_binary(Importer *im, IrOp op, IrType type, Ins *a, Ins *b, uint32_t flags)
{
    if (a->op == IR_CONST && ir_op_info[op].effects & IR_COMMUTES && !ir_is_float(type)) {
        Ins *constant = a;
        a = b;
        b = constant;
    }
    if (b->op == IR_CONST && !ir_is_float(type)) {
        if (a->type == type && ((b->value == 0 && (op == IR_ADD || op == IR_SUB)) || (b->value == 1 && op == IR_MUL)))
            return a;
        if (a->op == IR_SLOT_ADDRESS && op == IR_ADD && b->value >= 0 && a->offset + b->value < a->slot->size)
            return ir_slot_address(im->jit, a->slot, a->offset + (int32_t)b->value);
    }
    Ins *ins = make(im, op, type, ARGS(a, b));
    ins->flags = (uint16_t)flags;
    return fold_or_append(im, ins);
}

Ins *build_int(Importer *im, int32_t value)
{
    return ir_const(im->jit, IR_I32, value);
}

Ins *build_word(Importer *im, intptr_t value)
{
    return ir_const(im->jit, IR_WORD, value);
}

Ins *build_float(Importer *im, IrType type, double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return build_convert(im, ir_const(im->jit, IR_F64, bits), type);
}

Ins *build_compare(Importer *im, Condition condition, Ins *a, Ins *b)
{
    Ins *ins = make(im, IR_COMPARE, IR_I32, ARGS(a, b));
    ins->condition = (uint8_t)condition;
    return fold_or_append(im, ins);
}

Ins *build_select(Importer *im, Condition condition, Ins *a, Ins *b, Ins *if_so, Ins *if_not)
{
    int32_t outcome = ir_decide(condition, a, b);
    if (outcome >= 0)
        return outcome ? if_so : if_not;
    Ins *ins = build(im, IR_SELECT, if_so->type, ARGS(a, b, if_so, if_not));
    ins->condition = (uint8_t)condition;
    return ins;
}

Ins *build_narrow(Importer *im, Ins *value, Storage storage)
{
    if (storage < STORAGE_I8 || storage > STORAGE_U16 || value->op == IR_COMPARE)
        return value;
    if ((value->op == IR_LOAD || value->op == IR_NARROW) && value->storage == storage)
        return value;
    Ins *ins = make(im, IR_NARROW, IR_I32, 1, &value);
    ins->storage = (uint8_t)storage;
    return fold_or_append(im, ins);
}

Ins *build_convert(Importer *im, Ins *value, IrType type)
{
    IrType from = value->type;
    if (LIKELY(from == type))
        return value;
    if (ir_is_float(from) != ir_is_float(type))
        import_invalid(im, "an integer and a floating-point number are mixed");
    if (ir_is_float(from))
        return build_unary(im, IR_FLOAT_TO_FLOAT, type, value, 0);
    if (!ir_is_gc(from) && !ir_is_gc(type))
        return build_unary(im, type == IR_I64 ? IR_WIDEN : IR_TRUNCATE, type, value, 0);
    if (value->op == IR_SLOT_ADDRESS && type == IR_BYREF)
        return value; /* the collector need not see it */
    if (ir_is_gc(type))
        return build_unary(im, IR_RETYPE, type, ir_is_gc(from) ? value : build_convert(im, value, IR_WORD),
                           value->flags & IR_NON_NULL);
    return build_convert(im, build_unary(im, IR_RETYPE, IR_WORD, value, value->flags & IR_NON_NULL), type);
}

Ins *build_unsigned_word(Importer *im, Ins *value)
{
    if (value->type == IR_I32 && IR_WORD != IR_I32)
        return build_unary(im, IR_WIDEN, IR_WORD, value, IR_UNSIGNED);
    return build_convert(im, value, IR_WORD);
}

void build_check(Importer *im, Condition condition, Ins *a, Ins *b, ErrorKind kind)
{
    if (ir_decide(condition, a, b) == 0)
        return;
    Ins *check = build(im, IR_CHECK, IR_VOID, ARGS(a, b));
    check->condition = (uint8_t)condition;
    check->error_kind = kind;
}

void build_null_check(Importer *im, Ins *pointer)
{
    if (pointer->flags & IR_NON_NULL)
        return;
    if (ir_is_gc(pointer->type))
        build(im, IR_CHECK_NULL, IR_VOID, 1, &pointer);
    else
        build_check(im, COND_EQ, pointer, build_word(im, 0), ERR_NULL_REFERENCE);
}

Ins *build_helper(Importer *im, Helper helper, IrType type, uint32_t arg_count, Ins *const *args)
{
    Call *call = arena_alloc(&im->jit->arena, sizeof(Call) + arg_count * sizeof(struct CallArg));
    call->kind = CALL_HELPER;
    call->result_reg = type == IR_VOID ? NO_REG : arch_result_reg(ir_is_float(type));
    Ins *operands[4] = {build_int(im, helper)};
    for (uint32_t i = 0; i < arg_count; i++) {
        operands[i + 1] = args[i];
        call->args[i].reg = arch_argument_reg(ir_is_float(args[i]->type), i);
    }
    Ins *ins = build(im, IR_CALL, type, arg_count + 1, operands);
    ins->call = call;
    return ins;
}

Ins *build_rare_helper(Importer *im, Helper helper, IrType type, uint32_t arg_count, Ins *const *args)
{
    Ins *call = build_helper(im, helper, type, arg_count, args);
    call->flags = IR_PRESERVES;
    return call;
}

void build_throw(Importer *im, Helper helper, uint32_t arg_count, Ins *const *args)
{
    build_helper(im, helper, IR_VOID, arg_count, args);
    im->builder->block->cold = true;
    build_end(im, IR_UNREACHABLE, 0, NULL, 0);
}

static Ins *load_cell(Importer *im, CellKind kind, uintptr_t subject, IrType type)
{
    Ins *cell = build(im, IR_CELL, type, 0, NULL);
    cell->cell_index = cells_add(&im->jit->arena, &im->builder->result->cells, kind, subject);
    cell->flags = IR_NON_NULL;
    return cell;
}

static Ins *constant_address(Importer *im, const void *address, IrType type)
{
    if (im->builder->result->for_image || (UNLIKELY(keep_is_making()) && !keep_may_point_at(address)))
        jit_fail(im->jit, ERR_NOT_SUPPORTED, "it needs an address of this process");
    if (!im->jit->optimizing)
        return load_cell(im, CELL_CONSTANT, (uintptr_t)address, type);
    Ins *constant = ir_const(im->jit, type, (intptr_t)address);
    constant->flags |= IR_NON_NULL;
    return constant;
}

Ins *build_pointer(Importer *im, const void *pointer)
{
    return constant_address(im, pointer, IR_WORD);
}

Ins *build_symbol(Importer *im, CellKind kind, const void *subject, const void *value)
{
    return im->builder->result->for_image ? build_lazy_cell(im, kind, (uintptr_t)subject, IR_WORD)
                                          : build_pointer(im, value);
}

Ins *build_method(Importer *im, Method *method)
{
    import_mention_method(im, method);
    return build_symbol(im, CELL_METHOD, method, method);
}

Ins *build_frozen(Importer *im, const Object *object)
{
    Ins *ins = constant_address(im, object, IR_REF);
    ins->known_class = object_type(object);
    ins->flags |= IR_EXACT;
    return ins;
}

Ins *build_lazy_cell(Importer *im, CellKind kind, uintptr_t subject, IrType type)
{
    Ins *cell = load_cell(im, kind, subject, type);
    /* These two say that a static constructor has run, so whatever it wrote must be visible after the load. */
    cell->flags |= IR_LAZY | (kind == CELL_INITIALIZED_TYPE || kind == CELL_STATIC ? IR_VOLATILE : 0);
    return cell;
}

Ins *build_type(Importer *im, Type *type)
{
    if (!im->jit->optimizing && atomic_load_explicit(&type->stage, memory_order_acquire) < TYPE_PREPARED)
        return build_lazy_cell(im, CELL_TYPE, (uintptr_t)type, IR_WORD);
    import_require(im, type_prepare(type, im->err));
    return build_symbol(im, CELL_TYPE, type, type);
}

/* In any process. The initializer of a method's own module has been started before the method is given code. */
static bool may_be_uninitialized(const Importer *im, Type *type)
{
    return type_static_constructor(type) || (type->module != im->module && module_initializer_type(type->module));
}

bool import_must_initialize(const Importer *im, Type *type)
{
    bool is_pending = im->builder->result->for_image ? may_be_uninitialized(im, type) : !type_is_initialized(type);
    return is_pending && type_static_constructor(type) != im->jit->method;
}

void build_type_init(Importer *im, Type *type)
{
    if (!import_must_initialize(im, type))
        return;
    if (im->jit->optimizing)
        build(im, IR_INIT_TYPE, IR_VOID, ARGS(build_pointer(im, type)));
    else
        build_lazy_cell(im, CELL_INITIALIZED_TYPE, (uintptr_t)type, IR_WORD);
}

Block *build_new_block(Importer *im, bool cold)
{
    const Block *like = im->builder->block;
    Block *block = ir_new_block(im->jit, like->handler);
    block->cold = cold || like->cold;
    block->in_filter = like->in_filter;
    return block;
}

void build_begin(Importer *im, Block *block)
{
    VECTOR_PUSH(&im->jit->arena, im->jit->blocks, block);
    im->builder->block = block;
    im->builder->dead = false;
}

Ins *build_end(Importer *im, IrOp op, uint32_t arg_count, Ins *const *args, uint32_t successor_count)
{
    Builder *builder = im->builder;
    Block *ended = builder->block;
    Ins *ins = build(im, op, IR_VOID, arg_count, args);
    ended->successor_count = successor_count;
    ended->successors = ARENA_ARRAY(&im->jit->arena, Block *, successor_count);
    builder->nowhere = (Block){.handler = ended->handler, .cold = ended->cold, .in_filter = ended->in_filter};
    builder->block = &builder->nowhere;
    builder->dead = true;
    return ins;
}

void build_jump(Importer *im, Block *target)
{
    if (!im->builder->dead)
        build_end(im, IR_JUMP, 0, NULL, 1)->block->successors[0] = target;
}

Ins *build_branch_to(Importer *im, Condition condition, Ins *a, Ins *b, Block *taken)
{
    if (im->builder->dead)
        return NULL;
    Block *next = build_new_block(im, false);
    Ins *branch = build_end(im, IR_BRANCH, ARGS(a, b), 2);
    branch->condition = (uint8_t)condition;
    branch->block->successors[0] = taken;
    branch->block->successors[1] = next;
    build_begin(im, next);
    return branch;
}
