/* vm/corelib/emit/dynamic_method.c - DynamicMethod: a synthetic method whose IL and tokens come from a managed
 * Resolver.
 *
 * The first compilation copies everything out of the resolver, so later ones run no managed code.
 * All of it lies in a zone of its own.
 * Invariant: the resolver is held weakly, and lives for as long as the method may yet be compiled for the first time.
 *   Whatever can call the method refers to it: a delegate, a caller's resolver, or a frame of that caller. */
#include <stdlib.h>

#include "loader/opcodes.h"
#include "loader/signature.h"
#include "vm/base/arena.h"
#include "vm/base/os.h"
#include "vm/binder/unload.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/corelib/reflection/unload_pacing.h"
#include "vm/runtime/literals.h"
#include "vm/tier/reclaim.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/il_source.h"

typedef struct {
    SyntheticBody body;
    uint32_t token_count;
    Resolved *tokens; /* by row: the resolver numbers the tokens of all tables in one sequence */
} DynamicBody;

#define RESOLVER_METHOD(name, param_count) \
    CORELIB_METHOD("System.Reflection.Emit", "DynamicResolver", name, param_count)

/* Calls a method of the resolver with up to four arguments. */
static bool ask(Object **resolver, Method *method, void *result, const uintptr_t args[4], Error *err)
{
    uintptr_t words[] = {(uintptr_t)*resolver, args[0], args[1], args[2], args[3]};
    return call_words(method, result, words) || error_set(err, ERR_PENDING, "%s", "");
}

/* Nothing that the resolver returns is pinned, so its arrays are copied before anything else may collect. */
static Bytes copy_bytes(Arena *arena, const Array *array)
{
    if (!array)
        return (Bytes){0};
    uint8_t *copy = arena_alloc(arena, array->length + 1u);
    return (Bytes){memcpy(copy, array->data, array->length), array->length};
}

static Bytes keep_bytes(const void *neighbour, const void *data, size_t size_bytes)
{
    return (Bytes){memcpy(alloc_beside(neighbour, size_bytes), data, size_bytes), (uint32_t)size_bytes};
}

static bool is_answered(const Resolved *resolved)
{
    return resolved->type || resolved->method || resolved->field || resolved->signature || resolved->string.fixed ||
           resolved->string.movable;
}

static bool resolve(const SyntheticBody *body, Token token, Resolved *resolved, Error *err)
{
    const DynamicBody *dynamic = (const DynamicBody *)body;
    *resolved = token_row(token) < dynamic->token_count ? dynamic->tokens[token_row(token)] : (Resolved){0};
    return is_answered(resolved) ||
           error_set(err, ERR_INVALID_PROGRAM, "The dynamic method has no token 0x%08X.", token);
}

typedef struct {
    Method *method;
    Object **resolver;
    Arena scratch;
    VECTOR(Resolved) tokens;
    bool calls_dynamic_method;
    Error *err;
} Copier;

static bool resolve_string(Copier *copier, Token token, Resolved *resolved)
{
    String *string;
    if (!ask(copier->resolver, RESOLVER_METHOD("GetStringLiteral", 1), &string, (uintptr_t[4]){token}, copier->err))
        return false;
    return !string || string_literal_beside(copier->method, string, &resolved->string) ||
           error_set(copier->err, ERR_PENDING, "%s", "");
}

static bool resolve_signature(Copier *copier, Token token, Resolved *resolved)
{
    Array *blob;
    if (!ask(copier->resolver, RESOLVER_METHOD("ResolveSignature", 2), &blob, (uintptr_t[4]){token}, copier->err))
        return false;
    resolved->signature = signature_parse(NULL, copy_bytes(&copier->scratch, blob), NULL, copier->err);
    return resolved->signature != NULL;
}

static bool resolve_member(Copier *copier, Token token, Resolved *resolved)
{
    uintptr_t type = 0;
    uintptr_t args[] = {token, (uintptr_t)&type, (uintptr_t)&resolved->method, (uintptr_t)&resolved->field};
    if (!ask(copier->resolver, RESOLVER_METHOD("ResolveToken", 4), NULL, args, copier->err))
        return false;
    /* With a member comes its owner, which an exact handle knows already. */
    if (!resolved->method && !resolved->field)
        resolved->type = type_from_handle(type);
    return !resolved->field || field_load(resolved->field, copier->err);
}

