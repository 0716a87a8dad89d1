/* vm/runtime/sync/win32.h - the Win32 error codes that the class library expects in errno from its Kernel32 imports. */
#pragma once

enum {
    WIN32_SUCCESS = 0,
    WIN32_FILE_NOT_FOUND = 2,
    WIN32_PATH_NOT_FOUND = 3,
    WIN32_ACCESS_DENIED = 5,
    WIN32_INVALID_HANDLE = 6,
    WIN32_INVALID_PARAMETER = 87,
    WIN32_OPEN_FAILED = 110,
    WIN32_INVALID_NAME = 123,
    WIN32_ALREADY_EXISTS = 183,
    WIN32_VARIABLE_NOT_FOUND = 203,
    WIN32_NAME_TOO_LONG = 206,
    WIN32_NOT_OWNER = 288,
    WIN32_TOO_MANY_POSTS = 298,
};
