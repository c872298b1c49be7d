"""Build one program of a source with CMake, and keep it in the cache.

All sources of one repository share a `BuildDir`, so a change recompiles only what it touches.
The finished program then moves, with its libraries, into a cache entry of its own.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchdata.formats.run_record import BuildRecord
from labbook.llamacpp import cache
from labbook.llamacpp.building import sources
from labbook.llamacpp.building.build_dir import PROGRAM_FILE, WORKTREE, BuildDir, Configuration
from labbook.llamacpp.building.sources import Source
from labbook.llamacpp.building.toolchain import Toolchain
from labbook.messages import say

CONFIGURATION_FILE = "configuration.json"


@dataclass(frozen=True)
class Build:
    """A finished program in the cache, and what it was made from."""

    program: Path
    source: Source
    toolchain: Toolchain
    unknown_options: list[str] = field(default_factory=list)

    def to_record(self) -> BuildRecord:
        return BuildRecord(
            source=self.source.description,
            commit=self.source.commit,
            tree=self.source.tree,
            options=self.toolchain.options,
            unknown_options=self.unknown_options,
            compiler=self.toolchain.compiler,
        )


def configure(source: Source, toolchain: Toolchain) -> Configuration:
    """Find out what a source would build, without compiling it. The answer is kept in the cache."""

    def fill(entry: Path) -> None:
        with _open_build_dir(source, toolchain, source.description) as build_dir:
            configuration = build_dir.configure(toolchain)
        (entry / CONFIGURATION_FILE).write_text(json.dumps(asdict(configuration)), encoding="utf-8")

    entry = cache.entry_path("targets", [source.tree, toolchain.key])
    cache.get_or_create(entry, f"the targets of {source.description}", fill)
    return Configuration(**json.loads((entry / CONFIGURATION_FILE).read_bytes()))


def build(source: Source, program: str, toolchain: Toolchain) -> Build:
    """Build the program of this name from a source, unless the cache has that build already."""
    about = f"{program} of {source.description}"

    def fill(entry: Path) -> None:
        with _open_build_dir(source, toolchain, about) as build_dir:
            say(f"Building {about}")
            build_dir.configure(toolchain)
            target, file = build_dir.find_target(program)
            build_dir.compile(target)
            build_dir.move_program(file, entry)

    entry = cache.entry_path("build", [source.commit, source.tree, program, toolchain.key])
    cache.get_or_create(entry, about, fill)
    return Build(entry / (entry / PROGRAM_FILE).read_text(encoding="utf-8"), source, toolchain)


def remove_from_cache(entry: Path) -> bool:
    """Remove a cache entry, and make git forget any worktree in it. Return False if it is in use."""
    return cache.remove(entry, lambda folder: sources.remove_worktree(folder / WORKTREE))


@contextmanager
def _open_build_dir(source: Source, toolchain: Toolchain, about: str) -> Iterator[BuildDir]:
    """Lock the repository's build folder, and check this source out in it."""
    folder = cache.entry_path("objects", [str(source.repo), toolchain.key])
    with cache.locked(folder):
        cache.mark_entry(folder, " ".join([f"object files of {source.repo}", *toolchain.options]))
        build_dir = BuildDir(folder, about)
        build_dir.check_out(source)
        yield build_dir
