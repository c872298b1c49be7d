"""Two comforts for a reader who runs a notebook by hand."""

from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

from labbook.notebook.magic import compare_cell
from labbook.notebook.notes import warn


def add_comforts(shell: InteractiveShell) -> None:
    """Offer the `%%compare` cell, and explain the NameError that follows a change of the parameters."""
    shell.register_magic_function(compare_cell, "line_cell", "compare")
    shell.events.register("post_run_cell", _advise_running_all)


def _advise_running_all(result: ExecutionResult) -> None:
    has_imports = "set_theme" in InteractiveShell.instance().user_ns
    if isinstance(result.error_in_exec, NameError) and not has_imports:
        warn("The cell of parameters forgets all earlier results. Choose Run > Run All Cells.")
