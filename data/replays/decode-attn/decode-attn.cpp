// Join the kernel to ggml: which nodes it takes, and where their numbers lie.

#include "decode-attn.h"

#include "vectors.h"  // before ggml's headers, which include the intrinsics too

#include "ggml-cpu-impl.h"
#include "ggml-impl.h"

#ifndef DECODE_ATTN_HAS_VECTORS

size_t ggml_decode_attn_work_size(const ggml_tensor *, int) { return 0; }
bool   ggml_decode_attn(const ggml_compute_params *, ggml_tensor *) { return false; }

#else

#include "schedule.h"

#include <mutex>
#include <optional>

namespace decode_attn {
namespace {

std::optional<Type> type_of(const ggml_tensor * cache) {
    switch (cache->type) {
        case GGML_TYPE_F16:  return Type::F16;
        case GGML_TYPE_Q8_0: return Type::Q8_0;
        case GGML_TYPE_Q4_0: return Type::Q4_0;
        default:             return std::nullopt;
    }
}

// A tensor with one sequence serves them all.
Tensor tensor_of(const ggml_tensor * t) {
    return t ? Tensor{ (char *) t->data, t->nb[1], t->nb[2], t->ne[3] == 1 ? 0 : t->nb[3] } : Tensor{};
}

bool is_covered(const ggml_tensor * node) {
    const ggml_tensor * q = node->src[0], * k = node->src[1], * v = node->src[2], * mask = node->src[3];

    auto serves_each_sequence = [&](const ggml_tensor * t) { return t->ne[3] == 1 || t->ne[3] == q->ne[3]; };
    auto is_known_cache = [&](const ggml_tensor * t) {
        const bool has_known_rows = t->ne[0] % SPAN == 0 && t->ne[0] <= MAX_HEAD_SIZE && ggml_is_contiguous_rows(t);
        return type_of(t) && has_known_rows && serves_each_sequence(t);
    };
    const bool has_alibi      = ggml_get_op_params_f32(node, 1) != 0;
    const bool is_plain_mask  = mask ? mask->ne[2] == 1 && serves_each_sequence(mask) : !node->src[5];
    const bool is_plain_query = q->type == GGML_TYPE_F32 && ggml_is_contiguous_rows(q);
    return is_plain_query && is_known_cache(k) && is_known_cache(v) && k->ne[2] == v->ne[2] &&
           !has_alibi && is_plain_mask && !ggml_is_empty(q) && !ggml_is_empty(k);
}

std::optional<Operation> operation_of(const ggml_tensor * node) {
    if (!is_covered(node)) {
        return std::nullopt;
    }
    const ggml_tensor * q = node->src[0], * k = node->src[1], * v = node->src[2];
    const ggml_tensor * sinks = node->src[4], * index = node->src[5];

    Operation op;
    op.sequences = q->ne[3];
    op.tokens    = q->ne[1];
    op.kv_heads  = k->ne[2];
    op.group     = q->ne[2] / k->ne[2];
    op.columns   = index ? index->ne[0] : k->ne[1];
    op.queries   = tensor_of(q);
    op.result    = { (char *) node->data, node->nb[2], node->nb[1], node->nb[3] };  // its heads come first
    op.keys      = { tensor_of(k), *type_of(k), int(k->ne[0]) };
    op.values    = { tensor_of(v), *type_of(v), int(v->ne[0]) };
    op.mask      = tensor_of(node->src[3]);
    op.index     = index ? Tensor{ (char *) index->data, 0, 0, index->nb[1] } : Tensor{};
    op.sinks     = sinks ? (const float *) sinks->data : nullptr;
    op.scale     = ggml_get_op_params_f32(node, 0);
    op.soft_cap  = ggml_get_op_params_f32(node, 2);
    return is_switched_on(op) ? std::optional(op) : std::nullopt;
}

struct Team {
    ggml_threadpool * pool;

    int  next_task() const { return ggml_threadpool_chunk_add(pool, 1); }
    void wait_for_all() const { ggml_barrier(pool); }
};

}  // namespace
}  // namespace decode_attn

size_t ggml_decode_attn_work_size(const ggml_tensor * node, int n_threads) {
    const auto op = decode_attn::operation_of(node);
    return op ? decode_attn::Schedule(*op, n_threads).work_bytes() : 0;
}

bool ggml_decode_attn(const ggml_compute_params * params, ggml_tensor * node) {
    const auto op = decode_attn::operation_of(node);
    if (!op || params->use_ref) {
        return false;
    }
    const decode_attn::Schedule schedule(*op, params->nth);
    const bool has_room = schedule.work_bytes() <= params->wsize;  // OpenMP can give fewer threads than planned
    if (!has_room || !schedule.has_enough_tasks()) {
        return false;
    }
    if (params->ith == 0) {
        static std::once_flag first_use;
        std::call_once(first_use, [] { GGML_LOG_INFO("ggml_decode_attn: in use\n"); });
        ggml_threadpool_chunk_set(params->threadpool, params->nth);
    }
    ggml_barrier(params->threadpool);
    schedule.run(params->ith, params->wdata, decode_attn::Team{ params->threadpool });
    return true;
}

#endif
