/* vm/jit/import/intrinsics_processor.c - the classes whose methods are single instructions, such as Sse2.
 *
 * The IL of such a method calls itself, expecting to be expanded. That IL is compiled only if the method is called
 * through a pointer, or a call to it was not expanded. The recursive call in it must then be expanded, or it would
 * never end. */
#include "arch/instructions.h"
#include "vm/interop/icall.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/composites.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/lower.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/vector_build.h"

static const char family_prefix[] = "System.Runtime.Intrinsics.";

static const Type *outermost(const Type *type)
{
    while (!*type_namespace(type) && type_enclosing(type))
        type = type_enclosing(type);
    return type;
}

bool intrinsic_is_processor_class(const Type *type)
{
    return strncmp(type_namespace(outermost(type)), family_prefix, sizeof family_prefix - 1) == 0;
}

static bool class_is_supported(const Type *type)
{
    const Type *outer = outermost(type);
    const char *name = type_name(strstr(type_name(type), "64") ? outer : type);
    return arch_has_instruction_class(type_namespace(outer) + sizeof family_prefix - 1, name);
}

static bool is_supported(Expansion *x)
{
    return expand_to_int(x, class_is_supported(x->method->owner));
}

static bool is_pointer(const Type *type)
{
    return type->element_type == ELEMENT_TYPE_PTR;
}

/* Leaves `*lane` as it is for a type that has none. */
static void read_lane(const Type *type, Lane *lane)
{
    Lane found;
    if (lane_of_element(is_pointer(type) ? type->element : vector_type_of(type) ? type->args->items[0] : type, &found))
        *lane = found;
}

static InstructionQuery describe(const Expansion *x)
{
    const Signature *signature = x->signature;
    uint32_t count = signature->param_count, used = 0;
    InstructionQuery query = {.name = method_name(x->method),
                              .class_name = type_name(outermost(x->method->owner)),
                              .result = composite_shape_of(signature->result),
                              .is_wide = memory_vector_type(signature->result) == IR_V256};
    query.stores = count == 2 && is_pointer(signature->params[0]) && signature->result->storage == STORAGE_VOID;
    for (uint32_t i = query.stores; i < count && used + 1 < sizeof query.operands; i++) {
        const Type *type = signature->params[i];
        bool is_constant = i + 1 == count && type->storage == STORAGE_U8 && query.operands[0] == 'v';
        query.operands[used++] = is_constant ? 'i' : is_pointer(type) || vector_type_of(type) ? 'v' : 's';
        if (!is_constant)
            read_lane(type, &query.lane);
        query.is_wide |= memory_vector_type(type) == IR_V256;
        VectorShape shape = composite_shape_of(type);
        if (shape.size_bytes && query.vector_count < COUNT_OF(query.vectors))
            query.vectors[query.vector_count++] = shape;
    }
    query.result_lane = query.lane;
    read_lane(signature->result, &query.result_lane);
    return query;
}

bool intrinsic_lacks_instruction(Method *method)
{
    Error ignored;
    const Signature *signature = class_is_supported(method->owner) ? method_signature(method, &ignored) : NULL;
    if (!signature)
        return false;
    InstructionQuery query = describe(&(Expansion){.method = method, .signature = signature});
    Recipe recipe;
    return !arch_find_recipe(&query, &recipe);
}

static Memory unaligned(Importer *im, Ins *pointer)
{
    Memory memory = memory_indirect(im, pointer);
    memory.flags |= IR_UNALIGNED;
    return memory;
}

static Storage storage_of_size(uint32_t size_bytes)
{
    static const uint8_t storages[] = {STORAGE_U8,  STORAGE_U16,    STORAGE_I32,
                                       STORAGE_I64, STORAGE_VECTOR, STORAGE_WIDE_VECTOR};
    return storages[__builtin_ctz(size_bytes)];
}

static Ins *load_low_lanes(Importer *im, Ins *pointer, uint32_t size_bytes)
{
    Ins *bits = memory_load_scalar(im, unaligned(im, pointer), storage_of_size(size_bytes));
    if (bits->type == IR_I32)
        bits = build_unary(im, IR_WIDEN, IR_I64, bits, IR_UNSIGNED);
    return ir_is_vector(bits->type) ? bits : vector_pair(im, bits, ir_const(im->jit, IR_I64, 0));
}

