// Attention for one token at a time, for ggml's CPU back end with AVX2 or AVX-512 and an F16 cache.
//
// It is a ladder of five ideas. GGML_DECODE_RUNGS=n in the environment switches on the first n, and the
// default is all five. Even rung 0 differs from ggml's own loop: it computes a vector of scores at a time,
// and prefetches the cache.

#include "ggml-cpu-impl.h"
#include "ggml-impl.h"
#include "vec.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdlib>

#if !(defined(__AVX2__) && defined(__FMA__) && defined(__F16C__))

bool ggml_decode_attn(const ggml_compute_params *, ggml_tensor *) { return false; }

#else

namespace {

enum Rung {
    BLOCK_SOFTMAX = 1,  // one softmax update for each block of positions
    SHARED_LOADS,       // one load of K and V for the heads of a group
    SKIP_HIDDEN,        // no work on a block that the mask hides
    SPLIT_CACHE,        // the threads share out the cache, and not the heads
    SMALL_BATCHES,      // several tokens or sequences, each of which skips by itself
};

bool has(Rung rung) {
    static const char * chosen = getenv("GGML_DECODE_RUNGS");
    static const int    rungs  = chosen ? atoi(chosen) : SMALL_BATCHES;
    return rung <= rungs;
}

// ---- Vectors of floats. Nothing else depends on the instruction set.

#if defined(__AVX512F__) && defined(__AVX512DQ__)

using Vec = __m512;
constexpr int LANES = 16;
constexpr int TILE  = 4;  // running sums for each head, so that those of four heads fill half of the registers

Vec   all(float x)                 { return _mm512_set1_ps(x); }
Vec   load(const float * p)        { return _mm512_loadu_ps(p); }
Vec   load(const ggml_fp16_t * p)  { return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *) p)); }
void  store(float * p, Vec x)      { _mm512_storeu_ps(p, x); }
Vec   add(Vec a, Vec b)            { return _mm512_add_ps(a, b); }
Vec   mul(Vec a, Vec b)            { return _mm512_mul_ps(a, b); }
Vec   mul_add(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
Vec   larger(Vec a, Vec b)         { return _mm512_max_ps(a, b); }
float largest_lane(Vec x)          { return _mm512_reduce_max_ps(x); }

// Lane i of the result is the sum of the lanes of x[i].
Vec sum_each(const Vec * x) {
    auto two    = [](Vec a, Vec b) { return add(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)); };
    auto join   = [](Vec a, Vec b) { return add(_mm512_shuffle_ps(a, b, 0x44), _mm512_shuffle_ps(a, b, 0xEE)); };
    auto four   = [&](int i) { return join(two(x[i], x[i + 1]), two(x[i + 2], x[i + 3])); };
    auto halves = [](Vec a, Vec b) { return add(_mm512_shuffle_f32x4(a, b, 0x88), _mm512_shuffle_f32x4(a, b, 0xDD)); };
    return halves(halves(four(0), four(4)), halves(four(8), four(12)));
}

#else

using Vec = __m256;
constexpr int LANES = 8;
constexpr int TILE  = 2;

