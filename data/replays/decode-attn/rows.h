// Rows of numbers, in the cache or in floats of our own, and how they are read.

#pragma once

#include "cache-types.h"

#include <array>
#include <type_traits>

#define UNROLLED _Pragma("GCC unroll 16")

namespace decode_attn {

constexpr int MAX_HEAD_SIZE = 576;

inline int divide_up(int count, int size) { return (count + size - 1) / size; }

// Some rows of K or V, for one head.
struct Rows {
    Type            type;
    const char *    origin;  // that head's row 0
    size_t          stride;  // bytes
    const int32_t * chosen;
    int             count;
    int             spans;  // in a row
    const char *    ahead;  // where as many bytes start that will be needed soon

    Rows part(int start, int length) const {
        return { type, origin, stride, chosen + start, length, spans, ahead + start * spans * span_bytes(type) };
    }
};

// With each span that it reads, this asks for a few more bytes ahead. So memory streams evenly and in order,
// while the products jump from row to row. The processor's own prefetching is too late for that.
template <typename Stored>
struct Reader : Rows {
    int step;  // bytes

    Vec read(int row, int span, int vector) {
        if (vector == 0 && !std::is_same_v<Stored, F32>) {
            __builtin_prefetch(ahead, 0, 1);
            ahead += step;
        }
        return Stored::read(origin + chosen[row] * stride, span, vector);
    }
};

// Call `work` with a reader that will pass over all the rows so many times.
template <typename Work>
void with_reader(const Rows & rows, int passes, Work work) {
    const int step = divide_up(span_bytes(rows.type), passes);
    with_type(rows.type, [&](auto stored) { work(Reader<decltype(stored)>{ rows, step }); });
}

// Call use(row, d, vector) for each vector of each row, with the number d at which it starts.
template <typename Use>
void for_each_vector(const Rows & rows, Use use) {
    with_reader(rows, 1, [=](auto reader) {
        for (int row = 0; row < rows.count; row++) {
            for (int span = 0; span < rows.spans; span++) {
                UNROLLED for (int v = 0; v < VECTORS; v++) {
                    use(row, span * SPAN + v * LANES, reader.read(row, span, v));
                }
            }
        }
    });
}

inline constexpr auto IN_ORDER = [] {
    std::array<int32_t, MAX_HEAD_SIZE> rows = {};
    for (int i = 0; i < MAX_HEAD_SIZE; i++) {
        rows[i] = i;
    }
    return rows;
}();

// Floats of our own.
struct Matrix {
    float * first;
    int     stride;

    float * operator[](int row) const { return first + size_t(row) * stride; }
    Matrix  from(int row) const { return { (*this)[row], stride }; }

    Rows as_rows(int count, int width) const {
        const char * origin = (const char *) first;
        return { Type::F32, origin, stride * sizeof(float), IN_ORDER.data(), count, width / SPAN, origin };
    }
};

}  // namespace decode_attn
