"""The peer: every fast form of PyTorch's scaled_dot_product_attention that takes a shape."""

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


def softmax(work: Softmax) -> Trial:
    x = torch.as_tensor(work.x)
    return Trial(
        {"contender": "torch"} | work.settings, lambda x: torch.softmax(x, -1), lambda: (x,), work.error
    )


def attention(work: Attention, batch: int) -> Iterator[Trial]:
    """Each back end, with grouped heads as they are, and folded into the query axis."""
    on_gpu = isinstance(work.q, torch.Tensor)
    kind = "float16" if on_gpu else "float32"  # on the CPU, its float16 is many times slower
    heads = work.kv_heads // batch

    def draw() -> tuple[Array, ...]:
        return tuple(torch.as_tensor(part).view(batch, heads, work.kv, work.d) for part in work.draw(kind))

    def call(back_end: SDPBackend, q: Array, mask: Array, k: Array, v: Array) -> Array:
        with sdpa_kernel(back_end):
            return scaled_dot_product_attention(q, k, v, mask, enable_gqa=q.shape[1] != heads)

    for name, fold in product(BACK_ENDS if on_gpu else ["flash"], {1, work.group}):
        q = torch.as_tensor(work.q).to(getattr(torch, kind)).view(batch, -1, fold * work.q.shape[1], work.d)
        mask = None if work.mask is None else torch.as_tensor(work.mask).to(q.dtype).repeat(fold, 1)
        form, inputs = partial(call, BACK_ENDS[name], q, mask), draw()
        try:
            with warnings.catch_warnings(action="ignore"):
                form(*inputs)
        except RuntimeError:  # this back end does not take this shape
            continue
        peak = work.device.peak_bytes(partial(form, *inputs)) if on_gpu else None
        yield Trial(
            {"contender": f"torch {name}{', folded' * (fold > 1)}"} | work.settings,
            form,
            draw,
            lambda result: work.error(result.reshape(work.q.shape)),
            work.details | {"info_peak_bytes": peak},
        )
