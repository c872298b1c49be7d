"""The errors of launches, builds and notebooks. Unusable input raises `benchdata.InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from benchdata import InputError


class RunError(RuntimeError):
    """A launch or a notebook failed, or a kernel gave a wrong result. The message says how."""


class BuildError(RunError):
    """A source does not compile."""


@contextmanager
def blaming(side: str) -> Iterator[None]:
    try:
        yield
    except (InputError, RunError) as error:
        vars(error)["side"] = side
        raise


def require(feature: str, packages: list[str], remedy: str) -> None:
    """Refuse a feature whose packages are not installed."""
    if missing := [package for package in packages if not find_spec(package)]:
        raise InputError(f"{feature} need {' and '.join(missing)}: {remedy}.")
