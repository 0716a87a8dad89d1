/* vm/base/checksum.h - a quick 64-bit hash of many bytes. It tells blocks apart by chance alone: it resists no forger.
 */
#pragma once

#include "vm/base/base.h"

static inline uint64_t checksum_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93U;
    return hash ^ hash >> 29;
}

/* `sum` is that of the bytes before these, or 0. */
uint64_t checksum_add(uint64_t sum, const void *data, size_t size_bytes);

/* NULL adds nothing. */
static inline uint64_t checksum_add_string(uint64_t sum, const char *text)
{
    return text ? checksum_add(sum, text, strlen(text)) : sum;
}
