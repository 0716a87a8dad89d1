/* gc/weak.h - what follows the tracing of strong references, in the order that .NET prescribes. In a pause. */
#pragma once

#include "gc/object.h"

/* How one kind of collection traces. */
typedef struct {
    Survivor *survivor;
    SlotVisitor *keep;   /* makes the slot's object survive, and updates the slot; takes no context */
    void (*drain)(void); /* traces from what has been kept */
    bool young_only;
} Tracer;

/* Keeps the dependents of surviving keys, clears short weak handles, queues and keeps what must be finalized, and then
 * clears the long weak and the dependent handles whose objects are still dead. */
void weak_process(const Tracer *tracer);
