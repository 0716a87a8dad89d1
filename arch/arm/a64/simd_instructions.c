/* arch/arm/a64/simd_instructions.c - the classes AdvSimd, Aes, Sha1, Sha256, Dp and Rdm.
 *
 * Their 2,700 methods come from a far shorter table, because names and types are regular:
 * - "Lower" and "Upper" in a name say nothing that the types do not.
 * - "Scalar" asks for the instruction's scalar form.
 * - "ByScalar", "BySelectedScalar" and "BySelectedQuadruplet" multiply by one lane of the last operand. That lane is
 *   first copied to all the others, which spares the allocator the few registers that the by-element forms can name.
 * - One vector, the key, gives Q, the size and the sign. It is the last operand, or the result if that has narrower
 *   lanes.
 *
 * A recipe's code is the finished instruction, with a Form in place of the two lowest register fields. */
#include "arch/arm/a64/simd_instructions.h"

#include "arch/arm/a64/lower.h"
#include "arch/arm/a64/simd_opcodes.h"

#define AS_OPCODE(name, word) name = (word),
enum { A64_SIMD_OPCODES(AS_OPCODE) };
#undef AS_OPCODE

enum {
    U = A64_UNSIGNED,
    Q = 1 << 30,
    SCALAR_FORM = Q | 1 << 28,
    SIZE_SHIFT = 22,
    SHIFT_AMOUNT_SHIFT = 16,
    DUP_LANE_SHIFT = 16,
    EXT_BYTE_SHIFT = 11,
    ADDEND_SHIFT = 10,
    THREE_SOURCE_MASK = 0x5F000000, /* FMADD and its like have only that opcode's bits among these */
};

/* How the operands and the constant go into the instruction. */
typedef enum {
    FORM_CONSTANT_SHIFT = 0x1F, /* the constant is shifted left by so much, and added */
    FORM_SUBTRACTS = 1 << 5,    /* or subtracted */
    FORM_IN_PLACE = 1 << 6,     /* the first operand is also the destination */
    FORM_SWAPS = 1 << 7,        /* the two operands change places */
    FORM_MASK = 0x3FF,
} Form;

/* A row's traits. */
enum {
    SIGNED = 1 << 0,    /* has an unsigned form, for such a key */
    WHOLE = 1 << 1,     /* has no size field */
    PRECISION = 1 << 2, /* has the size field of floats, for integers too */
    IN_PLACE = 1 << 3,  /* as every instruction with three operands is, and every one that narrows into a top half */
    SWAPS = 1 << 4,
    MIXED = 1 << 5,      /* the row is only for two operands whose lanes differ */
    LEFT = 1 << 6,       /* shifts by a constant from 0, below the key's bits */
    RIGHT = 1 << 7,      /* shifts by a constant from 1, up to the key's bits */
    FROM_LANE = 1 << 8,  /* the constant is the lane that EXT begins at */
    REVERSES = 1 << 9,   /* `for_integers` is the size of the pieces that change places within a lane */
    DUPLICATES = 1 << 10 /* the constant is the lane that DUP copies */
};

/* The column goes by the last operand's lanes. Floats fall back on the one for integers, and a scalar on SCALAR_FORM.
 */
typedef struct {
    const char *name;
    uint32_t traits, for_integers, for_floats, for_one_float;
} Row;

/* clang-format off */
#define TO_INTEGERS(rounding, opcode) \
    {"ConvertToInt32Round" rounding, 0, 0, opcode, 0}, {"ConvertToUInt32Round" rounding, 0, 0, (opcode) | U, 0}, \
    {"ConvertToInt64Round" rounding, 0, 0, opcode, 0}, {"ConvertToUInt64Round" rounding, 0, 0, (opcode) | U, 0}

