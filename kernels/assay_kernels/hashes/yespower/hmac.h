// SHA-256, HMAC and PBKDF2 for one message of any length.
#pragma once

#ifdef __SHA__
#include "primitives/sha256_ni.h"
#else
#include "primitives/sha256.h"
#endif

#define SHA256_BLOCK_SIZE 64

typedef struct {
    u32 state[8];
    u8 block[SHA256_BLOCK_SIZE];
    u64 size;
} Sha256;

static void absorb_block(Sha256 *sha) {
#ifdef __SHA__
    Sha256State state = sha256_ni_state(sha->state);
    Sha256Block block = sha256_ni_block(sha->block);
    sha256_ni_compress(&state, &block, 1);
    block = sha256_ni_digest_block(state);
    memcpy(sha->state, &block, sizeof sha->state);
#else
    w32 state[8], w[16];
    for (int i = 0; i < 8; i++) state[i] = splat32(sha->state[i]);
    for (int i = 0; i < 16; i++) w[i] = swap32(splat32(load32(sha->block + 4 * i)));
    sha256_compress(state, w);
    for (int i = 0; i < 8; i++) sha->state[i] = state[i][0];
#endif
}

static void absorb(Sha256 *sha, const void *message, size_t size) {
    for (const u8 *bytes = message; size;) {
        const size_t used = sha->size % SHA256_BLOCK_SIZE, room = SHA256_BLOCK_SIZE - used;
        const size_t taken = size < room ? size : room;
        memcpy(sha->block + used, bytes, taken);
        sha->size += taken;
        bytes += taken;
        size -= taken;
        if (taken == room) absorb_block(sha);
    }
}

static Sha256 sha256_of(const void *message, size_t size) {
    Sha256 sha = {0};
    memcpy(sha.state, SHA256_IV, sizeof sha.state);
    absorb(&sha, message, size);
    return sha;
}

static void finish(u8 digest[DIGEST_SIZE], Sha256 sha) {
    static const u8 PADDING[SHA256_BLOCK_SIZE] = {0x80};
    const u64 bits = __builtin_bswap64(8 * sha.size);
    absorb(&sha, PADDING, SHA256_BLOCK_SIZE - (sha.size + sizeof bits) % SHA256_BLOCK_SIZE);
    absorb(&sha, &bits, sizeof bits);
    for (int i = 0; i < 8; i++) store32(digest + 4 * i, __builtin_bswap32(sha.state[i]));
}

typedef struct {
    Sha256 inner, outer;
} Hmac;

// The key is no longer than a block.
static Sha256 padded_key(const u8 *key, size_t size, u8 pad) {
    u8 block[SHA256_BLOCK_SIZE];
    for (size_t i = 0; i < sizeof block; i++) block[i] = i < size ? key[i] ^ pad : pad;
    return sha256_of(block, sizeof block);
}

static Hmac hmac_of(const void *key, size_t key_size, const void *message, size_t size) {
    Hmac hmac = {padded_key(key, key_size, 0x36), padded_key(key, key_size, 0x5c)};
    absorb(&hmac.inner, message, size);
    return hmac;
}

static void finish_hmac(u8 code[DIGEST_SIZE], Hmac hmac) {
    finish(code, hmac.inner);
    absorb(&hmac.outer, code, DIGEST_SIZE);
    finish(code, hmac.outer);
}

// With one iteration. `salted` is the HMAC of the salt under the password, and `size` is a multiple
// of a digest's.
static void pbkdf2(void *output, size_t size, Hmac salted) {
    for (u32 part = 0; part < size / DIGEST_SIZE; part++) {
        const u32 number = __builtin_bswap32(part + 1);
        Hmac hmac = salted;
        absorb(&hmac.inner, &number, sizeof number);
        finish_hmac((u8 *)output + part * DIGEST_SIZE, hmac);
    }
}
