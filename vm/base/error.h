/* vm/base/error.h - a failure as a value. Each kind names the managed exception that it will become. */
#pragma once

#include "vm/base/base.h"

/* clang-format off */
#define ERROR_KINDS(X) \
    X(BAD_IMAGE,             "System", "BadImageFormatException") \
    X(FILE_NOT_FOUND,        "System.IO", "FileNotFoundException") \
    X(FILE_LOAD,             "System.IO", "FileLoadException") \
    X(TYPE_LOAD,             "System", "TypeLoadException") \
    X(MISSING_METHOD,        "System", "MissingMethodException") \
    X(MISSING_FIELD,         "System", "MissingFieldException") \
    X(METHOD_ACCESS,         "System", "MethodAccessException") \
    X(FIELD_ACCESS,          "System", "FieldAccessException") \
    X(TYPE_ACCESS,           "System", "TypeAccessException") \
    X(INVALID_PROGRAM,       "System", "InvalidProgramException") \
    X(VERIFICATION,          "System.Security", "VerificationException") \
    X(AMBIGUOUS_IMPL,        "System.Runtime", "AmbiguousImplementationException") \
    X(AMBIGUOUS_MATCH,       "System.Reflection", "AmbiguousMatchException") \
    X(ENTRY_POINT_NOT_FOUND, "System", "EntryPointNotFoundException") \
    X(DLL_NOT_FOUND,         "System", "DllNotFoundException") \
    X(MARSHAL_DIRECTIVE,     "System.Runtime.InteropServices", "MarshalDirectiveException") \
    X(PLATFORM,              "System", "PlatformNotSupportedException") \
    X(NOT_SUPPORTED,         "System", "NotSupportedException") \
    X(ARGUMENT,              "System", "ArgumentException") \
    X(ARGUMENT_OUT_OF_RANGE, "System", "ArgumentOutOfRangeException") \
    X(INVALID_OPERATION,     "System", "InvalidOperationException") \
    X(INVALID_CAST,          "System", "InvalidCastException") \
    X(NULL_REFERENCE,        "System", "NullReferenceException") \
    X(INDEX_OUT_OF_RANGE,    "System", "IndexOutOfRangeException") \
    X(OVERFLOW,              "System", "OverflowException") \
    X(DIVIDE_BY_ZERO,        "System", "DivideByZeroException") \
    X(ARITHMETIC,            "System", "ArithmeticException") \
    X(ARRAY_TYPE_MISMATCH,   "System", "ArrayTypeMismatchException") \
    X(OUT_OF_MEMORY,         "System", "OutOfMemoryException")
/* clang-format on */

#define AS_ERROR_KIND(name, name_space, class_name) ERR_##name,
typedef enum {
    ERR_NONE,
    ERR_PENDING,       /* managed code threw: the exception is the thread's pending one */
    ERR_NEEDS_MANAGED, /* only managed code could answer, and this thread may not run any */
    ERROR_KINDS(AS_ERROR_KIND) ERR_KIND_COUNT
} ErrorKind;
#undef AS_ERROR_KIND

/* Need not be initialized: it is read only after a function that took it has reported failure. */
typedef struct Error {
    ErrorKind kind;
    char message[480]; /* empty for the exception's default message */
    char subject[240]; /* the type or file that the exception's TypeName or FileName reports; may be empty */
} Error;

/* Fills `err`, with no subject, and returns false. */
bool error_set(Error *err, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
void error_set_subject(Error *err, const char *subject);

/* Prints "clivm: " and the message on standard error, as one line: control characters become question marks. */
void print_error(const char *format, ...) PRINTF_LIKE(1, 2);
