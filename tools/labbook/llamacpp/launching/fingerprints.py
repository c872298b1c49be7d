"""Notice when a file that decides a side's speed changes: its program, a library, a script or a model."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from labbook.llamacpp import cache
from labbook.llamacpp.commands import BENCHMARK_NAME, Command
from labbook.llamacpp.libraries import libraries_of
from labbook.llamacpp.processes import find_benchmark

INPUT_FLAGS = ("-f", "--file", "--test-file")
SCRIPT_SUFFIXES = (".sh", ".py")
# The options and variables for a model that is downloaded, or for a back end on another machine.
FROM_ELSEWHERE = re.compile(
    r"(?<!\S)(?:-hfr?|-mu|-dr|--?rpc|--hf.repo|--model.url|--docker.repo|LLAMA_ARG_(?:HF|MODEL|DOCKER|RPC)\w*)\b"
)
SAMPLES, SAMPLE_BYTES = 64, 2**20  # of a model, since reading it all would take minutes


def named_files(command: Command) -> list[str]:
    """List the existing files among a command's arguments and variables, as it spells them."""
    words = [*command.arguments, *command.variables.values()]
    parts = [part for word in words for part in [word, *re.split("[=,]", word)]]
    # Unlike pathlib's, this test does not raise on a word that is too long for a name.
    return [part for part in dict.fromkeys(parts) if os.path.isfile(part) and os.access(part, os.R_OK)]  # noqa: PTH113


def watched_files(command: Command) -> dict[str, Path]:
    """Return the files that decide a command's speed, by name. Its other files may be ones that it writes."""
    program = find_benchmark(command)
    files = {program.name: program} | {file.name: file for file in libraries_of(program, command)}
    inputs = command.values_of(*INPUT_FLAGS) if BENCHMARK_NAME.search(program.stem) else []
    for name in named_files(command):
        if name.endswith(SCRIPT_SUFFIXES) or name in inputs or _is_model(Path(name)):
            files[name] = Path(name)
        if first_part := re.fullmatch(r"(.*-)00001(-of-\d+\.gguf)", Path(name).name):  # of a split model
            parts = Path(name).parent.glob(f"{glob.escape(first_part[1])}*{first_part[2]}")
            files |= {part.name: part for part in parts}
    return files


def can_watch(command: Command) -> bool:
    """Tell whether `watched_files` are all that a command runs. A script, ssh or a download hides more."""
    program = find_benchmark(command)
    with program.open("rb") as opened:
        is_script = opened.read(2) == b"#!" or program.suffix.lower() in (".bat", ".cmd")
    settings = " ".join([*command.arguments, *os.environ, *command.variables])
    return bool(BENCHMARK_NAME.search(program.name)) and not is_script and not FROM_ELSEWHERE.search(settings)


def fingerprint(file: Path) -> str:
    """Hash a file. Of a large model, only its size and pieces from all over it count."""
    size = file.stat().st_size
    if not _is_model(file) or size <= SAMPLES * SAMPLE_BYTES:
        return file_digest(file)[:16]
    digest = hashlib.sha256(str(size).encode())
    with file.open("rb") as opened:
        for number in range(SAMPLES):
            opened.seek(number * (size - SAMPLE_BYTES) // (SAMPLES - 1))
            digest.update(opened.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def libraries_digest(program: Path, command: Command) -> str:
    return cache.digest(sorted(map(file_digest, libraries_of(program, command))))


def file_digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def machine_code(command: Command) -> tuple[str, str]:
    """Return digests that are equal for two commands whose programs and libraries are."""
    program = find_benchmark(command)
    return file_digest(program), libraries_digest(program, command)


class Watch:
    """Tells between launches, and without reading them, whether files have been written since it began."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.stamps = {file: _stamp(file) for file in files}

    def changed_files(self) -> list[Path]:
        return [file for file, stamp in self.stamps.items() if _stamp(file) != stamp]


def _stamp(file: Path) -> tuple[int, ...] | None:
    if not file.exists():
        return None
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _is_model(file: Path) -> bool:
    with file.open("rb") as opened:
        return file.suffix == ".gguf" or opened.read(4) == b"GGUF"
