/* vm/interop/stubs.c - the IL around a native call, and around a callback.
 *
 * The IL pins, passes and sequences. Whatever must be converted goes through run_step, into the marshalers. */
#include <errno.h>
#include <stdlib.h>

#include "vm/base/arena.h"
#include "vm/interop/plan.h"
#include "vm/runtime/exception.h"

static Type *type_of_letter(char letter)
{
    switch (letter) {
    case 'v': return type_primitive(ELEMENT_TYPE_VOID);
    case 'i': return type_primitive(ELEMENT_TYPE_I4);
    case 'p': return word_type();
    case '&': return type_byref_to(type_primitive(ELEMENT_TYPE_U1));
    case 'o': return type_primitive(ELEMENT_TYPE_OBJECT);
    default: UNREACHABLE();
    }
}

void stub_call_runtime(IlBuilder *il, const void *function, const char *letters)
{
    uint32_t count = (uint32_t)strlen(letters);
    Type *types[count];
    for (uint32_t i = 0; i < count; i++)
        types[i] = type_of_letter(letters[i]);
    il_pointer(il, function);
    il_indirect(il, CIL_CALL_RUNTIME, signature_make(CALLCONV_DEFAULT, type_of_letter(*letters), types + 1, count - 1));
}

/* ---- What stubs call ---- */

typedef enum { STEP_PREPARE, STEP_TO_NATIVE, STEP_TO_MANAGED, STEP_RELEASE, STEP_CLEAN_MANAGED } StepKind;
enum { STEP_KIND_MASK = 0xF, STEP_ROOM_ONLY = 0x10, STEP_IN_PLACE = 0x20 };

static void run_step(const Marshaler *marshaler, int32_t step, void *managed, uint8_t *native, intptr_t *state,
                     Object **cleanups)
{
    if (!native)
        return; /* a callback's null pointer: there is nothing to read or write */
    if (!managed) {
        throw_new("System", "NullReferenceException", NULL);
        return;
    }
    /* A conversion may run managed code that makes native calls of its own. */
    int32_t last_error = current_thread->last_pinvoke_error;
    MarshalSite site = {managed, native, cleanups, state, step & STEP_ROOM_ONLY, step & STEP_IN_PLACE};
    switch ((StepKind)(step & STEP_KIND_MASK)) {
    case STEP_PREPARE: marshal_prepare(marshaler, site); break;
    case STEP_TO_NATIVE: marshal_to_native(marshaler, site); break;
    case STEP_TO_MANAGED: marshal_to_managed(marshaler, site); break;
    case STEP_RELEASE: marshal_release(marshaler, site); break;
    case STEP_CLEAN_MANAGED: custom_marshaler_clean_managed(marshaler, site); break;
    }
    current_thread->last_pinvoke_error = last_error;
}

enum { UTF8_BUFFER_BYTES = 256 };

static char *string_as_utf8(const String *string, char buffer[UTF8_BUFFER_BYTES])
{
    if (!string)
        return NULL;
    size_t size_bytes = (size_t)string->length * MAX_UTF8_BYTES + 1;
    char *bytes = size_bytes <= UTF8_BUFFER_BYTES ? buffer : malloc(size_bytes);
    if (bytes)
        utf8_from_utf16(bytes, string->chars, string->length);
    else
        throw_out_of_memory();
    return bytes;
}

/* A snapshot can name this, and not the C library's own. */
static void free_utf8(char *bytes)
{
    free(bytes);
}

static int *errno_address(void)
{
    return &errno;
}

static void set_last_error(int32_t error)
{
    current_thread->last_pinvoke_error = error;
}

static Object *callback_target(Handle handle)
{
    if (!*handle)
        throw_kind(ERR_INVALID_OPERATION, "A callback was made on a garbage collected delegate. Keep a delegate "
                                          "alive for as long as native code may call it.");
    return *handle;
}

/* ---- What the two directions share ---- */

/* An argument or a local; or, if `indirect`, what one points to. */
typedef struct {
    bool is_arg, indirect;
    uint32_t index;
} Variable;

/* The variables of one argument or result. */
typedef struct {
    const Crossing *crossing;
    Variable managed, native;
    uint32_t state, pin;
} Slot;

typedef struct {
    IlBuilder *il;
    Arena arena;
    Slot *params, *result; /* the result follows the parameters, unless it is void and NULL */
    uint32_t param_count, slot_count;
    bool has_cleanups;
    uint32_t cleanups;
} Stub;