static const Row adv_simd[] = {
    {"Abs",                                   0,                 ABS,         FABS,    FABS_SCALAR},
    {"AbsSaturate",                           0,                 SQABS,       0,       0},
    {"AbsoluteCompareGreaterThan",            0,                 0,           FACGT,   0},
    {"AbsoluteCompareGreaterThanOrEqual",     0,                 0,           FACGE,   0},
    {"AbsoluteCompareLessThan",               SWAPS,             0,           FACGT,   0},
    {"AbsoluteCompareLessThanOrEqual",        SWAPS,             0,           FACGE,   0},
    {"AbsoluteDifference",                    SIGNED,            SABD,        FABD,    0},
    {"AbsoluteDifferenceAdd",                 SIGNED,            SABA,        0,       0},
    {"AbsoluteDifferenceWidening",            SIGNED,            SABDL,       0,       0},
    {"AbsoluteDifferenceWideningAndAdd",      SIGNED,            SABAL,       0,       0},
    {"Add",                                   0,                 ADD,         FADD,    FADD_SCALAR},
    {"AddAcross",                             0,                 ADDV,        0,       0},
    {"AddAcrossWidening",                     SIGNED,            SADDLV,      0,       0},
    {"AddHighNarrowing",                      0,                 ADDHN,       0,       0},
    {"AddPairwise",                           0,                 ADDP,        FADDP,   0},
    {"AddPairwiseScalar",                     0,                 ADDP_SCALAR, FADDP_SCALAR, 0},
    {"AddPairwiseWidening",                   SIGNED,            SADDLP,      0,       0},
    {"AddPairwiseWideningAndAdd",             SIGNED | IN_PLACE, SADALP,      0,       0},
    {"AddPairwiseWideningAndAddScalar",       SIGNED | IN_PLACE, SADALP,      0,       0},
    {"AddPairwiseWideningScalar",             SIGNED,            SADDLP,      0,       0},
    {"AddRoundedHighNarrowing",               0,                 RADDHN,      0,       0},
    {"AddSaturate",                           SIGNED | IN_PLACE | MIXED, USQADD, 0,    0},
    {"AddSaturate",                           SIGNED,            SQADD,       0,       0},
    {"AddWidening",                           SIGNED | MIXED,    SADDW,       0,       0},
    {"AddWidening",                           SIGNED,            SADDL,       0,       0},
    {"And",                                   WHOLE,             AND,         0,       0},
    {"BitwiseClear",                          WHOLE,             BIC,         0,       0},
    {"BitwiseSelect",                         WHOLE,             BSL,         0,       0},
    {"Ceiling",                               0,                 0,           FRINTP,  FRINTP_SCALAR},
    {"CompareEqual",                          0,                 CMEQ,        FCMEQ,   0},
    {"CompareGreaterThan",                    SIGNED,            CMGT,        FCMGT,   0},
    {"CompareGreaterThanOrEqual",             SIGNED,            CMGE,        FCMGE,   0},
    {"CompareLessThan",                       SIGNED | SWAPS,    CMGT,        FCMGT,   0},
    {"CompareLessThanOrEqual",                SIGNED | SWAPS,    CMGE,        FCMGE,   0},
    {"CompareTest",                           0,                 CMTST,       0,       0},
    {"ConvertToDouble",                       SIGNED | PRECISION, SCVTF,      FCVTL,   0},
    {"ConvertToSingle",                       SIGNED | PRECISION, SCVTF,      FCVTN,   0},
    {"ConvertToSingleRoundToOdd",             0,                 0,           FCVTXN,  0},
    TO_INTEGERS("AwayFromZero", FCVTAS),
    TO_INTEGERS("ToEven", FCVTNS),
    TO_INTEGERS("ToNegativeInfinity", FCVTMS),
    TO_INTEGERS("ToPositiveInfinity", FCVTPS),
    TO_INTEGERS("ToZero", FCVTZS),
    {"Divide",                                0,                 0,           FDIV,    FDIV_SCALAR},
    {"DuplicateSelectedScalarToVector128",    DUPLICATES,        DUP,         0,       0},
    {"DuplicateSelectedScalarToVector64",     DUPLICATES,        DUP,         0,       0},
    {"ExtractNarrowing",                      0,                 XTN,         0,       0},
    {"ExtractNarrowingSaturate",              SIGNED,            SQXTN,       0,       0},
    {"ExtractNarrowingSaturateUnsigned",      0,                 SQXTUN,      0,       0},
    {"ExtractVector128",                      FROM_LANE,         EXT,         0,       0},
    {"ExtractVector64",                       FROM_LANE,         EXT,         0,       0},
    {"Floor",                                 0,                 0,           FRINTM,  FRINTM_SCALAR},
    {"FusedAddHalving",                       SIGNED,            SHADD,       0,       0},
    {"FusedAddRoundedHalving",                SIGNED,            SRHADD,      0,       0},
    {"FusedMultiplyAdd",                      0,                 0,           FMLA,    FMADD},
    {"FusedMultiplyAddNegated",               0,                 0,           FNMADD,  FNMADD},
    {"FusedMultiplySubtract",                 0,                 0,           FMLS,    FMSUB},
    {"FusedMultiplySubtractNegated",          0,                 0,           FNMSUB,  FNMSUB},
    {"FusedSubtractHalving",                  SIGNED,            SHSUB,       0,       0},
    {"LeadingSignCount",                      0,                 CLS,         0,       0},
    {"LeadingZeroCount",                      0,                 CLZ,         0,       0},
    {"Max",                                   SIGNED,            SMAX,        FMAX,    FMAX_SCALAR},
    {"MaxAcross",                             SIGNED,            SMAXV,       FMAXV,   0},
    {"MaxNumber",                             0,                 0,           FMAXNM,  FMAXNM_SCALAR},
    {"MaxNumberAcross",                       0,                 0,           FMAXNMV, 0},
    {"MaxNumberPairwise",                     0,                 0,           FMAXNMP, FMAXNMP_SCALAR},
    {"MaxPairwise",                           SIGNED,            SMAXP,       FMAXP,   FMAXP_SCALAR},
    {"Min",                                   SIGNED,            SMIN,        FMIN,    FMIN_SCALAR},
    {"MinAcross",                             SIGNED,            SMINV,       FMINV,   0},
    {"MinNumber",                             0,                 0,           FMINNM,  FMINNM_SCALAR},
    {"MinNumberAcross",                       0,                 0,           FMINNMV, 0},
    {"MinNumberPairwise",                     0,                 0,           FMINNMP, FMINNMP_SCALAR},
    {"MinPairwise",                           SIGNED,            SMINP,       FMINP,   FMINP_SCALAR},
    {"Multiply",                              0,                 MUL,         FMUL,    FMUL_SCALAR},
    {"MultiplyAdd",                           0,                 MLA,         0,       0},
    {"MultiplyDoublingSaturateHigh",          0,                 SQDMULH,     0,       0},
    {"MultiplyDoublingWideningAndAddSaturate", 0,                SQDMLAL,     0,       0},
    {"MultiplyDoublingWideningAndSubtractSaturate", 0,           SQDMLSL,     0,       0},
    {"MultiplyDoublingWideningSaturate",      0,                 SQDMULL,     0,       0},
    {"MultiplyExtended",                      0,                 0,           FMULX,   0},
    {"MultiplyRoundedDoublingSaturateHigh",   0,                 SQRDMULH,    0,       0},
    {"MultiplySubtract",                      0,                 MLS,         0,       0},
    {"MultiplyWidening",                      SIGNED,            SMULL,       0,       0},
    {"MultiplyWideningAndAdd",                SIGNED,            SMLAL,       0,       0},
    {"MultiplyWideningAndSubtract",           SIGNED,            SMLSL,       0,       0},
    {"Negate",                                0,                 NEG,         FNEG,    FNEG_SCALAR},
    {"NegateSaturate",                        0,                 SQNEG,       0,       0},
    {"Not",                                   WHOLE,             NOT,         0,       0},
    {"Or",                                    WHOLE,             ORR,         0,       0},
    {"OrNot",                                 WHOLE,             ORN,         0,       0},
    {"PolynomialMultiply",                    0,                 PMUL,        0,       0},
    {"PolynomialMultiplyWidening",            0,                 PMULL,       0,       0},
    {"PopCount",                              0,                 CNT,         0,       0},
    {"ReciprocalEstimate",                    0,                 URECPE,      FRECPE,  0},
    {"ReciprocalExponent",                    0,                 0,           FRECPX,  0},
    {"ReciprocalSquareRootEstimate",          0,                 URSQRTE,     FRSQRTE, 0},
    {"ReciprocalSquareRootStep",              0,                 0,           FRSQRTS, 0},
    {"ReciprocalStep",                        0,                 0,           FRECPS,  0},
    {"ReverseElement16",                      REVERSES,          BYTES_2,     0,       0},
    {"ReverseElement32",                      REVERSES,          BYTES_4,     0,       0},
    {"ReverseElement8",                       REVERSES,          BYTES_1,     0,       0},
    {"ReverseElementBits",                    WHOLE,             RBIT,        0,       0},
    {"RoundAwayFromZero",                     0,                 0,           FRINTA,  FRINTA_SCALAR},
    {"RoundToNearest",                        0,                 0,           FRINTN,  FRINTN_SCALAR},
    {"RoundToNegativeInfinity",               0,                 0,           FRINTM,  FRINTM_SCALAR},
    {"RoundToPositiveInfinity",               0,                 0,           FRINTP,  FRINTP_SCALAR},
    {"RoundToZero",                           0,                 0,           FRINTZ,  FRINTZ_SCALAR},
    {"ShiftArithmetic",                       0,                 SSHL,        0,       0},
    {"ShiftArithmeticRounded",                0,                 SRSHL,       0,       0},
    {"ShiftArithmeticRoundedSaturate",        0,                 SQRSHL,      0,       0},
    {"ShiftArithmeticSaturate",               0,                 SQSHL,       0,       0},
    {"ShiftLeftAndInsert",                    LEFT | IN_PLACE,   SLI,         0,       0},
    {"ShiftLeftLogical",                      LEFT,              SHL,         0,       0},
    {"ShiftLeftLogicalSaturate",              LEFT | SIGNED,     SQSHL_IMMEDIATE, 0,   0},
    {"ShiftLeftLogicalSaturateUnsigned",      LEFT,              SQSHLU,      0,       0},
    {"ShiftLeftLogicalWidening",              LEFT | SIGNED,     SSHLL,       0,       0},
    {"ShiftLogical",                          0,                 SSHL | U,    0,       0},
    {"ShiftLogicalRounded",                   0,                 SRSHL | U,   0,       0},
    {"ShiftLogicalRoundedSaturate",           0,                 SQRSHL | U,  0,       0},
    {"ShiftLogicalSaturate",                  0,                 SQSHL | U,   0,       0},
    {"ShiftRightAndInsert",                   RIGHT | IN_PLACE,  SRI,         0,       0},
    {"ShiftRightArithmetic",                  RIGHT,             SSHR,        0,       0},
    {"ShiftRightArithmeticAdd",               RIGHT | IN_PLACE,  SSRA,        0,       0},
    {"ShiftRightArithmeticNarrowingSaturate", RIGHT,             SQSHRN,      0,       0},
    {"ShiftRightArithmeticNarrowingSaturateUnsigned", RIGHT,     SQSHRUN,     0,       0},
    {"ShiftRightArithmeticRounded",           RIGHT,             SRSHR,       0,       0},
    {"ShiftRightArithmeticRoundedAdd",        RIGHT | IN_PLACE,  SRSRA,       0,       0},
    {"ShiftRightArithmeticRoundedNarrowingSaturate", RIGHT,      SQRSHRN,     0,       0},
    {"ShiftRightArithmeticRoundedNarrowingSaturateUnsigned", RIGHT, SQRSHRUN, 0,       0},
    {"ShiftRightLogical",                     RIGHT,             SSHR | U,    0,       0},
    {"ShiftRightLogicalAdd",                  RIGHT | IN_PLACE,  SSRA | U,    0,       0},
    {"ShiftRightLogicalNarrowing",            RIGHT,             SHRN,        0,       0},
    {"ShiftRightLogicalNarrowingSaturate",    RIGHT,             SQSHRN | U,  0,       0},
    {"ShiftRightLogicalRounded",              RIGHT,             SRSHR | U,   0,       0},
    {"ShiftRightLogicalRoundedAdd",           RIGHT | IN_PLACE,  SRSRA | U,   0,       0},
    {"ShiftRightLogicalRoundedNarrowing",     RIGHT,             RSHRN,       0,       0},
    {"ShiftRightLogicalRoundedNarrowingSaturate", RIGHT,         SQRSHRN | U, 0,       0},
    {"SignExtendWidening",                    LEFT,              SSHLL,       0,       0},
    {"Sqrt",                                  0,                 0,           FSQRT,   FSQRT_SCALAR},
    {"Subtract",                              0,                 SUB,         FSUB,    FSUB_SCALAR},
    {"SubtractHighNarrowing",                 0,                 SUBHN,       0,       0},
    {"SubtractRoundedHighNarrowing",          0,                 RSUBHN,      0,       0},
    {"SubtractSaturate",                      SIGNED,            SQSUB,       0,       0},
    {"SubtractWidening",                      SIGNED | MIXED,    SSUBW,       0,       0},
    {"SubtractWidening",                      SIGNED,            SSUBL,       0,       0},
    {"TransposeEven",                         0,                 TRN1,        0,       0},
    {"TransposeOdd",                          0,                 TRN2,        0,       0},
    {"UnzipEven",                             0,                 UZP1,        0,       0},
    {"UnzipOdd",                              0,                 UZP2,        0,       0},
    {"VectorTableLookup",                     WHOLE,             TBL,         0,       0},
    {"VectorTableLookupExtension",            WHOLE,             TBX,         0,       0},
    {"Xor",                                   WHOLE,             EOR,         0,       0},
    {"ZeroExtendWidening",                    LEFT,              SSHLL | U,   0,       0},
    {"ZipHigh",                               0,                 ZIP2,        0,       0},
    {"ZipLow",                                0,                 ZIP1,        0,       0},
    {0},
};

