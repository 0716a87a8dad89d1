/* vm/cache/snapshot.c - maps a snapshot, and gives its methods their code as their assemblies wake. */
#include "vm/cache/snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/arch.h"
#include "vm/base/events.h"
#include "vm/base/keep.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/binder/assembly.h"
#include "vm/binder/resolve_events.h"
#include "vm/cache/snapshot_format.h"
#include "vm/image/images.h"
#include "vm/jit/import/import.h"
#include "vm/tier/hooks.h"
#include "vm/tier/publish.h"
#include "vm/tier/tiering.h"
#include "vm/types/field.h"

static const Snapshot *snapshot;
static _Atomic bool is_reviewed;

/* Until the tools can be told. */
static struct {
    const char *path, *reason;
    uint32_t method_count, optimized_count;
    bool has_started;
} report;

bool snapshot_suits_process(void)
{
    return !(options.stress & (STRESS_TIER | STRESS_PITCH)) && !options.disabled_passes &&
           options.optimize_limit == UINT32_MAX && os_reservable_bytes(SNAPSHOT_TOP) == SNAPSHOT_TOP;
}

bool snapshot_is_in_use(void)
{
    return snapshot;
}

uint32_t snapshot_method_count(void)
{
    return snapshot ? snapshot->method_count : 0;
}

/* ---- Giving methods their code ---- */

static void *address_of(uint32_t address)
{
    return (void *)(uintptr_t)address;
}

/* A debugger wants its own code for the methods that have a PDB. gdb must be told of each method, at its first call. */
static bool suits_debugger(const KeptMethod *kept, bool is_optimized)
{
    const Code *optimized = (const Code *)address_of(kept->optimized - CODE_ADDRESS_BIT) - 1;
    return !options_are_describing_to_gdb() && !import_is_debugged(address_of(kept->method)) &&
           !(is_optimized && import_inlines_debugged(optimized));
}

/* Under the lock of publish.h. */
static bool install(const KeptMethod *kept, bool is_optimized)
{
    Method *method = address_of(kept->method);
    const void *present = atomic_load_explicit(&method->code, memory_order_relaxed);
    bool is_waiting = present == arch_compile_stub && !publish_is_suspended(method);
    if (method->cells != address_of(kept->cells) || (options_are_debugging() && !suits_debugger(kept, is_optimized)) ||
        !(is_waiting || (is_optimized && present == address_of(kept->baseline))))
        return false;
    atomic_store_explicit(&method->code, address_of(is_optimized ? kept->optimized : kept->baseline),
                          memory_order_release);
    return is_waiting || is_optimized;
}

static void count_installed(uint32_t method_count, uint32_t optimized_count)
{
    if (report.has_started) {
        RAISE(snapshot_methods_installed, method_count, optimized_count);
    } else {
        report.method_count += method_count;
        report.optimized_count += optimized_count;
    }
}

static void install_group(const KeptGroup *group)
{
    uint32_t count = 0;
    publish_lock();
    for (uint32_t i = 0; i < group->method_count && !(group->is_optimized && is_reviewed); i++)
        count += install(&group->methods[i], group->is_optimized);
    publish_unlock();
    count_installed(group->is_optimized ? 0 : count, group->is_optimized ? count : 0);
}

static void wake_groups(Module *module)
{
    const KeptModule *kept = snapshot->modules, *end = kept + snapshot->module_count;
    while (kept < end && kept->module != module)
        kept++;
    for (uint32_t i = 0; kept < end && i < kept->group_count; i++)
        if (--kept->groups[i]->dormant_count == 0)
            install_group(kept->groups[i]);
}

/* ---- Optimized code ---- */

static int compare_methods(const void *method, const void *item)
{
    uintptr_t a = (uintptr_t)method, b = ((const KeptOptimized *)item)->code.method;
    return (a > b) - (a < b);
}

static const KeptOptimized *find_optimized(const Method *method)
{
    return snapshot && snapshot->optimized_count
               ? bsearch(method, snapshot->optimized, snapshot->optimized_count, sizeof(KeptOptimized), compare_methods)
               : NULL;
}

bool snapshot_could_optimize(const Method *method)
{
    return !snapshot || (keep_has(LOAD_RELAXED(method->cells)) && !find_optimized(method));
}

