#include "vm/debugger/frames.h"

#include <stdlib.h>

#include "loader/signature.h"
#include "vm/base/path.h"
#include "vm/debugger/async.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/tuples.h"
#include "vm/debugger/modules.h"
#include "vm/debugger/session.h"
#include "vm/types/async.h"
#include "vm/types/construct.h"

/* ---- Frames ---- */

typedef struct {
    Evaluator *ev;
    const Thread *thread;
    Frame frame;
    StackFrames list;
} Walk;

static bool add_activation(const Activation *activation, void *data)
{
    Walk *walk = data;
    VECTOR_PUSH(&walk->ev->arena, walk->list,
                (StackFrame){activation->method, activation->il_offset, activation->frame,
                             .described = points_find(walk->frame.code), .thread = walk->thread});
    return true;
}

StackFrames frames_list(Evaluator *ev, const Thread *thread, Transition *newest)
{
    Walk walk = {.ev = ev, .thread = thread};
    lock_acquire(&session.lock);
    for (Transition *transition = newest; transition; transition = transition->previous)
        for (bool more = frame_first(&walk.frame, transition); more; more = frame_next(&walk.frame))
            frame_visit_activations(&walk.frame, add_activation, &walk);
    lock_release(&session.lock);
    return walk.list;
}

Value *frame_value(Evaluator *ev, const StackFrame *frame, uint32_t index)
{
    if (frame->saved)
        return method_is_runtime_async(frame->method) ? continuation_variable(ev, frame, index)
               : index                                ? NULL
                                                      : frame->saved;
    const DescribedCode *described = frame->described;
    if (!described || index >= described->variable_count || !described->variables[index].type)
        return NULL;
    Type *type = described->variables[index].type;
    void **address = (void **)(frame->address + (uintptr_t)(intptr_t)described->variables[index].offset);
    return type->element_type == ELEMENT_TYPE_BYREF && !*address ? NULL : value_at(ev, type, address);
}

/* ---- Variables that the compiler has moved into objects ---- */

typedef struct {
    Evaluator *ev;
    const StackFrame *frame;
    Module *module;
    const Image *pdb;
    const Signature *signature; /* that has the IL's arguments */
    Scope *scope;
    uint32_t depth;
} Builder;

/* The PDB has a range of MoveNext's IL for each field whose name ends with a number. */
static bool is_hoisted_in_scope(const Builder *b, const char *number)
{
    Reader ranges = reader_of(pdb_note(b->pdb, b->frame->method->token, PDB_HOISTED_SCOPES));
    uint32_t start = 0, length = 0;
    for (unsigned long left = strtoul(number, NULL, 10); left && !ranges.overrun; left--) {
        start = read_u32(&ranges);
        length = read_u32(&ranges);
    }
    return ranges.overrun || b->frame->il_offset - start < length;
}

static void declare(Builder *b, const char *name, Value *value);

/* A captured variable or a parameter keeps its name. A hoisted local is <NAME>5__N, and a hoisted closure <>8__N. */
static void declare_fields(Builder *b, Value *holder)
{
    enum { MAX_DEPTH = 64 };
    Error err;
    Field *fields;
    uint32_t count;
    if (value_is_null(holder) || b->depth == MAX_DEPTH)
        return;
    eval_require(b->ev, type_fields(holder->type, &fields, &count, &err), &err);
    b->depth++;
    for (Field *field = fields; field < fields + count; field++) {
        const char *name = field_name(field),
                   *hoisted = *name == '<' ? strstr(name, ">5__") ?: strstr(name, ">8__") : NULL;
        if (field->attributes & FIELD_ATTR_STATIC || (hoisted && !is_hoisted_in_scope(b, hoisted + strlen(">5__"))))
            continue;
        if (hoisted)
            name = arena_substring(&b->ev->arena, name + 1, (size_t)(hoisted - name - 1));
        if (string_equals(name, "<>4__this"))
            name = "this";
        if (*name != '<')
            declare(b, name,
                    tuple_name_by_attribute(b->ev, value_field(b->ev, holder, field), b->module, field->token));
    }
    b->depth--;
}

static void declare(Builder *b, const char *name, Value *value)
{
    if (value && value->type->token && type_holds_variables(value->type))
        declare_fields(b, value);
    else if (value && string_equals(name, "this"))
        b->scope->self = value;
    else if (value && *name && !strpbrk(name, "<$"))
        scope_declare(b->ev, b->scope, name, value);
}

/* ---- Arguments, locals and constants ---- */

/* A local function's closure is an argument without a name. */
static void declare_arguments(Builder *b)
{
    const Method *method = b->frame->method;
    const Signature *signature = b->signature;
    Token *rows = ARENA_ARRAY(&b->ev->arena, Token, signature->param_count + 1u);
    TokenList params = metadata_list(b->module->image, method->token, LIST_PARAMS);
    for (uint32_t i = 0; i < params.count; i++) {
        uint32_t position = metadata_value(b->module->image, token_list_at(params, i), PARAM_SEQUENCE);
        if (position <= signature->param_count)
            rows[position] = token_list_at(params, i);
    }
    for (uint32_t position = !signature->has_this, index = 0; position <= signature->param_count; position++) {
        Value *value = tuple_name_by_attribute(b->ev, frame_value(b->ev, b->frame, index++), b->module,
                                               position ? rows[position] : 0);
        declare(b, position ? metadata_string(b->module->image, rows[position], PARAM_NAME) : "this", value);
    }
}

