/* vm/jit/import/composites.c - loads, stores, lanes and table look-ups, for one vector or a tuple of them. */
#include "vm/jit/import/composites.h"
#include "vm/jit/import/vector_build.h"

enum { MAX_TUPLE = 4, MAX_OPERANDS = MAX_TUPLE + 2 };

/* The vectors among a method's arguments, or of its result, with tuples taken apart. */
typedef struct {
    Importer *im;
    const char *class_name;
    VectorShape shape; /* of the first */
    uint32_t count;
    Ins *items[MAX_OPERANDS];
} Vectors;

static bool is_tuple(const Type *type)
{
    return type->args && vector_type_of(type->args->items[0]) != IR_VOID;
}

static Type *member_of(Type *type)
{
    return is_tuple(type) ? type->args->items[0] : type;
}

VectorShape composite_shape_of(const Type *type)
{
    const Type *vector = is_tuple(type) ? type->args->items[0] : type;
    Lane lane;
    if (vector_type_of(vector) == IR_VOID || !lane_of_element(vector->args->items[0], &lane))
        return (VectorShape){0};
    return (VectorShape){.lane = (uint8_t)lane, .size_bytes = (uint8_t)vector->value_size, .is_tuple = vector != type};
}

static Lanes lanes_in(const Vectors *vectors)
{
    return (Lanes){vectors->im, vectors->shape.lane, IR_V128};
}

static void read_arguments(const Expansion *x, Vectors *vectors)
{
    for (uint32_t i = 0; i < x->signature->param_count; i++) {
        Type *type = x->signature->params[i];
        uint32_t size_bytes = composite_shape_of(type).size_bytes;
        for (uint32_t offset = 0; size_bytes && offset < type->value_size; offset += size_bytes)
            vectors->items[vectors->count++] =
                vector_load(x->im, memory_at(x->args[i].ins, offset, 0), member_of(type));
    }
}

static Value as_result(const Expansion *x, const Vectors *vectors)
{
    Type *type = x->signature->result, *member = member_of(type);
    Ins *temporary = memory_new_temporary(x->im, type);
    for (uint32_t i = 0; i < type->value_size / member->value_size; i++)
        vector_store(x->im, memory_at(temporary, (size_t)i * member->value_size, 0), member, vectors->items[i]);
    return (Value){.kind = VALUE_STRUCT, .ins = temporary, .type = type};
}

/* Applies another method of the class, which is one instruction, to vectors of one shape. */
static Ins *instruction(const Vectors *vectors, const char *name, VectorShape shape, uint32_t count, Ins *const *args)
{
    shape.is_tuple = false;
    InstructionQuery query = {.name = name,
                              .class_name = vectors->class_name,
                              .vectors = {shape, shape, shape},
                              .result = shape,
                              .vector_count = count};
    Recipe recipe;
    bool is_found = arch_find_recipe(&query, &recipe);
    ASSERT(is_found && recipe.kind == RECIPE_INSTRUCTION);
    Ins *ins = build(vectors->im, IR_VECTOR, IR_V128, count, args);
    ins->vector_op = recipe.code;
    return ins;
}

/* ---- Moving lanes between vectors ---- */

/* A byte whose index is past the tables comes from `otherwise`, or is 0 if that is NULL. Each table after the first
 * sees the indices less its own start, so that those of the earlier tables wrap around and are out of its range. */
static Ins *look_up(const Vectors *vectors, Ins *const *tables, uint32_t count, Ins *indices, Ins *otherwise)
{
    VectorShape shape = {.lane = LANE_U8, .size_bytes = VECTOR_BYTES};
    Lanes bytes = lanes_of(lanes_in(vectors), LANE_U8);
    for (uint32_t i = 0; i < count; i++) {
        if (i)
            indices = vector_op(bytes, VECTOR_SUB, indices, vector_of_bits(bytes, VECTOR_BYTES));
        otherwise = otherwise
                        ? instruction(vectors, "VectorTableLookupExtension", shape, ARGS(otherwise, tables[i], indices))
                        : instruction(vectors, "VectorTableLookup", shape, ARGS(tables[i], indices));
    }
    return otherwise;
}

/* Zips or unzips any number of vectors, by looking up every byte. */
static void transpose_by_tables(Vectors *vectors, bool zips)
{
    const Vectors from = *vectors;
    uint32_t size = lane_bytes(from.shape.lane), lane_count = from.shape.size_bytes / size;
    for (uint32_t v = 0; v < from.count; v++) {
        Ins *indices[VECTOR_BYTES];
        for (uint32_t byte = 0; byte < from.shape.size_bytes; byte++) {
            uint32_t lane = byte / size, in_memory = zips ? v * lane_count + lane : lane * from.count + v;
            uint32_t table = zips ? in_memory % from.count : in_memory / lane_count;
            uint32_t source = zips ? in_memory / from.count : in_memory % lane_count;
            indices[byte] = build_int(from.im, (int32_t)(table * VECTOR_BYTES + source * size + byte % size));
        }
        Ins *all = vector_of_elements(lanes_of(lanes_in(&from), LANE_U8), indices, from.shape.size_bytes);
        vectors->items[v] = look_up(&from, from.items, from.count, all, NULL);
    }
}

