#include "vm/base/md5.h"

#include <math.h>

enum { STATE_WORDS = 4, BLOCK_WORDS = 16, BLOCK_BYTES = 64, STEPS = 64 };

/* Section 3.4. Every target is little-endian, as the digest's words are. */
static void add_block(uint32_t state[STATE_WORDS], const uint8_t block[BLOCK_BYTES])
{
    static const struct {
        uint8_t first_word, word_step, shifts[4];
    } rounds[] = {{0, 1, {7, 12, 17, 22}}, {1, 5, {5, 9, 14, 20}}, {5, 3, {4, 11, 16, 23}}, {0, 7, {6, 10, 15, 21}}};
    uint32_t words[BLOCK_WORDS], work[STATE_WORDS];
    memcpy(words, block, sizeof words);
    memcpy(work, state, sizeof work);
    for (uint32_t step = 0; step < STEPS; step++) {
        uint32_t b = work[1], c = work[2], d = work[3], round = step / BLOCK_WORDS;
        uint32_t mixes[] = {(b & c) | (~b & d), (b & d) | (c & ~d), b ^ c ^ d, c ^ (b | ~d)};
        uint32_t word = words[(rounds[round].first_word + step * rounds[round].word_step) % BLOCK_WORDS];
        uint32_t sum = work[0] + mixes[round] + word + (uint32_t)(fabs(sin(step + 1)) * 0x1p32);
        uint32_t shift = rounds[round].shifts[step % 4];
        memcpy(work, (uint32_t[]){d, b + (sum << shift | sum >> (32 - shift)), b, c}, sizeof work);
    }
    for (uint32_t i = 0; i < STATE_WORDS; i++)
        state[i] += work[i];
}

void md5(const void *message, size_t size_bytes, uint8_t digest[MD5_BYTES])
{
    uint32_t state[STATE_WORDS] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};
    uint64_t bit_count = (uint64_t)size_bytes * 8;
    size_t padded_bytes = align_up(size_bytes + 1 + sizeof bit_count, BLOCK_BYTES);
    for (size_t start = 0; start < padded_bytes; start += BLOCK_BYTES) {
        uint8_t block[BLOCK_BYTES];
        for (size_t i = 0, at = start; i < sizeof block; i++, at++)
            block[i] = at < size_bytes ? ((const uint8_t *)message)[at] : at == size_bytes ? 0x80 : 0;
        if (start + sizeof block == padded_bytes)
            memcpy(block + sizeof block - sizeof bit_count, &bit_count, sizeof bit_count);
        add_block(state, block);
    }
    memcpy(digest, state, MD5_BYTES);
}
