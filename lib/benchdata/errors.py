"""The errors that users are meant to see."""

import shlex


class InputError(ValueError):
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
