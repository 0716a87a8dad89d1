/* vm/jit/import/objects.h - allocation, boxes and typed references. */
#pragma once

#include "vm/jit/import/importer.h"

Value objects_new(Importer *im, Type *type);
Value objects_defer_box(Importer *im, Value value, Type *type);
Value objects_box(Importer *im, Value box); /* materializes a deferred box */
Value objects_box_content(Value box);
void objects_import_box(Importer *im);
void objects_unbox(Importer *im, Type *type, bool load);
void objects_typed_reference(Importer *im);
