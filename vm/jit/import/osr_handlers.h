/* vm/jit/import/osr_handlers.h - on-stack replacement of a loop in a catch, finally or fault block.
 *
 * Only the baseline frame knows what follows a running handler: which `leave` a finally block returns to, or where the
 * unwinder is bound. Therefore the optimized code runs just the rest of the innermost handler. It returns the IL offset
 * of the `leave` or `endfinally` that ends it, and the baseline code goes on from there. An exception that the handler
 * does not catch goes to the baseline frame's clauses in the usual way. */
#pragma once

#include "vm/jit/import/importer.h"

/* ---- Baseline code ---- */

/* The block that calls the code in Builder.osr_frame, for a loop in the current block's handler. */
Block *osr_handler_call(Importer *im);
/* Builds those blocks, once the method has been imported. */
void osr_handlers_finish(Importer *im);

/* ---- Optimized code ---- */

/* Of the baseline frame's address and the exception, which `rethrow` needs. */
const Signature *osr_handler_signature(void);

/* For each variable, whether it must be used in the baseline frame, because code outside Importer.taken_handler shares
 * its changes. */
const bool *osr_handler_shared_variables(Importer *im);

/* ---- Both ---- */

/* The current instruction ends this handler, and has run the finally blocks within it. Returns true if that ends the
 * code too. */
bool osr_handler_ends(Importer *im, Region *region);
