/* vm/jit/import/liveness.h - which of a method's variables its IL may still use. */
#pragma once

#include "vm/jit/import/importer.h"

/* Two bits for each variable. */
typedef const uint64_t *Uses;

enum {
    USE_READ = 1,  /* it may be read before it is next written */
    USE_NAMED = 2, /* some instruction may name it */
    USE_BITS = 2,
};

/* From `il_offset` of the block on, its handlers included. NULL if the method is too large to find out. */
Uses liveness_at(Importer *im, const IlBlock *block, uint32_t il_offset);

static inline uint32_t liveness_of(Uses uses, uint32_t variable)
{
    return uses[variable * USE_BITS / 64] >> variable * USE_BITS % 64 & (USE_READ | USE_NAMED);
}
