/* arch/instructions.h - the class library's methods that stand for one processor instruction each, such as Sse2.Add.
 *
 * The importer describes a method, and the back end answers with a recipe. The importer sees to memory and to the
 * constant operand, so a back end's instructions work on registers alone. A back end need not have any. */
#pragma once

#include "vm/jit/ir/vector.h"

typedef struct {
    const char *name;
    /* A letter for each parameter: v for a vector or a pointer to its lanes, s for a scalar, i for the constant byte.
     * The pointer that a method stores through has none. */
    char operands[6];
    Lane lane, result_lane; /* of the last operand but the constant; of the result, or the same if that has none */
    bool stores;
    bool is_wide; /* an operand or the result is a Vector256 */
} InstructionQuery;

typedef enum {
    RECIPE_INSTRUCTION, /* an IR_VECTOR with `code` as `vector_op`, and the constant as `immediate` */
    RECIPE_OPERAND,     /* the operand itself: the method only loads or stores */
    RECIPE_FUNCTION,    /* a call of `function`, as of an import */
    RECIPE_SCALAR,      /* the IrOp `code`, unsigned. A pointer after MUL_HIGH's operands is for the low half */
    RECIPE_MASKED,      /* a load with a pointer and a mask, or a store with those and a vector */
    RECIPE_GATHER, /* with a pointer, indices and a scale; or what is not selected, those two, a mask and a scale */
    RECIPE_FENCE,
    RECIPE_HINT, /* nothing need be done */
} RecipeKind;

typedef struct {
    RecipeKind kind;
    int32_t code;          /* at least VECTOR_OP_COUNT */
    uint8_t constant;      /* unless the method takes one */
    uint32_t memory_bytes; /* read through a pointer into the low lanes, or written from them */
    const void *function;
} Recipe;

/* The classes are named as within System.Runtime.Intrinsics: "X86" and "Sse2", which stands for its nested X64 too.
 * A class is supported whole, or not at all. */
bool arch_has_instruction_class(const char *family, const char *name);
bool arch_find_recipe(const InstructionQuery *query, Recipe *recipe);
