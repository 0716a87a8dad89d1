/* vm/corelib/gc/finalization.c - the imports of System.GC that concern finalizers and a thread's roots. */
#include "vm/corelib/gc/finalizer.h"
#include "vm/corelib/qcall.h"
#include "vm/types/known.h"

static Method *next_finalizable(ObjectOnStack result)
{
    *result.slot = gc_next_finalizable();
    if (!*result.slot)
        return NULL;
    return helper_virtual_function(*result.slot, CORELIB_METHOD("System", "Object", "Finalize", 0));
}

static void register_again(ObjectOnStack object)
{
    if (!gc_register_finalizer(*object.slot))
        throw_out_of_memory();
}

static void register_frame(FrameRegistration *frame)
{
    frame->previous = current_thread->registrations;
    current_thread->registrations = frame;
}

/* A finally block calls this, also where the registration was never reached. */
static void unregister_frame(FrameRegistration *frame)
{
    FrameRegistration **link = &current_thread->registrations;
    while (*link && *link != frame)
        link = &(*link)->previous;
    if (*link)
        *link = frame->previous;
}

/* clang-format off */
ICALLS(finalization,
    {"GC::SuppressFinalizeInternal", gc_suppress_finalizer, "void (object)", ICALL_LEAF},
    {"GCFrameRegistration::RegisterForGCReporting", register_frame, "void (GCFrameRegistration*)", ICALL_LEAF},
    {"GCFrameRegistration::UnregisterForGCReporting", unregister_frame, "void (GCFrameRegistration*)", ICALL_LEAF},
    {"GCInterface_GetNextFinalizableObject", next_finalizable, "void* (ObjectHandleOnStack)", 0},
    {"GCInterface_ReRegisterForFinalize", register_again, "void (ObjectHandleOnStack)", 0},
    {"GCInterface_WaitForPendingFinalizers", finalizer_wait, "void ()", 0});
/* clang-format on */
