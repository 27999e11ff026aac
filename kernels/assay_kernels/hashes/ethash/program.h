// KawPow's random program, which every lane runs once for each row that is read.
#pragma once

#include "ethash/scalars.h"

#define PERIOD_BLOCKS 3
#define REGISTERS 32
#define L1_WORDS 4096  // the dataset's first words, which a GPU keeps in local memory
#define L1_READS 11
#define CALCULATIONS 18
#define LANE_ROW_WORDS 4  // each lane's part of a row
#define STEPS (L1_READS + CALCULATIONS + LANE_ROW_WORDS)

// Copies of the L1, interleaved word by word, make threads meet less often in a bank.
#ifndef L1_COPIES
#define L1_COPIES 1
#endif

enum {
    ADD, MULTIPLY, MULTIPLY_HIGH, LEAST, ROTATE_LEFT, ROTATE_RIGHT, AND, OR, XOR, LEADING_ZEROS,
    SET_BITS, KINDS_OF_CALCULATION, READ_L1, READ_ROW,
};
enum { SCALE_AND_ADD, XOR_AND_SCALE, ROTATE_LEFT_AND_XOR, ROTATE_RIGHT_AND_XOR };

// A step works a word out from registers `a` and `b`, and merges it into register `to`.
typedef struct {
    u8 operation, a, b, to, merge, rotation;
} Instruction;

typedef struct {
    u32 z, w, shifted, congruent;
} Kiss99;

INLINE Kiss99 kiss99_seeded(u32 a, u32 b, u32 c, u32 d) {
    Kiss99 random;
    random.z = fnv1a(FNV_BASIS, a);
    random.w = fnv1a(random.z, b);
    random.shifted = fnv1a(random.w, c);
    random.congruent = fnv1a(random.shifted, d);
    return random;
}

INLINE u32 draw(Kiss99 *random) {
    random->z = 36969 * (random->z & 0xffff) + (random->z >> 16);
    random->w = 18000 * (random->w & 0xffff) + (random->w >> 16);
    random->shifted ^= random->shifted << 17;
    random->shifted ^= random->shifted >> 13;
    random->shifted ^= random->shifted << 5;
    random->congruent = 69069 * random->congruent + 1234567;
    return (((random->z << 16) + random->w) ^ random->congruent) + random->shifted;
}

INLINE void exchange(u8 *order, u32 a, u32 b) {
    const u8 held = order[a];
    order[a] = order[b];
    order[b] = held;
}

INLINE Instruction draw_merge(Kiss99 *random, u32 operation, u32 a, u32 b, u32 to) {
    const u32 choice = draw(random);
    const Instruction step = {operation, a, b, to, choice % 4, (choice >> 16) % 31 + 1};
    return step;
}

INLINE void write_program(Instruction program[STEPS], u32 height) {
    const u32 period = height / PERIOD_BLOCKS;
    Kiss99 random = kiss99_seeded(period, 0, period, 0);
    u8 targets[REGISTERS], sources[REGISTERS];
    for (int i = 0; i < REGISTERS; i++) targets[i] = sources[i] = i;
    NO_UNROLL for (u32 left = REGISTERS; left > 1; left--) {
        exchange(targets, left - 1, draw(&random) % left);
        exchange(sources, left - 1, draw(&random) % left);
    }

    const u8 *target = targets;
    NO_UNROLL for (int i = 0; i < CALCULATIONS; i++) {
        if (i < L1_READS) *program++ = draw_merge(&random, READ_L1, sources[i], 0, *target++);
        const u32 pair = draw(&random) % (REGISTERS * (REGISTERS - 1));
        const u32 a = pair % REGISTERS, other = pair / REGISTERS;
        const u32 operation = draw(&random) % KINDS_OF_CALCULATION;
        *program++ = draw_merge(&random, operation, a, other + (other >= a), *target++);
    }
    // Register 0 picks the next row, so it always depends on this one.
    NO_UNROLL for (int i = 0; i < LANE_ROW_WORDS; i++)
        *program++ = draw_merge(&random, READ_ROW, i, 0, i ? *target++ : 0);
}

INLINE u32 read_l1(LOCAL const u32 *l1, u32 word) {
#if defined(NVIDIA) && L1_COPIES > 1
    // With the address left to NVIDIA's compiler, the copies cost more than they save.
    __asm__("{ .reg .u32 t; and.b32 t, %1, %3; mad.lo.u32 t, t, %4, %2; ld.shared.u32 %0, [t]; }"
            : "=r"(word)
            : "r"(word), "r"((u32)(size_t)l1), "n"(L1_WORDS - 1), "n"(4 * L1_COPIES));
    return word;
#else
    return l1[word % L1_WORDS * L1_COPIES];
#endif
}

INLINE u32 calculate(u32 operation, u32 a, u32 b, LOCAL const u32 *l1) {
    switch (operation) {
    case ADD: return a + b;
    case MULTIPLY: return a * b;
    case MULTIPLY_HIGH: return mul_hi(a, b);
    case LEAST: return min(a, b);
    case ROTATE_LEFT: return rotate_left(a, b);
    case ROTATE_RIGHT: return rotate_right(a, b);
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case LEADING_ZEROS: return clz(a) + clz(b);
    case SET_BITS: return popcount(a) + popcount(b);
    default: return read_l1(l1, a);
    }
}

INLINE u32 merged(Instruction step, u32 old, u32 word) {
    switch (step.merge) {
    case SCALE_AND_ADD: return old * 33 + word;
    case XOR_AND_SCALE: return (old ^ word) * 33;
    case ROTATE_LEFT_AND_XOR: return rotate_left(old, step.rotation) ^ word;
    default: return rotate_right(old, step.rotation) ^ word;
    }
}

INLINE void execute(Instruction step, u32 registers[REGISTERS], LOCAL const u32 *l1,
                    const u32 row[LANE_ROW_WORDS]) {
    const u32 word = step.operation == READ_ROW
                         ? row[step.a]
                         : calculate(step.operation, registers[step.a], registers[step.b], l1);
    registers[step.to] = merged(step, registers[step.to], word);
}
