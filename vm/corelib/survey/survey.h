/* vm/corelib/survey/survey.h - lists how the loaded CoreLib differs from what clivm knows of its version, or of the
 * nearest one. It reads metadata and IL, and runs nothing. Threads: one, which need not be attached. */
#pragma once

#include "vm/base/text.h"

/* Adds a line for each difference, and returns how many there are. */
uint32_t survey_class_library(Text *report);
