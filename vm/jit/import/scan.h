/* vm/jit/import/scan.h - a first look at a method's IL: its blocks, their order, and how it uses its variables. */
#pragma once

#include "vm/jit/import/importer.h"

void scan_body(Importer *im, uint32_t entry_offset);
IlBlock *scan_block_at(Importer *im, int64_t offset);
IlBlock *scan_block_around(Importer *im, uint32_t offset); /* which need not start there */
