/* vm/corelib/interop/structured_exception.c - an exception in flight, as Windows would describe it.
 *
 * Programs use these two functions to tell whether a Dispose runs because of an exception. */
#include "vm/corelib/qcall.h"

#define MANAGED_EXCEPTION_CODE 0xE0434352u

/* Windows' EXCEPTION_RECORD and EXCEPTION_POINTERS. */
static const struct ExceptionRecord {
    uint32_t code, flags;
    const void *cause, *address;
    uint32_t parameter_count;
    uintptr_t parameters[15];
} record = {.code = MANAGED_EXCEPTION_CODE};

static const struct {
    const struct ExceptionRecord *record;
    const void *registers;
} pointers = {&record, NULL};

static uint32_t exception_code(void)
{
    return exception_is_in_flight() ? record.code : 0;
}

static const void *exception_pointers(void)
{
    return exception_is_in_flight() ? &pointers : NULL;
}

/* clang-format off */
ICALLS(structured_exception,
    {"Marshal::GetExceptionCode", exception_code, "int ()", 0},
    {"Marshal::GetExceptionPointers", exception_pointers, "nint ()", 0});
/* clang-format on */
