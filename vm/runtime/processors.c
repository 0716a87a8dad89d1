/* vm/runtime/processors.c - counts the processors that the process may use. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "vm/runtime/runtime.h"
#include "vm/runtime/thread.h"

enum { MAX_PROCESSORS = 0xFFFF };

/* Empty if the file cannot be read. */
static void read_small_file(const char *path, char *text, size_t capacity)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, capacity - 1);
    text[MAX(length, 0)] = '\0';
    if (file >= 0)
        close(file);
}

/* A quota is so much time in each period; "max" and -1 are none. */
static uint32_t processors_of_quota(long quota, long period)
{
    return quota > 0 && period > 0 ? (uint32_t)MIN((quota + period - 1) / period, MAX_PROCESSORS) : MAX_PROCESSORS;
}

static uint32_t cgroup_limit(void)
{
    char groups[1024], path[sizeof groups + 32], text[64];
    read_small_file("/proc/self/cgroup", groups, sizeof groups);
    if (strncmp(groups, "0::", 3) == 0) {
        snprintf(path, sizeof path, "/sys/fs/cgroup%.*s/cpu.max", (int)strcspn(groups + 3, "\n"), groups + 3);
        read_small_file(path, text, sizeof text);
        char *rest;
        long quota = strtol(text, &rest, 10);
        return processors_of_quota(quota, strtol(rest, NULL, 10));
    }
    read_small_file("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", text, sizeof text); /* version 1, as a container sees it */
    long quota = strtol(text, NULL, 10);
    if (quota > 0)
        read_small_file("/sys/fs/cgroup/cpu/cpu.cfs_period_us", text, sizeof text);
    return processors_of_quota(quota, strtol(text, NULL, 10));
}

static uint32_t count_processors(void)
{
    KEEP_ERRNO;
    const char *variable = getenv("DOTNET_PROCESSOR_COUNT");
    long wanted = variable ? strtol(variable, NULL, 10) : 0;
    if (wanted > 0 && wanted <= MAX_PROCESSORS)
        return (uint32_t)wanted;
    cpu_set_t allowed;
    long count =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    uint32_t limit = count > 1 ? cgroup_limit() : 1;
    return MIN((uint32_t)MAX(count, 1), limit);
}

uint32_t runtime_processor_count(void)
{
    return CACHED(uint32_t, count_processors());
}
