"""The errors of launches, builds and notebooks. Unusable input raises `benchdata.InputError`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec

from benchdata import InputError

Options = Mapping[str, str | list[str] | None]


class RunError(RuntimeError):
    """A build, a launch or a notebook failed, or a kernel gave a wrong result. The message says how."""


class WrongExperiment(InputError):
    """A run would not measure what the user means. The command line adds the commands that would.

    `alternatives` has, under a phrase that says what it is for, each such command's other options.
    An option without a value has None, and a repeated one has a list.
    """

    def __init__(self, reason: str, alternatives: Mapping[str, Options]) -> None:
        super().__init__(reason)
        self.alternatives = alternatives


class NothingTimedChanged(Exception):
    """Two sources differ only in documentation or in other programs, so there is nothing to measure."""


class SideFailed(RunError):
    """One side of a run could not be built, launched or read. The message is that of `cause`."""

    def __init__(self, side: str, cause: InputError | RunError) -> None:
        super().__init__(str(cause))
        self.side = side
        self.cause = cause


@contextmanager
def working_on_side(side: str) -> Iterator[None]:
    """Raise `SideFailed` in place of an `InputError` or a `RunError` from this block."""
    try:
        yield
    except (InputError, RunError) as error:
        raise SideFailed(side, error) from error


def require(feature: str, packages: list[str], remedy: str) -> None:
    """Refuse a feature whose packages are not installed."""
    if missing := [package for package in packages if not find_spec(package)]:
        raise InputError(f"{feature} need {' and '.join(missing)}: {remedy}.")
