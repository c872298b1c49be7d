"""Compile the CPU kernels on another core, while notebooks run that time nothing."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchdata.parameters import as_flag
from labbook.pages import catalogue

FIRST_CALLS = """
import numpy as np
from labbook.kernels import attention, softmax
one = np.ones((1, 1, 1), np.float16)
attention(one, one, one, one[0]), softmax(one)
"""


def times_nothing(notebook: Path, given: dict[str, Any]) -> bool:
    """Of a reader's own notebook we cannot know."""
    is_ours = notebook in catalogue.all_notebooks()
    return is_ours and not as_flag("live", (catalogue.defaults(notebook) | given).get("live", False))


@contextmanager
def compiling_kernels() -> Iterator[None]:
    """Waits for the compiler at the end. If it fails, the notebook that needs a kernel will say why."""
    with subprocess.Popen([sys.executable, "-c", FIRST_CALLS], stderr=subprocess.DEVNULL):
        yield
