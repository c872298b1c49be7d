"""Use an installed labbook from an empty folder. Run it with that installation's Python."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from labbook.locations import DATA, IN_CHECKOUT
from page_reader import Page

LABBOOK = [sys.executable, "-m", "labbook"]

if __name__ == "__main__":
    assert not IN_CHECKOUT, "this Python imports labbook from a checkout"
    with tempfile.TemporaryDirectory(prefix="résumé ") as folder:
        os.chdir(folder)
        subprocess.run([*LABBOOK, "build", "pr13496", "-p", "live=false"], check=True)
        assert "Numba, in kernels" in Page(Path("reports", "5_pr13496_vector_kernel.html")).text

        sides = sorted((DATA / "published" / "pr-17103").glob("*.txt"))
        subprocess.run([*LABBOOK, "compare", *sides, "--html", "page.html"], check=True)
        assert "1.306" in Path("page.html").read_text(encoding="utf-8")

        subprocess.run([*LABBOOK, "new", "my study", *sides], check=True)
        subprocess.run([*LABBOOK, "build", "my study", "--fail-on-claim"], check=True)
        assert '"holds"' in Path("reports", "my study.json").read_text(encoding="utf-8")

        subprocess.run([*LABBOOK, "replay", "decode", "--dry-run"], check=True)

        # JupyterLab writes a file to its runtime folder once it serves.
        Path("jupyter_server_config.json").write_text(
            '{"ServerApp": {"allow_root": true, "open_browser": false}}'
        )
        own = {"JUPYTER_CONFIG_DIR": folder, "JUPYTER_RUNTIME_DIR": folder}
        with subprocess.Popen(
            [*LABBOOK, "lab", "mine"], env=os.environ | own, stderr=subprocess.DEVNULL
        ) as lab:
            deadline = time.monotonic() + 90
            while not (servers := list(Path().glob("jpserver-*.json"))) and time.monotonic() < deadline:
                time.sleep(0.2)
            lab.terminate()
        assert servers, "JupyterLab did not start"
        assert [os.access(file, os.W_OK) for file in Path("mine").glob("*.ipynb")] == [True] * 12
        os.chdir(Path(folder).parent)
    print("The installation works.")