/* The optimizer too would load what it inlines, unless the program is listening. */
static bool wake_all(const KeptGroup *group)
{
    Error ignored;
    for (uint32_t i = 0; group->dormant_count && i < group->module_count; i++)
        if (resolve_events_want_loads() || !assembly_wake(group->modules[i], &ignored))
            return false;
    return true;
}

bool tier_hook_use_kept_code(Method *method)
{
    const KeptOptimized *kept = find_optimized(method);
    if (!kept || !kept->group || !wake_all(kept->group))
        return false;
    publish_lock();
    bool is_installed = install(&kept->code, true);
    bool is_enough = !is_reviewed && method->code == address_of(kept->code.optimized);
    publish_unlock();
    count_installed(0, is_installed && is_enough);
    return is_enough;
}

void snapshot_review(void)
{
    if (!snapshot || is_reviewed)
        return;
    publish_lock();
    is_reviewed = true;
    for (const KeptOptimized *kept = snapshot->optimized; kept < snapshot->optimized + snapshot->optimized_count;
         kept++) {
        Method *method = address_of(kept->code.method);
        if (!kept->group || method->code != address_of(kept->code.optimized))
            continue;
        STORE_RELAXED(method->counter, tiering_first_count());
        atomic_fetch_and(&method->jit_flags, (uint8_t) ~(JIT_OPTIMIZER_ASKED | JIT_WARM));
        atomic_store_explicit(&method->code, address_of(kept->code.baseline), memory_order_release);
    }
    publish_unlock();
}

/* ---- Mapping ---- */

static bool refuse(const char *reason)
{
    report.reason = reason;
    return false;
}

static bool read_header(int file, SnapshotHeader *header)
{
    if (read(file, header, sizeof *header) != sizeof *header ||
        memcmp(header->magic, SNAPSHOT_MAGIC, sizeof header->magic) != 0)
        return refuse("it is damaged");
    return (memcmp(&header->target, aot_this_target(), sizeof header->target) == 0 &&
            header->landmark == arch_compile_stub) ||
           refuse("another build of clivm made it");
}

static size_t range_bytes(const SnapshotHeader *header)
{
    return SNAPSHOT_TOP - (uintptr_t)header->start;
}

static bool reserve_range(const SnapshotHeader *header)
{
    void *range =
        mmap(header->start, range_bytes(header), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range != header->start && range != MAP_FAILED)
        os_unmap(range, range_bytes(header));
    return range == header->start || refuse("its addresses are taken");
}

static bool map_parts(int file, const SnapshotHeader *header)
{
    for (SnapshotPart part = 0; part < PART_COUNT; part++) {
        int protection = PROT_READ | (part == PART_DATA ? PROT_WRITE : PROT_EXEC);
        if (header->parts[part].size_bytes &&
            mmap(header->parts[part].start, header->parts[part].size_bytes, protection, MAP_PRIVATE | MAP_FIXED, file,
                 (off_t)header->parts[part].file_offset) == MAP_FAILED)
            return refuse("it cannot be mapped");
    }
    return true;
}

static bool refuse_module(const Module *module)
{
    static Arena arena;
    return refuse(ARENA_JOIN(&arena, module->name, " has changed"));
}

static bool map_assemblies(const Snapshot *kept)
{
    for (uint32_t i = 0; i < kept->module_count; i++)
        if (!image_map_again(kept->modules[i].module->image))
            return refuse_module(kept->modules[i].module);
    return true;
}

/* Returns the program's, if each is the one that the host would choose for its name. With `checks_stamps`, they were
 * mapped some time ago. */
static Module *check_assemblies(const Snapshot *kept, const char *program_path, const char *corelib_path,
                                bool checks_stamps)
{
    Module *program = NULL;
    for (uint32_t i = 0; i < kept->module_count; i++) {
        Module *module = kept->modules[i].module;
        bool is_program = string_equals(module->path, program_path);
        bool is_chosen = i == 0 ? string_equals(module->path, corelib_path)
                                : is_program || host_would_open(module->name, module->path);
        if (!is_chosen || (checks_stamps && stamp_of_path(module->path).hash != image_stamp(module->image).hash)) {
            refuse_module(module);
            return NULL;
        }
        program = is_program ? module : program;
    }
    return program;
}

