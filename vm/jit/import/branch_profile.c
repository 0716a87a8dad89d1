/* vm/jit/import/branch_profile.c - baseline code counts blocks, and the optimizer learns from them how branches go.
 *
 * A branch needs two counts: that of the block that it ends, and that of the block that it falls into. The difference
 * is how often it was taken. If other jumps lead to the fall-through block too, its count is too high; then the
 * branch's target is counted as well, and the smaller of those two counts is used. */
#include "vm/jit/import/branch_profile.h"
#include "vm/base/options.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/hooks.h"

/* Fewer runs give no usable odds. --stress=tier optimizes after very few, so its counts are multiplied to exercise the
 * same decisions. */
enum { MIN_RUNS = 8, RUNS_PER_STRESSED_RUN = 100 };

void branch_profile_read(Importer *im)
{
    if (!im->jit->optimizing || !jit_pass_is_enabled("branch_profile"))
        return;
    uint32_t *counts = ARENA_ARRAY(&im->jit->arena, uint32_t, im->block_count);
    im->counts = import_hook_read_counters(im->method, counts, im->block_count) ? counts : NULL;
    for (uint32_t i = 0; options.stress & STRESS_TIER && i < im->block_count; i++)
        counts[i] *= RUNS_PER_STRESSED_RUN;
}

static void count_current_block(Importer *im)
{
    uint32_t index = (uint32_t)(im->current - im->blocks);
    ImportResult *result = im->builder->result;
    result->counter_count = MAX(result->counter_count, index + 1);
    build(im, IR_COUNT_BLOCK, IR_VOID, 0, NULL)->counter_offset = cells_counter_offset(index);
}

void branch_profile_begin_block(Importer *im)
{
    if (im->current->is_counted)
        count_current_block(im);
}

static int32_t read_odds(const Importer *im, const IlBlock *taken, const IlBlock *next)
{
    uint64_t runs = im->counts[im->current - im->blocks];
    uint64_t of_taken = im->counts[taken - im->blocks], of_next = im->counts[next - im->blocks];
    if (runs < MIN_RUNS)
        return 0;
    bool believes_taken = next->is_jump_target && of_taken && of_taken < of_next;
    uint64_t jumps = believes_taken ? MIN(of_taken, runs) : runs - MIN(of_next, runs);
    /* Laplace smoothing: a way that has not been taken yet gets a small chance, not none. */
    return (int32_t)MAX((jumps + 1) * IR_ODDS / (runs + 2), 1);
}

int32_t branch_profile_split(Importer *im, IlBlock *taken, IlBlock *next)
{
    if (taken->throws || next->throws)
        return 0;
    if (im->jit->optimizing)
        return im->counts ? read_odds(im, taken, next) : 0;
    if (!import_wants_profile(im->method) || im->block_count > MAX_COUNTERS)
        return 0;
    if (!im->current->is_counted)
        count_current_block(im);
    next->is_counted = true;
    taken->is_counted |= next->is_jump_target && !taken->entry;
    return 0;
}
