/* vm/jit/opt/alias.h - which writes can change what a load reads.
 *
 * Memory is divided into a few dozen classes. Fields with different offsets, elements, statics and slots fall in
 * different ones, as do references and the rest; a pointer of unknown origin reaches all of them. Types say no more
 * than that, since the class library reinterprets memory freely. */
#pragma once

#include "vm/jit/opt/graph.h"

typedef uint64_t MemoryClasses;
#define ALL_MEMORY UINT64_MAX

/* None for an invariant load. */
MemoryClasses alias_classes_read(const Ins *load);
/* All, for what orders other accesses: a volatile access, a fence, an unknown call. */
MemoryClasses alias_classes_written(const Ins *ins);
bool alias_may_change(const Ins *writer, const Ins *load);
