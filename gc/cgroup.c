#include "gc/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "vm/base/lock.h"
#include "vm/base/os.h"

/* Version 1 writes "no limit" as a number near 2^63. */
#define UNLIMITED_FROM ((uint64_t)1 << 62)

/* Version 2 has one hierarchy. Version 1 has one for each controller, or for a few together. */
typedef enum { HIERARCHY_UNIFIED, HIERARCHY_MEMORY, HIERARCHY_CPU, HIERARCHY_COUNT } Hierarchy;

static const char *const controllers[HIERARCHY_COUNT] = {"", "memory", "cpu"};

typedef struct {
    char *folder;        /* of the process's group; NULL if it is in none */
    size_t mount_length; /* of the start of that, which is the highest group that can be seen */
} Group;

/* ---- Finding the groups ---- */

static bool list_has(const char *list, const char *word)
{
    for (size_t length = strlen(word);; list++) {
        if (strncmp(list, word, length) == 0 && (list[length] == ',' || list[length] == '\0'))
            return true;
        if (!(list = strchr(list, ',')))
            return false;
    }
}

/* mountinfo writes a space as \040. */
static char *unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        bool is_escape = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = is_escape ? (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0')) : *from;
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return text;
}

static void set_folder(Group *group, const char *root, const char *mount_point, const char *below)
{
    free(group->folder);
    if (asprintf(&group->folder, "%s%s%s", root, mount_point, string_equals(below, "/") ? "" : below) < 0)
        group->folder = NULL;
    group->mount_length = strlen(root) + strlen(mount_point);
}

/* A line of mountinfo: "id parent device ROOT MOUNT-POINT options... - TYPE source SUPER-OPTIONS". ROOT is the group
 * that the mount point shows, which in a container is often the container's own. */
static void consider_mount(Group *groups, char *const *paths, const char *root, char *line)
{
    char *tail = strstr(line, " - "), *fields[5];
    if (!tail)
        return;
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    const char *options = strsep(&tail, " \n");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&line, " ");
    if (!options || !fields[4])
        return;

    const char *shown = unescape(fields[3]), *mount_point = unescape(fields[4]);
    size_t length = string_equals(shown, "/") ? 0 : strlen(shown);
    for (Hierarchy h = 0; h < HIERARCHY_COUNT; h++) {
        bool has_hierarchy = h == HIERARCHY_UNIFIED
                                 ? string_equals(type, "cgroup2")
                                 : string_equals(type, "cgroup") && list_has(options, controllers[h]);
        if (has_hierarchy && paths[h] && strncmp(paths[h], shown, length) == 0 && strchr("/", paths[h][length]))
            set_folder(&groups[h], root, mount_point, paths[h] + length);
    }
}

static void find_groups(Group *groups, const char *root)
{
    KernelText text;
    if (!kernel_file_read(root, "proc/self/cgroup", &text))
        return;
    /* Each line is "number:controllers:path". Where no mount is listed for one, it is sought in the usual place. */
    char *paths[HIERARCHY_COUNT] = {0}, name[PATH_MAX];
    for (char *rest = text.chars, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *list = strsep(&line, ":");
        for (Hierarchy h = 0; line && h < HIERARCHY_COUNT; h++) {
            if (!list_has(list, controllers[h]))
                continue;
            snprintf(name, sizeof name, "/sys/fs/cgroup/%s", controllers[h]);
            set_folder(&groups[h], root, name, paths[h] = line);
        }
    }

    snprintf(name, sizeof name, "%s/proc/self/mountinfo", root);
    FILE *mounts = fopen(name, "re");
    if (!mounts)
        return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, mounts) > 0;)
        consider_mount(groups, paths, root, line);
    free(line);
    fclose(mounts);
}

static const Group *group_in(Hierarchy hierarchy, const char *root)
{
    static Lock lock = LOCK_INIT(RANK_CGROUP);
    static Group groups[HIERARCHY_COUNT];
    static const char *found_under;
    lock_acquire(&lock);
    if (!found_under || !string_equals(found_under, root))
        find_groups(groups, found_under = root);
    lock_release(&lock);
    return &groups[hierarchy];
}

