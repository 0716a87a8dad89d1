/* vm/jit/import/resume.h - baseline code that goes on from a frame state. */
#pragma once

#include "vm/jit/import/importer.h"
#include "vm/jit/ir/frame_state.h"

/* Imports the method, with an entry that takes over its frame of the state. The body has been scanned. */
void resume_import(Importer *im, const Resumption *resumption);
