/* loader/probing.h - what a program's deps.json is read with: package stores, further deps.json files, and the
 * platforms whose assets suit. Results are allocated in the configuration's arena. */
#pragma once

#include "loader/framework.h"
#include "platform.h"
#include "vm/base/libc.h"

#define RUNTIME_ID LIBC_PLATFORM "-" TARGET_DOTNET_NAME

/* Replaces `config->probing_folders` with the stores that exist, in the order of search: DOTNET_SHARED_STORE, the
 * command line's, and the configuration's own. */
void probing_find_stores(RuntimeConfig *config, const char *const *given, uint32_t given_count);

/* The files that `places` stands for. It has colons between deps.json files, and folders that keep such files in
 * shared/FRAMEWORK/VERSION. */
PathList probing_additional_deps(Arena *arena, const char *places, const FrameworkList *frameworks);

/* RuntimeInformation.RuntimeIdentifier. */
const char *probing_runtime_id(void);

/* The runtime identifiers whose assets suit, from the best to the worst; the list ends with NULL. `graph_path` is the
 * deps.json that has the graph of identifiers, which is read only if the configuration asks for it. */
const char *const *probing_runtime_ids(const RuntimeConfig *config, const char *graph_path);
