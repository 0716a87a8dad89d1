/* vm/cache/recorder.c - keeps a run's journal, and hands it over when the run ends or falls idle.
 *
 * While the program runs, an event costs one entry in a log of addresses. They get names only if the journal is worth
 * writing. What lies in a zone may be gone by then, and is therefore named at once. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "gc/limits.h"
#include "vm/base/events.h"
#include "vm/base/keep.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/base/zone.h"
#include "vm/binder/assembly.h"
#include "vm/binder/resolve_events.h"
#include "vm/cache/cache.h"
#include "vm/cache/deps.h"
#include "vm/cache/program.h"
#include "vm/cache/snapshot.h"
#include "vm/cache/spawn.h"
#include "vm/cache/usage.h"
#include "vm/cache/warm.h"
#include "vm/image/images.h"
#include "vm/image/units.h"
#include "vm/runtime/thread_record.h"
#include "vm/types/work.h"

/* A journal is written if it has one new method for so many that are cached, so that threads which take another turn
 * in each run do not keep the filler busy for ever. */
enum { CACHED_PER_NEW_METHOD = 512 };
/* The first run of a program that compiles fewer leaves its journal to wait: starting the filler would cost more. */
enum { FEW_METHODS = 16 };
enum { MAX_ENTRIES = 1 << 20, WATCHER_STACK_BYTES = 256 << 10 };

/* Beside the TypeWorks. */
enum { ENTRY_COMPILED = NOTE_METHOD - 1, ENTRY_USED = NOTE_METHOD };

typedef struct {
    uint32_t kind, subject, other; /* as in the event type_worked */
} Entry;

/* What has happened since the last journal. */
typedef struct {
    Namer namer; /* comes first: see add_module */
    Entry *entries;
    uint32_t entry_count, capacity;
    uint32_t compiled_count; /* of methods that no image knows of */
    uint32_t unkept_count;   /* of other methods that a snapshot could serve better */
    const LoadContext *contexts[CONTEXT_LIMIT];
    uint32_t context_count;
} Log;

static struct {
    Lock lock, writing; /* of `log`; of the rest that changes */
    Log log;
    CachedProgram program;
    JournalHead head;
    bool is_found, may_have_snapshot;
    _Atomic bool is_recording;
    _Atomic uint32_t watch_reasons;
    _Atomic uint32_t flags, known_count;
    uint32_t journal_count;
} recorder = {.lock = LOCK_INIT(RANK_JOURNAL_LOG), .writing = LOCK_INIT(RANK_JOURNAL_WRITING)};

/* ---- Naming ---- */

static uint32_t number_context(Log *log, const Module *module)
{
    if (module->context == &default_context)
        return module->is_hosts ? CONTEXT_HOST : CONTEXT_DEFAULT;
    uint32_t i = 0;
    while (i < log->context_count && log->contexts[i] != module->context)
        i++;
    if (i == log->context_count && CONTEXT_DEFAULT + 1 + i < CONTEXT_LIMIT)
        log->contexts[log->context_count++] = module->context;
    return CONTEXT_DEFAULT + 1 + i;
}

/* An assembly that came as bytes is the run's data. */
static uint32_t add_module(Namer *namer, const Module *module)
{
    uint64_t stamp = image_stamp(module->image).hash;
    uint32_t context = stamp ? number_context((Log *)namer, module) : CONTEXT_LIMIT;
    if (context == CONTEXT_LIMIT)
        return NO_MODULE;
    AotModule row = {.context = (uint16_t)context, .fingerprint = {stamp, stamp}};
    memcpy(row.mvid, aot_mvid(module->image), MVID_BYTES);
    return builder_add_module(&namer->builder, row, image_path(module->image));
}

static Namer *start_naming(Log *log)
{
    if (!log->namer.add_module) {
        log->namer.add_module = add_module;
        namer_module(&log->namer, corelib);
    }
    return &log->namer;
}

