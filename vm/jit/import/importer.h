/* vm/jit/import/importer.h - what the importer's files share.
 *
 * The importer runs a method's IL on a stack of Values, a block at a time, and appends IR as it goes. Blocks are taken
 * in reverse postorder and only once something has jumped to them, so a branch on a constant keeps the dead arm from
 * ever being read. An inlined call gets an Importer of its own, which appends to the same Builder.
 *
 * Invalid IL abandons the compilation. A token that does not load makes only its instruction throw. */
#pragma once

#include "loader/opcodes.h"
#include "vm/jit/import/import.h"
#include "vm/types/il_source.h"

/* The last five are promises, which idioms such as `typeof(T) == typeof(int)` and `(object)x == null` never call in.
 * import_pop keeps the promise; import_peek does not. */
typedef enum {
    VALUE_NONE,
    VALUE_SCALAR, /* `ins`. A reference is null or a `type`, if that is given. A function pointer may have `method` */
    VALUE_STRUCT, /* a `type`, at the SLOT_ADDRESS `ins` */
    VALUE_BOX,    /* the box of a `type`, whose value is the scalar `ins` or the struct at `ins` */
    VALUE_TYPE_TOKEN,  /* the RuntimeTypeHandle of `type` */
    VALUE_FIELD_TOKEN, /* the RuntimeFieldHandle of `field` */
    VALUE_TYPE,        /* the RuntimeType of `type` */
    VALUE_TYPE_OF,     /* the RuntimeType of the object `ins`, which is not null */
} ValueKind;

typedef struct {
    uint8_t kind;
    bool exact;      /* a reference's `type` is its object's own */
    bool borrowed;   /* the struct's slot is not this value's alone: see import_before_effect */
    uint8_t met_as;  /* a Storage: see flow.c */
    uint32_t length; /* of an array, where that is known and not 0 */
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
    Slot *slot;           /* NULL until first used, and where `value` stands for it */
    int32_t frame_offset; /* if `in_baseline_frame` */
    bool in_baseline_frame, pinned, address_taken;
    uint8_t store_count; /* 0, 1, or 2 for more */
    Value value;         /* of an inlined argument that never changes; or the class of a local that is stored once */
} Variable;

/* A jump whose target has not been imported yet. */
typedef struct Edge {
    struct Edge *next;
    Block *from;
    uint32_t successor;
    uint32_t depth;
    Value stack[];
} Edge;

typedef struct Region Region;

typedef struct IlBlock {
    uint32_t start, end;
    uint32_t last_offset; /* of its last instruction */
    bool is_loop_header;
    bool is_open; /* jumps may arrive after it has been imported, so it has an `entry` of its own */
    bool is_jump_target, is_counted, throws;
    uint8_t loop_depth; /* optimized */
    float share;        /* optimized: of the runs of the compiled method, or of a loop's turns, those that come here */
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
};

/* Where a method's IL comes from. */
typedef struct {
    Bytes il;
    uint32_t max_stack, clause_count;
    bool init_locals;
    MethodBody image;               /* unless synthetic */
    const SyntheticBody *synthetic; /* may be NULL */
} Body;

typedef struct {
    Block *block; /* where instructions go */
    bool dead;    /* nothing reaches them, and `block` is `nowhere` */
    Block nowhere;
    ImportResult *result;
    Slot *result_buffer; /* holds the address to return a struct through */
    Slot *osr_frame;     /* optimized: holds the baseline frame's address. Baseline: the descriptor to call */
    Block *osr_call;
    Slot *lock; /* of a synchronized method */
    Handler *unlock;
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

/* Expansions may push a little more than the IL does. */
enum { STACK_SLACK = 2 };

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

    Variable *variables; /* the arguments, then the locals */
    uint32_t arg_count, variable_count;
    Ins *locals_start; /* optimized: a mark, before which each local is zeroed as it gets its slot */
    Value *stack;
    uint32_t depth;

    IlBlock *blocks;
    uint32_t block_count;
    uint32_t *block_at; /* by IL offset: 1 + the index of the block that starts there, or 0. NULL for a single block */
    IlBlock **order;
    uint32_t order_count, next_in_order, waiting_count;
    Region *regions;
    uint32_t *counts; /* optimized: for each block, from the baseline tier. May be NULL */
    bool has_loops, has_calls, has_return, has_localloc, has_tail_call;

    bool must_expand; /* the call at hand is the body of its own callee */

    IlBlock *current;
    CilInstruction cil;
    Prefixes prefix;
    uint32_t blocks_before; /* Jit.blocks.count when the instruction began */

    /* Of an inlined call. */
    Handler *caller_handler;
    bool caller_in_filter, caller_in_loop;
    uint32_t inline_depth;
    Returns returns;

    jmp_buf next_block; /* where import_fail_load goes on */
    Error *err;
} Importer;