static bool is_open(const Resolved *resolved)
{
    return (resolved->type && type_is_open(resolved->type)) || (resolved->method && method_is_open(resolved->method)) ||
           (resolved->field && type_is_open(resolved->field->owner));
}

static bool copy_token(Copier *copier, Opcode op, Token token)
{
    Resolved resolved = {0};
    bool answered = op == CIL_LDSTR   ? resolve_string(copier, token, &resolved)
                    : op == CIL_CALLI ? resolve_signature(copier, token, &resolved)
                                      : resolve_member(copier, token, &resolved);
    if (!answered)
        return false;
    if (op != CIL_LDTOKEN && is_open(&resolved))
        return error_set(copier->err, ERR_INVALID_PROGRAM, "The operand of %s has unbound generic parameters.",
                         cil_name(op));
    if (!is_answered(&resolved))
        return true; /* the importer reports it, if the instruction can be reached */
    copier->calls_dynamic_method |= resolved.method && method_is_dynamic(resolved.method);
    while (copier->tokens.count <= token_row(token))
        VECTOR_PUSH(&copier->scratch, copier->tokens, (Resolved){0});
    copier->tokens.items[token_row(token)] = resolved;
    return true;
}

static bool copy_tokens(Copier *copier, DynamicBody *dynamic)
{
    const SyntheticBody *body = &dynamic->body;
    CilInstruction instruction;
    for (uint32_t at = 0; cil_decode(body->il, at, &instruction); at = instruction.next_offset) {
        if (instruction.op >= CIL_CALL_NATIVE)
            return error_set(copier->err, ERR_INVALID_PROGRAM, "Unknown opcode at IL offset 0x%X.", at);
        if (cil_operand_kind(instruction.op) == OPERAND_TOKEN &&
            !copy_token(copier, instruction.op, (Token)instruction.operand))
            return false;
    }
    for (uint32_t i = 0; i < body->clause_count; i++)
        if (body->clauses[i].kind == CLAUSE_CATCH && !copy_token(copier, CIL_ISINST, body->clauses[i].class_token))
            return false;
    if (!zones_have_room(copier->tokens.count * sizeof(Resolved), copier->err))
        return false;
    dynamic->token_count = copier->tokens.count;
    if (dynamic->token_count) {
        dynamic->tokens = ARRAY_BESIDE(dynamic, Resolved, dynamic->token_count);
        memcpy(dynamic->tokens, copier->tokens.items, dynamic->token_count * sizeof(Resolved));
    }
    return true;
}

static bool copy_locals(Copier *copier, SyntheticBody *body)
{
    Array *array;
    if (!ask(copier->resolver, RESOLVER_METHOD("GetLocalsSignature", 0), &array, (uintptr_t[4]){0}, copier->err))
        return false;
    Reader blob = reader_of(copy_bytes(&copier->scratch, array));
    body->local_count = read_u8(&blob) == CALLCONV_LOCALS ? read_compressed(&blob) : 0;
    if (body->local_count > reader_left(&blob))
        return error_set(copier->err, ERR_BAD_IMAGE, "The signature of the dynamic method's variables is cut short.");
    if (body->local_count == 0)
        return true;
    bool *pinned = ARRAY_BESIDE(body, bool, body->local_count);
    body->pinned = pinned;
    body->locals = ARRAY_BESIDE(body, Type *, body->local_count);
    for (uint32_t i = 0; i < body->local_count; i++) {
        signature_skip_modifiers(&blob);
        pinned[i] = peek_u8(&blob) == ELEMENT_TYPE_PINNED;
        if (pinned[i])
            read_u8(&blob);
        body->locals[i] = type_from_signature(NULL, &blob, NULL, copier->err);
        if (!body->locals[i] || !type_load_value(body->locals[i], copier->err))
            return false;
    }
    return true;
}

/* DynamicILInfo has them as a data section; ILGenerator gives one at a time, laid out as a Clause is. */
static bool copy_clauses(Copier *copier, SyntheticBody *body)
{
    Array *section;
    if (body->clause_count == 0)
        return true;
    if (!ask(copier->resolver, RESOLVER_METHOD("GetRawEHInfo", 0), &section, (uintptr_t[4]){0}, copier->err))
        return false;
    MethodBody raw = {0};
    if (section) {
        if (!body_read_sections(copy_bytes(&copier->scratch, section), &raw, copier->err))
            return false;
        body->clause_count = raw.clause_count;
    }
    Clause *clauses = ARRAY_BESIDE(body, Clause, body->clause_count);
    body->clauses = clauses;
    for (uint32_t i = 0; i < body->clause_count; i++) {
        if (raw.clause_count)
            clauses[i] = body_clause(&raw, i);
        else if (!ask(copier->resolver, RESOLVER_METHOD("GetEHInfo", 2), NULL,
                      (uintptr_t[4]){i, (uintptr_t)&clauses[i]}, copier->err))
            return false;
    }
    return true;
}

