/* vm/jit/import/body.c - finds a method's IL, and declares its variables. */
#include "vm/jit/import/body.h"
#include "loader/signature.h"
#include "vm/interop/icall.h"
#include "vm/interop/interop.h"
#include "vm/jit/import/async.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/tokens.h"
#include "vm/stubs/async.h"
#include "vm/stubs/unsafe_accessor.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

enum { LOCAL_LIMIT = 0xFFFE };

static bool use_synthetic(Body *body, const SyntheticBody *synthetic)
{
    if (synthetic)
        *body = (Body){.il = synthetic->il,
                       .max_stack = synthetic->max_stack,
                       .clause_count = synthetic->clause_count,
                       .init_locals = true,
                       .synthetic = synthetic};
    return synthetic;
}

static const SyntheticBody *source_body(Method *method, Error *err)
{
    MethodSource *source = method->source;
    const SyntheticBody *body = atomic_load(&source->body);
    if (body)
        return body;
    if (!current_thread) {
        error_set(err, ERR_NEEDS_MANAGED, "a dynamic method's IL is not ready");
        return NULL;
    }
    const SyntheticBody *made = source->make_body(method, err);
    return !made || atomic_compare_exchange_strong(&source->body, &body, made) ? made : body;
}

static bool is_expanded(Method *method)
{
    if (method->kind == METHOD_ARRAY)
        return true;
    if ((method->impl_attributes & IMPL_ATTR_CODE_TYPE_MASK) == IMPL_ATTR_RUNTIME && type_is_delegate(method->owner))
        return true;
    return method_is_icall(method) || intrinsic_replaces_body(method);
}

static bool fail_without_body(Method *method, Error *err)
{
    Text name = {0};
    method_format_name(&name, method);
    if (method->attributes & METHOD_ATTR_ABSTRACT)
        error_set(err, ERR_BAD_IMAGE, "Bad IL format: the abstract method %s is called directly.", text_string(&name));
    else
        error_set(err, ERR_TYPE_LOAD, "The method %s has no implementation.", text_string(&name));
    text_free(&name);
    return false;
}

bool body_find(Method *method, Body *body, Error *err)
{
    *body = (Body){0};
    if (method->kind == METHOD_SYNTHETIC)
        return use_synthetic(body, source_body(method, err));
    if (method->kind == METHOD_DEFINED && method_is_async_stub(method))
        return use_synthetic(body, async_stub_body(method, err));
    if (is_expanded(method))
        return true;
    if (method->attributes & METHOD_ATTR_PINVOKE_IMPL)
        return use_synthetic(body, interop_pinvoke_body(method, err));
    Image *image = method_module(method)->image;
    if (!metadata_value(image, method->token, METHOD_DEF_RVA)) {
        const SyntheticBody *accessor = NULL;
        return unsafe_accessor_body(method, &accessor, err) &&
               (use_synthetic(body, accessor) || fail_without_body(method, err));
    }
    if (!body_read(image, method->token, &body->image, err))
        return false;
    body->il = body->image.il;
    body->max_stack = body->image.max_stack;
    body->clause_count = body->image.clause_count;
    body->init_locals = body->image.init_locals;
    return body->il.size ||
           error_set(err, ERR_INVALID_PROGRAM, "The method %s has no instructions.", method_name(method));
}

static void declare_arguments(Importer *im, uint32_t local_count)
{
    const Signature *signature = async_open(im);
    im->arg_count = signature->param_count + signature->has_this;
    im->variable_count = im->arg_count + local_count + (im->async ? ASYNC_HIDDEN_VARIABLES : 0);
    im->variables = ARENA_ARRAY(&im->jit->arena, Variable, im->variable_count);
    Type *owner = im->method->owner;
    if (signature->has_this)
        im->variables[0].type = type_is_value_type(owner) ? type_byref_to(owner) : owner;
    /* Its `this` is really the array. */
    if (signature->has_this && owner->module == corelib && im->method->args &&
        owner == known_type(KNOWN_SZ_ARRAY_HELPER))
        im->variables[0].type = known_type(KNOWN_OBJECT);
    for (uint32_t i = 0; i < signature->param_count; i++)
        im->variables[signature->has_this + i].type = signature->params[i];
    if (im->async)
        async_declare_variables(im);
}

static void read_locals(Importer *im)
{
    Reader blob = reader_of(metadata_blob(im->module->image, im->body.image.locals_token, STANDALONE_SIG_SIGNATURE));
    import_mention_token(im, im->module, im->body.image.locals_token);
    bool is_locals = read_u8(&blob) == CALLCONV_LOCALS;
    uint32_t count = read_compressed(&blob);
    if (!is_locals || count > reader_left(&blob) || count > LOCAL_LIMIT)
        import_invalid(im, "the signature of its locals is malformed");
    declare_arguments(im, count);
    for (Variable *local = im->variables + im->arg_count; count--; local++) {
        signature_skip_modifiers(&blob);
        local->pinned = peek_u8(&blob) == ELEMENT_TYPE_PINNED && read_u8(&blob);
        local->type = type_from_signature(im->module, &blob, &im->context, im->err);
        import_require(im, local->type);
    }
}

void body_load_variables(Importer *im)
{
    const SyntheticBody *synthetic = im->body.synthetic;
    if (im->body.image.locals_token)
        read_locals(im);
    else
        declare_arguments(im, synthetic ? synthetic->local_count : 0);
    for (uint32_t i = 0; synthetic && i < synthetic->local_count; i++) {
        im->variables[im->arg_count + i].type = synthetic->locals[i];
        im->variables[im->arg_count + i].pinned = synthetic->pinned && synthetic->pinned[i];
    }
}
