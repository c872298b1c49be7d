"""Build one program of a source with CMake, and keep it in the cache.

All sources of one repository share a workshop: a worktree and its build folder. So a change recompiles
only what it touches. The finished program then moves out, with its libraries, into an entry of its own.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchdata import InputError
from benchdata.table import Record
from labbook.errors import BuildError
from labbook.llamacpp import cache, sources
from labbook.llamacpp.children import launcher
from labbook.llamacpp.commands import Command
from labbook.llamacpp.programs import is_library
from labbook.llamacpp.progress import build_progress
from labbook.llamacpp.sources import Source
from labbook.llamacpp.toolchain import Toolchain

OUR_OPTIONS = [  # the user's come after these, and win
    "-DCMAKE_BUILD_TYPE=Release",
    *("-DFETCHCONTENT_FULLY_DISCONNECTED=ON", "-DLLAMA_CURL=OFF", "-DLLAMA_OPENSSL=OFF"),  # no network
    "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",  # a program finds its own libraries after the move
    *["-DCMAKE_BUILD_RPATH=@loader_path"] * (sys.platform == "darwin"),
]
PROGRAM, BUSY, LOG = "program.txt", "busy", "build.log"


@dataclass(frozen=True)
class Build:
    program: Path
    source: Source
    toolchain: Toolchain

    def record(self) -> Record:
        """What a run's record says of it."""
        return {
            "source": self.source.description,
            "commit": self.source.commit,
            "tree": self.source.tree,
            "options": self.toolchain.options,
            "compiler": self.toolchain.compiler,
        }


def build(source: Source, program: str, toolchain: Toolchain) -> Build:
    about = f"{program} of {source.description}"

    def make(entry: Path) -> None:
        folder = cache.place("workshop", [str(source.repo), toolchain.key])
        with cache.locked(folder):
            print(f"Building {about}", file=sys.stderr)
            cache.noted(folder, " ".join([f"object files of {source.repo}", *toolchain.options]))
            Workshop(folder, about).make(source, program, toolchain, entry)

    entry = cache.kept(
        cache.place("build", [source.commit, source.tree, program, toolchain.key]), about, make
    )
    return Build(entry / (entry / PROGRAM).read_text(encoding="utf-8"), source, toolchain)


def clear(entry: Path) -> bool:
    return cache.remove(entry, lambda folder: sources.release(folder / "source"))


class Workshop:
    def __init__(self, folder: Path, about: str) -> None:
        self.folder, self.about, self.objects = folder, about, folder / "build"

    def make(self, source: Source, program: str, toolchain: Toolchain, entry: Path) -> None:
        if (self.folder / BUSY).exists():  # a build was killed here, and may have left half a file
            shutil.rmtree(self.objects, ignore_errors=True)
        (self.folder / LOG).write_bytes(b"")
        sources.check_out(source, self.folder / "source")
        # CMake would keep the last source's defaults of its options. The object files can stay.
        (self.objects / "CMakeCache.txt").unlink(missing_ok=True)
        query = self.objects / ".cmake/api/v1/query/codemodel-v2"  # asks CMake to list its targets
        query.parent.mkdir(parents=True, exist_ok=True)
        query.touch()
        places = ["-S", str(self.folder / "source"), "-B", str(self.objects)]
        said = self._cmake("configuring", [*toolchain.generator, *OUR_OPTIONS, *toolchain.options, *places])
        unused = said.partition("variables were not used by the project:")[2].strip().partition("\n\n")[0]
        for name in unused.split():
            if any(re.match(rf"(-D)?{re.escape(name)}[:=]", option) for option in toolchain.options):
                print(f"Warning: {source.description} has no CMake option {name}.", file=sys.stderr)

        target, file = self._find(program)
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count())
        self._cmake(
            "compiling", ["--build", str(self.objects), "--config", "Release", "-t", target, "-j", jobs]
        )
        self._move_out(file, entry)

    def _cmake(self, step: str, arguments: Sequence[str]) -> str:
        """Returns CMake's warnings."""
        (self.folder / BUSY).touch()
        try:
            with launcher() as starter, build_progress(step) as advance:
                outcome = starter.launch(Command(["cmake", *arguments], sources.OFFLINE), None, advance)
        except KeyboardInterrupt:  # the build tool has cleaned up, so the next build can go on from here
            if step == "compiling":
                (self.folder / BUSY).unlink()
            raise
        if not (outcome.fault or "").startswith("crashed"):
            (self.folder / BUSY).unlink()
        with (self.folder / LOG).open("ab") as log:
            log.write(outcome.output + outcome.log)
        if outcome.fault:
            text = (outcome.output + outcome.log).decode(errors="replace")
            errors = re.findall(r"(?m)^.*\b(?:error:|Error at|undefined reference).*$", text)
            earlier = [f"  {line[:300]}" for line in errors[:3] if line not in outcome.ending()]
            lines = [f"{step.capitalize()} {self.about} failed. Its log, {self.folder / LOG}, ends:"]
            raise BuildError("\n".join([*lines, *earlier, *["  …"] * bool(earlier), outcome.ending()]))
        return "\n".join(outcome.log.decode(errors="replace").splitlines())

    def _find(self, program: str) -> tuple[str, Path]:
        """The CMake target that makes this program, and its file within the build folder."""
        replies = self.objects / ".cmake/api/v1/reply"
        targets = [json.loads(reply.read_bytes()) for reply in sorted(replies.glob("target-*.json"))]
        programs = {
            target["nameOnDisk"].removesuffix(".exe"): (target["name"], Path(target["artifacts"][0]["path"]))
            for target in sorted(targets, key=lambda target: "Release" in str(target.get("artifacts")))
            if target["type"] == "EXECUTABLE"
        }
        if program not in programs:
            likely = [name for name in programs if re.search("bench|backend-ops|completion", name)]
            raise InputError(
                f"There is no {self.about}. --command must start with a program of the build, "
                f"such as {', '.join((likely or list(programs))[:8])}."
            )
        if programs[program][1].is_absolute():
            raise InputError(f"{program} is built outside of its build folder, so it cannot be kept.")
        return programs[program]

    def _move_out(self, program: Path, entry: Path) -> None:
        """Nothing is left behind that a later build's program could load by mistake."""
        built = self.objects / program
        beside = [
            file for file in built.parent.glob("*.metal*") if file.is_file()
        ]  # shaders, read at run time
        for file in [built, *beside, *filter(is_library, self.objects.rglob("*"))]:
            destination = entry / file.relative_to(self.objects)
            destination.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copy if file in beside else shutil.move)(file, destination)
        (entry / PROGRAM).write_text(program.as_posix(), encoding="utf-8")
