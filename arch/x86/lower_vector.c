/* arch/x86/lower_vector.c - vectors, in SSE4.2. With AVX, the same instructions take a third operand. */
#include "arch/x86/lower.h"
#include "vm/jit/vector.h"

enum { INT_0F = PREFIX_66 | MAP_0F, INT_38 = PREFIX_66 | MAP_0F38, INT_3A = PREFIX_66 | MAP_0F3A };

/* clang-format off */
enum {
    PSHUFD = INT_0F | 0x70, PSHUFLW = PREFIX_F2 | MAP_0F | 0x70, MOVDDUP = PREFIX_F2 | MAP_0F | 0x12,
    PUNPCKLBW = INT_0F | 0x60, PUNPCKLQDQ = INT_0F | 0x6C, PACKSSWB = INT_0F | 0x63, PCMPEQD = INT_0F | 0x76,
    PMOVMSKB = INT_0F | 0xD7, MOVMSKPS = MAP_0F | 0x50, MOVMSKPD = INT_0F | 0x50,
    PEXTRB = INT_3A | 0x14, PEXTRW = INT_3A | 0x15, PEXTRD = INT_3A | 0x16,
    SHIFT_BY_IMMEDIATE = INT_0F | 0x70, /* plus the logarithm of the lane's bytes */
};
enum { CMP_EQ = 0, CMP_LT = 1, CMP_LE = 2, ROUND_QUIETLY = 8 };
enum { FIRST_DWORDS = 0x00, LOW_HALVES = 0x44, HIGH_HALVES = 0xEE, EVEN_DWORDS = 0x88 };

#define INTEGERS(b, w, d, q) b, b, w, w, d, d, q, q
#define FLOATS(opcode) [LANE_F32] = MAP_0F | (opcode), PREFIX_66 | MAP_0F | (opcode)
#define ANY_LANE(opcode) INTEGERS(opcode, opcode, opcode, opcode), opcode, opcode

/* By lane; 0 where there is no instruction. */
static const uint16_t opcodes[VECTOR_OP_COUNT][LANE_F64 + 1] = {
    [VECTOR_AND]            = {ANY_LANE(INT_0F | 0xDB)},
    [VECTOR_OR]             = {ANY_LANE(INT_0F | 0xEB)},
    [VECTOR_XOR]            = {ANY_LANE(INT_0F | 0xEF)},
    [VECTOR_AND_NOT]        = {ANY_LANE(INT_0F | 0xDF)},
    [VECTOR_ADD]            = {INTEGERS(INT_0F | 0xFC, INT_0F | 0xFD, INT_0F | 0xFE, INT_0F | 0xD4), FLOATS(0x58)},
    [VECTOR_SUB]            = {INTEGERS(INT_0F | 0xF8, INT_0F | 0xF9, INT_0F | 0xFA, INT_0F | 0xFB), FLOATS(0x5C)},
    [VECTOR_EQUAL]          = {INTEGERS(INT_0F | 0x74, INT_0F | 0x75, PCMPEQD, INT_38 | 0x29), FLOATS(0xC2)},
    [VECTOR_SHUFFLE]        = {INTEGERS(INT_38 | 0x00, 0, 0, 0)},
    [VECTOR_GREATER]        = {INT_0F | 0x64, 0, INT_0F | 0x65, 0, INT_0F | 0x66, 0, INT_38 | 0x37, 0, FLOATS(0xC2)},
    [VECTOR_GREATER_EQUAL]  = {FLOATS(0xC2)},
    [VECTOR_MUL]            = {INTEGERS(0, INT_0F | 0xD5, INT_38 | 0x40, 0), FLOATS(0x59)},
    [VECTOR_DIV]            = {FLOATS(0x5E)},
    [VECTOR_SQRT]           = {FLOATS(0x51)},
    [VECTOR_MIN]            = {INT_38 | 0x38, INT_0F | 0xDA, INT_0F | 0xEA, INT_38 | 0x3A, INT_38 | 0x39, INT_38 | 0x3B},
    [VECTOR_MAX]            = {INT_38 | 0x3C, INT_0F | 0xDE, INT_0F | 0xEE, INT_38 | 0x3E, INT_38 | 0x3D, INT_38 | 0x3F},
    [VECTOR_ADD_SATURATING] = {INT_0F | 0xEC, INT_0F | 0xDC, INT_0F | 0xED, INT_0F | 0xDD},
    [VECTOR_SUB_SATURATING] = {INT_0F | 0xE8, INT_0F | 0xD8, INT_0F | 0xE9, INT_0F | 0xD9},
    [VECTOR_SHL]            = {INTEGERS(0, INT_0F | 0xF1, INT_0F | 0xF2, INT_0F | 0xF3)},
    [VECTOR_SHR]            = {INTEGERS(0, INT_0F | 0xD1, INT_0F | 0xD2, INT_0F | 0xD3)},
    [VECTOR_SAR]            = {INTEGERS(0, INT_0F | 0xE1, INT_0F | 0xE2, 0)},
    [VECTOR_WIDEN_LOW]      = {INT_38 | 0x20, INT_38 | 0x30, INT_38 | 0x23, INT_38 | 0x33, INT_38 | 0x25, INT_38 | 0x35},
    [VECTOR_PACK]           = {INTEGERS(0, INT_0F | 0x67, INT_38 | 0x2B, MAP_0F | 0xC6)},
    [VECTOR_INT_TO_FLOAT]   = {[LANE_I32] = MAP_0F | 0x5B},
    [VECTOR_ROUND]          = {[LANE_F32] = INT_3A | 0x08, INT_3A | 0x09},
};
/* clang-format on */