static const Row aes[] = {
    {"Decrypt",                    WHOLE | IN_PLACE, AESD,   0, 0},
    {"Encrypt",                    WHOLE | IN_PLACE, AESE,   0, 0},
    {"InverseMixColumns",          WHOLE,            AESIMC, 0, 0},
    {"MixColumns",                 WHOLE,            AESMC,  0, 0},
    {"PolynomialMultiplyWidening", 0,                PMULL,  0, 0},
    {0},
};

static const Row sha1[] = {
    {"FixedRotate",        WHOLE,            SHA1H,   0, 0},
    {"HashUpdateChoose",   WHOLE,            SHA1C,   0, 0},
    {"HashUpdateMajority", WHOLE,            SHA1M,   0, 0},
    {"HashUpdateParity",   WHOLE,            SHA1P,   0, 0},
    {"ScheduleUpdate0",    WHOLE,            SHA1SU0, 0, 0},
    {"ScheduleUpdate1",    WHOLE | IN_PLACE, SHA1SU1, 0, 0},
    {0},
};

static const Row sha256[] = {
    {"HashUpdate1",     WHOLE,            SHA256H,   0, 0},
    {"HashUpdate2",     WHOLE,            SHA256H2,  0, 0},
    {"ScheduleUpdate0", WHOLE | IN_PLACE, SHA256SU0, 0, 0},
    {"ScheduleUpdate1", WHOLE,            SHA256SU1, 0, 0},
    {0},
};

