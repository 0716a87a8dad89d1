#include "vm/tier/deoptimize.h"

#include "arch/arch.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/base/zone.h"
#include "vm/jit/import/import.h"
#include "vm/jit/ir/frame_state.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/frame.h"
#include "vm/runtime/hooks.h"
#include "vm/tier/compile.h"
#include "vm/tier/direct_calls.h"
#include "vm/tier/publish.h"
#include "vm/tier/tiering.h"

/* An exit is judged each time that it has been taken EXITS_TO_JUDGE times. If that took long, it costs less than
 * optimizing again would. If it was very quick, the program has changed its ways, and the new profile outweighs the
 * old. */
enum { EXITS_TO_JUDGE = 32, SELDOM_NANOSECONDS = 200000000, OFTEN_NANOSECONDS = 1000000, WEIGHT_IF_OFTEN = 16 };

/* After so many, a method's code has no exits. That also bounds the frames that one call of it can pile up, by leaving
 * the code that took over a loop, and having the loop taken over again. */
enum { MAX_REOPTIMIZATIONS = 16 };

/* A frame state that has been used. It is permanent, and serves all code that has an equal one. */
typedef struct Exit {
    Bytes state;
    StateLayout layout;
    uint32_t taken_count, weight;
    int64_t counted_since;
    bool has_news; /* its resumptions have run since their profiles were gathered */
    struct Exit *next_with_news;
    Resumption resumptions[];
} Exit;

static struct {
    Lock lock;
    Table by_state;
    Exit *with_news;
} exits = {.lock = LOCK_INIT(RANK_EXITS)};

static int32_t stress_countdown;

/* A zone's methods have no exits, because an Exit would keep their addresses for good. */
bool deoptimize_allows_exits(const Method *method, bool is_osr)
{
    method = method_original(method);
    if (is_in_zone(method) || !jit_pass_is_enabled("speculation"))
        return false;
    if (options.stress & STRESS_DEOPT && !is_osr)
        return true;
    return options.tier == TIER_AUTO && method->reoptimizations < MAX_REOPTIMIZATIONS;
}

int32_t *deoptimize_stress_countdown(void)
{
    return options.stress & STRESS_DEOPT ? &stress_countdown : NULL;
}

/* The intervals are irregular, and grow so that a long program ends. */
static void restart_stress_countdown(void)
{
    enum { FIRST_INTERVAL = 16, EXITS_PER_STEP = 8 };
    static _Atomic uint32_t taken_count;
    uint32_t taken = taken_count++;
    STORE_RELAXED(stress_countdown, (int32_t)(hash_mix(0, taken) % (FIRST_INTERVAL + taken / EXITS_PER_STEP)));
}

/* ---- Finding the exit ---- */

