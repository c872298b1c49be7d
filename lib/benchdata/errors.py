"""The errors that users are meant to see."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class UserError(Exception):
    """Its message is all that a user needs. In a run, `side` is the one that is at fault."""

    side: str | None = None


@contextmanager
def blaming(side: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        error.side = side
        raise


class InputError(UserError, ValueError):
    """An argument or a file cannot be used. The message says why, and what would do."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback."""
        return [str(self)]


class ChoiceNeeded(InputError):
    """The input can be read in several ways. Each choice is an option and a value that picks one."""

    def __init__(self, reason: str, choices: list[tuple[str, str]]) -> None:
        self.reason, self.choices = reason, choices
        lines = [
            f"  --{name} {shlex.quote(value)}    (in Python: {name}={value!r})" for name, value in choices
        ]
        super().__init__("\n".join([reason, *lines]))


class RunError(UserError, RuntimeError):
    """A launch or a notebook failed, or a kernel gave a wrong result. The message says how."""


class BuildError(RunError):
    """A source does not compile."""


def require(feature: str, packages: list[str], remedy: str) -> None:
    if missing := [package for package in packages if not find_spec(package)]:
        raise InputError(f"{feature} need {' and '.join(missing)}: {remedy}.")
