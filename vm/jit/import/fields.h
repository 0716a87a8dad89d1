/* vm/jit/import/fields.h - instance, static and thread-static fields. */
#pragma once

#include "vm/jit/import/importer.h"

void fields_access(Importer *im);
