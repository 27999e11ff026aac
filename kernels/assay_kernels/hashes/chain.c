// A chain on the CPU. A flock of hashes takes each step together, and at a branch it is sorted
// into two, so that every lane of a vector runs the same primitive.
#include "chain/step.h"

// Enough that few vectors are left part empty, and few enough to stay in the first-level cache.
#define FLOCK_SIZE 256
#define NONCE_WORD 9  // in its upper half

typedef struct {
    Bundle bundles[FLOCK_SIZE / LANES64];  // each state a header at first, then its latest digest
    u32 count;
} Flock;

#define STATE_WORD(flock, at, i) (flock)->bundles[(at) / LANES64][i][(at) % LANES64]

INLINE u32 side_of(u64 first_word) { return first_word >> 3 & 1; }

INLINE void copy_digest(Flock *to, u32 place, const Flock *from, u32 at) {
    EACH_DIGEST_WORD STATE_WORD(to, place, i) = STATE_WORD(from, at, i);
}

static void branch(Flock *flock, Flock sides[2], const Link *link, Step *const steps[]) {
    u8 side_taken[FLOCK_SIZE], places[FLOCK_SIZE];
    sides[0].count = sides[1].count = 0;
    for (u32 at = 0; at < flock->count; at++) {
        Flock *side = &sides[side_taken[at] = side_of(STATE_WORD(flock, at, 0))];
        copy_digest(side, places[at] = side->count++, flock, at);
    }
    for (int i = 0; i < 2; i++) steps[link->sides[i]](sides[i].bundles, sides[i].count, link->size);
    for (u32 at = 0; at < flock->count; at++)
        copy_digest(flock, at, &sides[side_taken[at]], places[at]);
}

// The flock is the first of three, and the others are room for a branch's sides.
static void run_chain(Flock flocks[3], const Link *links, Step *const steps[]) {
    for (const Link *link = links; link->size; link++) {
        if (link->sides[0] != link->sides[1]) branch(flocks, flocks + 1, link, steps);
        else steps[link->sides[0]](flocks->bundles, flocks->count, link->size);
    }
}

INLINE u32 next_count(size_t left) { return left < FLOCK_SIZE ? left : FLOCK_SIZE; }

static void hash(const Batch *batch) {
    Flock *flock = batch->scratch;
    for (size_t done = 0; done < batch->count; done += FLOCK_SIZE) {
        const u8 *headers = batch->headers + done * HEADER_SIZE;
        u8 *digests = batch->digests + done * DIGEST_SIZE;
        flock->count = next_count(batch->count - done);
        for (u32 at = 0; at < flock->count; at++)
            EACH_MESSAGE_WORD STATE_WORD(flock, at, i) = load64(headers + at * HEADER_SIZE + 8 * i);
        run_chain(flock, batch->links, batch->steps);
        for (u32 at = 0; at < flock->count; at++)
            for (int i = 0; i < DIGEST_SIZE / 8; i++)
                store64(digests + at * DIGEST_SIZE + 8 * i, STATE_WORD(flock, at, i));
    }
}

// Every nonce is finished: with AES instructions, no side costs more than starting afresh.
static void scan(Scan *scan) {
    Flock *flock = scan->scratch;
    w64 lanes;
    for (int lane = 0; lane < LANES64; lane++) lanes[lane] = lane;
    for (u32 done = 0; done < scan->count; done += FLOCK_SIZE) {
        const u32 first = scan->first + done;
        flock->count = next_count(scan->count - done);
        for (u32 at = 0; at < flock->count; at += LANES64) {
            w64 *header = flock->bundles[at / LANES64];
            EACH_MESSAGE_WORD header[i] = splat64(load64(scan->header + 8 * i));
            header[NONCE_WORD] |= (lanes + first + at) << 32;
        }
        run_chain(flock, scan->links, scan->steps);
        for (u32 at = 0; at < flock->count; at++)
            if (STATE_WORD(flock, at, DIGEST_SIZE / 8 - 1) >> 32 <= scan->top)
                report(scan, first + at);
    }
}

CPU_KERNEL(.hash = hash, .scan = scan, .scratch_size = 3 * sizeof(Flock));
