/* vm/types/cast.h - assignment compatibility (ECMA-335 I.8.7). */
#pragma once

#include "vm/types/type.h"

typedef enum { CAST_NO, CAST_YES, CAST_FAILED /* to load something: see `err` */ } CastResult;

/* Whether an object of exactly the type `from` is a `to`, with variance and array covariance. Cached. */
CastResult type_can_cast(Type *from, Type *to, Error *err);

/* The cache alone: 1, 0, or -1 where it does not know. Takes no lock and never collects; compiled code calls it. */
int32_t type_cached_cast(const Type *from, const Type *to);

/* Whether `unbox to` accepts a box of `from`: the same type, or an enum and its underlying type. Both laid out. */
bool type_can_unbox(const Type *from, const Type *to);
