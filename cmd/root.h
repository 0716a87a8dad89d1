/* cmd/root.h - --make-root: a .NET root in which every program runs on clivm.
 *
 *   dotnet                  a script that runs the installation's `dotnet` under --with
 *   host/, shared/          for apphosts and embedding hosts: the installation's files, and clivm's libcoreclr.so
 *   clivm/installation      a link to the installation; it also marks the folder as such a root
 *   clivm/command           a link to the clivm command
 *   clivm/options           what CLIVM_OPTIONS is if it is unset
 *   sdk, packs and the rest links into the installation
 *
 * The script follows an update of .NET by itself. `shared` has the versions that there were, so the VM checks them.
 * Folders end with a slash. */
#pragma once

#include "cmd/arguments.h"
#include "vm/base/arena.h"

/* Writes `command->target`, or brings it up to date. Returns the exit status. */
int32_t root_make(const Command *command);

/* The root that holds the folder of a framework's version; NULL if that is not one of clivm's. */
const char *root_of_framework(Arena *arena, const char *folder);

const char *root_options(Arena *arena, const char *root);

/* Prints a line if the installation has a later version than the root. False if the root's version is gone. */
bool root_check(Arena *arena, const char *root, const char *core_folder);
