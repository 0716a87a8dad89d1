/* vm/jit/import/lower.c - takes calls, parameters and returns apart, as the calling convention has them.
 *
 * A struct in registers is loaded and stored part by part, and a small one on the stack word by word. So no instruction
 * takes a struct whole, and the optimizer can keep one out of memory even across a call. */
#include "vm/jit/import/lower.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"

enum { PIECEWISE_BYTES_MAX = 64 };

const CallLayout *lower_layout(Jit *jit, const Signature *signature, bool native)
{
    CallLayout *layout = arena_alloc(&jit->arena, call_layout_size(signature));
    arch_classify(signature, native, layout);
    return layout;
}

static Type *param_type(const Signature *signature, uint32_t index)
{
    return index < signature->has_this ? NULL : signature->params[index - signature->has_this];
}

static bool is_struct(const Type *type)
{
    return type && type->storage == STORAGE_STRUCT;
}

static uint32_t word_count(const Type *type)
{
    return (type->value_size + POINTER_SIZE - 1) / POINTER_SIZE;
}

static uint32_t operand_count(const ArgPlace *place, const Type *type)
{
    if (!is_struct(type) || place->by_address)
        return 1;
    if (place->is_split)
        return word_count(type);
    return place->part_count ? place->part_count : type->value_size <= PIECEWISE_BYTES_MAX ? word_count(type) : 1;
}

typedef struct {
    Call *call;
    Ins **operands;
    uint32_t count;
} Operands;

static void add_operand(Operands *list, Ins *ins, Reg reg, uint32_t stack_offset, uint32_t block_bytes)
{
    list->call->args[list->count - 1] = (struct CallArg){reg, stack_offset, block_bytes};
    list->operands[list->count++] = ins;
}

static Ins *load_part(Importer *im, Ins *address, struct ArgPart part)
{
    return memory_load_scalar(im, memory_at(address, part.offset, 0), part.storage);
}

/* A slot that is accessed by parts cannot be one vector register, so a vector's parts go through a copy. */
static Ins *copy_if_vector(Importer *im, Type *type, Ins *value)
{
    bool is_vector = im->jit->optimizing && is_struct(type) && memory_is_vector(type);
    return is_vector ? memory_load(im, memory_at(value, 0, 0), type).ins : value;
}

static void add_argument(Importer *im, Operands *list, const ArgPlace *place, Type *type, Ins *value)
{
    if (place->by_address) {
        Ins *copy = memory_new_temporary(im, type);
        memory_store(im, memory_at(copy, 0, 0), type, (Value){.kind = VALUE_STRUCT, .ins = value, .type = type});
        value = copy;
    }
    if (!is_struct(type) || place->by_address) {
        add_operand(list, value, place->part_count ? place->parts[0].reg : NO_REG, place->stack_offset, 0);
    } else if (place->part_count) {
        for (uint32_t i = 0; i < place->part_count; i++)
            add_operand(list, load_part(im, value, place->parts[i]), place->parts[i].reg, 0, 0);
        uint32_t in_registers = place->part_count * POINTER_SIZE;
        for (uint32_t offset = in_registers; place->is_split && offset < type->value_size; offset += POINTER_SIZE)
            add_operand(list, memory_load_scalar(im, memory_at(value, offset, 0), STORAGE_POINTER), NO_REG,
                        place->stack_offset + offset - in_registers, 0);
    } else if (memory_is_vector(type)) {
        Ins *whole = memory_load_scalar(im, memory_at(value, 0, 0), ir_type_storage(memory_vector_type(type)));
        add_operand(list, whole, NO_REG, place->stack_offset, 0);
    } else if (type->value_size <= PIECEWISE_BYTES_MAX) {
        for (uint32_t offset = 0; offset < type->value_size; offset += POINTER_SIZE) {
            Ins *word = memory_load_scalar(im, memory_at(value, offset, 0), storage_of_word(type->value_map, offset));
            add_operand(list, word, NO_REG, place->stack_offset + offset, 0);
        }
    } else {
        add_operand(list, value, NO_REG, place->stack_offset, word_count(type) * POINTER_SIZE);
    }
}

static Ins *own_result_buffer(Importer *im)
{
    Memory slot = memory_at(ir_slot_address(im->jit, im->builder->result_buffer, 0), 0, 0);
    Ins *buffer = memory_load_scalar(im, slot, STORAGE_POINTER);
    buffer->flags |= IR_NON_NULL;
    return buffer;
}

