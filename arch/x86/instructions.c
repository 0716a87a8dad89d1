/* arch/x86/instructions.c - the classes of System.Runtime.Intrinsics.X86. They are encoded with VEX, and so need AVX.
 *
 * A row serves every class that has a method of its name, and both widths: "128" in a name stands for "256" too. */
#include "arch/instructions.h"

#include "arch/x86/lower.h"
#include "vm/base/instruction_sets.h"

typedef enum {
    OPERAND, /* no instruction */
    BINARY,  /* with one operand, that is both sources */
    SWAPPED,
    UNARY,
    BY_DIGIT, /* the row's constant is the /digit */
    BLEND,    /* the constant byte names a third source */
    FUSED,
    UPDATE,    /* has no VEX form; the row's constant is the Width of its second source */
    TO_HALF,   /* the result is the r/m operand */
    TO_REG,    /* a general register is the reg operand */
    TO_RM,     /* ... or the r/m operand */
    FROM_RM,   /* the last source is a general register */
    LOW_BIT,   /* of BINARY's result */
    CONDITION, /* the row's constant is the ConditionCode to test afterwards */
} Form;

/* The fields of Recipe.code, above the opcode. */
enum { FORM_SHIFT = 16, DETAIL_SHIFT = 20, HAS_CONSTANT = 1 << 24, FIELD_MASK = 0xF };

enum { SIGNED = 1, UNSIGNED = 2, WITH_CONSTANT = 4, ONE_LANE = 8, HALF = 16, NEVER_WIDE = 32, GENERAL = 64 };

typedef struct {
    char name[42], operands[4];
    uint8_t form, flags, constant;
    uint16_t opcodes[6]; /* for integer lanes of 1, 2, 4 and 8 bytes, singles, and doubles */
} Row;

/* clang-format off */
#define NP(opcode) (MAP_0F | (opcode))
#define P66(opcode) (PREFIX_66 | MAP_0F | (opcode))
#define PF2(opcode) (PREFIX_F2 | MAP_0F | (opcode))
#define PF3(opcode) (PREFIX_F3 | MAP_0F | (opcode))
#define M38(opcode) (PREFIX_66 | MAP_0F38 | (opcode))
#define M3A(opcode) (PREFIX_66 | MAP_0F3A | (opcode))
#define PACKED(opcode) [4] = NP(opcode), P66(opcode)
#define SCALAR(opcode) [4] = PF3(opcode), PF2(opcode)
#define ANY_INTEGER(opcode) opcode, opcode, opcode, opcode
#define ANY_LANE(opcode) ANY_INTEGER(opcode), opcode, opcode

#define COMPARISON(name, predicate) \
    {"Compare" name, "vv", BINARY, WITH_CONSTANT, predicate, {PACKED(0xC2)}}, \
    {"CompareScalar" name, "vv", BINARY, WITH_CONSTANT, predicate, {SCALAR(0xC2)}}
#define RELATION(name, predicate) \
    COMPARISON(name, predicate), \
    {"CompareScalarOrdered" name, "vv", LOW_BIT, WITH_CONSTANT, predicate, {SCALAR(0xC2)}}, \
    {"CompareScalarUnordered" name, "vv", LOW_BIT, WITH_CONSTANT, predicate, {SCALAR(0xC2)}}
#define OF_FLOATS(name, opcode) \
    {name, "vv", BINARY, 0, 0, {PACKED(opcode)}}, {name "Scalar", "vv", BINARY, 0, 0, {SCALAR(opcode)}}
#define OF_A_FLOAT(name, opcode) \
    {name, "v", UNARY, 0, 0, {PACKED(opcode)}}, \
    {name "Scalar", "v", BINARY, 0, 0, {SCALAR(opcode)}}, \
    {name "Scalar", "vv", BINARY, 0, 0, {SCALAR(opcode)}}