static Stub stub_begin(IlBuilder *il, const Plan *plan)
{
    Stub stub = {il, .param_count = plan->signature->param_count};
    stub.slot_count = stub.param_count + (plan->result.type->storage != STORAGE_VOID);
    stub.params = ARENA_ARRAY(&stub.arena, Slot, stub.slot_count);
    stub.result = stub.slot_count > stub.param_count ? &stub.params[stub.param_count] : NULL;
    for (uint32_t i = 0; i < stub.slot_count; i++)
        stub.params[i].crossing = i < stub.param_count ? &plan->params[i] : &plan->result;
    return stub;
}

static Variable new_local(Stub *stub, Type *type)
{
    return (Variable){.index = il_local(stub->il, type, false)};
}

/* The variable itself, even if it is indirect. */
static void load(Stub *stub, Variable variable)
{
    il_variable(stub->il, variable.is_arg ? CIL_LDARG : CIL_LDLOC, variable.index);
}

static void store(Stub *stub, Variable local)
{
    il_variable(stub->il, CIL_STLOC, local.index);
}

static void load_address(Stub *stub, Variable variable)
{
    if (variable.indirect)
        load(stub, variable);
    else
        il_variable(stub->il, variable.is_arg ? CIL_LDARGA : CIL_LDLOCA, variable.index);
}

/* For a variable that is not in the heap. */
static void load_pointer(Stub *stub, Variable variable)
{
    load_address(stub, variable);
    il_op(stub->il, CIL_CONV_U);
}

static void load_null_pointer(Stub *stub)
{
    il_int(stub->il, 0);
    il_op(stub->il, CIL_CONV_U);
}

static void load_as_boolean(Stub *stub, Variable variable)
{
    load(stub, variable);
    il_int(stub->il, 0);
    il_op(stub->il, CIL_CGT_UN);
}

static void emit_step(Stub *stub, const Slot *slot, int32_t step)
{
    il_pointer(stub->il, slot->crossing->marshaler);
    il_int(stub->il, step);
    load_address(stub, slot->managed);
    load_pointer(stub, slot->native);
    load_pointer(stub, (Variable){.index = slot->state});
    if (stub->has_cleanups)
        load_pointer(stub, (Variable){.index = stub->cleanups});
    else
        load_null_pointer(stub);
    stub_call_runtime(stub->il, run_step, "vpi&ppp");
}

/* Makes the state of an array that native code supplies its length. */
static void emit_array_length(Stub *stub, const Slot *slot, bool in_callback)
{
    const Crossing *crossing = slot->crossing;
    if (crossing->marshaler->conversion != &convert_array)
        return;
    il_int(stub->il, crossing->length_constant);
    il_op(stub->il, CIL_CONV_I);
    if (crossing->length_param >= 0) {
        const Slot *length = &stub->params[crossing->length_param];
        Variable variable = in_callback ? length->native : length->managed;
        load(stub, variable);
        if (variable.indirect)
            il_type(stub->il, CIL_LDOBJ, length->crossing->type);
        il_op(stub->il, CIL_CONV_OVF_I);
        il_op(stub->il, CIL_ADD_OVF);
    }
    il_variable(stub->il, CIL_STLOC, slot->state);
}

/* ---- Calls out ---- */

static uint32_t contents_offset(const Type *type)
{
    if (type_is_array(type))
        return type->shape.base_size - POINTER_SIZE;
    return type->element_type == ELEMENT_TYPE_STRING ? offsetof(String, chars) : sizeof(Object);
}

static void emit_pin(Stub *stub, Slot *slot)
{
    IlBuilder *il = stub->il;
    bool is_object = slot->crossing->passing == PASS_PINNED_OBJECT;
    IlLabel done = il_label(il);
    slot->pin = il_local(il, type_of_letter('&'), true);
    slot->native = new_local(stub, word_type());
    if (is_object) {
        load(stub, slot->managed);
        il_branch(il, CIL_BRFALSE, done);
    }
    load(stub, slot->managed);
    if (is_object)
        il_field(il, CIL_LDFLDA, CORELIB_FIELD("System.Runtime.CompilerServices", "RawData", "Data"));
    il_variable(il, CIL_STLOC, slot->pin);
    il_variable(il, CIL_LDLOC, slot->pin);
    il_op(il, CIL_CONV_U);
    if (is_object) {
        il_int(il, (int32_t)(contents_offset(slot->crossing->type) - sizeof(Object)));
        il_op(il, CIL_ADD);
    }
    store(stub, slot->native);
    il_bind(il, done);
}