static uint32_t opcode_of(VectorOp op, Lane lane)
{
    return opcodes[op == VECTOR_WIDEN_HIGH ? VECTOR_WIDEN_LOW : op][lane];
}

bool arch_has_vectors(void)
{
    return x86_has(FEATURE_SSE42);
}

bool arch_has_vector_op(VectorOp op, Lane lane)
{
    return op < VECTOR_AND || opcode_of(op, lane);
}

static void unary(Emitter *e, uint32_t opcode, Reg to, Reg from)
{
    x86_op(&e->as, opcode, WIDTH_32, to, x86_reg(from));
}

static void put_byte(Emitter *e, uint32_t immediate)
{
    assembler_put(&e->as, immediate, 1);
}

static void shuffle(Emitter *e, uint32_t opcode, Reg to, Reg from, uint32_t order)
{
    unary(e, opcode, to, from);
    put_byte(e, order);
}

static void move(Emitter *e, Reg to, Reg from)
{
    if (to != from)
        unary(e, X86_MOVAPS, to, from);
}

/* `a` is not XMM14. */
static void binary(Emitter *e, uint32_t opcode, Reg to, Reg a, Reg b)
{
    if (x86_has(FEATURE_AVX)) {
        x86_vex(&e->as, opcode, WIDTH_32, to, a, x86_reg(b));
        return;
    }
    if (to == b && to != a) {
        move(e, XMM14, b);
        b = XMM14;
    }
    move(e, to, a);
    unary(e, opcode, to, b);
}

static void load_constant(Emitter *e, Reg to, uint64_t low, uint64_t high)
{
    if ((low & high) == UINT64_MAX) {
        unary(e, PCMPEQD, to, to);
        return;
    }
    Operand constant = x86_constant(e, low);
    if (high != low)
        x86_constant(e, high);
    x86_op(&e->as, high == low ? MOVDDUP : X86_MOVUPS_LOAD, WIDTH_32, to, constant);
}

static void splat(Emitter *e, Reg to, Place scalar, uint32_t size_bytes)
{
    if (scalar.kind == PLACE_CONSTANT) {
        uint64_t mask = UINT64_MAX >> (64 - 8 * size_bytes),
                 bits = ((uint64_t)scalar.value & mask) * (UINT64_MAX / mask);
        load_constant(e, to, bits, bits);
        return;
    }
    x86_load(e, to, scalar);
    if (size_bytes == 1)
        unary(e, PUNPCKLBW, to, to);
    if (size_bytes <= 2)
        shuffle(e, PSHUFLW, to, to, FIRST_DWORDS);
    shuffle(e, PSHUFD, to, to, size_bytes == 8 ? LOW_HALVES : FIRST_DWORDS);
}

/* A word may be a slot's address, which only a general register can be given. */
static Place as_number(Emitter *e, Place word)
{
    return word.kind == PLACE_ADDRESS ? place_in_reg(x86_in_reg(e, word, RAX), word.type) : word;
}

static void pair(Emitter *e, Reg to, const Place *halves)
{
    if (halves[0].kind == PLACE_CONSTANT && halves[1].kind == PLACE_CONSTANT) {
        load_constant(e, to, (uint64_t)halves[0].value, (uint64_t)halves[1].value);
        return;
    }
    x86_load(e, XMM15, as_number(e, halves[0]));
    x86_load(e, XMM14, as_number(e, halves[1]));
    binary(e, PUNPCKLQDQ, to, XMM15, XMM14);
}

