"""Build real llama.cpp, and replay a pull request through to its page. It takes about ten minutes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import labbook
from benchdata.formats.run_record import read_record
from page_reader import Page

WHOLE_KERNEL = """
[cpu]
change_from = "decode"
launches = 1
commands.model = "llama-bench -m MODEL -t 2 -p 64 -n 8 -fa 1 -r 1 -ctk f16,q8_0"
commands.bench.command = "bench-decode-attn 2 reading 'latent 576/16/1'"
commands.bench.before = "GGML_DECODE_RUNGS=-1"

[cpu.reach]
command = "llama-bench -m MODEL -t 1 -p 0 -n 1 -r 1 -v"
prints = "ggml_decode_attn: in use"
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        replay = ["replay", "pr19025", "--launches", "5", "--out", out]
        subprocess.run([sys.executable, "-m", "labbook", *replay], check=True)

        before, after = read_record(Path(out, "model")).sides
        assert before.command != after.command, "the switch did not reach the commands"
        comparison = labbook.compare(Path(out, "model"))
        assert comparison.output == "matches", comparison
        rows = comparison.rows
        assert list(rows.info_launches) == [5] * 2
        assert (rows.low < rows.high).all()

        page = Page(Path(out, "2_pr19025_running_softmax.html"))
        assert page.lacks("replayed on the CPU", "from your files", f"{rows.speedup.max():.3f}") == []

        # That held our kernel's first two rungs to each other. This holds them all to llama.cpp's own code.
        recipe = Path(out, "whole.toml")
        recipe.write_text(WHOLE_KERNEL)
        subprocess.run(
            [sys.executable, "-m", "labbook", "replay", recipe, "--out", Path(out, "whole")], check=True
        )
        assert labbook.compare(Path(out, "whole", "model")).output == "matches"
        before, after = read_record(Path(out, "whole", "model")).sides
        assert before.libraries != after.libraries, "the change did not reach the build"
        assert list(labbook.compare(Path(out, "whole", "bench")).rows.workload) == [
            "reading",
            "latent 576/16/1",
        ]
    print("The replay works.")
