/* cmd/relaunch.h - lets a program start Environment.ProcessPath again, and keeps the new process on clivm.
 *
 * A program takes its ProcessPath either for `dotnet`, and passes an assembly, or for its own apphost, and passes only
 * arguments. Process.Start ends in one function of the class library's shim, which is wrapped to supply what is
 * missing:
 *
 *   Run as    ProcessPath  Starting that
 *   app.dll   clivm        If the arguments name no assembly, app.dll is put before them
 *   apphost   the apphost  Starts `clivm APPHOST`, since the apphost itself would load CoreCLR
 *   packed    that file    If the arguments begin by naming the program's assembly, that is left out
 *
 * Threads: one of these comes before the VM starts. */
#pragma once

#include "cmd/program.h"

void relaunch_prepare(const Program *program);
void relaunch_prepare_packed(const Program *program);
