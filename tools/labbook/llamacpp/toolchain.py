"""CMake, the compilers and the options: all that decides a build, besides its source."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from benchdata import InputError
from labbook.llamacpp import cache
from labbook.llamacpp.commands import split_words
from labbook.machine import processor

USUAL_COMPILERS = {"C": ["cc", "gcc", "clang", "cl"], "CXX": ["c++", "g++", "clang++", "cl"]}
OTHER_TOOLS = ["cmake", "nvcc", "hipcc", "glslc"]
VARIABLES = ["CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "CUDACXX", "CUDAFLAGS", "CMAKE_TOOLCHAIN_FILE"]


@dataclass(frozen=True)
class Toolchain:
    options: list[str]
    generator: list[str]
    compiler: str
    key: str


def find_toolchain(typed: Sequence[str]) -> Toolchain:
    """`typed` has CMake's options, one or several to a text."""
    options = [word for line in typed for word in split_words(line)]
    for previous, word in pairwise(["", *options]):
        if not word.startswith("-") and not re.fullmatch(r"-\w|--[\w-]+", previous):
            raise InputError(f"{word!r} is no CMake option. Write it like -DGGML_VULKAN=ON.")
    if not shutil.which("cmake"):
        raise InputError("CMake was not found. Install it, and put it on PATH.")
    is_chosen = "CMAKE_GENERATOR" in os.environ or any(word.startswith("-G") for word in options)
    generator = ["-GNinja"] if shutil.which("ninja") and not is_chosen else []
    compilers = [_compiler(language, options) for language in USUAL_COMPILERS]
    versions = [_version(tool) for tool in [*compilers, *OTHER_TOOLS]]
    variables = [os.environ.get(name) for name in [*VARIABLES, "CMAKE_GENERATOR"]]
    key = cache.digest([options, generator, compilers, versions, variables, processor()])
    return Toolchain(options, generator, versions[1].partition("\n")[0], key)


def _compiler(language: str, options: Sequence[str]) -> str:
    given = re.findall(rf"CMAKE_{language}_COMPILER(?::\w+)?=(.+)", "\n".join(options))
    names = given[-1:] or os.environ.get({"C": "CC"}.get(language, language), "").split()[:1]
    found = next(filter(None, map(shutil.which, names or USUAL_COMPILERS[language])), "")
    if not found and (names or os.name != "nt"):  # CMake finds Visual Studio by itself
        tried = ", ".join(names or USUAL_COMPILERS[language])
        raise InputError(f"No {language.replace('X', '+')} compiler was found on PATH (tried {tried}).")
    return found


def _version(tool: str) -> str:
    if not shutil.which(tool):
        return ""
    return subprocess.run([tool, "--version"], capture_output=True, text=True, errors="replace").stdout
