/* gc/control.h - what a program may ask of the collector through System.GC and GCSettings.
 *
 * Threads: managed mode. Generations are numbered as in System.GC: an object is born in 0, is in 1 once it has survived
 *   a collection, and in 2 once it has been promoted. */
#pragma once

#include "gc/gc.h"

enum {
    GC_MAX_GENERATION = 2,
    GC_LARGE_OBJECT_BYTES = 85000, /* and above: seldom moved, and reported in generation 2, as .NET documents */
};

typedef enum {
    GC_COLLECT_IF_DUE = 1,     /* only where the generation has used up most of its budget */
    GC_COLLECT_CONCURRENT = 2, /* start a background cycle, if they are on, and return */
    GC_COLLECT_GIVE_BACK = 4,  /* return every free page to the system */
} GcCollectFlags;

/* gc_collect, with GcCollectFlags. */
void gc_collect_with(uint32_t generation, uint32_t flags);

/* INT32_MAX for a frozen object. */
int32_t gc_generation_of(const Object *object);

/* Native memory that dead objects would free. It brings the next collection of the old generation nearer, and
 * so may collect. */
void gc_add_pressure(int64_t change_bytes);

/* Whether the next full blocking collection compacts the large objects too. */
void gc_compact_large_once(bool wanted);
bool gc_compacts_large_next(void);

/* Numbered as GCLatencyMode. */
typedef enum {
    LATENCY_BATCH,         /* no background cycles, and young pauses may be long */
    LATENCY_INTERACTIVE,   /* the default, unless the heap was started without background cycles */
    LATENCY_LOW,           /* the old generation is collected only when the program asks or memory is short */
    LATENCY_SUSTAINED_LOW, /* it is collected in the background, and blocks only in those two cases */
} GcLatency;

void gc_set_latency(GcLatency latency);
GcLatency gc_latency(void);
bool gc_is_background(void);
bool gc_allows_background(void);
bool gc_is_server(void);
uint32_t gc_worker_count(void);

/* Reads the system's limits again, and takes a new limit of the user's, or 0 for none. False, changing nothing, if
 * the heap is larger already. */
bool gc_refresh_limit(uint64_t heap_limit_bytes);
uint64_t gc_user_limit_bytes(void);

/* A no-GC region: a stretch of the program that has no collection, for as long as it allocates at most `size_bytes`.
 * The results are numbered as in the class library. gc_begin_no_gc_region waits for a background cycle, and collects.
 */
typedef enum { NO_GC_BEGUN, NO_GC_NO_MEMORY, NO_GC_TOO_LARGE, NO_GC_ALREADY } GcNoGcBegin;
typedef enum { NO_GC_ENDED, NO_GC_NOT_BEGUN, NO_GC_INDUCED, NO_GC_EXCEEDED } GcNoGcEnd;

GcNoGcBegin gc_begin_no_gc_region(uint64_t size_bytes, bool may_compact);
GcNoGcEnd gc_end_no_gc_region(void);
bool gc_in_no_gc_region(void);

/* Has `ring` called once: when the region has allocated `size_bytes` in all, or else, with `abandoned`, when it ends.
 * It may be called with the world stopped, so it must not touch the heap. */
typedef enum { ALARM_SET, ALARM_NO_REGION, ALARM_TOO_LATE, ALARM_ALREADY } GcAlarmResult;
typedef void GcAlarm(void *data, bool abandoned);

GcAlarmResult gc_set_no_gc_alarm(uint64_t size_bytes, GcAlarm *ring, void *data);

/* Notification of collections of the old generation. One approaches when at most `percent` of the budget is left; 0
 * cancels. A wait consumes its notification; a negative time is for ever. Results are numbered as GCNotificationStatus.
 */
typedef enum { NOTIFICATION_APPROACH, NOTIFICATION_COMPLETE } GcNotification;
typedef enum {
    NOTIFICATION_CAME = 0,
    NOTIFICATION_CANCELLED = 2,
    NOTIFICATION_TIMED_OUT = 3,
    NOTIFICATION_NOT_ASKED = 4
} GcNotificationResult;

void gc_ask_for_notifications(uint32_t percent);
GcNotificationResult gc_wait_for_notification(GcNotification notification, int32_t milliseconds);
