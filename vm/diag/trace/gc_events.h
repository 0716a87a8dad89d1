/* vm/diag/trace/gc_events.h - the runtime's events for collections, pauses and allocation. */
#pragma once

#include "vm/base/text.h"

void gc_events_subscribe(void);

typedef enum { REASON_ALLOCATION = 0, REASON_INDUCED = 1 } CollectionReason;
typedef enum { GC_TYPE_BLOCKING, GC_TYPE_BACKGROUND, GC_TYPE_DURING_BACKGROUND } CollectionType;

void put_gc_start(Text *out, uint32_t number, uint32_t generation, CollectionReason reason, CollectionType type);
void put_gc_end(Text *out, uint32_t number, uint32_t generation);
