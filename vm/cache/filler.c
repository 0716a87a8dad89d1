#include "vm/cache/filler.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/cache/record.h"
#include "vm/cache/sharing.h"
#include "vm/cache/snapshot.h"
#include "vm/cache/spawn.h"
#include "vm/cache/trim.h"
#include "vm/image/units.h"

enum { BACKGROUND_NICENESS = 10, STEP_STACK_BYTES = 64 << 20 };

/* ---- Steps ---- */

/* What is to be done for one program. */
typedef struct {
    const char *stem;
    VECTOR(Journal) journals;
    const Journal *journal; /* the one at hand */
    Journal record;
    int scratch; /* the gathered image */
} Job;

typedef SnapshotResult Step(const Job *job);

typedef struct {
    Step *step;
    const Job *job;
} Call;

static void *call_step(void *data)
{
    const Call *call = data;
    _exit(call->step(call->job));
}

/* On a thread of its own, malloc's memory lies far from permanent memory, where snapshot_write can tell a pointer to it
 * from a number. */
static SnapshotResult run_step(Step *step, const Job *job)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STEP_STACK_BYTES);
        if (pthread_create(&thread, &attributes, call_step, &(Call){step, job}) == 0)
            pthread_join(thread, NULL);
        _exit(SNAPSHOT_FAILED);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return SNAPSHOT_FAILED;
    if (WIFEXITED(status))
        return (SnapshotResult)WEXITSTATUS(status);
    return WTERMSIG(status) == SIGABRT || WTERMSIG(status) == SIGSEGV ? SNAPSHOT_IMPOSSIBLE : SNAPSHOT_FAILED;
}

static SnapshotResult add_methods(const Job *job)
{
    return sharing_add_methods(job->journal) ? SNAPSHOT_WRITTEN : SNAPSHOT_FAILED;
}

static SnapshotResult gather_methods(const Job *job)
{
    Text segment = {0};
    bool is_gathered =
        sharing_gather(&job->record, &segment) && !os_write_all(job->scratch, segment.data, segment.length);
    text_free(&segment);
    return is_gathered ? SNAPSHOT_WRITTEN : SNAPSHOT_FAILED;
}

static SnapshotResult write_snapshot(const Job *job)
{
    off_t size_bytes = lseek(job->scratch, 0, SEEK_END);
    void *segment = mmap(NULL, (size_t)size_bytes, PROT_READ, MAP_PRIVATE, job->scratch, 0);
    return segment == MAP_FAILED ? SNAPSHOT_FAILED
                                 : snapshot_write(job->stem, &job->record, (Bytes){segment, (uint32_t)size_bytes});
}

/* ---- One program ---- */

static Bytes bytes_of(const Text *text)
{
    return (Bytes){(const uint8_t *)text->data, (uint32_t)text->length};
}

/* The record stays on disk as it was until there is a snapshot to go with the new one. */
static void update_record(Job *job)
{
    SCOPED_ARENA(arena);
    const char *path = ARENA_JOIN(&arena, job->stem, ".record");
    Journal old;
    bool has_old = journal_open(path, &old);
    Text merged = {0};
    if (!record_merge(has_old ? &old : NULL, job->journals.items, job->journals.count, &merged) ||
        !journal_read(bytes_of(&merged), &job->record))
        return;
    JournalHead head = job->record.head;
    SnapshotResult result = SNAPSHOT_FAILED;
    if (head.flags & JOURNAL_WANTS_SNAPSHOT && !(head.flags & JOURNAL_DECLINED)) {
        job->scratch = os_open_scratch_file("clivm-methods");
        result = run_step(gather_methods, job);
        result = result == SNAPSHOT_WRITTEN ? run_step(write_snapshot, job) : result;
    }
    head.flags |= result == SNAPSHOT_IMPOSSIBLE ? JOURNAL_DECLINED : 0;
    bool is_outdated = !has_old || old.head.program_stamp != head.program_stamp || head.flags & JOURNAL_DECLINED;
    if (result != SNAPSHOT_WRITTEN && is_outdated) {
        journal_save(path, head, job->record.segment);
        unlink(ARENA_JOIN(&arena, job->stem, ".snapshot"));
    }
    text_free(&merged);
}

