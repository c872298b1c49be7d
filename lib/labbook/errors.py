"""The errors that users are meant to see."""

import re

OPTION = re.compile(
    r"(?<!\S)--(?:by(?! needs) (\w+)|where (side=\w+)|(by|where|baseline|names|plot-x|as-launches)\b)"
)


class InputError(ValueError):
    """An argument or a file cannot be used. The message says why, and what would do."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback."""
        return [as_parameters(str(self))]


class RunError(RuntimeError):
    """A launch or a notebook failed, or a kernel gave a wrong result. The message says how."""


class BuildError(RunError):
    """A source does not compile."""


def as_parameters(message: str) -> str:
    """A message for a notebook, where `--by fa` is `by="fa"`."""

    def respelled(option: re.Match[str]) -> str:
        by, where, name = option.groups()
        if name:
            return "as_launches=True" if name == "as-launches" else f"`{name.replace('-', '_')}`"
        return f'by="{by}"' if by else f'where="{where}"'

    return OPTION.sub(respelled, message)
