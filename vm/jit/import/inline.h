/* vm/jit/import/inline.h - chooses calls to inline, and imports the callee in their place. */
#pragma once

#include "vm/jit/import/importer.h"

bool inline_is_worthwhile(Importer *im, Method *method, const Value *args);
bool inline_call(Importer *im, Method *method, Value *args,
                 Value *result); /* false, with nothing built, if it cannot */
