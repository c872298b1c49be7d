// Cut an operation into tasks, share them out among the threads, and write the results.
//
// A sequence's tokens are cut into tiles. A task is one tile, some of its KV heads, and a part of the cache.

#pragma once

#include "attention.h"

namespace decode_attn {

constexpr int TILE_QUERIES = 256;         // so many running softmaxes stay in the second-level cache
constexpr int BLOCK_BYTES  = 256 * 1024;  // of K and V; a block and the next should fit the second-level cache
constexpr int PROMPT       = 64;          // from so many tokens on, ggml has a tiled kernel of its own

inline bool is_switched_on(const Operation & op) {
    const bool is_batch = op.sequences * op.tokens > 1;
    return has(op.tokens >= PROMPT ? MATRICES : is_batch ? SMALL_BATCHES : WHOLE_VECTORS);
}

class Schedule {
  public:
    Schedule(const Operation & op, int threads) : op(op), threads(threads) {
        tile_tokens = std::min(op.tokens, std::clamp(TILE_QUERIES / op.group, 1, MAX_TOKENS));
        tiles       = divide_up(op.tokens, tile_tokens);
        share_out();
        choose_block();
    }

    // ggml gives each query to a thread of its own. With far fewer threads at work, we could lose to it.
    bool has_enough_tasks() const {
        return 2 * tasks() >= std::min(threads, op.sequences * op.tokens * op.kv_heads * op.group);
    }

    size_t work_bytes() const {
        return (threads * scratch_floats() + std::max(threads, stored_tasks()) * running_floats()) * sizeof(float) + 64;
    }

    // All threads call this. `team` has next_task(), which counts up from the number of threads, and wait_for_all().
    template <typename Team>
    void run(int thread, void * work, Team team) const {
        float * const floats  = (float *) ((uintptr_t(work) + 63) / 64 * 64);
        float * const states  = floats + threads * scratch_floats();
        const Scratch scratch = scratch_at(floats + thread * scratch_floats());

        for (int number = thread; number < tasks(); number = team.next_task()) {
            const Task   task    = task_of(number);
            const Matrix running = running_at(states, parts > 1 ? number : thread);
            begin(task, scratch.queries, running);
            Loop{ op, task, scratch, running }.run();
            if (parts == 1) {
                finish(task, running, 0, 1);
            }
        }
        if (parts > 1) {
            team.wait_for_all();
            for (int number = 0; number < tasks(); number += parts) {
                finish(task_of(number), running_at(states, number), thread, threads);
            }
        }
    }

  private:
    const Operation & op;
    int threads;
    int tile_tokens, tiles;  // of a sequence
    int task_heads;          // the KV heads of a task
    int parts;               // of the cache
    int block;               // cells

    void share_out() {
        // Cut each tile into pieces, until every thread has one; or two, as sequences differ in length.
        const int  pieces   = divide_up(op.sequences > 1 ? 2 * threads : threads, op.sequences * tiles);
        const bool is_light = op.kv_heads * tile_tokens * op.group <= TILE_QUERIES;

        // rung 4
        // Cut a long cache, and leave the heads together: such pieces are equal, and
        // each is read in order. Their softmaxes must be merged, which does not pay for
        // short parts or many queries. Then cut the heads, and the cache only if too few.
        const int most_parts = has(SPLIT_CACHE) ? std::max(op.columns / (2 * BLOCK), 1) : 1;
        if (is_light && pieces <= most_parts) {
            task_heads = op.kv_heads;
            parts      = pieces;
        } else {
            task_heads = is_light && op.kv_heads % pieces == 0 ? op.kv_heads / pieces : 1;
            parts      = std::min(divide_up(pieces, op.kv_heads), most_parts);
        }
        // end
    }

    void choose_block() {
        const size_t cell_bytes = task_heads * (op.keys.row_bytes() + op.values.row_bytes());
        block = BLOCK;
        while (block > SPAN && block * cell_bytes > BLOCK_BYTES) {
            block /= 2;
        }
    }

    int tasks() const { return op.sequences * tiles * (op.kv_heads / task_heads) * parts; }
    int stored_tasks() const { return parts > 1 ? tasks() : 0; }
    int most_queries() const { return task_heads * tile_tokens * op.group; }
    int queries_of(const Task & task) const { return task.kv_heads * task.tokens * op.group; }

    Task task_of(int number) const {
        const int shares      = op.kv_heads / task_heads;
        const int share       = number / parts % shares;
        const int tile        = number / parts / shares;
        const int first_token = tile % tiles * tile_tokens;
        const int tokens      = std::min(tile_tokens, op.tokens - first_token);
        return { tile / tiles, first_token, tokens, share * task_heads, task_heads, number % parts, parts, block };
    }

    int token_of(const Task & task, int query) const { return task.first_token + query / op.group % task.tokens; }

    int head_of(const Task & task, int query) const {
        return (task.first_kv_head + query / op.group / task.tokens) * op.group + query % op.group;
    }

    void begin(const Task & task, Matrix queries, Matrix running) const {
        const float scale = op.scale * LOG2_E;
        for (int query = 0; query < queries_of(task); query++) {
            const int     head  = head_of(task, query);
            const float * given = op.queries.at<float>(token_of(task, query), head, task.sequence);
            std::transform(given, given + op.keys.head_size, queries[query], [&](float x) { return x * scale; });
            if (op.keys.type != Type::F16) {
                round_as_q8_0(queries[query], op.keys.head_size);
            }

            const Running softmax = { running[query], op.values.head_size };
            softmax.clear();
            if (op.sinks && task.part == 0) {
                softmax.start_with_sink(op.sinks[head]);
            }
        }
    }

    // Write every step-th query's result. The other parts' states lie behind those of `running`.
    void finish(const Task & task, Matrix running, int first, int step) const {
        for (int query = first; query < queries_of(task); query += step) {
            const Running softmax = { running[query], op.values.head_size };
            for (int part = 1; part < parts; part++) {
                softmax.merge({ running[part * most_queries() + query], op.values.head_size });
            }
            softmax.write_result(op.result.at<float>(token_of(task, query), head_of(task, query), task.sequence));
        }
    }

    // The work buffer has each thread's scratch, and then the running softmaxes.
    // A span more in each row keeps a column out of one set of the processor's cache.

    Scratch scratch_at(float * floats) const {
        const Matrix queries = { floats, op.keys.head_size };
        const Matrix scores  = { queries[most_queries()], BLOCK };
        const Matrix keys    = { scores[tile_tokens * op.group], BLOCK + SPAN };
        const Matrix values  = { keys[op.keys.head_size], op.values.head_size + SPAN };
        return { queries, scores, keys, values };
    }

    size_t scratch_floats() const {
        return size_t(most_queries()) * op.keys.head_size + size_t(tile_tokens) * op.group * BLOCK +
               op.keys.head_size * (BLOCK + SPAN) + BLOCK * (op.values.head_size + SPAN);
    }

    Matrix running_at(float * states, int slot) const {
        return { states + slot * running_floats(), op.values.head_size + Running::EXTRA };
    }

    size_t running_floats() const { return size_t(most_queries()) * (op.values.head_size + Running::EXTRA); }
};

}  // namespace decode_attn
