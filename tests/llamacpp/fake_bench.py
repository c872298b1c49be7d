"""Stands in for llama-bench: fake_bench.py RATE. The file `script` says what its nth launch does."""

import os
import subprocess
import sys
import time
from pathlib import Path

with Path("calls").open("a") as calls:
    print(sys.argv[1], file=calls)
nth = len(Path("calls").read_text().split())
rate = float(sys.argv[1]) * float(os.environ.get("SCALE", 1)) * (1 + nth % 3 / 1000)
action = dict(line.split() for line in Path("script").read_text().splitlines()).get(str(nth))

sys.stderr.buffer.write(b"loading \xff\xfe\n")
if action != "nothing":
    print(f"| model | test | t/s |\n| m | tg8 | {rate:.2f} |", flush=True)
if action == "more":
    print(f"| m | tg16 | {rate:.2f} |", flush=True)
if action == "fail":
    sys.exit("out of memory")
if action == "hang":
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    Path("pids.part").write_text(f"{os.getpid()} {child.pid}")
    Path("pids.part").rename("pids")
    time.sleep(100)
