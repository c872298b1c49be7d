// Time FLASH_ATTN_EXT as a model runs it: bench-decode-attn THREADS [WORKLOAD ...]
//
// test-backend-ops repeats one layer, which then lies in the processor's cache. Here many layers take turns,
// each with all heads of a cell side by side. It prints a line of JSON for each workload, and for the
// machine's two ceilings: `reading` memory and `multiplying` in registers.

#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml-cpu.h"
#include "vectors.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <set>
#include <string>
#include <vector>

using namespace decode_attn;

namespace {

constexpr size_t MEMORY      = 192 << 20;  // of all layers' K and V; more than most processors' caches hold
constexpr double MOST_FLOP   = 4e9;        // of all layers, unless one takes more
constexpr int    MOST_LAYERS = 64;
constexpr int    MULTIPLY_STEPS = 2000000, MULTIPLY_SUMS = REGISTERS * 3 / 4;

struct Workload {
    const char * name;
    int          head_size, heads, kv_heads;
    ggml_type    type   = GGML_TYPE_F16;
    int          tokens = 1;
    int          depth  = 8191;  // the cells in front of the tokens
    int          hidden = 0;     // those of them that belong to other sequences
    bool         has_sinks = false;

    int  cells() const { return GGML_PAD(depth + tokens, 256); }
    bool is_latent() const { return head_size == 576; }  // as in DeepSeek, where V is a part of K
    int  value_size() const { return is_latent() ? 512 : head_size; }

    double bytes() const {
        const int seen = depth - hidden + tokens;
        return (is_latent() ? 1.0 : 2.0) * ggml_row_size(type, head_size) * kv_heads * seen;
    }

    double flop() const {
        const double seen_on_average = depth - hidden + (tokens + 1) / 2.0;
        return 2.0 * heads * (head_size + value_size()) * tokens * seen_on_average;
    }
};

// A name ends in the head size, the heads and the KV heads.
const Workload WORKLOADS[] = {
    { "f16 64/9/3", 64, 9, 3 },
    { "f16 128/32/8", 128, 32, 8 },
    { "f16 128/32/4", 128, 32, 4 },
    { "no groups 128/8/8", 128, 8, 8 },
    { "sinks 64/64/8", 64, 64, 8, GGML_TYPE_F16, 1, 8191, 0, true },
    { "f16 512/16/2", 512, 16, 2 },
    { "latent 576/16/1", 576, 16, 1 },
    { "mostly hidden 64/9/3", 64, 9, 3, GGML_TYPE_F16, 1, 8191, 6144 },
    { "4 tokens 64/9/3", 64, 9, 3, GGML_TYPE_F16, 4, 8188 },
    { "prompt 64/9/3", 64, 9, 3, GGML_TYPE_F16, 512, 4096 },
    { "prompt 128/32/8", 128, 32, 8, GGML_TYPE_F16, 512, 4096 },
    { "16 cells 64/9/3", 64, 9, 3, GGML_TYPE_F16, 1, 15 },
    { "short prompt 64/9/3", 64, 9, 3, GGML_TYPE_F16, 64, 0 },
    { "q8_0 64/9/3", 64, 9, 3, GGML_TYPE_Q8_0 },
    { "q8_0 128/32/8", 128, 32, 8, GGML_TYPE_Q8_0 },
    { "q8_0 128/32/4", 128, 32, 4, GGML_TYPE_Q8_0 },
    { "q4_0 128/32/8", 128, 32, 8, GGML_TYPE_Q4_0 },
};

void read_memory(ggml_tensor *, const ggml_tensor *, int thread, int threads, void * memory) {
    const size_t  share   = MEMORY / sizeof(float) / threads / 64 * 64;
    const float * numbers = (const float *) memory + thread * share;
    Vec           sums[4] = {};
    for (size_t i = 0; i < share; i += 4 * LANES) {
        for (int s = 0; s < 4; s++) {
            sums[s] = larger(sums[s], load(numbers + i + s * LANES));
        }
    }
    [[maybe_unused]] volatile float kept = largest_lane(sums[0] + sums[1] + sums[2] + sums[3]);
}

void multiply_and_add(ggml_tensor *, const ggml_tensor *, int thread, int, void *) {
    Vec sums[MULTIPLY_SUMS];
    for (int s = 0; s < MULTIPLY_SUMS; s++) {
        sums[s] = all(thread + s);
    }
    for (int step = 0; step < MULTIPLY_STEPS; step++) {
        for (Vec & sum : sums) {
            sum = sum * 0.5f + 0.25f;
        }
    }
    for (Vec sum : sums) {
        [[maybe_unused]] volatile float kept = largest_lane(sum);
    }
}

class Bench {
  public:
    explicit Bench(int threads) : threads(threads) {
        ggml_backend_cpu_set_n_threads(backend, threads);
        std::mt19937 chance;
        std::generate(noise.begin(), noise.end(), [&] { return std::normal_distribution<float>()(chance); });
    }

