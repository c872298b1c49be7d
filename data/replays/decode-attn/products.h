// The two products of attention, on one block of the cache. Each keeps a tile of sums in registers.

#pragma once

#include "rows.h"
#include "rungs.h"

#include <algorithm>
#include <type_traits>

namespace decode_attn {

constexpr int SUMS = REGISTERS / 2;  // the other registers hold what is multiplied

// Call work(number), where the number is a constant, so that loops up to it can be unrolled.
template <int MOST, typename Work>
void with_constant(int number, Work work) {
    if (number == MOST) {
        work(std::integral_constant<int, MOST>());
    } else if constexpr (MOST > 1) {
        with_constant<MOST - 1>(number, work);
    }
}

// rung 2
// The queries of a run use each vector of K or V while it is in a register. A run has at most MOST.
template <int MOST>
struct Runs {
    int queries;

    int count() const { return has(SHARED_LOADS) ? divide_up(queries, MOST) : queries; }

    template <typename Work>
    void each(Work work) const {
        const int longest = divide_up(queries, count());
        for (int first = 0; first < queries; first += longest) {
            with_constant<MOST>(std::min(longest, queries - first), [&](auto length) { work(first, length); });
        }
    }
};
// end

// rung 0
// The scores of a few queries for LANES keys. Each dot product stays spread over the lanes until the end.
template <int QUERIES, typename Reader>
void dot_tile(Matrix queries, Reader & __restrict keys, int start, Matrix scores) {
    constexpr int KEYS = SUMS / 4;
    Vec dots[QUERIES][LANES];
    for (int first = 0; first < LANES; first += KEYS) {
        Vec sums[QUERIES][KEYS] = {};
        for (int span = 0; span < keys.spans; span++) {
            UNROLLED for (int v = 0; v < VECTORS; v++) {
                Vec numbers[KEYS];
                UNROLLED for (int k = 0; k < KEYS; k++) {
                    numbers[k] = keys.read(start + first + k, span, v);
                }
                UNROLLED for (int q = 0; q < QUERIES; q++) {
                    const Vec query = in_register(load(queries[q] + span * SPAN + v * LANES));
                    UNROLLED for (int k = 0; k < KEYS; k++) {
                        sums[q][k] += numbers[k] * query;
                    }
                }
            }
        }
        UNROLLED for (int q = 0; q < QUERIES; q++) {
            UNROLLED for (int k = 0; k < KEYS; k++) {
                dots[q][first + k] = sums[q][k];
            }
        }
    }
    for (int q = 0; q < QUERIES; q++) {
        store(scores[q] + start, sum_each(dots[q]));
    }
}
// end

// scores[q][i] = queries[q] . keys[i], for so many queries. The keys must be padded to whole vectors.
inline void dot(Matrix queries, int count, const Rows & keys, Matrix scores) {
    const Runs<4> runs = { count };
    with_reader(keys, runs.count(), [&](auto reader) {
        for (int start = 0; start < keys.count; start += LANES) {
            runs.each([&](int first, auto length) {
                dot_tile<length>(queries.from(first), reader, start, scores.from(first));
            });
        }
    });
}

// For a few queries, add factor * row over all rows, in so many SPANS from `span` on.
template <int QUERIES, int SPANS, typename Reader>
void multiply_tile(Matrix factors, Reader & __restrict rows, int span, Matrix results) {
    constexpr int WIDTH = SPANS * VECTORS;
    Vec sums[QUERIES][WIDTH];
    UNROLLED for (int q = 0; q < QUERIES; q++) {
        UNROLLED for (int w = 0; w < WIDTH; w++) {
            sums[q][w] = load(results[q] + span * SPAN + w * LANES);
        }
    }
    for (int i = 0; i < rows.count; i++) {
        Vec numbers[WIDTH];
        UNROLLED for (int w = 0; w < WIDTH; w++) {
            numbers[w] = rows.read(i, span + w / VECTORS, w % VECTORS);
        }
        UNROLLED for (int q = 0; q < QUERIES; q++) {
            UNROLLED for (int w = 0; w < WIDTH; w++) {
                sums[q][w] += numbers[w] * all(factors[q][i]);
            }
        }
    }
    UNROLLED for (int q = 0; q < QUERIES; q++) {
        UNROLLED for (int w = 0; w < WIDTH; w++) {
            store(results[q] + span * SPAN + w * LANES, sums[q][w]);
        }
    }
}

// results[q] += the sum of factors[q][i] * rows[i], for so many queries.
inline void multiply(Matrix factors, int count, const Rows & rows, Matrix results) {
    const Runs<6> runs = { count };
    with_reader(rows, runs.count(), [&](auto reader) {
        runs.each([&](int first, auto length) {
            constexpr int SPANS = std::clamp(SUMS / VECTORS / length, 1, 4);
            int span = 0;
            for (; span + SPANS <= rows.spans; span += SPANS) {
                multiply_tile<length, SPANS>(factors.from(first), reader, span, results.from(first));
            }
            for (; span < rows.spans; span++) {
                multiply_tile<length, 1>(factors.from(first), reader, span, results.from(first));
            }
        });
    });
}

}  // namespace decode_attn
