// Which instruction sets this processor has, and the code that was built for each.
#pragma once

#include "common/cpu.h"
#include "headers.h"

// Each set includes those before it. setup.py holds their compiler flags.
enum { SET_portable, SET_avx2, SET_avx2_sha, SET_avx2_vaes, SET_avx512 };
static const char *const SET_NAMES[] = {"portable", "avx2", "avx2-sha", "avx2-vaes", "avx512"};

#ifdef __x86_64__
#include <cpuid.h>

// The builtin also asks whether the system saves the registers, but older compilers do not know
// every extension by name.
static int best_set(void) {
#define HAS(feature) __builtin_cpu_supports(feature)
    unsigned a, b, c, d;
    if (!(HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("fma") && HAS("aes")))
        return SET_portable;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_SHA)) return SET_avx2;
    if (!(c & bit_VAES)) return SET_avx2_sha;
    const bool wide = HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq");
    return wide && HAS("avx512vbmi") && c & bit_GFNI ? SET_avx512 : SET_avx2_vaes;
}
#else
static int best_set(void) { return SET_portable; }
#endif

// The build writes these lists: a line for each object, with each name's sets in rising order.
#define BUILT(name, set) extern const Kernel assay_##name##_##set;
#include "built_hashes.h"
#undef BUILT
#define BUILT(name, set) extern const HeaderBuilder assay_##name##_##set;
#include "built_headers.h"
#undef BUILT
#define BUILT(name, set) extern Step assay_step_##name##_##set;
#include "built_steps.h"
#undef BUILT

static const Kernel *find_kernel(const char *wanted, int best) {
    const Kernel *found = NULL;
#define BUILT(name, set) \
    if (SET_##set <= best && !strcmp(wanted, #name)) found = &assay_##name##_##set;
#include "built_hashes.h"
#undef BUILT
    return found;
}

static const HeaderBuilder *find_header_builder(int best) {
    const HeaderBuilder *found = NULL;
#define BUILT(name, set) \
    if (SET_##set <= best) found = &assay_##name##_##set;
#include "built_headers.h"
#undef BUILT
    return found;
}

#define MAX_PRIMITIVES 64

// The primitives are numbered in the order of their names.
static void find_steps(Step *steps[MAX_PRIMITIVES], int best) {
    int number = -1;
#define BUILT(name, set)                  \
    number += SET_##set == SET_portable; \
    if (SET_##set <= best) steps[number] = assay_step_##name##_##set;
#include "built_steps.h"
#undef BUILT
}