static void store_low_lanes(Importer *im, Ins *pointer, Ins *value, uint32_t size_bytes)
{
    if (value->type == IR_V128 && size_bytes < VECTOR_BYTES)
        value = vector_extract((Lanes){im, size_bytes == 8 ? LANE_I64 : LANE_I32, IR_V128}, value, 0);
    memory_store_scalar(im, unaligned(im, pointer), storage_of_size(size_bytes), value);
}

static Ins *argument(Expansion *x, uint32_t index)
{
    return x->args[index].kind == VALUE_STRUCT ? vector_of_struct(x->im, x->args[index]) : x->args[index].ins;
}

static Ins *build_instruction(Importer *im, int32_t code, uint8_t constant, IrType type, uint32_t count, Ins **operands)
{
    Ins *ins = build(im, IR_VECTOR, type, count, operands);
    ins->vector_op = code;
    ins->immediate = constant;
    return ins;
}

static Value apply(Expansion *x, const InstructionQuery *query, const Recipe *recipe, uint8_t constant)
{
    if (recipe->kind == RECIPE_COMPOSITE)
        return composite_apply(x, query, recipe->code, constant);
    Importer *im = x->im;
    Type *type = x->signature->result;
    Ins *operands[sizeof query->operands] = {0};
    uint32_t count = 0;
    for (uint32_t i = query->stores; query->operands[count] && query->operands[count] != 'i'; i++) {
        Ins *arg = argument(x, i);
        operands[count++] = is_pointer(x->signature->params[i]) ? load_low_lanes(im, arg, recipe->memory_bytes) : arg;
    }
    if (recipe->first_code) {
        operands[count - 1] = build_instruction(im, recipe->first_code, constant, IR_V128, 1, &operands[count - 1]);
        constant = 0;
    }
    bool gives_vector = query->stores || type->storage == STORAGE_STRUCT;
    Ins *result = operands[0];
    if (recipe->kind == RECIPE_INSTRUCTION) {
        IrType result_type = query->stores  ? result->type
                             : gives_vector ? vector_type_of(type)
                                            : ir_storage_type(type->storage);
        result = build_instruction(im, recipe->code, constant, result_type, count, operands);
    }
    if (!query->stores)
        return gives_vector ? vector_as_struct(im, result, type) : scalar(result);
    store_low_lanes(im, x->args[0].ins, result, recipe->memory_bytes);
    return (Value){0};
}

/* Which parameter is the constant, or 0 if none is. */
static uint32_t position_of_constant(const Expansion *x, const InstructionQuery *query, const Recipe *recipe)
{
    if (recipe->constant_position || recipe->kind == RECIPE_COMPOSITE)
        return recipe->constant_position;
    return strchr(query->operands, 'i') ? x->signature->param_count - 1U : 0;
}

static uint32_t count_of_constants(const Recipe *recipe)
{
    return recipe->constant_count ? recipe->constant_count : UINT8_MAX + 1;
}

static bool is_allowed_constant(const Ins *operand, const Recipe *recipe)
{
    return operand->op == IR_CONST &&
           (uint32_t)((uint8_t)operand->value - recipe->least_constant) < count_of_constants(recipe);
}

/* For an immediate operand that is not a constant: a switch, with the instruction once for each value. */
static Value apply_by_switch(Expansion *x, const InstructionQuery *query, const Recipe *recipe)
{
    Importer *im = x->im;
    uint32_t position = position_of_constant(x, query, recipe), count = count_of_constants(recipe);
    Ins *number = build_binary(im, IR_SUB, IR_I32, build_narrow(im, x->args[position].ins, STORAGE_U8),
                               build_int(im, recipe->least_constant), 0);
    if (count <= UINT8_MAX)
        build_check(im, COND_UGE, number, build_int(im, (int32_t)count), ERR_ARGUMENT_OUT_OF_RANGE);
    Block *from = build_end(im, IR_SWITCH, ARGS(number), count)->block;
    Returns returns = {0};
    for (uint32_t n = 0; n < count; n++) {
        build_begin(im, from->successors[n] = build_new_block(im, false));
        im->builder->temporaries_in_use = 0;
        for (uint32_t i = 0; i < x->signature->param_count; i++)
            if (i != position)
                x->args[i] = frame_load(im, i);
        flow_add_return(im, &returns, apply(x, query, recipe, (uint8_t)(recipe->least_constant + n)));
    }
    return flow_join(im, &returns, x->signature->result);
}

