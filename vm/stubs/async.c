#define CORELIB_FIRST_VERSION 11
#include "vm/stubs/async.h"

#include "loader/signature.h"
#include "vm/base/memo.h"
#include "vm/stubs/il_builder.h"
#include "vm/types/async.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/module.h"

#define SERVICES "System.Runtime.CompilerServices"
#define TASKS "System.Threading.Tasks"
#define HELPERS CORELIB_TYPE(SERVICES, "AsyncHelpers")

/* The library has each of its methods on tasks in up to four forms. This finds the one for `task`: generic if that is,
 * and if `takes_task`, with it as the parameter. */
static Method *overload_for(Type *task, Type *owner, const char *name, bool takes_task)
{
    const Image *image = corelib->image;
    TokenList methods = metadata_list(image, owner->token, LIST_METHODS);
    for (uint32_t i = 0; i < methods.count; i++) {
        Token token = token_list_at(methods, i);
        Reader blob = reader_of(metadata_blob(image, token, METHOD_DEF_SIGNATURE));
        if (!string_equals(metadata_string(image, token, METHOD_DEF_NAME), name) ||
            (signature_read_head(&blob).generic_count != 0) != (task->args != NULL))
            continue;
        Error err;
        Method *method = method_get(owner, token, task->args);
        const Signature *signature = takes_task ? method_signature(method, &err) : NULL;
        if (!takes_task || (signature && signature->params[0] == task))
            return method;
    }
    fatal("the class library has no method %s.%s for a %s", type_name(owner), name, type_name(task));
}

static void call_with_arguments(IlBuilder *il, Opcode op, Method *callee, const Signature *signature)
{
    for (uint32_t i = 0; i < (uint32_t)signature->param_count + signature->has_this; i++)
        il_variable(il, CIL_LDARG, i);
    il_method(il, op, callee);
}

static void load_await_state(IlBuilder *il)
{
    il_field(il, CIL_LDSFLDA, CORELIB_FIELD(SERVICES, "AsyncHelpers", "t_runtimeAsyncAwaitState"));
}

static void load_completed_task(IlBuilder *il, Type *task, uint32_t result)
{
    bool is_value = type_is_value_task(task);
    if (task->args) {
        Type *owner = is_value ? CORELIB_TYPE(TASKS, "ValueTask") : CORELIB_TYPE(TASKS, "Task");
        il_variable(il, CIL_LDLOC, result);
        il_method(il, CIL_CALL, overload_for(task, owner, "FromResult", false));
    } else {
        il_method(il, CIL_CALL,
                  is_value ? CORELIB_METHOD(TASKS, "ValueTask", "get_CompletedTask", 0)
                           : CORELIB_METHOD(TASKS, "Task", "get_CompletedTask", 0));
    }
}

/* Calls the body, and makes a task of its result, its exception or its continuation. The await helpers leave what they
 * wait for in the RuntimeAsyncStackState that it pushes. */
static void write_entry(IlBuilder *il, Method *method, const Signature *signature)
{
    Type *type = signature->result;
    bool is_value = type_is_value_task(type);
    uint32_t task = il_local(il, type, false), result = type->args ? il_local(il, type->args->items[0], false) : 0;
    uint32_t stack_state = il_local(il, CORELIB_TYPE(SERVICES, "AsyncHelpers+RuntimeAsyncStackState"), false);
    IlLabel start = il_label(il), suspended = il_label(il), failed = il_label(il), finally = il_label(il);
    IlLabel end = il_label(il);

    load_await_state(il);
    il_variable(il, CIL_LDLOCA, stack_state);
    il_op(il, CIL_CONV_U);
    il_method(il, CIL_CALL, CORELIB_METHOD(SERVICES, "AsyncHelpers+RuntimeAsyncAwaitState", "Push", 1));

    il_bind(il, start);
    call_with_arguments(il, CIL_CALL, method_variant(method, VARIANT_AWAITED), signature);
    if (type->args)
        il_variable(il, CIL_STLOC, result);
    il_method(il, CIL_CALL, CORELIB_METHOD(SERVICES, "AsyncHelpers", "AsyncCallContinuation", 0));
    il_branch(il, CIL_BRTRUE, suspended);
    load_completed_task(il, type, result);
    il_variable(il, CIL_STLOC, task);
    il_branch(il, CIL_LEAVE, end);

    il_bind(il, suspended);
    load_await_state(il);
    il_method(il, CIL_CALL,
              overload_for(type, HELPERS, is_value ? "CreateRuntimeAsyncValueTask" : "CreateRuntimeAsyncTask", false));
    il_variable(il, CIL_STLOC, task);
    il_branch(il, CIL_LEAVE, end);

    il_bind(il, failed);
    il_method(il, CIL_CALL,
              overload_for(type, HELPERS, is_value ? "ValueTaskFromException" : "TaskFromException", false));
    il_variable(il, CIL_STLOC, task);
    il_branch(il, CIL_LEAVE, end);

    il_bind(il, finally);
    load_await_state(il);
    il_method(il, CIL_CALL, CORELIB_METHOD(SERVICES, "AsyncHelpers+RuntimeAsyncAwaitState", "Pop", 0));
    il_op(il, CIL_ENDFINALLY);

    il_bind(il, end);
    il_variable(il, CIL_LDLOC, task);
    il_op(il, CIL_RET);
    il_clause(il, CLAUSE_CATCH, start, failed, finally, known_type(KNOWN_EXCEPTION));
    il_clause(il, CLAUSE_FINALLY, start, finally, end, NULL);
}

/* Makes the virtual call for a task, and awaits that on its caller's behalf. It has no continuation of its own. */
static void write_adapter(IlBuilder *il, Method *declaration, const Signature *signature)
{
    call_with_arguments(il, CIL_CALLVIRT, declaration, signature);
    il_method(il, CIL_CALL, overload_for(signature->result, HELPERS, "TransparentAwait", true));
    il_op(il, CIL_RET);
}

const SyntheticBody *async_stub_body(Method *method, Error *err)
{
    static Memo bodies;
    const SyntheticBody *body = memo_get(&bodies, method);
    if (body)
        return body;
    Method *declared = method_declared(method);
    bool is_adapter = method != declared;
    if (!method_signature(is_adapter ? method : method_variant(method, VARIANT_AWAITED), err))
        return NULL;
    IlBuilder *il = il_begin_beside(method);
    (is_adapter ? write_adapter : write_entry)(il, declared, method_signature(declared, err));
    return memo_put(&bodies, method, il_finish(il));
}
