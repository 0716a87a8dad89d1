/* vm/jit/ir/ir.h - the compiler's intermediate form, shared by both tiers.
 *
 * An instruction is the one definition of a scalar value. CIL's variables, and every struct, are slots of frame
 * memory, reached by loads and stores. The importer's output is therefore in SSA form without a single phi, the
 * baseline tier emits it as it is, and the optimizer's first job is to turn slots into values.
 *
 * Invariants:
 * - Constants and slot addresses float: they are in no block, and may be used anywhere.
 * - For the baseline tier, any other value is used only in its own block, and there are no phis.
 * - No value is live into a handler's or a filter's entry. What a handler needs, or the code after it, is in a slot.
 *   The importer breaks this where it inlines a method with handlers, and spill_across_handlers then mends it.
 * - Whatever may point into the heap has the type IR_REF or IR_BYREF; a byref that is live where the collector can
 *   run points into its object, or just past it. A value of either type may also be null, or point outside the heap.
 *   An operand of pointer size may be any of IR_WORD, IR_REF and IR_BYREF, whatever the instruction's type. */
#pragma once

#include "arch/abi.h"
#include "vm/base/arena.h"
#include "vm/runtime/helpers.h"

typedef struct Jit Jit;
typedef struct Block Block;
typedef struct Ins Ins;

typedef enum {
    IR_VOID,
    IR_I32,
    IR_I64,
    IR_F32,
    IR_F64,
    IR_V128, /* these two as far as arch_vector_bytes allows. Their one CONST is 0; only C gets one in a register */
    IR_V256,
    IR_REF,
    IR_BYREF,
    IR_WORD = POINTER_SIZE == 8 ? IR_I64 : IR_I32,
} IrType;

/* Effects. An instruction's flags may add to or take from those of its operation: ask ir_effects. */
enum {
    IR_PURE = 0,
    IR_COMMUTES = 1 << 0,
    IR_READS = 1 << 1,
    IR_WRITES = 1 << 2,
    IR_THROWS = 1 << 3,
    IR_COLLECTS = 1 << 4, /* a safepoint. It preserves every register, unless it also IR_CALLS */
    IR_CALLS = 1 << 5,    /* destroys the caller-saved registers */
    IR_GUARDED = 1 << 6,  /* may be dropped if unused, but not moved above a check or a branch */
    IR_STAYS = 1 << 7,    /* is neither dropped, merged nor moved */
    IR_ENDS = 1 << 8,     /* ends its block */
    IR_ANYTHING = IR_READS | IR_WRITES | IR_THROWS | IR_COLLECTS,
};

/* Operands are a, b, c. "memory" is the operands `base, index`, of which the second is optional, for the address
 * base + (index << scale) + offset. The index is a word, or an unsigned I32 whose upper half is clear (emit.h). */
