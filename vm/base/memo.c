#include "vm/base/memo.h"

#include "vm/base/zone.h"

typedef struct {
    const void *key, *value;
} Answer;

static Memo *_Atomic memos_with_zones;

static bool answer_matches(const void *item, const void *key)
{
    return ((const Answer *)item)->key == key;
}

void *memo_get(Memo *memo, const void *key)
{
    return memo_put(memo, key, NULL);
}

void *memo_put(Memo *memo, const void *key, const void *value)
{
    uint32_t hash = hash_mix(0, (uintptr_t)key);
    lock_acquire_as(&memo->lock, RANK_MEMO);
    Answer *answer = table_find(&memo->table, hash, answer_matches, key);
    if (!answer && value) {
        answer = NEW_BESIDE(key, Answer);
        if (!is_in_zone(key)) {
            zone_pin(value);
        } else if (!memo->has_zones) {
            memo->has_zones = true;
            do
                memo->next = memos_with_zones;
            while (!atomic_compare_exchange_weak(&memos_with_zones, &(Memo *){memo->next}, memo));
        }
        *answer = (Answer){key, value};
        table_add(&memo->table, hash, answer);
    }
    lock_release(&memo->lock);
    return answer ? (void *)answer->value : NULL;
}

static bool is_condemned(void *answer)
{
    return zone_is_condemned(answer);
}

void memos_forget_condemned(void)
{
    for (Memo *memo = memos_with_zones; memo; memo = memo->next) {
        lock_acquire_as(&memo->lock, RANK_MEMO);
        table_remove_if(&memo->table, is_condemned);
        lock_release(&memo->lock);
    }
}
