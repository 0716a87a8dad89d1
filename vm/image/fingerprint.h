/* vm/image/fingerprint.h - tells whether an assembly still has the bytes that a native image was made from.
 *
 * The MVID cannot tell, since a tool that weaves code in, measures coverage or patches a constant may keep it.
 * Threads: any. */
#pragma once

#include "vm/types/module.h"

typedef struct {
    uint64_t checksum; /* of the whole file */
    uint64_t stamp;    /* a Stamp's hash, or 0. While it is the same, the file need not be read */
} Fingerprint;

Fingerprint fingerprint_take(const Image *assembly);
bool fingerprint_matches(Fingerprint fingerprint, const Image *assembly);
