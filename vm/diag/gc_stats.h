/* vm/diag/gc_stats.h - the report of --gc-stats. */
#pragma once

/* Writes it to options.report, if it was asked for. Any thread, in any mode. */
void gc_stats_report(void);
