/* vm/jit/import/vector_memory.c - gathers, masked loads and masked stores, a lane at a time.
 *
 * They are made of plain accesses, so that faults, aliases and the collector need nothing new. There are no branches: a
 * lane that the mask leaves out is given an address in the frame instead. */
#include "vm/jit/import/build.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/vector_build.h"

typedef struct {
    Lanes lanes; /* of integers */
    Ins *mask;   /* may be NULL */
    Ins *spare;  /* the address of a vector in the frame */
} Access;

static Access begin_access(Lanes lanes, Ins *mask, Ins *spare_contents)
{
    Access access = {lanes_as_signed(lanes), mask, mask ? memory_new_scalar_slot(lanes.im, lanes.type) : NULL};
    if (spare_contents)
        memory_store_scalar(lanes.im, memory_at(access.spare, 0, 0), ir_type_storage(lanes.type), spare_contents);
    return access;
}

static Ins *advance(Importer *im, Ins *pointer, Ins *bytes)
{
    return build_binary(im, IR_ADD, IR_WORD, build_convert(im, pointer, IR_WORD), bytes, 0);
}

static Ins *lane_address(const Access *access, Ins *vector_address, uint32_t index)
{
    Importer *im = access->lanes.im;
    return advance(im, vector_address, build_word(im, (intptr_t)index * lane_bytes(access->lanes.lane)));
}

static Memory lane_memory(const Access *access, uint32_t index, Ins *address)
{
    Importer *im = access->lanes.im;
    if (access->mask) {
        Ins *selector = vector_extract(access->lanes, access->mask, index);
        Ins *zero = ir_const(im->jit, selector->type, 0);
        address = build_select(im, COND_LT, selector, zero, address, lane_address(access, access->spare, index));
    }
    return memory_at(address, 0, IR_MAY_FAULT | IR_UNALIGNED);
}

static Storage lane_storage(Lanes lanes)
{
    static const uint8_t storages[] = {STORAGE_U8, STORAGE_U16, STORAGE_I32, STORAGE_I64};
    return storages[__builtin_ctz(lane_bytes(lanes.lane))];
}

static Ins *load_lane(const Access *access, uint32_t index, Ins *address)
{
    return memory_load_scalar(access->lanes.im, lane_memory(access, index, address), lane_storage(access->lanes));
}

Ins *vector_load_masked(Lanes lanes, Ins *pointer, Ins *mask)
{
    Access access = begin_access(lanes, mask, vector_of_bits(lanes, 0));
    Ins *elements[WIDE_VECTOR_BYTES];
    for (uint32_t i = 0; i < lanes_count(lanes); i++)
        elements[i] = load_lane(&access, i, lane_address(&access, pointer, i));
    return vector_of_elements(access.lanes, elements, lanes_count(lanes));
}

void vector_store_masked(Lanes lanes, Ins *pointer, Ins *mask, Ins *vector)
{
    Access access = begin_access(lanes, mask, NULL);
    for (uint32_t i = 0; i < lanes_count(lanes); i++) {
        Memory memory = lane_memory(&access, i, lane_address(&access, pointer, i));
        memory_store_scalar(lanes.im, memory, lane_storage(lanes), vector_extract(access.lanes, vector, i));
    }
}

Ins *vector_gather(Lanes lanes, const Gather *gather)
{
    Importer *im = lanes.im;
    Access access = begin_access(lanes, gather->mask, gather->unselected);
    Lanes indices = {im, gather->index_lane, gather->indices->type};
    uint32_t count = MIN(lanes_count(lanes), lanes_count(indices));
    Ins *elements[WIDE_VECTOR_BYTES];
    for (uint32_t i = 0; i < count; i++) {
        Ins *index = build_convert(im, vector_extract(indices, gather->indices, i), IR_WORD);
        Ins *bytes = build_binary(im, IR_SHL, IR_WORD, index, build_int(im, (int32_t)gather->scale), 0);
        elements[i] = load_lane(&access, i, advance(im, gather->base, bytes));
    }
    return vector_of_elements(access.lanes, elements, count);
}
