/* vm/jit/import/intrinsics_processor.c - the classes whose methods are single instructions, such as Sse2.
 *
 * The IL of such a method calls itself, expecting to be expanded. So it is compiled only to be called through a
 * pointer, or where a call is not expanded: there, and only there, the call in it must be. */
#include "arch/instructions.h"
#include "vm/corelib/imports.h"
#include "vm/jit/import/intrinsics.h"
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
    type = outermost(type);
    return arch_has_instruction_class(type_namespace(type) + sizeof family_prefix - 1, type_name(type));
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
    if (lane_of_element(is_pointer(type)         ? type->element
                        : memory_is_vector(type) ? type->args->items[0]
                                                 : type,
                        &found))
        *lane = found;
}

static InstructionQuery describe(const Expansion *x)
{
    const Signature *signature = x->signature;
    uint32_t count = signature->param_count, used = 0;
    InstructionQuery query = {.name = method_name(x->method)};
    query.stores = count == 2 && is_pointer(signature->params[0]) && signature->result->storage == STORAGE_VOID;
    for (uint32_t i = query.stores; i < count && used + 1 < sizeof query.operands; i++) {
        const Type *type = signature->params[i];
        bool is_constant = i + 1 == count && type->element_type == ELEMENT_TYPE_U1 && query.operands[0] == 'v';
        query.operands[used++] = is_constant ? 'i' : is_pointer(type) || memory_is_vector(type) ? 'v' : 's';
        if (!is_constant)
            read_lane(type, &query.lane);
    }
    query.result_lane = query.lane;
    read_lane(signature->result, &query.result_lane);
    return query;
}

static Memory unaligned(Importer *im, Ins *pointer)
{
    Memory memory = memory_indirect(im, pointer);
    memory.flags |= IR_UNALIGNED;
    return memory;
}

static Storage storage_of_size(uint32_t size_bytes)
{
    return size_bytes == VECTOR_BYTES ? STORAGE_VECTOR
           : size_bytes == 8          ? STORAGE_I64
           : size_bytes == 4          ? STORAGE_I32
                                      : STORAGE_U16;
}

static Ins *load_low_lanes(Importer *im, Ins *pointer, uint32_t size_bytes)
{
    Ins *bits = memory_load_scalar(im, unaligned(im, pointer), storage_of_size(size_bytes));
    if (bits->type == IR_I32)
        bits = build_unary(im, IR_WIDEN, IR_I64, bits, IR_UNSIGNED);
    return bits->type == IR_V128 ? bits
                                 : vector_op((Lanes){im, LANE_I64}, VECTOR_PAIR, bits, ir_const(im->jit, IR_I64, 0));
}

static void store_low_lanes(Importer *im, Ins *pointer, Ins *value, uint32_t size_bytes)
{
    if (value->type == IR_V128 && size_bytes < VECTOR_BYTES)
        value = vector_extract((Lanes){im, size_bytes == 8 ? LANE_I64 : LANE_I32}, value, 0);
    memory_store_scalar(im, unaligned(im, pointer), storage_of_size(size_bytes), value);
}

static Value apply(Expansion *x, const InstructionQuery *query, const Recipe *recipe, uint8_t constant)
{
    Importer *im = x->im;
    Type *type = x->signature->result;
    Ins *operands[sizeof query->operands] = {0};
    uint32_t count = 0;
    for (uint32_t i = query->stores; query->operands[count] && query->operands[count] != 'i'; i++) {
        Ins *arg = x->args[i].ins;
        operands[count++] = is_pointer(x->signature->params[i]) ? load_low_lanes(im, arg, recipe->memory_bytes)
                            : x->args[i].kind == VALUE_STRUCT
                                ? memory_load_scalar(im, memory_at(arg, 0, 0), STORAGE_VECTOR)
                                : arg;
    }
    bool gives_vector = query->stores || type->storage == STORAGE_STRUCT;
    Ins *result = operands[0];
    if (recipe->kind == RECIPE_INSTRUCTION) {
        result = build(im, IR_VECTOR, gives_vector ? IR_V128 : ir_storage_type(type->storage), count, operands);
        result->offset = recipe->code;
        result->scale = constant;
    }
    if (!query->stores)
        return gives_vector ? vector_as_struct(im, result, type) : scalar(result);
    store_low_lanes(im, x->args[0].ins, result, recipe->memory_bytes);
    return (Value){0};
}

/* An instruction's constant is not known: the method has the instruction once for each. */
static Value apply_by_switch(Expansion *x, const InstructionQuery *query, const Recipe *recipe)
{
    Importer *im = x->im;
    uint32_t last = x->signature->param_count - 1U;
    Block *from = build_end(im, IR_SWITCH, ARGS(build_narrow(im, x->args[last].ins, STORAGE_U8)), UINT8_MAX + 1)->block;
    Returns returns = {0};
    for (uint32_t constant = 0; constant <= UINT8_MAX; constant++) {
        build_begin(im, from->successors[constant] = build_new_block(im, false));
        im->builder->temporaries_in_use = 0;
        for (uint32_t i = 0; i < last; i++)
            x->args[i] = frame_load(im, i);
        flow_add_return(im, &returns, apply(x, query, recipe, (uint8_t)constant));
    }
    return flow_join(im, &returns, x->signature->result);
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
        if (!is_own_body || method_is_import(x->method))
            return false;
        build_throw(im, HELPER_THROW_KIND, ARGS(build_int(im, ERR_PLATFORM)));
        x->result = flow_join(im, &(Returns){0}, x->signature->result);
        return true;
    }
    const Ins *constant = strchr(query.operands, 'i') ? x->args[x->signature->param_count - 1].ins : NULL;
    bool is_unknown = constant && constant->op != IR_CONST;
    if ((is_unknown || recipe.kind == RECIPE_FUNCTION) && !is_own_body)
        return leave_to_its_own_body(x);
    if (recipe.kind == RECIPE_FUNCTION)
        x->result = lower_call(im, CALL_RUNTIME, build_pointer(im, recipe.function), x->signature, x->args, NULL);
    else if (recipe.kind == RECIPE_FENCE)
        build(im, IR_FENCE, IR_VOID, 0, NULL)->value = FENCE_FULL;
    else if (is_unknown)
        x->result = apply_by_switch(x, &query, &recipe);
    else if (recipe.kind != RECIPE_HINT)
        x->result = apply(x, &query, &recipe, constant ? (uint8_t)constant->value : recipe.constant);
    return true;
}

static const Intrinsic rows[] = {
    {ANY_PROCESSOR_CLASS, "get_IsSupported", is_supported, 0, 0},
    {ANY_PROCESSOR_CLASS, NULL, expand_instruction, 0, 0},
};

const IntrinsicTable processor_intrinsics = {rows, COUNT_OF(rows)};
