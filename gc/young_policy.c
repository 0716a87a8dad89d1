#include "gc/young_policy.h"

#include "gc/holes.h"
#include "gc/nursery.h"
#include "gc/record.h"
#include "gc/workers.h"

enum {
    MICROSECOND = 1000, /* in nanoseconds */

    USUAL_BYTES = 1 * MIB, /* fits a processor's second cache */
    SMALLEST_BYTES = REGION_BYTES,
    LARGEST_BYTES = 64 * MIB,
    BYTES_OF_ANY_HEAP = 8 * MIB, /* a larger heap may have an eighth of its size more */

    /* The time that tracing may take: where a larger nursery lets more objects die, and where it does not. */
    LONG_TRACE = 2000 * MICROSECOND,
    SHORT_TRACE = 500 * MICROSECOND,
    BATCH_TRACE = 20000 * MICROSECOND, /* both, in blocking mode */
    SHARED_TRACE = 200 * MICROSECOND,  /* from here on, helpers come in time to be of use */

    /* Time between collections for each unit of it within them. */
    DEAR_BELOW_RATIO = 20,
    CHEAP_ABOVE_RATIO = 200,

    FIRST_PROBE_WAIT = 4, /* in collections */
    LONGEST_PROBE_WAIT = 512,
    AGE_PROBE_WAIT = 32,
    LONGEST_IN_PLACE_RUN = 8,
    UNSHARED_AFTER_STALL = 64,

    CHEAP_SURVIVOR_BYTES = 64 * KIB, /* and a thirty-second of the nursery: these stay young whether it pays or not */
};

static struct {
    size_t size_bytes;
    int64_t learnt_at;
    int64_t fixed_nanoseconds;           /* what a pause costs however small the nursery is; smoothed */
    size_t copied_bytes, promoted_bytes; /* by the last collection that traced a full nursery */
    double last_trace_per_byte;
    int64_t work_nanoseconds; /* of all workers, in the last collection that traced */
    uint32_t unshared_count;  /* collections to come that get no helpers */

    size_t probe_bytes; /* the size of the present nursery, if it is larger on trial */
    uint32_t probe_wait, probe_in;

    size_t population[AGE_MAX + 1]; /* the bytes of each age that the last collection left young */
    bool many_die[AGE_MAX + 1];     /* of each age, when there were last enough to tell */
    uint32_t tenure_age, age_probe_in;
    uint32_t in_place_run, in_place_left;
} policy = {.size_bytes = USUAL_BYTES, .probe_wait = FIRST_PROBE_WAIT, .tenure_age = AGE_MAX};

size_t young_policy_size_bytes(void)
{
    return MAX(policy.size_bytes, policy.probe_bytes);
}

/* A probe's nursery is larger than the last one, and has more of everything. */
static size_t scaled(size_t last)
{
    return (size_t)((double)last * (double)young_policy_size_bytes() / (double)policy.size_bytes);
}

size_t young_policy_expected_promotion(void)
{
    return scaled(policy.promoted_bytes);
}

size_t young_policy_expected_new_memory(void)
{
    size_t copied = scaled(policy.copied_bytes), room = holes_bytes(REGION_OLD);
    if (policy.in_place_left > 0 && room < policy.size_bytes && !policy.probe_bytes)
        return 0;
    return copied - MIN(copied, MIN(young_policy_expected_promotion(), room / 2));
}

/* ---- Plans ---- */

static uint32_t choose_worker_count(void)
{
    if (workers_always_share())
        return workers_for_pause();
    size_t wanted = 1 + scaled((size_t)policy.work_nanoseconds / SHARED_TRACE);
    return wanted == 1 || policy.unshared_count > 0 ? 1 : (uint32_t)MIN(workers_for_pause(), wanted);
}

YoungPlan young_policy_plan_by_age(uint32_t tenure_age)
{
    /* Chunks and regions are not filled to the brim. */
    size_t most_bytes =
        MIN(nursery_small_bytes() + gc_heap.survivor_bytes, nursery_small_region_count() * REGION_BYTES);
    return (YoungPlan){.tenure_age = tenure_age,
                       .large_tenure_age = tenure_age,
                       .survivor_region_count = tenure_age ? most_bytes / (REGION_BYTES / 2) + 1 : 0,
                       .worker_count = choose_worker_count()};
}

