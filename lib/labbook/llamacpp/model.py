"""A tiny Llama with random weights. It writes nonsense, and does the same kind of work as a real one."""

from pathlib import Path

import gguf
import numpy as np

from labbook.errors import InputError

NAME = "labbook tiny random model"
WIDTH, HEADS, KV_HEADS, HIDDEN, VOCABULARY, CONTEXT = 256, 4, 2, 512, 512, 32768


def write_tiny_model(path: Path, layers: int = 4) -> Path:
    """The same file every time. It replaces no file but one of its own kind."""
    if path.exists():
        with path.open("rb") as existing:
            if NAME.encode() not in existing.read(4096):
                raise InputError(f"{path} exists, and is no tiny model. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name(NAME)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(layers)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)

    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens + [f"t{number}" for number in range(len(tokens), VOCABULARY)])

    random = np.random.default_rng(0)
    for name, shape in _shapes(layers).items():
        is_norm = len(shape) == 1
        weights = np.ones(shape, np.float32) if is_norm else random.normal(0, 0.02, shape).astype(np.float16)
        writer.add_tensor(f"{name}.weight", weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _shapes(layers: int) -> dict[str, tuple[int, ...]]:
    layer = {
        **dict.fromkeys(["attn_norm", "ffn_norm"], (WIDTH,)),
        **dict.fromkeys(["attn_q", "attn_output"], (WIDTH, WIDTH)),
        **dict.fromkeys(["attn_k", "attn_v"], (WIDTH // HEADS * KV_HEADS, WIDTH)),
        **dict.fromkeys(["ffn_gate", "ffn_up"], (HIDDEN, WIDTH)),
        "ffn_down": (WIDTH, HIDDEN),
    }
    ends = {"token_embd": (VOCABULARY, WIDTH), "output_norm": (WIDTH,), "output": (VOCABULARY, WIDTH)}
    return ends | {f"blk.{n}.{name}": shape for n in range(layers) for name, shape in layer.items()}
