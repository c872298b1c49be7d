// Hold our kernel to a plain loop in double precision, on seeded random cases: decode_attn_cases CASES
// It needs no ggml. test_decode_attn.py builds and runs it.

#include "schedule.h"

#include <atomic>
#include <barrier>
#include <cstdio>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

using namespace decode_attn;

constexpr Half NOT_A_NUMBER = 0x7E00, HIDDEN = 0xFC00;

static std::mt19937 chance;

static int  below(int end) { return chance() % end; }
static bool one_in(int count) { return below(count) == 0; }
static int  one_of(std::initializer_list<int> choices) { return choices.begin()[below(choices.size())]; }

// Either sign, and a size from 1/8 to 2.
static Half random_half() { return below(2) << 15 | (12 + below(4)) << 10 | below(1024); }

static double value_of(Half bits) {
    const int    exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size     = exponent == 31 ? (fraction ? NAN : INFINITY) : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

// A cache in its stored form, and the numbers that it stands for.
struct Stored {
    Cache               cache;
    std::vector<char>   bytes;
    std::vector<double> numbers;  // by sequence, row and head
    int                 rows, heads;

    Stored(int size, int rows, int heads, int sequences, const std::vector<bool> & is_spoilt) : rows(rows), heads(heads) {
        const Type type = size % 32 ? Type::F16 : Type(one_of({ int(Type::F16), int(Type::Q8_0), int(Type::Q4_0) }));
        const size_t row = type == Type::F16 ? size * 2 : size / 32 * (type == Type::Q8_0 ? 34 : 18);
        const bool   is_side_by_side = !one_in(4);
        bytes.resize(row * rows * heads * sequences);
        cache = { { bytes.data(), is_side_by_side ? row * heads : row, is_side_by_side ? row : row * rows,
                    sequences > 1 ? row * rows * heads : 0 }, type, size };
        for (int i = 0; i < sequences * rows * heads; i++) {
            write_row(cache.rows.at<char>(i / heads % rows, i % heads, i / heads / rows), is_spoilt[i / heads % rows]);
        }
    }

    void write_row(char * place, bool is_spoilt) {
        auto write_half = [&] {
            const Half bits = is_spoilt ? NOT_A_NUMBER : random_half();
            memcpy(place, &bits, 2);
            place += 2;
            return value_of(bits);
        };
        for (const size_t end = numbers.size() + cache.head_size; numbers.size() < end;) {
            const double half = write_half();
            if (cache.type == Type::F16) {
                numbers.push_back(half);
            } else if (cache.type == Type::Q8_0) {
                for (int i = 0; i < 32; i++) {
                    numbers.push_back(half * int8_t(*place++ = below(256)));
                }
            } else {
                std::generate_n(place, 16, [] { return below(256); });
                for (int i = 0; i < 32; i++) {
                    numbers.push_back(half * ((uint8_t(place[i % 16]) >> (i / 16 * 4) & 15) - 8));
                }
                place += 16;
            }
        }
    }

    const double * row(int number, int head, int sequence) const {
        const int own = cache.rows.per_sequence ? sequence : 0;
        return &numbers[size_t((own * rows + number) * heads + head) * cache.head_size];
    }

    double typical() const { return cache.type == Type::Q8_0 ? 64 : cache.type == Type::Q4_0 ? 4 : 1; }
};

struct Team {
    std::atomic<int> & tasks;
    std::barrier<> &   barrier;

    int  next_task() const { return tasks++; }
    void wait_for_all() const { barrier.arrive_and_wait(); }
};

static void run_kernel(const Operation & op, int count) {
    const Schedule    schedule(op, count);
    std::vector<char> work(schedule.work_bytes(), char(0xFF));  // NaN
    std::atomic<int>  tasks = count;
    std::barrier<>    barrier(count);

    std::vector<std::jthread> threads;
    for (int thread = 0; thread < count; thread++) {
        threads.emplace_back([&, thread] { schedule.run(thread, work.data(), Team{ tasks, barrier }); });
    }
}

static std::vector<double> plain_attention(const Operation & op, const Stored & keys, const Stored & values,
                                           int token, int head, int sequence) {
    const float *       query = op.queries.at<float>(token, head, sequence);
    std::vector<double> result(op.values.head_size);
    double              total = op.sinks ? std::exp(double(op.sinks[head])) : 0;
    for (int column = 0; column < op.columns; column++) {
        const double bias = op.mask.data ? value_of(op.mask.at<Half>(token, 0, sequence)[column]) : 0;
        const int    row  = op.index.data ? op.index.at<int32_t>(0, 0, sequence)[column] : column;
        if (bias == -INFINITY || row < 0) {
            continue;
        }
        const double * key   = keys.row(row, head / op.group, sequence);
        const double * value = values.row(row, head / op.group, sequence);
        double         score = op.scale * std::inner_product(query, query + op.keys.head_size, key, 0.0);
        if (op.soft_cap != 0) {
            score = op.soft_cap * std::tanh(score / op.soft_cap);
        }
        const double weight = std::exp(score + bias);
        total += weight;
        for (size_t d = 0; d < result.size(); d++) {
            result[d] += weight * value[d];
        }
    }
    for (double & number : result) {
        number = total == 0 ? 0 : number / total;
    }
    return result;
}

// Return the largest error of a random case, relative to a typical value. NaN must stay where it belongs.
static double error_of_a_case() {
    Operation op = {};
    op.sequences = one_of({ 1, 1, 2, 3 });
    op.tokens    = one_of({ 1, 1, 1, 2, 5, 17, 70 });
    op.kv_heads  = one_of({ 1, 2, 3, 4 });
    op.group     = op.tokens > 5 ? one_of({ 1, 2, 5 }) : one_of({ 1, 2, 3, 4, 5, 6, 7, 8, 33 });
    op.columns   = one_of({ 1, 7, 64, 100, 256, 333, op.tokens > 5 ? 192 : 900 });
    const int  heads    = op.kv_heads * op.group;
    const bool is_large = op.sequences * op.tokens * heads * op.columns > 30000;
    const int  key_size = is_large ? one_of({ 16, 32, 64 }) : one_of({ 16, 64, 80, 96, 128, 256, 512, 576 });
    const int  value_size = one_in(4) ? 32 : std::min(key_size, 512);

    const bool has_index = one_in(3), has_mask = has_index || !one_in(5);
    const int  rows = op.columns + (has_index ? below(50) : 0);
    std::vector<int32_t> index(op.sequences * op.columns);
    for (int i = 0; i < int(index.size()); i++) {
        const bool is_padding = i % op.columns >= op.columns - i / op.columns * 40;
        index[i] = !has_index ? i % op.columns : is_padding ? -1 : below(rows);
    }

    // A spoilt row holds NaN. Only the last token may see one. Below rung 3, hidden cells are read.
    std::vector<bool> is_spoilt(rows);
    const bool has_spoilt = has(SKIP_HIDDEN) && has_mask && one_in(2), last_sees_spoilt = one_in(2);
    std::generate(is_spoilt.begin(), is_spoilt.end(), [&] { return has_spoilt && one_in(100); });

    const bool hides_padding = one_in(2);
    enum { ALL, CAUSAL, WINDOW, SPARSE } kind = decltype(kind)(below(4));
    std::vector<Half> mask(op.sequences * op.tokens * op.columns);
    for (int i = 0; i < int(mask.size()); i++) {
        const int  column = i % op.columns, token = i / op.columns % op.tokens;
        const int  row    = index[i / op.columns / op.tokens * op.columns + column];
        const int  age    = op.columns - op.tokens + token - column;
        const bool is_far = kind == SPARSE ? !one_in(10) : kind != ALL && (age < 0 || (kind == WINDOW && age > 150));
        const bool may_see_spoilt = last_sees_spoilt && token == op.tokens - 1;
        const bool is_out = row < 0 ? hides_padding : is_spoilt[row] && !may_see_spoilt;
        mask[i] = is_far || is_out ? HIDDEN : random_half();
    }

    const int    caches = has_index ? 1 : op.sequences;
    const Stored keys(key_size, rows, op.kv_heads, caches, is_spoilt);
    const Stored values(value_size, rows, op.kv_heads, caches, is_spoilt);
    const int    all_heads = op.sequences * op.tokens * heads;
    std::vector<float> queries(all_heads * key_size), result(all_heads * value_size, 1e9), sinks(heads);
    for (size_t i = 0; i < queries.size(); i++) {  // numbers that q8_0 holds exactly
        queries[i] = (i % 32 == 0 ? 127 : below(255) - 127) / 100.0f;
    }
    std::generate(sinks.begin(), sinks.end(), [] { return 4 * value_of(random_half()); });

    auto by_head = [&](std::vector<float> & floats, size_t size) {
        return Tensor{ (char *) floats.data(), 4 * size * heads, 4 * size, 4 * size * heads * op.tokens };
    };
    const size_t columns = op.columns;
    op.queries  = by_head(queries, key_size);
    op.result   = by_head(result, value_size);
    op.keys     = keys.cache;
    op.values   = values.cache;
    op.mask     = has_mask ? Tensor{ (char *) mask.data(), 2 * columns, 0, 2 * columns * op.tokens } : Tensor{};
    op.index    = has_index ? Tensor{ (char *) index.data(), 0, 0, 4 * columns } : Tensor{};
    op.sinks    = one_in(3) ? sinks.data() : nullptr;
    op.scale    = one_of({ 1, 1, 30 }) / std::sqrt(key_size) / keys.typical();
    op.soft_cap = one_of({ 0, 0, 0, 2, 50 });
    run_kernel(op, one_of({ 1, 2, 2, 3, 4, 7, 16 }));

    double largest = 0;
    for (int i = 0; i < all_heads; i++) {
        const auto expected = plain_attention(op, keys, values, i / heads % op.tokens, i % heads, i / heads / op.tokens);
        for (int d = 0; d < value_size; d++) {
            const double found = result[i * value_size + d];
            const double error = std::isnan(found) != std::isnan(expected[d]) ? INFINITY : std::abs(found - expected[d]);
            largest = std::fmax(largest, error / values.typical());
        }
    }
    return largest;
}

int main(int, char ** arguments) {
    for (int seed = 0; seed < atoi(arguments[1]); seed++) {
        chance.seed(seed);
        printf("%g\n", error_of_a_case());
    }
}
