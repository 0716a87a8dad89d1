/* vm/corelib/reflection/method_body.c - MethodBase.GetMethodBody. */
#include "loader/body.h"
#include "loader/signature.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

#define BODY_FIELD(name) CORELIB_FIELD("System.Reflection", "RuntimeMethodBody", name)
#define CLAUSE_FIELD(name) CORELIB_FIELD("System.Reflection", "RuntimeExceptionHandlingClause", name)
#define LOCAL_FIELD(name) CORELIB_FIELD("System.Reflection", "RuntimeLocalVariableInfo", name)

static void set_reference(Object *object, const Field *field, void *value)
{
    gc_store(&OBJECT_FIELD(Object *, object, field), value);
}

static bool add_il(Object **result, const MethodBody *body)
{
    Array *il = array_new(type_primitive(ELEMENT_TYPE_U1), body->il.size);
    if (!il)
        return false;
    memcpy(il->data, body->il.data, body->il.size);
    set_reference(*result, BODY_FIELD("_IL"), il);
    return true;
}

static bool add_clauses(Object **result, const MethodBody *body)
{
    Type *clause_type = CORELIB_TYPE("System.Reflection", "RuntimeExceptionHandlingClause");
    Object *clauses = (Object *)array_new(clause_type->parent, body->clause_count);
    if (!clauses)
        return false;
    ROOT(clauses);
    for (uint32_t i = 0; i < body->clause_count; i++) {
        Clause clause = body_clause(body, i);
        Object *object = object_new(clause_type);
        if (!object)
            return false;
        set_reference(object, CLAUSE_FIELD("_methodBody"), *result);
        OBJECT_FIELD(uint32_t, object, CLAUSE_FIELD("_flags")) = clause.kind;
        OBJECT_FIELD(uint32_t, object, CLAUSE_FIELD("_tryOffset")) = clause.try_offset;
        OBJECT_FIELD(uint32_t, object, CLAUSE_FIELD("_tryLength")) = clause.try_length;
        OBJECT_FIELD(uint32_t, object, CLAUSE_FIELD("_handlerOffset")) = clause.handler_offset;
        OBJECT_FIELD(uint32_t, object, CLAUSE_FIELD("_handlerLength")) = clause.handler_length;
        if (clause.kind == CLAUSE_FILTER)
            OBJECT_FIELD(uint32_t, object, CLAUSE_FIELD("_filterOffset")) = clause.filter_offset;
        else
            OBJECT_FIELD(Token, object, CLAUSE_FIELD("_catchMetadataToken")) = clause.class_token;
        gc_store(&array_objects(clauses)[i], object);
    }
    set_reference(*result, BODY_FIELD("_exceptionHandlingClauses"), clauses);
    return true;
}

static Object *read_local(Method *method, Reader *blob, uint32_t index)
{
    Error err;
    signature_skip_modifiers(blob);
    bool pinned = peek_u8(blob) == ELEMENT_TYPE_PINNED;
    if (pinned)
        read_u8(blob);
    GenericContext context = method_context(method);
    Type *type = type_from_signature(method_module(method), blob, &context, &err);
    Object *runtime_type = type ? type_object(type, &err) : NULL;
    if (!runtime_type) {
        throw_error(&err);
        return NULL;
    }
    Object *local = object_new(CORELIB_TYPE("System.Reflection", "RuntimeLocalVariableInfo"));
    if (local) {
        set_reference(local, LOCAL_FIELD("_type"), runtime_type);
        OBJECT_FIELD(uint32_t, local, LOCAL_FIELD("_localIndex")) = index;
        OBJECT_FIELD(bool, local, LOCAL_FIELD("_isPinned")) = pinned;
    }
    return local;
}

static bool add_locals(Object **result, Method *method, const MethodBody *body)
{
    Reader blob = reader_of(metadata_blob(method_module(method)->image, body->locals_token, STANDALONE_SIG_SIGNATURE));
    uint32_t count = read_u8(&blob) == CALLCONV_LOCALS ? read_compressed(&blob) : 0;
    if (count > reader_left(&blob))
        return throw_kind(ERR_BAD_IMAGE, "The signature of the method's variables is cut short.");
    Object *locals = (Object *)array_new(CORELIB_TYPE("System.Reflection", "LocalVariableInfo"), count);
    if (!locals)
        return false;
    ROOT(locals);
    for (uint32_t i = 0; i < count; i++) {
        Object *local = read_local(method, &blob, i);
        if (!local)
            return false;
        gc_store(&array_objects(locals)[i], local);
    }
    set_reference(*result, BODY_FIELD("_localVariables"), locals);
    return true;
}

static void get_method_body(Method *method, UNUSED QCallType reflected_type, ObjectOnStack result)
{
    if (method->kind != METHOD_DEFINED || (method->impl_attributes & IMPL_ATTR_CODE_TYPE_MASK) != IMPL_ATTR_IL ||
        !metadata_value(method_module(method)->image, method->token, METHOD_DEF_RVA))
        return;
    Error err;
    MethodBody body;
    if (!body_read(method_module(method)->image, method->token, &body, &err)) {
        throw_error(&err);
        return;
    }
    Object *object = *result.slot = object_new(CORELIB_TYPE("System.Reflection", "RuntimeMethodBody"));
    if (!object)
        return;
    OBJECT_FIELD(Token, object, BODY_FIELD("_localSignatureMetadataToken")) = body.locals_token;
    OBJECT_FIELD(uint32_t, object, BODY_FIELD("_maxStackSize")) = body.max_stack;
    OBJECT_FIELD(bool, object, BODY_FIELD("_initLocals")) = body.init_locals;
    if (add_il(result.slot, &body) && add_clauses(result.slot, &body))
        add_locals(result.slot, method, &body);
}

/* clang-format off */
ICALLS(method_body,
    {"RuntimeMethodHandle_GetMethodBody", get_method_body,
     "void (RuntimeMethodHandleInternal, QCallTypeHandle, ObjectHandleOnStack)", 0});
/* clang-format on */
