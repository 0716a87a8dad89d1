/* vm/jit/import/calls.c - the instructions that call a method, or take its address. */
#include "vm/jit/import/calls.h"
#include "vm/base/keep.h"
#include "vm/interop/icall.h"
#include "vm/interop/interop.h"
#include "vm/jit/import/arrays.h"
#include "vm/jit/import/async.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/inline.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/lower.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/objects.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/jit/import/virtual.h"
#include "vm/stubs/delegate.h"
#include "vm/types/field.h"
#include "vm/types/known.h"
#include "vm/types/overload.h"

static uint32_t count_arguments(const Signature *signature)
{
    return (uint32_t)signature->param_count + signature->has_this;
}

/* Deferred values stay deferred. Leaves room before them for `spare` more. */
static Value *pop_arguments(Importer *im, uint32_t count, uint32_t spare)
{
    Value *args = ARENA_ARRAY(&im->jit->arena, Value, count + spare + 1);
    const Value *top = import_peek(im, count);
    for (uint32_t i = 0; i < count; i++)
        args[spare + i] = top[i];
    im->depth -= count;
    import_before_effect(im);
    return args;
}

Value *calls_pop_arguments(Importer *im, const Signature *signature)
{
    return pop_arguments(im, count_arguments(signature), 0);
}

void calls_coerce(Importer *im, const Signature *signature, Value *args)
{
    if (signature->has_this) {
        args[0] = import_materialize(im, args[0]);
        if (args[0].kind != VALUE_SCALAR)
            import_invalid(im, "a struct stands where `this` belongs");
        if (!ir_is_gc(args[0].ins->type))
            args[0].ins = build_convert(im, args[0].ins, IR_WORD);
    }
    for (uint32_t i = 0; i < signature->param_count; i++)
        args[signature->has_this + i] = import_coerce(im, args[signature->has_this + i], signature->params[i]);
}

static _Noreturn void throw_when_reached(Importer *im, ErrorKind kind, const char *message)
{
    error_set(im->err, kind, "%s", message);
    import_fail_load(im);
}

static void initialize_delegate(Importer *im, const Value *args)
{
    Method *method = args[2].method;
    Ins *delegate = args[0].ins, *target = args[1].ins;
    const Signature *signature = method ? import_method_signature(im, method) : NULL;
    Method *invoke = signature && im->jit->optimizing ? delegate_invoke_method(args[0].type, im->err) : NULL;
    bool is_plain = invoke && signature->has_this && type_is_reference(method->owner) &&
                    !(method->attributes & METHOD_ATTR_ABSTRACT) &&
                    import_method_signature(im, invoke)->param_count == signature->param_count;
    if (!is_plain) {
        build_helper(im, HELPER_INIT_DELEGATE, IR_VOID, ARGS(delegate, target, args[2].ins));
        return;
    }
    Block *refuse = build_new_block(im, true), *done = build_new_block(im, false);
    build_branch_to(im, COND_EQ, target, ir_const(im->jit, IR_REF, 0), refuse);
    memory_store_scalar(im, memory_at(delegate, CORELIB_FIELD("System", "Delegate", "_target")->offset, IR_BARRIER),
                        STORAGE_REF, target);
    memory_store_scalar(im, memory_at(delegate, CORELIB_FIELD("System", "Delegate", "_methodPtr")->offset, 0),
                        STORAGE_POINTER, args[2].ins);
    build_jump(im, done);
    build_begin(im, refuse);
    build_helper(im, HELPER_INIT_DELEGATE, IR_VOID, ARGS(delegate, target, args[2].ins));
    build_jump(im, done);
    build_begin(im, done);
}

static Value call_delegate_member(Importer *im, Method *method, const Signature *signature, Value *args)
{
    if (string_equals(method_name(method), "Invoke") && signature->has_this)
        return virtual_call_delegate(im, signature, args);
    if (!string_equals(method_name(method), ".ctor") || signature->param_count != 2)
        throw_when_reached(im, ERR_PLATFORM, "Operation is not supported on this platform.");
    args[0].type = method->owner;
    initialize_delegate(im, args);
    return (Value){0};
}

Value calls_descriptor(Importer *im, Method *method, Value *args)
{
    const Signature *signature = import_method_signature(im, method);
    calls_coerce(im, signature, args);
    im->builder->suspension_sources += method_is_runtime_async(method);
    Value result = lower_call(im, CALL_MANAGED, build_method(im, method), signature, args, method);
    if (im->jit->optimizing && method->jit_flags & JIT_NEVER_RETURNS && !im->builder->dead) {
        im->builder->block->cold = true;
        build_end(im, IR_UNREACHABLE, 0, NULL, 0);
    }
    return result;
}

/* Some imports are the C library's own functions, which lie elsewhere in each process. */
static Ins *build_import(Importer *im, Method *method, const ICall *icall)
{
    if (LIKELY(!keep_is_making()) || keep_may_point_at(icall->function))
        return build_symbol(im, CELL_ICALL, method, icall->function);
    return memory_load_scalar(im, memory_at(build_pointer(im, &icall->function), 0, IR_INVARIANT), STORAGE_POINTER);
}

