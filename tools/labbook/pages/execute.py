"""Run one notebook through papermill, in this very interpreter."""

import asyncio
import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any
from weakref import WeakSet

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbconvert.filters import strip_ansi
from nbformat import NotebookNode

CELL_SECONDS = 1800
QUIET_KERNEL = "--IPKernelApp.log_level=CRITICAL"  # on a busy machine, it logs its own shutdown as an error
MAX_SOCKET_FOLDER_BYTES = 70  # the whole path of a socket may have about 100
KERNELS: WeakSet[AsyncKernelManager] = WeakSet()


def execute(
    notebook: Path, copy: Path, parameters: dict[str, Any], *, progress: bool, folder: Path | None = None
) -> str | None:
    """Write the executed notebook to `copy`. Returns what went wrong, if anything did."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    has_short_name = len(os.fsencode(tempfile.gettempdir())) <= MAX_SOCKET_FOLDER_BYTES
    with tempfile.TemporaryDirectory(dir=None if has_short_name or os.name != "posix" else "/tmp") as sockets:

        class OwnKernel(AsyncKernelManager):
            """Ignores installed kernel specs, and opens no TCP port where it need not."""

            def __init__(self, **options: Any) -> None:
                if os.name == "posix":
                    options |= {"transport": "ipc", "ip": f"{sockets}/kernel"}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
                KERNELS.add(self)

        try:
            papermill.execute_notebook(
                _literal(notebook),
                _literal(copy),
                parameters,
                kernel_name="python3",
                language="python",
                resources={"metadata": {"path": folder}},  # `cwd` would move all our threads there
                kernel_manager_class=OwnKernel,
                progress_bar=progress and {"desc": notebook.stem, "leave": False},
                execution_timeout=CELL_SECONDS,
                extra_arguments=[QUIET_KERNEL],
                request_save_on_cell_execute=False,
            )
        except papermill.PapermillExecutionError:
            pass  # the executed copy holds the error
        except (RuntimeError, TimeoutError, ValueError) as error:  # no kernel, or no notebook
            cells = nbformat.read(copy, as_version=4).cells if copy.exists() else []
            reached = max((cell.get("execution_count") or 0 for cell in cells), default=0)
            return f"stopped at cell [{reached}]: {type(error).__name__}: {error}"
    return first_fault(nbformat.read(copy, as_version=4))


def kill_kernels() -> None:
    """End the notebooks that other threads run, with all that they started. Ctrl-C does not reach those."""
    for kernel in list(KERNELS):
        if kernel.provisioner:
            asyncio.run(kernel.provisioner.kill())


def first_fault(notebook: NotebookNode) -> str | None:
    """Name the first code cell that failed or did not run, with its error."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    for cell in cells:
        if "skip-execution" in cell.metadata.get("tags", []):
            continue
        opening = cell.source.strip().splitlines()[0]
        errors = [output for output in cell.outputs if output.output_type == "error"]
        if errors:
            message = f"{errors[0].ename}: {errors[0].evalue or _failed_line(errors[0].traceback)}"
            return f"failed in cell [{cell.execution_count}], `{opening}`:\n{message}"
        if cell.execution_count is None:
            return f"has a cell that was not run: `{opening}`"
    return None


def _failed_line(traceback: list[str]) -> str:
    """Find the line that a traceback's first arrow points at. A bare `assert` has no other message."""
    arrow = re.search(r"^-*> *\d+ +(.*)", strip_ansi("\n".join(traceback)), re.MULTILINE)
    return arrow[1] if arrow else ""


def _literal(path: Path) -> str:
    """Spell a path so that papermill takes it neither for a format string nor for a URL."""
    return str(path.absolute()).replace("{", "{{").replace("}", "}}")
