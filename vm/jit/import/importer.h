/* vm/jit/import/importer.h - the importer's state. Each module declares its functions in a header of its own.
 *
 * The importer runs a method's IL on a stack of Values, a block at a time, and appends IR as it goes. Blocks are taken
 * in reverse postorder and only once something has jumped to them, so a branch on a constant keeps the dead arm from
 * ever being read. An inlined call gets an Importer of its own, which appends to the same Builder.
 *
 * Invalid IL abandons the compilation. A token that does not load makes only its instruction throw. */
#pragma once

#include "loader/opcodes.h"
#include "vm/jit/import/import.h"
#include "vm/runtime/literals.h"
#include "vm/types/il_source.h"

/* The last five kinds are deferred: no IR has been built for them, because idioms such as `typeof(T) == typeof(int)`
 * and
 * `(object)x == null` can be decided without the object. import_pop materializes such a value; import_peek does not. */
typedef enum {
    VALUE_NONE,
    VALUE_SCALAR,      /* `ins`. A reference is null or a `type`, if that is given. A function pointer or a new
                          delegate may have `method` */
    VALUE_STRUCT,      /* a `type`, at the SLOT_ADDRESS `ins` */
    VALUE_BOX,         /* the box of a `type`, whose value is the scalar `ins` or the struct at `ins` */
    VALUE_TYPE_TOKEN,  /* the RuntimeTypeHandle of `type` */
    VALUE_FIELD_TOKEN, /* the RuntimeFieldHandle of `field` */
    VALUE_TYPE,        /* the RuntimeType of `type` */
    VALUE_TYPE_OF,     /* the RuntimeType of the object `ins`, which is not null */
} ValueKind;

typedef struct {
    uint8_t kind;
    bool exact;            /* a reference's `type` is its object's own */
    bool is_aliased;       /* a variable or another value shares the struct's slot: see import_before_effect */
    uint8_t merge_storage; /* of a merge slot's scalar: see flow.c */
    uint32_t length;       /* of an array, where that is known and not 0 */
    Ins *ins;
    Type *type;
    union {
        Method *method;
        Field *field;
    };
} Value;

/* An argument or a local. */
typedef struct {
    Type *type;
    Slot *slot; /* NULL until first used, and where `base` or `value` stands for it */
    Slot *base; /* if it lies in another frame: holds an address, from which it is `offset` bytes on */
    int32_t offset;
    bool pinned, address_taken;
    bool was_stored, class_was_used;
    uint8_t store_count; /* 0, 1, or 2 for more */
    Value value;         /* of an inlined argument that never changes; or a local's one class */
} Variable;

/* A jump whose target has not been imported yet, with the evaluation stack that it carries. */
typedef struct Edge {
    struct Edge *next;
    Block *from;
    uint32_t successor;
    uint32_t depth;
    Value stack[];
} Edge;

typedef struct Region Region;

/* A basic block of the IL. It may become several IR blocks, or none. */
typedef struct IlBlock {
    uint32_t start, end;
    uint32_t last_offset; /* of its last instruction */
    bool is_loop_header;
    bool is_open; /* jumps may arrive after it has been imported, so it has an `entry` of its own */
    bool throws;
    bool is_heavy; /* it calls, allocates, casts or reads a static */
    /* For optimized code. The successors are the targets of its jumps, and then its handlers. */
    uint8_t loop_depth;
    uint32_t way_count; /* the edges that lead to it */
    uint32_t jump_count, successor_count;
    struct IlBlock **successors;
    uint8_t visit;
    Edge *edges;
    Block *entry;       /* if open, once imported */
    Value *entry_stack; /* slots, for the values that it is entered with */
    uint32_t entry_depth;
    Region *guard;     /* the innermost clause whose try block it is in */
    Region *enclosing; /* the innermost clause whose handler or filter it is in */
    Region *begins;    /* the clause whose handler or filter starts with it */
} IlBlock;

/* An exception clause. */
struct Region {
    Clause clause;
    Region *outer;    /* the clause to consult after this one */
    Handler *handler; /* NULL until its try block is reached */
    bool entered[2];  /* its handler, and its filter, have been given their edges */
    bool unwinding;   /* a finally or fault block has been given its edge from the unwinder */
    /* A finally block's copy for `leave`: it ends by a switch on `continuation`. */
    Slot *continuation;
    Block *exit;
    VECTOR(Block *) continuations;
    struct HandlerLoops *loops; /* baseline: see osr_handlers.c. May be NULL */
};

