// The CPU's entry points for a chain. quark.c holds their code, and animecoin.c borrows it.
#pragma once

#include "chain/route.h"
#include "common/cpu.h"

#if defined(__AVX512F__)
#define FOR_THIS_SET(name) name##_avx512
#elif defined(__VAES__)
#define FOR_THIS_SET(name) name##_avx2_vaes
#elif defined(__AVX2__)
#define FOR_THIS_SET(name) name##_avx2
#else
#define FOR_THIS_SET(name) name##_portable
#endif
#define chain_hash FOR_THIS_SET(chain_hash)
#define chain_scan FOR_THIS_SET(chain_scan)

void chain_hash(Coin coin, const Batch *batch);
void chain_scan(Coin coin, Scan *scan);

#define CHAIN_KERNEL(coin)                                            \
    static void hash(const Batch *batch) { chain_hash(coin, batch); } \
    static void scan(Scan *scan) { chain_scan(coin, scan); }          \
    CPU_KERNEL(.hash = hash, .scan = scan)
