// How each type of cache stores a row of numbers. Only this file knows those layouts.
//
// A row is read in spans of 16 numbers. place() says where in the row a span lies, and
// read() gives one of that span's vectors.

#pragma once

#include "vectors.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace decode_attn {

constexpr int SPAN    = 16;
constexpr int VECTORS = SPAN / LANES;  // in a span

enum class Type { F32, F16, Q8_0, Q4_0 };

struct F32 {
    static size_t place(unsigned span) { return span * SPAN * sizeof(float); }

    static Vec read(const char * row, unsigned span, int vector) {
        return load((const float *) (row + place(span)) + vector * LANES);
    }
};

struct F16 {
    static size_t place(unsigned span) { return span * SPAN * sizeof(Half); }

    static Vec read(const char * row, unsigned span, int vector) {
        return widen((const Half *) (row + place(span)) + vector * LANES);
    }
};

// Two spans share a scale, and each number is a byte.
struct Q8_0 {
    Half   scale;
    int8_t numbers[2][SPAN];

    static size_t place(unsigned span) { return span / 2 * sizeof(Q8_0); }

    static Vec read(const char * row, unsigned span, int vector) {
        const Q8_0 & pair = *(const Q8_0 *) (row + place(span));
        return to_floats(widen(pair.numbers[span % 2] + vector * LANES)) * all_of_half(pair.scale);
    }
};

// Two spans share a scale and their bytes: the first has the low four bits. A number is stored plus 8.
struct Q4_0 {
    Half   scale;
    int8_t numbers[SPAN];

    static size_t place(unsigned span) { return span / 2 * sizeof(Q4_0); }

    static Vec read(const char * row, unsigned span, int vector) {
        const Q4_0 & pair = *(const Q4_0 *) (row + place(span));
        const Ints   bits = widen(pair.numbers + vector * LANES) >> int(span % 2 * 4);
        return to_floats((bits & 15) - 8) * all_of_half(pair.scale);
    }
};

// ggml multiplies a quantised K by a query in q8_0. Rounding ours alike gives the same predictions.
inline void round_as_q8_0(float * numbers, int count) {
    for (float * pair = numbers; pair < numbers + count; pair += 2 * SPAN) {
        float largest = FLT_MIN * 127;  // so that zeros have a step too
        for (int i = 0; i < 2 * SPAN; i++) {
            largest = std::max(largest, std::abs(pair[i]));
        }
        const float step = largest / 127;
        for (int i = 0; i < 2 * SPAN; i += LANES) {
            store(pair + i, to_floats(nearest(load(pair + i) / step)) * step);
        }
    }
}

// Call `work` with a value of that type's struct, so that it is compiled for each.
template <typename Work>
void with_type(Type type, Work work) {
    switch (type) {
        case Type::F32:  return work(F32{});
        case Type::F16:  return work(F16{});
        case Type::Q8_0: return work(Q8_0{});
        case Type::Q4_0: return work(Q4_0{});
    }
}

inline int span_bytes(Type type) {
    int bytes = 0;
    with_type(type, [&](auto stored) { bytes = stored.place(2) / 2; });
    return bytes;
}

}  // namespace decode_attn
