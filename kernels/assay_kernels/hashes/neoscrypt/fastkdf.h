// NeoScrypt's FastKDF. Keyed BLAKE2s stirs a salt again and again, and each of its digests says at
// which byte the next one reads. Password and salt are rings, and each lane has its own place.
#pragma once

#include "primitives/blake2s.h"
#include "primitives/inlining.h"

#define RING_WORDS 64
#define FASTKDF_STEPS 32

INLINE u32 ring_index(w32 place, int lane, int word) {
    return (LANE32(place, lane) / 4 + word) % RING_WORDS;
}

// The 32 bits from bit `shift`, which is 0 to 31, of two consecutive words.
INLINE w32 straddle(w32 low, w32 high, w32 shift) {
    return low >> shift | high << 1 << (31 - shift);
}

INLINE w32 whole_word(const w32 ring[RING_WORDS], w32 place, int word) {
    w32 x = splat32(0);
    UNROLL for (int lane = 0; lane < LANES32; lane++)
        LANE32(x, lane) = LANE32(ring[ring_index(place, lane, word)], lane);
    return x;
}

// `place` counts bytes.
INLINE void read_ring(w32 *words, int count, const w32 ring[RING_WORDS], w32 place) {
    w32 low = whole_word(ring, place, 0);
    UNROLL_ON_GPU for (int i = 0; i < count; i++) {
        const w32 high = whole_word(ring, place, i + 1);
        words[i] = straddle(low, high, place % 4 * 8);
        low = high;
    }
}

INLINE void xor_into_ring(w32 ring[RING_WORDS], w32 place, const w32 digest[8]) {
    const w32 shift = place % 4 * 8;
    UNROLL_ON_GPU for (int i = 0; i <= 8; i++) {
        w32 x = i < 8 ? digest[i] << shift : splat32(0);
        if (i > 0) x |= digest[i - 1] >> 1 >> (31 - shift);
        UNROLL for (int lane = 0; lane < LANES32; lane++)
            LANE32(ring[ring_index(place, lane, i)], lane) ^= LANE32(x, lane);
    }
}

INLINE void keyed_blake2s(w32 digest[8], const w32 key[8], const w32 message[16]) {
    blake2s_start(digest);
    digest[0] ^= DIGEST_SIZE << 8;  // the key's size
    blake2s_compress(digest, key, 8, BLAKE2S_BLOCK_SIZE, false);
    blake2s_compress(digest, message, 16, 2 * BLAKE2S_BLOCK_SIZE, true);
}

// The sum of a digest's bytes, modulo 256.
INLINE w32 next_place(const w32 digest[8]) {
    w32 sums = splat32(0);
    UNROLL for (int i = 0; i < 8; i++)
        sums += (digest[i] & 0x00ff00ff) + (digest[i] >> 8 & 0x00ff00ff);
    return (sums + (sums >> 16)) & 0xff;
}

INLINE void repeat_header(w32 ring[RING_WORDS], const w32 header[20]) {
    UNROLL_ON_GPU for (int i = 0; i < RING_WORDS; i++) ring[i] = header[i % 20];
}

// Gives `count` words, and overwrites the salt.
INLINE_ON_GPU void fastkdf(w32 *output, int count, const w32 header[20], w32 salt[RING_WORDS]) {
    w32 password[RING_WORDS], place = splat32(0);
    repeat_header(password, header);
    NO_UNROLL for (int step = 0; step < FASTKDF_STEPS; step++) {
        w32 key[8], message[16], digest[8];
        read_ring(key, 8, salt, place);
        read_ring(message, 16, password, place);
        keyed_blake2s(digest, key, message);
        place = next_place(digest);
        xor_into_ring(salt, place, digest);
    }
    read_ring(output, count, salt, place);
    UNROLL_ON_GPU for (int i = 0; i < count; i++) output[i] ^= password[i];
}
