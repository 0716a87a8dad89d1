/* vm/image/namer.h - spells out this process's types, methods and fields as the entities of an image or a journal.
 *
 * Threads: a namer belongs to one thread at a time. It takes no lock and loads nothing. */
#pragma once

#include "vm/base/address_map.h"
#include "vm/image/builder.h"
#include "vm/types/field.h"

typedef struct Namer {
    AotBuilder builder;
    /* Adds the module's row to the builder. NO_MODULE if nothing of that module is to be named. */
    uint32_t (*add_module)(struct Namer *namer, const Module *module);
    AddressMap numbers; /* 1 + the number of what has been named. What lies in a zone is named anew each time */
} Namer;

void namer_free(Namer *namer);

uint32_t namer_module(Namer *namer, const Module *module);

/* Each gives 0 for what cannot be named. */
uint32_t namer_type(Namer *namer, const Type *type);
uint32_t namer_method(Namer *namer, const Method *method);
uint32_t namer_field(Namer *namer, const Field *field);