/* The state says whether the reference was added. */
static void emit_handle_add_reference(Stub *stub, Slot *slot)
{
    slot->state = new_local(stub, type_primitive(ELEMENT_TYPE_BOOLEAN)).index;
    load(stub, slot->managed);
    il_variable(stub->il, CIL_LDLOCA, slot->state);
    il_method(stub->il, CIL_CALL, STUB_HELPER("StubHelpers", "SafeHandleAddRef", 2));
    store(stub, slot->native = new_local(stub, word_type()));
}

static void emit_handle_release(Stub *stub, const Slot *slot)
{
    IlLabel done = il_label(stub->il);
    il_variable(stub->il, CIL_LDLOC, slot->state);
    il_branch(stub->il, CIL_BRFALSE, done);
    load(stub, slot->managed);
    il_method(stub->il, CIL_CALL, STUB_HELPER("StubHelpers", "SafeHandleRelease", 1));
    il_bind(stub->il, done);
}

/* The state is the buffer in the frame. */
static void emit_utf8(Stub *stub, Slot *slot)
{
    slot->state = new_local(stub, word_type()).index;
    il_int(stub->il, UTF8_BUFFER_BYTES);
    il_op(stub->il, CIL_LOCALLOC);
    il_variable(stub->il, CIL_STLOC, slot->state);
    load(stub, slot->managed);
    il_variable(stub->il, CIL_LDLOC, slot->state);
    stub_call_runtime(stub->il, string_as_utf8, "pop");
    store(stub, slot->native = new_local(stub, word_type()));
}

static void emit_utf8_release(Stub *stub, const Slot *slot)
{
    IlLabel done = il_label(stub->il);
    load(stub, slot->native);
    il_variable(stub->il, CIL_LDLOC, slot->state);
    il_branch(stub->il, CIL_BEQ, done);
    load(stub, slot->native);
    stub_call_runtime(stub->il, free_utf8, "vp");
    il_bind(stub->il, done);
}

static bool is_pinned(const Slot *slot)
{
    return slot->crossing->passing == PASS_PINNED_BYREF || slot->crossing->passing == PASS_PINNED_OBJECT;
}

static void emit_before_call(Stub *stub, Slot *slot)
{
    const Crossing *crossing = slot->crossing;
    if (is_pinned(slot))
        emit_pin(stub, slot);
    else if (crossing->passing == PASS_SAFE_HANDLE)
        emit_handle_add_reference(stub, slot);
    else if (crossing->passing == PASS_UTF8)
        emit_utf8(stub, slot);
    else if (crossing->passing != PASS_CONVERTED)
        return;
    else if (crossing->in)
        emit_step(stub, slot, STEP_TO_NATIVE);
    else if (!crossing->byref && slot != stub->result)
        emit_step(stub, slot, STEP_TO_NATIVE | STEP_ROOM_ONLY);
    else if (crossing->marshaler->conversion->prepare)
        emit_step(stub, slot, STEP_PREPARE);
}

static void emit_native_argument(Stub *stub, const Slot *slot)
{
    const Crossing *crossing = slot->crossing;
    if (crossing->passing == PASS_BOOLEAN)
        load_as_boolean(stub, slot->managed);
    else if (crossing->passing == PASS_CONVERTED && crossing->byref)
        load_pointer(stub, slot->native);
    else
        load(stub, slot->native);
}

/* Returns the local that holds the HRESULT, if the plan has one. */
static Variable emit_native_call(Stub *stub, const Plan *plan, uint32_t function)
{
    IlBuilder *il = stub->il;
    Variable error = {0}, status = {0};
    if (plan->sets_last_error) {
        error = new_local(stub, word_type());
        stub_call_runtime(il, errno_address, "p");
        store(stub, error);
        load(stub, error);
        il_int(il, 0);
        il_op(il, CIL_STIND_I4);
    }
    for (uint32_t i = 0; i < stub->param_count; i++)
        emit_native_argument(stub, &stub->params[i]);
    if (plan->returns_hresult && stub->result)
        load_pointer(stub, stub->result->native);
    il_variable(il, CIL_LDLOC, function);
    il_indirect(il, CIL_CALL_NATIVE, plan_native_signature(plan));

    if (plan->returns_hresult)
        store(stub, status = new_local(stub, type_of_letter('i')));
    else if (stub->result)
        store(stub, stub->result->native);
    if (plan->sets_last_error) {
        load(stub, error);
        il_op(il, CIL_LDIND_I4);
        stub_call_runtime(il, set_last_error, "vi");
    }
    return status;
}

