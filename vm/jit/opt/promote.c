/* vm/jit/opt/promote.c - scalar replacement: cuts slots into pieces, and makes an SSA variable of each piece.
 *
 * A slot escapes, and is left alone, if its address is used for anything but a plain access at a known offset, or by an
 * exit (virtuals.h). For the others, the pieces come from how the slot is accessed and not from its fields, because the
 * class library reinterprets structs freely:
 *
 * 1. Mark a cut wherever an access begins or ends, and around each reference and each run of padding.
 * 2. Until nothing changes, share the cuts between slots that are copied to each other, and cut further any piece that
 *    is not the size of a scalar or a vector. Every access now covers whole pieces.
 * 3. Rewrite each access as loads and stores of single pieces. One that covers several is put together or taken apart,
 *    with shifts or as the lanes of a vector.
 * 4. ssa.c replaces those loads and stores with values and phis.
 *
 * For example, a 16-byte struct that is copied whole, and whose int at offset 4 is read, gets pieces at 0, 4 and 8. */
#include "vm/jit/opt/passes.h"
#include "vm/jit/opt/ssa.h"
#include "vm/jit/opt/vectors.h"
#include "vm/jit/opt/virtuals.h"

/* A larger slot is better copied as a block. */
enum { MAX_COPIED_BYTES = 128, MAX_SLOT_BYTES = IR_BLOCK_MAX };

/* What is known of each byte of a slot. */
enum { CUT_BEFORE = 1, STORED = 2, STORED_IN_FILTER = 4 };
enum { STARTS_F32 = 8, STARTS_F64 = 16, STARTS_VECTOR = 32, STARTS_WIDE_VECTOR = 64 };
enum { SHARED_BY_COPIES = CUT_BEFORE | STARTS_F32 | STARTS_F64 | STARTS_VECTOR | STARTS_WIDE_VECTOR };

/* How one slot is cut. */
typedef struct {
    Slot *slot;
    bool escapes;
    uint64_t padding;  /* a bit for each of the first bytes */
    uint8_t *bytes;    /* the flags above, for each byte and one more; NULL until it is accessed */
    Variable **pieces; /* by the offset where each starts; NULL for padding */
} Cutting;

typedef struct {
    Jit *jit;
    Cutting *cuttings; /* by slot */
    InsList accesses;  /* in the order of the blocks */
    InsList copies;    /* from slot to slot */
    VariableList variables;
} Promoter;

/* An operand and an offset, as a place in a slot. `cutting` is NULL for anywhere else. */
typedef struct {
    Cutting *cutting;
    int64_t offset;
} Position;

static Position position_of(const Promoter *promoter, const Ins *address, int32_t offset)
{
    if (address->op != IR_SLOT_ADDRESS || promoter->cuttings[address->slot->id].escapes)
        return (Position){0};
    return (Position){&promoter->cuttings[address->slot->id], (int64_t)address->offset + offset};
}

/* ---- Finding the cuts ---- */

/* How many bytes an instruction accesses through this operand, or 0 if it does something else with it. */
static uint32_t bytes_accessed(const Ins *ins, uint32_t operand)
{
    if (ins->flags & IR_VOLATILE)
        return 0;
    switch (ins->op) {
    case IR_LOAD:
    case IR_STORE: return operand == memory_base_position(ins) && !memory_index(ins) ? storage_size(ins->storage) : 0;
    case IR_COPY: return ins->size <= MAX_COPIED_BYTES ? ins->size : 0;
    case IR_ZERO: return ins->size;
    case IR_CALL: {
        uint32_t size = operand ? (uint32_t)align_up(ins->call->args[operand - 1].block_bytes, POINTER_SIZE) : 0;
        return size <= MAX_COPIED_BYTES ? size : 0;
    }
    default: return 0;
    }
}

static uint64_t byte_mask(int64_t offset, uint32_t size)
{
    return offset >= 64 ? 0 : (size >= 64 ? UINT64_MAX : (1ULL << size) - 1) << offset;
}