/* ---- Reading them ---- */

/* The file's word number `index`, from 0. A word that is missing, "max", -1 or anything else but a limit gives 0. */
static uint64_t read_number(const char *folder, const char *name, uint32_t index)
{
    KernelText text;
    if (!kernel_file_read(folder, name, &text))
        return 0;
    char *rest = text.chars, *word = strsep(&rest, " \n"), *end;
    for (; word && index > 0; index--)
        word = strsep(&rest, " \n");
    if (!word)
        return 0;
    uint64_t number = strtoull(word, &end, 10);
    return *end == '\0' && number < UNLIMITED_FROM ? number : 0;
}

/* A group above may have a higher limit, and yet less room left. */
static void take_memory(Limits *limits, uint64_t limit_bytes, uint64_t used_bytes)
{
    if (limit_bytes == 0 || limit_bytes >= UNLIMITED_FROM)
        return;
    uint64_t room = limit_bytes - MIN(limit_bytes, used_bytes);
    if (limits->memory_bytes) {
        room = MIN(room, limits->memory_bytes - limits->used_bytes);
        limit_bytes = MIN(limit_bytes, limits->memory_bytes);
    }
    limits->memory_bytes = limit_bytes;
    limits->used_bytes = limit_bytes - room;
}

static void take_quota(Limits *limits, uint64_t quota, uint64_t period)
{
    uint64_t count = quota && period ? MIN((quota + period - 1) / period, UINT32_MAX) : 0;
    if (count && (!limits->cpu_count || count < limits->cpu_count))
        limits->cpu_count = (uint32_t)count;
}

static void read_unified(Limits *limits, const char *folder)
{
    uint64_t limit = read_number(folder, "memory.max", 0), used = limit ? read_number(folder, "memory.current", 0) : 0;
    KernelText stat;
    if (used && kernel_file_read(folder, "memory.stat", &stat))
        used -= MIN(used, kernel_text_number(&stat, "\ninactive_file ") + kernel_text_number(&stat, "\nactive_file "));
    take_memory(limits, limit, used);
    uint64_t quota = read_number(folder, "cpu.max", 0);
    take_quota(limits, quota, quota ? read_number(folder, "cpu.max", 1) : 0);
}

/* The statistics also tell the tightest limit of the groups above, which a container cannot see. */
static void read_memory_controller(Limits *limits, const char *folder)
{
    KernelText stat = {""};
    kernel_file_read(folder, "memory.stat", &stat);
    uint64_t used = read_number(folder, "memory.usage_in_bytes", 0);
    used -=
        MIN(used, kernel_text_number(&stat, "total_inactive_file ") + kernel_text_number(&stat, "total_active_file "));
    take_memory(limits, read_number(folder, "memory.limit_in_bytes", 0), used);
    take_memory(limits, kernel_text_number(&stat, "hierarchical_memory_limit "), used);
}

static void read_cpu_controller(Limits *limits, const char *folder)
{
    uint64_t quota = read_number(folder, "cpu.cfs_quota_us", 0);
    take_quota(limits, quota, quota ? read_number(folder, "cpu.cfs_period_us", 0) : 0);
}

Limits cgroup_read_limits(const char *root)
{
    static void (*const readers[HIERARCHY_COUNT])(Limits *, const char *) = {read_unified, read_memory_controller,
                                                                             read_cpu_controller};
    Limits limits = {0};
    for (Hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++) {
        const Group *group = group_in(hierarchy, root);
        char folder[PATH_MAX], *slash;
        if (!group->folder || (size_t)snprintf(folder, sizeof folder, "%s", group->folder) >= sizeof folder)
            continue;
        for (;; *slash = '\0') {
            readers[hierarchy](&limits, folder);
            if (!(slash = strrchr(folder + group->mount_length, '/')))
                break;
        }
    }
    return limits;
}

bool cgroup_read_unified_file(const char *root, const char *name, KernelText *text)
{
    const Group *group = group_in(HIERARCHY_UNIFIED, root);
    return group->folder && kernel_file_read(group->folder, name, text);
}
