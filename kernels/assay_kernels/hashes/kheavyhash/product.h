// The product of a job's matrix and the nibbles of a digest.
#pragma once

#include "kheavyhash/matrix.h"

// A row and a vector have an entry in each byte. The low 16 bits of `row_sum` are their product.
#if defined(NVIDIA)
// This runs on the multiplier's pipe, while other warps keep the ALU busy with Keccak.
INLINE w64 row_sum(LOCAL const u64 row[8], const w64 vector[8]) {
    u32 sum = 0;
    UNROLL for (int i = 0; i < 8; i++) {
        const uint2 a = as_uint2(row[i]), b = as_uint2(vector[i]);
        __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a.x), "r"(b.x));
        __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a.y), "r"(b.y));
    }
    return sum;
}
#elif defined(__OPENCL_VERSION__)
INLINE w64 row_sum(LOCAL const u64 row[8], const w64 vector[8]) {
    ushort8 sums = 0;
    UNROLL for (int i = 0; i < 8; i++)
        sums += convert_ushort8(as_uchar8(row[i])) * convert_ushort8(as_uchar8(vector[i]));
    const ushort4 fewer = sums.lo + sums.hi;
    return fewer.x + fewer.y + fewer.z + fewer.w;
}
#else
// Multiplies byte by byte, and adds each two neighbours.
INLINE Strip paired_products(Strip a, Strip b) {
#if VECTOR_BYTES == 64
    return (Strip)_mm512_maddubs_epi16((__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32
    return (Strip)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
#else
    return (a & 0xff) * (b & 0xff) + (a >> 8) * (b >> 8);
#endif
}

INLINE w64 row_sum(const u64 row[8], const w64 vector[8]) {
    Strip sums = {0};
    UNROLL for (int i = 0; i < 8; i++)
        sums += paired_products((Strip)splat64(row[i]), (Strip)vector[i]);
    const w64 fewer = (w64)sums + ((w64)sums >> 32);
    return fewer + (fewer >> 16);
}
#endif

// XORs the top four bits of each row's sum into a digest. The high nibble of a byte comes first.
INLINE void mix_product(w64 mixed[4], LOCAL const Matrix *matrix, const w64 digest[4]) {
    w64 vector[8];
    UNROLL for (int i = 0; i < 4; i++) {
        vector[2 * i] = digest[i] >> 4 & LOW_NIBBLES;
        vector[2 * i + 1] = digest[i] & LOW_NIBBLES;
    }
    w64 product[4];
    NO_UNROLL for (int i = 0; i < 4; i++) {
        w64 nibbles = splat64(0);
        UNROLL for (int row = 0; row < 16; row++)
            nibbles |= (row_sum(matrix->rows[16 * i + row], vector) >> 10 & 15) << 4 * (row ^ 1);
        product[i] = nibbles;
    }
    UNROLL for (int i = 0; i < 4; i++) mixed[i] = digest[i] ^ product[i];
}
