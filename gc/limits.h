/* gc/limits.h - what the system lets the process use. Any thread may ask; each answer reads files anew. */
#pragma once

#include "gc/cgroup.h"

/* `root` is put before "/proc" and "/sys": "" but in tests. `memory_bytes`, unless 0, stands for the memory of a
 * container that holds this process alone. */
void limits_configure(const char *root, uint64_t memory_bytes);

/* Those of the process's container. A memory limit that is no less than the machine's memory counts as none. */
Limits limits_read(void);

uint64_t limits_physical_bytes(void);
uint64_t limits_memory_bytes(Limits container); /* that, or the container's limit */
/* Of the latter, by any process, without what could be reclaimed. */
uint64_t limits_memory_in_use_bytes(Limits container);

/* What RLIMIT_AS and RLIMIT_DATA leave to map; UINT64_MAX where there is no limit. */
uint64_t limits_address_space_left_bytes(void);

/* For how long tasks have waited for memory, in all: those of the process's control group if the kernel tells that,
 * otherwise those of the machine. 0 where it tells neither. */
uint64_t limits_stalled_microseconds(void);

typedef struct {
    uint64_t mapped_bytes, data_bytes, peak_resident_bytes;
    uint64_t anonymous_bytes, file_bytes, shared_bytes; /* resident, by what backs them */
} ProcessMemory;

/* Zeros where /proc is not mounted. */
ProcessMemory limits_process_memory(void);

/* The processor time that all of its threads have used, and the calling one. */
int64_t limits_process_nanoseconds(void);
int64_t limits_thread_nanoseconds(void);

/* What the system cannot take back from the process. */
static inline uint64_t process_owned_bytes(ProcessMemory memory)
{
    return memory.anonymous_bytes + memory.shared_bytes;
}
