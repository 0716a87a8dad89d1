/* vm/cache/record.h - merges a program's journals into its record, which has all that its snapshot is made from. */
#pragma once

#include "vm/cache/journal.h"

/* Makes the new record's bytes, in an empty text. `old` may be NULL. Keeps only what names no assemblies but the
 * host's, and of two notes about one thing the later. False if the journals add to a record that is no longer there. */
bool record_merge(const Journal *old, const Journal *journals, uint32_t count, Text *record);
