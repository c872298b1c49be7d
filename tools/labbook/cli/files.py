"""The commands for the files that launches need: stand-in models, and the cache of builds."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchdata.table import format_cell
from labbook.messages import say


def stand_in(
    name: Annotated[str | None, Argument(help="Such as llama-3-8b; none lists them.")] = None,
    path: Annotated[str, Argument(help="The GGUF file to write, or its folder.")] = ".",
) -> None:
    """Write a model with a real one's shapes and size, and random weights."""
    from labbook.llamacpp.models.stand_ins import full_name, size_of, stand_ins, write_stand_in

    if name is None:
        for known, model in stand_ins().items():
            print(f"{known:24} {size_of(known) / 2**20:6.0f} MiB  {model['about']}")
        return
    name = full_name(name)
    target = Path(path).expanduser()
    if target.is_dir() or path.endswith(("/", os.sep)):
        target /= f"stand-in-{name}.gguf"
    print(write_stand_in(name, target))


def tiny_model(
    path: Annotated[Path, Argument(help="The GGUF file to write.")] = Path("tiny.gguf"),
    layers: Annotated[int, Option(min=1, max=256)] = 4,
) -> None:
    """Write a tiny model with random weights, to try llama.cpp's benchmarks without a download."""
    from labbook.llamacpp.models.stand_ins import write_tiny_model

    print(write_tiny_model(path, layers))


def cache(clear: Annotated[bool, Option("--clear", help="Remove all of it.")] = False) -> None:
    """List the builds, sources and models that run --repo and replay keep."""
    from labbook.llamacpp.building.builds import remove_from_cache
    from labbook.llamacpp.cache import list_entries, root

    entries = list_entries()
    if clear:
        entries.reverse()  # a worktree goes before its repository
    for entry in entries:
        if clear and not remove_from_cache(entry.folder):
            say(f"{entry.folder} is in use, and stays.")
            continue
        print(f"{entry.folder.name:22} {entry.bytes / 2**20:6.0f} MiB  {format_cell(entry.about)}")
    bytes_left = sum(entry.bytes for entry in entries if entry.folder.exists())
    print(f"{root()} {'now holds' if clear else 'holds'} {bytes_left / 2**20:.0f} MiB.")