/* A primitive, a string or an enum, whose type follows its value. The others are left out. */
static Value *read_constant(Builder *b, Token constant)
{
    Reader blob = reader_of(metadata_blob(b->pdb, constant, LOCAL_CONSTANT_SIGNATURE));
    signature_skip_modifiers(&blob);
    ElementType kind = read_u8(&blob);
    if (kind < ELEMENT_TYPE_BOOLEAN || kind > ELEMENT_TYPE_STRING)
        return NULL;
    Type *type = type_primitive(kind);
    Value *zeros = value_new(b->ev, type);
    if (kind == ELEMENT_TYPE_STRING && reader_left(&blob) == 1)
        return zeros;
    Bytes bytes = {blob.next, kind == ELEMENT_TYPE_STRING ? (uint32_t)reader_left(&blob) : type->value_size};
    read_bytes(&blob, bytes.size);
    Error err;
    if (reader_left(&blob))
        type = type_from_token(b->module, signature_read_token(&blob), NULL, &err);
    eval_require(b->ev, type, &err);
    return blob.overrun ? NULL : value_of_constant(b->ev, type, kind, bytes);
}

static void declare_locals(Builder *b, Token scope)
{
    enum { LOCAL_IS_HIDDEN = 1 };
    const Signature *signature = b->signature;
    TokenList locals = metadata_list(b->pdb, scope, LIST_LOCAL_VARIABLES);
    for (uint32_t i = 0; i < locals.count; i++) {
        Token local = token_list_at(locals, i);
        uint32_t index =
            signature->has_this + signature->param_count + metadata_value(b->pdb, local, LOCAL_VARIABLE_INDEX);
        if (!(metadata_value(b->pdb, local, LOCAL_VARIABLE_FLAGS) & LOCAL_IS_HIDDEN))
            declare(b, metadata_string(b->pdb, local, LOCAL_VARIABLE_NAME),
                    tuple_name_by_note(b->ev, frame_value(b->ev, b->frame, index),
                                       pdb_note(b->pdb, local, PDB_TUPLE_NAMES)));
    }
    TokenList constants = metadata_list(b->pdb, scope, LIST_LOCAL_CONSTANTS);
    for (uint32_t i = 0; i < constants.count; i++)
        declare(b, metadata_string(b->pdb, token_list_at(constants, i), LOCAL_CONSTANT_NAME),
                read_constant(b, token_list_at(constants, i)));
}

/* ---- Using directives ---- */

static const char *read_name(Builder *b, Reader *blob)
{
    Bytes name = metadata_blob_at(b->pdb, read_compressed(blob));
    return name.size ? arena_substring(&b->ev->arena, (const char *)name.data, name.size) : "";
}

static void add_usings(Builder *b, Token imports)
{
    enum { ALIAS = 1, ASSEMBLY = 2, NAMESPACE = 4, TYPE = 8, MAX_NESTING = 64 };
    /* What follows each kind of import, in the order of these bits. */
    static const uint8_t parts[] = {0,
                                    NAMESPACE,
                                    ASSEMBLY | NAMESPACE,
                                    TYPE,
                                    ALIAS | NAMESPACE,
                                    ALIAS,
                                    ALIAS | ASSEMBLY,
                                    ALIAS | NAMESPACE,
                                    ALIAS | ASSEMBLY | NAMESPACE,
                                    ALIAS | TYPE};
    for (uint32_t depth = 0; imports && depth < MAX_NESTING; depth++) {
        Reader blob = reader_of(metadata_blob(b->pdb, imports, IMPORT_SCOPE_IMPORTS));
        for (uint32_t kind; (kind = read_compressed(&blob)) && kind < COUNT_OF(parts);) {
            Using directive = {.alias = parts[kind] & ALIAS ? read_name(b, &blob) : NULL};
            if (parts[kind] & ASSEMBLY)
                read_compressed(&blob);
            directive.name_space = parts[kind] & NAMESPACE ? read_name(b, &blob) : NULL;
            Error err = {.kind = ERR_NONE};
            directive.type =
                parts[kind] & TYPE ? type_from_token(b->module, signature_read_token(&blob), NULL, &err) : NULL;
            eval_require(b->ev, directive.type || err.kind != ERR_PENDING, &err);
            if (directive.name_space || directive.type)
                VECTOR_PUSH(&b->ev->arena, b->scope->usings, directive);
        }
        imports = metadata_token(b->pdb, imports, IMPORT_SCOPE_PARENT);
    }
}

/* A later declaration replaces an earlier one: a closure's copy of a parameter is the one that the code uses. */
Scope *frame_scope(Evaluator *ev, const StackFrame *frame)
{
    Method *method = frame->method;
    Builder b = {.ev = ev, .frame = frame, .scope = ARENA_NEW(&ev->arena, Scope)};
    if (method->kind != METHOD_DEFINED)
        return b.scope;
    b.scope->method = method;
    b.scope->type = type_in_source(ev, method->owner);
    b.module = method_module(method);
    b.pdb = module_pdb(b.module);
    if (!b.pdb)
        return b.scope;
    b.signature = eval_signature(ev, method_is_runtime_async(method) ? method_async_body(method) : method);
    declare_arguments(&b);
    TokenList scopes = metadata_list(b.pdb, method->token, LIST_LOCAL_SCOPES);
    for (uint32_t i = 0; i < scopes.count; i++) {
        Token scope = token_list_at(scopes, i);
        if (frame->il_offset - metadata_value(b.pdb, scope, LOCAL_SCOPE_START) <
            metadata_value(b.pdb, scope, LOCAL_SCOPE_LENGTH))
            declare_locals(&b, scope);
    }
    if (scopes.count)
        add_usings(&b, metadata_token(b.pdb, token_list_at(scopes, 0), LOCAL_SCOPE_IMPORTS));
    return b.scope;
}