static const Row dp[] = {{"DotProduct", WHOLE | SIGNED, SDOT, 0, 0}, {0}};

static const Row rdm[] = {
    {"MultiplyRoundedDoublingAndAddSaturateHigh",      0, SQRDMLAH, 0, 0},
    {"MultiplyRoundedDoublingAndSubtractSaturateHigh", 0, SQRDMLSH, 0, 0},
    {0},
};

static const struct {
    char name[8];
    const Row *rows;
} classes[] = {{"AdvSimd", adv_simd}, {"Aes", aes}, {"Sha1", sha1}, {"Sha256", sha256}, {"Dp", dp}, {"Rdm", rdm}};

/* The methods of AdvSimd that the importer puts together. The first row that a name begins with applies. */
static const struct {
    char prefix[20];
    uint8_t composite, constant_position; /* or 0 if there is no lane number */
} composites[] = {
    {"DuplicateToVector",   COMPOSITE_SPLAT,       0},
    {"InsertScalar",        COMPOSITE_INSERT,      1},
    {"LoadAndInsertScalar", COMPOSITE_ONE_LANE,    1},
    {"LoadAndReplicate",    COMPOSITE_REPLICATED,  0},
    {"LoadPairScalar",      COMPOSITE_FIRST_LANE,  0},
    {"Load",                COMPOSITE_CONSECUTIVE, 0},
    {"StorePairScalar",     COMPOSITE_FIRST_LANE,  0},
    {"StoreSelectedScalar", COMPOSITE_ONE_LANE,    2},
    {"StoreVectorAndZip",   COMPOSITE_INTERLEAVED, 0},
    {"Store",               COMPOSITE_CONSECUTIVE, 0},
};
/* clang-format on */

