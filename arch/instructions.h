/* arch/instructions.h - the class library's methods that stand for one processor instruction each, such as Sse2.Add.
 *
 * The importer describes a method, and the back end answers with a recipe. The importer sees to memory and to the
 * constant operand, so a back end's instructions work on registers alone. A back end need not have any. */
#pragma once

#include "vm/jit/ir/vector.h"

typedef struct {
    uint8_t lane, size_bytes;
    bool is_tuple; /* of several such vectors */
} VectorShape;

typedef struct {
    const char *name, *class_name; /* the class that a nested X64 or Arm64 is in */
    /* A letter for each parameter: v for a vector or a pointer to its lanes, s for a scalar, i for the constant byte.
     * The pointer that a method stores through has none. */
    char operands[6];
    Lane lane, result_lane; /* of the last operand but the constant; of the result, or the same if that has none */
    bool stores;
    bool is_wide;                   /* an operand or the result is a Vector256 */
    VectorShape vectors[3], result; /* the first parameters that hold vectors; zeros for a result that holds none */
    uint32_t vector_count;
} InstructionQuery;

typedef enum {
    RECIPE_INSTRUCTION, /* an IR_VECTOR with `code` as `vector_op`, and the constant as `immediate` */
    RECIPE_OPERAND,     /* the operand itself: the method only loads or stores */
    RECIPE_FUNCTION,    /* a call of `function`, as of an import */
    RECIPE_SCALAR,      /* the IrOp `code`, unsigned. A pointer after MUL_HIGH's operands is for the low half */
    RECIPE_MASKED,      /* a load with a pointer and a mask, or a store with those and a vector */
    RECIPE_GATHER,    /* with a pointer, indices and a scale; or what is not selected, those two, a mask and a scale */
    RECIPE_COMPOSITE, /* the Composite `code` */
    RECIPE_FENCE,
    RECIPE_HINT, /* nothing need be done */
} RecipeKind;

/* What the importer puts together from simpler instructions. A method that accesses memory stores if it has no result;
 * it may move one vector or several, and each has memory right after the one before. */
typedef enum {
    COMPOSITE_EXTRACT,     /* a lane, as a scalar */
    COMPOSITE_INSERT,      /* a scalar, or another vector's first lane */
    COMPOSITE_SPLAT,       /* a scalar */
    COMPOSITE_LOOK_UP,     /* bytes in a tuple of tables; a vector before that has the bytes for indices out of range */
    COMPOSITE_CONSECUTIVE, /* whole vectors */
    COMPOSITE_INTERLEAVED, /* whole vectors, but memory has the first lane of each, then the second, and so on */
    COMPOSITE_ONE_LANE,    /* a load keeps the other lanes */
    COMPOSITE_FIRST_LANE,  /* a load clears them */
    COMPOSITE_REPLICATED,  /* a load into every lane */
} Composite;

typedef struct {
    RecipeKind kind;
    int32_t code;       /* at least VECTOR_OP_COUNT */
    uint8_t constant;   /* unless the method takes one */
    int32_t first_code; /* if not 0, an instruction that takes the constant, and is first applied to the last vector */
    uint8_t constant_position; /* the parameter that is the constant, if this is not 0; otherwise see `operands` */
    uint8_t least_constant, constant_count; /* others throw ArgumentOutOfRangeException. A count of 0 allows all */
    /* If not 0, the shift to use for any other count, or a variable one. It has count * `direction` in each lane. */
    int32_t by_vector_code;
    int8_t direction;
    uint32_t memory_bytes; /* read through a pointer into the low lanes, or written from them */
    const void *function;
} Recipe;

/* The classes are named as within System.Runtime.Intrinsics: "X86" and "Sse2", which stands for its nested X64 too.
 * A class is supported whole, or not at all. */
bool arch_has_instruction_class(const char *family, const char *name);
bool arch_find_recipe(const InstructionQuery *query, Recipe *recipe);
