#include "vm/interop/memo.h"

#include "vm/base/arena.h"

typedef struct {
    const void *key, *value;
} Answer;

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
    lock_acquire(&memo->lock);
    Answer *answer = table_find(&memo->table, hash, answer_matches, key);
    if (!answer && value) {
        answer = PERMANENT_NEW(Answer);
        *answer = (Answer){key, value};
        table_add(&memo->table, hash, answer);
    }
    lock_release(&memo->lock);
    return answer ? (void *)answer->value : NULL;
}