static YoungPlan plan_under_stress(void)
{
    static const uint8_t ages[] = {AGE_MAX, 2, AGE_MAX, 1, 0, AGE_MAX, 3};
    YoungPlan plan = young_policy_plan_by_age(ages[gc_totals.pause_count % COUNT_OF(ages)]);
    plan.in_place = gc_totals.pause_count % 23 == 0;
    plan.survivor_region_count = MIN(plan.survivor_region_count, gc_totals.pause_count % 11);
    return plan;
}

YoungPlan young_policy_plan(void)
{
    if (gc_heap.stress)
        return plan_under_stress();
    YoungPlan plan = young_policy_plan_by_age(policy.tenure_age);
    plan.large_tenure_age = AGE_MAX; /* they cost nothing to keep */
    plan.survivor_region_count = MIN(plan.survivor_region_count, young_policy_size_bytes() / 2 / REGION_BYTES + 1);
    /* Copying is worth its time where it fills holes, or finds large objects dead. */
    bool is_mostly_small = gc_heap.young_bytes < nursery_small_bytes() / 8 * 9;
    plan.in_place = policy.in_place_left > 0 && !policy.probe_bytes && is_mostly_small &&
                    holes_bytes(REGION_OLD) < nursery_small_bytes();
    return plan;
}

/* ---- Tenuring ----
 *
 * Keeping an object young for one more collection costs one more copy. Promoting one that soon dies costs several times
 * as much, in marking and in memory. Survivors therefore stay young while many of their age die. */

void young_policy_forget_ages(void)
{
    memset(policy.population, 0, sizeof policy.population);
}

void young_policy_note_ages(const YoungPlan *plan, const YoungOutcome *outcome)
{
    young_policy_forget_ages();
    size_t left = outcome->kept_bytes;
    for (uint32_t age = 0; age < MIN(plan->tenure_age, AGE_MAX); age++)
        left -= policy.population[age + 1] = MIN(outcome->copied_by_age[age], left);
}

static void learn_tenure_age(const YoungOutcome *outcome)
{
    for (uint32_t age = 1; age <= AGE_MAX; age++)
        if (policy.population[age] >= CHEAP_SURVIVOR_BYTES / 4)
            policy.many_die[age] = outcome->copied_by_age[age] < policy.population[age] / 3 * 2;
    uint32_t paying = 0, cheap = 0;
    while (paying < AGE_MAX && policy.many_die[paying + 1])
        paying++;
    /* Nothing is learnt of an age that no object reaches. */
    if (policy.age_probe_in-- == 0) {
        policy.age_probe_in = AGE_PROBE_WAIT;
        paying = MIN(paying + 1, AGE_MAX);
    }
    size_t allowed = CHEAP_SURVIVOR_BYTES + policy.size_bytes / 32;
    while (cheap < AGE_MAX && outcome->copied_by_age[cheap] <= allowed)
        allowed -= outcome->copied_by_age[cheap++];
    policy.tenure_age = MAX(paying, cheap);
}

/* While nearly all survives, more and more collections in a row skip the tracing. */
static void learn_in_place(const YoungOutcome *outcome)
{
    bool all_survive = outcome->copied_by_age[AGE_NEW] > outcome->new_bytes / 16 * 15 && policy.tenure_age == 0;
    size_t longest = MIN(LONGEST_IN_PLACE_RUN, gc_heap.old_bytes / 8 / policy.size_bytes);
    policy.in_place_left = policy.in_place_run = all_survive ? (uint32_t)MIN(policy.in_place_run * 2 + 1, longest) : 0;
}

/* ---- The nursery's size ---- */

static int64_t trace_target(int64_t interactive)
{
    return !gc_is_background() ? BATCH_TRACE : gc_latency() == LATENCY_INTERACTIVE ? interactive : SHORT_TRACE;
}

static size_t largest_bytes(void)
{
    return MIN(BYTES_OF_ANY_HEAP + gc_heap.old_bytes / 8, LARGEST_BYTES);
}

/* Most objects survive, so tracing takes as long for each byte whatever the size. The pauses may as well be short,
 * unless their fixed cost would then count. */
static size_t size_for_survivors(size_t size, int64_t trace, bool is_dear)
{
    if (is_dear && policy.fixed_nanoseconds > trace / 2)
        return size / 4 * 5;
    if (policy.fixed_nanoseconds > trace / 4)
        return size;
    if (trace > trace_target(SHORT_TRACE) || size > USUAL_BYTES)
        return size / 8 * 7;
    return trace < trace_target(SHORT_TRACE) / 4 * 3 ? MIN(size / 8 * 9, USUAL_BYTES) : size;
}