/* The mark of a vector of this size, or 0. */
static uint8_t vector_start(uint32_t size_bytes)
{
    return size_bytes == VECTOR_BYTES ? STARTS_VECTOR : size_bytes == WIDE_VECTOR_BYTES ? STARTS_WIDE_VECTOR : 0;
}

static void note_access(Promoter *promoter, const Ins *ins, uint32_t operand)
{
    Position at = position_of(promoter, ins->args[operand], ins->offset);
    Cutting *cutting = at.cutting;
    uint32_t size = bytes_accessed(ins, operand);
    if (!cutting)
        return;
    if ((size == 0 && ins->op != IR_DEOPTIMIZE) || at.offset < 0 || at.offset + size > cutting->slot->size) {
        cutting->escapes = true;
        return;
    }
    if (!cutting->bytes)
        cutting->bytes = arena_alloc(&promoter->jit->scratch, cutting->slot->size + 1);
    if (ins->op == IR_DEOPTIMIZE)
        return;
    uint8_t *bytes = cutting->bytes + at.offset;
    bytes[0] |= CUT_BEFORE;
    bytes[size] |= CUT_BEFORE;
    if (ins->op == IR_LOAD || ins->op == IR_STORE) {
        bytes[0] |= ins->storage == STORAGE_F32 ? STARTS_F32 : ins->storage == STORAGE_F64 ? STARTS_F64 : 0;
        bytes[0] |= vector_start(size);
        if (cutting->padding & byte_mask(at.offset, vector_start(size) ? size : 1))
            cutting->padding = 0; /* the program accesses the padding, so it must be kept */
    }
    if (ins->op == IR_STORE || ins->op == IR_ZERO || (ins->op == IR_COPY && operand == 0))
        for (uint32_t i = 0; i < size; i++)
            bytes[i] |= ins->block->in_filter ? STORED | STORED_IN_FILTER : STORED;
}

static void find_accesses(Promoter *promoter)
{
    Jit *jit = promoter->jit;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            uint32_t addresses = 0;
            for (uint32_t i = 0; i < ins->arg_count; i++)
                if (ins->args[i]->op == IR_SLOT_ADDRESS) {
                    note_access(promoter, ins, i);
                    addresses++;
                }
            if (addresses)
                VECTOR_PUSH(&jit->scratch, promoter->accesses, ins);
            if (addresses == 2 && ins->op == IR_COPY)
                VECTOR_PUSH(&jit->scratch, promoter->copies, ins);
        }
}

static bool is_padding(const Cutting *cutting, uint32_t offset)
{
    return cutting->padding & byte_mask(offset, 1);
}

static void cut_by_layout(Cutting *cutting)
{
    /* Where floats can be lanes, even a pair of them is better off in a floating-point register. */
    const Type *type = cutting->slot->type;
    if (type && type->homogeneous_float == STORAGE_F32 && arch_vector_bytes())
        for (uint32_t offset = 0; offset < MIN(type->value_size, cutting->slot->size); offset += sizeof(float))
            cutting->bytes[offset] |= offset % sizeof(double) ? STARTS_F32 : STARTS_F32 | STARTS_F64;
    for (uint32_t offset = 1; cutting->padding && offset < cutting->slot->size; offset++)
        if (is_padding(cutting, offset) != is_padding(cutting, offset - 1))
            cutting->bytes[offset] |= CUT_BEFORE;
    cutting->bytes[0] |= CUT_BEFORE;
    cutting->bytes[cutting->slot->size] |= CUT_BEFORE;
    for (uint32_t offset = 0; cutting->slot->map && offset < cutting->slot->size; offset += POINTER_SIZE)
        if (storage_of_word(cutting->slot->map, offset) != STORAGE_POINTER) {
            cutting->bytes[offset] |= CUT_BEFORE;
            cutting->bytes[offset + POINTER_SIZE] |= CUT_BEFORE;
        }
}

static uint32_t next_cut(const Cutting *cutting, uint32_t offset)
{
    do
        offset++;
    while (!(cutting->bytes[offset] & CUT_BEFORE));
    return offset;
}