#define ROUNDING(name, mode) \
    {name, "v", UNARY, WITH_CONSTANT, mode, {[4] = M3A(0x08), M3A(0x09)}}, \
    {name "Scalar", "v", BINARY, WITH_CONSTANT, mode, {[4] = M3A(0x0A), M3A(0x0B)}}, \
    {name "Scalar", "vv", BINARY, WITH_CONSTANT, mode, {[4] = M3A(0x0A), M3A(0x0B)}}
#define BY_SIGN(name, operands, form, if_signed, if_unsigned) \
    {name, operands, form, SIGNED, 0, {if_signed}}, {name, operands, form, UNSIGNED, 0, {if_unsigned}}
#define BY_WIDTH(opcode) [2] = (opcode), VEX_W1 | (opcode)
#define FMA(opcode) [4] = M38(opcode), VEX_W1 | M38(opcode)
#define FMA_ROWS(name, opcode) {name, "vvv", FUSED, 0, 0, {FMA(opcode)}}, {name "Scalar", "vvv", FUSED, 0, 0, {FMA((opcode) + 1)}}
#define BMI(name, operands, form, digit, opcode) {name, operands, form, GENERAL, digit, {ANY_INTEGER(MAP_0F38 | (opcode))}}
#define CRC32(width) {"Crc32", "ss", UPDATE, 0, width, {[width] = PREFIX_F2 | MAP_0F38 | 0xF1}}
#define LANES(...) __VA_ARGS__
#define MEMORY(name, operands, flags) {name, operands, OPERAND, flags, 0, {ANY_LANE(1)}}

