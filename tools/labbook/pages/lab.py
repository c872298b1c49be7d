"""`labbook lab`: JupyterLab on notebooks that the reader may change."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

from labbook.locations import IN_CHECKOUT, NOTEBOOKS
from labbook.pages.catalogue import all_notebooks
from labbook.writing import is_free, write_whole


def editable_notebooks(folder: Path | None) -> Path:
    """Return the checkout's own notebooks, or a folder with copies. No file is overwritten."""
    if folder is None and IN_CHECKOUT:
        return NOTEBOOKS
    folder = folder or Path("labbook-notebooks")
    for notebook in all_notebooks():
        if is_free(folder / notebook.name):
            write_whole({folder / notebook.name: notebook.read_bytes()})
    return folder


def open_lab(folder: Path | None) -> int:
    """Run JupyterLab until it is shut down. Its terminals have `labbook` on their PATH."""
    command = [sys.executable, "-m", "jupyterlab", all_notebooks()[0].name]
    if os.name == "posix" and not sys.stdout.isatty():  # they would get login shells, which reset PATH
        shell = os.environ.get("SHELL", "sh")
        command.append(f"--ServerApp.terminado_settings={ {'shell_command': [shell]} }")
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    with subprocess.Popen(command, cwd=editable_notebooks(folder), env=os.environ | {"PATH": path}) as server:
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:
                continue  # JupyterLab got it too, and asks before it shuts down
