/* vm/diag/dump.h - --dump: shows a method's IL, IR and machine code as it is compiled. */
#pragma once

void dump_subscribe(void);
