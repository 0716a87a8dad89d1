/* vm/jit/ir/frame_state.c - lays out, encodes and prints frame states. */
#include "vm/jit/ir/frame_state.h"

#include <inttypes.h>

#include "vm/jit/ir/compilation.h"

/* ---- The buffer ---- */

typedef enum { GROUP_REFERENCES, GROUP_BYREFS, GROUP_OTHER_OPERANDS, GROUP_NOT_PASSED, GROUP_COUNT } Group;

static Group group_of(const StateItem *item)
{
    if (item->source != SOURCE_OPERAND)
        return GROUP_NOT_PASSED;
    return item->storage == STORAGE_REF     ? GROUP_REFERENCES
           : item->storage == STORAGE_BYREF ? GROUP_BYREFS
                                            : GROUP_OTHER_OPERANDS;
}

StateLayout frame_state_lay_out(FrameState *state)
{
    uint32_t end = STATE_HEADER_BYTES, ends[GROUP_COUNT], counts[GROUP_COUNT] = {0};
    for (Group group = 0; group < GROUP_COUNT; group++) {
        for (StateItem *item = state->items.items; item < state->items.items + state->items.count; item++) {
            if (group_of(item) != group)
                continue;
            uint32_t size = ir_type_bytes(ir_storage_type(item->storage));
            item->position = (uint32_t)align_up(end, MIN(size, sizeof(int64_t)));
            end = item->position + size;
            counts[group]++;
        }
        ends[group] = end;
    }
    return (StateLayout){counts[GROUP_REFERENCES], counts[GROUP_BYREFS], ends[GROUP_OTHER_OPERANDS], end};
}

/* ---- Encoding ----
 *
 * A state is a list of LEB128 numbers: the count of its bytes; then the frames, the virtuals and the items, each list
 * after its length. An item's first number packs its small fields. */

enum { KIND_BITS = 3, SOURCE_BITS = 2, STORAGE_BITS = 4 };

typedef VECTOR(uint8_t) ByteList;

static void put(Arena *arena, ByteList *list, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        VECTOR_PUSH(arena, *list, (uint8_t)(number | 0x80));
    VECTOR_PUSH(arena, *list, (uint8_t)number);
}