static Storage piece_storage(const Cutting *cutting, uint32_t offset, uint32_t size)
{
    Storage word = storage_of_word(cutting->slot->map, offset);
    if (word != STORAGE_POINTER)
        return word;
    switch (size) {
    case WIDE_VECTOR_BYTES: return STORAGE_WIDE_VECTOR;
    case VECTOR_BYTES: return STORAGE_VECTOR;
    case 1: return STORAGE_U8;
    case 2: return STORAGE_U16;
    case 4: return cutting->bytes[offset] & STARTS_F32 ? STORAGE_F32 : STORAGE_I32;
    default: return cutting->bytes[offset] & STARTS_F64 ? STORAGE_F64 : STORAGE_I64;
    }
}

/* A large slot that is only ever copied whole is moved as the widest vectors. */
static bool cut_block_into_vectors(Cutting *cutting)
{
    uint32_t size = cutting->slot->size, step = arch_vector_bytes();
    if (!step || size < 2 * step || size % step || next_cut(cutting, 0) != size ||
        cutting->bytes[0] & vector_start(size))
        return false;
    for (uint32_t offset = 0; offset < size; offset += step)
        cutting->bytes[offset] |= CUT_BEFORE | vector_start(step);
    return true;
}

/* Cuts what is not of a scalar's size, at natural boundaries. Returns whether there was any. */
static bool cut_into_scalars(Cutting *cutting)
{
    bool changed = false;
    for (uint32_t offset = 0, size; offset < cutting->slot->size; offset += size) {
        uint32_t room = next_cut(cutting, offset) - offset;
        size = room;
        bool is_vector = cutting->bytes[offset] & vector_start(room);
        if (is_vector || (room <= sizeof(int64_t) && (room & (room - 1)) == 0))
            continue;
        for (size = POINTER_SIZE; size > room || offset % size;)
            size /= 2;
        cutting->bytes[offset + size] |= CUT_BEFORE;
        changed = true;
    }
    return changed;
}

/* A vector that is cut at all is put together from its halves, which no piece may straddle. */
static bool cut_vectors_in_half(Cutting *cutting)
{
    bool changed = false;
    for (uint32_t size = WIDE_VECTOR_BYTES; size >= VECTOR_BYTES; size /= 2) {
        for (uint32_t offset = 0; offset + size <= cutting->slot->size; offset++) {
            uint8_t *start = &cutting->bytes[offset], *middle = start + size / 2, half = vector_start(size / 2);
            if (!(*start & vector_start(size)) || next_cut(cutting, offset) == offset + size)
                continue;
            changed |= !(*middle & CUT_BEFORE) || (*start & *middle & half) != half;
            *start |= half;
            *middle |= CUT_BEFORE | half;
        }
    }
    return changed;
}

static bool share_cuts(const Promoter *promoter, const Ins *copy)
{
    Position to = position_of(promoter, copy->args[0], 0), from = position_of(promoter, copy->args[1], 0);
    if (!to.cutting || !from.cutting)
        return false;
    uint8_t *a = to.cutting->bytes + to.offset, *b = from.cutting->bytes + from.offset;
    bool changed = false;
    for (uint32_t i = 0; i < copy->size; i++) {
        uint8_t shared = (a[i] | b[i]) & SHARED_BY_COPIES;
        changed |= (a[i] & b[i] & SHARED_BY_COPIES) != shared;
        a[i] |= shared;
        b[i] |= shared;
    }
    return changed;
}

static bool is_being_cut(const Cutting *cutting)
{
    return cutting->bytes && !cutting->escapes;
}

/* Step 2. The list of copies is walked from both ends at once, so that a chain of them settles in few rounds. */
static void settle_cuts(Promoter *promoter)
{
    uint32_t slot_count = promoter->jit->slots.count, copy_count = promoter->copies.count;
    for (uint32_t i = 0; i < slot_count; i++)
        if (is_being_cut(&promoter->cuttings[i]))
            cut_by_layout(&promoter->cuttings[i]);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < copy_count; i++) {
            changed |= share_cuts(promoter, promoter->copies.items[i]);
            changed |= share_cuts(promoter, promoter->copies.items[copy_count - 1 - i]);
        }
        if (changed)
            continue;
        for (uint32_t i = 0; i < slot_count; i++)
            if (is_being_cut(&promoter->cuttings[i]))
                changed |= cut_block_into_vectors(&promoter->cuttings[i]) ||
                           cut_vectors_in_half(&promoter->cuttings[i]) || cut_into_scalars(&promoter->cuttings[i]);
    }
}

