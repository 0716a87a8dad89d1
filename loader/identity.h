/* loader/identity.h - assembly names: their display form, their public key tokens and the order of their versions. */
#pragma once

#include "loader/image.h"
#include "vm/base/arena.h"
#include "vm/base/text.h"

/* Name, Version=1.2.3.4, Culture=neutral, PublicKeyToken=null */
void identity_format(Text *text, const AssemblyName *name);

enum { KEY_TOKEN_BYTES = 8 };

/* False if the name has neither a key nor a token. */
bool identity_key_token(const AssemblyName *name, uint8_t token[KEY_TOKEN_BYTES]);

/* Whether `offered` is at least the version that `wanted` asks for. */
bool identity_version_fits(const AssemblyName *wanted, const AssemblyName *offered);

/* Orders two copies of an assembly by its version, and then by the version of the file. */
int32_t identity_compare_builds(const Image *a, const Image *b);

/* Splits a type's full name at its last dot. A name may itself start with a dot. */
TypeName identity_split_type_name(Arena *arena, const char *full_name);