/* `tail.` is a request, which is dropped where the caller still has work to do, or has localloc memory that the callee
 * may read. */
static bool can_jump(Importer *im, CallKind kind, const Signature *signature)
{
    const Type *ours = im->signature->result, *theirs = signature->result;
    return im->prefix.tail && kind <= CALL_DISPATCH && !im->caller && !im->builder->block->handler &&
           !im->has_localloc &&
           (ours == theirs || (ours->storage == theirs->storage && ours->storage != STORAGE_STRUCT));
}

static Value receive_struct(Importer *im, Ins *call, const ArgPlace *place, Type *type)
{
    Ins *parts[COUNT_OF(place->parts)] = {call};
    if (place->part_count == 1)
        call->type = (uint8_t)ir_storage_type(place->parts[0].storage);
    for (uint32_t i = 0; place->part_count > 1 && i < place->part_count; i++) {
        parts[i] = build(im, IR_RESULT, ir_storage_type(place->parts[i].storage), 0, NULL);
        parts[i]->reg = place->parts[i].reg;
    }
    Ins *copy = memory_new_temporary(im, type);
    for (uint32_t i = 0; i < place->part_count; i++)
        memory_store_scalar(im, memory_at(copy, place->parts[i].offset, 0), place->parts[i].storage, parts[i]);
    return (Value){.kind = VALUE_STRUCT, .ins = copy, .type = type};
}

/* With `is_last`, the callee's result is the method's, and goes straight to its buffer if it has one. */
static Value make_call(Importer *im, CallKind kind, Ins *target, const Signature *signature, Value *args,
                       Method *method, bool is_last, Ins **made)
{
    Jit *jit = im->jit;
    bool native = kind > CALL_DISPATCH, jumps = can_jump(im, kind, signature);
    const CallLayout *layout = lower_layout(jit, signature, native);
    uint32_t most = 2;
    for (uint32_t i = 0; i < layout->arg_count; i++)
        most += operand_count(&layout->args[i], param_type(signature, i));
    if (most > UINT16_MAX)
        import_invalid(im, "a call has too many arguments");
    Operands list = {arena_alloc(&jit->arena, sizeof(Call) + most * sizeof(struct CallArg)),
                     ARENA_ARRAY(&jit->arena, Ins *, most), 1};
    *list.call = (Call){.kind = (uint8_t)kind,
                        .result_reg = layout->result.part_count == 1 ? layout->result.parts[0].reg : NO_REG,
                        .stack_bytes = layout->stack_bytes,
                        .method = method};
    list.operands[0] = target;
    jit->outgoing_bytes = MAX(jit->outgoing_bytes, layout->stack_bytes);

    for (uint32_t i = 0; i < layout->arg_count; i++) {
        Type *type = param_type(signature, i);
        Ins *value = native && type ? build_narrow(im, args[i].ins, type->storage) : args[i].ins;
        add_argument(im, &list, &layout->args[i], type, copy_if_vector(im, type, value));
    }
    Type *type = signature->result;
    Ins *buffer = NULL;
    if (layout->buffer_reg != NO_REG) {
        buffer = jumps || is_last ? own_result_buffer(im) : memory_new_temporary(im, type);
        add_operand(&list, buffer, layout->buffer_reg, 0, 0);
    }
    if (jumps) {
        build_end(im, IR_TAIL_CALL, list.count, list.operands, 0)->call = list.call;
        return flow_join(im, &(Returns){0}, type);
    }
    Ins *call = *made = build(im, IR_CALL, ir_storage_type(type->storage), list.count, list.operands);
    call->call = list.call;
    if (buffer)
        return (Value){.kind = VALUE_STRUCT, .ins = buffer, .type = type};
    if (is_struct(type))
        return receive_struct(im, call, &layout->result, type);
    if (type->storage == STORAGE_VOID)
        return (Value){0};
    return import_typed(native ? build_narrow(im, call, type->storage) : call, type);
}

Value lower_call(Importer *im, CallKind kind, Ins *target, const Signature *signature, Value *args, Method *method)
{
    Ins *call;
    return make_call(im, kind, target, signature, args, method, false, &call);
}

