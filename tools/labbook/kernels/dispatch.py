"""The public kernels: check the arguments, then hand them to the device that they are on."""

from importlib import import_module

from benchdata import InputError
from labbook.kernels.arguments import Array, Switches, as_count, check_attention, check_type, device_of


def softmax(x: Array, *, workers: int | None = None) -> Array:
    """Softmax over the last axis, computed in float32. A row of -inf gives zeros.

    `workers` share one row (#3710): threads on the CPU, warps of 32 threads on the GPU.
    Left out, it follows from the shape. A NumPy array runs on the CPU, a CUDA tensor on the GPU.
    """
    device = device_of(x=x)
    check_type("x", x)
    if x.ndim == 0:
        raise InputError("x must have at least one axis.")
    workers = as_count("workers", workers)
    return import_module(f"labbook.kernels.{device}.softmax").softmax(x, workers)


def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    *,
    update_every: int | None = None,
    splits: int | None = None,
    skip_masked: bool = True,
    tile: int | None = None,
    delay_leftovers: bool = True,
) -> Array:
    """Flash attention: softmax(q kᵀ / √d + mask) v, as float32 in the shape of q.

    q is (heads, queries, d), float16 or float32. k and v are (kv_heads, positions, d), float16,
    and query head h uses KV head h // (heads / kv_heads). mask is (queries, positions), with -inf
    for hidden; a fully hidden row gives zeros. NumPy arrays run on the CPU, CUDA tensors on the GPU.

    No switch changes the result beyond rounding, and one that is left out takes its fastest value:

    - update_every: positions in a block, after which the running softmax is updated (#19025).
    - delay_leftovers: False gives each position past the last multiple of 32 an update of its own.
    - splits: pieces of the KV range, merged afterwards (#12627).
    - skip_masked: pass over blocks that the mask hides entirely (#17103).
    - tile: queries handled together; 1 is the vector kernel (#13496).
    """
    device = device_of(q=q, k=k, v=v, mask=mask)
    check_type("q", q, ("float16", "float32"))
    check_type("k", k, ("float16",))
    check_type("v", v, ("float16",))
    if mask is not None:
        check_type("mask", mask)
    check_attention(q, k, v, mask)
    switches = Switches(update_every, splits, skip_masked, tile, delay_leftovers)
    return import_module(f"labbook.kernels.{device}.attention").attention(q, k, v, mask, switches)
