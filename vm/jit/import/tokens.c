/* vm/jit/import/tokens.c - resolves an instruction's token, and says what happens when that fails. */
#include "vm/jit/import/tokens.h"
#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/base/zone.h"
#include "vm/code/suspension.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/values.h"
#include "vm/types/access.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

void import_invalid(Importer *im, const char *reason)
{
    Text name = {0};
    method_format_name(&name, im->method);
    error_set(im->jit->err, ERR_INVALID_PROGRAM, "Invalid IL in %s at IL_%04x: %s.", text_string(&name), im->cil.offset,
              reason);
    text_free(&name);
    longjmp(im->jit->abandon, 1);
}

static void build_load_failure(Importer *im)
{
    struct Probe *probe = im->builder->result->probe;
    bool lacks_assembly = im->err->kind == ERR_FILE_NOT_FOUND || im->err->kind == ERR_FILE_LOAD;
    if (probe) {
        probe->is_missing |= lacks_assembly && probe->il_offset == im->cil.offset;
        build_throw(im, HELPER_THROW_ERROR, ARGS(build_pointer(im, im->err)));
    } else if (lacks_assembly) {
        MissingAssembly *missing = NEW_BESIDE(im->method, MissingAssembly);
        *missing = (MissingAssembly){{.method = im->method}, im->cil.offset, *im->err};
        build_throw(im, HELPER_THROW_MISSING, ARGS(build_pointer(im, missing)));
    } else {
        Error *kept = NEW_BESIDE(im->method, Error);
        *kept = *im->err;
        build_throw(im, HELPER_THROW_ERROR, ARGS(build_pointer(im, kept)));
    }
}

void import_fail_load(Importer *im)
{
    bool may_pass = im->err->kind == ERR_PENDING || im->err->kind == ERR_NEEDS_MANAGED;
    /* An expansion that has branched already would leave jumps to blocks that it never begins. */
    bool has_branched = im->jit->optimizing && im->jit->blocks.count != im->blocks_before;
    if (may_pass || has_branched || im->caller || !im->current)
        longjmp(im->jit->abandon, 1);
    atomic_fetch_or(&im->method->jit_flags, JIT_FAILED_TO_LOAD);
    RAISE(instruction_failed, im->method, im->cil.offset, im->err);
    build_load_failure(im);
    longjmp(im->next_block, 1);
}

void import_mention(Importer *im, Type *type)
{
    ImportResult *result = im->builder->result;
    if (UNLIKELY(result->lists_mentions))
        VECTOR_PUSH(&im->jit->arena, result->mentions, (Mention){.type = type});
}

void import_mention_token(Importer *im, Module *module, Token token)
{
    ImportResult *result = im->builder->result;
    if (UNLIKELY(result->lists_mentions) && token)
        VECTOR_PUSH(&im->jit->arena, result->mentions, (Mention){token, .module = module});
}

static void mention_signature(Importer *im, const Signature *signature)
{
    if (LIKELY(!im->builder->result->lists_mentions))
        return;
    import_mention(im, signature->result);
    for (uint32_t i = 0; i < signature->param_count; i++)
        import_mention(im, signature->params[i]);
}

void import_mention_method(Importer *im, const Method *method)
{
    import_mention(im, method->owner);
    for (uint32_t i = 0; method->args && i < method->args->count; i++)
        import_mention(im, method->args->items[i]);
}

static Token operand_token(const Importer *im)
{
    return (Token)im->cil.operand;
}

/* An operand of a method's own IL, which is about to be resolved. */
static Token mention_operand(Importer *im)
{
    import_mention_token(im, im->module, operand_token(im));
    return operand_token(im);
}

static Resolved resolve_synthetic(Importer *im)
{
    Resolved resolved = {0};
    import_require(im, im->body.synthetic->resolve(im->body.synthetic, operand_token(im), &resolved, im->err));
    return resolved;
}

/* A synthetic body's token may stand for another kind of thing than its instruction takes. */
static void *require_kind(Importer *im, const void *thing)
{
    if (!thing)
        import_invalid(im, "the token is of the wrong kind");
    return (void *)thing;
}

/* Only ldtoken may name a generic type without its arguments. */
static bool is_instantiated(Importer *im, const Type *type)
{
    if (!type->args || type != type->definition || im->cil.op == CIL_LDTOKEN || im->body.synthetic)
        return true;
    return error_set(im->err, ERR_TYPE_LOAD, "The generic type '%s' was used without its arguments in assembly '%s'.",
                     type_name(type), im->module->name);
}

static Type *named_type(Importer *im)
{
    if (im->body.synthetic)
        return require_kind(im, resolve_synthetic(im).type);
    Type *type = type_from_token(im->module, mention_operand(im), &im->context, im->err);
    import_require(im, type && is_instantiated(im, type) && access_check_type(im->method, type, im->err));
    import_mention(im, type);
    return type;
}

Type *import_type(Importer *im)
{
    Type *type = named_type(im);
    import_require(im, type_load_value(type, im->err));
    return type;
}

bool import_catch_type(Importer *im, Token token, Type **type)
{
    Resolved resolved = {0};
    if (!im->body.synthetic)
        resolved.type = type_from_token(im->module, token, &im->context, im->err);
    else if (im->body.synthetic->resolve(im->body.synthetic, token, &resolved, im->err))
        require_kind(im, resolved.type);
    *type = resolved.type;
    import_mention_token(im, im->module, im->body.synthetic ? 0 : token);
    import_mention(im, *type);
    return *type && type_prepare(*type, im->err);
}