/* `names` are one program's journals, in order. Each is removed before it is worked on, so that none is tried twice. */
static void fill_for_program(const char *stem, struct dirent *const *names, uint32_t count)
{
    SCOPED_ARENA(arena);
    Job job = {.stem = stem};
    for (uint32_t i = 0; i < count; i++) {
        const char *path = ARENA_JOIN(&arena, units_folder(), names[i]->d_name);
        Journal journal;
        if (journal_open(path, &journal))
            VECTOR_PUSH(&arena, job.journals, journal);
        (void)remove(path);
    }
    for (uint32_t i = 0; i < job.journals.count; i++) {
        job.journal = &job.journals.items[i];
        run_step(add_methods, &job);
    }
    if (job.journals.count)
        update_record(&job);
}

/* ---- The folder ---- */

static int is_journal(const struct dirent *entry)
{
    return fnmatch("*.*.journal", entry->d_name, 0) == 0;
}

static size_t stem_length(const char *journal)
{
    return (size_t)((const char *)memrchr(journal, '.', path_stem_length(journal)) - journal);
}

/* Returns whether there was any journal, and all that were taken are gone. */
static bool fill_once(void)
{
    SCOPED_ARENA(arena);
    struct dirent **names = NULL;
    int count = scandir(units_folder(), &names, is_journal, versionsort);
    bool has_progressed = count > 0 && access(units_folder(), W_OK) == 0;
    for (int first = 0, end; has_progressed && first < count; first = end) {
        const char *name = arena_substring(&arena, names[first]->d_name, stem_length(names[first]->d_name));
        for (end = first + 1; end < count && stem_length(names[end]->d_name) == strlen(name) &&
                              strncmp(names[end]->d_name, name, strlen(name)) == 0;)
            end++;
        pid_t child = fork(); /* which gives back whatever it maps */
        if (child == 0) {
            fill_for_program(ARENA_JOIN(&arena, units_folder(), name), names + first, (uint32_t)(end - first));
            _exit(EXIT_SUCCESS);
        }
        has_progressed = child > 0 && waitpid(child, NULL, 0) == child;
    }
    for (int i = 0; i < count; i++)
        free(names[i]);
    free(names);
    return has_progressed;
}

static bool has_journal(void)
{
    DIR *listing = opendir(units_folder());
    const struct dirent *entry = NULL;
    while (listing && (entry = readdir(listing)) && !is_journal(entry))
        continue;
    if (listing)
        closedir(listing);
    return entry;
}

void filler_run(bool is_background)
{
    enum { MAX_ROUNDS = 1000 }; /* in case a journal cannot be removed */
    SCOPED_ARENA(arena);
    const char *cache = user_cache_folder(&arena);
    units_choose_folder(cache);
    if (!units_folder() || user_cache_check_folder(cache, units_folder()) != 0)
        return;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    (void)signal(SIGCHLD, SIG_DFL);
    if (is_background)
        setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), BACKGROUND_NICENESS));
    int lock = is_background ? FILLER_LOCK_DESCRIPTOR
                             : open(ARENA_JOIN(&arena, units_folder(), FILLER_LOCK_NAME), O_RDONLY | O_CREAT, 0600);
    /* A run that found the lock held has left its journal to this process. */
    for (uint32_t round = 0; round < MAX_ROUNDS && flock(lock, is_background ? LOCK_EX | LOCK_NB : LOCK_EX) == 0;
         round++) {
        bool has_progressed = fill_once();
        cache_trim(cache, options.cache_limit_bytes);
        if (has_progressed && has_journal())
            continue;
        flock(lock, LOCK_UN);
        if (!has_progressed || !has_journal())
            break;
    }
}
