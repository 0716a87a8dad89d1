/* vm/types/il_source.h - IL that does not come from an image: a DynamicMethod's, or a stub's of the VM. */
#pragma once

#include "loader/body.h"
#include "vm/types/method.h"

/* The string that an ldstr pushes. One of the two is set. */
typedef struct {
    struct String *fixed;
    Handle movable; /* code loads the string from here at each use */
} Literal;

/* What a token of such IL stands for. */
typedef struct {
    Type *type;
    Method *method;
    Field *field;
    const Signature *signature; /* of a calli */
    const void *pointer;        /* of a CIL_LOAD_POINTER */
    Literal string;
} Resolved;

/* Complete and resolved: compiling it runs no managed code. It lives as long as its method. */
typedef struct SyntheticBody {
    Bytes il;
    uint32_t max_stack, local_count, clause_count;
    Type **locals;
    const bool *pinned; /* by local; may be NULL */
    const Clause *clauses;
    /* Answers for the tokens in `il` and `clauses`, and for no others. Any thread may call it. */
    bool (*resolve)(const struct SyntheticBody *body, Token token, Resolved *resolved, Error *err);
} SyntheticBody;

typedef struct MethodSource {
    const char *name;
    bool hidden; /* from stack traces */
    /* Asked for at the first compilation, on a thread in managed mode, if `body` is NULL. May run managed code. */
    const SyntheticBody *(*make_body)(Method *method, Error *err);
    _Atomic(const SyntheticBody *) body;
    Handle kept_by_frames; /* weak, but its object lives while the method is on a stack; may be NULL */

    bool is_dynamic; /* it is a DynamicMethod's, and the rest is filled */
    Bytes signature;
    Handle resolver; /* weak; NULL once the class library has destroyed the method */
} MethodSource;

static inline bool method_is_dynamic(const Method *method)
{
    return method->kind == METHOD_SYNTHETIC && method->source->is_dynamic;
}

/* The managed half of a DynamicMethod; NULL for any other method, and once it is dead. Never collects. */
static inline Object *method_dynamic_resolver(const Method *method)
{
    Handle resolver = method_is_dynamic(method) ? method->source->resolver : NULL;
    return resolver ? *resolver : NULL;
}
