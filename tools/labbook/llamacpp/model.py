"""Stand-ins: models with a real one's shapes, number formats and size, and random weights.

They write nonsense, and do the same work for each token.
"""

import math
import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np

from benchdata import InputError
from benchdata.table import Record
from labbook.llamacpp.weights import Tensor, random_bytes, tensors
from labbook.locations import DATA

TINY = "labbook tiny random model"
OUR_NAME = re.compile(rf"{TINY}|labbook stand-in for [\w.-]+ with random weights".encode())


def stand_ins() -> dict[str, Record]:
    return tomllib.loads((DATA / "stand-ins.toml").read_text(encoding="utf-8"))


def full_name(given: str) -> str:
    """The start of a name is enough, in any letter case."""
    fitting = [name for name in stand_ins() if name.startswith(given.lower())]
    if given.lower() not in fitting and len(fitting) != 1:
        raise InputError(f"There is no one stand-in {given!r}. Choose from {', '.join(stand_ins())}.")
    return min(fitting, key=len)


def size_of(name: str) -> int:
    return sum(tensor.bytes for tensor in tensors(stand_ins()[name]))


def name_in(path: str | Path) -> str | None:
    """The name inside one of our models; None for any other path."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113 (pathlib's raises on a long name)
        return None
    with Path(path).open("rb") as file:
        start = file.read(4096)
    found = start.startswith(b"GGUF") and OUR_NAME.search(start)
    return found[0].decode() if found else None


def write_tiny_model(path: Path, layers: int = 4) -> Path:
    return write_stand_in("tiny", path, layers=layers)


def write_stand_in(name: str, path: Path, **changes: int) -> Path:
    """The same file every time. It replaces no file but one of its own kind."""
    model = stand_ins()[name] | changes
    if path.exists() and not name_in(path):
        raise InputError(f"{path} exists, and is no stand-in or tiny model. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    weights = tensors(model)
    needed, free = sum(tensor.bytes for tensor in weights) + 10**7, shutil.disk_usage(path.parent).free
    if needed > free:
        raise InputError(
            f"{name} needs {needed / 2**30:.2f} GiB, and {path.parent} has {free / 2**30:.2f} free."
        )
    part = path.with_name(f".{path.name}.part")
    try:
        _write_header(
            part, TINY if name == "tiny" else f"labbook stand-in for {name} with random weights", model
        )
        with part.open("ab") as file:
            for tensor in weights:
                file.write(bytes(-file.tell() % gguf.GGUF_DEFAULT_ALIGNMENT))
                file.writelines(_chunks(tensor))
        return part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def _write_header(path: Path, name: str, model: Record) -> None:
    writer = gguf.GGUFWriter(path, model["architecture"])
    writer.add_name(name)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{model['format']}"])
    writer.add_context_length(model["context"])
    writer.add_embedding_length(model["width"])
    writer.add_block_count(model["layers"])
    writer.add_feed_forward_length(model["hidden"])
    writer.add_head_count(model["heads"])
    writer.add_head_count_kv(model["kv_heads"])
    writer.add_key_length(model["head_size"])
    writer.add_value_length(model["head_size"])
    writer.add_layer_norm_rms_eps(1e-5)
    if "window" in model:
        writer.add_sliding_window(model["window"])

    # Any text can be spelled in bytes. Old builds also want a score and a type for each token.
    kinds = gguf.TokenType
    types = [kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256]
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    others = range(len(tokens), model["vocabulary"])
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens + [f"t{number}" for number in others])
    writer.add_token_types(list(map(int, types + [kinds.NORMAL] * len(others))))
    writer.add_token_scores([0.0] * model["vocabulary"])

    for tensor in tensors(model):
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), tensor.bytes, tensor.format)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()


def _chunks(tensor: Tensor) -> Iterator[bytes]:
    """A few random megabytes, over and over: no kernel is faster for that, and memory stays small."""
    pool = random_bytes(tensor.format)
    for chunk in range(math.ceil(tensor.bytes / len(pool))):
        yield pool[: tensor.bytes - chunk * len(pool)]
