/* vm/code/views.h - memory that is mapped twice, writable and executable, so that no page is both.
 *
 * No descriptor stays open, since the program may close or replace any. No view gains the right to execute after it is
 * mapped, which PR_SET_MDWE and systemd's MemoryDenyWriteExecute forbid. */
#pragma once

#include "vm/base/base.h"

typedef struct {
    uint8_t *writable, *executable;
    size_t size_bytes;
} CodeViews;

/* Maps `size_bytes` of zeros, which cost nothing until they are touched. Where the views have addresses already, the
 * new memory replaces what is there. A failure is fatal. */
void code_views_map(CodeViews *views);

/* After code has been freed: lets go of the executable view's pages, and of an emulator's translations of them. */
void code_views_refresh(const CodeViews *views);
