/* vm/base/cached.h - evaluates a look-up once, and keeps its result, which must not be zero. */
#pragma once

#include "vm/base/base.h"

/* Threads that race may each evaluate it, and must therefore get the same result. */
#define CACHED(type, lookup)                                                          \
    __extension__({                                                                   \
        static _Atomic(type) cached_;                                                 \
        type value_ = atomic_load_explicit(&cached_, memory_order_acquire);           \
        if (UNLIKELY(!value_))                                                        \
            atomic_store_explicit(&cached_, value_ = (lookup), memory_order_release); \
        value_;                                                                       \
    })
