"""Every combination of switches, against the float64 reference."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labbook.kernels import attention, reference

SWITCHES = {
    "update_every": [None, 24],
    "splits": [None, 1, 3, 500],
    "skip_masked": [True, False],
    "tile": [None, 1, 8],
    "delay_leftovers": [True, False],
}
COMBINATIONS = [dict(zip(SWITCHES, values, strict=True)) for values in product(*SWITCHES.values())]


def inputs(heads=4, kv_heads=2, queries=11, positions=301, d=64, scale=2, kind="float16", seed=0):
    """The scale makes a few weights dominate: a flat softmax would hide most faults."""
    random = np.random.default_rng(seed)
    k, v = random.normal(size=(2, kv_heads, positions, d)).astype(np.float16)
    return (scale * random.normal(size=(heads, queries, d))).astype(kind), k, v


def patchy(queries=11, positions=301, seed=0):
    """Hidden runs, hidden cells, biases, a hidden row and a hidden first half."""
    random = np.random.default_rng(seed)
    mask = np.where(
        random.random((queries, positions)) < 0.2, -np.inf, random.normal(size=(queries, positions))
    )
    for row in mask:
        start, stop = sorted(random.integers(0, positions + 1, 2))
        row[start:stop] = -np.inf
    mask[0, : positions // 2] = mask[-1, : positions * (queries > 1)] = -np.inf
    return mask.astype(np.float32)


def agrees(device, arrays, combinations=COMBINATIONS, view=lambda array: array):
    expected = reference.attention(*map(view, arrays))
    placed = [view(device.put(array)) for array in arrays]
    for switches in combinations:
        result = device.get(attention(*placed, **switches))
        assert (result.dtype, result.shape) == (np.float32, expected.shape)
        assert np.abs(result - expected).max() <= device.tolerance * np.abs(expected).max(), switches
        assert not result[expected == 0].any(), switches


CASES = {
    "no mask": inputs(),
    "one query": inputs(queries=1, positions=1000),
    "one position": (*inputs(positions=1), patchy(positions=1)),
    "less than a block": (*inputs(positions=13), patchy(positions=13)),
    "d=64": (*inputs(d=64), patchy()),
    "d=80": (*inputs(d=80), patchy()),
    "d=128": (*inputs(d=128), patchy()),
    "d=256": (*inputs(d=256), patchy()),
    "d fills no vector": (*inputs(d=21), patchy()),
    "7 to a KV head": (*inputs(heads=14, d=128), patchy()),
    "no groups": (*inputs(heads=2), patchy()),
    "large scores": (*inputs(scale=60, kind="float32"), patchy()),
    "all scores far below zero": (*inputs(), patchy() - 100),
    "causal": (*inputs(queries=150), np.where(np.tri(150, 301, 151), 0, -np.inf).astype(np.float16)),
    "plain, mixed and hidden blocks": (
        *inputs(queries=40),
        np.where(np.arange(301) // 90 == 1, -np.inf, np.zeros((40, 301))),
    ),
    "all hidden": (*inputs(), np.full((11, 301), -np.inf, np.float32)),
    "partly hidden by -1e9": (*inputs(queries=10), patchy()[:-1].clip(-1e9)),
    "hidden by the lowest float": (*inputs(), patchy().clip(np.finfo(np.float32).min)),
}


@pytest.mark.parametrize("case", CASES)
def test_every_combination_of_switches(device, case):
    agrees(device, CASES[case])


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[..., ::2, ::2],
        lambda a: a[:, :11, :64] if a.ndim == 3 else a[:11, :11],
        lambda a: a.swapaxes(-1, -2)[..., :80, :80],
    ],
    ids=["strided", "part of a larger cache", "transposed"],
)
def test_non_contiguous_arrays(device, view):
    agrees(device, (*inputs(queries=128, positions=128, d=128), patchy(128, 128)), COMBINATIONS[::5], view)


def test_nothing_outside_the_arrays_is_read(device):
    """The arrays lie in a sea of nan, which would spread to the result."""

    def inside(array):
        return array[(slice(1, -1),) * array.ndim]

    for d in (21, 80):
        arrays = [np.pad(a, 1, constant_values=np.nan) for a in (*inputs(heads=14, d=d), patchy())]
        agrees(device, arrays, COMBINATIONS[::5], inside)


@pytest.mark.parametrize("update_every", [1, 128, 10**12])
def test_extreme_switches(device, update_every):
    switches = [{"update_every": update_every, "tile": size, "splits": size} for size in (1, 10**12)]
    agrees(device, (*inputs(heads=14, d=256, kind="float32"), patchy()), switches)


def test_a_row_that_is_wholly_hidden_by_a_finite_value_loses_its_scores(device):
    """float32 cannot add them to -1e9. The row is the plain mean of the values, as the docs say."""
    q, k, v = inputs(queries=1)
    result = device.get(attention(*map(device.put, (q, k, v, np.full((1, 301), -1e9, np.float32)))))
    assert result[0, 0] == pytest.approx(v[0].astype(float).mean(0), abs=1e-3)


def test_a_long_cache(device):
    agrees(device, (*inputs(2, 1, 2, 70001), patchy(2, 70001)), [{}, {"splits": 1}, {"splits": 2000}])


def test_no_queries_or_no_positions(device):
    assert device.get(attention(*map(device.put, inputs(queries=0)))).shape == (4, 0, 64)
    assert not device.get(attention(*map(device.put, inputs(positions=0)))).any()


@pytest.mark.parametrize("tile", [1, 4])
def test_skipping_really_passes_over_hidden_blocks(device, tile):
    q, k, v = inputs(queries=4, positions=256)
    mask = np.zeros((4, 256), np.float32)
    mask[:, 64:128], v[:, 64:128] = -np.inf, np.nan
    placed = list(map(device.put, (q, k, v, mask)))
    skipped, visited = (attention(*placed, update_every=64, tile=tile, skip_masked=s) for s in (True, False))
    assert np.isfinite(device.get(skipped)).all()
    assert np.isnan(device.get(visited)).all()


def test_a_tile_visits_what_any_of_its_queries_sees(device):
    q, k, v = inputs(queries=2, positions=128)
    mask = np.zeros((2, 128), np.float32)
    mask[0, 64:], v[:, 64:] = -np.inf, np.nan
    alone, together = (attention(*map(device.put, (q, k, v, mask)), update_every=64, tile=t) for t in (1, 2))
    assert np.isfinite(device.get(alone)[:, 0]).all()
    assert np.isnan(device.get(together)[:, 0]).all()


@pytest.mark.parametrize("switch", [{"update_every": 16}, {"splits": 3}, {"delay_leftovers": False}], ids=str)
def test_a_switch_changes_the_order_of_the_sums(device, switch):
    placed, fixed = list(map(device.put, inputs())), {"update_every": 64, "splits": 1}
    first, again, other = (device.get(attention(*placed, **fixed | s)) for s in ({}, {}, switch))
    assert (first == again).all()
    assert (first != other).any()


@given(st.data())
def test_random_shapes(data):
    from labbook.bench.cpu import Cpu

    kv_heads, group, queries, positions, d = (data.draw(st.integers(1, n)) for n in (3, 9, 40, 200, 100))
    switches = {name: data.draw(st.integers(1, 70)) for name in ("update_every", "splits", "tile")}
    arrays = inputs(kv_heads * group, kv_heads, queries, positions, d, seed=d)
    agrees(Cpu(), (*arrays, patchy(queries, positions, seed=d)), [switches, {}])


def test_the_reference_on_a_case_worked_by_hand():
    q, k = np.full((1, 1, 4), 0.5), np.zeros((1, 3, 4))
    k[0, 1] = np.log(3)  # scores 0, ln 3 and hidden: weights 1/4 and 3/4
    v = np.repeat([[[4.0], [8.0], [99.0]]], 4, axis=2)
    assert reference.attention(q, k, v, np.array([[0, 0, -np.inf]])) == pytest.approx(np.full((1, 1, 4), 7))
