/* vm/diag/verify.h - --verify: loads and compiles an assembly without running it, and lists what would fail.
 *
 * This is what the loader and the importer check anyway, done at once. It is not ECMA-335's verification of safety. */
#pragma once

#include "vm/types/method.h"
#include "vm/types/module.h"

/* Writes a line for each fault to the report, then a summary, and returns their number. Managed mode. */
uint32_t verify_module(Module *module);