static bool cuts_a_reference(const Cutting *cutting)
{
    for (uint32_t offset = 0; cutting->slot->map && offset < cutting->slot->size; offset += POINTER_SIZE)
        if (storage_of_word(cutting->slot->map, offset) != STORAGE_POINTER &&
            next_cut(cutting, offset) != offset + POINTER_SIZE)
            return true;
    return false;
}

/* A filter returns to the unwinder, so no edge carries what it stores to the code that reads it. And a stack argument
 * that is never written gains nothing from being loaded at the entry. */
static bool stays_in_memory(const Cutting *cutting, uint32_t offset)
{
    return cutting->bytes[offset] & STORED_IN_FILTER || (cutting->slot->incoming && !(cutting->bytes[offset] & STORED));
}

static void make_variables(Promoter *promoter, Cutting *cutting)
{
    Arena *arena = &promoter->jit->scratch;
    cutting->pieces = ARENA_ARRAY(arena, Variable *, cutting->slot->size);
    for (uint32_t offset = 0, end; offset < cutting->slot->size; offset = end) {
        end = next_cut(cutting, offset);
        if (is_padding(cutting, offset))
            continue;
        Variable *variable = cutting->pieces[offset] = ARENA_NEW(arena, Variable);
        variable->slot = cutting->slot;
        variable->offset = (int32_t)offset;
        variable->storage = piece_storage(cutting, offset, end - offset);
        if (!stays_in_memory(cutting, offset))
            VECTOR_PUSH(arena, promoter->variables, variable);
    }
}

/* ---- Rewriting the accesses. New instructions go before `at`. ---- */

/* The same bits, or as many as fit, as another type. An I32 is widened with zeros. */
static Ins *convert(Jit *jit, Ins *at, Ins *value, IrType type)
{
    if (value->type == type)
        return value;
    if (ins_is_constant(value, 0))
        return ir_const(jit, type, 0);
    if (ir_is_float(value->type)) {
        IrType integer = value->type == IR_F32 ? IR_I32 : IR_I64;
        return convert(jit, at, ins_insert(jit, at, IR_BIT_CAST, integer, value, NULL), type);
    }
    if (ir_is_float(type))
        return ins_insert(jit, at, IR_BIT_CAST, type, convert(jit, at, value, type == IR_F32 ? IR_I32 : IR_I64), NULL);
    if (type_bits(value->type) == type_bits(type))
        return value->op == IR_SLOT_ADDRESS ? value : ins_insert(jit, at, IR_RETYPE, type, value, NULL);
    if (ir_is_gc(value->type) || ir_is_gc(type))
        return convert(jit, at, convert(jit, at, value, IR_WORD), type);
    Ins *resized = ins_insert(jit, at, type == IR_I32 ? IR_TRUNCATE : IR_WIDEN, type, value, NULL);
    resized->flags = type == IR_I32 ? 0 : IR_UNSIGNED;
    return resized;
}

static Ins *narrow(Jit *jit, Ins *at, Ins *value, Storage storage)
{
    if (storage_size(storage) >= sizeof(int32_t))
        return value;
    Ins *narrowed = ins_insert(jit, at, IR_NARROW, IR_I32, value, NULL);
    narrowed->storage = storage;
    return narrowed;
}

static Ins *load_piece(Jit *jit, Ins *at, const Cutting *cutting, Variable *piece)
{
    Ins *load = ins_insert_load(jit, at, piece->storage, ir_slot_address(jit, piece->slot, 0), piece->offset);
    if (piece->slot->incoming && !(cutting->bytes[piece->offset] & STORED))
        load->flags = IR_INVARIANT;
    VECTOR_PUSH(&jit->scratch, piece->accesses, load);
    return load;
}

