import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from labbook.kernels.schedule import Schedule

sizes = st.integers(1, 9)
schedules = st.builds(Schedule, sizes, sizes, st.integers(1, 4), st.booleans(), st.booleans(), sizes)


def test_generation_is_interleaved_or_one_sequence_after_another():
    together, separate = Schedule(2, 2, 2), Schedule(2, 2, 2, separate=True)
    assert list(together.owners) == [0, 0, 1, 1, 0, 1, 0, 1]
    assert list(separate.owners) == [0, 0, 1, 1, 0, 0, 1, 1]
    assert list(together.calls("generation")) == [range(4, 6), range(6, 8)]
    assert [len(call) for call in separate.calls("generation")] == [1, 1, 1, 1]


@given(schedules)
def test_a_sequences_last_token_sees_its_whole_sequence(schedule):
    last = list(schedule.calls("generation"))[-1]
    assert set(schedule.visible(last).sum(axis=1)) == {schedule.pp + schedule.tg}


@given(schedules, sizes, sizes)
def test_needed_blocks_are_those_with_a_visible_cell(schedule, tile, block):
    for call in [*schedule.calls("prompt"), *schedule.calls("generation")]:
        visible = schedule.visible(call)
        expected = [
            [visible[row : row + tile, cell : cell + block].any() for cell in range(0, call.stop, block)]
            for row in range(0, len(call), tile)
        ]
        assert np.array_equal(schedule.needed_blocks(call, tile=tile, block=block), expected)
