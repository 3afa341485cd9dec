/* The compiler attributes that Cython cannot spell. simd.pxd presents them as types. */
#pragma once
#include <limits.h> /* defines __GLIBC__ */

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

#if defined(__x86_64__)
#define TARGET(features) __attribute__((target(features)))
#define SUPPORTS(feature) __builtin_cpu_supports(feature)
#else
#define TARGET(features)
#define SUPPORTS(feature) 0
#endif

#define INLINED inline __attribute__((always_inline))
#define FOR_AVX2 TARGET("avx2,fma")
#define FOR_AVX512 TARGET("avx512f")
#define HAS_AVX2 (SUPPORTS("avx2") && SUPPORTS("fma"))
#define HAS_AVX512 SUPPORTS("avx512f")

typedef float floats4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef float floats8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef float floats16 __attribute__((vector_size(64), aligned(4), may_alias));