Value calls_direct(Importer *im, Method *method, Value *args)
{
    const Signature *signature = import_method_signature(im, method);
    bool is_own_body = im->must_expand;
    im->must_expand = false;
    Value result = {0};
    if (method->kind == METHOD_DEFINED && method->owner->module == corelib &&
        intrinsic_expand(im, method, args, &result))
        return result;
    calls_coerce(im, signature, args);
    if (method->kind == METHOD_ARRAY)
        return arrays_call(im, method, signature, args);
    if (method->kind == METHOD_DEFINED && (method->impl_attributes & IMPL_ATTR_CODE_TYPE_MASK) == IMPL_ATTR_RUNTIME &&
        type_is_delegate(method->owner))
        return call_delegate_member(im, method, signature, args);
    if (method->kind == METHOD_DEFINED && method_is_icall(method)) {
        const ICall *icall = icall_find(method, im->err);
        import_require(im, icall || !is_own_body);
        if (icall) {
            result = lower_call(im, icall->flags & ICALL_LEAF ? CALL_LEAF : CALL_RUNTIME,
                                build_import(im, method, icall), signature, args, method);
            if (icall->flags & ICALL_PURE && result.ins->op == IR_CALL)
                result.ins->call->is_pure = true;
            return result;
        }
    } else if (is_own_body) {
        import_invalid(im, "the intrinsic is not defined for these type arguments");
    } else if (inline_is_worthwhile(im, method, args) && inline_call(im, method, args, &result)) {
        return result;
    }
    return calls_descriptor(im, method, args);
}

static Method *resolve_static_constraint(Importer *im, Method *method)
{
    bool is_static_virtual = method->attributes & METHOD_ATTR_STATIC && method->attributes & METHOD_ATTR_VIRTUAL;
    if (im->prefix.constrained && is_static_virtual) {
        method = method_dispatch_static(im->prefix.constrained, method, im->err);
        import_require(im, method);
    }
    return method;
}

/* ECMA-335 III.2.1: `this` is the address of a value of the constrained type. */
static Value call_constrained(Importer *im, Method *method, Type *type, Value *args)
{
    if (args[0].kind != VALUE_SCALAR || (args[0].ins->type != IR_WORD && !ir_is_gc(args[0].ins->type)))
        import_invalid(im, "a constrained call has no address");
    Memory self = memory_indirect(im, args[0].ins);
    if (type->storage == STORAGE_REF) {
        args[0] = memory_load(im, self, type);
        return virtual_call(im, method, args);
    }
    /* An enum's hash code is that of its number. */
    if (type_is_enum(type) && method == CORELIB_METHOD("System", "Object", "GetHashCode", 0))
        type = type_underlying(type);
    Method *target = method->owner == type ? method : virtual_find_unboxed(im, type, method);
    if (target)
        return calls_direct(im, target, args);
    args[0] = objects_defer_box(im, memory_load(im, self, type), type);
    return virtual_call(im, method, args);
}

Value calls_virtual(Importer *im, Method *method, Value *args)
{
    return im->prefix.constrained ? call_constrained(im, method, im->prefix.constrained, args)
                                  : virtual_call(im, method, args);
}

static void import_call(Importer *im)
{
    Method *method = resolve_static_constraint(im, import_callee(im));
    const Signature *signature = import_method_signature(im, method);
    if ((signature->convention & CALLCONV_KIND_MASK) == CALLCONV_VARARG)
        throw_when_reached(im, ERR_INVALID_PROGRAM, "Vararg calling convention not supported.");
    if ((im->async || method_is_runtime_async(method)) && async_import_call(im, method))
        return;
    im->own_call = (OwnCall){.is_open = true, .depth = im->depth};
    Value *args = calls_pop_arguments(im, signature);
    if (im->cil.op == CIL_CALL)
        import_push(im, calls_direct(im, method, args));
    else if (!signature->has_this)
        throw_when_reached(im, ERR_MISSING_METHOD, "callvirt names a static method.");
    else
        import_push(im, calls_virtual(im, method, args));
}

static void import_indirect_call(Importer *im)
{
    const Signature *signature = import_signature(im);
    Ins *target = import_pop_as(im, IR_WORD);
    uint32_t count = count_arguments(signature), convention = signature->convention & CALLCONV_KIND_MASK;
    Value *args = pop_arguments(im, count, 0);
    calls_coerce(im, signature, args);
    CallKind kind = CALL_MANAGED;
    if (im->cil.op != CIL_CALLI) {
        if (!im->body.synthetic)
            import_invalid(im, "an instruction is unknown");
        kind = im->cil.op == CIL_CALL_NATIVE ? CALL_NATIVE : CALL_RUNTIME;
    } else if (convention == CALLCONV_VARARG) {
        throw_when_reached(im, ERR_INVALID_PROGRAM, "Vararg calling convention not supported.");
    } else if (convention != CALLCONV_DEFAULT) {
        Method *stub = NULL;
        import_require(im, interop_calli_stub(im->module, signature, &stub, im->err));
        if (stub) {
            args[count] = scalar(target);
            import_push(im, calls_direct(im, stub, args));
            return;
        }
        kind = CALL_NATIVE;
    }
    build_null_check(im, target);
    import_push(im, lower_call(im, kind, target, signature, args, NULL));
}

