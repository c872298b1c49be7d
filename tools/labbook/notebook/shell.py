"""Prepare IPython for a reader who runs a notebook by hand."""

from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

from labbook import load_ipython_extension
from labbook.notebook.notes import warn


def prepare_shell(shell: InteractiveShell) -> None:
    """Offer the `%%compare` cell, and explain the NameError that follows a change of the parameters."""
    load_ipython_extension(shell)
    shell.events.register("post_run_cell", _advise_running_all)


def _advise_running_all(result: ExecutionResult) -> None:
    has_imports = "set_theme" in InteractiveShell.instance().user_ns
    if isinstance(result.error_in_exec, NameError) and not has_imports:
        warn("The cell of parameters forgets all earlier results. Choose Run > Run All Cells.")
