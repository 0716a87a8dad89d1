/* vm/runtime/call.c - calls that cross between C and managed code, and calls that must first find their callee. */
#include "vm/runtime/call.h"
#include "vm/base/keep.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/frame.h"
#include "vm/runtime/hooks.h"

__thread Entry *current_entry;
KEPT _Atomic uint32_t delegate_method_ptr_aux_offset;

#define CLASSIFY(layout, signature, native)                             \
    CallLayout *layout = __builtin_alloca(call_layout_size(signature)); \
    arch_classify(signature, native, layout)

static uint32_t argument_bytes(const Signature *signature, uint32_t index)
{
    return index < signature->has_this ? POINTER_SIZE : signature->params[index - signature->has_this]->value_size;
}

/* A scalar or a part of a struct, as a register holds it. */
static uint64_t widen(const void *value, uint32_t size_bytes, uint8_t storage)
{
    uint64_t bits = 0;
    if (LIKELY(size_bytes >= sizeof bits))
        memcpy(&bits, value, sizeof bits);
    else
        memcpy(&bits, value, size_bytes);
    return storage == STORAGE_I8 ? (uint64_t)(int8_t)bits : storage == STORAGE_I16 ? (uint64_t)(int16_t)bits : bits;
}

static bool takes_pair(const struct ArgPart *part)
{
    return POINTER_SIZE == 4 && part->storage == STORAGE_I64;
}

/* Where Registers has the high half of a part that is a vector; otherwise 0. */
static uint32_t high_half(const struct ArgPart *part)
{
    return VECTOR_ARGUMENT_REGS && part->storage == STORAGE_VECTOR ? REG_COUNT + part->reg - INTEGER_REG_COUNT : 0;
}

static void scatter(Registers *registers, const ArgPlace *place, const void *value, uint32_t size_bytes)
{
    for (const struct ArgPart *part = place->parts; part < place->parts + place->part_count; part++) {
        uint64_t bits = widen((const uint8_t *)value + part->offset, size_bytes - part->offset, part->storage);
        registers->values[part->reg] = bits;
        if (takes_pair(part))
            registers->values[part->reg + 1] = bits >> 32;
        if (high_half(part))
            memcpy(&registers->values[high_half(part)], (const uint8_t *)value + part->offset + sizeof bits,
                   sizeof bits);
    }
}

/* A part may be narrower than what is written for it, so the parts go in order. */
static void gather(const Registers *registers, const ArgPlace *place, void *value, uint32_t size_bytes)
{
    for (const struct ArgPart *part = place->parts; part < place->parts + place->part_count; part++) {
        uint64_t bits = registers->values[part->reg];
        if (takes_pair(part))
            bits = (uint32_t)bits | registers->values[part->reg + 1] << 32;
        memcpy((uint8_t *)value + part->offset, &bits, MIN(size_bytes - part->offset, sizeof bits));
        if (high_half(part))
            memcpy((uint8_t *)value + part->offset + sizeof bits, &registers->values[high_half(part)], sizeof bits);
    }
}

/* ---- Simple signatures. Most calls have a few scalars, each in the next register of its class in both the managed
 * and the native convention, and are made without classifying. ---- */

enum { MAX_SIMPLE_ARGUMENTS = POINTER_SIZE == 8 ? 6 : 4 };

/* On a 32-bit target, the conventions differ in how they pair and pack registers. */
static bool is_simple_type(const Type *type)
{
    return type->storage != STORAGE_STRUCT &&
           (POINTER_SIZE == 8 || (type->storage != STORAGE_I64 && type->storage != STORAGE_F32));
}

static bool is_simple(const Signature *signature)
{
    bool simple = signature->param_count + signature->has_this <= MAX_SIMPLE_ARGUMENTS;
    for (uint32_t i = 0; simple && i < signature->param_count; i++)
        simple = is_simple_type(signature->params[i]);
    return simple && is_simple_type(signature->result);
}

static bool is_float(const Type *type)
{
    return type->storage == STORAGE_F32 || type->storage == STORAGE_F64;
}

/* As `widen`, of a scalar in a register whose other bits are undefined. */
static uint64_t widen_register(uint64_t bits, const Type *type)
{
    uint32_t unused_bits = (64 - 8 * type->value_size) % 64;
    bool is_signed = type->storage == STORAGE_I8 || type->storage == STORAGE_I16;
    bits <<= unused_bits;
    return is_signed ? (uint64_t)((int64_t)bits >> unused_bits) : bits >> unused_bits;
}

