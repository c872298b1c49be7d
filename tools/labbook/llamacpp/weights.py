"""A model's tensors, each in the format that llama-quantize gives it, and random bytes to fill them."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from gguf import GGML_QUANT_SIZES
from gguf import GGMLQuantizationType as Format

from benchdata.table import Record

DEVIATION = 0.02  # of the weights
# A quantised block is random but for its float16 scales: their places, and what makes the weights
# centre on 0 with a deviation of 1.
SCALES = {Format.Q8_0: {0: 1 / 74}, Format.Q4_K: {0: 1 / 260, 1: 7.5 / 260}, Format.Q6_K: {-1: 1 / 1370}}


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    format: Format

    @property
    def bytes(self) -> int:
        numbers, size = GGML_QUANT_SIZES[self.format]
        return int(math.prod(self.shape) // numbers * size)


def tensors(model: Record) -> list[Tensor]:
    width, hidden, head = model["width"], model["hidden"], model["head_size"]
    queries, keys = model["heads"] * head, model["kv_heads"] * head
    layer: dict[str, tuple[int, ...]] = {
        **dict.fromkeys(["attn_norm.weight", "ffn_norm.weight"], (width,)),
        **{"attn_q.weight": (queries, width), "attn_output.weight": (width, queries)},
        **dict.fromkeys(["attn_k.weight", "attn_v.weight"], (keys, width)),
        **dict.fromkeys(["ffn_gate.weight", "ffn_up.weight"], (hidden, width)),
        "ffn_down.weight": (width, hidden),
    }
    if model["architecture"] == "qwen2":
        layer |= {"attn_q.bias": (queries,), "attn_k.bias": (keys,), "attn_v.bias": (keys,)}
    if model["architecture"] == "gemma3":
        layer |= dict.fromkeys(["attn_q_norm.weight", "attn_k_norm.weight"], (head,))
        layer |= dict.fromkeys(["post_attention_norm.weight", "post_ffw_norm.weight"], (width,))
    shapes = {"token_embd.weight": (model["vocabulary"], width), "output_norm.weight": (width,)}
    shapes |= {} if model.get("tied_output") else {"output.weight": (model["vocabulary"], width)}
    every = shapes | {
        f"blk.{n}.{name}": shape for n in range(model["layers"]) for name, shape in layer.items()
    }
    return [
        Tensor(name, shape, _format(name, model) if shape[1:] else Format.F32)
        for name, shape in every.items()
    ]


def _format(name: str, model: Record) -> Format:
    """Q4_K_M keeps more bits in the output, and in two matrices of about every second layer."""
    if model["format"] != "Q4_K_M":
        return Format[model["format"]]
    if name.endswith(("attn_v.weight", "ffn_down.weight")):
        layer, first, last = int(name.split(".")[1]), model["layers"] // 8, 7 * model["layers"] // 8
        return Format.Q6_K if not first <= layer < last or (layer - first) % 3 == 2 else Format.Q4_K
    return Format.Q6_K if name == "output.weight" else Format.Q4_K


@cache
def random_bytes(kind: Format) -> bytes:
    """Valid blocks; a prime number of them, so that rows do not repeat."""
    random = np.random.default_rng(0)
    if kind == Format.F32:  # the norms
        return np.ones(10**5, np.float32).tobytes()
    if kind == Format.F16:
        return random.normal(0, DEVIATION, 1_000_003).astype(np.float16).tobytes()
    blocks = random.integers(0, 256, (30_011, GGML_QUANT_SIZES[kind][1]), np.uint8)
    for place, scale in SCALES[kind].items():
        blocks.view(np.float16)[:, place] = DEVIATION * scale
    return blocks.tobytes()
