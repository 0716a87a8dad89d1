#include "vm/base/lock.h"

void lock_wait(Lock *lock)
{
    while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
        os_futex_wait(&lock->state, LOCK_CONTENDED, -1);
    lock_note_acquired(LOCK_RANK(lock));
}

#if CLIVM_DEBUG

_Static_assert(LOCK_RANK_COUNT <= 64, "each rank has a bit in `held_ranks`");

static __thread uint64_t held_ranks;

#define AS_ROW(name, guards) [RANK_##name] = {#name, guards},
static const struct {
    const char *name, *guards;
} rows[LOCK_RANK_COUNT] = {LOCK_ORDER(AS_ROW)};

static uint64_t rank_bit(LockRank rank)
{
    return (uint64_t)1 << rank;
}

bool lock_is_held(LockRank rank)
{
    return held_ranks & rank_bit(rank);
}

void lock_check_order(LockRank rank)
{
    if (rank == RANK_NONE)
        fatal("a lock has no rank; give it a row in vm/base/lock.h");
    if (held_ranks < rank_bit(rank))
        return;
    LockRank latest = 63 - __builtin_clzll(held_ranks);
    fatal("lock order: a thread that holds %s (%s) may wait for %s (%s)", rows[latest].name, rows[latest].guards,
          rows[rank].name, rows[rank].guards);
}

void lock_note_acquired(LockRank rank)
{
    held_ranks |= rank_bit(rank);
}

void lock_note_released(LockRank rank)
{
    ASSERT(lock_is_held(rank));
    held_ranks &= ~rank_bit(rank);
}

#endif