static void store_piece(Jit *jit, Ins *at, Variable *piece, Ins *value)
{
    value = narrow(jit, at, convert(jit, at, value, ir_storage_type(piece->storage)), piece->storage);
    Ins *store = ins_insert_store(jit, at, piece->storage, value, ir_slot_address(jit, piece->slot, 0), piece->offset);
    VECTOR_PUSH(&jit->scratch, piece->accesses, store);
}

#define FOR_EACH_PIECE(piece, start, size)                                    \
    for (int64_t offset_ = (start).offset; offset_ < (start).offset + (size); \
         offset_ = next_cut((start).cutting, (uint32_t)offset_))              \
        for (Variable *piece = (start).cutting->pieces[offset_]; piece; piece = NULL)

static bool is_cut_vector(Position at, Storage storage)
{
    uint32_t size = storage_size(storage);
    return vector_start(size) && next_cut(at.cutting, (uint32_t)at.offset) != at.offset + size;
}

static Storage half_of(Storage vector)
{
    return vector == STORAGE_WIDE_VECTOR ? STORAGE_VECTOR : STORAGE_I64;
}

/* Whether an access covers several pieces that can be lanes, and some are floats, which shifts cannot reach. */
static bool covers_lanes(Position at, Storage storage)
{
    if ((storage != STORAGE_VECTOR && storage != STORAGE_F64) || !arch_vector_bytes())
        return false;
    bool has_floats = false;
    FOR_EACH_PIECE (piece, at, storage_size(storage)) {
        uint32_t size = storage_size(piece->storage);
        IrType type = ir_storage_type(piece->storage);
        if (size < sizeof(float) || size == storage_size(storage) || (piece->offset - at.offset) % size ||
            ir_is_gc(type))
            return false;
        has_floats |= ir_is_float(type);
    }
    return has_floats;
}

static Ins *read_lanes(Jit *jit, Ins *at, Position from, Storage storage)
{
    Ins *vector = NULL;
    FOR_EACH_PIECE (piece, from, storage_size(storage))
        vector = vector_insert_with_lane(jit, at, vector, (uint32_t)(piece->offset - from.offset),
                                         load_piece(jit, at, from.cutting, piece));
    return storage == STORAGE_VECTOR ? vector : vector_insert_lane_of(jit, at, vector, 0, IR_F64);
}

static void write_lanes(Jit *jit, Ins *at, Position to, Storage storage, Ins *value)
{
    Ins *vector = storage == STORAGE_VECTOR ? value : vector_insert_with_lane(jit, at, NULL, 0, value);
    FOR_EACH_PIECE (piece, to, storage_size(storage))
        store_piece(jit, at, piece,
                    vector_insert_lane_of(jit, at, vector, (uint32_t)(piece->offset - to.offset),
                                          ir_storage_type(piece->storage)));
}

static Ins *read_scalar(Jit *jit, Ins *at, Position from, Storage storage)
{
    uint32_t size = storage_size(storage);
    if (covers_lanes(from, storage))
        return read_lanes(jit, at, from, storage);
    if (is_cut_vector(from, storage)) {
        Ins *low = read_scalar(jit, at, from, half_of(storage));
        from.offset += size / 2;
        return vector_insert_pair(jit, at, low, read_scalar(jit, at, from, half_of(storage)));
    }
    IrType type = ir_storage_type(storage), bits = size > sizeof(int32_t) ? IR_I64 : IR_I32;
    Ins *value = NULL;
    FOR_EACH_PIECE (piece, from, size) {
        Ins *part = load_piece(jit, at, from.cutting, piece);
        if (storage_size(piece->storage) == size) {
            value = part;
            break;
        }
        part = convert(jit, at, part, bits);
        if (piece->offset > from.offset)
            part = ins_insert_with_constant(jit, at, IR_SHL, part, 8 * (piece->offset - from.offset));
        value = value ? ins_insert(jit, at, IR_OR, bits, value, part) : part;
    }
    value = value ? convert(jit, at, value, type) : ir_const(jit, type, 0);
    return storage == STORAGE_I8 || storage == STORAGE_I16 ? narrow(jit, at, value, storage) : value;
}

