/* The processor's widest vectors of floats. */
#pragma once

#include <immintrin.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16") for

#if defined(__AVX512F__)

enum { LANES = 16, STAGES = 4 };
typedef float Vector __attribute__((vector_size(64)));
typedef int32_t Integers __attribute__((vector_size(64)));
#define LANE_NUMBERS ((Integers){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
typedef __mmask16 Mask;
#define VECTOR(name) _mm512_##name##_ps
#define VECTOR_TO_INTEGERS _mm512_cvtps_epi32

INLINE Mask first_lanes(int64_t count) { return count >= LANES ? 0xffff : (1u << count) - 1; }
INLINE Vector load_some(const float *from, Mask mask) { return _mm512_maskz_loadu_ps(mask, from); }
INLINE void store_few(float *to, int64_t count, Vector x) {
    _mm512_mask_storeu_ps(to, first_lanes(count), x);
}

INLINE float sum_of_lanes(Vector x) { return _mm512_reduce_add_ps(x); }
INLINE Vector permuted(Vector x, Integers lanes) { return _mm512_permutexvar_ps((__m512i)lanes, x); }

INLINE void interleave(Vector a, Vector b, Vector *low, Vector *high) {
    __m512i places = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    *low = _mm512_permutex2var_ps(a, places, b);
    *high = _mm512_permutex2var_ps(a, _mm512_add_epi32(places, _mm512_set1_epi32(8)), b);
}

#elif defined(__AVX2__) && defined(__FMA__)

enum { LANES = 8, STAGES = 3 };
typedef float Vector __attribute__((vector_size(32)));
typedef int32_t Integers __attribute__((vector_size(32)));
#define LANE_NUMBERS ((Integers){0, 1, 2, 3, 4, 5, 6, 7})
typedef __m256i Mask;
#define VECTOR(name) _mm256_##name##_ps
#define VECTOR_TO_INTEGERS _mm256_cvtps_epi32

INLINE Mask first_lanes(int64_t count) {
    return (Mask)(LANE_NUMBERS < (int32_t)(count >= LANES ? LANES : count));
}
INLINE Vector load_some(const float *from, Mask mask) { return _mm256_maskload_ps(from, mask); }

/* Before Zen 4, a store with a mask takes AMD's processors as long as twenty plain ones. */
INLINE void store_few(float *to, int64_t count, Vector x) {
    __m128 rest = _mm256_castps256_ps128(x);
    if (count & 4) _mm_storeu_ps(to, rest), rest = _mm256_extractf128_ps(x, 1), to += 4;
    if (count & 2) _mm_storel_pi((__m64 *)to, rest), rest = _mm_movehl_ps(rest, rest), to += 2;
    if (count & 1) _mm_store_ss(to, rest);
}

INLINE Vector permuted(Vector x, Integers lanes) { return _mm256_permutevar8x32_ps(x, (__m256i)lanes); }

INLINE float sum_of_lanes(Vector x) {
    __m128 four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1),
           two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

INLINE void interleave(Vector a, Vector b, Vector *low, Vector *high) {
    Vector first = _mm256_unpacklo_ps(a, b), second = _mm256_unpackhi_ps(a, b);
    *low = _mm256_permute2f128_ps(first, second, 0x20);
    *high = _mm256_permute2f128_ps(first, second, 0x31);
}

#else
#error "this processor has neither AVX-512 nor AVX2"
#endif

INLINE Vector repeated(float x) { return VECTOR(set1)(x); }
INLINE Vector load(const float *from) { return VECTOR(loadu)(from); }

/* A comparison gives a lane of all ones where it holds, and as a float that is a NaN. */
INLINE Vector zero_unless(Integers holds, Vector x) { return (Vector)(holds & (Integers)x); }
INLINE Vector nan_if(Integers holds, Vector x) { return (Vector)(holds | (Integers)x); }

/* If either operand is NaN, these instructions give the second. */
INLINE Vector clipped(Vector x, Vector low, Vector high) { return VECTOR(min)(high, VECTOR(max)(low, x)); }
INLINE Vector larger(Vector a, Vector b) { return nan_if(a != a, VECTOR(max)(a, b)); }

/* exp(x) - 1, to a few units in the last place, with x kept within 87 of zero. */
INLINE Vector exp_minus_one(Vector x) {
    x = clipped(x, repeated(-87), repeated(87));
    Integers twos = (Integers)VECTOR_TO_INTEGERS(x * 1.44269504f);
    Vector whole = __builtin_convertvector(twos, Vector), power = (Vector)((twos + 127) << 23);
    Vector rest = x - whole * 0.693359375f + whole * 2.12194440e-4f; /* the logarithm of 2, in two parts */
    Vector series = repeated(1.0f / 5040);
    UNROLLED (int n = 6, factorial = 720; n > 0; factorial /= n--) series = series * rest + 1.0f / factorial;
    return series * rest * power + (power - 1);
}

/* These touch no more than `count` floats. A mask is slow on some processors, so a whole vector has none. */
INLINE Vector load_first(const float *from, int64_t count) {
    return count >= LANES ? load(from) : load_some(from, first_lanes(count));
}
INLINE void store_first(float *to, int64_t count, Vector x) {
    count >= LANES ? VECTOR(storeu)(to, x) : store_few(to, count, x);
}

INLINE void copy(float *to, const float *from, int64_t count) {
    for (; count > 0; to += LANES, from += LANES, count -= LANES)
        store_first(to, count, load_first(from, count));
}

INLINE void add_to(float *to, const float *from, int64_t count) {
    for (; count > 0; to += LANES, from += LANES, count -= LANES)
        store_first(to, count, load_first(to, count) + load_first(from, count));
}

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t pieces(int64_t size, int64_t piece) { return (size + piece - 1) / piece; }
