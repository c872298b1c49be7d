"""What a run is going to launch, and how often."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from labbook.llamacpp.building.builds import Build
from labbook.llamacpp.commands import Command, parse_command
from labbook.llamacpp.launching.stopping import DEFAULT_BUDGET
from labbook.llamacpp.libraries import with_built_program
from labbook.llamacpp.serving.load import Load, LoadOptions, load_for


@dataclass(frozen=True)
class Side:
    """One side of a run.

    - typed: its command, as the user typed it.
    - build, perplexity: its program and its llama-perplexity, if we built them.
    - changes_outside_check: its changed files that go into the program, but not into llama-perplexity.
    - same_as: the name of an earlier side with the very same code and command.
    """

    name: str
    typed: str
    build: Build | None = None
    perplexity: Path | None = None
    changes_outside_check: Sequence[str] = ()
    same_as: str | None = None

    @cached_property
    def command(self) -> Command:
        """Its command, with the program of its build if it has one."""
        command = parse_command(self.typed)
        return with_built_program(command, self.build.program) if self.build else command


@dataclass(frozen=True)
class Method:
    """How the sides are launched, checked and compared. docs/reference/run.md explains these options."""

    launches: int | None  # None: until the run is settled
    budget: float = DEFAULT_BUDGET  # minutes
    timeout: float | None = None
    warm_up: int = 1
    cool_down: float = 0
    checks_output: bool = True
    ladder: bool = False
    load_options: LoadOptions = field(default_factory=LoadOptions)


@dataclass(frozen=True)
class Plan:
    """The first of the `sides` is the baseline. `notes` are what a reader of the result should know."""

    sides: Sequence[Side]
    method: Method
    notes: Sequence[str] = ()

    @cached_property
    def load(self) -> Load | None:
        """What the sides are asked, if they are servers."""
        return load_for([side.command for side in self.sides], self.method.load_options)