static void emit_after_call(Stub *stub, const Slot *slot)
{
    const Crossing *crossing = slot->crossing;
    if (is_pinned(slot)) {
        /* Inlined, the pin would otherwise last as long as the caller's frame. */
        load_null_pointer(stub);
        il_variable(stub->il, CIL_STLOC, slot->pin);
    } else if (crossing->passing == PASS_CONVERTED && crossing->out) {
        bool replaced = crossing->byref || slot == stub->result;
        if (replaced)
            emit_array_length(stub, slot, false);
        if (replaced && crossing->in && crossing->marshaler->conversion == &convert_custom)
            emit_step(stub, slot, STEP_CLEAN_MANAGED);
        emit_step(stub, slot, STEP_TO_MANAGED | (replaced ? 0 : STEP_IN_PLACE));
    }
}

static bool is_converted_handle(const Slot *slot)
{
    return slot->crossing->passing == PASS_CONVERTED && marshaler_is_handle(slot->crossing->marshaler);
}

/* Handles get their owners before anything can throw, so that none is lost. */
static void emit_results(Stub *stub, const Plan *plan, Variable status)
{
    for (const Slot *slot = stub->params; slot < stub->params + stub->slot_count; slot++) {
        if (is_converted_handle(slot))
            emit_after_call(stub, slot);
    }
    if (plan->returns_hresult) {
        load(stub, status);
        il_method(stub->il, CIL_CALL, CORELIB_METHOD(INTEROP_NAMESPACE, "Marshal", "ThrowExceptionForHR", 1));
    }
    for (const Slot *slot = stub->params; slot < stub->params + stub->slot_count; slot++) {
        if (!is_converted_handle(slot))
            emit_after_call(stub, slot);
    }
}

static bool needs_release(const Slot *slot)
{
    return slot->crossing->passing == PASS_CONVERTED && slot->crossing->marshaler->needs_release;
}

/* Returns whether anything must be undone after the call. */
static bool assign_call_out_variables(Stub *stub, uint32_t first_arg)
{
    bool releases = false;
    for (Slot *slot = stub->params; slot < stub->params + stub->slot_count; slot++) {
        const Crossing *crossing = slot->crossing;
        bool converted = crossing->passing == PASS_CONVERTED;
        if (slot == stub->result) {
            slot->native = new_local(stub, crossing->native_type);
            slot->managed = converted ? new_local(stub, crossing->type) : slot->native;
        } else {
            slot->managed = (Variable){true, crossing->byref, first_arg + (uint32_t)(slot - stub->params)};
            slot->native = converted ? new_local(stub, crossing->native_type) : slot->managed;
        }
        if (converted) {
            slot->state = new_local(stub, word_type()).index;
            stub->has_cleanups |= crossing->marshaler->needs_cleanups;
        }
        releases |= needs_release(slot) || crossing->passing == PASS_SAFE_HANDLE || crossing->passing == PASS_UTF8;
    }
    if (stub->has_cleanups)
        stub->cleanups = new_local(stub, CORELIB_TYPE("System.StubHelpers", "CleanupWorkListElement")).index;
    return releases || stub->has_cleanups;
}

static void emit_finally(Stub *stub, IlLabel try_start)
{
    IlBuilder *il = stub->il;
    IlLabel handler = il_label(il), end = il_label(il);
    il_branch(il, CIL_LEAVE, end);
    il_bind(il, handler);
    if (stub->has_cleanups) {
        il_variable(il, CIL_LDLOCA, stub->cleanups);
        il_method(il, CIL_CALL, STUB_HELPER("StubHelpers", "DestroyCleanupList", 1));
    }
    for (uint32_t i = 0; i < stub->slot_count; i++) {
        if (stub->params[i].crossing->passing == PASS_SAFE_HANDLE)
            emit_handle_release(stub, &stub->params[i]);
        else if (stub->params[i].crossing->passing == PASS_UTF8)
            emit_utf8_release(stub, &stub->params[i]);
        else if (needs_release(&stub->params[i]))
            emit_step(stub, &stub->params[i], STEP_RELEASE);
    }
    il_op(il, CIL_ENDFINALLY);
    il_bind(il, end);
    il_clause(il, CLAUSE_FINALLY, try_start, handler, end, NULL);
}

