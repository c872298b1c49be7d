// The loop: take some queries through the cache, block by block.

#pragma once

#include "operation.h"
#include "products.h"
#include "softmax.h"

namespace decode_attn {

constexpr int MAX_TOKENS   = 64;  // of a task
constexpr int MANY_QUERIES = 32;  // for so many on one KV head, it pays to widen and transpose a block

// Some tokens of a sequence and some KV heads, with every `parts`-th block from the block `part` on.
// Its queries are numbered by KV head, then by token, then by their place in the group.
struct Task {
    int sequence, first_token, tokens;
    int first_kv_head, kv_heads;
    int part, parts;
    int block;  // cells
};

// A thread's own floats.
struct Scratch {
    Matrix queries, scores, transposed_keys, widened_values;
};

// rung 6
// Many queries share a block that is widened once. With K transposed, both products are one `multiply`.
inline Rows widened(const Rows & values, Matrix into) {
    for_each_vector(values, [=](int cell, int d, Vec numbers) { store(into[cell] + d, numbers); });
    return into.as_rows(values.count, values.spans * SPAN);
}

inline Rows transposed(const Rows & keys, Matrix into) {
    for_each_vector(keys, [=](int cell, int d, Vec numbers) {
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            into[d + lane][cell] = numbers[lane];
        }
    });
    return into.as_rows(keys.spans * SPAN, keys.count);
}
// end

struct Loop {
    const Operation & op;
    const Task &      task;
    const Scratch &   scratch;
    Matrix            running;  // each query's softmax

    // The blocks are the outer loop, because a model's cache keeps all heads of a cell side by side.
    void run() const {
        Cells     cells[MAX_TOKENS];
        const int step = task.parts * task.block;
        for (int start = task.part * task.block; start < op.columns; start += step) {
            const int end      = std::min(start + task.block, op.columns);
            const int next_row = op.row_of(std::min(start + step, op.columns - 1), task.sequence);

            // rung 5
            // Each token has its own cells. Tokens go through a block together only if all see all of it.
            bool is_together = has(MATRICES) && task.tokens * op.group >= MANY_QUERIES;
            for (int token = 0; token < task.tokens; token++) {
                find_cells(op, task.sequence, task.first_token + token, start, end, cells[token]);
                is_together &= cells[token].count == task.block;
            }
            const int tokens = is_together ? task.tokens : 1;
            for (int kv_head = 0; kv_head < task.kv_heads; kv_head++) {
                for (int token = 0; token < task.tokens; token += tokens) {
                    if (cells[token].count > 0) {
                        attend(kv_head, token, cells + token, is_together, next_row);
                    }
                }
            }
            // end
        }
    }

    // Score a block, update the softmax, and add its values: for one KV head, and one token or all.
    void attend(int kv_head, int token, const Cells * cells, bool is_together, int next_row) const {
        const int    first   = (kv_head * task.tokens + token) * op.group;
        const int    count   = (is_together ? task.tokens : 1) * op.group;
        const Matrix queries = scratch.queries.from(first);
        const Matrix scores  = scratch.scores;
        const Rows   keys    = rows_in(op.keys, task.first_kv_head + kv_head, *cells, next_row);
        Rows         values  = rows_in(op.values, task.first_kv_head + kv_head, *cells, next_row);

        if (is_together) {
            std::fill(scores[0], scores[count], 0.0f);
            multiply(queries, count, transposed(keys, scratch.transposed_keys), scores);
            values = widened(values, scratch.widened_values);
        } else {
            dot(queries, count, keys, scores);
        }
        // rung 1
        // One softmax update for the whole block, and not for each vector of its scores.
        const int update_every = has(BLOCK_SOFTMAX) ? BLOCK : LANES;
        for (int start = 0; start < cells->count; start += update_every) {
            const int    length  = std::min(update_every, cells->count - start);
            const Matrix weights = { scores[0] + start, scores.stride };
            for (int query = 0; query < count; query++) {
                const Running softmax = { running[first + query], op.values.head_size };
                softmax.weigh(weights[query], cells[query / op.group].bias + start, length, op.soft_cap);
            }
            multiply(weights, count, values.part(start, length), running.from(first));
        }
        // end
    }

    // A model's block is [cell 0: head 0, head 1, ...][cell 1: ...]. The work on head h prefetches the h-th
    // stretch of the next block, whichever heads lie there, so that all heads together fetch it in order.
    // Where each head has a cache of its own, it prefetches its own next block.
    Rows rows_in(const Cache & cache, int kv_head, const Cells & cells, int next_row) const {
        const Tensor & rows    = cache.rows;
        const size_t   stretch = rows.per_head < rows.per_row ? task.block * rows.per_head : rows.per_head;
        const char *   origin  = rows.at<char>(0, kv_head, task.sequence);
        const char *   ahead   = rows.at<char>(std::max(next_row, 0), 0, task.sequence) + kv_head * stretch;
        return { cache.type, origin, rows.per_row, cells.rows, cells.count, cache.head_size / SPAN, ahead };
    }
};

}  // namespace decode_attn
