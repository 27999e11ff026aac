// yespower 1.0, and yescrypt as coins use it, which is yespower 0.5. They are made for CPUs, so
// there is no OpenCL kernel. Also built for avx2-sha.
#include "common/cpu.h"
#include "yespower/hmac.h"
#include "yespower/pwxform.h"

typedef struct {
    Version version;
    u32 table_rows;    // N
    u32 row_blocks;    // twice r
    const char *salt;  // the personalisation of version 1.0; that of 0.5 is the header
} Parameters;

// By `variant`. Each table must fit in a `Memory`.
static const Parameters VARIANTS[] = {
    {VERSION_0_5, 2048, 16},
    {VERSION_1_0, 2048, 64, ""},
    {VERSION_1_0, 4096, 32, ""},
    {VERSION_1_0, 2048, 64,
     "Satoshi Nakamoto 31/Oct/2008 Proof-of-work is essentially one-CPU-one-vote"},
    {VERSION_1_0, 2048, 16, ""},
};

// The boxes are filled in rows of this many blocks, and version 1.0 starts from one such.
#define SHORT_ROW 2

// While a table is being filled, row `number` chooses among the most recent of those before it.
INLINE u32 recent_row(u32 selector, u32 number) {
    const u32 window = 1u << (31 - __builtin_clz(number));
    return number - window + (selector & (window - 1));
}

// Fills the boxes as scrypt would a table, starting from `row` and leaving its last mix there.
INLINE void fill_boxes(Memory *memory, Block row[SHORT_ROW], Version version) {
    Block(*rows)[SHORT_ROW] = (void *)memory->boxes;
    const u32 count = VERSIONS[version].boxes * VERSIONS[version].box_pairs / (4 * SHORT_ROW);
    Block first = row[0], second = row[1];
    for (u32 number = 0; number < count; number++) {
        rows[number][0] = first;
        rows[number][1] = second;
        if (number > 1) {
            const Block *chosen = rows[recent_row(selector(&second), number)];
            first = xor_blocks(first, chosen[0]);
            second = xor_blocks(second, chosen[1]);
        }
        first = salsa(xor_blocks(first, second), VERSIONS[version].salsa_rounds);
        second = salsa(xor_blocks(second, first), VERSIONS[version].salsa_rounds);
    }
    row[0] = first;
    row[1] = second;
}

// Makes the boxes, the start of the first row, and the key with which the hash ends.
static void begin(Memory *memory, u8 key[DIGEST_SIZE], const u8 *header, const Parameters *p) {
    const bool is_old = p->version == VERSION_0_5;
    const size_t blocks = is_old ? p->row_blocks : SHORT_ROW;
    finish(key, sha256_of(header, HEADER_SIZE));
    pbkdf2(memory->table, blocks * sizeof(Block),
           is_old ? hmac_of(key, DIGEST_SIZE, header, HEADER_SIZE)
                  : hmac_of(key, DIGEST_SIZE, p->salt, strlen(p->salt)));
    memcpy(key, memory->table, DIGEST_SIZE);
    reorder(memory->table, blocks, TO_DIAGONALS);
    if (is_old) fill_boxes(memory, memory->table, VERSION_0_5);
    else fill_boxes(memory, memory->table, VERSION_1_0);
}

static void end(u8 *digest, Memory *memory, const u8 key[DIGEST_SIZE], const u8 *header,
                const Parameters *p) {
    Block *row = memory->table + p->table_rows * p->row_blocks;
    reorder(row, p->row_blocks, TO_BYTES);
    if (p->version == VERSION_0_5) {
        pbkdf2(digest, DIGEST_SIZE, hmac_of(key, DIGEST_SIZE, row, p->row_blocks * sizeof(Block)));
        finish_hmac(digest, hmac_of(digest, DIGEST_SIZE, header, HEADER_SIZE));
        finish(digest, sha256_of(digest, DIGEST_SIZE));
    } else {
        finish_hmac(digest, hmac_of(row + p->row_blocks - 1, sizeof(Block), key, DIGEST_SIZE));
    }
}

