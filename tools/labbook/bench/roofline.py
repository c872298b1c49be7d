"""Time attention for prompts and for generation, beside the two limits of the device."""

from dataclasses import replace
from functools import partial
from itertools import product

from labbook.bench.device import Device
from labbook.bench.timing import Trial, TrialGroups
from labbook.bench.workloads import Attention, Sizes


def roofline(
    device: Device,
    queries: Sizes = (1, 4, 16, 64, 512),
    kv: Sizes = (4096,),
    d: int = 128,
    kv_heads: int = 8,
    group: int = 4,
) -> TrialGroups:
    """Attention without a mask, against only reading and only multiplying."""
    multiply, flop = device.multiply_kernel()
    multiplying = Trial(
        {"contender": "multiply only", "data": "cache"}, multiply, details={"info_flop": flop}
    )
    bytes_per_position = 2 * kv_heads * d * 2  # K and V, in float16
    bytes_to_read = device.pool_bytes // 8  # enough to hide the fixed cost of a call
    long_cache = Attention(device, kv_heads, group, d, bytes_to_read // bytes_per_position)
    yield [multiplying, *long_cache.read_trials()]

    for positions, count in product(kv, queries):
        workload = Attention(device, kv_heads, group, d, positions, queries=count)
        flash = workload.trial({"contender": "flash"}, splits=1)
        trials = [flash, workload.trial({"contender": "flash-decoding"}, splits=None)]
        if device.plain_attention:
            settings = {"contender": "plain"} | workload.settings
            trials.append(replace(flash, settings=settings, call=partial(device.plain_attention, workload.q)))
        yield trials