static const Row rows[] = {
    MEMORY("LoadVector128", "v", 0),
    MEMORY("LoadAlignedVector128", "v", 0),
    MEMORY("LoadAlignedVector128NonTemporal", "v", 0),
    MEMORY("LoadDquVector128", "v", 0),
    MEMORY("LoadScalarVector128", "v", ONE_LANE),
    MEMORY("Store", "v", 0),
    MEMORY("StoreAligned", "v", 0),
    MEMORY("StoreAlignedNonTemporal", "v", 0),
    MEMORY("StoreNonTemporal", "s", ONE_LANE),
    MEMORY("StoreScalar", "v", ONE_LANE),
    MEMORY("StoreLow", "v", HALF),
    {"StoreHigh", "v", BINARY, HALF, 0, {ANY_LANE(NP(0x12))}},
    {"LoadHigh", "vv", BINARY, HALF, 0, {ANY_LANE(NP(0x16))}},
    {"LoadLow", "vv", BINARY, HALF, 0, {ANY_LANE(PF2(0x10))}},
    {"LoadAndDuplicateToVector128", "v", UNARY, HALF, 0, {[5] = PF2(0x12)}},
    {"BroadcastScalarToVector128", "v", UNARY, ONE_LANE, 0, {M38(0x78), M38(0x79), M38(0x58), M38(0x59), M38(0x58), M38(0x59)}},
    {"BroadcastVector128ToVector128", "v", BINARY, HALF | WITH_CONSTANT, 1, {ANY_LANE(M3A(0x18))}},

    {"And", "vv", BINARY, 0, 0, {ANY_INTEGER(P66(0xDB)), PACKED(0x54)}},
    {"AndNot", "vv", BINARY, 0, 0, {ANY_INTEGER(P66(0xDF)), PACKED(0x55)}},
    {"Or", "vv", BINARY, 0, 0, {ANY_INTEGER(P66(0xEB)), PACKED(0x56)}},
    {"Xor", "vv", BINARY, 0, 0, {ANY_INTEGER(P66(0xEF)), PACKED(0x57)}},
    {"MoveMask", "v", TO_REG, 0, 0, {P66(0xD7), PACKED(0x50)}},
    {"TestZ", "vv", CONDITION, 0, CC_E, {ANY_INTEGER(M38(0x17)), M38(0x0E), M38(0x0F)}},
    {"TestC", "vv", CONDITION, 0, CC_B, {ANY_INTEGER(M38(0x17)), M38(0x0E), M38(0x0F)}},
    {"TestNotZAndNotC", "vv", CONDITION, 0, CC_A, {ANY_INTEGER(M38(0x17)), M38(0x0E), M38(0x0F)}},
    {"ShiftLeftLogical", "vv", BINARY, 0, 0, {0, P66(0xF1), P66(0xF2), P66(0xF3)}},
    {"ShiftRightLogical", "vv", BINARY, 0, 0, {0, P66(0xD1), P66(0xD2), P66(0xD3)}},
    {"ShiftRightArithmetic", "vv", BINARY, 0, 0, {0, P66(0xE1), P66(0xE2)}},
    {"ShiftLeftLogical", "vi", BY_DIGIT, 0, 6, {0, P66(0x71), P66(0x72), P66(0x73)}},
    {"ShiftRightLogical", "vi", BY_DIGIT, 0, 2, {0, P66(0x71), P66(0x72), P66(0x73)}},
    {"ShiftRightArithmetic", "vi", BY_DIGIT, 0, 4, {0, P66(0x71), P66(0x72)}},
    {"ShiftLeftLogicalVariable", "vv", BINARY, 0, 0, {BY_WIDTH(M38(0x47))}},
    {"ShiftRightLogicalVariable", "vv", BINARY, 0, 0, {BY_WIDTH(M38(0x45))}},
    {"ShiftRightArithmeticVariable", "vv", BINARY, 0, 0, {[2] = M38(0x46)}},
    {"ShiftLeftLogical128BitLane", "vi", BY_DIGIT, 0, 7, {ANY_INTEGER(P66(0x73))}},
    {"ShiftRightLogical128BitLane", "vi", BY_DIGIT, 0, 3, {ANY_INTEGER(P66(0x73))}},

    {"Add", "vv", BINARY, 0, 0, {P66(0xFC), P66(0xFD), P66(0xFE), P66(0xD4)}},
    {"Subtract", "vv", BINARY, 0, 0, {P66(0xF8), P66(0xF9), P66(0xFA), P66(0xFB)}},
    BY_SIGN("AddSaturate", "vv", BINARY, LANES(P66(0xEC), P66(0xED)), LANES(P66(0xDC), P66(0xDD))),
    BY_SIGN("SubtractSaturate", "vv", BINARY, LANES(P66(0xE8), P66(0xE9)), LANES(P66(0xD8), P66(0xD9))),
    BY_SIGN("Min", "vv", BINARY, LANES(M38(0x38), P66(0xEA), M38(0x39)), LANES(P66(0xDA), M38(0x3A), M38(0x3B))),
    BY_SIGN("Max", "vv", BINARY, LANES(M38(0x3C), P66(0xEE), M38(0x3D)), LANES(P66(0xDE), M38(0x3E), M38(0x3F))),
    BY_SIGN("Multiply", "vv", BINARY, LANES(0, 0, M38(0x28)), LANES(0, 0, P66(0xF4))),
    BY_SIGN("MultiplyHigh", "vv", BINARY, LANES(0, P66(0xE5)), LANES(0, P66(0xE4))),
    {"MultiplyLow", "vv", BINARY, 0, 0, {0, P66(0xD5), M38(0x40)}},
    {"MultiplyHighRoundScale", "vv", BINARY, 0, 0, {0, M38(0x0B)}},
    {"MultiplyAddAdjacent", "vv", BINARY, 0, 0, {M38(0x04), P66(0xF5)}},
    {"Average", "vv", BINARY, 0, 0, {P66(0xE0), P66(0xE3)}},
    {"Abs", "v", UNARY, 0, 0, {M38(0x1C), M38(0x1D), M38(0x1E)}},
    {"Sign", "vv", BINARY, 0, 0, {M38(0x08), M38(0x09), M38(0x0A)}},
    {"SumAbsoluteDifferences", "vv", BINARY, 0, 0, {P66(0xF6)}},
    {"MultipleSumAbsoluteDifferences", "vvi", BINARY, 0, 0, {M3A(0x42)}},
    {"MinHorizontal", "v", UNARY, 0, 0, {0, M38(0x41)}},
    {"HorizontalAdd", "vv", BINARY, 0, 0, {0, M38(0x01), M38(0x02), 0, PF2(0x7C), P66(0x7C)}},
    {"HorizontalSubtract", "vv", BINARY, 0, 0, {0, M38(0x05), M38(0x06), 0, PF2(0x7D), P66(0x7D)}},
    {"HorizontalAddSaturate", "vv", BINARY, 0, 0, {0, M38(0x03)}},
    {"HorizontalSubtractSaturate", "vv", BINARY, 0, 0, {0, M38(0x07)}},
    {"CompareEqual", "vv", BINARY, 0, 0, {P66(0x74), P66(0x75), P66(0x76), M38(0x29)}},
    {"CompareGreaterThan", "vv", BINARY, 0, 0, {P66(0x64), P66(0x65), P66(0x66), M38(0x37)}},
    {"CompareLessThan", "vv", SWAPPED, 0, 0, {P66(0x64), P66(0x65), P66(0x66)}},

    {"Shuffle", "vv", BINARY, 0, 0, {M38(0x00)}},
    {"Shuffle", "vi", UNARY, 0, 0, {0, 0, P66(0x70)}},
    {"Shuffle", "vvi", BINARY, 0, 0, {PACKED(0xC6)}},
    {"ShuffleHigh", "vi", UNARY, 0, 0, {0, PF3(0x70)}},
    {"ShuffleLow", "vi", UNARY, 0, 0, {0, PF2(0x70)}},
    {"AlignRight", "vvi", BINARY, 0, 0, {ANY_INTEGER(M3A(0x0F))}},
    {"UnpackLow", "vv", BINARY, 0, 0, {P66(0x60), P66(0x61), P66(0x62), P66(0x6C), PACKED(0x14)}},
    {"UnpackHigh", "vv", BINARY, 0, 0, {P66(0x68), P66(0x69), P66(0x6A), P66(0x6D), PACKED(0x15)}},
    {"PackSignedSaturate", "vv", BINARY, 0, 0, {0, P66(0x63), P66(0x6B)}},
    {"PackUnsignedSaturate", "vv", BINARY, 0, 0, {0, P66(0x67), M38(0x2B)}},
    {"Blend", "vvi", BINARY, 0, 0, {0, M3A(0x0E), M3A(0x02), 0, M3A(0x0C), M3A(0x0D)}},
    {"BlendVariable", "vvv", BLEND, 0, 0, {ANY_INTEGER(M3A(0x4C)), M3A(0x4A), M3A(0x4B)}},
    {"Extract", "vi", TO_RM, 0, 0, {M3A(0x14), M3A(0x15), M3A(0x16), M3A(0x16)}},
    {"Extract", "vi", UNARY, 0, 0, {[4] = P66(0x70)}},
    {"Insert", "vsi", FROM_RM, 0, 0, {M3A(0x20), P66(0xC4), M3A(0x22), M3A(0x22)}},
    {"Insert", "vvi", BINARY, 0, 0, {[4] = M3A(0x21)}},
    {"MoveScalar", "v", UNARY, 0, 0, {[3] = PF3(0x7E)}},
    {"MoveScalar", "vv", BINARY, 0, 0, {SCALAR(0x10)}},
    {"MoveHighToLow", "vv", BINARY, 0, 0, {[4] = NP(0x12)}},
    {"MoveLowToHigh", "vv", BINARY, 0, 0, {[4] = NP(0x16)}},
    {"MoveAndDuplicate", "v", UNARY, 0, 0, {[5] = PF2(0x12)}},
    {"MoveLowAndDuplicate", "v", UNARY, 0, 0, {[4] = PF3(0x12)}},
    {"MoveHighAndDuplicate", "v", UNARY, 0, 0, {[4] = PF3(0x16)}},
    {"DuplicateEvenIndexed", "v", UNARY, 0, 0, {SCALAR(0x12)}},
    {"DuplicateOddIndexed", "v", UNARY, 0, 0, {[4] = PF3(0x16)}},
    {"ExtractVector128", "vi", TO_HALF, 0, 0, {ANY_LANE(M3A(0x19))}},
    {"InsertVector128", "vvi", BINARY, 0, 0, {ANY_LANE(M3A(0x18))}},
    {"Permute", "vi", UNARY, 0, 0, {[4] = M3A(0x04), M3A(0x05)}},
    {"PermuteVar", "vv", BINARY, 0, 0, {[2] = M38(0x0C), M38(0x0D)}},
    {"Permute2x128", "vvi", BINARY, 0, 0, {ANY_LANE(M3A(0x06))}},
    {"Permute4x64", "vi", UNARY, 0, 0, {[3] = VEX_W1 | M3A(0x00), [5] = VEX_W1 | M3A(0x01)}},
    {"PermuteVar8x32", "vv", SWAPPED, 0, 0, {[2] = M38(0x36)}},

    BY_SIGN("ConvertToVector128Int16", "v", UNARY, M38(0x20), M38(0x30)),
    BY_SIGN("ConvertToVector128Int32", "v", UNARY, LANES(M38(0x21), M38(0x23)), LANES(M38(0x31), M38(0x33))),
    BY_SIGN("ConvertToVector128Int64", "v", UNARY, LANES(M38(0x22), M38(0x24), M38(0x25)), LANES(M38(0x32), M38(0x34), M38(0x35))),
    {"ConvertToVector128Int32", "v", UNARY, 0, 0, {[4] = P66(0x5B), PF2(0xE6)}},
    {"ConvertToVector128Int32WithTruncation", "v", UNARY, 0, 0, {[4] = PF3(0x5B), P66(0xE6)}},
    {"ConvertToVector128Single", "v", UNARY, 0, 0, {[2] = NP(0x5B), [5] = P66(0x5A)}},
    {"ConvertToVector128Double", "v", UNARY, 0, 0, {[2] = PF3(0xE6), [4] = NP(0x5A)}},
    {"ConvertScalarToVector128Single", "vs", FROM_RM, 0, 0, {[2] = PF3(0x2A), PF3(0x2A)}},
    {"ConvertScalarToVector128Double", "vs", FROM_RM, 0, 0, {[2] = PF2(0x2A), PF2(0x2A)}},
    {"ConvertScalarToVector128Single", "vv", BINARY, 0, 0, {[5] = PF2(0x5A)}},
    {"ConvertScalarToVector128Double", "vv", BINARY, 0, 0, {[4] = PF3(0x5A)}},
    {"ConvertScalarToVector128Int32", "s", FROM_RM, 0, 0, {[2] = P66(0x6E)}},
    {"ConvertScalarToVector128UInt32", "s", FROM_RM, 0, 0, {[2] = P66(0x6E)}},
    {"ConvertScalarToVector128Int64", "s", FROM_RM, 0, 0, {[3] = P66(0x6E)}},
    {"ConvertScalarToVector128UInt64", "s", FROM_RM, 0, 0, {[3] = P66(0x6E)}},
    {"ConvertToInt32", "v", TO_RM, NEVER_WIDE, 0, {[2] = P66(0x7E)}},
    {"ConvertToUInt32", "v", TO_RM, NEVER_WIDE, 0, {[2] = P66(0x7E)}},
    {"ConvertToInt64", "v", TO_RM, 0, 0, {[3] = P66(0x7E)}},
    {"ConvertToUInt64", "v", TO_RM, 0, 0, {[3] = P66(0x7E)}},
    {"ConvertToInt32", "v", TO_REG, 0, 0, {SCALAR(0x2D)}},
    {"ConvertToInt64", "v", TO_REG, 0, 0, {SCALAR(0x2D)}},
    {"ConvertToInt32WithTruncation", "v", TO_REG, 0, 0, {SCALAR(0x2C)}},
    {"ConvertToInt64WithTruncation", "v", TO_REG, 0, 0, {SCALAR(0x2C)}},

    OF_FLOATS("Add", 0x58), OF_FLOATS("Multiply", 0x59), OF_FLOATS("Subtract", 0x5C),
    OF_FLOATS("Min", 0x5D), OF_FLOATS("Divide", 0x5E), OF_FLOATS("Max", 0x5F),
    OF_A_FLOAT("Sqrt", 0x51), OF_A_FLOAT("ReciprocalSqrt", 0x52), OF_A_FLOAT("Reciprocal", 0x53),
    {"AddSubtract", "vv", BINARY, 0, 0, {[4] = PF2(0xD0), P66(0xD0)}},
    {"DotProduct", "vvi", BINARY, 0, 0, {[4] = M3A(0x40), M3A(0x41)}},
    ROUNDING("RoundCurrentDirection", 4), ROUNDING("RoundToNearestInteger", 8), ROUNDING("RoundToZero", 11),
    ROUNDING("RoundToNegativeInfinity", 9), ROUNDING("Floor", 9),
    ROUNDING("RoundToPositiveInfinity", 10), ROUNDING("Ceiling", 10),
    RELATION("Equal", 0), RELATION("LessThan", 1), RELATION("LessThanOrEqual", 2),
    RELATION("NotEqual", 4), RELATION("GreaterThanOrEqual", 13), RELATION("GreaterThan", 14),
    COMPARISON("Unordered", 3), COMPARISON("NotLessThan", 5), COMPARISON("NotLessThanOrEqual", 6),
    COMPARISON("Ordered", 7), COMPARISON("NotGreaterThanOrEqual", 9), COMPARISON("NotGreaterThan", 10),
    {"Compare", "vvi", BINARY, 0, 0, {PACKED(0xC2)}},
    {"CompareScalar", "vvi", BINARY, 0, 0, {SCALAR(0xC2)}},

    FMA_ROWS("MultiplyAdd", 0xA8), FMA_ROWS("MultiplySubtract", 0xAA),
    FMA_ROWS("MultiplyAddNegated", 0xAC), FMA_ROWS("MultiplySubtractNegated", 0xAE),
    {"MultiplyAddSubtract", "vvv", FUSED, 0, 0, {FMA(0xA6)}},
    {"MultiplySubtractAdd", "vvv", FUSED, 0, 0, {FMA(0xA7)}},

    BMI("AndNot", "ss", BINARY, 0, 0xF2),
    BMI("BitFieldExtract", "ss", SWAPPED, 0, 0xF7),
    BMI("ResetLowestSetBit", "s", BY_DIGIT, 1, 0xF3),
    BMI("GetMaskUpToLowestSetBit", "s", BY_DIGIT, 2, 0xF3),
    BMI("ExtractLowestSetBit", "s", BY_DIGIT, 3, 0xF3),
    BMI("ZeroHighBits", "ss", SWAPPED, 0, 0xF5),
    BMI("ParallelBitDeposit", "ss", BINARY, 0, PREFIX_F2 | 0xF5),
    BMI("ParallelBitExtract", "ss", BINARY, 0, PREFIX_F3 | 0xF5),

    CRC32(WIDTH_8), CRC32(WIDTH_16), CRC32(WIDTH_32), CRC32(WIDTH_64),

    {"Encrypt", "vv", BINARY, 0, 0, {M38(0xDC)}},
    {"EncryptLast", "vv", BINARY, 0, 0, {M38(0xDD)}},
    {"Decrypt", "vv", BINARY, 0, 0, {M38(0xDE)}},
    {"DecryptLast", "vv", BINARY, 0, 0, {M38(0xDF)}},
    {"InverseMixColumns", "v", UNARY, 0, 0, {M38(0xDB)}},
    {"KeygenAssist", "vi", UNARY, 0, 0, {M3A(0xDF)}},
    {"CarrylessMultiply", "vvi", BINARY, 0, 0, {[3] = M3A(0x44)}},
};

