/* cmd/build_servers.h - keeps the SDK's build servers that run on clivm apart from those that run on CoreCLR.
 *
 * A server outlives its client, and serves whoever asks for it by name. MSBuild's nodes take a salt from the
 * environment. The C# and Razor compilers' servers are named by a hash of Environment.UserName and a folder, and not
 * every client can be told another name, so the functions that compute it are given the salt for the user's name.
 *
 * Threads: these come before the VM starts. */
#pragma once

/* Sets the salt for the processes below this one. It is particular to the user, to the file `runtime`, and to the
 * options that a server would keep. */
void build_servers_name(const char *runtime, const char *vm_options);

/* Makes this process a client of the compiler servers for its salt. It keeps an earlier library_interposer. */
void build_servers_join(void);