static bool copy_code(Copier *copier, SyntheticBody *body)
{
    Array *il;
    Bool32 init_locals;
    uintptr_t args[4] = {(uintptr_t)&body->max_stack, (uintptr_t)&init_locals, (uintptr_t)&body->clause_count};
    if (!ask(copier->resolver, RESOLVER_METHOD("GetCodeInfo", 3), &il, args, copier->err))
        return false;
    ROOT(il);
    if (il && !zones_have_room(il->length, copier->err))
        return false;
    if (il)
        body->il = keep_bytes(body, il->data, il->length);
    return true;
}

static const SyntheticBody *make_body(Method *method, Error *err)
{
    MethodSource *source = method->source;
    const SyntheticBody *made = atomic_load(&source->body);
    if (made)
        return made;
    Object *resolver = method_dynamic_resolver(method);
    if (!resolver) {
        error_set(err, ERR_INVALID_OPERATION, "The dynamic method '%s' has been garbage collected.",
                  method_name(method));
        return NULL;
    }
    ROOT(resolver);
    DynamicBody *body = NEW_BESIDE(method, DynamicBody);
    body->body.resolve = resolve;
    Copier copier = {.method = method, .resolver = &resolver, .err = err};
    bool copied = copy_code(&copier, &body->body) && copy_locals(&copier, &body->body) &&
                  copy_clauses(&copier, &body->body) && copy_tokens(&copier, body);
    arena_free(&copier.scratch);
    if (!copied)
        return NULL;
    if (copier.calls_dynamic_method)
        source->kept_by_frames = source->resolver;
    return atomic_compare_exchange_strong(&source->body, &made, &body->body) ? &body->body : made;
}

static void create(QCallModule module, const char *name, const uint8_t *blob, uint32_t blob_size,
                   ObjectOnStack resolver, ObjectOnStack result)
{
    if (!unload_pacing_make_room())
        return;
    Error err;
    Type *owner = type_from_token(module.module, GLOBAL_TYPE_TOKEN, NULL, &err);
    const Signature *signature = owner ? signature_parse(NULL, (Bytes){blob, blob_size}, NULL, &err) : NULL;
    if (!signature) {
        throw_error(&err);
        return;
    }
    MethodSource *source = NEW_BESIDE(zone_new(), MethodSource);
    source->is_dynamic = true;
    source->name = (const char *)keep_bytes(source, name, strlen(name) + 1).data;
    source->make_body = make_body;
    source->signature = keep_bytes(source, blob, blob_size);
    source->resolver = gc_handle_new(HANDLE_WEAK_TRACK_RESURRECTION, *resolver.slot);
    if (!source->resolver) {
        throw_out_of_memory();
        return;
    }
    Method *method = method_new_beside(source, METHOD_SYNTHETIC, owner, signature);
    method->source = source;
    method->attributes = METHOD_ATTR_STATIC | ACCESS_PUBLIC;
    method->impl_attributes = IMPL_ATTR_NO_INLINING;
    if (return_method(result, method)) {
        Field *keep_alive = CORELIB_FIELD("System", "RuntimeMethodInfoStub", "m_keepalive");
        gc_store(&OBJECT_FIELD(Object *, *result.slot, keep_alive), *resolver.slot);
    }
}

/* The resolver is gone, but a frame, a stack trace or a compilation may still have the method. */
static void destroy(Method *method)
{
    MethodSource *source = method->source;
    Handle resolver = source->resolver;
    source->resolver = source->kept_by_frames = NULL;
    if (resolver)
        gc_handle_free(resolver);
    reclaim_dynamic_method(method);
}

/* clang-format off */
ICALLS(dynamic_method,
    {"ModuleHandle_GetDynamicMethod", create,
     "void (QCallModule, byte*, byte*, int, ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"RuntimeMethodHandle::IsDynamicMethod", method_is_dynamic, "bool (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle::GetResolver", method_dynamic_resolver,
     "Resolver (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle_Destroy", destroy, "void (RuntimeMethodHandleInternal)", 0});
/* clang-format on */