void stub_call_out(IlBuilder *il, const Plan *plan, uint32_t first_arg, uint32_t function)
{
    Stub stub = stub_begin(il, plan);
    bool protected = assign_call_out_variables(&stub, first_arg);
    IlLabel try_start = il_label(il);
    il_bind(il, try_start);
    for (uint32_t i = 0; i < stub.slot_count; i++)
        emit_before_call(&stub, &stub.params[i]);
    emit_results(&stub, plan, emit_native_call(&stub, plan, function));
    if (protected)
        emit_finally(&stub, try_start);

    if (plan->result.passing == PASS_BOOLEAN)
        load_as_boolean(&stub, stub.result->native);
    else if (stub.result)
        load(&stub, stub.result->managed);
    il_op(il, CIL_RET);
    arena_free(&stub.arena);
}

/* ---- Callbacks. Native code keeps what it passes, and owns what it is given. ---- */

static bool is_converted_inwards(const Slot *slot)
{
    Passing passing = slot->crossing->passing;
    return passing == PASS_CONVERTED || passing == PASS_PINNED_OBJECT || passing == PASS_UTF8;
}

static void assign_call_in_variables(Stub *stub)
{
    for (Slot *slot = stub->params; slot < stub->params + stub->slot_count; slot++) {
        const Crossing *crossing = slot->crossing;
        bool converted = is_converted_inwards(slot);
        if (slot == stub->result) {
            slot->managed = new_local(stub, crossing->type);
            slot->native = converted ? new_local(stub, crossing->native_type) : slot->managed;
        } else {
            slot->native = (Variable){true, crossing->byref, (uint32_t)(slot - stub->params)};
            slot->managed = converted ? new_local(stub, crossing->type) : slot->native;
        }
        if (converted)
            slot->state = new_local(stub, word_type()).index;
    }
}

static void emit_managed_argument(Stub *stub, const Slot *slot)
{
    if (slot->crossing->passing == PASS_BOOLEAN)
        load_as_boolean(stub, slot->native);
    else if (slot->crossing->byref)
        load_address(stub, slot->managed);
    else
        load(stub, slot->managed);
}

static void emit_before_callback(Stub *stub, const Slot *slot)
{
    const Crossing *crossing = slot->crossing;
    if (is_converted_inwards(slot) && (crossing->in || !crossing->byref)) {
        emit_array_length(stub, slot, true);
        emit_step(stub, slot, STEP_TO_MANAGED | (crossing->in ? 0 : STEP_ROOM_ONLY));
    }
}

static void emit_after_callback(Stub *stub, const Slot *slot)
{
    const Crossing *crossing = slot->crossing;
    if (!is_converted_inwards(slot))
        return;
    if (!crossing->out)
        return;
    const Conversion *conversion = crossing->marshaler->conversion;
    int32_t in_place = crossing->byref || slot == stub->result ? 0 : STEP_IN_PLACE;
    /* What is about to be overwritten is freed: the whole value, or in place what its elements or fields own. */
    bool overwrites = !in_place || conversion == &convert_array || conversion == &convert_class_pointer;
    if (crossing->in && overwrites && crossing->marshaler->needs_release)
        emit_step(stub, slot, STEP_RELEASE | in_place);
    emit_step(stub, slot, STEP_TO_NATIVE | in_place);
}

void stub_call_in(IlBuilder *il, const Plan *plan, Method *invoke)
{
    Stub stub = stub_begin(il, plan);
    assign_call_in_variables(&stub);
    Variable delegate = new_local(&stub, invoke->owner);
    il_variable(il, CIL_LDARG, stub.param_count);
    stub_call_runtime(il, callback_target, "op");
    store(&stub, delegate);

    for (uint32_t i = 0; i < stub.param_count; i++)
        emit_before_callback(&stub, &stub.params[i]);
    load(&stub, delegate);
    for (uint32_t i = 0; i < stub.param_count; i++)
        emit_managed_argument(&stub, &stub.params[i]);
    il_method(il, CIL_CALLVIRT, invoke);
    if (stub.result)
        store(&stub, stub.result->managed);
    for (uint32_t i = 0; i < stub.slot_count; i++)
        emit_after_callback(&stub, &stub.params[i]);
    /* Custom marshalers clean up only after the result has been converted, since one object may be both an argument and
     * the result. */
    for (const Slot *slot = stub.params; slot < stub.params + stub.slot_count; slot++) {
        if (is_converted_inwards(slot) && slot->crossing->marshaler->conversion == &convert_custom)
            emit_step(&stub, slot, STEP_CLEAN_MANAGED);
    }

    if (plan->result.passing == PASS_BOOLEAN)
        load_as_boolean(&stub, stub.result->managed);
    else if (stub.result)
        load(&stub, stub.result->native);
    il_op(il, CIL_RET);
    arena_free(&stub.arena);
}
