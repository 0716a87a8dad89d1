/* vm/diag/profile_alloc.c - counts every object by type, and samples their stacks and their lives.
 *
 * Samples fall at random distances in the stream of allocated bytes, so that no rhythm of the program's can hide from
 * them. Each is watched through a weak handle; those that outlive a collection give an estimate of what is live. */
#include <stdlib.h>

#include "gc/control.h"
#include "gc/stats.h"
#include "gc/walk.h"
#include "vm/base/arena.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/diag/profile.h"
#include "vm/runtime/stack.h"

enum { MEAN_SAMPLE_DISTANCE_BYTES = 16 << 10 };

typedef struct {
    const Type *type;
    uint64_t bytes, objects, peak_live_bytes;
} TypeTally;

typedef struct {
    Handle object;
    TypeTally *tally;
    uint64_t weight_bytes;
} Watched;

static struct {
    Lock lock;
    bool stopped;
    Arena arena;
    CallTree tree;
    Table by_type;
    VECTOR(TypeTally *) tallies;
    VECTOR(Watched) watched;
    int64_t bytes_to_next_sample;
    unsigned random_state;
    uint64_t pauses_seen, peak_live_bytes;
} profile = {.lock = LOCK_INIT(RANK_ALLOCATION_PROFILE)};

static bool is_tally_of(const void *item, const void *type)
{
    return ((const TypeTally *)item)->type == type;
}

static TypeTally *tally_of(const Type *type)
{
    uint32_t hash = hash_mix(0, (uintptr_t)type);
    TypeTally *tally = table_find(&profile.by_type, hash, is_tally_of, type);
    if (!tally) {
        tally = ARENA_NEW(&profile.arena, TypeTally);
        tally->type = type;
        table_add(&profile.by_type, hash, tally);
        VECTOR_PUSH(&profile.arena, profile.tallies, tally);
    }
    return tally;
}

/* After a collection, and before any newer object is watched. */
static void note_survivors(void)
{
    uint64_t live_bytes = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile.watched.count; i++) {
        Watched watched = profile.watched.items[i];
        if (*watched.object) {
            live_bytes += watched.weight_bytes;
            profile.watched.items[kept++] = watched;
        } else {
            gc_handle_free(watched.object);
        }
    }
    profile.watched.count = kept;
    if (live_bytes <= profile.peak_live_bytes)
        return;
    profile.peak_live_bytes = live_bytes;
    for (uint32_t i = 0; i < profile.tallies.count; i++)
        profile.tallies.items[i]->peak_live_bytes = 0;
    for (uint32_t i = 0; i < kept; i++)
        profile.watched.items[i].tally->peak_live_bytes += profile.watched.items[i].weight_bytes;
}

static bool add_activation(const Activation *activation, void *sample)
{
    return sample_add(sample, FRAME_METHOD, activation->method);
}

static void take_sample(const Object *object, TypeTally *tally)
{
    uint64_t weight_bytes = 0;
    for (; profile.bytes_to_next_sample <= 0; weight_bytes += MEAN_SAMPLE_DISTANCE_BYTES)
        profile.bytes_to_next_sample += 1 + rand_r(&profile.random_state) % (2 * MEAN_SAMPLE_DISTANCE_BYTES);
    Sample sample;
    sample.count = 0;
    sample_add(&sample, FRAME_TYPE, tally->type);
    stack_walk(current_thread, add_activation, &sample);
    call_tree_add(&profile.tree, &sample, weight_bytes);
    Handle handle = gc_handle_new(HANDLE_WEAK, (Object *)object);
    if (handle)
        VECTOR_PUSH(&profile.arena, profile.watched, (Watched){handle, tally, weight_bytes});
}

static void note_allocation(const Object *object)
{
    lock_acquire(&profile.lock);
    if (!profile.stopped) {
        if (profile.pauses_seen != gc_stats()->pause_count) {
            profile.pauses_seen = gc_stats()->pause_count;
            note_survivors();
        }
        TypeTally *tally = tally_of(object_type(object));
        tally->objects++;
        tally->bytes += gc_size_of(object);
        profile.bytes_to_next_sample -= (int64_t)gc_size_of(object);
        if (profile.bytes_to_next_sample <= 0)
            take_sample(object, tally);
    }
    lock_release(&profile.lock);
}

void alloc_profile_start(void)
{
    static Subscriber subscriber = {.object_allocated = note_allocation};
    profile.tree = call_tree_new();
    events_subscribe(&subscriber);
}

static ProfileTable tabulate_types(void)
{
    ProfileTable table = {
        .subject = "type",
        .column_count = 3,
        .columns = {{"allocated", MEASURE_BYTES}, {"objects", MEASURE_COUNT}, {"live at peak", MEASURE_BYTES}},
        .rows = ARENA_ARRAY(&profile.arena, ProfileRow, profile.tallies.count),
        .row_count = profile.tallies.count,
    };
    for (uint32_t i = 0; i < table.row_count; i++) {
        const TypeTally *tally = profile.tallies.items[i];
        const char *name = profile_frame_name((ProfileFrame){FRAME_TYPE, tally->type});
        table.rows[i] = (ProfileRow){name, {tally->bytes, tally->objects, tally->peak_live_bytes}};
    }
    return table;
}

/* The peak may be at the end, so that gets a collection of its own, unless the process has crashed. */
Profile alloc_profile_stop(void)
{
    if (thread_is_managed())
        gc_collect(&current_thread->mutator, GC_MAX_GENERATION);
    lock_acquire(&profile.lock);
    profile.stopped = true;
    note_survivors();
    lock_release(&profile.lock);
    return (Profile){"Allocated memory", MEASURE_BYTES, call_tree_by_name(&profile.tree), tabulate_types()};
}