Method *import_callee(Importer *im)
{
    if (im->body.synthetic)
        return require_kind(im, resolve_synthetic(im).method);
    Method *method = method_from_token(im->module, mention_operand(im), &im->context, im->err);
    import_require(im,
                   method && is_instantiated(im, method->owner) && access_check_method(im->method, method, im->err));
    return method;
}

Field *import_field(Importer *im)
{
    Field *field = im->body.synthetic ? require_kind(im, resolve_synthetic(im).field)
                                      : field_from_token(im->module, mention_operand(im), &im->context, im->err);
    import_require(im, field && field_load(field, im->err) && is_instantiated(im, field->owner) &&
                           (im->body.synthetic || access_check_field(im->method, field, im->err)));
    import_mention(im, field->owner);
    import_mention_token(im, field->owner->module, field->token);
    import_mention(im, field->type);
    return field;
}

const Signature *import_signature(Importer *im)
{
    if (im->body.synthetic)
        return require_kind(im, resolve_synthetic(im).signature);
    Bytes blob = metadata_blob(im->module->image, mention_operand(im), STANDALONE_SIG_SIGNATURE);
    const Signature *signature = signature_parse(im->module, blob, &im->context, im->err);
    import_require(im, signature);
    mention_signature(im, signature);
    return signature;
}

const Signature *import_method_signature(Importer *im, Method *method)
{
    const Signature *signature = atomic_load_explicit(&method->signature, memory_order_acquire);
    if (!signature)
        signature = method_signature(method, im->err);
    import_require(im, signature);
    import_mention_method(im, method);
    import_mention_token(im, method_module(method), method->kind == METHOD_DEFINED ? method->token : 0);
    mention_signature(im, signature);
    return signature;
}

void import_stub_pointer(Importer *im)
{
    if (!im->body.synthetic)
        import_invalid(im, "an instruction is unknown");
    const void *token = (const void *)(uintptr_t)operand_token(im);
    import_push(im, scalar(build_symbol(im, CELL_STUB_POINTER, token, resolve_synthetic(im).pointer)));
}

static Ins *build_literal(Importer *im, Literal literal)
{
    if (literal.movable)
        return memory_load_scalar(im, memory_at(build_pointer(im, literal.movable), 0, 0), STORAGE_REF);
    return build_frozen(im, require_kind(im, literal.fixed));
}

void import_ldstr(Importer *im)
{
    Ins *string;
    bool may_move = is_in_zone(im->module) && !im->builder->result->for_image; /* a cell holds only what is fixed */
    if (im->body.synthetic) {
        string = build_literal(im, resolve_synthetic(im).string);
    } else if (im->jit->optimizing || may_move || token_table(operand_token(im)) != TABLE_USER_STRING) {
        Literal literal;
        import_require(im, string_load_literal(im->module, operand_token(im), &literal, im->err));
        string = build_literal(im, literal);
    } else {
        string = build_lazy_cell(im, CELL_STRING, token_row(operand_token(im)), IR_REF);
    }
    import_push(im, import_exact(string, known_type(KNOWN_STRING)));
}

Value import_member_handle(Importer *im, Method *method, Field *field)
{
    Method *make = method ? CORELIB_METHOD("System", "RuntimeMethodInfoStub", "FromPtr", 1)
                          : CORELIB_METHOD("System", "RuntimeFieldInfoStub", "FromPtr", 1);
    Type *type = known_type(method ? KNOWN_RUNTIME_METHOD_HANDLE : KNOWN_RUNTIME_FIELD_HANDLE);
    import_require(im, type_load_value(type, im->err));
    Value member = scalar(method ? build_method(im, method) : build_symbol(im, CELL_FIELD, field, field));
    Ins *stub = calls_descriptor(im, make, &member).ins;
    Ins *handle = memory_new_temporary(im, type);
    memory_store_scalar(im, memory_at(handle, 0, 0), STORAGE_REF, stub);
    return (Value){.kind = VALUE_STRUCT, .ins = handle, .type = type};
}

static Resolved resolve_any(Importer *im)
{
    if (im->body.synthetic)
        return resolve_synthetic(im);
    Token token = operand_token(im);
    switch (token_table(token)) {
    case TABLE_FIELD: return (Resolved){.field = import_field(im)};
    case TABLE_METHOD_DEF:
    case TABLE_METHOD_SPEC: return (Resolved){.method = import_callee(im)};
    case TABLE_MEMBER_REF: {
        Reader blob = reader_of(metadata_blob(im->module->image, token, MEMBER_REF_SIGNATURE));
        return peek_u8(&blob) == CALLCONV_FIELD ? (Resolved){.field = import_field(im)}
                                                : (Resolved){.method = import_callee(im)};
    }
    default: return (Resolved){.type = named_type(im)};
    }
}

void import_ldtoken(Importer *im)
{
    Resolved resolved = resolve_any(im);
    if (resolved.method)
        import_push(im, import_member_handle(im, resolved.method, NULL));
    else if (resolved.field)
        import_push(im, (Value){.kind = VALUE_FIELD_TOKEN, .field = resolved.field});
    else
        import_push(im, (Value){.kind = VALUE_TYPE_TOKEN, .type = require_kind(im, resolved.type)});
}
