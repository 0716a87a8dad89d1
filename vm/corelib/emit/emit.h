/* vm/corelib/emit/emit.h - what the imports of AssemblyBuilder, ModuleBuilder and TypeBuilder share.
 *
 * They write ordinary metadata into a growing image, which the type system then reads like any other. A type cannot
 * be named until CreateType has declared it complete.
 * Threads: the class library holds the assembly's lock for most calls, and the image has its own. */
#pragma once

#include "loader/builder.h"
#include "vm/corelib/reflection/reflection.h"

static inline uint32_t emit_blob(Image *image, const uint8_t *data, int32_t size_bytes)
{
    return builder_blob(image, (Bytes){data, (uint32_t)size_bytes});
}

/* The string heap's index for zero-terminated UTF-16, or for NULL. */
uint32_t emit_name(Image *image, const uint16_t *name);

/* Clears and then sets bits in the flags of a TypeDef, Field, MethodDef, Param, Property or Event. */
void emit_change_flags(Image *image, Token row, uint32_t clear, uint32_t set);

void emit_class_layout(Image *image, Token type, uint32_t packing, uint32_t size_bytes);
void emit_field_offset(Image *image, Token field, uint32_t offset);
void emit_pinvoke(Image *image, Token method, uint32_t library_name, uint32_t entry_name, uint32_t flags);

/* Some attributes stand for flags and rows (ECMA-335 II.21.2.1). Returns whether `constructor` belongs to one, which
 * is then applied, or has thrown. */
bool emit_pseudo_attribute(Image *image, Token owner, Token constructor, Bytes value);
