/* vm/diag/port/process.h - what tools are told about the process. Any thread. */
#pragma once

#include "vm/base/text.h"

void process_add_command_line(Text *text); /* its words, with spaces between them */
const char *process_program_name(void);    /* the entry assembly's, or else the executable's */
const char *process_architecture(void);    /* as .NET's tools name it */

/* The class library's version: major, minor and patch. */
void process_library_version(uint16_t version[3]);
