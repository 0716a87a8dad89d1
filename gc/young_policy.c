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
    BYTES_OF_ANY_HEAP = 8 * MIB, /* a larger heap may have a sixteenth of its size more */

    /* The time that tracing should take: where a larger nursery lets more objects die, and where it does not. */
    LONG_TRACE = 2000 * MICROSECOND,
    SHORT_TRACE = 400 * MICROSECOND,
    BATCH_TRACE = 20000 * MICROSECOND, /* both, in blocking mode */
    SHARED_TRACE = 200 * MICROSECOND,  /* from here on, helpers come in time to be of use */

    /* Promoting objects that would die in a large nursery costs memory, marking and waits for the marker. To avoid
     * that, tracing may take this many times its target. */
    MID_LIFE_TOLERANCE = 4,

    /* Time between collections for each unit of it within them. */
    DEAR_BELOW_RATIO = 20,
    CHEAP_ABOVE_RATIO = 200,

    /* These two are in collections. */
    AGE_PROBE_WAIT = 32,
    UNSHARED_AFTER_STALL = 64,

    CHEAP_SURVIVOR_BYTES = 64 * KIB, /* and a thirty-second of the nursery: these stay young whether it pays or not */
};

/* Where most objects survive the nursery, the policy goes back and forth between sampling and one of the last two. */
typedef enum {
    MODE_MOST_DIE,
    MODE_SAMPLING,  /* a few objects stay young, to show whether they would have died in a larger nursery */
    MODE_PROMOTING, /* they would not, or not in one that a pause can afford */
    MODE_IN_PLACE,  /* the same, and nearly nothing else dies either: there is no need to trace */
} Mode;

static struct {
    size_t size_bytes;
    int64_t learnt_at;
    int64_t fixed_nanoseconds; /* what a pause costs however small the nursery is; smoothed */
    uint32_t unshared_count;   /* collections to come that get no helpers */

    /* Of the last collection that traced a full nursery. */
    size_t copied_bytes, promoted_bytes;
    double trace_per_byte;
    int64_t work_nanoseconds; /* of all workers */

    size_t population[AGE_MAX + 1]; /* the bytes of each age that the last collection left young */
    bool many_die[AGE_MAX + 1];     /* of each age, when there were last enough to tell */
    uint32_t tenure_age, age_probe_in;

    Mode mode;
    size_t mode_bytes;   /* allocated since it began */
    size_t sample_bytes; /* at first; 0 until a sample has been taken */
} policy = {.size_bytes = USUAL_BYTES, .tenure_age = AGE_MAX};

size_t young_policy_size_bytes(void)
{
    return policy.size_bytes;
}

bool young_policy_is_pretenuring(void)
{
    return policy.tenure_age == 0 && policy.size_bytes <= USUAL_BYTES;
}

static void set_mode(Mode mode)
{
    policy.mode = mode;
    policy.mode_bytes = policy.sample_bytes = 0;
}

/* ---- Plans ---- */

/* Copying is worth its time where it fills holes, or finds large objects dead. */
static bool promotes_in_place(void)
{
    return policy.mode == MODE_IN_PLACE && holes_bytes(REGION_OLD) < nursery_small_bytes() &&
           gc_heap.young_bytes < nursery_small_bytes() / 8 * 9;
}

size_t young_policy_expected_promotion(void)
{
    return policy.promoted_bytes;
}

size_t young_policy_expected_new_memory(void)
{
    size_t into_holes = MIN(policy.promoted_bytes, holes_bytes(REGION_OLD) / 2);
    return promotes_in_place() ? 0 : policy.copied_bytes - MIN(policy.copied_bytes, into_holes);
}

static uint32_t choose_worker_count(void)
{
    if (workers_always_share())
        return workers_for_pause();
    int64_t wanted = 1 + policy.work_nanoseconds / SHARED_TRACE;
    return wanted == 1 || policy.unshared_count > 0 ? 1 : (uint32_t)MIN(workers_for_pause(), wanted);
}

YoungPlan young_policy_plan_by_age(uint32_t tenure_age)
{
    /* Twice the survivors' bytes, since chunks and regions are not filled to the brim. */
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
    uint64_t turn = gc_totals.pause_count;
    YoungPlan plan = young_policy_plan_by_age(ages[turn % COUNT_OF(ages)]);
    plan.in_place = turn % 23 == 0;
    plan.survivor_region_count = MIN(plan.survivor_region_count, turn % 11);
    plan.new_sample_bytes = turn % 5 * CARD_BYTES;
    plan.keeps_sample = turn % 13 != 0;
    return plan;
}

