"""`labbook stand-in` and `tiny-model`, and `cache`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from labbook.cli.presenting import warn


def stand_in(
    name: Annotated[str | None, Argument(help="Such as llama-3-8b; none lists them.")] = None,
    path: Annotated[str, Argument(help="The GGUF file to write, or its folder.")] = ".",
) -> None:
    """Write a model with a real one's shapes and size, and random weights."""
    from labbook.llamacpp.model import full_name, size_of, stand_ins, write_stand_in

    if name is None:
        for known, model in stand_ins().items():
            print(f"{known:24} {size_of(known) / 2**20:6.0f} MiB  {model['about']}")
        return
    name, place = full_name(name), Path(path).expanduser()
    is_folder = place.is_dir() or path.endswith(("/", os.sep))
    print(write_stand_in(name, place / f"stand-in-{name}.gguf" if is_folder else place))


def tiny_model(
    path: Annotated[Path, Argument(help="The GGUF file to write.")] = Path("tiny.gguf"),
    layers: Annotated[int, Option(min=1, max=256)] = 4,
) -> None:
    """Write a tiny model with random weights, to try llama.cpp's benchmarks without a download."""
    from labbook.llamacpp.model import write_tiny_model

    print(write_tiny_model(path, layers))


def cache(clear: Annotated[bool, Option("--clear", help="Remove all of it.")] = False) -> None:
    """List the builds, sources and models that run --repo and replay keep."""
    from benchdata.table import format_cell
    from labbook.llamacpp import building
    from labbook.llamacpp.cache import entries, root

    listed = entries()
    for entry in reversed(listed) if clear else listed:  # a worktree goes before its repository
        if clear and not building.clear(entry["folder"]):
            warn([f"{entry['folder']} is in use, and stays."])
            continue
        print(f"{entry['folder'].name:22} {entry['bytes'] / 2**20:6.0f} MiB  {format_cell(entry['about'])}")
    left = sum(entry["bytes"] for entry in listed if entry["folder"].exists())
    print(f"{root()} {'now holds' if clear else 'holds'} {left / 2**20:.0f} MiB.")