/* The methods that the importer composes, by how their names begin. */
static const struct {
    char prefix[20];
    uint8_t kind, op;
} composed[] = {
    {"LeadingZeroCount", RECIPE_SCALAR, IR_LEADING_ZEROS}, {"TrailingZeroCount", RECIPE_SCALAR, IR_TRAILING_ZEROS},
    {"PopCount", RECIPE_SCALAR, IR_POP_COUNT}, {"MultiplyNoFlags", RECIPE_SCALAR, IR_MUL_HIGH},
    {"MaskLoad", RECIPE_MASKED, 0}, {"MaskStore", RECIPE_MASKED, 0}, {"Gather", RECIPE_GATHER, 0},
    {"LoadFence", RECIPE_FENCE, 0}, {"StoreFence", RECIPE_FENCE, 0}, {"MemoryFence", RECIPE_FENCE, 0},
    {"Prefetch", RECIPE_HINT, 0},
};

/* What each needs besides AVX. The class Avx needs wide vectors, which come only with AVX2. */
static const struct {
    char name[11];
    uint8_t feature, set;
} classes[] = {
    {"X86Base", FEATURE_SSE42, ISA_BASE}, {"Sse", FEATURE_SSE42, ISA_BASE}, {"Sse2", FEATURE_SSE42, ISA_BASE},
    {"Sse3", FEATURE_SSE42, ISA_SSE42}, {"Ssse3", FEATURE_SSE42, ISA_SSE42}, {"Sse41", FEATURE_SSE42, ISA_SSE42},
    {"Sse42", FEATURE_SSE42, ISA_SSE42}, {"Popcnt", FEATURE_POPCNT, ISA_SSE42},
    {"Avx", FEATURE_AVX2, ISA_WIDE_VECTORS}, {"Avx2", FEATURE_AVX2, ISA_WIDE_VECTORS},
    {"Fma", FEATURE_FMA, ISA_WIDE_VECTORS},
    {"Bmi1", FEATURE_BMI1, ISA_AVX2}, {"Bmi2", FEATURE_BMI2, ISA_AVX2}, {"Lzcnt", FEATURE_LZCNT, ISA_AVX2},
    {"Aes", FEATURE_AES, ISA_AES}, {"Pclmulqdq", FEATURE_PCLMULQDQ, ISA_AES},
};
/* clang-format on */