YoungPlan young_policy_plan(void)
{
    if (gc_heap.stress)
        return plan_under_stress();
    YoungPlan plan = young_policy_plan_by_age(policy.tenure_age);
    plan.large_tenure_age = AGE_MAX; /* they cost nothing to keep */
    plan.survivor_region_count = MIN(plan.survivor_region_count, policy.size_bytes / 2 / REGION_BYTES + 1);
    plan.in_place = promotes_in_place();
    if (policy.mode == MODE_SAMPLING) {
        plan.keeps_sample = true;
        plan.new_sample_bytes = policy.sample_bytes ? 0 : MIN(policy.size_bytes, USUAL_BYTES) / 32;
        plan.survivor_region_count = MAX(plan.survivor_region_count, 1);
    }
    return plan;
}

/* ---- Tenuring ----
 *
 * Keeping an object young for one more collection costs one more copy. Promoting one that soon dies costs several times
 * as much, in marking and in memory. Survivors therefore stay young while many of their age die. */

void young_policy_forget_ages(void)
{
    memset(policy.population, 0, sizeof policy.population);
    set_mode(MODE_MOST_DIE);
}

static void count_population(const YoungPlan *plan, const YoungOutcome *outcome)
{
    size_t left = outcome->kept_bytes;
    for (uint32_t age = 0; age < AGE_MAX; age++)
        left -= policy.population[age + 1] = age < plan->tenure_age ? MIN(outcome->copied_by_age[age], left) : 0;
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
    if (policy.mode == MODE_MOST_DIE && policy.age_probe_in-- == 0) {
        policy.age_probe_in = AGE_PROBE_WAIT;
        paying = MIN(paying + 1, AGE_MAX);
    }
    size_t allowed = CHEAP_SURVIVOR_BYTES + policy.size_bytes / 32;
    while (cheap < AGE_MAX && outcome->copied_by_age[cheap] <= allowed)
        allowed -= outcome->copied_by_age[cheap++];
    policy.tenure_age = MAX(paying, cheap);
}

/* ---- The nursery's size ---- */

/* What one collection has cost. */
typedef struct {
    int64_t trace; /* in nanoseconds */
    bool is_dear, is_cheap;
} Cost;

static int64_t trace_target(int64_t interactive)
{
    return !gc_is_background() ? BATCH_TRACE : gc_latency() == LATENCY_INTERACTIVE ? interactive : SHORT_TRACE;
}

static size_t largest_bytes(void)
{
    return MIN(BYTES_OF_ANY_HEAP + gc_heap.old_bytes / 16, LARGEST_BYTES);
}

/* The size at which tracing would take `wanted`, but at least half of the present one. */
static size_t shrunk_for(int64_t wanted, int64_t trace)
{
    return (size_t)((double)policy.size_bytes * MAX((double)wanted / (double)trace, 0.5));
}

/* Tracing takes as long for each byte whatever the size. The pauses may as well be short, unless their fixed cost would
 * then count. */
static size_t size_where_most_survive(Cost cost)
{
    size_t size = policy.size_bytes;
    int64_t target = trace_target(SHORT_TRACE);
    if (policy.fixed_nanoseconds > cost.trace / 2)
        return cost.is_dear && policy.fixed_nanoseconds > cost.trace ? size / 4 * 5 : size;
    if (cost.trace > target)
        return shrunk_for(target, cost.trace);
    if (size > USUAL_BYTES)
        return MAX(size / 4 * 3, USUAL_BYTES);
    return cost.trace < target / 4 * 3 ? MIN(size / 8 * 9, USUAL_BYTES) : size;
}

static size_t size_where_most_die(Cost cost)
{
    size_t size = policy.size_bytes;
    int64_t target = trace_target(LONG_TRACE);
    if (cost.trace > MID_LIFE_TOLERANCE * target && policy.fixed_nanoseconds < cost.trace / 2)
        return shrunk_for(target, cost.trace);
    if (size < USUAL_BYTES || cost.is_dear)
        return cost.trace * 3 / 2 < target || policy.fixed_nanoseconds > cost.trace ? size / 2 * 3 : size;
    return cost.is_cheap ? MAX(size / 16 * 15, USUAL_BYTES) : size;
}

