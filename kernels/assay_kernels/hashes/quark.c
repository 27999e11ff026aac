// The chain on the CPU. At each branch a flock of hashes is sorted into two lists, so that every
// lane of a vector runs the same primitive.
// Also built for avx2-vaes.
#include "chain/cpu.h"
#include "chain/primitives.h"

// Enough that few vectors are left part empty, and few enough to stay in the first-level cache.
#define FLOCK_SIZE 256

typedef struct {
    u32 count;
    u32 members[FLOCK_SIZE];
} List;

typedef struct {
    u64 states[FLOCK_SIZE][HEADER_WORDS];  // each a header at first, and then its latest digest
    List all;
    u32 variant;
} Flock;

// Takes the listed states, of `words` words each, through `step_count` primitives.
INLINE void advance(Flock *flock, const List *list, int words, const Primitive *steps,
                    int step_count) {
    for (u32 done = 0; done < list->count; done += LANES64) {
        u64 *states[LANES64];
        UNROLL for (u32 lane = 0; lane < LANES64; lane++) {
            const u32 at = done + lane < list->count ? done + lane : done;  // spare lanes repeat
            states[lane] = flock->states[list->members[at]];
        }

        w64 x[HEADER_WORDS];
        for (int i = 0; i < words; i++) {
            w64 word = {0};
            UNROLL for (int lane = 0; lane < LANES64; lane++) word[lane] = states[lane][i];
            x[i] = word;
        }
        for (int i = 0; i < step_count; i++) {
            if (i == 0 && words == HEADER_WORDS) apply_to_header(steps[i], x);
            else apply(steps[i], x, flock->variant, GROESTL_TABLE);
        }
        UNROLL for (int lane = 0; lane < LANES64; lane++) {
            UNROLL for (int i = 0; i < STATE_WORDS; i++) states[lane][i] = x[i][lane];
        }
    }
}

static void run_leg(Flock *flock, const Leg *leg, int words) {
    advance(flock, &flock->all, words, (Primitive[]){leg->first, leg->second}, 2);

    List sides[2];
    sides[0].count = sides[1].count = 0;
    for (u32 i = 0; i < flock->all.count; i++) {
        List *side = &sides[side_of(flock->states[i][0])];
        side->members[side->count++] = i;
    }
    for (int i = 0; i < 2; i++) advance(flock, &sides[i], STATE_WORDS, &leg->side[i], 1);
}

static void run_chain(Flock *flock, Coin coin, u32 count, u32 variant) {
    flock->variant = variant;
    flock->all.count = count;
    for (u32 i = 0; i < count; i++) flock->all.members[i] = i;
    for (int leg = 0; leg < LEGS; leg++)
        run_leg(flock, &ROUTES[coin][leg], leg ? STATE_WORDS : HEADER_WORDS);
}

INLINE u32 next_flock(size_t left) { return left < FLOCK_SIZE ? left : FLOCK_SIZE; }

void chain_hash(Coin coin, const Batch *batch) {
    Flock flock;
    for (size_t done = 0; done < batch->count; done += FLOCK_SIZE) {
        const u32 count = next_flock(batch->count - done);
        memcpy(flock.states, batch->headers + done * HEADER_SIZE, count * HEADER_SIZE);
        run_chain(&flock, coin, count, batch->variant);
        for (u32 i = 0; i < count; i++)
            memcpy(batch->digests + (done + i) * DIGEST_SIZE, flock.states[i], DIGEST_SIZE);
    }
}

// Every nonce is finished: with AES instructions, Groestl costs less than starting afresh.
void chain_scan(Coin coin, Scan *scan) {
    Flock flock;
    for (u32 done = 0; done < scan->count; done += FLOCK_SIZE) {
        const u32 count = next_flock(scan->count - done), first = scan->first + done;
        for (u32 i = 0; i < count; i++) {
            memcpy(flock.states[i], scan->header, HEADER_SIZE);
            store32((u8 *)flock.states[i] + NONCE_OFFSET, first + i);
        }
        run_chain(&flock, coin, count, scan->variant);
        for (u32 i = 0; i < count; i++)
            if (top_of(flock.states[i]) <= scan->top) report(scan, first + i);
    }
}

CHAIN_KERNEL(QUARK);
