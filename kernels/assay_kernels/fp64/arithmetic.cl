// Division, square root and exp in double precision: Assay's own if FAST, else the device's.
//
// Assay's own are within 2 ulp over the range each states. They gain their speed by leaving out
// the checks for zero, infinity and operands that single precision cannot hold.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#if FAST

// For |a| and |b| from 2^-120 to 2^120, and for a = 0.
static double quotient(double a, double b) {
    // Not native_recip, for which OpenCL promises no accuracy. This is good to 21 bits.
    double reciprocal = 1.0f / (float)b;
    reciprocal = fma(reciprocal, fma(-b, reciprocal, 1.0), reciprocal);
    // The second Newton step acts on the quotient, so that it also mends the product's rounding.
    const double q = a * reciprocal;
    return fma(fma(-b, q, a), reciprocal, q);
}

// For x from 2^-120 to 2^120.
static double root(double x) {
    const double reciprocal_root = rsqrt((float)x);
    const double slope = 0.5 * reciprocal_root;
    // Each step gains the 21 bits to which the slope is known.
    double y = x * reciprocal_root;
    y = fma(fma(-y, y, x), slope, y);
    return fma(fma(-y, y, x), slope, y);
}

// ln 2 as the nearest double, and what that leaves out.
#define LN2_HEAD 0x1.62e42fefa39efp-1
#define LN2_TAIL 0x1.abc9e3b39803fp-56
// Adding this rounds a small number to an integer, which lands in the low bits of the sum.
#define ROUNDER 0x1.8p52
// exp of this, and of anything less, rounds to zero.
#define EXP_FLOOR -746.0

static double power_of_two(int n) {
    return as_double((ulong)(n + 1023) << 52);
}

// For x up to 709. It passes through the subnormal numbers to zero.
//
// exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, and exp(r) is taken as P(r) / P(-r), its Pade
// approximant of degree 6. The coefficient of r^k in P is (12 - k)! / (k! (6 - k)!), and the
// relative error is about 6! 6! / (12! 13!) r^13, less than 2^-62.
static double exponential(double x) {
    x = x < EXP_FLOOR ? EXP_FLOOR : x;
    const double rounded = fma(x, M_LOG2E, ROUNDER);
    const double whole = rounded - ROUNDER;
    const double r = fma(whole, -LN2_TAIL, fma(whole, -LN2_HEAD, x));
    const double square = r * r;
    const double even = fma(fma(square + 840.0, square, 75600.0), square, 665280.0);
    const double odd = r * fma(fma(42.0, square, 10080.0), square, 332640.0);
    // This is (even + odd) / (even - odd), with the rounding errors kept in the smaller term.
    const double near_one = fma(2.0, quotient(odd, even - odd), 1.0);
    // Two factors, because 2^n itself may be too small for a double.
    const int n = (int)as_long(rounded);
    return near_one * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
}

#else

#define quotient(a, b) ((a) / (b))
#define root sqrt
#define exponential exp

#endif

// Each function by itself, so that its error can be measured.

kernel void divide_each(global double *results, global const double *a, global const double *b) {
    const size_t i = get_global_id(0);
    results[i] = quotient(a[i], b[i]);
}

kernel void sqrt_each(global double *results, global const double *x) {
    const size_t i = get_global_id(0);
    results[i] = root(x[i]);
}

kernel void exp_each(global double *results, global const double *x) {
    const size_t i = get_global_id(0);
    results[i] = exponential(x[i]);
}