static uint32_t size_of(Lane lane)
{
    return __builtin_ctz(lane_bytes(lane));
}

/* ---- Methods that are several instructions ---- */

static bool as_composite(const InstructionQuery *query, Recipe *recipe, Composite composite, uint32_t constant_position)
{
    VectorShape first = query->vectors[0];
    *recipe = (Recipe){.kind = RECIPE_COMPOSITE,
                       .code = composite,
                       .constant_position = (uint8_t)constant_position,
                       .constant_count = (uint8_t)(first.size_bytes / lane_bytes(first.lane))};
    return true;
}

static bool find_composite(const InstructionQuery *query, Recipe *recipe)
{
    const char *name = query->name;
    if (string_equals(name, "Extract") || string_equals(name, "Insert"))
        return as_composite(query, recipe, name[0] == 'E' ? COMPOSITE_EXTRACT : COMPOSITE_INSERT, 1);
    if (strstr(name, "AndUnzip"))
        return as_composite(query, recipe, COMPOSITE_INTERLEAVED, 0);
    if (strstr(name, "TableLookup") && query->vectors[query->vector_count - 2].is_tuple)
        return as_composite(query, recipe, COMPOSITE_LOOK_UP, 0);
    for (uint32_t i = 0; i < COUNT_OF(composites); i++)
        if (strncmp(name, composites[i].prefix, strlen(composites[i].prefix)) == 0)
            return as_composite(query, recipe, composites[i].composite, composites[i].constant_position);
    return false;
}

