/* vm/base/memo.h - remembers one permanent answer for each address.
 *
 * Threads: any. No lock is held while an answer is made, so two threads may make one; the first to put it wins. */
#pragma once

#include "vm/base/lock.h"
#include "vm/base/table.h"

/* All zeros is an empty memo. */
typedef struct Memo {
    Lock lock;
    Table table;
    bool has_zones;
    struct Memo *next; /* of those that have keys in zones */
} Memo;

void *memo_get(Memo *memo, const void *key); /* NULL if there is no answer yet */

/* Returns the answer that stands. A NULL `value`, which is a failure to make one, is not remembered. */
void *memo_put(Memo *memo, const void *key, const void *value);

/* Drops the answers whose keys lie in zones that are about to be freed. With the world stopped. */
void memos_forget_condemned(void);
