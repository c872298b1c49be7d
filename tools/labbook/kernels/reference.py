"""The plain versions, in NumPy and float64. Every kernel is checked against these."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labbook.kernels.arguments import check_attention


def softmax(x: ArrayLike, **switches: Any) -> NDArray[np.float64]:
    """Softmax over the last axis. A row of -inf gives zeros. Switches change nothing here."""
    scores = np.asarray(x, np.float64)
    top = scores.max(axis=-1, keepdims=True, initial=np.finfo(np.float64).min)
    weights = np.exp(scores - top)
    total = weights.sum(axis=-1, keepdims=True)
    return np.asarray(weights / np.where(total == 0, 1, total))


def attention(
    q: NDArray[Any], k: NDArray[Any], v: NDArray[Any], mask: NDArray[Any] | None = None, **switches: Any
) -> NDArray[np.float64]:
    """`labbook.kernels.attention`, one head at a time with all its scores in memory."""
    check_attention(q, k, v, mask)
    group = len(q) // len(k)
    out = np.empty(q.shape)
    for kv_head in range(len(k)):
        keys, values = k[kv_head].astype(np.float64), v[kv_head].astype(np.float64)
        for head in range(kv_head * group, (kv_head + 1) * group):
            scores = q[head].astype(np.float64) @ keys.T / np.sqrt(q.shape[-1])
            out[head] = softmax(scores if mask is None else scores + mask) @ values
    return out
