/* vm/diag/perf_map.h - --perf-map: names compiled code for perf, in /tmp/perf-PID.map. */
#pragma once

void perf_map_subscribe(void);