/* ---- From C ---- */

/* The results replace the arguments in `registers`. */
static bool enter(Method *method, Registers *registers, const uint8_t *stack_args, uint32_t stack_bytes, bool is_root)
{
    registers->values[FIRST_SCRATCH] = (uintptr_t)method;
    Thread *thread = current_thread;
    Entry entry = {.previous = current_entry, .is_root = is_root};
    thread_check_safepoint();
    DEBUG_ASSERT(!thread->pending);
    current_entry = &entry;
    arch_enter(registers, method->code, stack_args, stack_bytes, &entry.exit, thread);
    current_entry = entry.previous;
    return !thread->pending;
}

static bool call(Method *method, const Signature *signature, void *const *args, void *result, bool is_root)
{
    CLASSIFY(layout, signature, false);
    Registers registers;
    uint8_t *stack_args = __builtin_alloca(layout->stack_bytes);
    for (uint32_t i = 0; i < layout->arg_count; i++) {
        const ArgPlace *place = &layout->args[i];
        uint32_t size_bytes = argument_bytes(signature, i);
        if (place->part_count)
            scatter(&registers, place, args[i], size_bytes);
        else if (size_bytes >= POINTER_SIZE)
            memcpy(stack_args + place->stack_offset, args[i], size_bytes);
        else
            *(uintptr_t *)(stack_args + place->stack_offset) =
                widen(args[i], size_bytes, signature->params[i - signature->has_this]->storage);
    }
    if (layout->buffer_reg != NO_REG)
        registers.values[layout->buffer_reg] =
            (uintptr_t)(result ? result : __builtin_alloca(signature->result->value_size));
    if (!enter(method, &registers, stack_args, layout->stack_bytes, is_root))
        return false;
    if (result)
        gather(&registers, &layout->result, result, signature->result->value_size);
    return true;
}

static const Signature *signature_or_throw(Method *method)
{
    Error err;
    const Signature *signature = method_signature(method, &err);
    if (!signature)
        throw_error(&err);
    return signature;
}

bool call_managed(Method *method, void *const *args, void *result)
{
    const Signature *signature = signature_or_throw(method);
    return signature && call(method, signature, args, result, false);
}

static bool call_simple_words(Method *method, const Signature *signature, uintptr_t *result, const uintptr_t *words,
                              bool is_root)
{
    Registers registers;
    uint32_t count = 0;
    if (signature->has_this)
        registers.values[arch_argument_reg(false, count++)] = words[0];
    for (uint32_t i = 0; i < signature->param_count; i++, count++)
        registers.values[arch_argument_reg(false, count)] = widen_register(words[count], signature->params[i]);
    if (!enter(method, &registers, NULL, 0, is_root))
        return false;
    /* The word gets the result's own bytes, and zeros above them. */
    uint32_t size_bytes = signature->result->storage == STORAGE_VOID ? 0 : signature->result->value_size;
    uintptr_t mask = size_bytes < POINTER_SIZE ? ((uintptr_t)1 << 8 * size_bytes) - 1 : UINTPTR_MAX;
    if (result)
        *result = (uintptr_t)registers.values[arch_result_reg(false)] & mask;
    return true;
}

static bool call_with_words(Method *method, uintptr_t *result, const uintptr_t *words, bool is_root)
{
    const Signature *signature = signature_or_throw(method);
    if (!signature)
        return false;
    if (LIKELY(is_simple(signature)))
        return call_simple_words(method, signature, result, words, is_root);
    uint32_t count = signature->param_count + signature->has_this;
    void **args = __builtin_alloca(count * sizeof *args);
    for (uint32_t i = 0; i < count; i++)
        args[i] = (void *)&words[i];
    uintptr_t word = 0;
    if (!call(method, signature, args, &word, is_root))
        return false;
    if (result)
        *result = word;
    return true;
}

bool call_words(Method *method, uintptr_t *result, const uintptr_t *args)
{
    return call_with_words(method, result, args, false);
}

void abort_with_pending(void)
{
    exception_report_unhandled(exception_take());
    runtime_abort();
}

uintptr_t call_root(Method *method, const uintptr_t *args)
{
    uintptr_t result;
    if (!call_with_words(method, &result, args, true))
        abort_with_pending();
    return result;
}

