#include "gc/handles.h"

#include "vm/base/lock.h"

enum {
    KIND_COUNT = HANDLE_DEPENDENT + 1,
    BLOCK_BYTES = 512,
    BLOCK_SLOTS = 58,
    CHUNK_BYTES = 64 * KIB,
};

/* Handles of one kind. A block is aligned to its size, so a handle leads to it. It is never freed. */
typedef struct HandleBlock {
    struct HandleBlock *next, *next_with_room, *next_young;
    uint64_t free_slots; /* a bit for each handle; a dependent one takes two slots, and has the bit of the first */
    uint8_t kind;
    _Atomic bool has_young;
    Object *slots[BLOCK_SLOTS];
} HandleBlock;

_Static_assert(sizeof(HandleBlock) <= BLOCK_BYTES, "a block fits its alignment");

static struct {
    Lock lock;
    HandleBlock *blocks[KIND_COUNT], *with_room[KIND_COUNT];
    HandleBlock *_Atomic young[KIND_COUNT];
    uint8_t *chunk_next, *chunk_end;
} tables = {.lock = LOCK_INIT(RANK_HANDLES)};

static HandleBlock *block_of(Handle handle)
{
    return (HandleBlock *)((uintptr_t)handle & -(uintptr_t)BLOCK_BYTES);
}

static HandleBlock *add_block(HandleKind kind)
{
    if (tables.chunk_next == tables.chunk_end) {
        uint8_t *chunk = os_map_zeroed(CHUNK_BYTES);
        if (!chunk)
            return NULL;
        tables.chunk_next = chunk;
        tables.chunk_end = chunk + CHUNK_BYTES;
    }
    HandleBlock *block = (HandleBlock *)tables.chunk_next;
    tables.chunk_next += BLOCK_BYTES;

    uint64_t every_slot = ((uint64_t)1 << BLOCK_SLOTS) - 1, even_slots = every_slot / 3;
    block->free_slots = kind == HANDLE_DEPENDENT ? even_slots : every_slot;
    block->kind = kind;
    block->next = tables.blocks[kind];
    return tables.blocks[kind] = tables.with_room[kind] = block;
}

Handle gc_handle_new(HandleKind kind, Object *target)
{
    Handle handle = NULL;
    lock_acquire(&tables.lock);
    HandleBlock *block = tables.with_room[kind] ? tables.with_room[kind] : add_block(kind);
    if (block) {
        handle = &block->slots[__builtin_ctzll(block->free_slots)];
        block->free_slots &= block->free_slots - 1;
        if (!block->free_slots)
            tables.with_room[kind] = block->next_with_room;
    }
    lock_release(&tables.lock);
    if (handle)
        gc_handle_set(handle, target);
    return handle;
}

void gc_handle_free(Handle handle)
{
    HandleBlock *block = block_of(handle);
    handle[0] = NULL;
    if (block->kind == HANDLE_DEPENDENT)
        handle[1] = NULL;

    lock_acquire(&tables.lock);
    if (!block->free_slots) {
        block->next_with_room = tables.with_room[block->kind];
        tables.with_room[block->kind] = block;
    }
    block->free_slots |= (uint64_t)1 << (handle - block->slots);
    lock_release(&tables.lock);
}

static void note_target(Handle handle, const Object *target)
{
    HandleBlock *block = block_of(handle);
    /* The list is broken between the exchange and the store, but there is no safepoint between them. */
    if (is_young(target) && !block->has_young && !atomic_exchange(&block->has_young, true))
        block->next_young = atomic_exchange(&tables.young[block->kind], block);
}

void gc_handle_set(Handle handle, Object *target)
{
    note_target(handle, target);
    __atomic_store_n(handle, target, __ATOMIC_RELEASE);
}

Object *gc_handle_compare_exchange(Handle handle, Object *target, Object *expected)
{
    note_target(handle, target);
    __atomic_compare_exchange_n(handle, &expected, target, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return expected;
}

Object *gc_handle_dependent(Handle handle)
{
    return __atomic_load_n(&handle[1], __ATOMIC_ACQUIRE);
}

void gc_handle_set_dependent(Handle handle, Object *dependent)
{
    gc_handle_set(&handle[1], dependent);
}

/* ---- Collections ---- */

#define FOR_EACH_BLOCK(block, kind, young_only)                                               \
    for (HandleBlock *block = (young_only) ? tables.young[kind] : tables.blocks[kind]; block; \
         block = (young_only) ? block->next_young : block->next)

void handles_visit(HandleKind kind, bool young_only, SlotVisitor *visit, void *context)
{
    FOR_EACH_BLOCK (block, kind, young_only)
        for (size_t i = 0; i < BLOCK_SLOTS; i++)
            if (block->slots[i])
                visit(context, &block->slots[i]);
}

void handles_visit_pairs(SlotVisitor *visit, void *context)
{
    FOR_EACH_BLOCK (block, HANDLE_DEPENDENT, false)
        for (Handle pair = block->slots; pair < block->slots + BLOCK_SLOTS; pair += 2)
            if (pair[0] && pair[1])
                visit(context, pair);
}

bool handles_keep_dependents(const Tracer *tracer)
{
    bool found = false;
    FOR_EACH_BLOCK (block, HANDLE_DEPENDENT, tracer->young_only) {
        for (Handle pair = block->slots; pair < block->slots + BLOCK_SLOTS; pair += 2) {
            if (pair[0] && pair[1] && !tracer->survivor(pair[1]) && tracer->survivor(pair[0])) {
                tracer->keep(NULL, &pair[1]);
                found = true;
            }
        }
    }
    return found;
}

void handles_clear_dead(HandleKind kind, const Tracer *tracer)
{
    FOR_EACH_BLOCK (block, kind, tracer->young_only) {
        for (size_t i = 0; i < BLOCK_SLOTS; i++) {
            bool without_key = kind == HANDLE_DEPENDENT && i % 2 == 1 && !block->slots[i - 1];
            if (block->slots[i])
                block->slots[i] = without_key ? NULL : tracer->survivor(block->slots[i]);
        }
    }
}

static bool refers_to_young(const HandleBlock *block)
{
    for (size_t i = 0; i < BLOCK_SLOTS; i++)
        if (is_young(block->slots[i]))
            return true;
    return false;
}

void handles_note_ages(void)
{
    for (uint32_t kind = 0; kind < KIND_COUNT; kind++) {
        HandleBlock *kept = NULL;
        for (HandleBlock *block = tables.young[kind], *next; block; block = next) {
            next = block->next_young;
            block->has_young = refers_to_young(block);
            if (block->has_young) {
                block->next_young = kept;
                kept = block;
            }
        }
        tables.young[kind] = kept;
    }
}