/* ---- Methods that are one ---- */

/* A method's name, taken apart. */
typedef struct {
    char stem[96];
    bool is_scalar, by_lane, by_quadruplet;
} Name;

static bool remove_word(char *text, const char *word)
{
    char *at = strstr(text, word);
    if (at)
        memmove(at, at + strlen(word), strlen(at + strlen(word)) + 1);
    return at != NULL;
}

static void parse_name(Name *name, const char *text)
{
    memcpy(name->stem, text, strnlen(text, sizeof name->stem - 1));
    name->by_quadruplet = remove_word(name->stem, "BySelectedQuadruplet");
    name->by_lane =
        name->by_quadruplet || remove_word(name->stem, "BySelectedScalar") || remove_word(name->stem, "ByScalar");
    name->is_scalar = remove_word(name->stem, "Scalar");
    remove_word(name->stem, "Lower");
    remove_word(name->stem, "Upper");
}

static const Row *find_row(const Row *rows, const char *name, const InstructionQuery *query)
{
    for (const Row *row = rows; row->name; row++)
        if (row->name[0] == name[0] && string_equals(row->name, name) &&
            (!(row->traits & MIXED) || query->vectors[0].lane != query->vectors[1].lane))
            return row;
    return NULL;
}

/* DUP (element), into all 16 bytes. */
static int32_t duplicate_lane(uint32_t size)
{
    return (int32_t)(DUP | Q | 1u << (DUP_LANE_SHIFT + size) | (DUP_LANE_SHIFT + size + 1));
}

static uint32_t choose_opcode(const Row *row, bool is_scalar, bool is_float, VectorShape key)
{
    static const uint32_t reversals[] = {[BYTES_2] = REV16, [BYTES_4] = REV32, [BYTES_8] = REV64};
    if (is_float && is_scalar && row->for_one_float)
        return row->for_one_float;
    uint32_t opcode = is_float ? row->for_floats : row->for_integers;
    if (row->traits & REVERSES)
        opcode = reversals[size_of(key.lane)] | opcode << SIZE_SHIFT;
    if (row->traits & SIGNED && lane_is_unsigned(key.lane))
        opcode ^= U;
    return opcode | (is_scalar ? SCALAR_FORM : key.size_bytes == VECTOR_BYTES ? Q : 0);
}

/* The bits that give the size of the lanes, with the Form of the constant, whose range this sets. */
static uint32_t size_and_constant(const Row *row, bool is_float, VectorShape key, Recipe *recipe)
{
    uint32_t size = size_of(key.lane), bits = 8u << size;
    if (row->traits & FROM_LANE) {
        recipe->constant_count = key.size_bytes >> size;
        return EXT_BYTE_SHIFT + size;
    }
    if (row->traits & (LEFT | RIGHT)) {
        recipe->least_constant = row->traits & RIGHT ? 1 : 0;
        recipe->constant_count = (uint8_t)bits;
        return SHIFT_AMOUNT_SHIFT |
               (row->traits & LEFT ? bits << SHIFT_AMOUNT_SHIFT : 2 * bits << SHIFT_AMOUNT_SHIFT | FORM_SUBTRACTS);
    }
    if (row->traits & (WHOLE | REVERSES))
        return 0;
    return (is_float || row->traits & PRECISION ? size == BYTES_8 : size) << SIZE_SHIFT;
}

