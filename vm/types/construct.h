/* vm/types/construct.h - finds a type by token, signature or name, or makes it of other types.
 *
 * Each function returns a type that is at least TYPE_NAMED, or NULL with `err` set. */
#pragma once

#include "vm/types/type.h"

/* A TypeDef, TypeRef or TypeSpec. `context` may be NULL. */
Type *type_from_token(Module *module, Token token, const GenericContext *context, Error *err);
/* What a TypeDef or TypeRef has been resolved to; NULL, and no error, if it has not been, or is another token. */
Type *type_peek(const Module *module, Token token);
/* Reads one type, and the modifiers before it. Also takes ELEMENT_TYPE_INTERNAL, which a type handle follows, where
 * `module` is NULL or dynamic. */
Type *type_from_signature(Module *module, Reader *blob, const GenericContext *context, Error *err);
/* Follows forwarders. Where the module has no such top-level type, fails with ERR_TYPE_LOAD. */
Type *type_find(Module *module, const char *name_space, const char *name, Error *err);
Type *type_instantiate(Type *definition, const TypeList *args, Error *err);
Type *type_vector_of(Type *element, Error *err); /* T[] */
Type *type_array_of(Type *element, uint32_t rank, Error *err);
Type *type_pointer_to(Type *element);
Type *type_byref_to(Type *element);
/* All unmanaged conventions give one type. Its `function` holds types that are only TYPE_NAMED. */
Type *type_function_pointer(uint8_t convention, Type *result, Type *const *params, uint32_t param_count);
/* A new struct without fields, for a variable that only generated code sees. The caller may then describe it to the
 * calling conventions. It is unloaded with `neighbour`. */
Type *type_new_opaque(const void *neighbour, uint32_t size_bytes, uint32_t alignment);
Type *type_generic_parameter(Module *module, Token generic_param);
/* `type` with `context`'s arguments in place of its generic variables. */
Type *type_substitute(Type *type, const GenericContext *context, Error *err);
Type *type_primitive(ElementType element_type); /* also STRING, OBJECT, TYPEDBYREF and VOID */
const TypeList *type_list(Type *const *items, uint32_t count);
