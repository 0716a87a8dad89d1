/* vm/debugger/debugger.h - the C# debugger that is built into the VM. docs/internals/debugger.md has the design.
 *
 * It speaks the Debug Adapter Protocol over a socket, to `clivm --debug-adapter`. A launched program inherits that
 * socket, and a running one gets it through the diagnostic port. Until one of those happens or --debug is given, none
 * of this folder's code runs. */
#pragma once

/* For --debug, before any method is compiled. */
void debugger_subscribe(void);

/* For --debug-client: returns once the client has set its breakpoints. Managed mode. */
void debugger_await_client(int socket);