static size_t size_for_garbage(size_t size, int64_t trace, bool is_dear, bool is_cheap)
{
    int64_t target = trace_target(LONG_TRACE);
    if (trace > target && policy.fixed_nanoseconds < trace / 4)
        return size / 4 * 3;
    if (size < USUAL_BYTES || is_dear)
        return trace * 3 / 2 < target || policy.fixed_nanoseconds > trace / 2 ? size / 2 * 3 : size;
    return is_cheap ? MAX(size / 16 * 15, USUAL_BYTES) : size;
}

/* Objects that outlive the nursery may yet die within a larger one. Now and then, one is tried that is as large as a
 * pause can afford; less and less often while that is in vain. */
static void consider_probe(int64_t trace, size_t traced_bytes)
{
    if (policy.probe_in++ < policy.probe_wait)
        return;
    policy.probe_in = 0;
    double affordable = (double)traced_bytes * (double)trace_target(LONG_TRACE) * 3 / 4 / (double)MAX(trace, 1);
    size_t size = (size_t)MIN(affordable, (double)largest_bytes());
    policy.probe_bytes = size >= 2 * policy.size_bytes ? size : 0;
}

static void learn_size(const YoungOutcome *outcome, int64_t interval)
{
    /* The quicker of two collections, since a page fault or an interrupt may have slowed one down. */
    double per_byte = (double)outcome->trace_nanoseconds / (double)outcome->new_bytes;
    int64_t trace = (int64_t)(MIN(per_byte, policy.last_trace_per_byte) * (double)outcome->new_bytes);
    policy.last_trace_per_byte = per_byte;

    int64_t cost = policy.fixed_nanoseconds + trace;
    bool most_survive = outcome->copied_by_age[AGE_NEW] > outcome->new_bytes / 8 * 7;
    bool is_dear = interval<cost * DEAR_BELOW_RATIO, is_cheap = interval> cost * CHEAP_ABOVE_RATIO;
    size_t size = policy.size_bytes;
    if (policy.probe_bytes) {
        policy.probe_wait = most_survive ? MIN(policy.probe_wait * 2, LONGEST_PROBE_WAIT) : FIRST_PROBE_WAIT;
        size = most_survive ? size : policy.probe_bytes;
        policy.probe_bytes = 0;
    } else if (most_survive) {
        size = size_for_survivors(size, trace, is_dear);
        if (is_dear)
            consider_probe(trace, outcome->new_bytes);
    } else {
        size = size_for_garbage(size, trace, is_dear, is_cheap);
    }
    policy.size_bytes = MIN(MAX(size, SMALLEST_BYTES), largest_bytes());
}

/* A helper that is preempted while it holds work makes the whole pause wait. The machine is then busy, and for a while
 * it is quicker to work alone. */
static void learn_sharing(const YoungOutcome *outcome)
{
    policy.copied_bytes = outcome->copied_bytes;
    policy.promoted_bytes = outcome->promoted_bytes;
    policy.work_nanoseconds = outcome->trace_nanoseconds * outcome->worker_count;
    int64_t waited = record_phase_nanoseconds(PHASE_EVACUATE) - outcome->trace_nanoseconds;
    if (outcome->worker_count > 1 && waited > MAX(outcome->trace_nanoseconds, SHORT_TRACE))
        policy.unshared_count = UNSHARED_AFTER_STALL;
    else if (policy.unshared_count > 0)
        policy.unshared_count--;
}

void young_policy_learn(const YoungPlan *plan, const YoungOutcome *outcome)
{
    int64_t now = os_now_nanoseconds(), interval = now - policy.learnt_at;
    policy.learnt_at = now;
    int64_t fixed = record_phase_nanoseconds(PHASE_SAFEPOINT) + record_phase_nanoseconds(PHASE_HOLD) +
                    record_phase_nanoseconds(PHASE_ROOTS);
    policy.fixed_nanoseconds += (fixed - policy.fixed_nanoseconds) / 8;

    if (plan->in_place) {
        policy.in_place_left -= policy.in_place_left > 0;
        policy.probe_in++;
    } else if (outcome->new_bytes >= policy.size_bytes / 2) {
        learn_sharing(outcome);
        learn_tenure_age(outcome);
        learn_size(outcome, interval);
        learn_in_place(outcome);
    } else {
        /* A nursery that large objects have filled, or that was cut short, says little. */
        policy.probe_bytes = policy.in_place_left = 0;
    }
    young_policy_note_ages(plan, outcome);
}