/* A string cannot be allocated before its constructor runs, since its size depends on the arguments. CoreLib has a
 * static `Ctor` with the same parameters for each constructor, which is called instead. */
static Value construct_string(Importer *im, const Signature *signature, Value *args)
{
    Type *string = known_type(KNOWN_STRING);
    Method *method = method_find_exact(string, "Ctor", signature->params, signature->param_count);
    if (!method)
        throw_when_reached(im, ERR_MISSING_METHOD, "Method not found: 'System.String..ctor'.");
    return calls_direct(im, method, args);
}

static Value construct(Importer *im, Method *constructor, const Signature *signature, Value *args)
{
    Type *type = constructor->owner;
    if (type == known_type(KNOWN_STRING))
        return construct_string(im, signature, args + 1);
    args[0] = scalar(ir_const(im->jit, IR_REF, 0));
    calls_coerce(im, signature, args);
    if (type_is_array(type))
        return arrays_call(im, constructor, signature, args);
    if (type_is_abstract(type))
        throw_when_reached(im, ERR_INVALID_OPERATION, "Instances of abstract classes cannot be created.");
    if (!type_is_value_type(type)) {
        Value object = args[0] = objects_new(im, type);
        frame_keep_temporary(im, object);
        im->own_call = (OwnCall){.is_open = true, .constructed = object};
        calls_direct(im, constructor, args);
        if (signature->param_count == 2 && type_is_delegate(type))
            object.method = args[2].method;
        return object;
    }
    import_require(im, type_load_value(type, im->err));
    Ins *address = memory_new_temporary(im, type);
    memory_zero(im, memory_at(address, 0, 0), type);
    args[0] = scalar(address);
    Value value = {.kind = VALUE_STRUCT, .ins = address, .type = type};
    im->own_call = (OwnCall){.is_open = type->storage == STORAGE_STRUCT, .constructed = value};
    calls_direct(im, constructor, args);
    return type->storage == STORAGE_STRUCT ? value : memory_load(im, memory_at(address, 0, 0), type);
}

static void import_new(Importer *im)
{
    Method *constructor = import_callee(im);
    const Signature *signature = import_method_signature(im, constructor);
    if (!signature->has_this || signature->result->storage != STORAGE_VOID)
        import_invalid(im, "newobj does not name a constructor");
    import_push(im, construct(im, constructor, signature, pop_arguments(im, signature->param_count, 1)));
}

static void import_jump(Importer *im)
{
    Method *method = import_callee(im);
    const Signature *signature = import_method_signature(im, method);
    if (im->async || method_is_await_helper(method))
        import_invalid(im, "jmp leaves a runtime-async method, or enters an await helper");
    if (im->depth || count_arguments(signature) != im->arg_count)
        import_invalid(im, "jmp leaves values on the stack, or changes the signature");
    Value *args = ARENA_ARRAY(&im->jit->arena, Value, im->arg_count);
    for (uint32_t i = 0; i < im->arg_count; i++)
        args[i] = frame_load(im, i);
    im->prefix.tail = true;
    import_push(im, calls_descriptor(im, method, args));
    if (!im->builder->dead)
        frame_return(im);
}

static void import_function(Importer *im)
{
    Method *method = resolve_static_constraint(im, import_callee(im));
    if (method_is_await_helper(method))
        import_invalid(im, "an await helper has no address");
    if (im->cil.op == CIL_LDVIRTFTN) {
        Ins *object = import_pop_as(im, IR_REF);
        build_null_check(im, object);
        if (method->attributes & METHOD_ATTR_VIRTUAL) {
            import_push(
                im, scalar(build_helper(im, HELPER_VIRTUAL_FUNCTION, IR_WORD, ARGS(object, build_method(im, method)))));
            return;
        }
    }
    if (method->attributes & METHOD_ATTR_STATIC && method_is_unmanaged_callers_only(method)) {
        void *entry = interop_callback_entry(method, im->err);
        import_require(im, entry);
        import_method_signature(im, method);
        import_push(im, scalar(build_symbol(im, CELL_ICALL, method, entry)));
        return;
    }
    import_push(im, (Value){.kind = VALUE_SCALAR, .ins = build_method(im, method), .method = method});
}

void calls_import(Importer *im)
{
    switch (im->cil.op) {
    case CIL_CALL:
    case CIL_CALLVIRT: import_call(im); break;
    case CIL_NEWOBJ: import_new(im); break;
    case CIL_JMP: import_jump(im); break;
    case CIL_LDFTN:
    case CIL_LDVIRTFTN: import_function(im); break;
    default: import_indirect_call(im); break;
    }
}