/* A place in memory: base + (index << scale) + offset. */
typedef struct {
    Ins *base, *index;
    uint8_t scale;
    int32_t offset;
    uint16_t flags; /* for the access. IR_BARRIER means that the place may be in the heap */
} Memory;

static inline Value scalar(Ins *ins)
{
    return (Value){.kind = VALUE_SCALAR, .ins = ins};
}

static inline Memory memory_at(Ins *base, size_t offset, uint32_t flags)
{
    return (Memory){.base = base, .offset = (int32_t)offset, .flags = (uint16_t)flags};
}

/* ---- build.c: appends IR, folding constants ---- */

Ins *build(Importer *im, IrOp op, IrType type, uint32_t arg_count, Ins *const *args); /* never folds */
Ins *build_unary(Importer *im, IrOp op, IrType type, Ins *a, uint32_t flags);
Ins *build_binary(Importer *im, IrOp op, IrType type, Ins *a, Ins *b, uint32_t flags);
Ins *build_int(Importer *im, int32_t value);
Ins *build_word(Importer *im, intptr_t value);
Ins *build_float(Importer *im, IrType type, double value);
Ins *build_compare(Importer *im, Condition condition, Ins *a, Ins *b);
Ins *build_select(Importer *im, Condition condition, Ins *a, Ins *b, Ins *if_so, Ins *if_not);
Ins *build_narrow(Importer *im, Ins *value, Storage storage); /* does nothing unless `storage` is a small integer */
Ins *build_convert(Importer *im, Ins *value, IrType type);    /* the conversions that CIL makes unasked */
Ins *build_unsigned_word(Importer *im, Ins *value);
void build_check(Importer *im, Condition condition, Ins *a, Ins *b, ErrorKind kind);
void build_null_check(Importer *im, Ins *pointer);
Ins *build_helper(Importer *im, Helper helper, IrType type, uint32_t arg_count, Ins *const *args);
Ins *build_rare_helper(Importer *im, Helper helper, IrType type, uint32_t arg_count,
                       Ins *const *args);                                            /* IR_PRESERVES */
void build_throw(Importer *im, Helper helper, uint32_t arg_count, Ins *const *args); /* ends the block */
#define ARGS(...) (uint32_t)(sizeof((Ins *[]){__VA_ARGS__}) / sizeof(Ins *)), ((Ins *[]){__VA_ARGS__})

/* Addresses of the VM's things: constants in optimized code, and cells in baseline code. */
Ins *build_pointer(Importer *im, const void *pointer); /* keeps the method out of native images */
Ins *build_symbol(Importer *im, CellKind kind, const void *subject,
                  const void *value); /* `value`, as that cell has it */
Ins *build_method(Importer *im, Method *method);
Ins *build_frozen(Importer *im, const Object *object);
Ins *build_lazy_cell(Importer *im, CellKind kind, uintptr_t subject, IrType type); /* baseline only */
Ins *build_type(Importer *im, Type *type);                                         /* prepared */
bool import_must_initialize(const Importer *im, Type *type);
void build_type_init(Importer *im, Type *type);

/* Blocks. A new one is like the current one. Only the optimizer may carry a value from one into another. */
Block *build_new_block(Importer *im, bool cold);
void build_begin(Importer *im, Block *block);
Ins *build_end(Importer *im, IrOp op, uint32_t arg_count, Ins *const *args, uint32_t successor_count);
void build_jump(Importer *im, Block *target);
void build_branch_to(Importer *im, Condition condition, Ins *a, Ins *b, Block *taken); /* and goes on in a new block */

/* ---- memory.c: loads, stores and copies of typed values ---- */