/* To zip is to interleave the vectors' lanes, as they lie in memory. Two vectors take one perfect shuffle of all their
 * lanes, and four take two. */
static void transpose(Vectors *vectors, bool zips)
{
    if (vectors->count % 2) {
        transpose_by_tables(vectors, zips);
        return;
    }
    for (size_t half = vectors->count / 2, round = 0; round < half; round++) {
        const Vectors from = *vectors;
        for (size_t i = 0; i < half; i++) {
            size_t a = zips ? i : 2 * i, b = zips ? i + half : 2 * i + 1;
            Ins *pair[] = {from.items[a], from.items[b]};
            vectors->items[zips ? 2 * i : i] = instruction(&from, zips ? "ZipLow" : "UnzipEven", from.shape, 2, pair);
            vectors->items[zips ? 2 * i + 1 : i + half] =
                instruction(&from, zips ? "ZipHigh" : "UnzipOdd", from.shape, 2, pair);
        }
    }
}

/* ---- Memory ---- */

static Storage lane_storage(Lane lane)
{
    return lane < LANE_I32 ? (Storage)(STORAGE_I8 + lane) : ir_type_storage(lane_type(lane));
}

static bool moves_whole_vectors(Composite composite)
{
    return composite == COMPOSITE_CONSECUTIVE || composite == COMPOSITE_INTERLEAVED;
}

/* Where vector number `index` goes, or its one lane. */
static Memory memory_for(const Vectors *vectors, Composite composite, Ins *pointer, uint32_t index)
{
    Memory memory = memory_indirect(vectors->im, pointer);
    memory.flags |= IR_UNALIGNED;
    memory.offset += (int32_t)(index * (moves_whole_vectors(composite) ? vectors->shape.size_bytes
                                                                       : lane_bytes(vectors->shape.lane)));
    return memory;
}

static Value load(const Expansion *x, Vectors *vectors, Composite composite, uint32_t lane)
{
    Type *member = member_of(x->signature->result);
    Lanes lanes = lanes_in(vectors);
    vectors->count = x->signature->result->value_size / member->value_size;
    for (uint32_t i = 0; i < vectors->count; i++) {
        Memory memory = memory_for(vectors, composite, x->args[x->signature->param_count - 1].ins, i);
        Ins **vector = &vectors->items[i];
        if (moves_whole_vectors(composite)) {
            *vector = vector_load(x->im, memory, member);
            continue;
        }
        Ins *element = memory_load_scalar(x->im, memory, lane_storage(lanes.lane));
        if (composite == COMPOSITE_REPLICATED)
            *vector = vector_op(lanes, VECTOR_SPLAT, element, element);
        else
            *vector = vector_insert(lanes, composite == COMPOSITE_ONE_LANE ? *vector : vector_of_bits(lanes, 0), lane,
                                    element);
    }
    if (composite == COMPOSITE_INTERLEAVED)
        transpose(vectors, false);
    return as_result(x, vectors);
}

static Value store(const Expansion *x, Vectors *vectors, Composite composite, uint32_t lane)
{
    Lanes lanes = lanes_in(vectors);
    if (composite == COMPOSITE_INTERLEAVED)
        transpose(vectors, true);
    for (uint32_t i = 0; i < vectors->count; i++) {
        Memory memory = memory_for(vectors, composite, x->args[0].ins, i);
        if (moves_whole_vectors(composite))
            vector_store(x->im, memory, member_of(x->signature->params[1]), vectors->items[i]);
        else
            memory_store_scalar(x->im, memory, lane_storage(lanes.lane),
                                vector_extract(lanes, vectors->items[i], lane));
    }
    return (Value){0};
}

Value composite_apply(Expansion *x, const InstructionQuery *query, Composite composite, uint32_t lane)
{
    Vectors vectors = {
        .im = x->im, .class_name = query->class_name, .shape = query->vector_count ? query->vectors[0] : query->result};
    read_arguments(x, &vectors);
    Lanes lanes = lanes_in(&vectors);
    Ins **items = vectors.items, *last = x->args[x->signature->param_count - 1].ins;
    switch (composite) {
    case COMPOSITE_EXTRACT: return scalar(vector_extract(lanes, items[0], lane));
    case COMPOSITE_INSERT:
        items[0] = vector_insert(lanes, items[0], lane, vectors.count > 1 ? vector_extract(lanes, items[1], 0) : last);
        break;
    case COMPOSITE_SPLAT: items[0] = vector_op(lanes, VECTOR_SPLAT, last, last); break;
    case COMPOSITE_LOOK_UP: {
        uint32_t first = !query->vectors[0].is_tuple;
        items[0] = look_up(&vectors, items + first, vectors.count - first - 1, items[vectors.count - 1],
                           first ? items[0] : NULL);
        break;
    }
    default: return (x->signature->result->storage == STORAGE_VOID ? store : load)(x, &vectors, composite, lane);
    }
    return as_result(x, &vectors);
}
