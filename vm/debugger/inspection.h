/* vm/debugger/inspection.h - answers the requests that need a stopped program: stacks, variables, expressions, and
 * those that resume it.
 *
 * Threads: the server of the stop, in managed mode. */
#pragma once

#include "vm/debugger/stop.h"

typedef struct Inspection Inspection;

typedef struct {
    json_t *response; /* NULL if abandoned */
    bool resumes, is_abandoned;
} Answer;

/* It holds roots, and therefore nests as ROOT does. */
Inspection *inspection_new(const Stop *stop);
void inspection_free(Inspection *inspection);

bool inspection_knows(const char *command); /* any thread */
Answer inspection_answer(Inspection *inspection, const json_t *request);
