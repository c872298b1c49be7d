"""Find CMake, the compilers and the options: all that decides a build, besides its source."""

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

OTHER_TOOLS = ["cmake", "nvcc", "hipcc", "glslc"]
VARIABLES = ["CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "CUDACXX", "CUDAFLAGS", "CMAKE_TOOLCHAIN_FILE"]


@dataclass(frozen=True)
class Language:
    name: str
    cmake_name: str
    variable: str  # the environment variable that chooses its compiler
    usual_compilers: list[str]


C = Language("C", "C", "CC", ["cc", "gcc", "clang", "cl"])
CPP = Language("C++", "CXX", "CXX", ["c++", "g++", "clang++", "cl"])


@dataclass(frozen=True)
class Toolchain:
    options: list[str]  # the user's options for CMake
    generator: list[str]  # our option that chooses Ninja, if any
    compiler: str  # the C++ compiler's name and version
    key: str  # changes with anything that would give another build


def find_toolchain(typed_options: Sequence[str]) -> Toolchain:
    """Check the user's CMake options, one or several to a string, and find the tools to build with."""
    options = [word for line in typed_options for word in split_words(line)]
    for previous, word in pairwise(["", *options]):
        may_be_value = re.fullmatch(r"-\w|--[\w-]+", previous)  # as in -G Ninja
        if not word.startswith("-") and not may_be_value:
            raise InputError(f"{word!r} is no CMake option. Write it like -DGGML_VULKAN=ON.")
    if not shutil.which("cmake"):
        raise InputError("CMake was not found. Install it, and put it on PATH.")

    has_generator = "CMAKE_GENERATOR" in os.environ or any(word.startswith("-G") for word in options)
    compilers = [_find_compiler(C, options), _find_compiler(CPP, options)]
    can_use_ninja = shutil.which("ninja") and all(compilers)  # with Ninja, CMake does not find Visual Studio
    generator = ["-GNinja"] if can_use_ninja and not has_generator else []
    versions = [_version(tool) for tool in [*compilers, *OTHER_TOOLS]]
    variables = [os.environ.get(name) for name in [*VARIABLES, "CMAKE_GENERATOR"]]
    key = cache.digest([options, generator, compilers, versions, variables, processor()])
    cpp_version = versions[1].partition("\n")[0]
    return Toolchain(options, generator, cpp_version, key)


def _find_compiler(language: Language, options: Sequence[str]) -> str:
    """Return the path of the compiler that CMake will choose. On Windows it may be unknown, and empty."""
    in_options = re.findall(rf"CMAKE_{language.cmake_name}_COMPILER(?::\w+)?=(.+)", "\n".join(options))
    in_environment = os.environ.get(language.variable, "").split()
    chosen = in_options[-1:] or in_environment[:1]
    candidates = chosen or language.usual_compilers
    for name in candidates:
        if path := shutil.which(name):
            return path
    if os.name == "nt" and not chosen:
        return ""  # CMake finds Visual Studio by itself
    raise InputError(f"No {language.name} compiler was found on PATH (tried {', '.join(candidates)}).")


def _version(tool: str) -> str:
    if not shutil.which(tool):
        return ""
    return subprocess.run([tool, "--version"], capture_output=True, text=True, errors="replace").stdout