/* clang-format off */
#define IR_OPS(X) \
    X(CONST,         IR_PURE)               /* `value`: an I32 sign-extended, a float as its bits; a REF is frozen */ \
    X(SLOT_ADDRESS,  IR_PURE)               /* of `slot`, plus `offset` */ \
    X(PARAM,         IR_STAYS)              /* arrives in `reg`, or at `stack_offset`; all lead the entry block */ \
    X(RESULT,        IR_STAYS)              /* one part of a call's result, in `reg`; all follow the call at once */ \
    X(PHI,           IR_PURE)               /* an operand for each predecessor */ \
    X(FRAME,         IR_PURE)               /* the frame pointer */ \
    X(THREAD,        IR_PURE) \
    X(METHOD,        IR_PURE)               /* baseline: the running method's descriptor */ \
    X(CELL,          IR_PURE)               /* baseline: its cell number `cell_index`; if IR_LAZY, resolved while 0 */ \
    X(ADD,           IR_COMMUTES)           /* these four and NEG are for floats too */ \
    X(SUB,           IR_PURE) \
    X(MUL,           IR_COMMUTES) \
    X(DIV,           IR_GUARDED)            /* integers: may be IR_UNSIGNED, and the operands have been checked */ \
    X(REM,           IR_GUARDED)            /* likewise; integers only */ \
    X(MUL_HIGH,      IR_COMMUTES)           /* may be IR_UNSIGNED */ \
    X(ADD_CHECKED,   IR_THROWS)             /* OverflowException; may be IR_UNSIGNED */ \
    X(SUB_CHECKED,   IR_THROWS) \
    X(MUL_CHECKED,   IR_THROWS) \
    X(AND,           IR_COMMUTES) \
    X(OR,            IR_COMMUTES) \
    X(XOR,           IR_COMMUTES) \
    X(SHL,           IR_PURE)               /* b is an I32, taken modulo the width */ \
    X(SAR,           IR_PURE) \
    X(SHR,           IR_PURE) \
    X(ROTATE_LEFT,   IR_PURE) \
    X(NEG,           IR_PURE) \
    X(NOT,           IR_PURE) \
    X(LEADING_ZEROS, IR_PURE)               /* the width for 0; these four have their operand's type */ \
    X(TRAILING_ZEROS, IR_PURE) \
    X(POP_COUNT,     IR_PURE) \
    X(BYTE_SWAP,     IR_PURE) \
    X(SQRT,          IR_PURE) \
    X(ABS,           IR_PURE)               /* floats only */ \
    X(ROUND,         IR_PURE)               /* as `rounding` says */ \
    X(NARROW,        IR_PURE)               /* an I32 cut to `storage` and widened again */ \
    X(WIDEN,         IR_PURE)               /* I32 to I64; may be IR_UNSIGNED */ \
    X(TRUNCATE,      IR_PURE)               /* I64 to I32 */ \
    X(INT_TO_FLOAT,  IR_PURE)               /* signed */ \
    X(FLOAT_TO_INT,  IR_PURE)               /* signed; saturates, and NaN gives 0 */ \
    X(FLOAT_TO_FLOAT, IR_PURE) \
    X(BIT_CAST,      IR_PURE)               /* between an integer and a float of its size */ \
    X(RETYPE,        IR_GUARDED)            /* among WORD, REF and BYREF. To or from WORD, it may not cross a safepoint */ \
    X(DIV_WIDE,      IR_GUARDED)            /* (b * 2^64 + a) / c, of unsigned I64s; b < c has been checked */ \
    X(VECTOR,        IR_PURE)               /* `vector_op` on lanes of the kind `lane`: see vector.h */ \
    X(COMPARE,       IR_PURE)               /* 1 if a `condition` b, else 0 */ \
    X(SELECT,        IR_PURE)               /* a `condition` b ? c : the fourth operand; no floats */ \
    X(ADDRESS,       IR_GUARDED)            /* memory */ \
    X(LOAD,          IR_READS | IR_GUARDED) /* memory, as `storage` */ \
    X(STORE,         IR_WRITES)             /* value, memory; as `storage`. See IR_BARRIER */ \
    X(COPY,          IR_READS | IR_WRITES)  /* to, from: `size` bytes, at most IR_BLOCK_MAX; equal or disjoint */ \
    X(ZERO,          IR_WRITES)             /* to: `size` bytes, likewise. Neither tears an aligned word */ \
    X(EXCHANGE,      IR_READS | IR_WRITES)  /* address, value; as `storage`. These three are full fences */ \
    X(EXCHANGE_ADD,  IR_READS | IR_WRITES) \
    X(COMPARE_EXCHANGE, IR_READS | IR_WRITES) /* address, value, expected */ \
    X(FENCE,         IR_READS | IR_WRITES)  /* of the kind `fence` */ \
    X(ALLOCA,        IR_STAYS)              /* a bytes, unsigned; 16-byte aligned; zeroed if IR_ZEROED */ \
    X(KEEP_ALIVE,    IR_STAYS) \
    X(DEOPTIMIZE,    IR_READS | IR_STAYS)   /* an exit: its operands are those of `state`, and a jump follows */ \
    X(CHECK,         IR_THROWS)             /* throws `error_kind` if a `condition` b */ \
    X(CHECK_NULL,    IR_THROWS)             /* a is a reference, or a byref that may be read if it is not null */ \
    X(POLL,          IR_COLLECTS | IR_STAYS) \
    X(COUNT_CALL,    IR_COLLECTS | IR_STAYS) /* baseline: if (--method->counter < 0) runtime_hook_method_is_hot(method) */ \
    X(COUNT_BLOCK,   IR_STAYS)              /* baseline: adds 1 to the 32 bits at `counter_offset` */ \
    X(INIT_TYPE,     IR_ANYTHING)           /* if (!a->initialized) helper_initialize_type(a) */ \
    X(NEW_OBJECT,    IR_THROWS | IR_COLLECTS) /* of the type a, with no finalizer, `size` bytes in all */ \
    X(NEW_VECTOR,    IR_THROWS | IR_COLLECTS) /* type a, word-sized length b; `size` when empty, plus b * `component_bytes` */ \
    X(CALL,          IR_ANYTHING | IR_CALLS) /* target, arguments; see Call */ \
    X(JUMP,          IR_ENDS) \
    X(BRANCH,        IR_ENDS)               /* to the first successor if a `condition` b, else the second. See IR_ODDS */ \
    X(SWITCH,        IR_ENDS)               /* to successor a, an unsigned I32; past the others, to the last */ \
    X(RETURN,        IR_ENDS)               /* an operand for each part of Jit.layout's result */ \
    X(TAIL_CALL,     IR_ENDS | IR_CALLS)    /* as CALL, for CALL_MANAGED and CALL_DISPATCH; stack arguments of any size */ \
    X(END_FILTER,    IR_ENDS)               /* returns a to the first pass */ \
    X(UNREACHABLE,   IR_ENDS)               /* after a call that does not return */