static Value apply_shift_by_vector(Expansion *x, const Recipe *recipe)
{
    Importer *im = x->im;
    Ins *vector = argument(x, 0);
    Ins *count = build_binary(im, IR_MUL, IR_I32, x->args[1].ins, build_int(im, recipe->direction), 0);
    Ins *counts = vector_op((Lanes){im, LANE_I8, IR_V128}, VECTOR_SPLAT, count, count);
    Ins *shifted = build_instruction(im, recipe->by_vector_code, 0, IR_V128, ARGS(vector, counts));
    return vector_as_struct(im, shifted, x->signature->result);
}

static Value apply_scalar(Expansion *x, IrOp op)
{
    Importer *im = x->im;
    Ins *a = x->args[0].ins;
    if (x->signature->param_count == 1)
        return scalar(build_unary(im, op, a->type, a, 0));
    Ins *b = x->args[1].ins;
    if (x->signature->param_count == 3)
        memory_store_scalar(im, memory_indirect(im, x->args[2].ins), ir_type_storage(a->type),
                            build_binary(im, IR_MUL, a->type, a, b, 0));
    return scalar(build_binary(im, op, a->type, a, b, IR_UNSIGNED));
}

static Lanes lanes_in(Importer *im, const Type *vector)
{
    Lanes lanes = {.im = im, .type = memory_vector_type(vector)};
    read_lane(vector, &lanes.lane);
    return lanes;
}

static Value apply_masked(Expansion *x)
{
    Lanes lanes = lanes_in(x->im, x->signature->params[1]);
    Ins *pointer = x->args[0].ins, *mask = argument(x, 1);
    if (x->signature->param_count == 2)
        return vector_as_struct(x->im, vector_load_masked(lanes, pointer, mask), x->signature->result);
    vector_store_masked(lanes, pointer, mask, argument(x, 2));
    return (Value){0};
}

/* The method's IL throws for a wrong scale, and calls itself with a constant for each right one. */
static bool expand_gather(Expansion *x, const Ins *scale)
{
    enum { GREATEST_SCALE = 8 };
    if (scale->op != IR_CONST || (uint64_t)scale->value > GREATEST_SCALE || __builtin_popcountll(scale->value) != 1)
        return false;
    const Signature *signature = x->signature;
    uint32_t base = !is_pointer(signature->params[0]);
    Gather gather = {.base = x->args[base].ins,
                     .indices = argument(x, base + 1),
                     .index_lane = lanes_in(x->im, signature->params[base + 1]).lane,
                     .scale = __builtin_ctzll(scale->value)};
    if (base) {
        gather.unselected = argument(x, 0);
        gather.mask = argument(x, base + 2);
    }
    x->result = vector_as_struct(x->im, vector_gather(lanes_in(x->im, signature->result), &gather), signature->result);
    return true;
}

static bool leave_to_its_own_body(Expansion *x)
{
    atomic_fetch_or(&x->method->jit_flags, JIT_NEVER_INLINE);
    return false;
}

static bool expand_instruction(Expansion *x)
{
    Importer *im = x->im;
    bool is_own_body = x->method == im->method;
    InstructionQuery query = describe(x);
    Recipe recipe;
    if (!class_is_supported(x->method->owner) || !arch_find_recipe(&query, &recipe)) {
        if (!is_own_body || method_is_icall(x->method))
            return false;
        build_throw(im, HELPER_THROW_KIND, ARGS(build_int(im, ERR_PLATFORM)));
        x->result = flow_join(im, &(Returns){0}, x->signature->result);
        return true;
    }
    uint32_t position = position_of_constant(x, &query, &recipe);
    const Ins *constant = position ? x->args[position].ins : NULL;
    if (constant && recipe.kind == RECIPE_GATHER)
        return expand_gather(x, constant);
    bool is_unknown = constant && !is_allowed_constant(constant, &recipe);
    if (((is_unknown && !recipe.by_vector_code) || recipe.kind == RECIPE_FUNCTION) && !is_own_body)
        return leave_to_its_own_body(x);
    if (recipe.kind == RECIPE_FUNCTION)
        x->result = lower_call(im, CALL_RUNTIME, build_pointer(im, recipe.function), x->signature, x->args, NULL);
    else if (recipe.kind == RECIPE_FENCE)
        build(im, IR_FENCE, IR_VOID, 0, NULL)->fence = FENCE_FULL;
    else if (recipe.kind == RECIPE_SCALAR)
        x->result = apply_scalar(x, recipe.code);
    else if (recipe.kind == RECIPE_MASKED)
        x->result = apply_masked(x);
    else if (is_unknown && recipe.by_vector_code)
        x->result = apply_shift_by_vector(x, &recipe);
    else if (is_unknown)
        x->result = apply_by_switch(x, &query, &recipe);
    else if (recipe.kind != RECIPE_HINT)
        x->result = apply(x, &query, &recipe, constant ? (uint8_t)constant->value : recipe.constant);
    return true;
}