bool arch_has_instruction_class(const char *family, const char *name)
{
    for (uint32_t i = 0; i < COUNT_OF(classes); i++)
        if (string_equals(name, classes[i].name))
            return string_equals(family, "X86") && arch_vector_bytes() && x86_has(FEATURE_AVX) &&
                   x86_has(classes[i].feature) && instruction_set_is_allowed(classes[i].set);
    return false;
}

static uint32_t opcode_in(const Row *row, const char *name, const InstructionQuery *query)
{
    Lane lane = query->lane;
    if (row->name[0] != name[0] || !string_equals(row->name, name) || !string_equals(row->operands, query->operands) ||
        row->flags & (lane_is_unsigned(lane) ? SIGNED : UNSIGNED))
        return 0;
    return row->opcodes[lane_is_float(lane) ? 4 + lane - LANE_F32 : lane / 2];
}

static Recipe recipe_of(const Row *row, uint32_t opcode, const InstructionQuery *query)
{
    bool has_general_reg = (row->form >= TO_REG && row->form <= FROM_RM) || row->flags & GENERAL;
    if (has_general_reg && lane_bytes(row->form == FROM_RM ? query->lane : query->result_lane) == 8)
        opcode |= VEX_W1;
    if (query->is_wide && !(row->flags & NEVER_WIDE))
        opcode |= VEX_256;
    bool has_constant = row->flags & WITH_CONSTANT || strchr(query->operands, 'i');
    uint32_t lane_size = lane_bytes(query->lane), vector_bytes = query->is_wide ? WIDE_VECTOR_BYTES : VECTOR_BYTES;
    return (Recipe){.kind = row->form == OPERAND ? RECIPE_OPERAND : RECIPE_INSTRUCTION,
                    .code = (int32_t)(opcode | row->form << FORM_SHIFT | (row->constant & FIELD_MASK) << DETAIL_SHIFT |
                                      (has_constant ? HAS_CONSTANT : 0)),
                    .constant = row->constant,
                    .memory_bytes = row->flags & ONE_LANE ? lane_size
                                    : row->flags & HALF   ? vector_bytes / 2
                                                          : vector_bytes * lane_size / lane_bytes(query->result_lane)};
}

