#include "gc/statics.h"

#include "gc/cards.h"
#include "gc/list.h"
#include "vm/base/lock.h"
#include "vm/base/zone.h"

/* Consecutive slots within one root card. */
typedef struct {
    Object **slots;
    uint32_t count;
    uint32_t next; /* of the same card; a number is one more than an index, and 0 is none */
} Run;

static struct {
    Lock lock; /* a thread that the VM does not stop may be loading a type */
    LIST_OF(Run) runs;
    size_t slot_count;
    uint32_t first_runs[ROOT_CARDS];
} statics = {.lock = LOCK_INIT(RANK_STATIC_ROOTS)};

static void append_run(Object **slots, uint32_t count)
{
    uint32_t *first = &statics.first_runs[root_card_of(slots)];
    statics.runs.items[statics.runs.count++] = (Run){slots, count, *first};
    *first = (uint32_t)statics.runs.count;
    statics.slot_count += count;
}

void gc_add_roots(void *base, const GcMap *map)
{
    lock_acquire(&statics.lock);
    for (const struct GcRun *run = map->runs; run < map->runs + map->run_count; run++) {
        Object **slots = (Object **)((uint8_t *)base + run->offset), **end = slots + run->count;
        for (Object **card_end; slots < end; slots = card_end) {
            card_end = MIN(end, (Object **)align_up((uintptr_t)slots + 1, CARD_BYTES));
            if (!LIST_RESERVE(statics.runs, statics.runs.count + 1))
                fatal("no memory is left for a type's static fields");
            append_run(slots, (uint32_t)(card_end - slots));
        }
    }
    lock_release(&statics.lock);
}

/* Returns whether any slot is young afterwards. */
static bool visit_run(const Run *run, SlotVisitor *visit, void *context)
{
    bool has_young = false;
    for (Object **slot = run->slots; slot < run->slots + run->count; slot++) {
        if (*slot) {
            visit(context, slot);
            has_young |= is_young(*slot);
        }
    }
    return has_young;
}

static void visit_dirty(SlotVisitor *visit, void *context)
{
    uint8_t *cards = root_cards();
    for (uint32_t first = 0; first < ROOT_CARDS; first += sizeof(uint64_t)) {
        for (uint32_t card = first; *(const uint64_t *)&cards[first] && card < first + sizeof(uint64_t); card++) {
            bool has_young = false;
            for (uint32_t number = cards[card] ? statics.first_runs[card] : 0; number;) {
                const Run *run = &statics.runs.items[number - 1];
                has_young |= visit_run(run, visit, context);
                number = run->next;
            }
            cards[card] = has_young ? CARD_SURVIVOR_BOTH : 0;
        }
    }
}

void statics_visit(bool young_only, SlotVisitor *visit, void *context)
{
    lock_acquire(&statics.lock);
    if (young_only)
        visit_dirty(visit, context);
    for (size_t i = 0; !young_only && i < statics.runs.count; i++)
        if (!zone_is_condemned(statics.runs.items[i].slots))
            visit_run(&statics.runs.items[i], visit, context);
    lock_release(&statics.lock);
}

void statics_forget_condemned(void)
{
    lock_acquire(&statics.lock);
    size_t count = statics.runs.count;
    statics.runs.count = statics.slot_count = 0;
    memset(statics.first_runs, 0, sizeof statics.first_runs);
    for (size_t i = 0; i < count; i++)
        if (!zone_is_condemned(statics.runs.items[i].slots))
            append_run(statics.runs.items[i].slots, statics.runs.items[i].count);
    lock_release(&statics.lock);
}

size_t statics_slot_count(void)
{
    return statics.slot_count;
}
