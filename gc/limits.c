#include "gc/limits.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "gc/kernel_file.h"
#include "vm/base/os.h"

static struct {
    const char *root;
    uint64_t memory_bytes;
} settings = {"", 0};

void limits_configure(const char *root, uint64_t memory_bytes)
{
    settings.root = root;
    settings.memory_bytes = memory_bytes;
}

Limits limits_read(void)
{
    Limits limits = cgroup_read_limits(settings.root);
    if (settings.memory_bytes)
        return (Limits){settings.memory_bytes, 0, limits.cpu_count};
    return limits.memory_bytes < limits_physical_bytes() ? limits : (Limits){.cpu_count = limits.cpu_count};
}

uint64_t limits_physical_bytes(void)
{
    /* A 32-bit process may be told the size in a word that is too small for it. */
    KernelText text;
    if (POINTER_SIZE == 4 && kernel_file_read("/proc", "meminfo", &text))
        return kernel_text_number(&text, "MemTotal:") * 1024;
    struct sysinfo info;
    return sysinfo(&info) == 0 ? (uint64_t)info.totalram * info.mem_unit : 0;
}

uint64_t limits_memory_bytes(Limits container)
{
    return container.memory_bytes ? container.memory_bytes : limits_physical_bytes();
}

uint64_t limits_memory_in_use_bytes(Limits container)
{
    if (container.memory_bytes)
        return MAX(container.used_bytes, process_owned_bytes(limits_process_memory()));
    KernelText text;
    if (!kernel_file_read("/proc", "meminfo", &text))
        return 0;
    uint64_t total = kernel_text_number(&text, "MemTotal:");
    return (total - MIN(total, kernel_text_number(&text, "MemAvailable:"))) * 1024;
}

uint64_t limits_stalled_microseconds(void)
{
    KernelText text;
    bool found = cgroup_read_unified_file(settings.root, "memory.pressure", &text) ||
                 kernel_file_read(settings.root, "proc/pressure/memory", &text);
    return found ? kernel_text_number(&text, "total=") : 0;
}

static uint64_t soft_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur;
}

uint64_t limits_address_space_left_bytes(void)
{
    uint64_t mapped = soft_limit(RLIMIT_AS), data = soft_limit(RLIMIT_DATA);
    if (mapped == UINT64_MAX && data == UINT64_MAX)
        return UINT64_MAX;
    ProcessMemory used = limits_process_memory();
    return MIN(mapped - MIN(mapped, used.mapped_bytes), data - MIN(data, used.data_bytes));
}

ProcessMemory limits_process_memory(void)
{
    KernelText text;
    if (!kernel_file_read("/proc/self", "status", &text))
        return (ProcessMemory){0};
    return (ProcessMemory){
        .mapped_bytes = kernel_text_number(&text, "\nVmSize:") * 1024,
        .data_bytes = kernel_text_number(&text, "\nVmData:") * 1024,
        .peak_resident_bytes = kernel_text_number(&text, "\nVmHWM:") * 1024,
        .anonymous_bytes = kernel_text_number(&text, "\nRssAnon:") * 1024,
        .file_bytes = kernel_text_number(&text, "\nRssFile:") * 1024,
        .shared_bytes = kernel_text_number(&text, "\nRssShmem:") * 1024,
    };
}

int64_t limits_process_nanoseconds(void)
{
    return os_clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t limits_thread_nanoseconds(void)
{
    return os_clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}
