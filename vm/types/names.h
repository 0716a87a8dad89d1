/* vm/types/names.h - the name of a type, as reflection writes it. */
#pragma once

#include "vm/types/type.h"

/* The flags are the class library's TypeNameFormatFlags; NAME_NAMESPACE alone gives Type.ToString(). */
enum { NAME_BASIC = 0, NAME_NAMESPACE = 1, NAME_FULL_INSTANTIATION = 2, NAME_ASSEMBLY = 4 };
void type_format_name(Text *text, const Type *type, uint32_t flags);

/* "Int32 (System.String, Boolean)", without loading a type; "()" for a method that has no metadata. */
void method_format_signature(Text *text, const Method *method);
