"""Which shared libraries a program loads. Nearly all of llama.cpp's code is in them."""

import filecmp
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from benchdata import InputError
from labbook.errors import Options, WrongExperiment
from labbook.llamacpp import cache
from labbook.llamacpp.commands import Command, parse_command, quote_word
from labbook.llamacpp.processes import find_benchmark

SEARCH_PATH = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
LLAMA_LIBRARY = re.compile("lib(llama|ggml)")
BUILD_DEPTH = 3  # folders from a program up to the top of its build


def is_library(file: Path) -> bool:
    """Tell whether a file is a shared library, by its name."""
    return bool(re.search(r"\.(so(\.\d+)*|dylib|dll)$", file.name)) and not file.is_dir()


def libraries_of(program: Path, command: Command) -> list[Path]:
    """List the libraries that a program loads, and those beside it, where llama.cpp looks for back ends."""
    program = program.resolve()
    files = [*filter(is_library, program.parent.iterdir()), *loaded_libraries(program, command).values()]
    if backend := (os.environ | command.variables).get("GGML_BACKEND_PATH"):
        files += filter(is_library, [Path(backend)])
    return sorted({file.resolve() for file in files if file.exists()})


def loaded_libraries(program: Path, command: Command) -> dict[str, Path]:
    """Return the file that a program gets for each library's name. It is empty on a system without ldd."""
    ldd = shutil.which("ldd")
    if not ldd:
        return {}
    listing = subprocess.run(
        [ldd, program.resolve()], capture_output=True, env=os.environ | command.variables
    )
    text = os.fsdecode(listing.stdout)
    preloaded = re.findall(
        r"(?m)^\s*(\S*/(?!ld[-6])[^/\s]+) \(0x", text
    )  # by path, as only the loader else is
    named = re.findall(r"(\S+) => (.+) \(0x", text)
    return {Path(path).name: Path(path) for path in preloaded} | {name: Path(path) for name, path in named}


def build_folder_of(file: Path) -> Path | None:
    """Return the CMake build folder that holds a file, if any does."""
    folders = file.resolve().parents[:BUILD_DEPTH]
    return next((folder for folder in folders if (folder / "CMakeCache.txt").is_file()), None)


def with_built_program(command: Command, program: Path) -> Command:
    """Put a program from our cache into a command. Its libraries go before any on the user's search path."""
    command = command.with_program(program)
    search_path = (os.environ | command.variables).get(SEARCH_PATH)
    if not search_path:
        return command
    entry = next(folder for folder in program.parents if folder.parent == cache.root())
    folders = {file.parent for file in entry.rglob("*") if is_library(file)}
    return command.with_variable(SEARCH_PATH, _join([*sorted(folders), search_path]))


def check_own_libraries(typed: Mapping[str, str]) -> None:
    """Refuse the commands of these sides if a program would run the code of another build than its own."""
    commands = {side: parse_command(line) for side, line in typed.items()}
    corrected, findings = dict(typed), []
    for side, command in commands.items():
        if strays := _stray_libraries(command):
            loaded, own = next(iter(strays.items()))
            findings.append(f"{side!r} would load {loaded}, and not its own {own}.")
            corrected[side] = _with_folders_first(typed[side], {own.parent for own in strays.values()})
    if findings:
        before, *after = corrected.values()
        options: Options = {"--before": before, "--after": after}
        raise WrongExperiment(" ".join(findings), {"To give each program its own libraries": options})

    for first, second in combinations(commands.values(), 2):
        if not find_benchmark(first).samefile(find_benchmark(second)):
            _check_share_no_build(first, second)


def _check_share_no_build(first: Command, second: Command) -> None:
    shared = _built_libraries(first)
    if shared and shared == _built_libraries(second):
        library = min(shared)
        own_path = f"{SEARCH_PATH}={quote_word(str(library.parent))}"
        raise InputError(
            f"{first.program} and {second.program} would load {library} and the other libraries of one "
            "build, so both would run the same code. Keep each side's whole build folder, or let --repo "
            f"build them. If they are meant to share, put {own_path} before each."
        )


def _stray_libraries(command: Command) -> dict[Path, Path]:
    """Map each library that comes from elsewhere to the program's own, where that has other contents."""
    strays = {}
    for name, loaded in _unchosen_libraries(command).items():
        copies = _own_copies(command, name)
        if copies and not any(filecmp.cmp(copy, loaded, shallow=False) for copy in copies):
            strays[loaded] = copies[0]
    return strays


def _built_libraries(command: Command) -> set[Path]:
    """Return the libraries of llama.cpp or a CMake build: the program's own copy, or else the loaded one."""
    libraries = set()
    for name, loaded in _unchosen_libraries(command).items():
        if LLAMA_LIBRARY.match(name) or build_folder_of(loaded):
            [file, *_] = _own_copies(command, name) or [loaded]
            libraries.add(file.resolve())
    return libraries


def _own_copies(command: Command, name: str) -> list[Path]:
    """Find the files of this name beside a command's program, or else anywhere in its build folder."""
    program = find_benchmark(command).resolve()
    if program.with_name(name).is_file():
        return [program.with_name(name)]
    build_folder = build_folder_of(program)
    return sorted(build_folder.rglob(name)) if build_folder else []


def _unchosen_libraries(command: Command) -> dict[str, Path]:
    """Return the loaded libraries, but for those from a folder that the command itself names."""
    named = command.variables.get(SEARCH_PATH, "").split(os.pathsep)
    chosen = {Path(folder).resolve() for folder in named if folder}
    loaded = loaded_libraries(find_benchmark(command), command)
    return {name: file for name, file in loaded.items() if file.parent.resolve() not in chosen}


def _with_folders_first(typed: str, folders: set[Path]) -> str:
    """Rewrite a typed command so that these folders lead its search path for libraries."""
    search_path = (os.environ | parse_command(typed).variables).get(SEARCH_PATH, "")
    without_assignment = re.sub(rf"""(?<!\S){SEARCH_PATH}=(?:[^\s'"]|'[^']*'|"[^"]*")*\s+""", "", typed)
    return f"{SEARCH_PATH}={quote_word(_join([*sorted(folders), search_path]))} {without_assignment}"


def _join(folders: Iterable[Path | str]) -> str:
    return os.pathsep.join(str(folder) for folder in folders if folder)
