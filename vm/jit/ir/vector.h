/* vm/jit/ir/vector.h - the operations of IR_VECTOR. Vectors are a capability, which a back end may lack in whole or in
 * part.
 *
 * The importer composes the class library's portable vector methods from these, and leaves to its IL any method that
 * needs one that is missing. An operation past those listed here is the back end's own: see arch/instructions.h. */
#pragma once

#include "vm/types/storage.h"

/* In the order of the element types. */
typedef enum { LANE_I8, LANE_U8, LANE_I16, LANE_U16, LANE_I32, LANE_U32, LANE_I64, LANE_U64, LANE_F32, LANE_F64 } Lane;

/* Operands and results are vectors of one width, unless stated. A small integer outside a vector is an IR_I32. */
/* clang-format off */
#define VECTOR_OPS(X) \
    X(SPLAT)          /* the scalar a in every lane */ \
    X(FIRST)          /* the scalar a in the first lane; the others are unspecified */ \
    X(PAIR)           /* the low half, then the high: two IR_I64 for an IR_V128, and two of those for an IR_V256 */ \
    X(HALF)           /* number `immediate` of an IR_V256 */ \
    X(EXTRACT)        /* lane number `immediate` of an IR_V128; a small integer is zero-extended */ \
    X(INSERT)         /* the IR_V128 a, with the scalar b as its lane number `immediate` */ \
    X(MASK)           /* an IR_I32 with each lane's top bit */ \
    X(AND) \
    X(OR) \
    X(XOR) \
    X(AND_NOT)        /* a & ~b */ \
    X(ADD) \
    X(SUB) \
    X(EQUAL)          /* all ones or all zeros in each lane; false for NaN */ \
    /* A back end with vectors has those above for every lane, and SHUFFLE for bytes. The rest are optional. */ \
    X(SHUFFLE)        /* the bytes of a that those of b name: 0 where b's top bit is set, and unspecified from 16 to 127. \
                         Each half of an IR_V256 is shuffled by itself, and there the names are taken modulo 16 */ \
    X(PERMUTE)        /* the lanes of the IR_V256 a that those of b name, modulo their number */ \
    X(GREATER) \
    X(GREATER_EQUAL) \
    X(MUL) \
    X(MUL_LOW_HALVES) /* of each lane, as unsigned numbers */ \
    X(MULTIPLY_ADD)   /* a * b + c, rounded once; of scalars too */ \
    X(DIV) \
    X(SQRT) \
    X(MIN)            /* a < b ? a : b */ \
    X(MAX) \
    X(ADD_SATURATING) \
    X(SUB_SATURATING) \
    X(SHL)            /* b is an IR_I32, less than the lane's width */ \
    X(SHR) \
    X(SAR) \
    X(WIDEN_LOW)      /* the lane is the operand's */ \
    X(WIDEN_HIGH) \
    X(PACK)           /* the lanes of a, then of b, at half their width, which integers fit as unsigned numbers */ \
    X(INT_TO_FLOAT)   /* of the same width */ \
    X(FLOAT_TO_INT)   /* signed, of the same width; the least integer for NaN and for whatever is out of range */ \
    X(ROUND)          /* `immediate` is a Rounding */
/* clang-format on */

#define AS_VECTOR_OP(name) VECTOR_##name,
typedef enum { VECTOR_OPS(AS_VECTOR_OP) VECTOR_OP_COUNT } VectorOp;
#undef AS_VECTOR_OP

static inline uint32_t lane_bytes(Lane lane)
{
    return lane == LANE_F32 ? 4 : lane == LANE_F64 ? 8 : 1U << lane / 2;
}

static inline bool lane_is_float(Lane lane)
{
    return lane >= LANE_F32;
}

static inline bool lane_is_unsigned(Lane lane)
{
    return !lane_is_float(lane) && lane % 2;
}

/* The back end's. */
uint32_t arch_vector_bytes(void);                /* of its widest vectors, or 0 */
bool arch_has_vector_op(VectorOp op, Lane lane); /* for every width alike */
