/* arch/x86/lower_vector.c - vectors, in SSE4.2. With AVX, the same instructions take a third operand, and with
 * AVX2 they have wide forms. Most of those treat a vector as two halves, each by itself. */
#include "arch/x86/lower.h"
#include "vm/base/instruction_sets.h"
#include "vm/jit/ir/vector.h"

enum { INT_0F = PREFIX_66 | MAP_0F, INT_38 = PREFIX_66 | MAP_0F38, INT_3A = PREFIX_66 | MAP_0F3A };

/* clang-format off */
enum {
    PSHUFD = INT_0F | 0x70, PSHUFLW = PREFIX_F2 | MAP_0F | 0x70, MOVDDUP = PREFIX_F2 | MAP_0F | 0x12,
    PUNPCKLBW = INT_0F | 0x60, PUNPCKLQDQ = INT_0F | 0x6C, PACKSSWB = INT_0F | 0x63, PCMPEQD = INT_0F | 0x76,
    PMOVMSKB = INT_0F | 0xD7, MOVMSKPS = MAP_0F | 0x50, MOVMSKPD = INT_0F | 0x50,
    PEXTRB = INT_3A | 0x14, PEXTRW = INT_3A | 0x15, PEXTRD = INT_3A | 0x16,
    PINSRB = INT_3A | 0x20, PINSRW = INT_0F | 0xC4, PINSRD = INT_3A | 0x22, INSERTPS = INT_3A | 0x21,
    MOVSD = PREFIX_F2 | MAP_0F | 0x10, MOVLHPS = MAP_0F | 0x16,
    VINSERTI128 = VEX_256 | INT_3A | 0x38, VEXTRACTI128 = VEX_256 | INT_3A | 0x39,
    VPERMQ = VEX_256 | VEX_W1 | INT_3A | 0x00, VPBROADCASTQ = INT_38 | 0x59,
    SHIFT_BY_IMMEDIATE = INT_0F | 0x70, /* plus the logarithm of the lane's bytes */
};
enum { CMP_EQ = 0, CMP_LT = 1, CMP_LE = 2, ROUND_NO_EXCEPTION = 8 };
enum { FIRST_DWORDS = 0x00, LOW_HALVES = 0x44, HIGH_HALVES = 0xEE, EVEN_DWORDS = 0x88, SWAP_MIDDLE = 0xD8 };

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
    [VECTOR_PERMUTE]        = {INTEGERS(0, 0, INT_38 | 0x36, 0), INT_38 | 0x16},
    [VECTOR_GREATER]        = {INT_0F | 0x64, 0, INT_0F | 0x65, 0, INT_0F | 0x66, 0, INT_38 | 0x37, 0, FLOATS(0xC2)},
    [VECTOR_GREATER_EQUAL]  = {FLOATS(0xC2)},
    [VECTOR_MUL]            = {INTEGERS(0, INT_0F | 0xD5, INT_38 | 0x40, 0), FLOATS(0x59)},
    [VECTOR_MUL_LOW_HALVES] = {INTEGERS(0, 0, 0, INT_0F | 0xF4)},
    [VECTOR_MULTIPLY_ADD]   = {[LANE_F32] = INT_38 | 0xA8, VEX_W1 | INT_38 | 0xA8},
    [VECTOR_DIV]            = {FLOATS(0x5E)},
    [VECTOR_SQRT]           = {FLOATS(0x51)},
    [VECTOR_MIN]            = {INT_38 | 0x38, INT_0F | 0xDA, INT_0F | 0xEA, INT_38 | 0x3A, INT_38 | 0x39, INT_38 | 0x3B, FLOATS(0x5D)},
    [VECTOR_MAX]            = {INT_38 | 0x3C, INT_0F | 0xDE, INT_0F | 0xEE, INT_38 | 0x3E, INT_38 | 0x3D, INT_38 | 0x3F, FLOATS(0x5F)},
    [VECTOR_ADD_SATURATING] = {INT_0F | 0xEC, INT_0F | 0xDC, INT_0F | 0xED, INT_0F | 0xDD},
    [VECTOR_SUB_SATURATING] = {INT_0F | 0xE8, INT_0F | 0xD8, INT_0F | 0xE9, INT_0F | 0xD9},
    [VECTOR_SHL]            = {INTEGERS(0, INT_0F | 0xF1, INT_0F | 0xF2, INT_0F | 0xF3)},
    [VECTOR_SHR]            = {INTEGERS(0, INT_0F | 0xD1, INT_0F | 0xD2, INT_0F | 0xD3)},
    [VECTOR_SAR]            = {INTEGERS(0, INT_0F | 0xE1, INT_0F | 0xE2, 0)},
    [VECTOR_WIDEN_LOW]      = {INT_38 | 0x20, INT_38 | 0x30, INT_38 | 0x23, INT_38 | 0x33, INT_38 | 0x25, INT_38 | 0x35, [LANE_F32] = MAP_0F | 0x5A},
    [VECTOR_PACK]           = {INTEGERS(0, INT_0F | 0x67, INT_38 | 0x2B, MAP_0F | 0xC6), [LANE_F64] = INT_0F | 0x5A},
    [VECTOR_INT_TO_FLOAT]   = {[LANE_I32] = MAP_0F | 0x5B},
    [VECTOR_FLOAT_TO_INT]   = {[LANE_F32] = PREFIX_F3 | MAP_0F | 0x5B},
    [VECTOR_ROUND]          = {[LANE_F32] = INT_3A | 0x08, INT_3A | 0x09},
};
/* clang-format on */

