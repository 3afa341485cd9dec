/* The one matrix product behind the KL updates, on tiles that stay in cache.
 *
 * BLAS would pack its operands on every call and needs a second pass for the division; here twelve vectors of sums
 * stay in registers and are divided on their way out. Its body is compiled once for each vector width. */
#ifndef LANES

enum finish { STORE, ADD, DIVIDE }; /* out = a b;  out += a b;  out = numerator / (a b) */

struct product {
    long rows, columns, depth; /* rows: a multiple of 4; columns: of the vector width, and b's and out's row length */
    const float *a;
    long a_row, a_step; /* a[row, k] is a[row * a_row + k * a_step], so that a may be transposed */
    const float *b, *numerator;
    float *out;
    enum finish finish;
};

#define JOIN_(name, lanes) name##lanes
#define JOIN(name, lanes) JOIN_(name, lanes)

#define LANES 4
#define TARGET
#include "nmf_product.h"

#if defined(__x86_64__)
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#include "nmf_product.h"
#define LANES 16
#define TARGET __attribute__((target("avx512f")))
#include "nmf_product.h"

static int widest_lanes(void) {
    if (__builtin_cpu_supports("avx512f")) return 16;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 8 : 4;
}
static void multiply(int lanes, struct product p) { (lanes == 16 ? product16 : lanes == 8 ? product8 : product4)(p); }
#else
static int widest_lanes(void) { return 4; }
static void multiply(int lanes, struct product p) { product4(p); }
#endif

#else

TARGET static inline __attribute__((always_inline)) void JOIN(block, LANES)(struct product p, long row, long column,
                                                                            const int rows, const int vectors) {
    typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
    vector sums[8][3];
    const float *a = p.a + row * p.a_row, *b = p.b + column;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < vectors; j++) sums[i][j] = (vector){0};
    for (long k = 0; k < p.depth; k++, a += p.a_step, b += p.columns)
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < vectors; j++) sums[i][j] += a[i * p.a_row] * ((const vector *)b)[j];
#pragma GCC unroll 8
    for (int i = 0; i < rows; i++)
#pragma GCC unroll 3
        for (int j = 0; j < vectors; j++) {
            long at = (row + i) * p.columns + column + j * LANES;
            vector *out = (vector *)(p.out + at);
            if (p.finish == DIVIDE) *out = *(const vector *)(p.numerator + at) / (sums[i][j] + 1e-30f); /* padding is 0 */
            else if (p.finish == ADD) *out += sums[i][j];
            else *out = sums[i][j];
        }
}

TARGET static void JOIN(product, LANES)(struct product p) {
    for (long column = 0; column < p.columns;) {
        long left = (p.columns - column) / LANES, vectors = left == 4 ? 2 : left > 3 ? 3 : left, row = 0;
        if (vectors == 3) for (; row < p.rows; row += 4) JOIN(block, LANES)(p, row, column, 4, 3);
        if (vectors == 2) for (; row < p.rows; row += 4) JOIN(block, LANES)(p, row, column, 4, 2);
        for (; row + 8 <= p.rows; row += 8) JOIN(block, LANES)(p, row, column, 8, 1);
        if (row < p.rows) JOIN(block, LANES)(p, row, column, 4, 1);
        column += vectors * LANES;
    }
}

#undef LANES
#undef TARGET
#endif
