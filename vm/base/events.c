#include "vm/base/events.h"

struct Events events;
__thread const char *current_activity;

void events_subscribe(Subscriber *subscriber)
{
    if (atomic_exchange(&subscriber->is_subscribed, true))
        return;
    subscriber->next = events.newest;
    while (!atomic_compare_exchange_weak(&events.newest, &subscriber->next, subscriber))
        continue;
#define NOTE_WANTED(name, ...) \
    if (subscriber->name)      \
        events.wanted.name = true;
    EVENTS(NOTE_WANTED)
#undef NOTE_WANTED
}