Ins *memory_address(Importer *im, Memory memory);
Ins *memory_offset_pointer(Importer *im, Memory memory); /* unchecked: it is near null if the base is */
/* cpblk or initblk, by HELPER_MOVE_BYTES or HELPER_FILL_BYTES. */
void memory_block(Importer *im, Helper helper, Ins *to, Ins *source, Ins *size);
Ins *memory_load_scalar(Importer *im, Memory memory, Storage storage);
void memory_store_scalar(Importer *im, Memory memory, Storage storage, Ins *value);
Value memory_load(Importer *im, Memory memory, Type *type);
void memory_store(Importer *im, Memory memory, Type *type, Value value);
void memory_zero(Importer *im, Memory memory, Type *type);
Memory memory_indirect(Importer *im, Ins *address); /* through a pointer of the program's, with the prefixes */
Slot *memory_new_slot(Importer *im, Type *type);
Ins *memory_new_temporary(Importer *im, Type *type);      /* its address; good until the stack is next empty */
Ins *memory_new_scalar_slot(Importer *im, IrType type);   /* its address */
Ins *memory_spill(Importer *im, Value value, Type *type); /* the address of a temporary that holds the value */
Ins *memory_object_type(Importer *im, Ins *object);       /* also checks for null */
Ins *memory_length(Importer *im, Ins *sequence);          /* likewise */
/* IR_V128 or IR_V256 for a vector that the processor holds, which is moved as one value; otherwise IR_VOID. */
IrType memory_vector_type(const Type *type);
bool memory_is_vector(const Type *type);

/* ---- values.c: the evaluation stack ---- */

void import_push(Importer *im, Value value);
Value *import_peek(Importer *im, uint32_t count); /* the top `count` values, the deepest first */
Value import_pop(Importer *im);
Ins *import_pop_scalar(Importer *im);
Ins *import_pop_as(Importer *im, IrType type);
Ins *import_pop_pointer(Importer *im); /* a reference, a byref or a word */
Value import_realize(Importer *im, Value value);
Value import_coerce(Importer *im, Value value, Type *type); /* to what a variable of `type` holds */
Value import_typed(Ins *ins, Type *type);                   /* a scalar, with what its declared type says */
Value import_exact(Ins *ins, Type *type);                   /* an object of just this type, so not null */
Value import_own(Importer *im, Value value);                /* copies a struct if it is borrowed */
void import_before_effect(Importer *im);                    /* owns the stack, ahead of a store or a call */
Type *import_exact_class(Value value);                      /* of a reference that is not null; NULL if unknown */

/* ---- tokens.c: none of these returns on failure ---- */

_Noreturn void import_invalid(Importer *im, const char *reason);
_Noreturn void import_fail_load(Importer *im); /* makes the instruction throw `im->err` */
Type *import_type(Importer *im);               /* of the instruction's token, through type_load_value */
Method *import_callee(Importer *im);
Field *import_field(Importer *im);
const Signature *import_signature(Importer *im);
const Signature *import_method_signature(Importer *im, Method *method);
/* For a native image, which must know what each method's code depends on. */
void import_mention(Importer *im, Type *type);
void import_mention_method(Importer *im, const Method *method);
void import_ldstr(Importer *im);
void import_ldtoken(Importer *im);
Value import_member_handle(Importer *im, Method *method, Field *field);
bool import_catch_type(Importer *im, Token token, Type **type);

/* Goes on only if `loaded`. */
static inline void import_require(Importer *im, bool loaded)
{
    if (UNLIKELY(!loaded))
        import_fail_load(im);
}

/* ---- body.c ---- */

/* False, with `err` set, where there is none. Leaves `il` empty where the importer expands every call instead. */
bool body_find(Method *method, Body *body, Error *err);
void body_load_variables(Importer *im);

/* ---- scan.c: finds the blocks and their order, and how variables are used ---- */

void scan_body(Importer *im, uint32_t entry_offset);
IlBlock *scan_block_at(Importer *im, int64_t offset);

/* ---- flow.c ---- */

void flow_import_body(Importer *im, uint32_t entry_offset);
void flow_goto(Importer *im, IlBlock *target);
void flow_branch(Importer *im, Condition condition, Ins *a, Ins *b);
void flow_switch(Importer *im);
/* Continues in a block that all of `returns` reach, with the value that they bring. */
Value flow_join(Importer *im, const Returns *list, Type *type);
void flow_add_return(Importer *im, Returns *returns, Value value); /* ends the block */

/* ---- branch_profile.c ---- */

void branch_profile_read(Importer *im);
void branch_profile_begin_block(Importer *im);
/* Before a branch that ends the current block. Returns the IR_ODDS of `taken`. */
int32_t branch_profile_split(Importer *im, IlBlock *taken, IlBlock *next);

/* ---- handlers.c ---- */

