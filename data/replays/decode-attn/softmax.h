// The running softmax of one query. Scores are kept times log2(e), so that a weight is a power of two.

#pragma once

#include "vectors.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace decode_attn {

constexpr float LOG2_E = 1.44269504f;
constexpr float LN_2   = 0.69314718f;

// 2^x up to x = 127, within 4 parts in a million. It is exactly 0 from -127 down, and NaN for NaN.
inline Vec power_of_two(Vec x) {
    using Bits = uint32_t __attribute__((vector_size(sizeof(Vec))));

    x = larger(all(-127), x);
    const Ints whole    = nearest(x);
    const Vec  of_whole = (Vec) (((Bits) whole + 127) << 23);  // a float with that exponent
    const Vec  rest     = x - to_floats(whole);

    constexpr float C1 = LN_2, C2 = C1 * LN_2 / 2, C3 = C2 * LN_2 / 3, C4 = C3 * LN_2 / 4, C5 = C4 * LN_2 / 5;
    return of_whole * (1 + rest * (C1 + rest * (C2 + rest * (C3 + rest * (C4 + rest * C5)))));  // Taylor's series
}

// cap * tanh(score / cap)
inline Vec soft_capped(Vec scores, float cap) {
    const Vec exponent = scores * (2 / cap);
    const Vec growth   = power_of_two(-larger(all(-100), -exponent));
    return cap * LOG2_E * (growth - 1) / (growth + 1);
}

// What a query has gathered so far, in a row of `size` + EXTRA floats. Its result is weighted / sum(total).
struct Running {
    static constexpr int EXTRA = 32;

    float * weighted;  // the sum of weight * value
    int     size;

    float * total() const { return weighted + size; }        // the sum of the weights, spread over the lanes
    float & top() const { return weighted[size + LANES]; }  // the largest score; a weight is 2^(score - top)

    void clear() const {
        std::fill_n(weighted, size + LANES, 0.0f);
        top() = -FLT_MAX;  // finite, so that a hidden cell weighs 2^-inf = 0
    }

    // A sink is a score without a value.
    void start_with_sink(float sink) const {
        top()      = std::max(sink * LOG2_E, -FLT_MAX);
        total()[0] = 1;
    }

    void raise_top(float score) const {
        if (score <= top()) {
            return;
        }
        const float factor = exp2f(top() - score);
        for (int d = 0; d < size + LANES; d += LANES) {
            store(weighted + d, load(weighted + d) * factor);
        }
        top() = score;
    }

    // One update: cap the scores, add the mask's bias, and turn them into weights.
    void weigh(float * scores, const float * bias, int count, float cap) const {
        Vec tops = all(-INFINITY);
        for (int i = 0; i < count; i += LANES) {
            const Vec capped = cap == 0 ? load(scores + i) : soft_capped(load(scores + i), cap);
            const Vec biased = capped + load(bias + i) * LOG2_E;
            store(scores + i, biased);
            tops = larger(tops, biased);
        }
        raise_top(largest_lane(tops));

        const float largest = top();
        Vec         sum     = load(total());
        for (int i = 0; i < count; i += LANES) {
            const Vec weights = power_of_two(load(scores + i) - largest);
            store(scores + i, weights);
            sum += weights;
        }
        store(total(), sum);
    }

    void merge(Running part) const {
        raise_top(part.top());
        part.raise_top(top());
        for (int d = 0; d < size + LANES; d += LANES) {
            store(weighted + d, load(weighted + d) + load(part.weighted + d));
        }
    }

    void write_result(float * output) const {
        float sum = 0;
        for (int lane = 0; lane < LANES; lane++) {
            sum += total()[lane];
        }
        const float factor = sum == 0 ? 0 : 1 / sum;  // 0 if the mask hides everything
        for (int d = 0; d < size; d++) {
            output[d] = weighted[d] * factor;
        }
    }
};

}  // namespace decode_attn
