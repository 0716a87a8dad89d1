#include "vm/corelib/qcall.h"

void text_add_wide(Text *text, const uint16_t *units)
{
    if (units)
        text_add_utf16(text, units, utf16_length(units));
}
