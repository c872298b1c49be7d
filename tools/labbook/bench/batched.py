"""batched-bench for one layer of attention: its options, its order and its formulas."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from benchdata.table import Record
from labbook.bench.device import Device
from labbook.bench.timing import Trial, TrialGroups
from labbook.bench.workloads import Sizes, as_settings, attention_checker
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
) -> TrialGroups:
    """#17103: batched-bench over our KV cache, attention only. The heads are Gemma 3 4B's."""
    for shared, unified, separate, pp, tg, sequences in product(pps, kvu, tgs, npp, ntg, npl):
        schedule = Schedule(pp, tg, sequences, shared, separate)
        settings = {"pp": pp, "tg": tg, "B": sequences, "kv_heads": kv_heads, "group": group, "d": d}
        settings |= as_settings({"pp_shared": shared, "kvu": unified, "tg_separate": separate})
        calls_by_phase = _collect_calls(device, schedule, unified, kv_heads, group, d)
        checkers = {phase: attention_checker(device, *calls[-1]) for phase, calls in calls_by_phase.items()}
        tokens = {"prompt": schedule.prompt_tokens, "generation": sequences * tg}
        yield [
            Trial(
                settings | {"phase": phase, "skip_masked": int(skip), "data": "cache"},
                partial(_run_calls, calls, skip),
                measure_error=checkers[phase],
                details={"info_n_kv": schedule.cells(unified=unified), "info_tokens": tokens[phase]},
            )
            for skip in skip_masked
            for phase, calls in calls_by_phase.items()
        ]


def times_to_rates(timed: list[Record]) -> list[Record]:
    """Convert times to batched-bench's rates and totals. The rows alternate: prompt, then generation."""
    rows = []
    for prompt, generation in zip(timed[::2], timed[1::2], strict=True):
        prompt_seconds = prompt["value"] / 1e6
        generation_seconds = generation["value"] / 1e6
        seconds = prompt_seconds + generation_seconds
        totals = {
            "info_t_pp": prompt_seconds,
            "info_t_tg": generation_seconds,
            "info_t": seconds,
            "info_s": (prompt["info_tokens"] + generation["info_tokens"]) / seconds,
        }
        for row in (prompt, generation):
            rate = row["info_tokens"] / row["value"] * 1e6
            stddev = None if row["stddev"] is None else rate * row["stddev"] / row["value"]
            rows.append(row | {"value": rate, "unit": "t/s", "stddev": stddev} | totals)
    return rows


def _collect_calls(
    device: Device, schedule: Schedule, unified: bool, kv_heads: int, group: int, d: int
) -> dict[str, Calls]:
    """Fill a cache in the schedule's order, and return the attention calls of each phase."""
    cells = len(schedule.owners) if unified else schedule.pp + schedule.tg
    cache = KVCache(cells, schedule.sequences, unified=unified)
    random = np.random.default_rng(0)
    # Each call takes its tokens from one pool, which has the heads of K, then of V, then of Q.
    pool_tokens = max(schedule.batch, schedule.sequences)
    pool_shape = ((group + 2) * kv_heads, pool_tokens, d)
    pool = device.put(random.standard_normal(pool_shape, np.float32).astype(np.float16))

    calls_by_phase: dict[str, Calls] = {"prompt": [], "generation": []}
    for phase, calls in calls_by_phase.items():
        for call in schedule.calls(phase):
            tokens = pool[:, random.permutation(pool_tokens)[: len(call)]]
            k = tokens[:kv_heads]
            v = tokens[kv_heads : 2 * kv_heads]
            q = tokens[2 * kv_heads :]
            owners = schedule.owners[call].clip(0).tolist()
            for lookup in cache.append(owners, k, v):
                calls.append((q[:, lookup.tokens], lookup.k, lookup.v, lookup.mask))
        if phase == "prompt" and schedule.shared_prompt:
            cache.share_prompt()
    return calls_by_phase


def _run_calls(calls: Calls, skip_masked: bool) -> Array:
    """Make all the calls of a phase, and return the last one's result."""
    for inputs in calls:
        result = attention(*inputs, skip_masked=skip_masked)
    return result
