/* vm/image/dependencies.h - finds the assemblies that had a say in a method's code, and how each was reached.
 *
 * It starts from the tokens that the importer read, and follows references, forwarders, base classes, interfaces,
 * constraints and the fields that are laid out in place. A reference that this process has never resolved cannot have
 * mattered, and is passed over.
 * Threads: a search belongs to one thread at a time. Nothing is loaded. */
#pragma once

#include "vm/base/address_map.h"
#include "vm/base/table.h"
#include "vm/image/format.h"
#include "vm/jit/import/import.h"

/* As an AotLink. */
typedef struct {
    Module *from; /* NULL for a root */
    Token reference;
    Module *to;
} Dependency;

/* All zeros is ready for use. One serves for many methods, and remembers what they have in common. */
typedef struct {
    /* Of the latest method. CoreLib is left out. */
    VECTOR(Dependency) list;
    bool sees_processor; /* it has to do with vectors or classes of instructions */

    Arena arena;
    Table routes;      /* of TypeRefs */
    AddressMap visits; /* for a type definition, the last `visit` that saw it */
    uint32_t visit;
    bool follows_classes, is_complete;
} DependencySearch;

/* False if something that the code depends on was reached in a way that links cannot express. The list has its module
 * even so, as a root. */
bool dependencies_find(DependencySearch *search, const Method *method, const AotKey *key, const ImportResult *import);
/* Lists the modules that a type is made of, its own among them. */
void dependencies_of_type(DependencySearch *search, const Type *type);
void dependencies_free(DependencySearch *search);