/* As on `dotnet`, the three plain shifts take any count. */
static void allow_any_count(const Row *row, const Name *name, VectorShape key, Recipe *recipe)
{
    if (row->for_integers != SHL && (row->for_integers & ~(uint32_t)U) != SSHR)
        return;
    Row by_vector = {.for_integers = row->for_integers == SSHR ? SSHL : SSHL | U};
    recipe->by_vector_code =
        (int32_t)(choose_opcode(&by_vector, name->is_scalar, false, key) | size_of(key.lane) << SIZE_SHIFT);
    recipe->direction = row->traits & LEFT ? 1 : -1;
}

static void make_recipe(const Row *row, const Name *name, const InstructionQuery *query, Recipe *recipe)
{
    *recipe = (Recipe){.kind = RECIPE_INSTRUCTION};
    if (name->by_lane || row->traits & DUPLICATES) {
        VectorShape source = query->vectors[query->vector_count - 1];
        uint32_t size = name->by_quadruplet ? BYTES_4 : size_of(source.lane);
        recipe->constant_count = source.size_bytes >> size;
        *(name->by_lane ? &recipe->first_code : &recipe->code) = duplicate_lane(size);
        if (!name->by_lane)
            return;
    }
    VectorShape operand = query->vectors[query->vector_count - 1 - name->by_lane];
    bool narrows = lane_bytes(query->result.lane) < lane_bytes(operand.lane);
    VectorShape key = narrows ? query->result : operand;
    bool is_float = lane_is_float(operand.lane) && row->for_floats;
    bool is_in_place =
        row->traits & IN_PLACE || query->vector_count == 3 || (narrows && key.size_bytes == VECTOR_BYTES);
    recipe->code =
        (int32_t)(choose_opcode(row, name->is_scalar, is_float, key) | size_and_constant(row, is_float, key, recipe) |
                  (is_in_place ? FORM_IN_PLACE : 0) | (row->traits & SWAPS ? FORM_SWAPS : 0));
    allow_any_count(row, name, key, recipe);
}

bool a64_find_simd_recipe(const InstructionQuery *query, Recipe *recipe)
{
    const Row *rows = NULL;
    for (uint32_t i = 0; i < COUNT_OF(classes) && !rows; i++)
        rows = string_equals(classes[i].name, query->class_name) ? classes[i].rows : NULL;
    if (!rows)
        return false;
    if (rows == adv_simd && find_composite(query, recipe))
        return true;
    Name name = {0};
    const Row *row = find_row(rows, query->name, query);
    if (!row) {
        parse_name(&name, query->name);
        row = find_row(rows, name.stem, query);
    }
    if (row)
        make_recipe(row, &name, query, recipe);
    return row != NULL;
}

/* ---- Lowering ---- */

void a64_lower_simd_instruction(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    uint32_t form = ins->vector_op & FORM_MASK, constant = (uint32_t)ins->immediate << (form & FORM_CONSTANT_SHIFT);
    uint32_t word = ins->vector_op - form + (form & FORM_SUBTRACTS ? -constant : constant);
    uint32_t first = form & FORM_IN_PLACE ? 1 : 0;
    bool has_second = ins->arg_count > first + 1;
    Reg to = result_reg(result, V31), a = emit_in_reg(e, args[first], V30);
    Reg b = has_second ? emit_in_reg(e, args[first + 1], V29) : V0;
    if ((word & THREE_SOURCE_MASK) == FMADD) {
        word |= (uint32_t)(emit_in_reg(e, args[0], V31) - V0) << ADDEND_SHIFT;
    } else if (form & FORM_IN_PLACE && !place_is_reg(args[0], to)) {
        to = to == a || (has_second && to == b) ? V31 : to;
        arch_emit_load(e, to, args[0]);
    }
    a64_simd(&e->as, word, 0, to, form & FORM_SWAPS ? b : a, form & FORM_SWAPS ? a : b);
    emit_set_result(e, result, to);
}
