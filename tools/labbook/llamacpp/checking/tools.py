"""Find the tool that checks a side, launch it, and keep what it printed."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchdata.show.privacy import without_secrets
from benchdata.table import Record
from labbook.errors import RunError
from labbook.llamacpp.checking.setups import VARIABLE_PREFIX
from labbook.llamacpp.commands import Command
from labbook.llamacpp.libraries import build_folder_of, with_built_program
from labbook.llamacpp.processes import Launcher, Outcome, find_benchmark

PERPLEXITY = "llama-perplexity"
LOG_FILE = "check.log"
COLOUR = re.compile(r"\x1b\[[\d;]*m")


class CannotCheck(Exception):
    """The check can say neither that the output matches nor that it differs. The message says why."""


class TimedOut(CannotCheck):
    """A tool of the check ran into `--timeout`."""


@dataclass(frozen=True)
class TimedSide:
    """A side as the check sees it.

    - timed: the measurements of one of its launches, which say what work it does.
    - built_perplexity: its llama-perplexity, if we built that.
    - changes_outside_check: its changed files that go into its benchmark alone.
    """

    name: str
    command: Command
    timed: list[Record]
    built_perplexity: Path | None = None
    changes_outside_check: Sequence[str] = ()

    def perplexity_command(self) -> Command:
        """Return its llama-perplexity, with the environment and the wrappers of its benchmark."""
        if self.built_perplexity:
            return with_built_program(self.command, self.built_perplexity)
        return self.command.with_program(_perplexity_beside(find_benchmark(self.command)))


@dataclass
class Checker:
    """Launches the check's tools. `scratch` is a folder for their files; `log` has what they print."""

    launcher: Launcher
    timeout: float | None
    scratch: Path
    log: bytearray = field(default_factory=bytearray)

    def launch(self, command: Command, arguments: Sequence[str]) -> tuple[Outcome, str]:
        """Launch a command's program with these arguments. Return the outcome, and the plain text."""
        command = command.with_arguments(arguments)
        try:
            outcome = self.launcher.launch(command, self.timeout)
        except RunError as error:
            raise CannotCheck(str(error)) from None
        text = COLOUR.sub("", (outcome.stdout + b"\n" + outcome.stderr).decode(errors="replace"))
        self.log += f"$ {without_secrets(shlex.join(command.words))}\n{text}\n".encode(errors="replace")
        if outcome.has_timed_out:
            raise TimedOut(f"{command.program} {outcome.failure}. It may need a higher --timeout.")
        return outcome, text


def run_one_code(first: Command, second: Command) -> bool:
    """Tell whether two commands start one program and differ only in options, which variables can set too."""
    old, new = (
        {name: value for name, value in command.variables.items() if not name.startswith(VARIABLE_PREFIX)}
        for command in (first, second)
    )
    return find_benchmark(first).samefile(find_benchmark(second)) and old == new


def _perplexity_beside(program: Path) -> Path:
    places = [program.resolve(), program]
    candidates = [place.with_name(PERPLEXITY + suffix) for place in places for suffix in ("", ".exe")]
    tool = next((file for file in candidates if file.is_file()), None)
    if tool is None:
        raise CannotCheck(f"There is no {PERPLEXITY} beside {program}.")
    if _is_stale(tool):
        raise CannotCheck(f"{tool} is older than the rest of its build. Build it again.")
    return tool


def _is_stale(tool: Path) -> bool:
    """Tell whether a static build has changed since this tool was linked. It would check the old code."""
    folder = build_folder_of(tool)
    archives = [*folder.rglob("libggml*.a"), *folder.rglob("libllama.a")] if folder else []
    return any(archive.stat().st_mtime > tool.stat().st_mtime for archive in archives)
