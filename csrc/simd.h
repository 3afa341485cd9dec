/* VECTORISED before a function builds it once for each x86-64 vector width; the loader picks the one that the
 * processor has. Elsewhere it does nothing: Arm's baseline already has NEON. */
#pragma once
#include <limits.h> /* defines __GLIBC__ */

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif
