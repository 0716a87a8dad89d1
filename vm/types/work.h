/* vm/types/work.h - what the type system works out once and then remembers, as the event type_worked reports it. */
#pragma once

#include "vm/base/events.h"

typedef enum {
    WORK_PREPARE,
    WORK_INTERFACES,
    WORK_OBJECT,   /* its RuntimeType */
    WORK_DELEGATE, /* what binding a delegate of the type needs */
    WORK_SLOT,     /* the other is the number of an entry of its virtual table */
    WORK_DISPATCH, /* the other is the declaration */
    WORK_CAST,     /* the other is the type to cast to */
} TypeWork;