void handlers_read(Importer *im);
void handlers_assign(Importer *im); /* to the blocks, once those are known */
void handlers_check_jump(Importer *im, const IlBlock *from, const IlBlock *to, bool is_leave);
Handler *handlers_reach(Importer *im, const IlBlock *block);
bool handlers_in_filter(const Importer *im, const IlBlock *block);
void handlers_enter(Importer *im, IlBlock *block); /* gives a catch or filter block its edge, if its time has come */
bool handlers_land(Importer *im);                  /* once no block waits: gives another its edge, or returns false */
void handlers_leave(Importer *im);
void handlers_end_finally(Importer *im);
void handlers_end_filter(Importer *im);
void handlers_rethrow(Importer *im);
void handlers_lock(Importer *im);
void handlers_unlock(Importer *im);

/* ---- frame.c: a method's entry and exits ---- */

Importer *frame_new_importer(Jit *jit, Builder *builder, Method *method, const Body *body);
Memory frame_variable(Importer *im, Variable *variable);
Value frame_load(Importer *im, uint32_t index);
void frame_store(Importer *im, uint32_t index, Value value);
/* For what `newobj` or `dup` pushes. Unoptimized code on `dotnet` holds such an object until the method returns, and
 * programs rely on that: Release IL has no variable for a timer that Main starts and never names again. */
void frame_keep_temporary(Importer *im, Value value);
void frame_enter(Importer *im); /* what any method does first, inlined or not, once its arguments are in place */
void frame_leave(Importer *im); /* once all of it has been imported */
void frame_return(Importer *im);
void frame_loop_header(Importer *im);
/* Whether a struct's method of this signature has a way to give its caller the address that it got as `this`. */
bool frame_may_hand_out_this(const Signature *signature);

/* ---- instructions.c, and those that it hands on ---- */

void import_instruction(Importer *im);
Type *import_operand_type(Importer *im); /* by the instruction's suffix, or by its token */
Type *import_primitive(Importer *im, ElementType element);
bool import_next_is(const Importer *im, Opcode op);

void arithmetic_binary(Importer *im);
void arithmetic_unary(Importer *im);
void arithmetic_compare(Importer *im); /* and the conditional branches */

void convert_import(Importer *im);
Ins *convert_unchecked(Importer *im, Ins *value, ElementType type);

void fields_access(Importer *im);

void arrays_new(Importer *im);
void arrays_access(Importer *im);
Value arrays_call(Importer *im, Method *method, const Signature *signature, Value *args);
Ins *arrays_allocate(Importer *im, Type *type, Ins *length);    /* a T[] or a string */
Ins *arrays_check_index(Importer *im, Ins *index, Ins *length); /* returns it as a word */
Memory arrays_index(Importer *im, Ins *base, size_t offset, Ins *index, uint32_t element_size);

Value objects_new(Importer *im, Type *type);
Value objects_promise_box(Importer *im, Value value, Type *type);
Value objects_box(Importer *im, Value box); /* keeps that promise */
Value objects_box_content(Value box);
void objects_import_box(Importer *im);
void objects_unbox(Importer *im, Type *type, bool load);
void objects_typed_reference(Importer *im);

void casts_import(Importer *im, Type *to, bool throws);

/* ---- Calls. `args` may hold promises, and is overwritten. ---- */

void calls_import(Importer *im);
Value calls_direct(Importer *im, Method *method, Value *args);     /* expands, inlines or calls just this method */
Value calls_descriptor(Importer *im, Method *method, Value *args); /* calls it */
void calls_coerce(Importer *im, const Signature *signature, Value *args);

Value virtual_call(Importer *im, Method *declaration, Value *args);
Value virtual_call_delegate(Importer *im, const Signature *invoke, Value *args);
/* The value type's own implementation of a virtual method; NULL where it inherits one, which needs a box. */
Method *virtual_find_unboxed(Importer *im, Type *type, Method *declaration);

/* lower.c: takes a call or a return apart for the calling convention. */
const CallLayout *lower_layout(Jit *jit, const Signature *signature, bool native);
Value lower_call(Importer *im, CallKind kind, Ins *target, const Signature *signature, Value *args, Method *method);
void lower_parameters(Importer *im, const Signature *signature, Variable *variables);
void lower_return(Importer *im, Value value);

/* inline.c */
bool inline_is_worthwhile(Importer *im, Method *method, const Value *args);
bool inline_call(Importer *im, Method *method, Value *args,
                 Value *result); /* false, with nothing built, if it cannot */

/* intrinsics.c */
bool intrinsic_replaces_body(Method *method);
bool intrinsic_expand(Importer *im, Method *method, Value *args, Value *result); /* false, with nothing built */
