/* vm/jit/import/site_profile.h - baseline code counts what each call and cast meets, and the optimizer reads that. */
#pragma once

#include "vm/jit/import/importer.h"

/* For the current instruction. Each does nothing unless the code is to collect a profile. */
bool site_profile_is_wanted(const Importer *im);
void site_profile_count_class(Importer *im, Ins *object);
void site_profile_count_method(Importer *im, Ins *descriptor);

/* The classes or methods that the current instruction has met, the commonest first. */
typedef struct {
    uint32_t count;
    uint32_t total; /* of the times, with those of the ones that are not listed */
    struct Guess {
        void *likely;
        uint32_t times;
    } items[PROFILE_ROWS];
} Guesses;

/* None where the code cannot branch, or is cold. */
Guesses site_profile_guess(const Importer *im);

static inline float guess_share(const Guesses *guesses, uint32_t index)
{
    return (float)guesses->items[index].times / (float)guesses->total;
}

/* A run of tests, each for one guess. */
typedef struct {
    uint32_t untested; /* the times that no test so far accounts for */
    Block *otherwise;
} Guards;

/* Tests for `actual == expected`, which has happened `times` times, and goes on where it holds. The caller ends that
 * path, and then goes on with guard_fail. */
void guard_test(Importer *im, Guards *guards, Ins *actual, Ins *expected, uint32_t times);
void guard_fail(Importer *im, const Guards *guards);