static void note_work(Namer *namer, Entry entry)
{
    const void *other = (const void *)(uintptr_t)entry.other;
    uint32_t entities[] = {namer_type(namer, (const Type *)(uintptr_t)entry.subject), 0};
    Note note = {entry.kind, 1, 0, entities, &entry.other};
    if (entry.kind == WORK_DISPATCH || entry.kind == WORK_CAST)
        entities[note.entity_count++] = entry.kind == WORK_CAST ? namer_type(namer, other) : namer_method(namer, other);
    else
        note.number_count = entry.kind == WORK_SLOT;
    if (entities[0] && entities[note.entity_count - 1])
        journal_add_note(&namer->builder, note);
}

static void name_entries(Log *log, bool is_full)
{
    Namer *namer = start_naming(log);
    SCOPED_ARENA(arena);
    uint32_t count;
    Module **modules = assembly_list(&arena, &count); /* some only forward types, and no note names them */
    for (uint32_t i = 0; i < count; i++)
        if (!is_in_zone(modules[i]))
            namer_module(namer, modules[i]);
    for (const Entry *entry = log->entries; entry < log->entries + log->entry_count; entry++) {
        Method *method = (Method *)(uintptr_t)entry->subject;
        if (!is_full && entry->kind == ENTRY_COMPILED)
            usage_note_compiled(namer, method);
        else if (is_full && entry->kind >= ENTRY_COMPILED)
            usage_note(namer, method, entry->kind == ENTRY_COMPILED);
        else if (is_full)
            note_work(namer, *entry);
    }
}

/* ---- Writing ---- */

/* Writing past the limit would raise SIGXFSZ. */
static bool may_write(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY &&
           user_cache_make_folder(recorder.program.cache, units_folder()) == 0;
}

static bool is_worth_writing(const Log *log, bool is_full)
{
    bool has_snapshot = snapshot_is_in_use();
    if (recorder.may_have_snapshot && !has_snapshot && !recorder.journal_count)
        return true; /* the program's next run is to know that there was this one */
    if (has_snapshot && recorder.flags & ~recorder.head.flags)
        return true;
    return log->compiled_count + (is_full ? log->unkept_count : 0) >
           (snapshot_method_count() + recorder.known_count) / CACHED_PER_NEW_METHOD;
}

static bool take_log(bool is_full, Log *log)
{
    lock_acquire(&recorder.lock);
    bool is_taken = is_worth_writing(&recorder.log, is_full);
    if (is_taken) {
        *log = recorder.log;
        recorder.log = (Log){0};
    }
    lock_release(&recorder.lock);
    return is_taken;
}

/* A program that has run just once, and briefly, may never run again. It gets no snapshot yet. */
static void write_journal(bool is_running)
{
    SCOPED_ARENA(arena);
    char ending[sizeof ".4294967295.journal"];
    (void)snprintf(ending, sizeof ending, ".%u.journal", recorder.journal_count);
    const char *path = ARENA_JOIN(&arena, recorder.program.stem, ending);
    JournalHead waiting;
    bool is_known = is_running || recorder.journal_count || recorder.program.has_record ||
                    (journal_read_head(path, &waiting) && waiting.program_stamp == recorder.head.program_stamp);
    bool is_full = is_known && recorder.may_have_snapshot;
    Log log;
    if (!take_log(is_full, &log))
        return;
    bool is_urgent = is_known || log.compiled_count >= FEW_METHODS;
    JournalHead head = recorder.head;
    head.flags = (recorder.head.flags |= recorder.flags) | (is_full ? JOURNAL_WANTS_SNAPSHOT : 0) |
                 (snapshot_is_in_use() || recorder.journal_count ? 0 : JOURNAL_FROM_START);
    Text file = {0}, libraries = {0};
    recorder.is_recording = may_write();
    if (recorder.is_recording) {
        name_entries(&log, is_full);
        address_map_free(&log.namer.numbers);
        if (is_full)
            warm_list_libraries(&libraries);
        journal_finish(&log.namer.builder, head, aot_library_image_path(), text_string(&libraries), &file);
        if (os_replace_file(path, file.data, file.length, 0600) == 0 && is_urgent)
            spawn_filler(recorder.program.cache, is_running);
        recorder.journal_count++;
    }
    text_free(&file);
    text_free(&libraries);
    namer_free(&log.namer);
    free(log.entries);
}

