/* cmd/with.h - --with: makes every .NET process below this one run on clivm.
 *
 * It is all done by environment variables. LD_AUDIT, or with musl LD_PRELOAD, makes the dynamic linker load clivm's
 * libcoreclr.so in place of any other (embed/redirect.c). CLIVM_OPTIONS carries the options, and a third names the
 * SDK's build servers (build_servers.h).
 *
 * A function that returns false or NULL has printed the line.
 * Threads: these come before the VM starts. */
#pragma once

#include "cmd/arguments.h"
#include "vm/base/arena.h"
#include "vm/types/module.h"

/* These three lie in one folder, which is called the home here: that of the build, or PREFIX/lib/clivm. */
#define WITH_RUNTIME_FILE "libcoreclr.so"
#define WITH_REDIRECT_FILE "libclivm-redirect.so"
#define WITH_COMMAND_FILE "clivm"

/* The command's home, with its last slash. */
const char *with_find_home(Arena *arena);

/* The options that concern a running VM, as a value for CLIVM_OPTIONS. */
const char *with_options(Arena *arena, const Command *command);

bool with_prepare_environment(const char *home, const Command *command);

/* Replaces this process with the command `argv`. Returns only the status of a failure. */
int32_t with_run(const Command *command, char **argv);

/* Whether it is dotnet.dll or another of the SDK's programs that start the user's code in processes of their own. */
bool with_is_sdk_driver(const Module *program);
