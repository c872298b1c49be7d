"""Stands in for a build of llama.cpp: fake_tools.py TOOL FAULT ARGUMENTS. It logs each call in `calls`."""

import json
import os
import re
import signal
import sys
from pathlib import Path

tool, fault, *arguments = sys.argv[1:]
with Path("calls").open("a") as calls:
    print(json.dumps([tool, fault, *arguments]), file=calls)
nth = len(Path("calls").read_text().splitlines())

HELP = f"""
-fa,   --flash-attn{"" if fault == "old" else " [on|off|auto]"}     flash attention
--repack, -nr, --no-repack       repacking
-kvu,  --kv-unified, -no-kvu, --no-kv-unified
                                 one cache
--op-offload, --no-op-offload    offloading
-sm,   --split-mode {{none,row}}   splitting
"""


def value(flag, default=None):
    return arguments[arguments.index(flag) + 1] if flag in arguments[:-1] else default


def is_faulty(batch, context):
    reached = {
        "one token": batch == 1 and context >= 1024,
        "prompt": batch >= 64,
        "small batches": 1 < batch < 64,
        "sequences": value("--chunks") != "1" and "-kvu" in arguments,
        "depth": context > 4096,
        "q8_0": value("-ctk") == "q8_0",
        "one thread": value("-t") == "1",
        "no repacking": "--no-repack" in arguments,
    }
    return reached.get(fault)


def perplexity():
    """A divergence is 0.003 for other rounding, 0.02 for other numbers, and 1.1 if a fault is reached."""
    if "--help" in arguments:
        return print(HELP)
    if fault == "old" and value("-fa") in ("on", "off"):
        sys.exit(f"error: invalid argument: {value('-fa')}")
    if fault == "exit" or (value("-sm") == "tensor" and value("-fa") == "off"):
        sys.exit("failed to create context")
    if fault == "crash":
        print("CUDA error: invalid argument", flush=True)
        signal.raise_signal(signal.SIGSEGV)
    if fault == "error" or "-v" in arguments or (value("-fa") == "off" and value("-ctv") == "q8_0"):
        return None  # with status 0, as the real one does
    has_fa = "-fa" in arguments and value("-fa") != "off"
    batch = int(value("-ub"))
    rounding = [has_fa, batch == 1, fault == "other rounding"]
    cache = value("-ctk", os.environ.get("LLAMA_ARG_CACHE_TYPE_K", "f16")), value("-ctv", "f16")
    numbers = [*cache, value("-m"), value("--override-kv")]
    predictions = Path(value("--kl-divergence-base"))
    if "--kl-divergence" not in arguments:
        return predictions.write_text("" if fault == "full disk" else json.dumps([rounding, numbers]))
    if not predictions.read_text():
        return None
    saved_rounding, saved_numbers = json.loads(predictions.read_text())
    divergence = max(0.003 * (saved_rounding != rounding), 0.02 * (saved_numbers != numbers))
    if has_fa and is_faulty(batch, int(value("-c"))):
        divergence = 1.1
    if has_fa and fault == "slight":
        divergence = 0.05
    if fault != "one sequence":
        print(f"n_seq={value('--chunks')}")
    if fault != "loses lines" or nth % 3 == 0:
        print(f"Mean    KLD: {'-nan' if fault == 'nan' else format(divergence, '10.6f')} ±   0.000100")
        print("Same top p: 93.500 ± 1.000 %")
    return None


def backend_ops():
    """Its timed case is none of its tested ones, and the fault is in the code for one token."""
    op = value("-o")
    if value("-b", "CPU") == "CPU" and "-b" not in arguments and arguments[0] == "test":
        return
    if arguments[0] == "perf":
        print(f"  {op}({value('-p')},nb=1,type_K=f16): 100 runs - {10 + nth % 3 / 100:.2f} us/run")
        return
    cases = ["kv=4096,nb=512,type_K=f16", "kv=512,nb=1,type_K=f16", "kv=512,nb=1,type_K=q8_0"]
    for case in [] if fault == "no cases" else filter(re.compile(value("-p", "")).search, cases):
        word = "FAIL" if fault == "failing case" and "nb=1," in case else "OK"
        print(f"  {op}({case}): \033[1;32m{word}\033[0m")


def bench():
    test = f"pp{value('-p')}" if value("-p") else "tg8"
    print(f"| model | test | t/s |\n| m | {test} @ d{value('-d', 0)} | {100 + nth % 3 / 10:.2f} |")


def batched_bench():
    print(f"| PP | TG | B | S_PP t/s | S_TG t/s |\n| 512 | 8 | {value('-npl')} | 100.0 | 10.0 |")


{"llama-perplexity": perplexity, "test-backend-ops": backend_ops, "llama-batched-bench": batched_bench}.get(
    tool, bench
)()
