from itertools import product

import numpy as np
import pytest

from labbook import InputError
from labbook.kernels import KVCache, Schedule, reference

PP, TG, B = 37, 5, 3


@pytest.mark.parametrize(("shared", "unified", "separate"), list(product([False, True], repeat=3)))
def test_each_sequence_gets_what_it_would_get_alone(device, shared, unified, separate):
    tokens = np.random.default_rng(0).normal(size=(8, B, PP + TG, 64)).astype(np.float16)
    if shared:
        tokens[:, :, :PP] = tokens[:, :1, :PP]
    causal = np.where(np.tri(PP + TG), 0, -np.inf)
    alone = np.stack([reference.attention(*np.split(tokens[:, s], [4, 6]), causal) for s in range(B)], axis=1)

    schedule = Schedule(PP, TG, B, shared, separate, batch=16)
    cache = KVCache(schedule.cells(unified=True) if unified else PP + TG, B, unified=unified)
    lengths = [0] * B
    for phase in ("prompt", "generation"):
        for call in schedule.calls(phase):
            sequences, places = schedule.owners[call].clip(0).tolist(), []
            for sequence in sequences:
                places.append(lengths[sequence])
                lengths[sequence] += 1
            out = cache.attend(sequences, *map(device.put, np.split(tokens[:, sequences, places], [4, 6])))
            assert (
                np.abs(device.get(out) - alone[:, sequences, places]).max() < device.tolerance * alone.max()
            )
        if shared and phase == "prompt":
            cache.share_prompt()
            lengths = [PP] * B
    assert lengths == [PP + TG] * B
    assert cache.used.sum() == schedule.cells(unified=unified)


def test_a_unified_cache_builds_the_mask_that_the_schedule_draws():
    schedule, cache = Schedule(5, 2, 3, batch=4), KVCache(21, 3)
    for call in [*schedule.calls("prompt"), *schedule.calls("generation")]:
        k = np.zeros((1, len(call), 8), np.float16)
        (found,) = cache.append(schedule.owners[call], k, k)
        assert ((found.mask == 0) == schedule.visible(call)).all()


@pytest.mark.parametrize(
    ("sequences", "d", "switches", "message"),
    [
        ([0, 0, 1], 8, {}, "full: this call needs 4 cells, and it has 3"),
        ([2], 8, {}, "numbers from 0 to 1"),
        ([0], 4, {}, r"k must be .*\(1, 1, 8\)"),
        ([0], 8, {"tile": 0}, "tile must be"),
    ],
)
def test_a_refused_call_stores_nothing(sequences, d, switches, message):
    cache = KVCache(3, 2)
    cache.attend([0], *np.ones((3, 1, 1, 8), np.float16))
    with pytest.raises(InputError, match=message):
        cache.attend(sequences, *np.ones((3, 1, len(sequences), d), np.float16), **switches)
    assert (cache.used.sum(), cache.belongs.sum()) == (1, 1)
