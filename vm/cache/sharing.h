/* vm/cache/sharing.h - the filler's steps that deal in images. Each takes a process that has loaded nothing. */
#pragma once

#include "vm/cache/journal.h"

/* Compiles the methods that the run had to, and adds them to the images of their units. */
bool sharing_add_methods(const Journal *journal);

/* Makes the segment of one image that has all of a record's methods, in their order. */
bool sharing_gather(const Journal *record, Text *segment);
