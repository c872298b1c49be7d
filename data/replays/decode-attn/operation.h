// What is to be computed, and which cells of the cache a token sees.

#pragma once

#include "cache-types.h"
#include "rungs.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace decode_attn {

constexpr int BLOCK = 64;  // cells, at most

// Rows of numbers, with the bytes from one to the next along ggml's dimensions 1 to 3.
struct Tensor {
    char * data;
    size_t per_row, per_head, per_sequence;

    template <typename Number>
    Number * at(int row, int head, int sequence) const {
        return (Number *) (data + row * per_row + head * per_head + sequence * per_sequence);
    }
};

struct Cache {
    Tensor rows;
    Type   type;
    int    head_size;

    size_t row_bytes() const { return size_t(head_size) / SPAN * span_bytes(type); }
};

struct Operation {
    int sequences, tokens;  // the tokens of each sequence
    int kv_heads, group;    // `group` query heads share each KV head
    int columns;            // of the mask: the cells that a token may see

    Tensor queries, result;  // floats, with a row for each token
    Cache  keys, values;
    Tensor mask;   // F16, with a row for each token; its data may be null
    Tensor index;  // each column's row in a unified cache, or -1; without data, the column is the row

    const float * sinks;  // one for each head, or null
    float         scale, soft_cap;

    int row_of(int column, int sequence) const {
        return index.data ? index.at<int32_t>(0, 0, sequence)[column] : column;
    }
};

// The cells of one block that a token sees. They are padded to whole vectors, with a bias of -inf.
struct Cells {
    alignas(64) float bias[BLOCK];
    int32_t rows[BLOCK];
    int     count;
};

// The quick way for most blocks: take one that is all visible or all hidden, and return true.
inline bool take_uniform(const Operation & op, const Half * mask, int sequence, int start, int end, Cells & cells) {
    if ((end - start) % LANES != 0) {
        return false;
    }
    Vec highest = all(-INFINITY), minus_lowest = all(-INFINITY);
    for (int column = start; column < end; column += LANES) {
        const Vec bias = mask ? widen(mask + column) : all(0);
        store(cells.bias + (column - start), bias);
        highest      = larger(highest, bias);
        minus_lowest = larger(minus_lowest, -bias);
    }
    if (has(SKIP_HIDDEN) && largest_lane(highest) == -INFINITY) {
        cells.count = 0;
        return true;
    }
    int lowest_row = 0;
    for (int column = start; column < end; column++) {
        const int row = op.row_of(column, sequence);
        cells.rows[column - start] = row;
        lowest_row = std::min(lowest_row, row);
    }
    cells.count = end - start;
    return lowest_row == 0 && largest_lane(minus_lowest) < INFINITY;
}

inline void find_cells(const Operation & op, int sequence, int token, int start, int end, Cells & cells) {
    const Half * mask = op.mask.data ? op.mask.at<Half>(token, 0, sequence) : nullptr;
    if (take_uniform(op, mask, sequence, start, end, cells)) {
        return;
    }
    // rung 3
    // A hidden cell is never read. So it costs nothing, and may hold anything.
    cells.count = 0;
    for (int column = start; column < end; column++) {
        const float bias = mask ? all_of_half(mask[column])[0] : 0;
        const int   row  = op.row_of(column, sequence);
        if (row < 0 || (has(SKIP_HIDDEN) && bias == -INFINITY)) {
            continue;
        }
        cells.bias[cells.count] = bias;
        cells.rows[cells.count] = row;
        cells.count++;
    }
    // end
    for (int i = cells.count; i % LANES != 0; i++) {
        cells.bias[i] = -INFINITY;
        cells.rows[i] = cells.rows[0];
    }
}

}  // namespace decode_attn
