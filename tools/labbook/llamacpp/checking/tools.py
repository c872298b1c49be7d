"""Find the tool that checks each side, launch it, and keep what it printed."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchdata.formats.runs import Output
from labbook.errors import RunError
from labbook.llamacpp.commands import Command
from labbook.llamacpp.libraries import build_folder_of, with_built_program
from labbook.llamacpp.processes import Launcher, Outcome, find_benchmark

PERPLEXITY = "llama-perplexity"
LOG_FILE = "check.log"
COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Finding:
    verdict: Output
    reason: str  # whole sentences, on one line


class CannotCheck(Exception):
    """The check can say neither that the output matches nor that it differs. The message says why."""


@dataclass
class Sides:
    """The two sides as a check sees them.

    - commands: each side's benchmark.
    - built_tools: each side's llama-perplexity, where we built it.
    - log: all that the check's launches printed.
    """

    commands: Mapping[str, Command]
    built_tools: Mapping[str, Path]
    launcher: Launcher
    timeout: float | None
    log: bytearray = field(default_factory=bytearray)

    def perplexity_commands(self) -> dict[str, Command]:
        """Return each side's llama-perplexity, with the environment and the wrappers of its benchmark."""
        if self.built_tools:
            return {
                side: with_built_program(self.commands[side], tool) for side, tool in self.built_tools.items()
            }

        programs = {side: find_benchmark(command) for side, command in self.commands.items()}
        tools = {side: _perplexity_beside(program) for side, program in programs.items()}
        if tools["before"].samefile(tools["after"]) and not programs["before"].samefile(programs["after"]):
            raise CannotCheck(f"Each program needs a {PERPLEXITY} of its own build, and they share one.")
        return {side: self.commands[side].with_program(tool) for side, tool in tools.items()}

    def launch(self, command: Command, arguments: Sequence[str]) -> tuple[Outcome, str]:
        """Launch a command's program with these arguments. Return the outcome, and the plain text."""
        command = command.with_arguments(arguments)
        try:
            outcome = self.launcher.launch(command, self.timeout)
        except RunError as error:
            raise CannotCheck(str(error)) from None
        text = COLOUR.sub("", (outcome.stdout + b"\n" + outcome.stderr).decode(errors="replace"))
        self.log += f"$ {shlex.join(command.words)}\n{text}\n".encode(errors="replace")
        if outcome.has_timed_out:
            raise CannotCheck(f"{command.program_name} {outcome.failure}. Raise --timeout.")
        return outcome, text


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
