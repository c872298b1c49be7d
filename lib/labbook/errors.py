"""The errors that users are meant to see."""


class InputError(ValueError):
    """An argument or a file cannot be used. The message says why, and what would do."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback."""
        return [str(self)]


class RunError(RuntimeError):
    """A launch or a notebook failed, or a kernel gave a wrong result. The message says how."""
