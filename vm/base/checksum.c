#include "vm/base/checksum.h"

/* Four independent multiplications overlap, which makes this several times as fast as zlib's checksums. Each step is
 * invertible, so a changed word goes unnoticed only by chance. */
uint64_t checksum_add(uint64_t sum, const void *data, size_t size_bytes)
{
    enum { LANES = 4 };
    uint64_t lanes[LANES] = {sum, size_bytes};
    const uint8_t *next = data, *end = next + size_bytes;
    for (; (size_t)(end - next) >= sizeof lanes; next += sizeof lanes) {
#pragma GCC unroll LANES
        for (uint32_t i = 0; i < LANES; i++) {
            uint64_t word;
            memcpy(&word, next + i * sizeof word, sizeof word);
            word = (lanes[i] + word) * 0x9E3779B97F4A7C15U;
            lanes[i] = word << 29 | word >> 35;
        }
    }
    uint64_t rest[LANES] = {0};
    memcpy(rest, next, (size_t)(end - next));
    for (uint32_t i = 0; i < LANES; i++)
        sum = checksum_mix(sum, checksum_mix(lanes[i], rest[i]));
    return sum;
}