/* Two I32 halves fit in an ordinary division, which becomes a multiplication if the divisor is a constant. */
static Ins *quotient_of_halves(Importer *im, Ins *lower, Ins *upper, Ins *divisor)
{
    if (divisor->type == IR_I64)
        return build(im, IR_DIV_WIDE, IR_I64, ARGS(lower, upper, divisor));
    Ins *high =
        build_binary(im, IR_SHL, IR_I64, build_unary(im, IR_WIDEN, IR_I64, upper, IR_UNSIGNED), build_int(im, 32), 0);
    Ins *whole = build_binary(im, IR_OR, IR_I64, build_unary(im, IR_WIDEN, IR_I64, lower, IR_UNSIGNED), high, 0);
    Ins *wide_divisor = build_unary(im, IR_WIDEN, IR_I64, divisor, IR_UNSIGNED);
    return build_convert(im, build_binary(im, IR_DIV, IR_I64, whole, wide_divisor, IR_UNSIGNED), IR_I32);
}

/* The unsigned forms of X86Base.DivRem, which are each step of a division of decimals or of 128-bit integers. */
static bool divide_halves(Expansion *x)
{
    Importer *im = x->im;
    ElementType kind = x->signature->params[2]->element_type;
    bool is_unsigned = kind == ELEMENT_TYPE_U4 || kind == ELEMENT_TYPE_U8 || kind == ELEMENT_TYPE_U;
    if (!im->jit->optimizing || !is_unsigned || !class_is_supported(x->method->owner) || !arch_has_op(IR_DIV_WIDE))
        return expand_instruction(x);
    Ins *lower = x->args[0].ins, *upper = x->args[1].ins, *divisor = x->args[2].ins;
    IrType type = divisor->type;
    build_check(im, COND_EQ, divisor, ir_const(im->jit, type, 0), ERR_DIVIDE_BY_ZERO);
    build_check(im, COND_UGE, upper, divisor, ERR_OVERFLOW);
    Ins *quotient = quotient_of_halves(im, lower, upper, divisor);
    Ins *remainder = build_binary(im, IR_SUB, type, lower, build_binary(im, IR_MUL, type, quotient, divisor, 0), 0);
    Ins *pair = memory_new_temporary(im, x->signature->result);
    memory_store_scalar(im, memory_at(pair, 0, 0), ir_type_storage(type), quotient);
    memory_store_scalar(im, memory_at(pair, ir_type_bytes(type), 0), ir_type_storage(type), remainder);
    x->result = (Value){.kind = VALUE_STRUCT, .ins = pair, .type = x->signature->result};
    return true;
}

/* X86Base.X64.BigMul gives the low half and then the high one. */
static bool multiply_wide(Expansion *x)
{
    Importer *im = x->im;
    if (!class_is_supported(x->method->owner))
        return expand_instruction(x);
    Ins *a = x->args[0].ins, *b = x->args[1].ins, *pair = memory_new_temporary(im, x->signature->result);
    uint32_t flags = x->signature->params[0]->element_type == ELEMENT_TYPE_U8 ? IR_UNSIGNED : 0;
    memory_store_scalar(im, memory_at(pair, 0, 0), STORAGE_I64, build_binary(im, IR_MUL, IR_I64, a, b, 0));
    memory_store_scalar(im, memory_at(pair, sizeof(uint64_t), 0), STORAGE_I64,
                        build_binary(im, IR_MUL_HIGH, IR_I64, a, b, flags));
    x->result = (Value){.kind = VALUE_STRUCT, .ins = pair, .type = x->signature->result};
    return true;
}

static const Intrinsic rows[] = {
    {ANY_PROCESSOR_CLASS, "get_IsSupported", is_supported, 0, 0},
    {ANY_PROCESSOR_CLASS, "DivRem", divide_halves, 0, 0},
    {ANY_PROCESSOR_CLASS, "BigMul", multiply_wide, 0, 0},
    {ANY_PROCESSOR_CLASS, NULL, expand_instruction, 0, 0},
};

INTRINSIC_TABLE(processor_intrinsics, rows);