static void adopt(const SnapshotHeader *header, Module *program)
{
    snapshot = header->snapshot;
    keep_adopt(header->start, range_bytes(header));
    fields_restore_roots();
    code_add_span(aot_file_code(snapshot->file));
    code_add_span(snapshot->optimized_code);
    aot_use_snapshot(snapshot->file);
    report.method_count = snapshot->ready_count;
    assembly_wake_initial(corelib);
    assembly_wake_initial(program);
    wake_groups(program);
    static Subscriber subscriber = {.module_loaded = wake_groups};
    events_subscribe(&subscriber);
}

/* A snapshot that is mapped, and not yet in use. */
static struct {
    uint64_t stamp; /* 0 for none */
    SnapshotHeader header;
    uint8_t *variables;
} mapped;

void snapshot_unmap_ahead(void)
{
    if (mapped.stamp)
        os_unmap(mapped.header.start, range_bytes(&mapped.header));
    mapped.stamp = 0;
}

static bool map_file(int file, uint64_t stamp, bool *is_possible)
{
    if (!read_header(file, &mapped.header) || !(*is_possible = reserve_range(&mapped.header)))
        return false;
    mapped.stamp = stamp;
    uint32_t size_bytes = keep_variables().size;
    mapped.variables = checked_realloc(mapped.variables, size_bytes);
    return read(file, mapped.variables, size_bytes) == (ssize_t)size_bytes &&
           (*is_possible = map_parts(file, &mapped.header)) && map_assemblies(mapped.header.snapshot);
}

/* Sets `*was_mapped` if there was nothing to do but check the file. */
static bool map_snapshot(const char *stem, uint64_t sealed_stamp, bool *was_mapped, bool *is_possible)
{
    static Arena arena;
    report.path = ARENA_JOIN(&arena, stem, ".snapshot");
    report.reason = NULL;
    uint32_t size_bytes;
    Stamp stamp;
    int file = sealed_stamp ? user_cache_open(report.path, &size_bytes, &stamp) : -1;
    if (file < 0)
        return refuse(!sealed_stamp || errno == ENOENT ? NULL : user_cache_explain(errno));
    bool is_sealed = stamp.hash == sealed_stamp || refuse("it has changed since it was written");
    *was_mapped = mapped.stamp == stamp.hash;
    if (!*was_mapped)
        snapshot_unmap_ahead();
    bool is_mapped = is_sealed && (*was_mapped || map_file(file, stamp.hash, is_possible));
    close(file);
    return is_mapped;
}

static void touch(Bytes bytes)
{
    for (size_t at = 0; at < bytes.size; at += os_page_size())
        (void)*(const volatile uint8_t *)(bytes.data + at);
}

bool snapshot_map_ahead(const char *stem, uint64_t stamp)
{
    bool was_mapped, is_possible, is_mapped = map_snapshot(stem, stamp, &was_mapped, &is_possible);
    report.reason = NULL;
    if (!is_mapped) {
        snapshot_unmap_ahead();
        return false;
    }
    const SnapshotHeader *header = &mapped.header;
    madvise(header->parts[PART_DATA].start, header->parts[PART_DATA].size_bytes, MADV_POPULATE_WRITE);
    for (SnapshotPart part = 0; part < PART_COUNT; part++)
        touch((Bytes){header->parts[part].start, header->parts[part].size_bytes});
    for (uint32_t i = 0; i < header->snapshot->module_count; i++)
        touch(image_metadata(header->snapshot->modules[i].module->image));
    return true;
}

/* The variables are set last, when nothing can fail any more. */
Module *snapshot_restore(const CachedProgram *cached, const char *program_path, const char *corelib_path,
                         bool *is_possible)
{
    bool was_mapped = false;
    Module *program = map_snapshot(cached->stem, cached->record.snapshot_stamp, &was_mapped, is_possible)
                          ? check_assemblies(mapped.header.snapshot, program_path, corelib_path, was_mapped)
                          : NULL;
    if (!program) {
        snapshot_unmap_ahead();
        return NULL;
    }
    memcpy((uint8_t *)keep_variables().data, mapped.variables, keep_variables().size);
    adopt(&mapped.header, program);
    return program;
}

bool snapshot_start(void)
{
    report.has_started = true;
    if (report.reason)
        RAISE(image_ignored, report.path, report.reason);
    if (snapshot)
        count_installed(report.method_count, report.optimized_count);
    return snapshot && snapshot->optimized_count;
}