/* Large objects use up the nursery's budget too. They are never copied, so they count as if they had died. */
static size_t allocated_bytes(const YoungOutcome *outcome)
{
    return outcome->new_bytes + outcome->new_large_bytes;
}

static Cost measure_cost(const YoungOutcome *outcome, int64_t interval)
{
    /* The quicker of two collections, since a page fault or an interrupt may have slowed one down. */
    double per_byte = (double)outcome->trace_nanoseconds / (double)allocated_bytes(outcome);
    int64_t trace = (int64_t)(MIN(per_byte, policy.trace_per_byte) * (double)policy.size_bytes);
    policy.trace_per_byte = per_byte;
    int64_t whole = policy.fixed_nanoseconds + trace;
    return (Cost){trace, interval<whole * DEAR_BELOW_RATIO, interval> whole * CHEAP_ABOVE_RATIO};
}

/* Once much of the sample has died, its age tells how large the nursery would have to be. The survivors would then come
 * to that age at most, so it also tells what tracing would cost. */
static void learn_from_sample(const YoungOutcome *outcome, Cost cost, bool all_survive)
{
    size_t alive_bytes = outcome->copied_by_age[AGE_SAMPLED];
    if (alive_bytes < policy.sample_bytes / 2) {
        double trace = (double)cost.trace * (double)policy.mode_bytes / (double)policy.size_bytes;
        bool grows = cost.is_dear && trace < MID_LIFE_TOLERANCE * (double)trace_target(LONG_TRACE);
        if (grows) {
            policy.size_bytes = MIN(3 * policy.mode_bytes, largest_bytes());
            policy.many_die[1] = true; /* what survives a nursery of that size dies during the next */
        }
        set_mode(grows ? MODE_MOST_DIE : MODE_PROMOTING);
    } else if (policy.mode_bytes > largest_bytes() / 3 * 2) {
        set_mode(all_survive && policy.tenure_age == 0 ? MODE_IN_PLACE : MODE_PROMOTING);
    }
}

static void learn_size(const YoungPlan *plan, const YoungOutcome *outcome, int64_t interval)
{
    Cost cost = measure_cost(outcome, interval);
    size_t survived =
        outcome->copied_by_age[AGE_NEW] + (plan->new_sample_bytes ? outcome->copied_by_age[AGE_SAMPLED] : 0);
    bool most_survive = survived > allocated_bytes(outcome) / 8 * 7, was_sampling = policy.mode == MODE_SAMPLING;
    size_t size = most_survive ? size_where_most_survive(cost) : size_where_most_die(cost);
    size_t before = policy.size_bytes;
    if (most_survive && was_sampling)
        learn_from_sample(outcome, cost, survived > allocated_bytes(outcome) / 16 * 15);
    else if (!most_survive || policy.mode == MODE_MOST_DIE)
        set_mode(most_survive ? MODE_SAMPLING : MODE_MOST_DIE);
    if (policy.size_bytes == before)
        policy.size_bytes = MIN(MAX(size, SMALLEST_BYTES), largest_bytes());
}

/* A helper that is preempted while it holds work makes the whole pause wait. The machine is then busy, and for a while
 * it is quicker to work alone. */
static void learn_sharing(const YoungOutcome *outcome)
{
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
    /* One long wait is an accident; it takes several in a row to change the estimate much. */
    policy.fixed_nanoseconds +=
        (MIN(fixed, 4 * policy.fixed_nanoseconds + SHARED_TRACE) - policy.fixed_nanoseconds) / 4;
    policy.mode_bytes += allocated_bytes(outcome);
    if (plan->new_sample_bytes)
        policy.sample_bytes = MAX(outcome->copied_by_age[AGE_SAMPLED], 1);

    /* A nursery that was cut short says little. */
    if (!plan->in_place && allocated_bytes(outcome) >= policy.size_bytes / 2) {
        policy.copied_bytes = outcome->copied_bytes;
        policy.promoted_bytes = outcome->promoted_bytes;
        learn_sharing(outcome);
        learn_size(plan, outcome, interval);
        learn_tenure_age(outcome);
    }
    if (policy.mode >= MODE_PROMOTING && policy.mode_bytes > largest_bytes() / 3 * 2)
        set_mode(MODE_SAMPLING);
    count_population(plan, outcome);
}
