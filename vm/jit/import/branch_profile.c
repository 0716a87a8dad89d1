/* vm/jit/import/branch_profile.c - baseline code counts the runs of each block, and the optimizer learns from those how
 * branches go, how often each call is made, and which paths are never taken. */
#include "vm/jit/import/branch_profile.h"
#include "vm/base/options.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/exits.h"
#include "vm/jit/import/hooks.h"
#include "vm/jit/import/scan.h"

/* Fewer runs give no usable odds. --stress=tier optimizes after very few, so its counts are multiplied to exercise the
 * same decisions. */
enum { MIN_RUNS = 8, RUNS_PER_STRESSED_RUN = 100 };

#define ITERATIONS_IF_UNKNOWN 8.0F

void branch_profile_read(Importer *im)
{
    if (!im->jit->optimizing || !im->has_choices || !jit_pass_is_enabled("branch_profile"))
        return;
    uint32_t *counts = ARENA_ARRAY(&im->jit->arena, uint32_t, im->block_count);
    im->counts = import_hook_read_counters(im->method, counts, im->block_count) ? counts : NULL;
    for (uint32_t i = 0; options.stress & STRESS_TIER && i < im->block_count; i++)
        counts[i] *= RUNS_PER_STRESSED_RUN;
}

void branch_profile_count_block(Importer *im)
{
    if (im->jit->optimizing || !im->has_choices || im->current->throws || im->block_count > MAX_COUNTERS ||
        !import_wants_profile(im->method))
        return;
    uint32_t index = (uint32_t)(im->current - im->blocks);
    ImportResult *result = im->builder->result;
    result->counter_count = MAX(result->counter_count, index + 1);
    build(im, IR_COUNT_BLOCK, IR_VOID, 0, NULL)->counter_offset = cells_counter_offset(index);
}

static uint64_t runs_of(const Importer *im, const IlBlock *block)
{
    return im->counts[block - im->blocks];
}

static bool has_evidence(const Importer *im, uint32_t least_runs)
{
    return im->counts && runs_of(im, im->current) >= least_runs;
}

/* Laplace smoothing: a way that has not been taken yet gets a small chance, not none. */
static int32_t odds_of(uint64_t times, uint64_t runs)
{
    return (int32_t)MAX((MIN(times, runs) + 1) * IR_ODDS / (runs + 2), 1);
}

/* A block's count is that of the edge only if there is no other way in. */
int32_t branch_profile_odds(const Importer *im, const IlBlock *taken, const IlBlock *next)
{
    if (taken->throws || next->throws || !has_evidence(im, MIN_RUNS))
        return 0;
    uint64_t runs = runs_of(im, im->current), of_taken = runs_of(im, taken), of_next = runs_of(im, next);
    if (taken->way_count == 1 && next->way_count == 1)
        return odds_of(of_taken, of_taken + of_next);
    if (next->way_count == 1 || (taken->way_count > 1 && of_next < of_taken))
        return odds_of(runs - MIN(of_next, runs), runs);
    return odds_of(of_taken, runs);
}

uint16_t *branch_profile_case_odds(const Importer *im, IlBlock *const *targets, uint32_t count)
{
    if (!has_evidence(im, MIN_RUNS))
        return NULL;
    uint64_t runs = runs_of(im, im->current), total = 0;
    uint64_t *times = ARENA_ARRAY(&im->jit->arena, uint64_t, count);
    for (uint32_t i = 0; i < count; i++)
        total += times[i] = MIN(runs_of(im, targets[i]) / MAX(targets[i]->way_count, 1), runs);
    uint16_t *odds = ARENA_ARRAY(&im->jit->arena, uint16_t, count);
    for (uint32_t i = 0; i < count; i++)
        odds[i] = (uint16_t)odds_of(times[i], total);
    return odds;
}

/* Whether it is smaller than an exit, and tells the optimizer as much: it has no call, and leads to blocks that ran. */
static bool is_trifle(const Importer *im, const IlBlock *block)
{
    enum { MAX_BYTES = 16 };
    for (uint32_t i = 0; i < block->jump_count; i++)
        if (!runs_of(im, block->successors[i]))
            return false;
    return !block->is_heavy && block->end - block->start <= MAX_BYTES;
}

bool branch_profile_is_unreached(const Importer *im, const IlBlock *target)
{
    return has_evidence(im, RUNS_TO_SPECULATE) && !runs_of(im, target) && !target->throws && !is_trifle(im, target);
}

/* A block that throws is not counted. */
bool branch_profile_never_catches(Importer *im, const Region *region)
{
    const IlBlock *handler = scan_block_at(im, region->clause.handler_offset);
    return im->counts && runs_of(im, scan_block_at(im, region->clause.try_offset)) >= RUNS_TO_SPECULATE &&
           !runs_of(im, handler) && !handler->throws;
}

bool branch_profile_is_among_hottest(const Importer *im)
{
    enum { SEVERAL = 4 };
    if (!im->has_loops)
        return true;
    if (!im->counts || !im->current)
        return false;
    for (uint32_t i = 0; i < im->block_count; i++)
        if (im->counts[i] > SEVERAL * runs_of(im, im->current))
            return false;
    return true;
}

uint32_t branch_profile_reached_bytes(const Importer *im)
{
    uint32_t bytes = 0;
    for (const IlBlock *block = im->blocks; block < im->blocks + im->block_count; block++)
        if (!im->counts || im->counts[0] < RUNS_TO_SPECULATE || runs_of(im, block))
            bytes += block->end - block->start;
    return bytes;
}

float branch_profile_frequency(const Importer *im)
{
    float share = im->frequency * im->case_share;
    if (!im->current)
        return share;
    if (!im->counts || !im->counts[0])
        return im->current->loop_depth ? share * ITERATIONS_IF_UNKNOWN : share;
    return share * ((float)runs_of(im, im->current) + 1) / ((float)im->counts[0] + 1);
}