static bool has_state(const void *item, const void *key)
{
    Bytes a = ((const Exit *)item)->state, b = *(const Bytes *)key;
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static void init_resumption(Resumption *resumption, Method *method)
{
    Method *descriptor = &resumption->descriptor;
    atomic_init(&descriptor->code, arch_compile_stub);
    atomic_init(&descriptor->signature, import_takeover_signature(method->signature));
    descriptor->kind = METHOD_RESUMPTION;
    descriptor->original = method;
    descriptor->token = method->token;
    descriptor->owner = method->owner;
    descriptor->args = method->args;
    descriptor->attributes = METHOD_ATTR_STATIC;
    descriptor->slot = NO_SLOT;
}

static Exit *new_exit(Bytes bytes)
{
    Arena arena = {0};
    FrameState state = frame_state_decode(&arena, bytes);
    uint32_t count = state.frames.count;
    Exit *exit = permanent_alloc(sizeof(Exit) + count * sizeof(Resumption) + bytes.size);
    exit->state = (Bytes){memcpy(exit->resumptions + count, bytes.data, bytes.size), bytes.size};
    exit->layout = frame_state_lay_out(&state);
    exit->weight = 1;
    for (uint32_t i = 0; i < count; i++) {
        Resumption *resumption = &exit->resumptions[i];
        init_resumption(resumption, state.frames.items[i].method);
        resumption->state = exit->state;
        resumption->frame = i;
        resumption->callee = i + 1 < count ? resumption + 1 : NULL;
        resumption->outermost = state.frames.items[0].method;
    }
    arena_free(&arena);
    return exit;
}

static Exit *find_exit(Bytes state)
{
    uint32_t hash = hash_bytes(state.data, state.size);
    lock_acquire(&exits.lock);
    Exit *exit = table_find(&exits.by_state, hash, has_state, &state);
    if (!exit)
        table_add(&exits.by_state, hash, exit = new_exit(state));
    lock_release(&exits.lock);
    return exit;
}

/* ---- Learning from it ---- */

/* Returns whether the exit is taken often enough to optimize its method again. */
static bool count_exit(Exit *exit)
{
    bool is_due = false;
    lock_acquire(&exits.lock);
    if (!exit->has_news) {
        exit->has_news = true;
        exit->next_with_news = exits.with_news;
        exits.with_news = exit;
    }
    if (exit->taken_count++ == 1) /* the first time includes compiling */
        exit->counted_since = os_now_nanoseconds();
    if (exit->taken_count == EXITS_TO_JUDGE) {
        /* Under stress, a run can be repeated: nothing depends on the clock. */
        int64_t elapsed = options.stress & STRESS_DEOPT  ? SELDOM_NANOSECONDS
                          : options.stress & STRESS_TIER ? 0
                                                         : os_now_nanoseconds() - exit->counted_since;
        exit->taken_count = 0;
        exit->weight = elapsed < OFTEN_NANOSECONDS ? WEIGHT_IF_OFTEN : 1;
        is_due = elapsed < SELDOM_NANOSECONDS;
    }
    lock_release(&exits.lock);
    return is_due;
}

void deoptimize_gather_profiles(Method *method)
{
    if (method->kind == METHOD_RESUMPTION) /* it is still running */
        publish_move_profile(method, WEIGHT_IF_OFTEN);
    lock_acquire(&exits.lock);
    for (Exit *exit; (exit = exits.with_news); exit->has_news = false) {
        exits.with_news = exit->next_with_news;
        for (Resumption *resumption = exit->resumptions; resumption; resumption = resumption->callee)
            publish_move_profile(&resumption->descriptor, exit->weight);
    }
    lock_release(&exits.lock);
}

static void learn_from(Exit *exit, const Code *code)
{
    Method *method = method_original(code->method);
    bool is_due = count_exit(exit);
    if (code->is_osr) {
        if (publish_retire_loop(code) && method->reoptimizations < MAX_REOPTIMIZATIONS)
            method->reoptimizations++;
    } else if (is_due && atomic_load(&method->code) == code_entry(code)) {
        deoptimize_ask_again(method);
    } else if (is_due) { /* a program that does not allocate has no pause in which its calls would catch up */
        direct_calls_follow(method);
    }
}

void deoptimize_ask_again(Method *method)
{
    /* One more than the limit, since the code before that may still have exits. */
    if (method->reoptimizations > MAX_REOPTIMIZATIONS ||
        atomic_fetch_or(&method->jit_flags, JIT_ASKED_AGAIN) & JIT_ASKED_AGAIN)
        return;
    method->reoptimizations++;
    RAISE(reoptimization_asked, method);
    tiering_optimize(method);
}

Method *runtime_hook_deoptimize(uint8_t *buffer)
{
    KEEP_ERRNO;
    Frame frame;
    frame_first(&frame, current_thread->transition);
    Exit *exit = find_exit(frame_state_bytes(code_frame_states(frame.code) + *(uint32_t *)buffer));
    Object **references = (Object **)(buffer + STATE_HEADER_BYTES);
    ROOT_ARRAY(references, exit->layout.reference_count);
    ROOT_BYREF_ARRAY(references + exit->layout.reference_count, exit->layout.byref_count);
    RAISE(method_deoptimized, exit->resumptions->outermost);
    if (options.stress & STRESS_DEOPT)
        restart_stress_countdown();
    learn_from(exit, frame.code);

    /* The buffer stops being a root here, so the call must not go through the compile stub. */
    Method *resumption = &exit->resumptions->descriptor;
    Error err;
    while (atomic_load(&resumption->code) == arch_compile_stub) {
        if (!compile_ensure_code(resumption, &err)) {
            throw_error(&err);
            return NULL;
        }
    }
    return resumption;
}
