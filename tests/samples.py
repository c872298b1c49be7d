"""Made-up benchmark output, in the tools' own formats."""

import json
import shutil
from pathlib import Path

from benchdata.problems import problems_in
from benchdata.table import is_setting
from labbook.locations import DATA

PUBLISHED = DATA / "published"
INPUTS = Path(__file__).with_name("inputs")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


def settings_of(record):
    return {name: value for name, value in record.items() if is_setting(name) and value is not None}


def kinds(result):
    """The kinds of a comparison's problems, or of those that measurements carry."""
    problems = problems_in(result) if "value" in getattr(result, "columns", []) else result.problems
    return [problem.kind for problem in problems]


def batched(generation, prompt=1000.0, pp=256, tg=16, header=True):
    """A batched-bench table from {B: S_TG}."""
    lines = ["main: n_kv_max = 8192, n_batch = 2048, is_pp_shared = 0, n_threads = 4", ""] * header
    lines += [
        "| PP | TG | B | N_KV | T_PP s | S_PP t/s | T_TG s | S_TG t/s | T s | S t/s |",
        "|--" * 10 + "|",
    ]
    for b, speed in generation.items():
        t_pp, t_tg, n_kv = b * pp / prompt, b * tg / speed, b * (pp + tg)
        times = f"{t_pp:.3f} | {prompt:.2f} | {t_tg:.3f} | {speed:.2f} | {t_pp + t_tg:.3f}"
        lines += [f"| {pp} | {tg} | {b} | {n_kv} | {times} | {n_kv / (t_pp + t_tg):.2f} |"]
    return "\n".join(lines) + "\n"


def bench(rates, model="qwen2 1.5B Q8_0", deviation=0.1, **settings):
    """A llama-bench table from {test: t/s}."""
    lines = [["model", *settings, "test", "t/s"], ["---"] * (3 + len(settings))]
    lines += [
        [model, *settings.values(), test, f"{rate:.2f} ± {deviation:.2f}"] for test, rate in rates.items()
    ]
    return "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in lines)


def ops(times, heads=4, size=80):
    """test-backend-ops lines from {kv: us/run}."""
    case = f"FLASH_ATTN_EXT(hsk={size},hsv={size},nh={heads},nr23=[2,1],kv={{}},nb=1,type_KV=f16)"
    return "".join(
        f"  {case.format(kv)}:  900 runs - {us:8.2f} us/run -  5.24 MFLOP/run - {5240 / us:.2f} GFLOPS\n"
        for kv, us in times.items()
    )


def timings(prompt, generation, tokens=40):
    return "".join(
        f"llama_perf_context_print: {name} time = {1000 * tokens / rate:.2f} ms / {tokens} {unit} "
        f"({1000 / rate:.2f} ms per token, {rate:.2f} tokens per second)\n"
        for name, unit, rate in [("prompt eval", "tokens", prompt), ("eval", "runs", generation)]
    )


def jsonl(rates, seconds, commit="a", **fields):
    """llama-bench's JSONL: a launch for each rate, at these seconds."""
    named = {"build_commit": commit * 7, "cpu_info": "a CPU", "model_filename": "m.gguf"} | fields
    rows = [
        {"n_gen": 8, "test_time": f"2026-01-01T00:00:{s:02}Z", "avg_ts": r}
        for r, s in zip(rates, seconds, strict=True)
    ]
    return "".join(json.dumps(named | row) + "\n" for row in rows)


def server_log(requests, clock="0.11.107.311 I "):
    """A whole log of llama-server, from a (prompt tokens, generated t/s) for each request."""
    log = (
        f"{clock}system_info: n_threads = 2 (n_threads_batch = 2) / 2 | CPU : SSE3 = 1 | AVX = 1 | \n"
        f"{clock}srv    load_model: loading model 'models/m.gguf'\n"
        f"{clock}srv    load_model: initializing, n_slots = 4, n_ctx_slot = 8192, kv_unified = 'true'\n"
        f"{clock}srv          init: chat template, example_format: '<|start|>system\n\n# Channels\n\nHi\n'\n"
    )
    for task, (tokens, rate) in enumerate(requests):
        slot = f"{clock}slot print_timing: id  0 | task {task} |"
        ms = 100_000 / rate
        log += (
            f"{clock}slot launch_slot_: id  0 | task {task} | processing task, is_child = 0\n"
            f"{slot} prompt processing, n_tokens = 256, progress = 0.50, t = 1 s / 256 tokens per second\n"
            f"{slot} n_decoded =     50, tg =  {rate + 0.4:.2f} t/s, tg_3s =  {rate + 0.7:.2f} t/s\n"
            f"{slot} prompt eval time = {tokens * 1.25:10.2f} ms / {tokens:5} tokens "
            "(    1.25 ms per token,   800.00 tokens per second)\n"
            f"{slot}        eval time = {ms:10.2f} ms /   100 tokens "
            f"({ms / 100:8.2f} ms per token, {rate:8.2f} tokens per second)\n"
            f"{slot}       total time = {ms + tokens * 1.25:10.2f} ms / {tokens + 100:5} tokens\n"
            f"{slot}    graphs reused =        157\n"
            f"{slot} draft acceptance = 0.57000 (   57 accepted /   100 generated)\n"
            f"{clock}slot      release: id  0 | task {task} | stop processing: n_tokens = 9, truncated = 0\n"
            f"{clock}srv  update_slots: all slots are idle\n"
        )
    return log + f"{clock}llama_memory_breakdown_print: |   - Host | 30196 = 28468 + (1300) +  427 |\n"