static uint64_t get(const uint8_t **next)
{
    uint64_t number = 0;
    for (uint32_t shift = 0;; shift += 7) {
        uint64_t byte = *(*next)++;
        number |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
}

/* The sign goes in the lowest bit, so that a small negative number is short too. */
static uint64_t from_signed(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static int64_t to_signed(uint64_t number)
{
    return (int64_t)(number >> 1 ^ -(number & 1));
}

static void put_item(Arena *arena, ByteList *list, const StateItem *item)
{
    put(arena, list,
        (((uint64_t)item->owner << STORAGE_BITS | item->storage) << SOURCE_BITS | item->source) << KIND_BITS |
            item->kind);
    put(arena, list, item->kind == ITEM_STACK_STRUCT ? (uintptr_t)item->type : item->index);
    if (item->source != SOURCE_OPERAND)
        put(arena, list, from_signed(item->value));
    if (item->source == SOURCE_VIRTUAL)
        put(arena, list, item->number);
}

static uint8_t take_bits(uint64_t *packed, uint32_t count)
{
    uint8_t bits = *packed & ((1U << count) - 1);
    *packed >>= count;
    return bits;
}

static StateItem get_item(const uint8_t **next)
{
    StateItem item = {0};
    uint64_t packed = get(next);
    item.kind = take_bits(&packed, KIND_BITS);
    item.source = take_bits(&packed, SOURCE_BITS);
    item.storage = take_bits(&packed, STORAGE_BITS);
    item.owner = (uint32_t)packed;
    if (item.kind == ITEM_STACK_STRUCT)
        item.type = (Type *)(uintptr_t)get(next);
    else
        item.index = (uint32_t)get(next);
    if (item.source != SOURCE_OPERAND)
        item.value = to_signed(get(next));
    if (item.source == SOURCE_VIRTUAL)
        item.number = (uint32_t)get(next);
    return item;
}

uint32_t frame_state_encode(Jit *jit, const FrameState *state)
{
    Arena *arena = &jit->scratch;
    ByteList body = {0}, length = {0};
    put(arena, &body, state->frames.count);
    for (uint32_t i = 0; i < state->frames.count; i++) {
        put(arena, &body, (uintptr_t)state->frames.items[i].method);
        put(arena, &body, state->frames.items[i].il_offset);
    }
    put(arena, &body, state->virtuals.count);
    for (uint32_t i = 0; i < state->virtuals.count; i++) {
        put(arena, &body, (uintptr_t)state->virtuals.items[i].type);
        put(arena, &body, state->virtuals.items[i].size);
    }
    put(arena, &body, state->items.count);
    for (uint32_t i = 0; i < state->items.count; i++)
        put_item(arena, &body, &state->items.items[i]);
    put(arena, &length, body.count);

    uint32_t offset = jit->frame_states.count;
    for (uint32_t i = 0; i < length.count + body.count; i++)
        VECTOR_PUSH(&jit->arena, jit->frame_states, i < length.count ? length.items[i] : body.items[i - length.count]);
    return offset;
}

Bytes frame_state_bytes(const uint8_t *encoded)
{
    uint32_t size = (uint32_t)get(&encoded);
    return (Bytes){encoded, size};
}

FrameState frame_state_decode(Arena *arena, Bytes bytes)
{
    const uint8_t *next = bytes.data;
    FrameState state = {0};
    for (uint64_t left = get(&next); left; left--) {
        Method *method = (Method *)(uintptr_t)get(&next);
        VECTOR_PUSH(arena, state.frames, (StateFrame){method, (uint32_t)get(&next)});
    }
    for (uint64_t left = get(&next); left; left--) {
        Type *type = (Type *)(uintptr_t)get(&next);
        VECTOR_PUSH(arena, state.virtuals, (Virtual){type, (uint32_t)get(&next)});
    }
    for (uint64_t left = get(&next); left; left--)
        VECTOR_PUSH(arena, state.items, get_item(&next));
    return state;
}

/* ---- Printing ---- */

static void print_item(Text *text, const StateItem *item)
{
    static const char names[][8] = {[ITEM_VARIABLE] = "var",
                                    [ITEM_VARIABLE_ADDRESS] = "&var",
                                    [ITEM_STACK] = "push",
                                    [ITEM_STACK_STRUCT] = "&push",
                                    [ITEM_FIELD] = "+"};
    text_format(text, " %s", names[item->kind]);
    if (item->kind != ITEM_STACK && item->kind != ITEM_STACK_STRUCT)
        text_format(text, "%u", item->index);
    if (item->source == SOURCE_VIRTUAL)
        text_format(text, "=virtual%u+%" PRId64, item->number, item->value);
    else
        text_format(text, "=#%u", item->number);
}

static void print_items(Text *text, const FrameState *state, bool of_virtual, uint32_t owner)
{
    for (const StateItem *item = state->items.items; item < state->items.items + state->items.count; item++)
        if ((item->kind == ITEM_FIELD) == of_virtual && item->owner == owner)
            print_item(text, item);
    text_add(text, "]");
}

void frame_state_print(Text *text, const FrameState *state)
{
    for (uint32_t i = 0; i < state->frames.count; i++) {
        const StateFrame *frame = &state->frames.items[i];
        text_format(text, " [%s IL_%04x", frame->method ? method_name(frame->method) : "frame", frame->il_offset);
        print_items(text, state, false, i);
    }
    for (uint32_t i = 0; i < state->virtuals.count; i++) {
        text_format(text, " [virtual%u %s", i, state->virtuals.items[i].type ? "object" : "slot");
        print_items(text, state, true, i);
    }
}
