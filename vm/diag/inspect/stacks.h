/* vm/diag/inspect/stacks.h - what the threads and the async methods are doing, as members of a report.
 *
 * Threads: an unknown thread, with the world stopped. */
#pragma once

#include "vm/diag/report.h"
#include "vm/runtime/object.h"

/* "threads" and "deadlocks". */
void stacks_add_threads(json_t *report);

/* "async": the suspended async methods, grouped by their chain of awaits. During a walk of the heap. */
void stacks_add_async(json_t *report);

/* ---- Between these files ---- */

/* `name` is NULL for the method's own. */
json_t *frame_as_json(Method *method, const char *name, uint32_t il_offset);

/* The async method whose task this is, or else the object's type. */
void add_task_name(Text *text, const Object *task);

typedef struct {
    const char *kind; /* NULL if the thread is not known to wait */
    Text subject;
    Thread *owner; /* that alone can end the wait; may be NULL */
    bool has_deadline;
} Wait;

Wait wait_of(Thread *thread);
