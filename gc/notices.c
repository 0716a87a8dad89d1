#include "gc/notices.h"

#include "gc/budget.h"
#include "gc/control.h"
#include "gc/host.h"

enum { STATE_NOT_ASKED, STATE_WAITING, STATE_RAISED };

static struct {
    _Atomic uint32_t states[NOTICE_COMPLETE + 1];
    _Atomic uint32_t percent;
    bool approach_told; /* of the collection to come */
} notices;

static void set_state(GcNotice notice, uint32_t state)
{
    notices.states[notice] = state;
    os_futex_wake(&notices.states[notice], INT32_MAX);
}

void gc_ask_for_notices(uint32_t percent)
{
    notices.percent = percent;
    notices.approach_told = false;
    set_state(NOTICE_APPROACH, percent ? STATE_WAITING : STATE_NOT_ASKED);
    set_state(NOTICE_COMPLETE, percent ? STATE_WAITING : STATE_NOT_ASKED);
}

void notices_after_pause(bool began_old, bool ended_old)
{
    if (!notices.percent)
        return;
    if (!notices.approach_told && (began_old || budget_old_left_percent() <= notices.percent)) {
        notices.approach_told = true;
        set_state(NOTICE_APPROACH, STATE_RAISED);
    }
    if (notices.approach_told && ended_old) {
        notices.approach_told = false;
        set_state(NOTICE_COMPLETE, STATE_RAISED);
    }
}

GcNoticeResult gc_wait_for_notice(GcNotice notice, int32_t milliseconds)
{
    if (notices.states[notice] == STATE_NOT_ASKED)
        return NOTICE_NOT_ASKED;
    int64_t deadline = os_now_nanoseconds() + (int64_t)milliseconds * 1000000;
    for (;;) {
        uint32_t state = STATE_RAISED;
        if (atomic_compare_exchange_strong(&notices.states[notice], &state, STATE_WAITING))
            return NOTICE_CAME;
        if (state == STATE_NOT_ASKED)
            return NOTICE_CANCELLED;
        int64_t left = deadline - os_now_nanoseconds();
        if (milliseconds >= 0 && left <= 0)
            return NOTICE_TIMED_OUT;
        host_begin_blocking();
        os_futex_wait(&notices.states[notice], STATE_WAITING, milliseconds < 0 ? -1 : left);
        host_end_blocking();
    }
}
