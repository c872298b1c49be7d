"""What fails the gate, beyond a slower row."""

import pytest

import labbook
from labbook.comparison.gate import gate
from labbook.readers import parse
from samples import bench, jsonl

BOTH, ONE = bench({"pp8": 100, "tg8": 10}), bench({"pp8": 100})


def gated(*texts, **options):
    return gate(labbook.compare([parse(text, str(n)) for n, text in enumerate(texts)]), **options)


@pytest.mark.parametrize(
    ("texts", "passes"),
    [
        ([BOTH, BOTH, ONE], False),
        ([f"master\n{BOTH}PR\n{BOTH}PR v2\n{ONE}"], False),
        ([f"# A\nmaster\n{ONE}PR\n{ONE}# B\nmaster\n{BOTH}PR\n{BOTH}PR v2\n{BOTH}"], True),
        ([ONE, BOTH], True),
    ],
    ids=["one of two changes", "the same in one text", "a side that only one part has", "a new row"],
)
def test_a_row_that_any_change_lacks(texts, passes):
    assert gated(*texts)[0] == passes


def test_a_missing_row_counts_once_whatever_its_launches_and_sides():
    kept, lost = jsonl([10, 11, 12], [1, 2, 3]), jsonl([5, 6, 7], [4, 5, 6], n_threads=2)
    assert "Failed: 1 measurements of" in gated(kept + lost, kept, kept)[1]


def test_an_unread_row_fails_it_even_behind_many_other_warnings(write, labbook_command):
    for n in range(25):
        write(f"r/note{n}.txt", "nothing")
    path = write("r/z.md", "| test | old | new |\n| tg8 | 10 | 10 |\n| tg9 | 10 | slow |\n")
    done = labbook_command("compare", path.parent, "--fail-on-regression")
    assert (done.status, "z.md:3: not read" in done.err) == (1, True)


def test_a_failure_also_says_the_largest_loss_that_is_not_excluded():
    passes, why = gated(bench({"tg8": 100}, deviation=3), bench({"tg8": 50}, deviation=2))
    assert (passes, "up to 54.8 % is not excluded" in why.splitlines()[0]) == (False, True)


@pytest.mark.parametrize(
    ("after", "deviation", "status"),
    [(97, 5, 1), (100, 0, 1), (100, 0.1, 0), (103, 1.5, 0)],
    ids=["noisy", "no spread", "same", "unclear, but no loss"],
)
def test_fail_on_unclear(write, labbook_command, after, deviation, status):
    paths = [write(str(n), bench({"tg8": rate}, deviation=deviation)) for n, rate in enumerate([100, after])]
    assert labbook_command("compare", *paths, "--fail-on-regression").status == 0
    assert labbook_command("compare", *paths, "--fail-on-unclear").status == status