/* ---- From native code ---- */

/* The arguments and the result are already where the other side wants them. Only C's narrow integers need widening. */
static void run_simple_callback(Method *method, const Signature *signature, Registers *registers)
{
    for (uint32_t i = 0, integers = 0; i < signature->param_count; i++) {
        const Type *type = signature->params[i];
        if (is_float(type))
            continue;
        if (type->value_size < POINTER_SIZE) {
            uint64_t *value = &registers->values[arch_argument_reg(false, integers)];
            *value = widen_register(*value, type);
        }
        integers++;
    }
    if (!enter(method, registers, NULL, 0, true))
        abort_with_pending();
}

/* Out of line, so that its large frame is not set up for a simple signature. */
static __attribute__((noinline)) void run_callback(Method *method, const Signature *signature, Registers *registers,
                                                   uint8_t *stack_args)
{
    typedef uint64_t Parts[COUNT_OF(((ArgPlace *)NULL)->parts)][VECTOR_BYTES / sizeof(uint64_t)];
    CLASSIFY(layout, signature, true);
    void **args = __builtin_alloca(layout->arg_count * sizeof *args);
    Parts *gathered = __builtin_alloca(layout->arg_count * sizeof *gathered), result_parts;
    for (uint32_t i = 0; i < layout->arg_count; i++) {
        const ArgPlace *place = &layout->args[i];
        args[i] = place->part_count ? (void *)gathered[i] : stack_args + place->stack_offset;
        uint32_t size_bytes = argument_bytes(signature, i), in_registers = place->part_count * POINTER_SIZE;
        if (place->is_split)
            args[i] = __builtin_alloca(size_bytes);
        gather(registers, place, args[i], size_bytes);
        if (place->is_split)
            memcpy((uint8_t *)args[i] + in_registers, stack_args + place->stack_offset, size_bytes - in_registers);
        if (place->by_address)
            args[i] = *(void **)args[i];
    }
    void *result =
        layout->buffer_reg == NO_REG ? result_parts : (void *)(uintptr_t)registers->values[layout->buffer_reg];
    if (!call(method, signature, args, result, true))
        abort_with_pending();
    registers->values[arch_result_reg(false)] = (uintptr_t)result;
    scatter(registers, &layout->result, result, signature->result->value_size);
}

void call_from_native(Method *method, Registers *registers, uint8_t *stack_args)
{
    Thread *thread = current_thread ? current_thread : thread_attach();
    bool was_native = thread->mode == MODE_NATIVE;
    if (was_native)
        thread_enter_managed();
    const Signature *signature = atomic_load_explicit(&method->signature, memory_order_acquire);
    if (UNLIKELY(!signature) && !(signature = signature_or_throw(method)))
        abort_with_pending();
    if (LIKELY(!signature->has_this && is_simple(signature)))
        run_simple_callback(method, signature, registers);
    else
        run_callback(method, signature, registers, stack_args);
    if (was_native)
        thread_enter_native();
}

/* ---- Finding a callee ---- */

static Method *find_by_dispatch(Method *declaration, Object *const *receiver)
{
    Error err;
    Method *target = method_dispatch_and_cache(object_type(*receiver), declaration, &err);
    if (target || err.kind == ERR_PENDING)
        return target;
    /* The object may implement the interface dynamically. If not, this throws. */
    return helper_virtual_function(*receiver, declaration);
}

Method *call_find_target(Transition *transition, Method *callee, bool dispatch)
{
    KEEP_ERRNO;
    Object *const *receiver = (Object **)&transition->regs[arch_argument_reg(false, 0)];
    if (callee->kind == METHOD_SLOT)
        return type_fill_slot(object_type(*receiver), callee->slot);

    /* The collector cannot see the arguments until their signature is known. That runs no managed code: the caller has
     * loaded the signature that it named, and binding an override to it has resolved the override's. */
    Error err;
    const Signature *signature = method_signature(callee, &err);
    if (!signature) {
        throw_error(&err);
        return NULL;
    }
    transition->this_storage =
        !dispatch && callee->owner && type_is_value_type(callee->owner) ? STORAGE_BYREF : STORAGE_REF;
    transition->signature = signature;
    if (dispatch)
        return find_by_dispatch(callee, receiver);
    if (runtime_hook_ensure_code(callee, &err))
        return callee;
    throw_error(&err);
    return NULL;
}
