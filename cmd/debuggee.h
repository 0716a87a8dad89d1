/* cmd/debuggee.h - starts the program that --debug-adapter is asked for, or connects to it. */
#pragma once

#include <sys/types.h>

#include "vm/base/error.h"
#include "vm/debugger/protocol.h"

/* The descriptors do not block, and are -1 where there is none. */
typedef struct {
    pid_t pid;
    bool is_child;
    int socket;     /* to its debugger */
    int outputs[2]; /* its standard output and error */
} Debuggee;

/* `settings` are the request's arguments. Both check those that the debugger reads too. */
bool debuggee_launch(Debuggee *debuggee, const json_t *settings, Error *err);
bool debuggee_attach(Debuggee *debuggee, const json_t *settings, Error *err);
