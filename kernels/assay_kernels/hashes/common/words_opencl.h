// Words as OpenCL scalars or vectors. The host defines WIDTH, and NVIDIA where PTX is understood.
#pragma once

#define LANES32 WIDTH
#define LANES64 WIDTH

#define INLINE static inline __attribute__((always_inline))
#define TABLE static __constant const
#define GLOBAL __global
#define LOCAL __local
#define CONSTANT __constant const
#define IS_CONSTANT(variant) true  // a scan is compiled for one variant
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#ifdef MOST_REGISTERS  // which NVIDIA's compiler ignores for a kernel that states its group size
#define KERNEL __kernel void
#else
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
#if WIDTH == 1
typedef uint w32;
typedef ulong w64;
#else
typedef JOIN(uint, WIDTH) w32;
typedef JOIN(ulong, WIDTH) w64;
#endif

INLINE w32 splat32(u32 x) { return (w32)(x); }
INLINE w64 splat64(u64 x) { return (w64)(x); }

// Of a number that is not zero.
INLINE u32 trailing_zeros(u64 x) { return popcount(~x & (x - 1)); }

INLINE u32 load32(GLOBAL const u8 *bytes) { return *(GLOBAL const u32 *)bytes; }
INLINE u64 load64(GLOBAL const u8 *bytes) { return *(GLOBAL const u64 *)bytes; }
INLINE void store32(GLOBAL u8 *bytes, u32 x) { *(GLOBAL u32 *)bytes = x; }
INLINE void store64(GLOBAL u8 *bytes, u64 x) { *(GLOBAL u64 *)bytes = x; }

INLINE w32 rotr32(w32 x, int bits) { return x >> bits | x << (32 - bits); }

#if defined(NVIDIA) && WIDTH == 1
// NVIDIA multiplies and adds on a pipe of its own, which hashing leaves idle. A factor that the
// compiler cannot see, made from the grid's unused depth, keeps the work there.
INLINE u32 shifted_sum(u32 x, u32 left, u32 addend) {
    u32 one;
    __asm__("mov.u32 %0, %%nctaid.z;" : "=r"(one));
    __asm__("mad.lo.u32 %0, %1, %2, %3;" : "=r"(x) : "r"(x), "r"(one << left), "r"(addend));
    return x;
}

// The upper 16 bits of `x`, times a byte. Dot products run on that pipe too.
INLINE u32 upper_half_times(u32 x, u32 factor) {
    __asm__("dp2a.lo.u32.u32 %0, %1, %2, 0;" : "=r"(x) : "r"(x), "r"(factor << 8));
    return x;
}

// For a `count` of up to 8, or of 16. A wide product would give any, but it occupies both pipes.
INLINE u32 top_bits(u32 x, u32 count) {
    if (count < 8) x = upper_half_times(x, 1 << count);
    if (count != 8) return upper_half_times(x, 1);
    __asm__("dp4a.u32.u32 %0, %1, 0x01000000, 0;" : "=r"(x) : "r"(x));
    return x;
}

// The registers have 32 bits, and the compiler does not always find the two-instruction forms.
// A form with MULTIPLY_ROTATE moves the shifts that it can to the multiplier.
INLINE u32 funnel_right(u32 low, u32 high, u32 bits) {
#if MULTIPLY_ROTATE
    if (bits >= 24 || bits == 16) return shifted_sum(high, 32 - bits, top_bits(low, 32 - bits));
#endif
    u32 x;
    __asm__("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(x) : "r"(low), "r"(high), "r"(bits));
    return x;
}

INLINE w32 swap32(w32 x) {
    __asm__("prmt.b32 %0, %1, 0, 0x0123;" : "=r"(x) : "r"(x));
    return x;
}

INLINE w64 rotr64(w64 x, int bits) {
    const uint2 h = bits < 32 ? as_uint2(x) : as_uint2(x).yx;
    if (bits == 32) return as_ulong(h);
    return as_ulong((uint2)(funnel_right(h.x, h.y, bits % 32), funnel_right(h.y, h.x, bits % 32)));
}

INLINE w64 swap64(w64 x) { return as_ulong((uint2)(swap32(as_uint2(x).y), swap32(as_uint2(x).x))); }
#else
INLINE w32 swap32(w32 x) { return rotr32(x & 0x00ff00ffu, 8) | rotr32(x & 0xff00ff00u, 24); }
INLINE w64 rotr64(w64 x, int bits) { return x >> bits | x << (64 - bits); }

INLINE w64 swap64(w64 x) {
    x = (x & 0x00ff00ff00ff00fful) << 8 | (x >> 8 & 0x00ff00ff00ff00fful);
    x = (x & 0x0000ffff0000fffful) << 16 | (x >> 16 & 0x0000ffff0000fffful);
    return rotr64(x, 32);
}
#endif