/* clang-format on */

#define AS_IR_OP(name, effects) IR_##name,
typedef enum { IR_OPS(AS_IR_OP) IR_OP_COUNT } IrOp;
#undef AS_IR_OP

enum { IR_BLOCK_MAX = 256 };
/* A BRANCH's `odds` says how many times in this many it goes to its first successor, or is 0 if that is not known. */
enum { IR_ODDS = 1000 };
typedef enum { ROUND_NEAREST_EVEN, ROUND_DOWN, ROUND_UP, ROUND_TO_ZERO } Rounding;
typedef enum { FENCE_FULL, FENCE_ACQUIRE, FENCE_RELEASE } Fence;

/* For floats, the signed conditions and EQ are false where an operand is NaN, and the others are true. Each differs
 * from its negation in the lowest bit alone for integers; use ir_negate. */
typedef enum { COND_EQ, COND_NE, COND_LT, COND_GE, COND_GT, COND_LE, COND_ULT, COND_UGE, COND_UGT, COND_ULE } Condition;

/* Flags. */
enum {
    IR_UNSIGNED = 1 << 0,
    IR_MAY_FAULT = 1 << 1, /* a memory access that is also the null check of its base, or of both addresses */
    IR_VOLATILE = 1 << 2,  /* a load acquires, a store releases */
    IR_UNALIGNED = 1 << 3,
    IR_INVARIANT = 1 << 4, /* a load that no store affects: a length, a type word */
    IR_ELEMENT = 1 << 5,   /* an access to an array's element, so never to a field of a class */
    /* A STORE, COPY, EXCHANGE or COMPARE_EXCHANGE of references that needs the write barrier. Where its base is an
     * IR_REF the address is in the heap; otherwise it may be anywhere. */
    IR_BARRIER = 1 << 6,
    IR_LAZY = 1 << 7,
    IR_ZEROED = 1 << 8,
    IR_PRESERVES = 1 << 9, /* a rare call of a RUNTIME helper, with up to two words, that saves every register */
    /* What is known of a value. */
    IR_NON_NULL = 1 << 10,
    IR_EXACT = 1 << 11,        /* null, or of exactly `known_class` */
    IR_NON_NEGATIVE = 1 << 12, /* a length */
    /* Only after split_integers. The operands are the low halves of two 64-bit integers, and then their high halves:
     * a COMPARE, CHECK or BRANCH compares those, and an ADD or SUB, checked or not, gives the high half of its result.
     * A BIT_CAST makes an F64 of two halves, or takes one half from an F64. */
    IR_HALVES = 1 << 13,
};

/* Frame memory. The collector sees a slot's references throughout the method, so the prologue zeroes them. */
typedef struct Slot {
    uint32_t id;
    uint32_t size; /* a multiple of POINTER_SIZE */
    uint8_t alignment;
    bool pinned;   /* its one word pins; it stays in memory and no store to it is dead */
    bool fixed;    /* used from outside the code, by the unwinder: stays in memory */
    bool incoming; /* a large argument, where the caller put it: `offset` is first that among the stack arguments */
    bool unused;   /* the optimizer has done away with it */
    const ValueMap *map; /* may be NULL */
    Type *type;          /* of a struct; otherwise NULL */
    Type *object_type;   /* of an object that did not need the heap; otherwise NULL */
    uint32_t object_length;
    int32_t offset; /* from the frame pointer, once the frame is laid out */
} Slot;

