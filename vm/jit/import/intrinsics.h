/* vm/jit/import/intrinsics.h - the methods of CoreLib whose calls the importer expands.
 *
 * docs/internals/runtime.md says when to write an intrinsic, and when an internal call. */
#pragma once

#include "vm/jit/import/build.h"

/* ---- For the importer ---- */

bool intrinsic_replaces_body(Method *method);                                    /* INTRINSIC_NO_IL */
bool intrinsic_expand(Importer *im, Method *method, Value *args, Value *result); /* false, with nothing built */

/* Whether a call of a method whose IL is a placeholder would find no expansion. For the survey of a class library. */
bool intrinsic_is_missing(Method *method);

/* ---- For the tables ---- */

typedef struct {
    Importer *im;
    Method *method;
    const Signature *signature;
    Value *args;
    uint32_t variant; /* tells apart the methods that share an expansion */
    Value result;
} Expansion;

/* Returns false, having built nothing, to leave the call as it is. */
typedef bool Expander(Expansion *x);

enum {
    INTRINSIC_NO_IL = 1,          /* its IL is a placeholder that throws, or it has none */
    INTRINSIC_TAKES_DEFERRED = 2, /* it gets its arguments as they are, deferred ones too, and not coerced */
    INTRINSIC_OVERRIDDEN = 4,     /* the expansion does what an override does, so it is only for a virtual call */
};

typedef struct {
    const char *type, *name; /* rows of one type stand together */
    Expander *expand;
    uint8_t variant, flags;
} Intrinsic;

typedef struct {
    const Intrinsic *rows;
    uint32_t count;
} IntrinsicTable;

/* Method.intrinsic holds a table's number and a row's in a byte each. */
enum { INTRINSIC_MAX_ROWS = 1 << 8 };

#define INTRINSIC_TABLE(name, rows)                                                             \
    _Static_assert(COUNT_OF(rows) <= INTRINSIC_MAX_ROWS, #name " has too many rows: split it"); \
    const IntrinsicTable name = {rows, COUNT_OF(rows)}

extern const IntrinsicTable memory_intrinsics, number_intrinsics, type_intrinsics, vector_intrinsics,
    processor_intrinsics, net11_intrinsics;

/* The `type` of the rows for Sse2, AdvSimd and their like. */
#define ANY_PROCESSOR_CLASS "*"
bool intrinsic_is_processor_class(const Type *type);
bool intrinsic_lacks_instruction(Method *method); /* of such a class, which claims to be supported */

static inline bool expand_to(Expansion *x, Ins *ins)
{
    x->result = scalar(ins);
    return true;
}

static inline bool expand_to_int(Expansion *x, int32_t value)
{
    return expand_to(x, build_int(x->im, value));
}

/* The method's type argument number `index`, through type_load_value. */
Type *intrinsic_type_argument(Expansion *x, uint32_t index);

/* Gives the row's variant. */
bool intrinsic_constant(Expansion *x);
