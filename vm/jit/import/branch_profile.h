/* vm/jit/import/branch_profile.h - baseline code counts blocks, and the optimizer learns from the counts. */
#pragma once

#include "vm/jit/import/importer.h"

void branch_profile_count_block(Importer *im); /* at the start of the current one */

/* The rest are for optimized code. */
void branch_profile_read(Importer *im);

/* For the branch or switch that ends the current block, in IR_ODDS: of `taken`, or of each target. 0 or NULL if that is
 * not known. */
int32_t branch_profile_odds(const Importer *im, const IlBlock *taken, const IlBlock *next);
uint16_t *branch_profile_case_odds(const Importer *im, IlBlock *const *targets, uint32_t count);

/* Whether a successor of the current block has never run, and is worth replacing with an exit. */
bool branch_profile_is_unreached(const Importer *im, const IlBlock *target);

/* Whether the try block has run often, and its catch block never. */
bool branch_profile_never_catches(Importer *im, const Region *region);

/* Whether no block of the method runs several times as often as the current one. False if that is not known. */
bool branch_profile_is_among_hottest(const Importer *im);

/* The size of the method's IL, without the blocks that never run. */
uint32_t branch_profile_reached_bytes(const Importer *im);

/* How often the current instruction runs, for each call of the method being compiled. */
float branch_profile_frequency(const Importer *im);
