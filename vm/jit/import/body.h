/* vm/jit/import/body.h - finds a method's IL, and declares its variables. */
#pragma once

#include "vm/jit/import/importer.h"

/* False, with `err` set, where there is none. Leaves `il` empty where the importer expands every call instead. */
bool body_find(Method *method, Body *body, Error *err);
void body_load_variables(Importer *im);
