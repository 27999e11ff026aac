// Skein-512, and then SHA-256 of its 64 bytes.
#pragma once

#include "nvidia/words.h"
#include "primitives/inlining.h"
#include "primitives/sha256.h"
#include "primitives/threefish.h"

#define WORD_BITS 32

// A CPU's w64 has half the lanes of a w32, so Skein runs in two parts: even lanes, then odd ones.
#define PARTS (LANES32 / LANES64)

// `widen` makes one part's 64-bit numbers from their halves. `narrow` takes the lower halves back.
#if PARTS == 2
INLINE w64 widen(w32 low, w32 high, int part) {
    return ((w64)low >> 32 * part & 0xffffffff) | (w64)high >> 32 * part << 32;
}

INLINE w32 narrow(const w64 parts[2]) { return (w32)((parts[0] & 0xffffffff) | parts[1] << 32); }
#else
INLINE w64 widen(w32 low, w32 high, int part) { return upsample(high, low); }

INLINE w32 narrow(const w64 parts[1]) {
#if WIDTH == 1
    return parts[0];
#else
    return JOIN(convert_uint, WIDTH)(parts[0]);
#endif
}
#endif

// The chaining value after a header's first 64 bytes, and the other 16.
typedef struct {
    w64 chain[8], tail[2];
} Midstate;

// Chains one block of `words` words, and then zeros.
INLINE void absorb(w64 chain[8], const w64 *block, int words, u64 position, u64 type) {
    w64 key[16], x[8];
    UNROLL for (int i = 0; i < 8; i++) {
        key[i] = chain[i];
        x[i] = i < words ? block[i] : splat64(0);
    }
    threefish(x, key, position, type);
    UNROLL for (int i = 0; i < 8; i++) chain[i] = i < words ? x[i] ^ block[i] : x[i];
}

INLINE_ON_GPU void begin(Midstate *midstate, const w32 header[20], int part) {
    w64 words[10];
    UNROLL for (int i = 0; i < 10; i++) words[i] = widen(header[2 * i], header[2 * i + 1], part);
    UNROLL for (int i = 0; i < 8; i++) midstate->chain[i] = splat64(SKEIN_IV[i]);
    absorb(midstate->chain, words, 8, 64, SKEIN_MESSAGE & ~SKEIN_LAST);
    UNROLL for (int i = 0; i < 2; i++) midstate->tail[i] = words[8 + i];
}

INLINE_ON_GPU void finish(w64 digest[8], const Midstate *midstate, w64 nonce) {
    const w64 tail[2] = {midstate->tail[0], midstate->tail[1] | nonce};
    UNROLL for (int i = 0; i < 8; i++) digest[i] = midstate->chain[i];
    absorb(digest, tail, 2, HEADER_SIZE, SKEIN_MESSAGE & ~SKEIN_FIRST);
    keep_in_step();
    absorb(digest, tail, 0, 8, SKEIN_OUTPUT);
}

// Joins the parts' digests into a block for SHA-256.
INLINE void join(w32 w[16], w64 digests[PARTS][8]) {
    UNROLL for (int i = 0; i < 16; i++) {
        w64 halves[PARTS];
        UNROLL for (int part = 0; part < PARTS; part++)
            halves[part] = digests[part][i / 2] >> i % 2 * 32;
        w[i] = swap32(narrow(halves));
    }
}

INLINE void hash_header(w32 digest[8], const w32 header[20], u32 variant) {
    w64 digests[PARTS][8];
    NO_UNROLL for (int part = 0; part < PARTS; part++) {
        Midstate midstate;
        begin(&midstate, header, part);
        finish(digests[part], &midstate, splat64(0));
    }
    w32 w[16];
    join(w, digests);
    sha256_start(digest);
    sha256_compress(digest, w);
    sha256_pad(w, 0, 64);
    sha256_compress(digest, w);
    UNROLL for (int i = 0; i < 8; i++) digest[i] = swap32(digest[i]);
}

// Every lane has the same header, so one part's midstate serves both.
INLINE void scan_start(Midstate *midstate, const w32 header[20], u32 variant) {
    begin(midstate, header, 0);
}

INLINE w32 scan_top(const Midstate *midstate, w32 nonce, u32 variant) {
    w64 digests[PARTS][8];
    keep_in_step();
    NO_UNROLL for (int part = 0; part < PARTS; part++)
        finish(digests[part], midstate, widen(splat32(0), nonce, part));
    w32 state[8], w[16];
    join(w, digests);
    sha256_start(state);
    keep_in_step();
    sha256_compress_unrolled(state, w);
    sha256_compress_padding(state, 64);
    return swap32(state[7]);
}