Vec   all(float x)                 { return _mm256_set1_ps(x); }
Vec   load(const float * p)        { return _mm256_loadu_ps(p); }
Vec   load(const ggml_fp16_t * p)  { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *) p)); }
void  store(float * p, Vec x)      { _mm256_storeu_ps(p, x); }
Vec   add(Vec a, Vec b)            { return _mm256_add_ps(a, b); }
Vec   mul(Vec a, Vec b)            { return _mm256_mul_ps(a, b); }
Vec   mul_add(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
Vec   larger(Vec a, Vec b)         { return _mm256_max_ps(a, b); }

float largest_lane(Vec x) {
    x = larger(x, _mm256_permute2f128_ps(x, x, 0x01));
    x = larger(x, _mm256_permute_ps(x, 0x4E));
    x = larger(x, _mm256_permute_ps(x, 0xB1));
    return _mm256_cvtss_f32(x);
}

Vec sum_each(const Vec * x) {
    auto four = [&](int i) { return _mm256_hadd_ps(_mm256_hadd_ps(x[i], x[i + 1]), _mm256_hadd_ps(x[i + 2], x[i + 3])); };
    const Vec a = four(0), b = four(4);
    return add(_mm256_permute2f128_ps(a, b, 0x20), _mm256_permute2f128_ps(a, b, 0x31));
}

#endif

// ---- One block of the cache, for a few heads that share their K and V.

constexpr int BLOCK         = 64;  // positions
constexpr int MAX_SHARING   = 4;   // heads; a larger group takes several passes
constexpr int MAX_HEAD_SIZE = 256;

// What a head has gathered so far. Its result is weighted / sum(total).
struct alignas(64) Running {
    float weighted[MAX_HEAD_SIZE];  // the sum of weight * value
    float total[LANES];             // the sum of the weights, spread over the lanes
    float top;                      // the largest score; a weight is exp(score - top)
};

// The rows of K or V of one head, from the start of a block on.
struct Rows {
    const char * first;
    size_t       stride;  // bytes
    size_t       ahead;   // bytes to the same place in the thread's next block
    int          size;    // numbers in a row

    // Load a vector, and ask for its like in the next block. The processor's own prefetching is too late.
    Vec read(int position, int d) const {
        const char * place = first + position * stride + d * sizeof(ggml_fp16_t);
        _mm_prefetch(place + ahead, _MM_HINT_T2);
        return load((const ggml_fp16_t *) place);
    }
};

struct Block {
    Rows                keys, values;
    const ggml_fp16_t * mask;  // null if there is none
    float               scale;
};

template <int HEADS>
void compute_scores(const Block & block, const float * const * queries, float (*scores)[BLOCK]) {
    for (int start = 0; start < BLOCK; start += LANES) {
        Vec products[HEADS][LANES];  // for each head and position, a dot product that is still spread over the lanes
        for (int tile = 0; tile < LANES; tile += TILE) {
            Vec sums[HEADS][TILE] = {};
            for (int d = 0; d < block.keys.size; d += LANES) {
                for (int p = 0; p < TILE; p++) {
                    const Vec key = block.keys.read(start + tile + p, d);
                    for (int h = 0; h < HEADS; h++) {
                        sums[h][p] = mul_add(key, load(queries[h] + d), sums[h][p]);
                    }
                }
            }
            for (int h = 0; h < HEADS; h++) {
                for (int p = 0; p < TILE; p++) {
                    products[h][tile + p] = sums[h][p];
                }
            }
        }
        const Vec bias = block.mask ? load(block.mask + start) : all(0);
        for (int h = 0; h < HEADS; h++) {
            store(scores[h] + start, mul_add(sum_each(products[h]), all(block.scale), bias));
        }
    }
}

void rescale(Running & running, float new_top, int head_size) {
    const Vec factor = all(expf(running.top - new_top));
    for (int d = 0; d < head_size; d += LANES) {
        store(running.weighted + d, mul(load(running.weighted + d), factor));
    }
    store(running.total, mul(load(running.total), factor));
    running.top = new_top;
}

template <typename Number>
float largest(const Number * numbers, int count) {
    Vec tops = load(numbers);
    for (int i = LANES; i < count; i += LANES) {
        tops = larger(tops, load(numbers + i));
    }
    return largest_lane(tops);
}

// One softmax update: turn so many scores into weights.
void update_softmax(Running & running, float * scores, int count, int head_size) {
    const float top = largest(scores, count);
    if (top > running.top) {
        rescale(running, top, head_size);
    }
    Vec total = load(running.total);
    for (int p = 0; p < count; p += LANES) {
        const Vec weights = ggml_v_expf(add(load(scores + p), all(-running.top)));
        store(scores + p, weights);
        total = add(total, weights);
    }
    store(running.total, total);
}

// Add weight * value over the positions [start, end), for WIDTH vectors of each head from its number d on.
template <int HEADS, int WIDTH>
void add_values(const Block & block, const float (*weights)[BLOCK], int start, int end, int d, Running * running) {
    Vec sums[HEADS][WIDTH];
    for (int h = 0; h < HEADS; h++) {
        for (int w = 0; w < WIDTH; w++) {
            sums[h][w] = load(running[h].weighted + d + w * LANES);
        }
    }
    for (int p = start; p < end; p++) {
        for (int w = 0; w < WIDTH; w++) {
            const Vec value = block.values.read(p, d + w * LANES);
            for (int h = 0; h < HEADS; h++) {
                sums[h][w] = mul_add(value, all(weights[h][p]), sums[h][w]);
            }
        }
    }
    for (int h = 0; h < HEADS; h++) {
        for (int w = 0; w < WIDTH; w++) {
            store(running[h].weighted + d + w * LANES, sums[h][w]);
        }
    }
}

template <int HEADS>
void attend_to_block(const Block & block, const float * const * queries, Running * running) {
    alignas(64) float scores[HEADS][BLOCK];
    compute_scores<HEADS>(block, queries, scores);

    const int head_size    = block.values.size;
    const int update_every = has(BLOCK_SOFTMAX) ? BLOCK : LANES;
    for (int start = 0; start < BLOCK; start += update_every) {
        for (int h = 0; h < HEADS; h++) {
            update_softmax(running[h], scores[h] + start, update_every, head_size);
        }
        int d = 0;
        for (; d + TILE * LANES <= head_size; d += TILE * LANES) {
            add_values<HEADS, TILE>(block, scores, start, start + update_every, d, running);
        }
        for (; d < head_size; d += LANES) {
            add_values<HEADS, 1>(block, scores, start, start + update_every, d, running);
        }
    }
}

// ---- The whole operation.

struct Attention {
    const ggml_tensor * q, * k, * v, * mask;
    ggml_tensor *       result;
    int heads, group, blocks;
    int tokens;  // of all sequences together

    explicit Attention(ggml_tensor * dst)
        : q(dst->src[0]), k(dst->src[1]), v(dst->src[2]), mask(dst->src[3]), result(dst),
          heads(q->ne[2]), group(q->ne[2] / k->ne[2]), blocks(k->ne[1] / BLOCK), tokens(q->ne[1] * q->ne[3]) {}

    static const char * row(const ggml_tensor * t, int64_t i1, int64_t i2, int64_t i3) {
        return (const char *) t->data + i1 * t->nb[1] + i2 * t->nb[2] + i3 * t->nb[3];
    }

    int sequence_of(int token) const { return token / q->ne[1]; }

    const float * query(int token, int head) const {
        return (const float *) row(q, token % q->ne[1], head, sequence_of(token));
    }

    const ggml_fp16_t * mask_of(int token, int block) const {
        return mask ? (const ggml_fp16_t *) row(mask, token % q->ne[1], 0, sequence_of(token) % mask->ne[3]) + block * BLOCK : nullptr;
    }

    Rows rows(const ggml_tensor * cache, int token, int head, int block, int step) const {
        const int    sequence = sequence_of(token) / int(q->ne[3] / cache->ne[3]);
        const size_t stride   = cache->nb[1];
        return { row(cache, block * BLOCK, head / group, sequence), stride, step * BLOCK * stride, int(cache->ne[0]) };
    }

    float * output(int token, int head) const {
        return (float *) ((char *) result->data + (size_t(token) * heads + head) * result->nb[1]);
    }
};

// Take the heads [first, end) of a token through every step-th block. running[0] is for the head `first`.
// The blocks are the outer loop, because a model's cache keeps all heads of a position side by side.
void gather(const Attention & a, int token, int first, int end, int first_block, int step, Running * running) {
    for (int head = first; head < end; head++) {
        running[head - first]     = {};
        running[head - first].top = -FLT_MAX;  // finite, so that a hidden position weighs exp(-inf) = 0
    }
    const float scale = ggml_get_op_params_f32(a.result, 0);
    for (int b = first_block; b < a.blocks; b += step) {
        const ggml_fp16_t * mask = a.mask_of(token, b);
        if (has(SKIP_HIDDEN) && mask && largest(mask, BLOCK) == -INFINITY) {
            continue;
        }
        for (int head = first, count; head < end; head += count) {
            const int left_in_group = a.group - head % a.group;
            count = has(SHARED_LOADS) ? std::min({ MAX_SHARING, left_in_group, end - head }) : 1;
            const float * queries[MAX_SHARING];
            for (int h = 0; h < count; h++) {
                queries[h] = a.query(token, head + h);
            }
            const Block block = { a.rows(a.k, token, head, b, step), a.rows(a.v, token, head, b, step), mask, scale };
            constexpr decltype(&attend_to_block<1>) kernels[] = {
                attend_to_block<1>, attend_to_block<2>, attend_to_block<3>, attend_to_block<4>,
            };
            kernels[count - 1](block, queries, running + head - first);
        }
    }
}

void merge(Running & into, Running & part, int head_size) {
    const float top = std::max(into.top, part.top);
    rescale(into, top, head_size);
    rescale(part, top, head_size);
    for (int d = 0; d < head_size; d += LANES) {
        store(into.weighted + d, add(load(into.weighted + d), load(part.weighted + d)));
    }
    store(into.total, add(load(into.total), load(part.total)));
}

void write_result(const Running & running, float * output, int head_size) {
    float total = 0;
    for (float part : running.total) {
        total += part;
    }
    const Vec factor = all(total == 0 ? 0 : 1 / total);  // 0 if the mask hides everything
    for (int d = 0; d < head_size; d += LANES) {
        store(output + d, mul(load(running.weighted + d), factor));
    }
}

// Each thread takes every nth block for all heads, and then merges the threads' parts of some heads.
void share_out_cache(const Attention & a, const ggml_compute_params * params, Running * parts) {
    gather(a, 0, 0, a.heads, params->ith, params->nth, parts + params->ith * a.heads);
    ggml_barrier(params->threadpool);
    for (int head = params->ith; head < a.heads; head += params->nth) {
        for (int thread = 1; thread < params->nth; thread++) {
            merge(parts[head], parts[thread * a.heads + head], a.v->ne[0]);
        }
        write_result(parts[head], a.output(0, head), a.v->ne[0]);
    }
}

// Each thread takes an equal run of all tokens' heads through the whole cache.
void share_out_heads(const Attention & a, const ggml_compute_params * params, Running * running) {
    const int all_heads = a.tokens * a.heads;
    const int stop      = all_heads * (params->ith + 1) / params->nth;
    for (int next = all_heads * params->ith / params->nth; next < stop;) {
        const int token = next / a.heads;
        const int first = next % a.heads;
        const int end   = std::min(a.heads, first + stop - next);
        gather(a, token, first, end, 0, 1, running);
        for (int head = first; head < end; head++) {
            write_result(running[head - first], a.output(token, head), a.v->ne[0]);
        }
        next += end - first;
    }
}

bool is_covered(const Attention & a) {
    auto is_plain_cache = [&](const ggml_tensor * t) {
        return t->type == GGML_TYPE_F16 && t->ne[0] % LANES == 0 && t->ne[0] <= MAX_HEAD_SIZE && t->ne[2] == a.k->ne[2];
    };
    const bool has_alibi_or_softcap = ggml_get_op_params_f32(a.result, 1) != 0 || ggml_get_op_params_f32(a.result, 2) != 0;
    const bool has_sinks_or_row_index = a.result->src[4] || a.result->src[5];
    const bool has_mask_for_each_head = a.mask && a.mask->ne[2] != 1;
    const bool is_prompt = a.q->ne[1] >= 64;  // ggml's tiled kernel takes over there
    return a.q->type == GGML_TYPE_F32 && is_plain_cache(a.k) && is_plain_cache(a.v) && a.k->ne[1] % BLOCK == 0 &&
           !has_alibi_or_softcap && !has_sinks_or_row_index && !has_mask_for_each_head && !is_prompt &&
           (a.tokens == 1 || has(SMALL_BATCHES));
}

}  // namespace

// Compute a FLASH_ATTN_EXT node, and return true; or leave it to ggml's own code, and return false.
bool ggml_decode_attn(const ggml_compute_params * params, ggml_tensor * dst) {
    const Attention a(dst);
    // The work buffer is sized for the tiled kernel, which leaves room for 40 heads a thread or more.
    const bool has_room = (size_t(params->nth) * a.heads + 1) * sizeof(Running) <= params->wsize;
    if (params->use_ref || !is_covered(a) || !has_room) {
        return false;
    }
    Running * parts = (Running *) GGML_PAD((uintptr_t) params->wdata, alignof(Running));
    const bool is_long = a.blocks >= 4 * params->nth;
    if (has(SPLIT_CACHE) && a.tokens == 1 && is_long) {
        share_out_cache(a, params, parts);
    } else {
        share_out_heads(a, params, parts + params->ith * a.heads);
    }
    return true;
}

#endif
