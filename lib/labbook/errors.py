"""The errors that users are meant to see."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

OPTION = re.compile(
    r"(?<!\S)--(?:by(?! needs) (\w+)|where (side=\w+)|(by|where|baseline|names|plot-x|as-launches)\b)"
)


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
        return [as_parameters(str(self))]


class RunError(UserError, RuntimeError):
    """A launch or a notebook failed, or a kernel gave a wrong result. The message says how."""


class BuildError(RunError):
    """A source does not compile."""


def require(feature: str, packages: list[str], remedy: str) -> None:
    if missing := [package for package in packages if not find_spec(package)]:
        raise InputError(f"{feature} need {' and '.join(missing)}: {remedy}.")


def as_parameters(message: str) -> str:
    """A message for a notebook, where `--by fa` is `by="fa"`."""

    def respelled(option: re.Match[str]) -> str:
        by, where, name = option.groups()
        if name:
            return "as_launches=True" if name == "as-launches" else f"`{name.replace('-', '_')}`"
        return f'by="{by}"' if by else f'where="{where}"'

    return OPTION.sub(respelled, message)
