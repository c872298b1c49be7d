"""Build one program of a source with CMake, and keep it in the cache.

All sources of one repository share a `BuildDir`, so a change recompiles only what it touches.
The finished program then moves, with its libraries, into a cache entry of its own.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchdata import InputError
from benchdata.table import Record
from labbook.errors import RunError
from labbook.llamacpp import cache, sources
from labbook.llamacpp.commands import Command
from labbook.llamacpp.processes import OnOutput, Outcome, open_launcher
from labbook.llamacpp.progress import Progress
from labbook.llamacpp.sources import Source
from labbook.llamacpp.toolchain import Toolchain

# The user's options come after these, and win.
DEFAULT_OPTIONS = [
    "-DCMAKE_BUILD_TYPE=Release",
    # No network.
    "-DFETCHCONTENT_FULLY_DISCONNECTED=ON",
    "-DLLAMA_CURL=OFF",
    "-DLLAMA_OPENSSL=OFF",
    # A program finds its own libraries after the move.
    "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",
]
if sys.platform == "darwin":
    DEFAULT_OPTIONS.append("-DCMAKE_BUILD_RPATH=@loader_path")

BUILD_DIR_KIND = "workshop"  # the name that existing caches have
PROGRAM_FILE = "program.txt"  # in a build's entry: the path of the program within it
WORKTREE = "source"
STEP_COUNT = re.compile(rb"(?m)^\[ *(\d+)(?:%|/(\d+))\]")  # Make prints [ 42%], and Ninja [5/12]
ERROR_LINE = re.compile(r"(?m)^.*\b(?:error:|Error at|undefined reference).*$")


@dataclass(frozen=True)
class Build:
    """A finished program in the cache, and what it was made from."""

    program: Path
    source: Source
    toolchain: Toolchain

    def to_record(self) -> Record:
        """Return what a run's record says of this build."""
        return {
            "source": self.source.description,
            "commit": self.source.commit,
            "tree": self.source.tree,
            "options": self.toolchain.options,
            "compiler": self.toolchain.compiler,
        }


def build(source: Source, program: str, toolchain: Toolchain) -> Build:
    """Build the program of this name from a source, unless the cache has that build already."""
    about = f"{program} of {source.description}"

    def fill(entry: Path) -> None:
        folder = cache.entry_path(BUILD_DIR_KIND, [str(source.repo), toolchain.key])
        with cache.locked(folder):
            print(f"Building {about}", file=sys.stderr)
            cache.mark_entry(folder, " ".join([f"object files of {source.repo}", *toolchain.options]))
            build_dir = BuildDir(folder, about)
            build_dir.check_out(source)
            build_dir.configure(source, toolchain)
            target, file = build_dir.find_target(program)
            build_dir.compile(target)
            build_dir.move_program(file, entry)

    entry = cache.entry_path("build", [source.commit, source.tree, program, toolchain.key])
    cache.get_or_create(entry, about, fill)
    return Build(entry / (entry / PROGRAM_FILE).read_text(encoding="utf-8"), source, toolchain)


def remove_from_cache(entry: Path) -> bool:
    """Remove a cache entry, and make git forget any worktree in it. Return False if it is in use."""
    return cache.remove(entry, lambda folder: sources.remove_worktree(folder / WORKTREE))


def is_library(file: Path) -> bool:
    """Tell whether a file is a shared library, by its name."""
    return bool(re.search(r"\.(so(\.\d+)*|dylib|dll)$", file.name)) and not file.is_dir()


