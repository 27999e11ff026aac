// Each lane has its own rows, whole in the table, so that a lookup touches two cache lines.
#include "scrypt.h"

#include "common/cpu.h"

typedef u32 Quad __attribute__((vector_size(16)));
typedef Quad Row[ROW_WORDS / 4] __attribute__((aligned(64)));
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

// One hash for each lane.
typedef struct {
    w32 row[ROW_WORDS];
    const Quad *wanted[LANES32];  // the rows that the next step reads
    Hmac hmac;
    Table table;
} Walk;

// Two walks take turns, so that one's rows arrive from memory while the other is mixing.
#define WALKS 2

INLINE void request_rows(Walk *walk) {
    UNROLL for (int lane = 0; lane < LANES32; lane++) {
        const Quad *row = walk->table[LANE32(walk->row[ROW_SELECTOR], lane) % TABLE_ROWS][lane];
        __builtin_prefetch(row);
        __builtin_prefetch(row + ROW_WORDS / 8);
        walk->wanted[lane] = row;
    }
}

INLINE void xor_rows(w32 *restrict row, const Quad **restrict wanted) {
    UNROLL for (int at = 0; at < ROW_WORDS / 4; at++) {
        w32 square[4], words[4];
        UNROLL for (int i = 0; i < 4; i++) square[i] = join(wanted + i, at);
        transpose(words, square);
        UNROLL for (int i = 0; i < 4; i++) row[4 * at + i] ^= words[i];
    }
}

// One copy, small enough for the processor's cache of decoded instructions.
static __attribute__((noinline)) void mix_half(w32 *restrict block, const w32 *restrict other) {
    salsa(block, other);
}

static void walk_tables(Walk walks[], size_t count) {
    for (int step = 0; step < 2 * TABLE_ROWS; step++)
        for (Walk *walk = walks; walk < walks + count; walk++) {
            if (step < TABLE_ROWS) write_rows(walk->table[step], walk->row);
            else xor_rows(walk->row, walk->wanted);
            mix_half(walk->row, walk->row + 16);
            mix_half(walk->row + 16, walk->row);
            if (step >= TABLE_ROWS - 1) request_rows(walk);
        }
}

#define AT_ONCE (WALKS * LANES32)

static void hash_at_once(const u8 *headers, u8 *digests, size_t count, Walk walks[WALKS]) {
    size_t used = 0;
    for (size_t at = 0; at < count && used < WALKS; at += LANES32, used++) {
        w32 header[20];
        for (int i = 0; i < 20; i++)
            header[i] = gather32(headers + at * HEADER_SIZE + 4 * i, HEADER_SIZE, count - at);
        scrypt_begin(walks[used].row, &walks[used].hmac, header);
    }
    walk_tables(walks, used);
    for (size_t at = 0; at < used * LANES32; at += LANES32, walks++) {
        w32 digest[8];
        scrypt_end(digest, &walks->hmac, walks->row);
        for (int i = 0; i < 8; i++)
            scatter32(digests + at * DIGEST_SIZE + 4 * i, DIGEST_SIZE, count - at, digest[i]);
    }
}

static void hash(const Batch *batch) {
    for (size_t done = 0; done < batch->count; done += AT_ONCE)
        hash_at_once(batch->headers + done * HEADER_SIZE, batch->digests + done * DIGEST_SIZE,
                     batch->count - done, batch->scratch);
}

// The nonce is a header's last word, and the value's top is a digest's.
static void scan(Scan *scan) {
    u8 headers[AT_ONCE][HEADER_SIZE], digests[AT_ONCE][DIGEST_SIZE];
    for (u32 done = 0; done < scan->count; done += AT_ONCE) {
        const u32 first = scan->first + done, left = scan->count - done;
        for (u32 i = 0; i < AT_ONCE; i++) {
            memcpy(headers[i], scan->header, HEADER_SIZE);
            store32(headers[i] + HEADER_SIZE - 4, first + i);
        }
        hash_at_once((u8 *)headers, (u8 *)digests, left, scan->scratch);
        for (u32 i = 0; i < AT_ONCE && i < left; i++)
            if (load32(digests[i] + DIGEST_SIZE - 4) <= scan->top) report(scan, first + i);
    }
}

CPU_KERNEL(.hash = hash, .scan = scan, .scratch_size = WALKS * sizeof(Walk));
