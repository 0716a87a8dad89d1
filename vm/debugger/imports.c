/* vm/debugger/imports.c - System.Diagnostics.Debugger, through which Debug.WriteLine and Debug.Assert come too. */
#include "vm/debugger/session.h"
#include "vm/debugger/stop.h"
#include "vm/interop/icall.h"

/* A program that waits for this goes on only once the breakpoints are set. */
static int32_t is_attached(void)
{
    return session.is_configured;
}

static void break_here(void)
{
    KEEP_ERRNO;
    if (is_attached() && !eval_is_running_code())
        stop_here(&(StopCause){.reason = "pause", .description = "Paused on Debugger.Break", .is_at_caller = true});
}

static void log_message(UNUSED int32_t level, UNUSED const uint16_t *category, const uint16_t *message)
{
    KEEP_ERRNO;
    if (!is_attached() || !message)
        return;
    Text text = {0};
    text_add_utf16(&text, message, utf16_length(message));
    thread_enter_native();
    session_send(dap_output("console", text_string(&text)));
    thread_enter_managed();
    text_free(&text);
}

/* It warns that an evaluation may wait for another thread, which the time limit covers. */
static void ignore_notification(void)
{
}

/* clang-format off */
ICALLS(debugger,
    {"DebugDebugger_Break", break_here, "void ()", 0},
    {"DebugDebugger_CustomNotification", ignore_notification, "void (ObjectHandleOnStack)", ICALL_LEAF},
    {"DebugDebugger_IsLoggingHelper", is_attached, "int ()", ICALL_LEAF},
    {"DebugDebugger_IsManagedDebuggerAttached", is_attached, "int ()", ICALL_LEAF},
    {"DebugDebugger_Launch", is_attached, "int ()", ICALL_LEAF},
    {"DebugDebugger_Log", log_message, "void (int, ushort*, ushort*)", 0});
/* clang-format on */
