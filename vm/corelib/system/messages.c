/* vm/corelib/system/messages.c - the texts of exceptions that the class library leaves to the VM. */
#include "vm/corelib/qcall.h"

/* Exception.ExceptionMessageKind. */
enum { MESSAGE_THREAD_ABORT = 1, MESSAGE_THREAD_INTERRUPTED = 2 };

static void get_message(int32_t kind, StringOnStack result)
{
    const char *text = kind == MESSAGE_THREAD_ABORT ? "Thread was being aborted."
                       : kind == MESSAGE_THREAD_INTERRUPTED
                           ? "Thread was interrupted from a waiting state."
                           : "Insufficient memory to continue the execution of the program.";
    *result.slot = string_from_utf8(text);
}

/* The VM gives its own TypeLoadExceptions their whole message, so this serves only those that were deserialized. */
static void get_type_load_format(UNUSED int32_t resource_id, StringOnStack result)
{
    *result.slot = string_from_utf8("Could not load type '{0}' from assembly '{1}'.");
}

/* clang-format off */
ICALLS(messages,
    {"Exception::IsImmutableAgileException", exception_is_shared, "bool (Exception)", ICALL_LEAF},
    {"ExceptionNative_GetMessageFromNativeResources", get_message,
     "void (ExceptionMessageKind, StringHandleOnStack)", 0},
    {"GetTypeLoadExceptionMessage", get_type_load_format, "void (int, StringHandleOnStack)", 0});
/* clang-format on */