/* One exception clause. Before it enters `entry` or `filter`, the unwinder fills `state`. A catch or finally block is
 * ordinary code of the method, entered with the stack already unwound; a filter is called with the frame pointer
 * set, above the frames that are still there. */
typedef struct Handler {
    uint32_t id;
    uint8_t kind;          /* CLAUSE_CATCH, CLAUSE_FILTER, CLAUSE_FINALLY or CLAUSE_FAULT */
    struct Handler *outer; /* the clause to consult after this one */
    Type *catch_type;      /* prepared */
    Block *entry, *filter;
    Slot *state;             /* an UnwindState */
    struct InlineSite *site; /* of a catch or a filter */
} Handler;

/* An inlined call. NULL stands for the method being compiled. */
typedef struct InlineSite {
    uint32_t id;
    Method *method;
    struct InlineSite *caller;
    uint32_t caller_il_offset;
} InlineSite;

typedef enum {
    CALL_MANAGED,  /* the target is a descriptor. A CONST one may be called through its current code */
    CALL_DISPATCH, /* the target is an interface or generic virtual method, to look up for `this`, which is not null */
    CALL_HELPER,   /* the target is a CONST Helper */
    CALL_LEAF,     /* the target is a C function that neither collects nor throws */
    CALL_RUNTIME,  /* the target is a C function of the VM's: through a transition, in managed mode */
    CALL_NATIVE,   /* the target is any C function: through a transition, in native mode */
} CallKind;

/* A call's structs have been taken apart already. Its one scalar result is its value; more come as RESULTs. */
typedef struct {
    uint8_t kind;
    Reg result_reg;
    bool must_not_poll; /* no safepoint may be put before it; the callee polls */
    bool is_pure;       /* a CALL_LEAF whose result depends on its operands alone, and which does nothing else */
    uint32_t stack_bytes;
    Method *method; /* where known: for dumps and for the optimizer */
    struct CallArg {
        Reg reg; /* NO_REG for the stack */
        uint32_t stack_offset;
        uint32_t block_bytes; /* if not 0, the operand is a SLOT_ADDRESS to copy this much from */
    } args[];                 /* args[i] is for operand i + 1 */
} Call;

/* The operation says which member of each union is in use. A new instruction has them all 0, which lets value numbering
 * compare the three small unions without asking which member that is. */
struct Ins {
    uint8_t op, type;
    union {
        uint8_t storage;   /* a memory access, and NARROW: a Storage */
        uint8_t condition; /* COMPARE, SELECT, CHECK, BRANCH */
        Reg reg;           /* PARAM, RESULT */
        uint8_t lane;      /* VECTOR: a Lane */
    };
    union {
        uint8_t scale;     /* a memory operand's: log2 of what its index is multiplied by */
        uint8_t immediate; /* VECTOR: a constant operand, such as a lane's number */
    };
    uint16_t flags, arg_count;
    uint32_t id; /* below Jit.ins_count */
    union {
        int32_t offset;           /* a memory operand's, and SLOT_ADDRESS: added to the address */
        int32_t stack_offset;     /* PARAM: among the stack arguments */
        int32_t counter_offset;   /* COUNT_BLOCK: from the method's cells */
        uint32_t vector_op;       /* VECTOR: a VectorOp, or past those an instruction of the back end's */
        uint32_t component_bytes; /* NEW_VECTOR */
        int32_t odds;             /* BRANCH: see IR_ODDS */
        bool takes_high_half;     /* BIT_CAST with IR_HALVES, from an F64 */
    };
    Ins **args;
    union {
        int64_t value;             /* CONST */
        uint32_t cell_index;       /* CELL */
        Rounding rounding;         /* ROUND */
        Fence fence;               /* FENCE */
        ErrorKind error_kind;      /* CHECK */
        Slot *slot;                /* SLOT_ADDRESS */
        Call *call;                /* CALL, TAIL_CALL */
        struct FrameState *state;  /* DEOPTIMIZE */
        const uint16_t *case_odds; /* SWITCH: for each successor, in IR_ODDS. May be NULL */
        struct {
            const ValueMap *map; /* COPY, ZERO: the references among the bytes. May be NULL */
            uint32_t size;       /* those two, NEW_OBJECT and NEW_VECTOR: in bytes */
        };
        struct {
            bool is_checked; /* LOAD, ADDRESS: of an element of a string or a span, whose index has been checked */
            bool is_opaque;  /* LOAD: the bytes may hold references that the collector is not told of, so it IR_STAYS */
            bool is_fused;   /* LOAD: the next instruction, its one user, makes it as a memory operand */
        };
    };
    Type *known_class; /* of a reference: null, or castable to this. May be NULL */
    Ins *previous, *next;
    Block *block;
    InlineSite *site;
    uint32_t il_offset;
    uint32_t mark;   /* any pass's scratch; 0 from the importer */
    Ins *forward;    /* likewise */
    Ins *own_args[]; /* where `args` points at first */
};