static void write_scalar(Jit *jit, Ins *at, Position to, Storage storage, Ins *value)
{
    uint32_t size = storage_size(storage);
    if (covers_lanes(to, storage)) {
        write_lanes(jit, at, to, storage, value);
        return;
    }
    if (is_cut_vector(to, storage)) {
        for (uint32_t half = 0; half < 2; half++, to.offset += size / 2)
            write_scalar(jit, at, to, half_of(storage), vector_insert_half(jit, at, value, half));
        return;
    }
    FOR_EACH_PIECE (piece, to, size) {
        Ins *part = value;
        if (storage_size(piece->storage) != size)
            part = value = convert(jit, at, value, size > sizeof(int32_t) ? IR_I64 : IR_I32);
        if (piece->offset > to.offset)
            part = ins_insert_with_constant(jit, at, IR_SHR, part, 8 * (piece->offset - to.offset));
        store_piece(jit, at, piece, part);
    }
}

static void rewrite_scalar_access(Jit *jit, Ins *ins, Position at)
{
    Variable *piece = at.cutting->pieces[at.offset];
    bool is_exact = piece && piece->storage == ins->storage && !piece->slot->incoming;
    if (is_exact && (ins->op == IR_LOAD || (ins->args[0]->type == ir_storage_type(ins->storage) &&
                                            storage_size(ins->storage) >= sizeof(int32_t)))) {
        VECTOR_PUSH(&jit->scratch, piece->accesses, ins);
    } else if (ins->op == IR_LOAD) {
        ins_replace(ins, read_scalar(jit, ins, at, ins->storage));
    } else {
        write_scalar(jit, ins, at, ins->storage, ins->args[0]);
        ir_remove(ins);
    }
}

static void rewrite_copy(Jit *jit, Ins *copy, Position to, Position from)
{
    uint16_t flags = copy->flags & (IR_MAY_FAULT | IR_UNALIGNED);
    Position shape = to.cutting ? to : from;
    FOR_EACH_PIECE (piece, shape, copy->size) {
        int32_t offset = piece->offset - (int32_t)shape.offset;
        Ins *value;
        if (from.cutting) {
            value = read_scalar(jit, copy, (Position){from.cutting, from.offset + offset}, piece->storage);
        } else {
            value = ins_insert_load(jit, copy, piece->storage, copy->args[1], offset);
            value->flags = flags;
        }
        if (to.cutting) {
            store_piece(jit, copy, piece, value);
        } else {
            Ins *store = ins_insert_store(jit, copy, piece->storage, value, copy->args[0], offset);
            store->flags = piece->storage == STORAGE_REF ? flags | (copy->flags & IR_BARRIER) : flags;
        }
    }
    ir_remove(copy);
}

static void rewrite_zero(Jit *jit, Ins *zero, Position to)
{
    FOR_EACH_PIECE (piece, to, zero->size)
        store_piece(jit, zero, piece, ir_const(jit, ir_storage_type(piece->storage), 0));
    ir_remove(zero);
}

/* A struct that goes on the stack becomes an argument for each word. */
static void rewrite_call(const Promoter *promoter, Ins *ins)
{
    Jit *jit = promoter->jit;
    uint32_t capacity = ins->arg_count;
    for (uint32_t i = 1; i < ins->arg_count; i++)
        capacity += bytes_accessed(ins, i) / POINTER_SIZE;
    if (capacity == ins->arg_count)
        return;
    if (capacity > UINT16_MAX)
        jit_fail(jit, ERR_NOT_SUPPORTED, "too many arguments");
    Call *call = arena_alloc(&jit->arena, sizeof(Call) + capacity * sizeof(struct CallArg));
    Ins **operands = ARENA_ARRAY(&jit->arena, Ins *, capacity);
    *call = *ins->call;
    operands[0] = ins->args[0];
    uint32_t count = 0;
    for (uint32_t i = 1; i < ins->arg_count; i++) {
        struct CallArg arg = ins->call->args[i - 1];
        Position from = position_of(promoter, ins->args[i], 0);
        if (!from.cutting) {
            call->args[count++] = arg;
            operands[count] = ins->args[i];
            continue;
        }
        for (uint32_t offset = 0; offset < arg.block_bytes; offset += POINTER_SIZE, from.offset += POINTER_SIZE) {
            const Variable *piece = from.cutting->pieces[from.offset];
            bool is_word = piece && storage_size(piece->storage) == POINTER_SIZE;
            call->args[count++] = (struct CallArg){.reg = NO_REG, .stack_offset = arg.stack_offset + offset};
            operands[count] = read_scalar(jit, ins, from, is_word ? piece->storage : STORAGE_POINTER);
        }
    }
    ins->call = call;
    ins->args = operands;
    ins->arg_count = (uint16_t)(count + 1);
}

