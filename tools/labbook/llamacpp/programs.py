"""Fingerprints of a program and its libraries, to notice a rebuild in the middle of a run."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from labbook.llamacpp import cache
from labbook.llamacpp.children import find_program
from labbook.llamacpp.commands import Command


def is_library(file: Path) -> bool:
    return bool(re.search(r"\.(so(\.\d+)*|dylib|dll)$", file.name)) and not file.is_dir()


def program_digest(command: Command) -> str:
    return _digest(Path(find_program(command)))


def libraries_digest(command: Command) -> str:
    """Of the libraries beside the program, where llama.cpp puts its own, and of those that ldd lists."""
    program = Path(find_program(command)).resolve()
    files = list(filter(is_library, program.parent.iterdir()))
    if ldd := shutil.which("ldd"):
        listed = subprocess.run([ldd, program], capture_output=True, env=os.environ | command.environment)
        files += map(Path, re.findall(r"=> (.+) \(0x", os.fsdecode(listed.stdout)))
    return cache.digest(sorted(map(_digest, {file.resolve() for file in files if file.exists()})))


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
