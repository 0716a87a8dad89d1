#include "gc/notifications.h"

#include "gc/budget.h"
#include "gc/control.h"
#include "gc/hooks.h"

enum { STATE_NOT_ASKED, STATE_WAITING, STATE_RAISED };

static struct {
    _Atomic uint32_t states[NOTIFICATION_COMPLETE + 1];
    _Atomic uint32_t percent;
    bool approach_told; /* of the collection to come */
} notifications;

static void set_state(GcNotification notification, uint32_t state)
{
    notifications.states[notification] = state;
    os_futex_wake(&notifications.states[notification], INT32_MAX);
}

void gc_ask_for_notifications(uint32_t percent)
{
    notifications.percent = percent;
    notifications.approach_told = false;
    set_state(NOTIFICATION_APPROACH, percent ? STATE_WAITING : STATE_NOT_ASKED);
    set_state(NOTIFICATION_COMPLETE, percent ? STATE_WAITING : STATE_NOT_ASKED);
}

void notifications_after_pause(bool began_old, bool ended_old)
{
    if (!notifications.percent)
        return;
    if (!notifications.approach_told && (began_old || budget_old_left_percent() <= notifications.percent)) {
        notifications.approach_told = true;
        set_state(NOTIFICATION_APPROACH, STATE_RAISED);
    }
    if (notifications.approach_told && ended_old) {
        notifications.approach_told = false;
        set_state(NOTIFICATION_COMPLETE, STATE_RAISED);
    }
}

GcNotificationResult gc_wait_for_notification(GcNotification notification, int32_t milliseconds)
{
    if (notifications.states[notification] == STATE_NOT_ASKED)
        return NOTIFICATION_NOT_ASKED;
    int64_t deadline = os_now_nanoseconds() + (int64_t)milliseconds * 1000000;
    for (;;) {
        uint32_t state = STATE_RAISED;
        if (atomic_compare_exchange_strong(&notifications.states[notification], &state, STATE_WAITING))
            return NOTIFICATION_CAME;
        if (state == STATE_NOT_ASKED)
            return NOTIFICATION_CANCELLED;
        int64_t left = deadline - os_now_nanoseconds();
        if (milliseconds >= 0 && left <= 0)
            return NOTIFICATION_TIMED_OUT;
        gc_hook_begin_blocking();
        os_futex_wait(&notifications.states[notification], STATE_WAITING, milliseconds < 0 ? -1 : left);
        gc_hook_end_blocking();
    }
}