static void hand_over(bool is_running)
{
    if (!recorder.is_recording)
        return;
    KEEP_ERRNO;
    lock_acquire(&recorder.writing);
    if (recorder.is_recording)
        write_journal(is_running);
    if (recorder.is_recording && (is_running || recorder.program.has_record) && cached_deps_are_new() && may_write())
        cached_deps_save();
    recorder.is_recording &= is_running;
    lock_release(&recorder.writing);
}

void cache_finish(void)
{
    hand_over(false);
}

/* ---- The watcher, for a program that runs on, and may be killed in the end ---- */

/* The filler would slow a program that is still starting, so the first journal waits a while for it to fall idle. Later
 * ones come ever more rarely. */
static void *watch(UNUSED void *argument)
{
    const int64_t tick = LASTING_PROGRAM_NANOSECONDS, patience = 8 * tick, longest_pause = 256 * tick;
    enum { IDLE_SHARE = 10 };
    (void)pthread_setname_np(pthread_self(), "clivm cache");
    _Atomic uint32_t never = 0;
    for (int64_t age = tick, used = limits_process_nanoseconds();
         recorder.is_recording || age < SNAPSHOT_REVIEW_NANOSECONDS;) {
        int64_t pause = age < patience ? tick : MIN(age, longest_pause), used_before = used;
        while (os_futex_wait(&never, 0, pause))
            continue;
        age += pause;
        used = limits_process_nanoseconds();
        if (age >= SNAPSHOT_REVIEW_NANOSECONDS)
            snapshot_review();
        if (age >= patience || (!recorder.journal_count && used - used_before < tick / IDLE_SHARE))
            hand_over(true);
    }
    return NULL;
}

enum { HAS_WORK = 1, HAS_LASTED = 2 };

/* The watcher starts once there are both reasons for it. */
static void add_watch_reason(uint32_t reason)
{
    if (!(recorder.watch_reasons & reason) &&
        atomic_fetch_or(&recorder.watch_reasons, reason) == ((HAS_WORK | HAS_LASTED) ^ reason))
        thread_spawn(watch, NULL, WATCHER_STACK_BYTES);
}

static void note_lasting(void)
{
    add_watch_reason(HAS_LASTED);
}

/* ---- Events ---- */

static void add_entry(Entry entry, uint32_t compiled_count, uint32_t unkept_count)
{
    Log *log = &recorder.log;
    lock_acquire(&recorder.lock);
    if (log->entry_count == log->capacity && log->capacity < MAX_ENTRIES) {
        uint32_t capacity = MAX(2 * log->capacity, 1024);
        Entry *entries = realloc(log->entries, capacity * sizeof *entries);
        log->capacity = entries ? capacity : log->capacity;
        log->entries = entries ? entries : log->entries;
    }
    if (log->entry_count < log->capacity)
        log->entries[log->entry_count++] = entry;
    log->compiled_count += compiled_count;
    log->unkept_count += unkept_count;
    lock_release(&recorder.lock);
}

/* Whether the filler could open the files of all the method's modules; or with `for_snapshot`, put it in one. */
static bool is_within_reach(const Method *method, bool for_snapshot)
{
    AotKey key;
    bool is_within = aot_method_key(method, &key);
    for (uint32_t i = 0; is_within && i < key.module_count; i++)
        is_within = key.modules[i]->path && (key.modules[i]->is_hosts || !for_snapshot);
    return is_within;
}

static void note_missed(const Method *method, bool is_known)
{
    if (!recorder.is_recording || !is_within_reach(method, false))
        return;
    if (is_in_zone(method)) {
        lock_acquire(&recorder.lock);
        Namer *namer = start_naming(&recorder.log);
        if (namer->builder.words.length < MAX_ENTRIES * sizeof(Entry)) {
            usage_note_compiled(namer, method);
            recorder.log.compiled_count += !is_known;
        }
        lock_release(&recorder.lock);
    } else {
        add_entry((Entry){ENTRY_COMPILED, (uint32_t)(uintptr_t)method, 0}, !is_known, 0);
    }
    add_watch_reason(HAS_WORK);
}

