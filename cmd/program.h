/* cmd/program.h - opens what the command line names: an assembly, an apphost, a tool's shim or a single-file program.
 */
#pragma once

#include "vm/types/module.h"

typedef struct {
    Module *module;
    const char *path;    /* what Environment.GetCommandLineArgs begins with */
    const char *apphost; /* absolute; NULL if an assembly was named */
} Program;

/* The result is as host_open's. */
int32_t program_open(const char *path, Program *program);

/* Whether the name ends in .dll or .exe. */
bool program_has_assembly_name(const char *path);

bool program_is_apphost(const char *path);
