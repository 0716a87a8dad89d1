/* vm/jit/import/hooks.h - the functions of later layers that the importer calls. */
#pragma once

#include "vm/code/cells.h"

/* Copies the profile of a call or a cast, which may be pitched at any time. False if there is none. */
bool import_hook_read_profile(const Method *method, uint32_t il_offset, SiteProfile *profile);
/* Likewise for the counters of its first `count` blocks. Those that it does not have are left as they are. */
bool import_hook_read_counters(const Method *method, uint32_t *counts, uint32_t count);

typedef struct {
    Type *type;      /* NULL for null */
    uint32_t length; /* of a T[]; otherwise 0 */
} ObjectFacts;

/* Looks at the object that a root holds. The compiler's thread may do so too. */
ObjectFacts import_hook_inspect_root(Object *const *root);