class BuildDir:
    """A cache entry with a git worktree and its CMake build folder. The caller holds the entry's lock."""

    def __init__(self, folder: Path, about: str) -> None:
        self.about = about  # names the current build in messages
        self.worktree = folder / WORKTREE
        self.objects = folder / "build"
        self.log = folder / "build.log"
        self.busy_marker = folder / "busy"  # there while CMake runs, and after it was killed

    def check_out(self, source: Source) -> None:
        """Begin a build of this source."""
        if self.busy_marker.exists():  # a killed build may have left half a file
            shutil.rmtree(self.objects, ignore_errors=True)
        self.log.write_bytes(b"")
        sources.check_out(source, self.worktree)

    def configure(self, source: Source, toolchain: Toolchain) -> None:
        """Generate the build files, and warn of the user's options that the source does not have."""
        # CMake would keep the last source's defaults of its options. The object files can stay.
        (self.objects / "CMakeCache.txt").unlink(missing_ok=True)
        query = self.objects / ".cmake/api/v1/query/codemodel-v2"  # asks CMake to list its targets
        query.parent.mkdir(parents=True, exist_ok=True)
        query.touch()

        folders = ["-S", str(self.worktree), "-B", str(self.objects)]
        arguments = [*toolchain.generator, *DEFAULT_OPTIONS, *toolchain.options, *folders]
        outcome = self._run_cmake("Configuring", arguments)
        for name in _unused_variables(outcome):
            if any(re.match(rf"(-D)?{re.escape(name)}[:=]", option) for option in toolchain.options):
                print(f"Warning: {source.description} has no CMake option {name}.", file=sys.stderr)

    def find_target(self, program: str) -> tuple[str, Path]:
        """Return the CMake target that makes this program, and the program's path in the build folder."""
        replies = sorted((self.objects / ".cmake/api/v1/reply").glob("target-*.json"))
        targets = [json.loads(reply.read_bytes()) for reply in replies]
        # Visual Studio and Xcode list a target once for each configuration. Release goes last, and wins.
        targets.sort(key=lambda target: "Release" in str(target.get("artifacts")))
        executables = {
            target["nameOnDisk"].removesuffix(".exe"): target
            for target in targets
            if target["type"] == "EXECUTABLE"
        }
        if program not in executables:
            benchmarks = [name for name in executables if re.search("bench|backend-ops|completion", name)]
            examples = benchmarks or list(executables)
            raise InputError(
                f"There is no {self.about}. --command must start with a program of the build, "
                f"such as {', '.join(examples[:8])}."
            )
        file = Path(executables[program]["artifacts"][0]["path"])
        if file.is_absolute():
            raise InputError(f"{program} is built outside of its build folder, so it cannot be kept.")
        return executables[program]["name"], file

    def compile(self, target: str) -> None:
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count())
        arguments = ["--build", str(self.objects), "--config", "Release", "-t", target, "-j", jobs]
        try:
            with Progress("compiling", total=100) as progress:
                self._run_cmake("Compiling", arguments, partial(_update_progress, progress))
        except KeyboardInterrupt:
            # The build tool has cleaned up, so the next build can go on from here.
            self.busy_marker.unlink(missing_ok=True)
            raise

    def move_program(self, program: Path, entry: Path) -> None:
        """Move a program and all libraries to a cache entry, so that no later build can load them."""

        def destination(file: Path) -> Path:
            path = entry / file.relative_to(self.objects)
            path.parent.mkdir(parents=True, exist_ok=True)
            return path

        built = self.objects / program
        shaders = [file for file in built.parent.glob("*.metal*") if file.is_file()]  # read at run time
        libraries = [file for file in self.objects.rglob("*") if is_library(file)]
        for file in shaders:
            shutil.copy(file, destination(file))
        for file in [built, *libraries]:
            shutil.move(file, destination(file))
        (entry / PROGRAM_FILE).write_text(program.as_posix(), encoding="utf-8")

    def _run_cmake(self, step: str, arguments: Sequence[str], on_output: OnOutput | None = None) -> Outcome:
        self.busy_marker.touch()
        with open_launcher() as launcher:
            outcome = launcher.launch(Command(["cmake", *arguments], sources.OFFLINE), on_output=on_output)
        if not outcome.has_crashed:
            self.busy_marker.unlink()
        with self.log.open("ab") as log:
            log.write(outcome.stdout + outcome.stderr)
        if outcome.failure:
            raise RunError(f"{step} {self.about} failed. Its log, {self.log}, ends:\n{_excerpt(outcome)}")
        return outcome


def _update_progress(progress: Progress, output: bytes) -> None:
    if counts := STEP_COUNT.findall(output):
        done, total = counts[-1]
        progress.total = int(total or 100)
        progress.update(int(done) - progress.n)


def _unused_variables(outcome: Outcome) -> list[str]:
    """Return the names in CMake's warning about variables that the project did not use."""
    warnings = outcome.stderr.decode(errors="replace").replace("\r\n", "\n")
    after_heading = warnings.partition("variables were not used by the project:")[2]
    first_paragraph = after_heading.strip().partition("\n\n")[0]
    return first_paragraph.split()


def _excerpt(outcome: Outcome) -> str:
    """Return a failed build's last lines, below its first errors if those came earlier."""
    last_lines = outcome.last_lines()
    errors = ERROR_LINE.findall((outcome.stdout + outcome.stderr).decode(errors="replace"))
    earlier_errors = [f"  {line[:300]}" for line in errors[:3] if line not in last_lines]
    if not earlier_errors:
        return last_lines
    return "\n".join([*earlier_errors, "  …", last_lines])
