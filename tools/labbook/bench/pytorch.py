"""Trials of PyTorch's softmax, and of every fast form of its scaled_dot_product_attention."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from labbook.bench.timing import Trial
from labbook.bench.workloads import Attention, Softmax
from labbook.kernels.arguments import Array

BACK_ENDS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}


def softmax_trial(workload: Softmax) -> Trial:
    x = torch.as_tensor(workload.x)
    settings = {"contender": "torch"} | workload.settings
    return Trial(settings, lambda x: torch.softmax(x, -1), lambda: (x,), workload.measure_error)


def attention_trials(workload: Attention, batch: int) -> Iterator[Trial]:
    """Yield two trials for each back end: with grouped heads as they are, and folded into the query axis.

    The workload's KV heads are divided among `batch` sequences.
    """
    on_gpu = isinstance(workload.q, torch.Tensor)
    dtype = "float16" if on_gpu else "float32"  # on the CPU, PyTorch's float16 is many times slower
    back_ends = list(BACK_ENDS) if on_gpu else ["flash"]
    kv_heads = workload.kv_heads // batch
    queries = workload.q.shape[1]

    def get_inputs() -> tuple[Array, ...]:
        shape = (batch, kv_heads, workload.kv, workload.d)
        return tuple(torch.as_tensor(array).view(shape) for array in workload.get_inputs(dtype))

    def attend(back_end: SDPBackend, q: Array, mask: Array, k: Array, v: Array) -> Array:
        with sdpa_kernel(back_end):
            return scaled_dot_product_attention(q, k, v, mask, enable_gqa=q.shape[1] != kv_heads)

    def measure_error(result: Array) -> float:
        return workload.measure_error(result.reshape(workload.q.shape))

    for name, fold in product(back_ends, {1, workload.group}):
        q = torch.as_tensor(workload.q).to(getattr(torch, dtype))
        q = q.view(batch, -1, fold * queries, workload.d)
        mask = None if workload.mask is None else torch.as_tensor(workload.mask).to(q.dtype).repeat(fold, 1)
        call = partial(attend, BACK_ENDS[name], q, mask)
        inputs = get_inputs()
        try:
            with warnings.catch_warnings(action="ignore"):
                call(*inputs)
        except RuntimeError:  # this back end does not take this shape
            continue
        peak = workload.device.peak_bytes(partial(call, *inputs)) if on_gpu else None
        contender = f"torch {name}, folded" if fold > 1 else f"torch {name}"
        settings = {"contender": contender} | workload.settings
        yield Trial(settings, call, get_inputs, measure_error, workload.details | {"info_peak_bytes": peak})
