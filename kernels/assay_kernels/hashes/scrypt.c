// Each lane has its own rows, whole in the table, so that a lookup touches two cache lines.
#include "scrypt.h"

#include "common/cpu.h"

typedef u32 Quad __attribute__((vector_size(16)));
typedef Quad Row[ROW_WORDS / 4];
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
    UNROLL for (int at = 0; at < ROW_WORDS / 4; at++) {
        w32 square[4];
        transpose(square, row + 4 * at);
        UNROLL for (int lane = 0; lane < LANES32; lane++)
            rows[lane][at] = (Parts){square[lane % 4]}.quads[lane / 4];
    }
}

INLINE void xor_rows(w32 row[ROW_WORDS], Table table) {
    const Quad *rows[LANES32];
    UNROLL for (int lane = 0; lane < LANES32; lane++)
        rows[lane] = table[row[ROW_SELECTOR][lane] % TABLE_ROWS][lane];
    UNROLL for (int at = 0; at < ROW_WORDS / 4; at++) {
        w32 square[4], words[4];
        UNROLL for (int i = 0; i < 4; i++) square[i] = join(rows + i, at);
        transpose(words, square);
        UNROLL for (int i = 0; i < 4; i++) row[4 * at + i] ^= words[i];
    }
}

static __attribute__((noinline)) void salsa_half(w32 *restrict block, const w32 *restrict other) {
    salsa(block, other);
}

static void scrypt(w32 digest[8], const w32 header[20], Table table) {
    Hmac hmac;
    w32 row[ROW_WORDS];
    scrypt_begin(row, &hmac, header);
    for (int step = 0; step < 2 * TABLE_ROWS; step++) {
        if (step < TABLE_ROWS) write_rows(table[step], row);
        else xor_rows(row, table);
        salsa_half(row, row + 16);
        salsa_half(row + 16, row);
    }
    scrypt_end(digest, &hmac, row);
}

static void hash(const Batch *batch) {
    for (size_t done = 0; done < batch->count; done += LANES32) {
        const size_t left = batch->count - done;
        w32 header[20], digest[8];
        for (int i = 0; i < 20; i++)
            header[i] = gather32(batch->headers + done * HEADER_SIZE + 4 * i, HEADER_SIZE, left);
        scrypt(digest, header, batch->scratch);
        for (int i = 0; i < 8; i++)
            scatter32(batch->digests + done * DIGEST_SIZE + 4 * i, DIGEST_SIZE, left, digest[i]);
    }
}

static void scan(Scan *scan) {
    w32 header[20], digest[8];
    for (int i = 0; i < 20; i++) header[i] = splat32(load32(scan->header + 4 * i));
    for (u32 done = 0; done < scan->count; done += LANES32) {
        for (int lane = 0; lane < LANES32; lane++) header[19][lane] = scan->first + done + lane;
        scrypt(digest, header, scan->scratch);
        for (u32 lane = 0; lane < LANES32 && done + lane < scan->count; lane++)
            if (digest[7][lane] <= scan->top) report(scan, header[19][lane]);
    }
}

CPU_KERNEL(.hash = hash, .scan = scan, .scratch_size = sizeof(Table));
