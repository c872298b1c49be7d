"""Stand-ins: models with a real one's shapes, number formats and size, and random weights.

They write nonsense, and do the same work for each token.
"""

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
from labbook.llamacpp.models.weights import Tensor, list_tensors, random_bytes
from labbook.locations import DATA

TINY_NAME = "labbook tiny random model"
OUR_NAMES = re.compile(rf"{TINY_NAME}|labbook stand-in for [\w.-]+ with random weights".encode())
CHECK_NORM = 4
HEADER_BYTES = 10**7  # room for the vocabulary and the list of tensors


def stand_ins() -> dict[str, Record]:
    """Return the sizes and number format of each stand-in, by its name."""
    return tomllib.loads((DATA / "stand-ins.toml").read_text(encoding="utf-8"))


def full_name(given: str) -> str:
    """Return the name of the stand-in that the user means. Its start is enough, in any letter case."""
    names = list(stand_ins())
    if given.lower() in names:
        return given.lower()
    matches = [name for name in names if name.startswith(given.lower())]
    if len(matches) != 1:
        raise InputError(f"{given!r} does not name exactly one stand-in. Choose from {', '.join(names)}.")
    return matches[0]


def size_of(name: str) -> int:
    """Return the bytes of a stand-in's weights."""
    return sum(tensor.bytes for tensor in list_tensors(stand_ins()[name]))


def read_stand_in_name(path: str | Path) -> str | None:
    """Return the name inside a model that we wrote, and None for any other path."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113 (pathlib's raises on a long name)
        return None
    with Path(path).open("rb") as file:
        start = file.read(4096)
    if not start.startswith(b"GGUF"):
        return None
    found = OUR_NAMES.search(start)
    return found[0].decode() if found else None


def write_tiny_model(path: Path, layers: int = 4) -> Path:
    """Write the smallest stand-in with this many layers, and return its path."""
    return write_stand_in("tiny", path, layers=layers)


def write_check_model(path: Path, head_size: int, group: int) -> Path:
    """Write a tiny model for the output check, with so many query heads to each of two KV heads.

    Its norms amplify, so that attention picks out a few positions, and a fault at any of them shows.
    """
    return write_stand_in("tiny", path, layers=2, head_size=head_size, heads=2 * group, norm=CHECK_NORM)


def write_stand_in(name: str, path: Path, **changes: int) -> Path:
    """Write a stand-in, the same bytes every time, and return its path.

    Args:
        name: Its full name.
        path: The GGUF file. An existing file is replaced only if it is a stand-in too.
        changes: Other sizes than the real model's, such as `layers`.
    """
    model = stand_ins()[name] | changes
    if path.exists() and not read_stand_in_name(path):
        raise InputError(f"{path} exists, and is no stand-in or tiny model. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    tensors = list_tensors(model)
    needed = HEADER_BYTES + sum(tensor.bytes for tensor in tensors)
    free = shutil.disk_usage(path.parent).free
    if needed > free:
        raise InputError(
            f"{name} needs {needed / 2**30:.2f} GiB, and {path.parent} has {free / 2**30:.2f} free."
        )

    stored_name = TINY_NAME if name == "tiny" else f"labbook stand-in for {name} with random weights"
    unfinished = path.with_name(f".{path.name}.part")
    try:
        _write_header(unfinished, stored_name, model)
        with unfinished.open("ab") as file:
            for tensor in tensors:
                padding = -file.tell() % gguf.GGUF_DEFAULT_ALIGNMENT
                file.write(bytes(padding))
                file.writelines(_random_chunks(tensor, model.get("norm", 1)))
        return unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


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
    _add_vocabulary(writer, model["vocabulary"])
    for tensor in list_tensors(model):
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), tensor.bytes, tensor.format)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()


def _add_vocabulary(writer: gguf.GGUFWriter, size: int) -> None:
    """Add a token for each byte, so that any text can be spelled, and fillers up to this size."""
    types = {"<unk>": gguf.TokenType.UNKNOWN, "<s>": gguf.TokenType.CONTROL, "</s>": gguf.TokenType.CONTROL}
    types |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    types |= {f"t{number}": gguf.TokenType.NORMAL for number in range(len(types), size)}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(types))
    # Old builds also want a type and a score for each token.
    writer.add_token_types([int(token_type) for token_type in types.values()])
    writer.add_token_scores([0.0] * size)


def _random_chunks(tensor: Tensor, norm: float) -> Iterator[bytes]:
    """Yield the same few random megabytes over and over. No kernel gains by that, and it saves memory."""
    pool = random_bytes(tensor.format, norm)
    for start in range(0, tensor.bytes, len(pool)):
        yield pool[: tensor.bytes - start]