    void time_ceiling(const char * name, ggml_custom1_op_t work, double bytes, double flop_per_thread) {
        fill_memory(GGML_TYPE_F16);
        ggml_context * context = new_context();
        ggml_cgraph *  graph   = ggml_new_graph(context);
        ggml_tensor *  unused  = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1);
        ggml_build_forward_expand(graph, ggml_map_custom1(context, unused, work, threads, start_of_memory()));
        ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, backend);
        print(name, microseconds_for(graph), bytes, flop_per_thread * threads);
        ggml_backend_buffer_free(buffer);
        ggml_free(context);
    }

    void time_attention(const Workload & w) {
        fill_memory(w.type);
        ggml_context * context = new_context();
        ggml_cgraph *  graph   = ggml_new_graph(context);
        ggml_tensor *  queries = ggml_new_tensor_3d(context, GGML_TYPE_F32, w.head_size, w.heads, w.tokens);
        ggml_tensor *  mask    = ggml_new_tensor_2d(context, GGML_TYPE_F16, w.cells(), w.tokens);
        ggml_tensor *  sinks   = ggml_new_tensor_1d(context, GGML_TYPE_F32, w.heads);

        const size_t cache_bytes = ggml_row_size(w.type, w.head_size) * w.kv_heads * w.cells();
        const int    fitting     = MEMORY / cache_bytes / (w.is_latent() ? 1 : 2);
        const int    layers      = std::min({ fitting, MOST_LAYERS, int(std::ceil(MOST_FLOP / w.flop())) });
        char *       unused      = start_of_memory();
        auto new_cache = [&] {
            ggml_tensor * cache = ggml_new_tensor_3d(context, w.type, w.head_size, w.kv_heads, w.cells());
            ggml_backend_tensor_alloc(memory, cache, unused);
            unused += cache_bytes;
            return ggml_permute(context, cache, 0, 2, 1, 3);
        };
        for (int layer = 0; layer < layers; layer++) {
            ggml_tensor * q = ggml_permute(context, queries, 0, 2, 1, 3);
            ggml_tensor * k = new_cache();
            ggml_tensor * v = w.is_latent() ? ggml_view_2d(context, k, 512, w.cells(), k->nb[1], 0) : new_cache();
            ggml_tensor * result = ggml_flash_attn_ext(context, q, k, v, mask, 1 / std::sqrt(w.head_size), 0, 0);
            ggml_flash_attn_ext_add_sinks(result, w.has_sinks ? sinks : nullptr);
            ggml_build_forward_expand(graph, result);
        }

        ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, backend);
        ggml_backend_buffer_clear(buffer, 0);
        for (int64_t i = 0; i < ggml_nelements(queries); i++) {
            ((float *) queries->data)[i] = noise[i % noise.size()];
        }
        for (int64_t i = 0; i < ggml_nelements(mask); i++) {
            const int  token = i / w.cells(), cell = i % w.cells();
            const bool is_seen = w.hidden <= cell && cell <= w.depth + token;
            ((ggml_fp16_t *) mask->data)[i] = ggml_fp32_to_fp16(is_seen ? 0 : -INFINITY);
        }
        print(w.name, microseconds_for(graph) / layers, w.bytes(), w.flop());
        ggml_backend_buffer_free(buffer);
        ggml_free(context);
    }

  private:
    int                   threads;
    ggml_backend_t        backend = ggml_backend_cpu_init();
    ggml_backend_buffer_t memory  = ggml_backend_alloc_buffer(backend, MEMORY);
    ggml_type             filled  = GGML_TYPE_COUNT;
    std::vector<float>    noise   = std::vector<float>(1 << 16);

    char * start_of_memory() const { return (char *) ggml_backend_buffer_get_base(memory); }

    static ggml_context * new_context() { return ggml_init({ 1 << 20, nullptr, true }); }

    void fill_memory(ggml_type type) {
        if (type == filled) {
            return;
        }
        char * const start = start_of_memory();
        const size_t piece = ggml_quantize_chunk(type, noise.data(), start, 0, 1, noise.size(), nullptr);
        for (size_t done = piece; done < MEMORY; done += piece) {
            memcpy(start + done, start, std::min(piece, MEMORY - done));
        }
        filled = type;
    }

    // The mean of as many passes as take a tenth of a second.
    double microseconds_for(ggml_cgraph * graph) const {
        const int64_t start  = ggml_time_us();
        int           passes = 0;
        for (; ggml_time_us() - start < 100000; passes++) {
            ggml_backend_graph_compute(backend, graph);
        }
        return double(ggml_time_us() - start) / passes;
    }

    void print(const char * name, double microseconds, double bytes, double flop) const {
        printf(R"({"tool": "bench-decode-attn", "phase": "op", "workload": "%s", "threads": %d, )", name, threads);
        printf(R"("value": %.2f, "unit": "us/run", )", microseconds);
        printf(R"("info_bytes": %.0f, "info_flop": %.0f})" "\n", bytes, flop);
    }
};

}  // namespace

int main(int count, char ** arguments) {
    const int threads = count > 1 ? atoi(arguments[1]) : 0;
    if (threads < 1) {
        fprintf(stderr, "Usage: bench-decode-attn THREADS [WORKLOAD ...]\n");
        return 2;
    }
    const std::set<std::string> chosen(arguments + 2, arguments + count);
    auto is_chosen = [&](const char * name) { return chosen.empty() || chosen.count(name); };

    Bench bench(threads);
    if (is_chosen("reading")) {
        bench.time_ceiling("reading", read_memory, MEMORY, 0);
    }
    if (is_chosen("multiplying")) {
        bench.time_ceiling("multiplying", multiply_and_add, 0, 2.0 * LANES * MULTIPLY_SUMS * MULTIPLY_STEPS);
    }
    for (const Workload & workload : WORKLOADS) {
        if (is_chosen(workload.name)) {
            bench.time_attention(workload);
        }
    }
}
