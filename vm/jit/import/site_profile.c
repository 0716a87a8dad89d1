#include "vm/jit/import/site_profile.h"
#include "vm/base/options.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/exits.h"
#include "vm/jit/import/hooks.h"

bool site_profile_is_wanted(const Importer *im)
{
    return !im->jit->optimizing && im->current && import_wants_profile(im->method);
}

static void count_with(Importer *im, Helper helper, Ins *seen)
{
    if (!site_profile_is_wanted(im))
        return;
    Ins *profile = build(im, IR_CELL, IR_WORD, 0, NULL);
    uint32_t subject = im->cil.offset + (helper == HELPER_COUNT_METHOD ? PROFILE_OF_DELEGATE : 0);
    profile->cell_index = cells_add(&im->jit->arena, &im->builder->result->cells, CELL_PROFILE, subject);
    build_helper(im, helper, IR_VOID, ARGS(profile, seen));
}

void site_profile_count_class(Importer *im, Ins *object)
{
    count_with(im, HELPER_COUNT_CLASS, object);
}

void site_profile_count_method(Importer *im, Ins *descriptor)
{
    count_with(im, HELPER_COUNT_METHOD, descriptor);
}

Guesses site_profile_guess(const Importer *im)
{
    Guesses guesses = {0};
    bool can_branch = im->jit->optimizing && im->current && !im->prefix.tail && !im->builder->dead;
    SiteProfile profile;
    if (!can_branch || im->builder->block->cold || !import_hook_read_profile(im->method, im->cil.offset, &profile))
        return guesses;
    /* --stress=tier optimizes after very few runs, and is to speculate all the same. */
    uint32_t scale = options.stress & STRESS_TIER ? RUNS_TO_SPECULATE : 1;
    guesses.total = profile.others * scale;
    for (uint32_t row = 0; row < PROFILE_ROWS; row++) {
        struct Guess guess = {(void *)(uintptr_t)profile.seen[row], profile.counts[row] * scale};
        guesses.total += guess.times;
        if (!guess.likely || !guess.times)
            continue;
        uint32_t at = guesses.count++;
        for (; at && guesses.items[at - 1].times < guess.times; at--)
            guesses.items[at] = guesses.items[at - 1];
        guesses.items[at] = guess;
    }
    return guesses;
}

void guard_test(Importer *im, Guards *guards, Ins *actual, Ins *expected, uint32_t times)
{
    uint64_t before = guards->untested;
    guards->untested -= times;
    guards->otherwise = build_new_block(im, !guards->untested && times >= RUNS_TO_SPECULATE / 10);
    Ins *branch = build_branch_to(im, COND_NE, actual, expected, guards->otherwise);
    branch->odds = (int32_t)MAX((guards->untested + (uint64_t)1) * IR_ODDS / (before + 2), 1);
}

void guard_fail(Importer *im, const Guards *guards)
{
    build_begin(im, guards->otherwise);
}