static void rewrite_exit(const Promoter *promoter, Ins *exit)
{
    Jit *jit = promoter->jit;
    for (uint32_t i = 0, count = exit->arg_count; i < count; i++) {
        Position whole = {position_of(promoter, exit->args[i], 0).cutting, 0};
        if (!whole.cutting || !virtual_begin(jit, exit, whole.cutting->slot))
            continue;
        FOR_EACH_PIECE (piece, whole, whole.cutting->slot->size)
            virtual_add_field(jit, exit, (uint32_t)piece->offset, piece->storage,
                              load_piece(jit, exit, whole.cutting, piece));
    }
}

static void rewrite_access(const Promoter *promoter, Ins *ins)
{
    if (ins->op == IR_DEOPTIMIZE) {
        rewrite_exit(promoter, ins);
        return;
    }
    if (ins->op == IR_CALL) {
        rewrite_call(promoter, ins);
        return;
    }
    Position first = position_of(promoter, memory_base(ins), ins->offset);
    Position source = ins->op == IR_COPY ? position_of(promoter, ins->args[1], 0) : (Position){0};
    if (!first.cutting && !source.cutting)
        return;
    switch (ins->op) {
    case IR_COPY: rewrite_copy(promoter->jit, ins, first, source); break;
    case IR_ZERO: rewrite_zero(promoter->jit, ins, first); break;
    default: rewrite_scalar_access(promoter->jit, ins, first); break;
    }
}

/* A block argument is read by words, which no piece may straddle. */
static void cut_block_arguments(const Promoter *promoter, const Ins *call)
{
    for (uint32_t i = 1; i < call->arg_count; i++) {
        Position from = position_of(promoter, call->args[i], 0);
        for (uint32_t offset = 0; from.cutting && offset < call->call->args[i - 1].block_bytes; offset += POINTER_SIZE)
            from.cutting->bytes[from.offset + offset] |= CUT_BEFORE;
    }
}

static uint64_t padding_of(const Slot *slot)
{
    return slot->type ? slot->type->padding | byte_mask(slot->type->value_size, 64) : 0;
}

bool promote_slots(Jit *jit)
{
    Promoter promoter = {.jit = jit, .cuttings = ARENA_ARRAY(&jit->scratch, Cutting, jit->slots.count)};
    for (uint32_t i = 0; i < jit->slots.count; i++) {
        Slot *slot = jit->slots.items[i];
        promoter.cuttings[i] = (Cutting){.slot = slot, .padding = padding_of(slot)};
        promoter.cuttings[i].escapes = slot->pinned || slot->fixed || slot->size > MAX_SLOT_BYTES;
    }
    graph_order(jit);
    find_accesses(&promoter);
    for (uint32_t i = 0; i < promoter.accesses.count; i++)
        if (promoter.accesses.items[i]->op == IR_CALL)
            cut_block_arguments(&promoter, promoter.accesses.items[i]);
    settle_cuts(&promoter);

    for (uint32_t i = 0; i < jit->slots.count; i++) {
        Cutting *cutting = &promoter.cuttings[i];
        cutting->escapes |= is_being_cut(cutting) && cuts_a_reference(cutting);
        if (is_being_cut(cutting))
            make_variables(&promoter, cutting);
    }
    for (uint32_t i = 0; i < promoter.accesses.count; i++)
        rewrite_access(&promoter, promoter.accesses.items[i]);
    if (promoter.variables.count)
        ssa_promote(jit, promoter.variables);
    else if (promoter.accesses.count)
        graph_update_operands(jit);
    return graph_drop_unused_slots(jit);
}
