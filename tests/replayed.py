"""Build real llama.cpp, and replay a pull request through to its page. It takes about ten minutes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import labbook
from benchdata.formats.runs import read_record
from page_reader import Page

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        replay = ["replay", "pr19025", "--launches", "5", "--out", out]
        subprocess.run([sys.executable, "-m", "labbook", *replay], check=True)

        libraries = read_record(Path(out, "model"))["libraries"]
        assert libraries["before"] != libraries["after"], "the switch did not reach the build"
        comparison = labbook.compare(Path(out, "model"))
        assert comparison.output == "matches", comparison
        rows = comparison.rows
        assert list(rows.info_launches) == [5] * 4
        assert (rows.low < rows.high).all()

        page = Page(Path(out, "2_pr19025_running_softmax.html"))
        assert page.lacks("replayed on the CPU", "from your files", f"{rows.speedup.max():.3f}") == []
    print("The replay works.")
