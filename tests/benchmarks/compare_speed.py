"""How fast `labbook compare` is, beside peers in the same run: python tests/benchmarks/compare_speed.py"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from samples import INPUTS, server_log

READ = "import sys, labbook; labbook.read(sys.argv[1])"
SPLIT = "import sys, pandas; [line.split() for line in open(sys.argv[1])]"


def write_rows(path, rows, set_ups):
    """Two commits that take turns, over so many set-ups."""
    model, noise = (
        json.loads((INPUTS / "llama-bench-b9222.jsonl").read_text().splitlines()[0]),
        random.Random(0),
    )
    with path.open("w") as file:
        for n in range(rows):
            stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(n))
            own = {"build_commit": "ab"[n % 2] * 7, "n_depth": n // 2 % set_ups, "test_time": stamp}
            print(json.dumps(model | own | {"avg_ts": noise.gauss(100, 3)}), file=file)
    return path


def write_log(path, megabytes, rate):
    """A server's log, with requests of 50 lengths."""
    noise = random.Random(0)
    requests = [(100 + 10 * (n % 50), noise.gauss(rate, 1)) for n in range(1000)]
    text = server_log(requests)
    path.write_text(text * round(megabytes * 1e6 / len(text)))
    return path


def race(*commands):
    """Each command's median seconds and peak megabytes, taking turns."""
    seconds, peaks = [[] for _ in commands], [0] * len(commands)
    for _ in range(5):
        for place, words in enumerate(commands):
            started = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0, words
            seconds[place].append(time.perf_counter() - started)
            peaks[place] = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return [(statistics.median(times), peak) for times, peak in zip(seconds, peaks, strict=True)]


def report(name, ours, peer):
    print(
        f"{name}: {ours[0]:.2f} s, {ours[1]:.0f} MB; {ours[0] / peer[0]:.2f} times the peer's {peer[0]:.2f} s"
    )


if __name__ == "__main__":
    compare = ["-m", "labbook", "compare"]
    typical = [INPUTS / "llama-bench-b9222.md", INPUTS / "llama-bench-b9222.json"]
    report("typical, against importing pandas", *race([*compare, *typical], ["-c", "import pandas"]))
    with tempfile.TemporaryDirectory() as folder:
        for set_ups in (100, 5_000):
            large = write_rows(Path(folder, "large"), 10_000, set_ups)
            small = write_rows(Path(folder, "small"), 1_000, set_ups // 10)
            name = f"10,000 rows of {set_ups} set-ups, against a tenth of both"
            report(name, *race([*compare, large], [*compare, small]))
        page = ["--html", Path(folder, "report.html")]
        large, small = (write_rows(Path(folder, str(rows)), 2 * rows, rows) for rows in (2_000, 20))
        name = "a report of 2,000 rows, against one of 20"
        report(name, *race([*compare, large, *page], [*compare, small, *page]))
        log = write_log(Path(folder, "log"), 100, 40)
        name = "reading 100 MB of a server's log, against splitting its lines into words"
        report(name, *race(["-c", READ, log], ["-c", SPLIT, log]))