Ins *lower_hand_over(Importer *im, Ins *descriptor, Ins *address)
{
    Ins *call;
    Value argument = scalar(address);
    im->prefix.tail = false;
    Value result =
        make_call(im, CALL_MANAGED, descriptor, import_takeover_signature(im->signature), &argument, NULL, true, &call);
    if (im->builder->result_buffer)
        build_end(im, IR_RETURN, 0, NULL, 0);
    else
        lower_return(im, result);
    return call;
}

/* Stores of the PARAMs wait here until all of those stand at the top of the block. */
typedef VECTOR(struct Arrival {
    Ins *param;
    Slot *slot;
    uint32_t offset;
    Storage storage;
}) Arrivals;

static void arrive(Importer *im, Arrivals *arrivals, Slot *slot, struct ArgPart part, uint32_t offset,
                   uint32_t stack_offset)
{
    Ins *param = build(im, IR_PARAM, ir_storage_type(part.storage), 0, NULL);
    param->reg = part.reg;
    param->stack_offset = part.reg == NO_REG ? (int32_t)stack_offset : 0;
    VECTOR_PUSH(&im->jit->arena, *arrivals, (struct Arrival){param, slot, offset, part.storage});
}

static void receive_parameter(Importer *im, Arrivals *arrivals, const ArgPlace *place, Variable *variable)
{
    Type *type = variable->type;
    if (type->storage == STORAGE_VOID)
        import_invalid(im, "a parameter has the type void");
    Slot *slot = variable->slot = memory_new_slot(im, type);
    if (!is_struct(type)) {
        struct ArgPart whole = {.reg = place->part_count ? place->parts[0].reg : NO_REG, .storage = type->storage};
        arrive(im, arrivals, slot, whole, 0, place->stack_offset);
    } else if (place->part_count) {
        for (uint32_t i = 0; i < place->part_count; i++)
            arrive(im, arrivals, slot, place->parts[i], place->parts[i].offset, 0);
    } else if (type->value_size <= PIECEWISE_BYTES_MAX && !memory_is_vector(type)) {
        for (uint32_t offset = 0; offset < type->value_size; offset += POINTER_SIZE) {
            struct ArgPart word = {.reg = NO_REG, .storage = (uint8_t)storage_of_word(type->value_map, offset)};
            arrive(im, arrivals, slot, word, offset, place->stack_offset + offset);
        }
    } else {
        slot->incoming = true;
        slot->offset = (int32_t)place->stack_offset;
    }
}

void lower_parameters(Importer *im, const Signature *signature, Variable *variables)
{
    const CallLayout *layout = im->jit->layout = lower_layout(im->jit, signature, false);
    Arrivals arrivals = {0};
    for (uint32_t i = 0; i < layout->arg_count; i++)
        receive_parameter(im, &arrivals, &layout->args[i], &variables[i]);
    if (layout->buffer_reg != NO_REG) {
        im->builder->result_buffer = memory_new_scalar_slot(im, IR_WORD)->slot;
        struct ArgPart address = {.reg = layout->buffer_reg, .storage = STORAGE_POINTER};
        arrive(im, &arrivals, im->builder->result_buffer, address, 0, 0);
    }
    for (const struct Arrival *arrival = arrivals.items; arrivals.count--; arrival++)
        memory_store_scalar(im, memory_at(ir_slot_address(im->jit, arrival->slot, 0), arrival->offset, 0),
                            arrival->storage, arrival->param);
    for (uint32_t i = 0; i < layout->arg_count; i++)
        variables[i].slot = copy_if_vector(im, variables[i].type, ir_slot_address(im->jit, variables[i].slot, 0))->slot;
}

void lower_return(Importer *im, Value value)
{
    const ArgPlace *place = &im->jit->layout->result;
    Ins *parts[COUNT_OF(place->parts)] = {value.ins};
    if (im->builder->result_buffer)
        memory_store(im, memory_at(own_result_buffer(im), 0, 0), value.type, value);
    else if (value.kind == VALUE_STRUCT)
        value.ins = copy_if_vector(im, value.type, value.ins);
    for (uint32_t i = 0; value.kind == VALUE_STRUCT && i < place->part_count; i++)
        parts[i] = load_part(im, value.ins, place->parts[i]);
    build_end(im, IR_RETURN, place->part_count, parts, 0);
}
