// ROMix on the CPU. Include it after the hash.
//
// Each lane has its own rows, whole in the table, so that a lookup touches few cache lines.
#pragma once

#include "common/cpu.h"
#include "romix/mixing.h"

typedef u32 Quad __attribute__((vector_size(16)));
typedef Quad Row[ROW_QUADS] __attribute__((aligned(64)));
typedef Row Table[TABLE_ROWS][LANES32];

#define QUADS (LANES32 / 4)
typedef union {
    w32 word;
    Quad quads[QUADS];
} Parts;

// `zip` interleaves the lower or upper halves of each 128 bits of two words. `join` makes a word of
// the quads at `at` in every fourth row.
#if VECTOR_BYTES == 64
INLINE w32 zip(w32 a, w32 b, bool upper) {
    const __m512i x = (__m512i)a, y = (__m512i)b;
    return (w32)(upper ? _mm512_unpackhi_epi32(x, y) : _mm512_unpacklo_epi32(x, y));
}
INLINE w32 join(const Quad *rows[], int at) {
    const __m256i low = _mm256_set_m128i((__m128i)rows[4][at], (__m128i)rows[0][at]);
    const __m256i high = _mm256_set_m128i((__m128i)rows[12][at], (__m128i)rows[8][at]);
    return (w32)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}
#elif VECTOR_BYTES == 32
INLINE w32 zip(w32 a, w32 b, bool upper) {
    const __m256i x = (__m256i)a, y = (__m256i)b;
    return (w32)(upper ? _mm256_unpackhi_epi32(x, y) : _mm256_unpacklo_epi32(x, y));
}
INLINE w32 join(const Quad *rows[], int at) {
    return (w32)_mm256_set_m128i((__m128i)rows[4][at], (__m128i)rows[0][at]);
}
#else
INLINE w32 zip(w32 a, w32 b, bool upper) {
    return upper ? (w32){a[2], b[2], a[3], b[3]} : (w32){a[0], b[0], a[1], b[1]};
}
INLINE w32 join(const Quad *rows[], int at) { return rows[0][at]; }
#endif

// Transposes each 4 x 4 square of lanes.
INLINE void transpose(w32 out[4], const w32 in[4]) {
    w32 mixed[4];
    UNROLL for (int i = 0; i < 4; i++) mixed[i] = zip(in[i / 2], in[i / 2 + 2], i % 2);
    UNROLL for (int i = 0; i < 4; i++) out[i] = zip(mixed[i / 2], mixed[i / 2 + 2], i % 2);
}

INLINE void write_rows(Row rows[LANES32], const w32 row[ROW_WORDS]) {
    UNROLL for (int at = 0; at < ROW_QUADS; at++) {
        w32 square[4];
        transpose(square, row + 4 * at);
        UNROLL for (int lane = 0; lane < LANES32; lane++)
            rows[lane][at] = (Parts){square[lane % 4]}.quads[lane / 4];
    }
}

// One pass of one hash for each lane.
typedef struct {
    w32 row[ROW_WORDS];
    const Quad *wanted[LANES32];  // the rows that the next step reads
    Keys keys;
    Table table;
} Walk;

// Two walks take turns, so that one's rows arrive from memory while the other is mixing.
#define WALKS 2

INLINE void request_rows(Walk *walk) {
    UNROLL for (int lane = 0; lane < LANES32; lane++) {
        const Quad *row = walk->table[LANE32(walk->row[ROW_SELECTOR], lane) % TABLE_ROWS][lane];
        UNROLL for (int at = 0; at < ROW_QUADS; at += BLOCK_WORDS / 4) __builtin_prefetch(row + at);
        walk->wanted[lane] = row;
    }
}

INLINE void xor_rows(w32 *restrict row, const Quad **restrict wanted) {
    UNROLL for (int at = 0; at < ROW_QUADS; at++) {
        w32 square[4], words[4];
        UNROLL for (int i = 0; i < 4; i++) square[i] = join(wanted + i, at);
        transpose(words, square);
        UNROLL for (int i = 0; i < 4; i++) row[4 * at + i] ^= words[i];
    }
}

static void walk_tables(Walk walks[], size_t count) {
    for (int step = 0; step < 2 * TABLE_ROWS; step++)
        for (Walk *walk = walks; walk < walks + count; walk++) {
            if (step < TABLE_ROWS) write_rows(walk->table[step], walk->row);
            else xor_rows(walk->row, walk->wanted);
            mix_row(walk->row, (walk - walks) % PASSES);
            if (step >= TABLE_ROWS - 1) request_rows(walk);
        }
}

#define AT_ONCE (WALKS / PASSES * LANES32)

static void hash_at_once(const u8 *headers, u8 *digests, size_t count, u32 variant,
                         Walk walks[WALKS]) {
    size_t used = 0;
    for (size_t at = 0; at < count && used < WALKS; at += LANES32, used += PASSES) {
        w32 header[20];
        for (int i = 0; i < 20; i++)
            header[i] = gather32(headers + at * HEADER_SIZE + 4 * i, HEADER_SIZE, count - at);
        first_row(walks[used].row, &walks[used].keys, header);
        for (int pass = 1; pass < PASSES; pass++)
            memcpy(walks[used + pass].row, walks[used].row, sizeof walks->row);
    }
    walk_tables(walks, used);
    for (size_t at = 0; at < used / PASSES * LANES32; at += LANES32, walks += PASSES) {
        for (int pass = 1; pass < PASSES; pass++)
            for (int i = 0; i < ROW_WORDS; i++) walks->row[i] ^= walks[pass].row[i];
        w32 digest[8];
        final_digest(digest, &walks->keys, walks->row);
        for (int i = 0; i < 8; i++)
            scatter32(digests + at * DIGEST_SIZE + 4 * i, DIGEST_SIZE, count - at, digest[i]);
    }
}

#include "romix/batches.h"

CPU_KERNEL(.hash = hash, .scan = scan, .scratch_size = WALKS * sizeof(Walk));