static uint32_t opcode_of(VectorOp op, Lane lane)
{
    return opcodes[op == VECTOR_WIDEN_HIGH ? VECTOR_WIDEN_LOW : op][lane];
}

uint32_t arch_vector_bytes(void)
{
    if (x86_has(FEATURE_AVX2) && instruction_set_is_allowed(ISA_WIDE_VECTORS))
        return WIDE_VECTOR_BYTES;
    return x86_has(FEATURE_SSE42) && instruction_set_is_allowed(ISA_BASE) ? VECTOR_BYTES : 0;
}

bool arch_has_vector_op(VectorOp op, Lane lane)
{
    if (op == VECTOR_MULTIPLY_ADD && !(x86_has(FEATURE_FMA) && instruction_set_is_allowed(ISA_AVX2)))
        return false;
    return op < VECTOR_AND || opcode_of(op, lane);
}

static void unary(Emitter *e, uint32_t opcode, Reg to, Reg from)
{
    x86_sse(&e->as, opcode, WIDTH_32, to, x86_reg(from));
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

static void load_constant(Emitter *e, uint32_t length, Reg to, uint64_t low, uint64_t high)
{
    if ((low & high) == UINT64_MAX) {
        binary(e, length | PCMPEQD, to, to, to);
        return;
    }
    Operand constant = x86_constant(e, low);
    if (high != low)
        x86_constant(e, high);
    x86_sse(&e->as, length ? length | VPBROADCASTQ : high == low ? MOVDDUP : X86_MOVUPS_LOAD, WIDTH_32, to, constant);
}

static void splat(Emitter *e, uint32_t length, Reg to, Place scalar, uint32_t size_bytes)
{
    static const uint16_t broadcasts[] = {INT_38 | 0x78, INT_38 | 0x79, INT_38 | 0x58, VPBROADCASTQ};
    if (scalar.kind == PLACE_CONSTANT) {
        uint64_t mask = UINT64_MAX >> (64 - 8 * size_bytes),
                 bits = ((uint64_t)scalar.value & mask) * (UINT64_MAX / mask);
        load_constant(e, length, to, bits, bits);
        return;
    }
    if (x86_has(FEATURE_AVX2)) {
        Reg from = scalar.kind == PLACE_REG && x86_is_xmm(scalar.reg) ? scalar.reg : to;
        arch_emit_load(e, from, scalar);
        unary(e, length | broadcasts[__builtin_ctz(size_bytes)], to, from);
        return;
    }
    arch_emit_load(e, to, scalar);
    if (size_bytes == 1)
        binary(e, PUNPCKLBW, to, to, to);
    if (size_bytes <= 2)
        shuffle(e, PSHUFLW, to, to, FIRST_DWORDS);
    shuffle(e, PSHUFD, to, to, size_bytes == 8 ? LOW_HALVES : FIRST_DWORDS);
}

/* A word may be a slot's address, which only a general register can be given. */
static Place as_number(Emitter *e, Place word)
{
    return word.kind == PLACE_ADDRESS ? place_in_reg(emit_in_reg(e, word, RAX), word.type) : word;
}

static void pair(Emitter *e, Reg to, const Place *halves)
{
    bool high_is_constant = halves[1].kind == PLACE_CONSTANT;
    if (halves[0].kind == PLACE_CONSTANT && high_is_constant) {
        load_constant(e, 0, to, (uint64_t)halves[0].value, (uint64_t)halves[1].value);
    } else if (high_is_constant && halves[1].value == 0) {
        arch_emit_load(e, to, as_number(e, halves[0]));
    } else {
        arch_emit_load(e, XMM15, as_number(e, halves[0]));
        arch_emit_load(e, XMM14, as_number(e, halves[1]));
        binary(e, PUNPCKLQDQ, to, XMM15, XMM14);
    }
}

/* An instruction that writes a narrow vector clears the upper half. */
static void pair_wide(Emitter *e, Reg to, const Place *halves)
{
    Reg low = emit_in_reg(e, halves[0], XMM15);
    if (halves[1].kind == PLACE_CONSTANT) {
        unary(e, X86_MOVAPS, to, low);
        return;
    }
    binary(e, VINSERTI128, to, low, emit_in_reg(e, halves[1], XMM14));
    put_byte(e, 1);
}

static void half(Emitter *e, Reg to, Reg wide, uint32_t which)
{
    if (which == 0)
        move(e, to, wide);
    else
        shuffle(e, VEXTRACTI128, wide, to, which);
}

static void insert(Emitter *e, Reg to, const Place *args, Lane lane, uint32_t index)
{
    enum { TARGET_LANE_SHIFT = 4 };
    uint32_t size_bytes = lane_bytes(lane);
    if (args[0].kind == PLACE_CONSTANT && index == 0 && (lane == LANE_I32 || lane == LANE_U32)) {
        arch_emit_load(e, to, args[1]);
        return;
    }
    Reg vector = emit_in_reg(e, args[0], XMM15);
    if (args[1].kind == PLACE_CONSTANT && args[1].value == 0 && size_bytes >= 4) {
        binary(e, INSERTPS, to, vector, vector); /* its low bits name lanes to clear */
        put_byte(e, size_bytes == 4 ? 1U << index : 3U << 2 * index);
        return;
    }
    Reg element = emit_in_reg(e, args[1], lane_is_float(lane) ? XMM14 : RAX);
    if (lane == LANE_F64) {
        binary(e, index ? MOVLHPS : MOVSD, to, vector, element);
        return;
    }
    if (lane == LANE_F32) {
        binary(e, INSERTPS, to, vector, element);
        put_byte(e, index << TARGET_LANE_SHIFT);
        return;
    }
    move(e, to, vector);
    x86_sse_update(&e->as,
                   size_bytes == 1   ? PINSRB
                   : size_bytes == 2 ? PINSRW
                                     : PINSRD,
                   size_bytes == 8 ? WIDTH_64 : WIDTH_32, to, x86_reg(element));
    put_byte(e, index);
}

static void extract(Emitter *e, Reg to, Reg vector, Lane lane, uint32_t index)
{
    uint32_t size_bytes = lane_bytes(lane);
    if (lane_is_float(lane)) {
        if (index == 0)
            move(e, to, vector);
        else
            shuffle(e, PSHUFD, to, vector, lane == LANE_F32 ? index : HIGH_HALVES);
        return;
    }
    Width width = size_bytes == 8 ? WIDTH_64 : WIDTH_32;
    if (index == 0 && size_bytes >= 4) {
        x86_sse(&e->as, X86_MOVD_STORE, width, vector, x86_reg(to));
        return;
    }
    x86_sse(&e->as, size_bytes == 1 ? PEXTRB : size_bytes == 2 ? PEXTRW : PEXTRD, width, vector, x86_reg(to));
    put_byte(e, index);
}

static void mask(Emitter *e, uint32_t length, Reg to, Reg vector, uint32_t size_bytes)
{
    if (size_bytes != 2) {
        unary(e, length | (size_bytes == 1 ? PMOVMSKB : size_bytes == 4 ? MOVMSKPS : MOVMSKPD), to, vector);
        return;
    }
    if (length)
        half(e, XMM14, vector, 1);
    binary(e, PACKSSWB, XMM15, vector, length ? XMM14 : vector);
    unary(e, PMOVMSKB, to, XMM15);
    if (!length)
        x86_op(&e->as, X86_MOVZX8, WIDTH_32, to, x86_reg(to));
}

static void shift(Emitter *e, const Ins *ins, Reg to, Reg vector, Place count)
{
    uint32_t length = length_of(ins->type);
    if (count.kind != PLACE_CONSTANT) {
        arch_emit_load(e, XMM14, count);
        binary(e, length | opcode_of(ins->vector_op, ins->lane), to, vector, XMM14);
        return;
    }
    uint32_t opcode = length | (SHIFT_BY_IMMEDIATE + __builtin_ctz(lane_bytes(ins->lane)));
    Reg digit = ins->vector_op == VECTOR_SHL ? 6 : ins->vector_op == VECTOR_SAR ? 4 : 2;
    if (x86_has(FEATURE_AVX)) {
        x86_vex(&e->as, opcode, WIDTH_32, digit, to, x86_reg(vector));
    } else {
        move(e, to, vector);
        unary(e, opcode, digit, to);
    }
    put_byte(e, (uint32_t)count.value);
}

/* The first only where the order does not matter, which for two NaNs it does. */
bool x86_vector_takes_memory(const Ins *ins, uint32_t operand)
{
    switch (ins->vector_op) {
    case VECTOR_AND:
    case VECTOR_OR:
    case VECTOR_XOR: return true;
    case VECTOR_ADD:
    case VECTOR_MUL:
    case VECTOR_MIN:
    case VECTOR_MAX: return operand == 1 || !lane_is_float(ins->lane);
    case VECTOR_EQUAL: return !lane_is_float(ins->lane);
    case VECTOR_SUB:
    case VECTOR_DIV: return operand == 1;
    default: return false;
    }
}

static void combine(Emitter *e, const Ins *ins, Reg to, const Place *args)
{
    VectorOp op = ins->vector_op;
    Lane lane = ins->lane;
    if (args[0].kind == PLACE_MEMORY || args[1].kind == PLACE_MEMORY) {
        uint32_t fused = args[1].kind == PLACE_MEMORY;
        x86_vex(&e->as, length_of(ins->type) | opcode_of(op, lane), WIDTH_32, to, emit_in_reg(e, args[!fused], XMM15),
                memory_of(args[fused]));
        return;
    }
    /* PANDN inverts its first operand, VPERMD has the indices there, and floats have only "less". */
    bool compares_floats =
        lane_is_float(lane) && (op == VECTOR_EQUAL || op == VECTOR_GREATER || op == VECTOR_GREATER_EQUAL);
    bool swaps = op == VECTOR_AND_NOT || op == VECTOR_PERMUTE || compares_floats;
    Reg a = emit_in_reg(e, args[swaps], XMM15), b = emit_in_reg(e, args[!swaps], XMM14);
    binary(e, length_of(ins->type) | opcode_of(op, lane), to, a, b);
    if (compares_floats)
        put_byte(e, op == VECTOR_EQUAL ? CMP_EQ : op == VECTOR_GREATER ? CMP_LT : CMP_LE);
}

static void pack(Emitter *e, const Ins *ins, Reg to, const Place *args)
{
    uint32_t length = length_of(ins->type);
    if (ins->lane == LANE_F64) {
        uint32_t to_singles = length | opcode_of(VECTOR_PACK, LANE_F64);
        unary(e, to_singles, XMM15, emit_in_reg(e, args[0], XMM15));
        unary(e, to_singles, XMM14, emit_in_reg(e, args[1], XMM14));
        if (length)
            pair_wide(e, to, (Place[]){place_in_reg(XMM15, IR_V128), place_in_reg(XMM14, IR_V128)});
        else
            binary(e, MOVLHPS, to, XMM15, XMM14);
        return;
    }
    combine(e, ins, to, args);
    if (lane_bytes(ins->lane) == 8)
        put_byte(e, EVEN_DWORDS);
    if (length)
        shuffle(e, VPERMQ, to, to, SWAP_MIDDLE);
}

Operand x86_third_source(Emitter *e, Place place)
{
    if (place.kind != PLACE_CONSTANT || !ir_is_vector(place.type))
        return x86_operand(e, place, XMM14);
    Operand red_zone = x86_memory(RSP, -WIDE_VECTOR_BYTES);
    x86_store(e, red_zone, place);
    return red_zone;
}

/* The instruction overwrites one source: a factor in the 213 form, and the addend in the 231 form. */
void x86_fused(Emitter *e, uint32_t opcode, Reg to, const Place *args)
{
    enum { FROM_213_TO_231 = 0x10, FIRST_WITH_SCALAR_FORM = 0xA8 };
    bool keeps_lanes = ir_is_vector(args[0].type) && opcode & 1 && (uint8_t)opcode > FIRST_WITH_SCALAR_FORM;
    Place overwritten = args[0], second = args[1], third = args[2];
    if (!keeps_lanes && place_is_reg(third, to)) {
        opcode += FROM_213_TO_231;
        overwritten = args[2];
        third = args[0];
    } else if (!keeps_lanes && place_is_reg(second, to)) {
        overwritten = args[1];
        second = args[0];
    }
    Reg work = !place_is_reg(overwritten, to) && (place_is_reg(second, to) || place_is_reg(third, to)) ? XMM15 : to;
    Operand last = x86_third_source(e, third);
    arch_emit_load(e, work, overwritten);
    x86_vex(&e->as, opcode, WIDTH_32, work, emit_in_reg(e, second, XMM14), last);
    arch_emit_load(e, to, place_in_reg(work, overwritten.type));
}

static void of_one_vector(Emitter *e, const Ins *ins, Reg to, Place operand)
{
    Lane lane = ins->lane;
    uint32_t length = length_of(operand.type), opcode = length | opcode_of(ins->vector_op, lane);
    Reg from = emit_in_reg(e, operand, XMM15);
    switch (ins->vector_op) {
    case VECTOR_HALF: half(e, to, from, ins->immediate); break;
    case VECTOR_EXTRACT: extract(e, to, from, lane, ins->immediate); break;
    case VECTOR_MASK: mask(e, length, to, from, lane_bytes(lane)); break;
    case VECTOR_ROUND: shuffle(e, opcode, to, from, ins->immediate | ROUND_NO_EXCEPTION); break;
    case VECTOR_WIDEN_HIGH:
        if (length)
            half(e, to, from, 1);
        else
            shuffle(e, PSHUFD, to, from, HIGH_HALVES);
        unary(e, opcode, to, to);
        break;
    default: unary(e, opcode, to, from); break;
    }
}

void x86_lower_vector(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    if (ins->vector_op >= VECTOR_OP_COUNT) {
        x86_lower_named_instruction(e, ins, result, args);
        return;
    }
    VectorOp op = ins->vector_op;
    Lane lane = ins->lane;
    uint32_t length = length_of(ins->type);
    Reg to = result_reg(result, ir_is_float(ins->type) ? XMM15 : RAX);
    switch (op) {
    case VECTOR_SPLAT: splat(e, length, to, as_number(e, args[0]), lane_bytes(lane)); break;
    case VECTOR_FIRST: arch_emit_load(e, to, as_number(e, args[0])); break;
    case VECTOR_PAIR: (length ? pair_wide : pair)(e, to, args); break;
    case VECTOR_INSERT: insert(e, to, args, lane, ins->immediate); break;
    case VECTOR_PACK: pack(e, ins, to, args); break;
    case VECTOR_SHL:
    case VECTOR_SHR:
    case VECTOR_SAR: shift(e, ins, to, emit_in_reg(e, args[0], XMM15), args[1]); break;
    case VECTOR_MULTIPLY_ADD: /* the scalar form's opcode is the next */
        x86_fused(e, (length | opcode_of(op, lane)) + !ir_is_vector(ins->type), to, args);
        break;
    default:
        if (ins->arg_count == 1)
            of_one_vector(e, ins, to, args[0]);
        else
            combine(e, ins, to, args);
        break;
    }
    emit_set_result(e, result, to);
}