bool arch_find_recipe(const InstructionQuery *query, Recipe *recipe)
{
    char name[sizeof rows->name] = "";
    char *width = strstr(strncat(name, query->name, sizeof name - 1), "256");
    if (width)
        memcpy(width, (char[]){'1', '2', '8'}, strlen("128"));
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++) {
        uint32_t opcode = opcode_in(row, name, query);
        if (opcode) {
            *recipe = recipe_of(row, opcode, query);
            return true;
        }
    }
    for (uint32_t i = 0; i < COUNT_OF(composed); i++) {
        if (strncmp(name, composed[i].prefix, strlen(composed[i].prefix)) == 0) {
            *recipe = (Recipe){.kind = composed[i].kind, .code = composed[i].op};
            return true;
        }
    }
    *recipe = (Recipe){.kind = RECIPE_FUNCTION, .function = x86_find_function(query)};
    return recipe->function;
}

/* ---- Lowering ---- */

void x86_lower_named_instruction(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    enum { REGISTER_IN_CONSTANT_SHIFT = 4 };
    Assembler *as = &e->as;
    uint32_t code = ins->vector_op, opcode = (uint16_t)code, detail = code >> DETAIL_SHIFT & FIELD_MASK;
    Form form = code >> FORM_SHIFT & FIELD_MASK;
    Reg to = result_reg(result, ir_is_float(ins->type) ? XMM15 : RAX);
    if (form == FUSED) {
        x86_fused(e, opcode, to, args);
        emit_set_result(e, result, to);
        return;
    }
    Operand middle = form == BLEND ? x86_third_source(e, args[1]) : (Operand){0};
    Place last_place = args[ins->arg_count - 1];
    Reg last = emit_in_reg(e, last_place, ir_is_float(last_place.type) ? XMM14 : RAX);
    Reg first = ins->arg_count > 1 ? emit_in_reg(e, args[0], ir_is_float(args[0].type) ? XMM15 : R11)
                : form == FROM_RM  ? NO_SOURCE
                                   : last;
    switch (form) {
    case UPDATE:
        arch_emit_load(e, R11, place_in_reg(first, args[0].type));
        x86_op(as, opcode, detail, R11, x86_reg(last));
        to = R11;
        break;
    case SWAPPED: x86_vex(as, opcode, WIDTH_32, to, last, x86_reg(first)); break;
    case UNARY:
    case TO_REG: x86_vex(as, opcode, WIDTH_32, to, NO_SOURCE, x86_reg(last)); break;
    case BY_DIGIT: x86_vex(as, opcode, WIDTH_32, (Reg)detail, to, x86_reg(last)); break;
    case BLEND: x86_vex(as, opcode, WIDTH_32, to, first, middle); break;
    case TO_HALF:
    case TO_RM: x86_vex(as, opcode, WIDTH_32, last, NO_SOURCE, x86_reg(to)); break;
    case CONDITION: x86_vex(as, opcode, WIDTH_32, first, NO_SOURCE, x86_reg(last)); break;
    default: x86_vex(as, opcode, WIDTH_32, form == LOW_BIT ? XMM15 : to, first, x86_reg(last)); break;
    }
    if (form == BLEND || code & HAS_CONSTANT)
        assembler_put(as, form == BLEND ? (uint32_t)(last - XMM0) << REGISTER_IN_CONSTANT_SHIFT : ins->immediate, 1);
    if (form == LOW_BIT) {
        x86_sse(as, X86_MOVD_STORE, WIDTH_32, XMM15, x86_reg(to));
        x86_alu_immediate(as, ALU_AND, WIDTH_32, x86_reg(to), 1);
    } else if (form == CONDITION) {
        x86_unary(as, X86_SETCC + detail, WIDTH_32, x86_reg(to));
        x86_op(as, X86_MOVZX8, WIDTH_32, to, x86_reg(to));
    }
    emit_set_result(e, result, to);
}
