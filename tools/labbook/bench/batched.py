"""batched-bench for one layer of attention: its options, its order and its formulas."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from benchdata.table import Record
from labbook.bench.device import Device
from labbook.bench.experiments import Races, Sizes
from labbook.bench.timing import Trial
from labbook.bench.workloads import as_settings, attention_error
from labbook.kernels import KVCache, Schedule, attention
from labbook.kernels.arguments import Array

Flags = Sequence[bool]
Calls = list[tuple[Array, Array, Array, Array]]  # q, k, v and mask


def batched(
    device: Device,
    npp: Sizes = (512,),
    ntg: Sizes = (32,),
    npl: Sizes = (1, 2, 4),
    pps: Flags = (False,),
    kvu: Flags = (True,),
    tgs: Flags = (False, True),
    skip_masked: Flags = (False, True),
    kv_heads: int = 4,
    group: int = 2,
    d: int = 256,
) -> Races:
    """#17103: batched-bench over our KV cache, attention only. The heads are Gemma 3 4B's."""
    for shared, unified, separate, pp, tg, sequences in product(pps, kvu, tgs, npp, ntg, npl):
        schedule = Schedule(pp, tg, sequences, shared, separate)
        settings = {"pp": pp, "tg": tg, "B": sequences, "kv_heads": kv_heads, "group": group, "d": d}
        settings |= as_settings({"pp_shared": shared, "kvu": unified, "tg_separate": separate})
        phases = decode(device, schedule, unified, (kv_heads, group, d))
        details = {"info_n_kv": schedule.cells(unified=unified)}
        tokens = {"prompt": schedule.prompt_tokens, "generation": sequences * tg}
        errors = {phase: attention_error(device, *calls[-1]) for phase, calls in phases.items()}
        yield [
            Trial(
                settings | {"phase": phase, "skip_masked": int(skip), "data": "cache"},
                lambda calls=calls, skip=skip: run(calls, skip),
                error=errors[phase],
                details=details | {"info_tokens": tokens[phase]},
            )
            for skip in skip_masked
            for phase, calls in phases.items()
        ]


def decode(
    device: Device, schedule: Schedule, unified: bool, heads: tuple[int, int, int]
) -> dict[str, Calls]:
    """Fill a cache in the schedule's order, and collect the attention calls of each phase."""
    kv_heads, group, d = heads
    cells = len(schedule.owners) if unified else schedule.pp + schedule.tg
    cache, random = KVCache(cells, schedule.sequences, unified=unified), np.random.default_rng(0)
    shape = (group + 2) * kv_heads, max(schedule.batch, schedule.sequences), d
    numbers = device.put(random.standard_normal(shape, np.float32).astype(np.float16))
    phases: dict[str, Calls] = {"prompt": [], "generation": []}
    for phase, calls in phases.items():
        for call in schedule.calls(phase):
            tokens = numbers[:, random.permutation(shape[1])[: len(call)]]
            k, v, q = tokens[:kv_heads], tokens[kv_heads : 2 * kv_heads], tokens[2 * kv_heads :]
            lookups = cache.append(schedule.owners[call].clip(0).tolist(), k, v)
            calls += [(q[:, found.tokens], found.k, found.v, found.mask) for found in lookups]
        if phase == "prompt" and schedule.shared_prompt:
            cache.share_prompt()
    return phases


def run(calls: Calls, skip_masked: bool) -> Array:
    for inputs in calls:
        out = attention(*inputs, skip_masked=skip_masked)
    return out


def as_rates(timed: list[Record]) -> list[Record]:
    """The times of a prompt and of its generation, in pairs, as batched-bench's figures."""
    rows = []
    for pair in zip(timed[::2], timed[1::2], strict=True):
        t_pp, t_tg = (row["value"] / 1e6 for row in pair)
        overall = sum(row["info_tokens"] for row in pair) / (t_pp + t_tg)
        totals = {"info_t_pp": t_pp, "info_t_tg": t_tg, "info_t": t_pp + t_tg, "info_s": overall}
        for row in pair:
            rate = row["info_tokens"] / row["value"] * 1e6
            stddev = row["stddev"] and rate * row["stddev"] / row["value"]
            rows.append(row | {"value": rate, "unit": "t/s", "stddev": stddev} | totals)
    return rows
