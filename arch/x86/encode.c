#include "arch/x86/encode.h"

#ifdef __GLIBC__
#include <sys/platform/x86.h>
#endif

#include "arch/arch.h"
#include "arch/x86/stubs.h"
#include "vm/base/features_used.h"

enum { REX = 0x40, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { MOD_MEMORY = 0x00, MOD_DISP8 = 0x40, MOD_DISP32 = 0x80, MOD_REG = 0xC0, RM_SIB = 4, RM_DISP32 = 5 };
enum { OPERAND_SIZE_PREFIX = 0x66, LOCK_PREFIX = 0xF0, ESCAPE = 0x0F, VEX2 = 0xC5, VEX3 = 0xC4, VEX_L = 4 };

/* clang-format off */
enum {
    OP_ALU_STORE = 0x01, OP_ALU_LOAD = 0x03, OP_PUSH = 0x50, OP_IMUL_IMM32 = 0x69, OP_PUSH_IMM8 = 0x6A,
    OP_IMUL_IMM8 = 0x6B, OP_JCC8 = 0x70, OP_JCC32 = 0x80, OP_ALU_IMM = 0x81, OP_ALU_IMM8 = 0x83, OP_MOV_IMM8 = 0xB0,
    OP_MOV_IMM = 0xB8, OP_SHIFT_IMM = 0xC1, OP_STORE_IMM = 0xC7, OP_BSWAP = 0xC8, OP_SHIFT_ONE = 0xD1,
    OP_SHIFT_CL = 0xD3, OP_JMP32 = 0xE9, OP_JMP8 = 0xEB, OP_TEST_IMM = 0xF7,
};
/* clang-format on */

static inline uint32_t extension(Reg reg, uint32_t rex_bit)
{
    return reg != NO_REG && (reg & 8) ? rex_bit : 0;
}

static inline uint32_t rex_bits(Width width, Reg reg, Operand rm)
{
    return (width == WIDTH_64 ? REX_W : 0) | (reg & 8 ? REX_R : 0) | extension(rm.index, REX_X) |
           extension(rm.base, REX_B);
}

/* Without a REX prefix, these numbers name AH, CH, DH and BH. */
static inline bool byte_needs_rex(Reg reg)
{
    return reg >= RSP && reg <= RDI;
}

/* Ends an instruction at `next` with its ModR/M byte, SIB byte and displacement. */
static inline void put_operands(Assembler *as, uint8_t *next, Reg reg, Operand rm)
{
    uint32_t modrm = (reg & 7) << 3, base = rm.base & 7;
    uint32_t sib = rm.scale << 6 | (rm.index == NO_REG ? RM_SIB : rm.index & 7) << 3;
    uint32_t displacement_bytes = 0;
    if (rm.kind == OPERAND_REG) {
        *next++ = MOD_REG | modrm | base;
    } else if (LIKELY(rm.base != NO_REG)) {
        if (rm.offset != 0 || base == RM_DISP32) {
            displacement_bytes = fits_int8(rm.offset) ? 1 : 4;
            modrm |= displacement_bytes == 1 ? MOD_DISP8 : MOD_DISP32;
        }
        if (rm.index == NO_REG && base != RM_SIB) {
            *next++ = modrm | base;
        } else {
            *next++ = modrm | RM_SIB;
            *next++ = sib | base;
        }
    } else if (rm.kind == OPERAND_MEMORY) {
        *next++ = MOD_MEMORY | modrm | RM_SIB;
        *next++ = sib | RM_DISP32;
        displacement_bytes = 4;
    } else {
        *next = MOD_MEMORY | modrm | RM_DISP32;
        as->section->next = next + 1;
        assembler_add_fixup(as, FIXUP_RELATIVE, (Label)rm.offset, 0);
        return;
    }
    memcpy(next, &rm.offset, sizeof rm.offset);
    as->section->next = next + displacement_bytes;
}

void x86_op(Assembler *as, uint32_t opcode, Width width, Reg reg, Operand rm)
{
    static const uint8_t prefixes[] = {0, 0x66, 0xF3, 0xF2}, escapes[] = {0, 0, 0x38, 0x3A};
    uint8_t *next = assembler_reserve(as);
    uint32_t rex = rex_bits(width, reg, rm), map = opcode >> 8 & 3, prefix = opcode >> 10 & 3;
    if (UNLIKELY(width < WIDTH_32 || (opcode & (LOCKED | BYTE_SOURCE | PREFIX_F2)))) {
        if (width == WIDTH_16)
            *next++ = OPERAND_SIZE_PREFIX;
        if (opcode & LOCKED)
            *next++ = LOCK_PREFIX;
        if (prefix)
            *next++ = prefixes[prefix];
        if ((width == WIDTH_8 || (opcode & BYTE_SOURCE)) && rm.kind == OPERAND_REG && byte_needs_rex(rm.base))
            rex |= REX;
        if (width == WIDTH_8) {
            opcode &= ~1u;
            rex |= byte_needs_rex(reg) && !(opcode >> DIGIT_SHIFT) ? REX : 0;
        }
    }
    *next = REX | rex;
    next += rex != 0;
    if (map) {
        *next++ = ESCAPE;
        *next = escapes[map];
        next += map > 1;
    }
    *next++ = (uint8_t)opcode;
    put_operands(as, next, reg, rm);
}

void x86_vex(Assembler *as, uint32_t opcode, Width width, Reg reg, Reg source, Operand rm)
{
    uint8_t *next = assembler_reserve(as);
    uint32_t rex = rex_bits(width, reg, rm), map = opcode >> 8 & 3, last = (~source & 15) << 3 | (opcode >> 10 & 3);
    rex |= opcode & VEX_W1 ? REX_W : 0;
    last |= opcode & VEX_256 ? VEX_L : 0;
    if (map == 1 && !(rex & ~REX_R)) {
        *next++ = VEX2;
        *next++ = (~rex & REX_R) << 5 | last;
    } else {
        *next++ = VEX3;
        *next++ = (~rex & 7) << 5 | map;
        *next++ = (rex & REX_W) << 4 | last;
    }
    *next++ = (uint8_t)opcode;
    put_operands(as, next, reg, rm);
}

static void sse(Assembler *as, uint32_t opcode, Width width, Reg reg, Reg source, Operand rm)
{
    if (x86_has(FEATURE_AVX))
        x86_vex(as, opcode, width, reg, source, rm);
    else
        x86_op(as, opcode, width, reg, rm);
}

void x86_sse(Assembler *as, uint32_t opcode, Width width, Reg reg, Operand rm)
{
    sse(as, opcode, width, reg, NO_SOURCE, rm);
}

void x86_sse_update(Assembler *as, uint32_t opcode, Width width, Reg reg, Operand rm)
{
    sse(as, opcode, width, reg, reg, rm);
}

void x86_vzeroupper(Assembler *as)
{
    enum { NO_OPERANDS = 0xF8, OP_VZEROUPPER = 0x77 };
    assembler_put(as, OP_VZEROUPPER << 16 | NO_OPERANDS << 8 | VEX2, 3);
}

/* An instruction whose register is in its opcode byte. */
static void put_short_form(Assembler *as, uint32_t opcode, Width width, Reg reg)
{
    uint8_t *next = assembler_reserve(as);
    uint32_t rex = rex_bits(width, RAX, x86_reg(reg)) | (width == WIDTH_8 && byte_needs_rex(reg) ? REX : 0);
    if (rex)
        *next++ = REX | rex;
    if (opcode & MAP_0F)
        *next++ = ESCAPE;
    *next++ = (uint8_t)(opcode + (reg & 7));
    as->section->next = next;
}

static void put_immediate(Assembler *as, Width width, int32_t value)
{
    assembler_put(as, (uint32_t)value, 1u << MIN(width, WIDTH_32));
}

void x86_plain(Assembler *as, PlainOpcode opcode, Width width)
{
    put_short_form(as, opcode, width, RAX);
}

void x86_alu(Assembler *as, AluOp op, Width width, Reg to, Operand from)
{
    x86_op(as, op << 3 | OP_ALU_LOAD, width, to, from);
}

void x86_alu_store(Assembler *as, AluOp op, Width width, Operand to, Reg from)
{
    x86_op(as, op << 3 | OP_ALU_STORE, width, from, to);
}

void x86_alu_immediate(Assembler *as, AluOp op, Width width, Operand to, int32_t value)
{
    bool is_short = width != WIDTH_8 && fits_int8(value);
    x86_unary(as, DIGIT(op) | (is_short ? OP_ALU_IMM8 : OP_ALU_IMM), width, to);
    put_immediate(as, is_short ? WIDTH_8 : width, value);
}

void x86_test_immediate(Assembler *as, Width width, Operand rm, int32_t value)
{
    x86_unary(as, OP_TEST_IMM, width, rm);
    put_immediate(as, width, value);
}

void x86_imul_immediate(Assembler *as, Width width, Reg to, Operand from, int32_t value)
{
    x86_op(as, fits_int8(value) ? OP_IMUL_IMM8 : OP_IMUL_IMM32, width, to, from);
    put_immediate(as, fits_int8(value) ? WIDTH_8 : width, value);
}

void x86_shift_immediate(Assembler *as, ShiftOp op, Width width, Operand rm, uint8_t count)
{
    x86_unary(as, DIGIT(op) | (count == 1 ? OP_SHIFT_ONE : OP_SHIFT_IMM), width, rm);
    if (count != 1)
        put_immediate(as, WIDTH_8, count);
}

void x86_shift_by_cl(Assembler *as, ShiftOp op, Width width, Operand rm)
{
    x86_unary(as, DIGIT(op) | OP_SHIFT_CL, width, rm);
}

void x86_bswap(Assembler *as, Width width, Reg reg)
{
    put_short_form(as, MAP_0F | OP_BSWAP, width, reg);
}

void x86_push(Assembler *as, Reg reg)
{
    put_short_form(as, OP_PUSH, WIDTH_32, reg);
}

void x86_push_immediate(Assembler *as, int8_t value)
{
    assembler_put(as, (uint8_t)value << 8 | OP_PUSH_IMM8, 2);
}

void x86_store_immediate(Assembler *as, Width width, Operand to, int32_t value)
{
    x86_unary(as, OP_STORE_IMM, width, to);
    put_immediate(as, width, value);
}

void x86_mov_immediate(Assembler *as, Width width, Reg to, int64_t value)
{
    if (width == WIDTH_64 && value == (uint32_t)value)
        width = WIDTH_32;
    if (width == WIDTH_64 && fits_int32(value)) {
        x86_store_immediate(as, width, x86_reg(to), (int32_t)value);
    } else {
        put_short_form(as, width == WIDTH_8 ? OP_MOV_IMM8 : OP_MOV_IMM, width, to);
        assembler_put(as, (uint64_t)value, 1u << width);
    }
}

/* A locked instruction orders ordinary memory as MFENCE does, and is faster. */
void x86_fence(Assembler *as)
{
    assembler_put(as, LOCK_PREFIX, 1);
    x86_alu_immediate(as, ALU_OR, WIDTH_32, x86_memory(RSP, -8), 0);
}

uint32_t x86_begin_skip(Assembler *as, ConditionCode code)
{
    assembler_put(as, code == CC_ALWAYS ? OP_JMP8 : OP_JCC8 | code, 2);
    return assembler_position(as).offset;
}

void x86_end_skip(Assembler *as, uint32_t skip)
{
    uint32_t distance = assembler_position(as).offset - skip;
    DEBUG_ASSERT(distance <= INT8_MAX);
    as->section->start[skip - 1] = (uint8_t)distance;
}

/* ---- Fixups ---- */

enum { SHORT_JUMP_BYTES = 2, LONG_JMP_BYTES = 5, LONG_JCC_BYTES = 6 };

/* A frame this large checks the stack's limit before it is made. A smaller one may wait for the poll, since it cannot
 * reach past the reserve that is kept below that limit for C code. */
enum { CHECKED_FRAME_BYTES = 4096 };

static uint32_t write_frame(uint8_t *to, uint32_t frame_bytes)
{
    uint8_t bytes[2 * ASSEMBLER_ROOM];
    Section section = {.start = bytes, .next = bytes, .end = bytes + sizeof bytes};
    Assembler as;
    as.section = &section;
    if (frame_bytes >= CHECKED_FRAME_BYTES) {
        x86_op(&as, X86_LEA, WIDTH_64, R11, x86_memory(RSP, -(int32_t)frame_bytes));
        x86_alu(&as, ALU_CMP, WIDTH_64, R11, THREAD_FIELD(overflow_limit));
        uint32_t skip = x86_begin_skip(&as, CC_GE);
        x86_unary(&as, X86_CALL, WIDTH_32, THREAD_STUB(STUB_OVERFLOW));
        x86_end_skip(&as, skip);
    }
    if (frame_bytes)
        x86_alu_immediate(&as, ALU_SUB, WIDTH_64, x86_reg(RSP), (int32_t)frame_bytes);
    if (to)
        memcpy(to, bytes, (size_t)(section.next - bytes));
    return (uint32_t)(section.next - bytes);
}

uint32_t arch_fixup_size(const Fixup *fixup, int32_t distance)
{
    if (fixup->kind == FIXUP_FRAME)
        return write_frame(NULL, fixup->target);
    if (fits_int8((int64_t)distance - SHORT_JUMP_BYTES))
        return SHORT_JUMP_BYTES;
    return fixup->detail == CC_ALWAYS ? LONG_JMP_BYTES : LONG_JCC_BYTES;
}

/* "Recommended Multi-Byte Sequence of NOP Instruction". */
static void write_padding(uint8_t *to, uint32_t size_bytes)
{
    static const uint8_t nops[][8] = {
        {0x90},
        {0x66, 0x90},
        {0x0F, 0x1F, 0x00},
        {0x0F, 0x1F, 0x40, 0x00},
        {0x0F, 0x1F, 0x44, 0x00, 0x00},
        {0x66, 0x0F, 0x1F, 0x44, 0x00, 0x00},
        {0x0F, 0x1F, 0x80, 0x00, 0x00, 0x00, 0x00},
        {0x0F, 0x1F, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00},
    };
    while (size_bytes) {
        uint32_t length = MIN(size_bytes, COUNT_OF(nops));
        to = mempcpy(to, nops[length - 1], length);
        size_bytes -= length;
    }
}

static void write_jump(uint8_t *to, const Fixup *fixup, int32_t distance)
{
    distance -= fixup->size;
    if (fixup->size == SHORT_JUMP_BYTES) {
        to[0] = fixup->detail == CC_ALWAYS ? OP_JMP8 : OP_JCC8 | fixup->detail;
        to[1] = (uint8_t)distance;
        return;
    }
    if (fixup->detail == CC_ALWAYS) {
        *to++ = OP_JMP32;
    } else {
        *to++ = ESCAPE;
        *to++ = OP_JCC32 | fixup->detail;
    }
    memcpy(to, &distance, sizeof distance);
}

void arch_write_fixup(uint8_t *to, const Fixup *fixup, int32_t distance)
{
    switch (fixup->kind) {
    case FIXUP_JUMP: write_jump(to, fixup, distance); break;
    case FIXUP_ALIGN:
    case FIXUP_LOOP: write_padding(to, fixup->size); break;
    default: write_frame(to, fixup->target); break;
    }
}

/* ---- Features ---- */

/* Asking the processor is slow in a virtual machine. glibc has asked already; with musl, libgcc does at start. */
#ifdef __GLIBC__
#define IS_ACTIVE(glibc_name, gcc_name) CPU_FEATURE_ACTIVE(glibc_name)
#else
#define IS_ACTIVE(glibc_name, gcc_name) (__builtin_cpu_supports(gcc_name) != 0)
#endif

static bool is_present(Feature feature)
{
    switch (feature) {
    case FEATURE_SSE41: return IS_ACTIVE(SSE4_1, "sse4.1");
    case FEATURE_SSE42: return IS_ACTIVE(SSE4_2, "sse4.2");
    case FEATURE_POPCNT: return IS_ACTIVE(POPCNT, "popcnt");
    case FEATURE_LZCNT: return IS_ACTIVE(LZCNT, "lzcnt");
    case FEATURE_BMI1: return IS_ACTIVE(BMI1, "bmi");
    case FEATURE_BMI2: return IS_ACTIVE(BMI2, "bmi2");
    case FEATURE_AVX: return IS_ACTIVE(AVX, "avx");
    case FEATURE_AVX2: return IS_ACTIVE(AVX, "avx") && IS_ACTIVE(AVX2, "avx2");
    case FEATURE_FMA: return is_present(FEATURE_AVX2) && IS_ACTIVE(FMA, "fma");
    case FEATURE_AES: return IS_ACTIVE(AES, "aes");
    case FEATURE_PCLMULQDQ: return IS_ACTIVE(PCLMULQDQ, "pclmul");
    default: return false;
    }
}

bool x86_has(Feature feature)
{
    bool has = is_present(feature);
    processor_features_used |= (uint32_t)has << feature;
    return has;
}

uint32_t arch_feature_bits(void)
{
    uint32_t bits = 0;
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++)
        bits |= (uint32_t)is_present(feature) << feature;
    return bits;
}
