"""A model's tensors, each in the format that llama-quantize gives it, and random bytes to fill them."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from gguf import GGML_QUANT_SIZES
from gguf import GGMLQuantizationType as Format

from benchdata.table import Record

DEVIATION = 0.02  # of the weights
# A quantised block is random but for its float16 scales. For each format, these are the scales' indices
# in the block, and the values that make the weights centre on 0 with a deviation of 1.
SCALES = {Format.Q8_0: {0: 1 / 74}, Format.Q4_K: {0: 1 / 260, 1: 7.5 / 260}, Format.Q6_K: {-1: 1 / 1370}}
# llama.cpp looks each scale up in a table, so blocks that all had one scale would be too fast. In the real
# SmolLM2, the logarithms of a tensor's scales have a deviation of 0.2 to 0.44.
SCALE_SPREAD = 0.35
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Shape
    format: Format

    @property
    def bytes(self) -> int:
        weights_per_block, bytes_per_block = GGML_QUANT_SIZES[self.format]
        return int(math.prod(self.shape) // weights_per_block * bytes_per_block)


def list_tensors(model: Record) -> list[Tensor]:
    """Return the tensors of a model from `data/stand-ins.toml`, in the order of its file."""
    embedding = (model["vocabulary"], model["width"])
    shapes: dict[str, Shape] = {"token_embd.weight": embedding, "output_norm.weight": (model["width"],)}
    if not model.get("tied_output"):
        shapes["output.weight"] = embedding
    for layer in range(model["layers"]):
        for name, shape in _layer_shapes(model).items():
            shapes[f"blk.{layer}.{name}"] = shape
    return [Tensor(name, shape, _choose_format(name, shape, model)) for name, shape in shapes.items()]


@cache
def random_bytes(format: Format, norm: float = 1) -> bytes:
    """Return valid blocks of random weights. Their number is prime, so that a tensor's rows do not repeat."""
    random = np.random.default_rng(0)
    if format == Format.F32:  # the norms
        return np.full(10**5, norm, np.float32).tobytes()
    if format == Format.F16:
        return random.normal(0, DEVIATION, 1_000_003).astype(np.float16).tobytes()
    _, bytes_per_block = GGML_QUANT_SIZES[format]
    blocks = random.integers(0, 256, (30_011, bytes_per_block), np.uint8)
    sizes = random.lognormal(0, SCALE_SPREAD, len(blocks))
    for index, scale in SCALES[format].items():
        blocks.view(np.float16)[:, index] = DEVIATION * scale * sizes
    return blocks.tobytes()


def _layer_shapes(model: Record) -> dict[str, Shape]:
    width, hidden, head = model["width"], model["hidden"], model["head_size"]
    queries = model["heads"] * head
    keys = model["kv_heads"] * head
    shapes: dict[str, Shape] = {
        "attn_norm.weight": (width,),
        "ffn_norm.weight": (width,),
        "attn_q.weight": (queries, width),
        "attn_output.weight": (width, queries),
        "attn_k.weight": (keys, width),
        "attn_v.weight": (keys, width),
        "ffn_gate.weight": (hidden, width),
        "ffn_up.weight": (hidden, width),
        "ffn_down.weight": (width, hidden),
    }
    if model["architecture"] == "qwen2":
        shapes |= {"attn_q.bias": (queries,), "attn_k.bias": (keys,), "attn_v.bias": (keys,)}
    if model["architecture"] == "gemma3":
        shapes |= {"attn_q_norm.weight": (head,), "attn_k_norm.weight": (head,)}
        shapes |= {"post_attention_norm.weight": (width,), "post_ffw_norm.weight": (width,)}
    return shapes


def _choose_format(name: str, shape: Shape, model: Record) -> Format:
    if len(shape) == 1:
        return Format.F32
    if model["format"] != "Q4_K_M":
        return Format[model["format"]]

    # Q4_K_M keeps more bits in the output, and in two matrices of about every second layer:
    # the first and last eighth of the layers, and every third in between.
    if name == "output.weight":
        return Format.Q6_K
    if not name.endswith(("attn_v.weight", "ffn_down.weight")):
        return Format.Q4_K
    layer = int(name.split(".")[1])
    middle = range(model["layers"] // 8, 7 * model["layers"] // 8)
    has_more_bits = layer not in middle or (layer - middle.start) % 3 == 2
    return Format.Q6_K if has_more_bits else Format.Q4_K