/* Where a method's IL comes from. */
typedef struct {
    Bytes il;
    uint32_t max_stack, clause_count;
    bool init_locals;
    MethodBody image;               /* unless synthetic */
    const SyntheticBody *synthetic; /* may be NULL */
} Body;

/* The IR under construction, which a method's Importer shares with those of its inlined calls. */
typedef struct {
    Block *block; /* where instructions go */
    bool dead;    /* nothing reaches them, and `block` is `nowhere` */
    Block nowhere;
    ImportResult *result;
    Slot *result_buffer; /* holds the address to return a struct through */
    Slot *osr_frame;     /* optimized: holds the baseline frame's address. Baseline: the descriptor to call */
    Block *osr_call;     /* baseline: for the loops outside handlers */
    VECTOR(struct HandlerLoops *) handler_loops;
    Block *exits_end;            /* where every exit goes on */
    uint32_t exit_ins_count;     /* of Jit.ins_count, those that only exits need */
    Slot *lock;                  /* of a synchronized method */
    Handler *guard;              /* a fault clause of the VM's around the whole body: see handlers_guard_body */
    uint32_t suspension_sources; /* places so far from which a continuation may come: see async.c */
    /* The baseline tier uses its temporaries again, whenever the stack has been empty. */
    VECTOR(Slot *) temporaries;
    uint32_t temporaries_in_use;
    VECTOR(Ins *) kept; /* the addresses of frame_keep_temporary's slots */
    Ins *last_kept;
    VECTOR(struct Widening) widenings; /* see flow.c */
} Builder;

typedef struct {
    Block *block;
    Value value;
} Return;

typedef VECTOR(Return) Returns;

typedef struct {
    uint16_t memory_flags; /* IR_VOLATILE and IR_UNALIGNED */
    bool tail, readonly;
    Type *constrained;
} Prefixes;

/* The call that the current instruction itself makes, as opposed to one that its expansion needs. Only such a call can
 * be left by an exit, since baseline code knows how to go on before it and after it. */
typedef struct {
    bool is_open;
    uint32_t depth;    /* of the stack, with the arguments */
    Value constructed; /* by `newobj` */
} OwnCall;

/* Expanding an instruction may push a few more values than the IL's maxstack allows. */
enum { STACK_SLACK = 2 };

/* One method's IL being read: the compiled method's, or that of one inlined call. */
typedef struct Importer {
    Jit *jit;
    Builder *builder;
    struct Importer *caller; /* NULL unless inlined */
    InlineSite *site;
    Method *method;
    Module *module;
    GenericContext context;
    const Signature *signature;
    Body body;
    struct AsyncFrame *async; /* NULL unless the IL is a runtime-async method's */

    Variable *variables; /* the arguments, then the locals, then any hidden ones of `async` */
    uint32_t arg_count, variable_count;
    Ins *locals_start; /* optimized: a placeholder; code to zero a local is inserted before it on demand */
    Value *stack;
    uint32_t depth;

    IlBlock *blocks;
    uint32_t block_count;
    uint32_t *block_at; /* by IL offset: 1 + the index of the block that starts there, or 0. NULL for a single block */
    IlBlock **order;
    uint32_t order_count, next_in_order, waiting_count;
    Region *regions;
    Region *taken_handler;     /* if the code takes over a loop in a handler: see osr_handlers.h */
    Slot *taken_exception;     /* with that, holds what `rethrow` throws */
    uint32_t *counts;          /* optimized: for each block, from the baseline tier. May be NULL */
    struct Liveness *liveness; /* optimized: NULL until an exit needs it */
    bool has_choices;          /* conditional branches, switches or catch blocks */
    bool has_loops, has_calls, has_localloc, has_tail_call;

    bool must_expand; /* the method has no IL, and the call being imported stands for its body */

    IlBlock *current;
    CilInstruction cil;
    Prefixes prefix;
    uint32_t prefixed_offset; /* where the instruction's prefixes begin */
    OwnCall own_call;
    /* How often the method is entered for each call of the compiled one, and the part of the current instruction's
     * runs that pass the guards so far. */
    float frequency, case_share;
    uint32_t blocks_before; /* Jit.blocks.count when the instruction began */

    /* Of an inlined call. */
    Handler *caller_handler;
    bool caller_in_filter;
    uint32_t inline_depth;
    Returns returns;

    jmp_buf next_block; /* where import_fail_load goes on */
    Error *err;
} Importer;

static inline Value scalar(Ins *ins)
{
    return (Value){.kind = VALUE_SCALAR, .ins = ins};
}