static void note_loaded(const Method *method, bool is_known)
{
    atomic_fetch_add_explicit(&recorder.known_count, 1, memory_order_relaxed);
    if (!recorder.is_recording || !recorder.may_have_snapshot || is_known || is_in_zone(method))
        return;
    bool counts = (snapshot_is_in_use() || recorder.journal_count) && is_within_reach(method, true);
    add_entry((Entry){ENTRY_USED, (uint32_t)(uintptr_t)method, 0}, 0, counts);
    if (counts || recorder.program.has_record)
        add_watch_reason(HAS_WORK);
}

/* Optimizing a method takes about as long as compiling so many. */
enum { METHODS_PER_OPTIMIZED = 8 };

static void note_optimized(const Method *method)
{
    if (recorder.is_recording && recorder.may_have_snapshot && !is_in_zone(method) && snapshot_could_optimize(method) &&
        is_within_reach(method, true))
        add_entry((Entry){ENTRY_USED, (uint32_t)(uintptr_t)method, 0}, 0, METHODS_PER_OPTIMIZED);
}

static void note_type_work(uint32_t work, const struct Type *type, uintptr_t other)
{
    if (recorder.is_recording && !is_in_zone(type) && !is_in_zone((const void *)other))
        add_entry((Entry){work, (uint32_t)(uintptr_t)type, (uint32_t)other}, 0, 0);
}

/* A snapshot would load the same assemblies, but not always at the very same moments. */
static void note_module(Module *module)
{
    if (resolve_events_want_loads())
        recorder.flags |= JOURNAL_DECLINED;
    if (!recorder.is_recording || !is_in_zone(module))
        return;
    lock_acquire(&recorder.lock);
    namer_module(start_naming(&recorder.log), module);
    lock_release(&recorder.lock);
}

static void note_interning(void)
{
    if (!(recorder.flags & JOURNAL_INTERNS))
        recorder.flags |= JOURNAL_INTERNS;
}

/* ---- Starting ---- */

static void find_program(const Image *program, const char *corelib_path)
{
    recorder.program = cached_program_find(program, corelib_path);
    recorder.is_found = true;
    recorder.flags = recorder.head.flags =
        recorder.program.has_record ? recorder.program.record.flags & (JOURNAL_INTERNS | JOURNAL_DECLINED) : 0;
}

static Module *restore_program(const Image *program, const char *corelib_path)
{
    find_program(program, corelib_path);
    recorder.may_have_snapshot = recorder.program.stem && image_stamp(program).hash && snapshot_suits_process() &&
                                 !(recorder.flags & JOURNAL_DECLINED);
    if (!recorder.may_have_snapshot || !recorder.program.has_record) {
        snapshot_unmap_ahead();
        return NULL;
    }
    return snapshot_restore(&recorder.program, image_path(program), corelib_path, &recorder.may_have_snapshot);
}

const char *warm_program_stem(void)
{
    return recorder.may_have_snapshot ? recorder.program.stem : NULL;
}

void cache_allow_snapshot(void)
{
    host_restorer = restore_program;
    host_deps_reader = cached_deps_read;
}

/* The child has no watcher, and another thread may have held a lock. */
static void stop_in_child(void)
{
    recorder.is_recording = false;
}

void cache_start(const Module *program)
{
    if (!recorder.is_found)
        find_program(program ? program->image : NULL, image_path(corelib->image));
    static Subscriber clock = {.program_lasts = note_lasting};
    events_subscribe(&clock);
    if (snapshot_start())
        add_watch_reason(HAS_WORK);
    if (!recorder.program.stem || !corelib->path || !spawn_prepare())
        return;
    recorder.head.program_stamp = program ? image_stamp(program->image).hash : 0;
    recorder.head.started_nanoseconds = stamp_now_nanoseconds();
    recorder.is_recording = true;
    pthread_atfork(NULL, NULL, stop_in_child);
    static Subscriber subscriber = {.image_method_missed = note_missed,
                                    .image_method_loaded = note_loaded,
                                    .method_tiered_up = note_optimized,
                                    .module_loaded = note_module,
                                    .string_interned = note_interning};
    subscriber.type_worked = recorder.may_have_snapshot ? note_type_work : NULL;
    events_subscribe(&subscriber);
}
