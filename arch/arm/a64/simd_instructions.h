/* arch/arm/a64/simd_instructions.h - the classes of instructions that work on vectors. */
#pragma once

#include "arch/instructions.h"

bool a64_find_simd_recipe(const InstructionQuery *query, Recipe *recipe);
