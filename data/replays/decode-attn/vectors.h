// Vectors of floats. Nothing outside this file depends on the instruction set.
// GCC and Clang give these types +, -, *, / and [], and fuse `a * b + c` into one instruction.

#pragma once

#include <cstdint>
#include <cstring>

#if defined(__GNUC__) && defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#    pragma GCC diagnostic push
#    if __GNUC__ == 12  // which warns of its own AVX-512 header
#        pragma GCC diagnostic ignored "-Wuninitialized"
#        pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#    endif
#    include <immintrin.h>
#    pragma GCC diagnostic pop
#    define DECODE_ATTN_HAS_VECTORS
#elif defined(__GNUC__) && defined(__aarch64__) && defined(__ARM_NEON)
#    include <arm_neon.h>
#    define DECODE_ATTN_HAS_VECTORS
#endif

#ifdef DECODE_ATTN_HAS_VECTORS

namespace decode_attn {

using Half = uint16_t;  // the bits of an F16

// Each instruction set says how to fill a vector, and how to look across its lanes.
// Lane i of sum_each(x) is the sum of the lanes of x[i].

#if defined(__AVX512F__)

constexpr int LANES = 16, REGISTERS = 32;
using Vec  = __m512;
using Ints = int32_t __attribute__((vector_size(64)));

inline Vec   all(float x)            { return _mm512_set1_ps(x); }
inline Vec   all_of_half(Half x)     { return _mm512_cvtph_ps(_mm256_set1_epi16(x)); }
inline Vec   widen(const Half * p)   { return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *) p)); }
inline Ints  widen(const int8_t * p) { return (Ints) _mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *) p)); }
inline Ints  nearest(Vec x)          { return (Ints) _mm512_cvtps_epi32(x); }
inline Vec   larger(Vec a, Vec b)    { return _mm512_max_ps(a, b); }
inline float largest_lane(Vec x)     { return _mm512_reduce_max_ps(x); }

inline Vec sum_each(const Vec * x) {
    auto two    = [](Vec a, Vec b) { return _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b); };
    auto join   = [](Vec a, Vec b) { return _mm512_shuffle_ps(a, b, 0x44) + _mm512_shuffle_ps(a, b, 0xEE); };
    auto four   = [&](int i) { return join(two(x[i], x[i + 1]), two(x[i + 2], x[i + 3])); };
    auto halves = [](Vec a, Vec b) { return _mm512_shuffle_f32x4(a, b, 0x88) + _mm512_shuffle_f32x4(a, b, 0xDD); };
    return halves(halves(four(0), four(4)), halves(four(8), four(12)));
}

#elif defined(__AVX2__)

constexpr int LANES = 8, REGISTERS = 16;
using Vec  = __m256;
using Ints = int32_t __attribute__((vector_size(32)));

inline Vec  all(float x)            { return _mm256_set1_ps(x); }
inline Vec  all_of_half(Half x)     { return _mm256_cvtph_ps(_mm_set1_epi16(x)); }
inline Vec  widen(const Half * p)   { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *) p)); }
inline Ints widen(const int8_t * p) { return (Ints) _mm256_cvtepi8_epi32(_mm_loadu_si64(p)); }
inline Ints nearest(Vec x)          { return (Ints) _mm256_cvtps_epi32(x); }
inline Vec  larger(Vec a, Vec b)    { return _mm256_max_ps(a, b); }

inline float largest_lane(Vec x) {
    x = larger(x, _mm256_permute2f128_ps(x, x, 0x01));
    x = larger(x, _mm256_permute_ps(x, 0x4E));
    x = larger(x, _mm256_permute_ps(x, 0xB1));
    return x[0];
}

inline Vec sum_each(const Vec * x) {
    auto two    = [](Vec a, Vec b) { return _mm256_unpacklo_ps(a, b) + _mm256_unpackhi_ps(a, b); };
    auto join   = [](Vec a, Vec b) { return _mm256_shuffle_ps(a, b, 0x44) + _mm256_shuffle_ps(a, b, 0xEE); };
    auto four   = [&](int i) { return join(two(x[i], x[i + 1]), two(x[i + 2], x[i + 3])); };
    auto halves = [](Vec a, Vec b) { return _mm256_blend_ps(a, b, 0xF0) + _mm256_permute2f128_ps(a, b, 0x21); };
    return halves(four(0), four(4));
}

#else  // NEON

constexpr int LANES = 4, REGISTERS = 32;
using Vec  = float32x4_t;
using Ints = int32x4_t;

inline Vec   all(float x)          { return vdupq_n_f32(x); }
inline Vec   all_of_half(Half x)   { return vcvt_f32_f16(vreinterpret_f16_u16(vdup_n_u16(x))); }
inline Vec   widen(const Half * p) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p))); }
inline Ints  nearest(Vec x)        { return vcvtnq_s32_f32(x); }
inline Vec   larger(Vec a, Vec b)  { return vmaxq_f32(a, b); }
inline float largest_lane(Vec x)   { return vmaxvq_f32(x); }

inline Ints widen(const int8_t * p) {
    uint32_t four;
    memcpy(&four, p, sizeof(four));
    return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(four))));
}

inline Vec sum_each(const Vec * x) {
    return vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3]));
}

#endif

// Our own floats are aligned, so these two can treat them as vectors.
using AliasedVec = float __attribute__((vector_size(sizeof(Vec)), may_alias));

inline Vec  load(const float * p)   { return *(const AliasedVec *) p; }
inline void store(float * p, Vec x) { *(AliasedVec *) p = x; }
inline Vec  to_floats(Ints x)       { return __builtin_convertvector(x, Vec); }

// On x86, the compiler would else load a vector anew for each product that it enters.
inline Vec in_register(Vec x) {
#ifdef __AVX2__
    __asm__("" : "+v"(x));
#endif
    return x;
}

}  // namespace decode_attn

#endif
