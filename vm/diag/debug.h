/* vm/diag/debug.h - --debug: describes each compiled method to gdb, through its JIT interface.
 *
 * Every method gets a symbol and unwind rules. One whose assembly has a PDB also gets lines and variables, and stays
 * baseline code, in which each variable has one place in the frame.
 * Threads: any that compiles. Runs no managed code. */
#pragma once

#include "vm/code/code.h"
#include "vm/jit/import/import.h"

void debug_subscribe(void);

/* ---- Between the debugger's files ---- */

static inline uintptr_t debug_code_start(const Code *code)
{
    return (uintptr_t)code_entry(code) - CODE_ADDRESS_BIT;
}

/* The sections of an object file. */
typedef struct {
    Text info, abbrev, line, ranges, frame;
} DebugSections;

typedef struct {
    const Code *code;
    const char *name;
} DebugSymbol;

/* Adds the symbols and their unwind rules to the sections, which it frees. */
Text debug_make_object_file(const DebugSymbol *symbols, uint32_t count, DebugSections *sections);

/* Fills `info`, `abbrev`, `line` and `ranges`. Returns the address of the first statement, or 0 if there is none. */
uintptr_t debug_describe_source(DebugSections *sections, const char *name, const Code *code,
                                const ImportResult *import);

/* The kinds of entry in `info`; debug_types.c lists their attributes. */
typedef enum {
    ENTRY_END, /* of a list of children */
    ENTRY_UNIT,
    ENTRY_METHOD,
    ENTRY_SCOPE,
    ENTRY_ARGUMENT,
    ENTRY_LOCAL,
    ENTRY_NUMBER,
    ENTRY_ENUM,
    ENTRY_ENUMERATOR,
    ENTRY_POINTER,
    ENTRY_STRUCT,
    ENTRY_MEMBER,
    ENTRY_ELEMENTS,
    ENTRY_BOUND,
    ENTRY_KIND_COUNT,
} DebugEntry;

void debug_write_abbreviations(Text *abbrev);

/* Types are referred to first, and written at the end of the unit. All zeros but `info` is the empty set. */
typedef struct {
    Text *info;
    Arena arena;
    VECTOR(struct DebugType) types;
    VECTOR(struct DebugTypeUse) uses;
} DebugTypes;

/* Appends a reference to the entry for a variable of `type`. */
void debug_refer_to_type(DebugTypes *types, Type *type);
/* Appends the entries, fills in the references, and frees the set. */
void debug_write_types(DebugTypes *set);
