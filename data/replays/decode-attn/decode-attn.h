// A kernel for FLASH_ATTN_EXT on a CPU with AVX2, AVX-512 or NEON. attention.h has its loop.

#pragma once

#include "ggml.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ggml_compute_params;

// The bytes of work buffer that the kernel needs for a node. 0 if it leaves that node to ggml's own code.
size_t ggml_decode_attn_work_size(const struct ggml_tensor * node, int n_threads);

// Compute a node and return true; or leave it to ggml's own code, and return false.
bool ggml_decode_attn(const struct ggml_compute_params * params, struct ggml_tensor * node);

#ifdef __cplusplus
}
#endif