static void extract(Emitter *e, Reg to, Reg vector, Lane lane, uint32_t index)
{
    uint32_t size_bytes = lane_bytes(lane);
    if (lane_is_float(lane)) {
        shuffle(e, PSHUFD, to, vector, lane == LANE_F32 ? index : index ? HIGH_HALVES : LOW_HALVES);
        return;
    }
    Width width = size_bytes == 8 ? WIDTH_64 : WIDTH_32;
    if (index == 0 && size_bytes >= 4) {
        x86_op(&e->as, X86_MOVD_STORE, width, vector, x86_reg(to));
        return;
    }
    x86_op(&e->as, size_bytes == 1 ? PEXTRB : size_bytes == 2 ? PEXTRW : PEXTRD, width, vector, x86_reg(to));
    put_byte(e, index);
}

static void mask(Emitter *e, Reg to, Reg vector, uint32_t size_bytes)
{
    if (size_bytes != 2) {
        unary(e, size_bytes == 1 ? PMOVMSKB : size_bytes == 4 ? MOVMSKPS : MOVMSKPD, to, vector);
        return;
    }
    binary(e, PACKSSWB, XMM15, vector, vector);
    unary(e, PMOVMSKB, to, XMM15);
    x86_op(&e->as, X86_MOVZX8, WIDTH_32, to, x86_reg(to));
}

static void shift(Emitter *e, const Ins *ins, Reg to, Reg vector, Place count)
{
    if (count.kind != PLACE_CONSTANT) {
        x86_load(e, XMM14, count);
        binary(e, opcode_of(ins->offset, ins->storage), to, vector, XMM14);
        return;
    }
    uint32_t digit = ins->offset == VECTOR_SHL ? 6 : ins->offset == VECTOR_SAR ? 4 : 2;
    move(e, to, vector);
    x86_unary(&e->as, DIGIT(digit) | (SHIFT_BY_IMMEDIATE + __builtin_ctz(lane_bytes(ins->storage))), WIDTH_32,
              x86_reg(to));
    put_byte(e, (uint32_t)count.value);
}

static void combine(Emitter *e, VectorOp op, Lane lane, Reg to, const Place *args)
{
    /* PANDN inverts its first operand, and floats have only "less". */
    bool compares_floats =
        lane_is_float(lane) && (op == VECTOR_EQUAL || op == VECTOR_GREATER || op == VECTOR_GREATER_EQUAL);
    bool swaps = op == VECTOR_AND_NOT || compares_floats;
    Reg a = x86_in_reg(e, args[swaps], XMM15), b = x86_in_reg(e, args[!swaps], XMM14);
    binary(e, opcode_of(op, lane), to, a, b);
    if (compares_floats)
        put_byte(e, op == VECTOR_EQUAL ? CMP_EQ : op == VECTOR_GREATER ? CMP_LT : CMP_LE);
    else if (op == VECTOR_PACK && lane_bytes(lane) == 8)
        put_byte(e, EVEN_DWORDS);
}

void x86_lower_vector(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    if (ins->offset >= VECTOR_OP_COUNT) {
        x86_lower_named_instruction(e, ins, result, args);
        return;
    }
    VectorOp op = ins->offset;
    Lane lane = ins->storage;
    Reg to = result_reg(result, ir_is_float(ins->type) ? XMM15 : RAX);
    switch (op) {
    case VECTOR_SPLAT: splat(e, to, as_number(e, args[0]), lane_bytes(lane)); break;
    case VECTOR_PAIR: pair(e, to, args); break;
    case VECTOR_EXTRACT: extract(e, to, x86_in_reg(e, args[0], XMM15), lane, ins->scale); break;
    case VECTOR_MASK: mask(e, to, x86_in_reg(e, args[0], XMM15), lane_bytes(lane)); break;
    case VECTOR_SHL:
    case VECTOR_SHR:
    case VECTOR_SAR: shift(e, ins, to, x86_in_reg(e, args[0], XMM15), args[1]); break;
    case VECTOR_WIDEN_HIGH:
        shuffle(e, PSHUFD, to, x86_in_reg(e, args[0], XMM15), HIGH_HALVES);
        unary(e, opcode_of(op, lane), to, to);
        break;
    case VECTOR_WIDEN_LOW:
    case VECTOR_SQRT:
    case VECTOR_INT_TO_FLOAT: unary(e, opcode_of(op, lane), to, x86_in_reg(e, args[0], XMM15)); break;
    case VECTOR_ROUND:
        shuffle(e, opcode_of(op, lane), to, x86_in_reg(e, args[0], XMM15), ins->scale | ROUND_QUIETLY);
        break;
    default: combine(e, op, lane, to, args); break;
    }
    x86_set_result(e, result, to);
}
