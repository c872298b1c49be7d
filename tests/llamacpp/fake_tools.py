"""Stands in for a build of llama.cpp: fake_tools.py TOOL FAULT ARGUMENTS. It logs each call in `calls`."""

import json
import re
import signal
import sys
from pathlib import Path

tool, fault, *arguments = sys.argv[1:]
with Path("calls").open("a") as calls:
    print(json.dumps([tool, fault, *arguments]), file=calls)
nth = len(Path("calls").read_text().splitlines())


def value(flag, default=None):
    return arguments[arguments.index(flag) + 1] if flag in arguments[:-1] else default


def perplexity():
    """A divergence is 0.003 if the rounding differs, and 1.1 if a fault is reached."""
    if fault == "old" and value("-fa") in ("on", "off"):
        sys.exit(f"error: invalid argument: {value('-fa')}")
    if fault == "exit":
        sys.exit("failed to create context")
    if fault == "crash":
        signal.raise_signal(signal.SIGSEGV)
    if fault == "error" or (value("-fa") == "off" and value("-ctv") == "q8_0"):
        return  # with status 0, as the real one does
    has_fa = "-fa" in arguments and value("-fa") != "off"
    is_one_token = value("-ub") == "1"
    rounding = [has_fa, is_one_token]
    predictions = Path(value("--kl-divergence-base"))
    if "--kl-divergence" not in arguments:
        predictions.write_text(json.dumps(rounding))
        return
    divergence = 0.003 * (json.loads(predictions.read_text()) != rounding)
    is_reached = {"one token": is_one_token and int(value("-c")) >= 1024, "prompt": not is_one_token}
    if has_fa and is_reached.get(fault):
        divergence = 1.1
    if has_fa and fault == "slight":
        divergence = 0.05
    if fault != "loses lines" or nth % 3 == 0:
        print(f"Mean    KLD: {'-nan' if fault == 'nan' else format(divergence, '10.6f')} ±   0.000100")


def backend_ops():
    """Its timed case is none of its tested ones, and the fault is in the code for one token."""
    op = value("-o")
    if value("-b", "CPU") == "CPU" and "-b" not in arguments and arguments[0] == "test":
        return
    if arguments[0] == "perf":
        print(f"  {op}(kv=4096,nb=1,type_K=f16): 100 runs - {10 + nth % 3 / 100:.2f} us/run")
        return
    cases = ["kv=4096,nb=512,type_K=f16", "kv=512,nb=1,type_K=f16", "kv=512,nb=1,type_K=q8_0"]
    for case in [] if fault == "no cases" else filter(re.compile(value("-p", "")).search, cases):
        word = "FAIL" if fault == "failing case" and "nb=1," in case else "OK"
        print(f"  {op}({case}): \033[1;32m{word}\033[0m")


def bench():
    print(f"| model | test | t/s |\n| m | tg8 | {100 + nth % 3 / 10:.2f} |")


{"llama-perplexity": perplexity, "test-backend-ops": backend_ops}.get(tool, bench)()