struct Block {
    uint32_t id; /* below Jit.block_count */
    bool cold;   /* expected to run rarely */
    bool in_filter;
    bool is_landing;  /* a handler's entry or a filter's: it has no predecessors */
    Handler *handler; /* the first clause to consult for an exception here */
    Ins *first, *last;
    Block **successors;
    uint32_t successor_count;
    VECTOR(Block *) predecessors; /* the optimizer's */
    struct BlockFacts *facts;     /* the optimizer's */
};

#define FOR_EACH_INS(ins, block) \
    for (Ins *ins = (block)->first, *next_##ins; ins && (next_##ins = ins->next, true); ins = next_##ins)

typedef struct {
    const char *name;
    uint16_t effects;
} IrOpInfo;

extern const IrOpInfo ir_op_info[IR_OP_COUNT];

uint32_t ir_effects(const Ins *ins);
Condition ir_negate(Condition condition, bool is_float);
Condition ir_swap(Condition condition); /* the same test with its operands exchanged */
IrType ir_storage_type(Storage storage);
Storage ir_type_storage(IrType type);
uint32_t storage_size(Storage storage);
Storage storage_of_word(const ValueMap *map, uint32_t offset); /* REF, BYREF or POINTER; `map` may be NULL */

/* Whether it lives in a floating-point register, as a vector does too. */
static inline bool ir_is_float(IrType type)
{
    return type >= IR_F32 && type <= IR_V256;
}

static inline bool ir_is_vector(IrType type)
{
    return type == IR_V128 || type == IR_V256;
}

static inline uint32_t ir_type_bytes(IrType type)
{
    return storage_size(ir_type_storage(type));
}

static inline bool ir_is_gc(IrType type)
{
    return type >= IR_REF;
}

/* Whether it is in no block: a constant or a slot's address. This has nothing to do with floating point. */
static inline bool ir_floats(const Ins *ins)
{
    return ins->op <= IR_SLOT_ADDRESS;
}

static inline bool ir_is_fused(const Ins *ins)
{
    return ins->op == IR_LOAD && ins->is_fused;
}

/* Each of these is in no block, and has no position. */
Ins *ir_new(Jit *jit, IrOp op, IrType type, uint32_t arg_count);
Ins *ir_const(Jit *jit, IrType type, int64_t value);
Ins *ir_slot_address(Jit *jit, Slot *slot, int32_t offset);

void ir_append(Block *block, Ins *ins);
void ir_insert_before(Ins *position, Ins *ins); /* and gives it the same IL position */
void ir_remove(Ins *ins);

Block *ir_new_block(Jit *jit, Handler *handler); /* not yet in Jit.blocks */
Slot *ir_new_slot(Jit *jit, uint32_t size, uint32_t alignment, const ValueMap *map);
Slot *ir_new_scalar_slot(Jit *jit, IrType type);

/* Constant folding: the CONST that `ins` comes to, or NULL. */
Ins *ir_fold_constants(Jit *jit, const Ins *ins);
/* Whether `a condition b` holds: 1, 0, or -1 where that is not known from the operands alone. */
int32_t ir_decide(Condition condition, const Ins *a, const Ins *b);

/* The method's IR as text, without addresses. */
void ir_print(Text *text, const Jit *jit);

/* The back end's. Whether this processor has an optional IrOp: ROUND, LEADING_ZEROS, TRAILING_ZEROS, POP_COUNT,
 * MUL_HIGH or DIV_WIDE. */
bool arch_has_op(uint32_t op);
/* Whether the LOAD that is this operand of `user` can be its memory operand. */
bool arch_can_fuse_load(const Ins *user, uint32_t operand);