INLINE void mix_version(const Rows *rows, Boxes *boxes, Version version, int streams, bool saves) {
    if (streams == 1 && saves) mix_rows(rows, boxes, version, 1, true);
    else if (streams == 1) mix_rows(rows, boxes, version, 1, false);
    else if (saves) mix_rows(rows, boxes, version, MAX_STREAMS, true);
    else mix_rows(rows, boxes, version, MAX_STREAMS, false);
}

// Chooses the copy of the loop that was made for these arguments.
static void mix(const Rows *rows, Boxes *boxes, Version version, int streams, bool saves) {
    if (version == VERSION_0_5) mix_version(rows, boxes, VERSION_0_5, streams, saves);
    else mix_version(rows, boxes, VERSION_1_0, streams, saves);
}

static void fill_tables(Block *table, Boxes *boxes, const Parameters *p, int streams) {
    static Block zeros[MAX_ROW_BLOCKS];  // what a step absorbs if it chooses no row
    Rows rows = {.chosen = {zeros, zeros}, .blocks = SHORT_ROW};
    if (p->version == VERSION_1_0)
        for (u32 at = SHORT_ROW; at < p->row_blocks; at += SHORT_ROW) {
            rows.input = table + at - SHORT_ROW;
            rows.output = table + at;
            mix(&rows, boxes, p->version, streams, false);
        }

    rows.blocks = p->row_blocks;
    for (u32 number = 0; number < p->table_rows; number++) {
        rows.input = table + number * rows.blocks;
        rows.output = table + (number + 1) * rows.blocks;
        for (int s = 0; s < streams && number > 1; s++) {
            const u32 chosen = recent_row(selector(OF_STREAM(rows.output, s) - 1), number);
            rows.chosen[s] = OF_STREAM(table, s) + chosen * rows.blocks;
        }
        mix(&rows, boxes, p->version, streams, false);
    }
}

// A walk has a third as many steps as the table has rows, rounded up to an even number. Version 0.5
// rounds down to count those that save.
static void walk_tables(Block *table, Boxes *boxes, const Parameters *p, int streams) {
    const u32 third = (p->table_rows + 2) / 3, steps = third + third % 2;
    const u32 saving_steps = p->version == VERSION_0_5 ? third - third % 2 : steps;
    Block *row = table + p->table_rows * p->row_blocks;
    Rows rows = {.output = row, .input = row, .blocks = p->row_blocks};
    for (u32 done = 0; done < steps; done++) {
        for (int s = 0; s < streams; s++) {
            const u32 chosen = selector(OF_STREAM(row, s) + rows.blocks - 1) % p->table_rows;
            rows.chosen[s] = OF_STREAM(table, s) + chosen * rows.blocks;
        }
        mix(&rows, boxes, p->version, streams, done < saving_steps);
    }
}

static void hash_at_once(const u8 *headers, u8 *digests, size_t count, u32 variant,
                         Memory memories[MAX_STREAMS]) {
    const Parameters *p = VARIANTS + variant % (sizeof VARIANTS / sizeof *VARIANTS);
    const int streams = count < MAX_STREAMS ? count : MAX_STREAMS;
    u8 keys[MAX_STREAMS][DIGEST_SIZE];
    for (int s = 0; s < streams; s++) begin(memories + s, keys[s], headers + s * HEADER_SIZE, p);
    const u32 size = VERSIONS[p->version].box_pairs;
    Boxes boxes = {memories->boxes, memories->boxes + size, memories->boxes + 2 * size};
    fill_tables(memories->table, &boxes, p, streams);
    walk_tables(memories->table, &boxes, p, streams);
    for (int s = 0; s < streams; s++)
        end(digests + s * DIGEST_SIZE, memories + s, keys[s], headers + s * HEADER_SIZE, p);
}

#define AT_ONCE MAX_STREAMS
#include "romix/batches.h"

CPU_KERNEL(.hash = hash, .scan = scan, .scratch_size = MAX_STREAMS * sizeof(Memory));
