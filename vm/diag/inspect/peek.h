/* vm/diag/inspect/peek.h - reads objects' fields with the world stopped, where no type may be loaded. */
#pragma once

#include "vm/runtime/frame.h"
#include "vm/runtime/object.h"
#include "vm/types/field.h"

/* Instance fields of a type that is laid out, or of its base classes; NULL if there is none. Only their names and
 * offsets are valid. */
const Field *peek_field(const Type *type, const char *name);
const Field *peek_field_at(const Type *type, uint32_t offset); /* the one in which that byte lies */

/* 0 or NULL where the object has no such field. */
Object *peek_reference(const Object *object, const char *field);
int32_t peek_int32(const Object *object, const char *field);

/* The class of that name among a type and its bases, or NULL. */
const Type *peek_base(const Type *type, const char *name_space, const char *name);

/* Whether the VM has made the type for a runtime-async method. It has its base's name, and fields that have none. */
bool is_methods_continuation(const Type *type);

/* The objects that a frame's variables refer to or point into. During a walk of the heap. */
void peek_frame(const Frame *frame, void (*visit)(void *context, Object *object), void *context);

/* As in the source: a property's name for its backing field. */
void add_field_name(Text *text, const Field *field);
