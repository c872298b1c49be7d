"""A git worktree and its CMake build folder, which all sources of one repository share."""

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
from labbook.llamacpp.building import sources
from labbook.llamacpp.building.git import OFFLINE
from labbook.llamacpp.building.sources import Source
from labbook.llamacpp.building.toolchain import Toolchain
from labbook.llamacpp.commands import Command
from labbook.llamacpp.libraries import is_library
from labbook.llamacpp.processes import OnOutput, Outcome, open_launcher
from labbook.llamacpp.progress import Progress

# The user's options come after these, and win.
DEFAULT_OPTIONS = [
    "-DCMAKE_BUILD_TYPE=Release",
    # No network.
    "-DFETCHCONTENT_FULLY_DISCONNECTED=ON",
    "-DLLAMA_CURL=OFF",
    "-DLLAMA_OPENSSL=OFF",
    "-DLLAMA_BUILD_UI=OFF",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
    # A program finds its own libraries after the move.
    "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",
]
if sys.platform == "darwin":
    DEFAULT_OPTIONS.append("-DCMAKE_BUILD_RPATH=@loader_path")

PROGRAM_FILE = "program.txt"  # in a build's entry: the path of the program within it
WORKTREE = "source"
STEP_COUNT = re.compile(rb"(?m)^\[ *(\d+)(?:%|/(\d+))\]")  # Make prints [ 42%], and Ninja [5/12]
ALLOW_DOWNLOADS = (
    "The build may not download anything. To let it, add --cmake -DFETCHCONTENT_FULLY_DISCONNECTED=OFF."
)
ERROR_LINE = re.compile(r"(?m)^.*\b(?:error:|Error at|undefined reference).*$")


@dataclass(frozen=True)
class Configuration:
    """What CMake makes of a source and the user's options. Paths are relative to the source."""

    inputs: dict[str, list[str]]  # by program: the files and folders of its target, and of all that it needs
    unknown_options: list[str]  # the user's variables that the source did not use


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

    def configure(self, toolchain: Toolchain) -> Configuration:
        """Generate the build files for the source that is checked out."""
        # CMake would keep the last source's defaults of its options. The object files can stay.
        (self.objects / "CMakeCache.txt").unlink(missing_ok=True)
        query = self.objects / ".cmake/api/v1/query/codemodel-v2"  # asks CMake to list its targets
        query.parent.mkdir(parents=True, exist_ok=True)
        query.touch()

        folders = ["-S", str(self.worktree), "-B", str(self.objects)]
        arguments = [*toolchain.generator, *DEFAULT_OPTIONS, *toolchain.options, *folders]
        outcome = self._run_cmake("Configuring", arguments)
        typed = re.findall(r"(?m)^(?:-D)?([^:=\s]+)[:=]", "\n".join(toolchain.options))
        unknown_options = [name for name in _unused_variables(outcome) if name in typed]
        targets = self._targets()
        inputs = {name: _inputs_of(target, targets) for name, target in _executables(targets).items()}
        return Configuration(inputs, unknown_options)

    def find_target(self, program: str) -> tuple[str, Path]:
        """Return the CMake target that makes this program, and the program's path in the build folder."""
        executables = _executables(self._targets())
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
            # On macOS, a program finds only the libraries beside it.
            place = built.with_name(file.name) if sys.platform == "darwin" else file
            shutil.move(file, destination(place))
        (entry / PROGRAM_FILE).write_text(program.as_posix(), encoding="utf-8")

    def _targets(self) -> dict[str, Record]:
        """Return what CMake says of each target, by its id."""
        replies = sorted((self.objects / ".cmake/api/v1/reply").glob("target-*.json"))
        targets = [json.loads(reply.read_bytes()) for reply in replies]
        # Visual Studio and Xcode list a target once for each configuration. Release goes last, and wins.
        targets.sort(key=lambda target: "Release" in str(target.get("artifacts")))
        return {target["id"]: target for target in targets}

    def _run_cmake(self, step: str, arguments: Sequence[str], on_output: OnOutput | None = None) -> Outcome:
        self.busy_marker.touch()
        with open_launcher() as launcher:
            outcome = launcher.launch(Command(["cmake", *arguments], OFFLINE), on_output=on_output)
        if not outcome.has_crashed:
            self.busy_marker.unlink()
        with self.log.open("ab") as log:
            log.write(outcome.stdout + outcome.stderr)
        if outcome.failure:
            lines = [f"{step} {self.about} failed. Its log, {self.log}, ends:", _excerpt(outcome)]
            if re.search(rb"(?i)FetchContent|\b_deps\b", outcome.stderr):
                lines.append(ALLOW_DOWNLOADS)
            raise RunError("\n".join(lines))
        return outcome


def _executables(targets: dict[str, Record]) -> dict[str, Record]:
    """Return the targets that make a program, by its name."""
    programs = [target for target in targets.values() if target["type"] == "EXECUTABLE"]
    return {target["nameOnDisk"].removesuffix(".exe"): target for target in programs}


def _inputs_of(target: Record, targets: dict[str, Record]) -> list[str]:
    """List the source files and the folder of a target, and those of all targets that it depends on."""
    needed = [target]
    for known in needed:  # the list grows as we go
        dependencies = [targets.get(dependency["id"]) for dependency in known.get("dependencies", [])]
        needed += [dependency for dependency in dependencies if dependency and dependency not in needed]
    files = {source["path"] for known in needed for source in known.get("sources", [])}
    folders = {f"{known['paths']['source']}/" for known in needed}
    return sorted(files | folders)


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
