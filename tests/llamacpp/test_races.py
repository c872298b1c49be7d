"""A run of more than two sides."""

import json
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import labbook
from benchdata.formats.run_record import side_names
from labbook import exports
from labbook.llamacpp.launching.rounds import draw_rounds
from labbook.locations import DATA
from page_reader import Page

BENCH = """
echo >> $1.count
count=$(wc -l < $1.count)
[ ! -e "stop-$1-$count" ] || exit 1
echo "| test | t/s |"
echo "| pp8 | $2.$((count % 3)) |"
[ "$3" = none ] || echo "| tg8 | $(($3 + ${4:-0} * (count % 2))).$((count % 4)) |"
"""
FOUR = ["a 100 100", "b 300 150", "c 200 400", "d 300 120"]


@pytest.fixture
def race(labbook_command, use_bench_script):
    use_bench_script(BENCH)

    def race(sides, *more):
        first, *others = (f"sh bench.sh {side}" for side in sides)
        afters = [f"--after={command}" for command in others]
        return labbook_command("run", "--before", first, *afters, "--out", "r", *more)

    return race


@given(st.integers(2, 7), st.text("abc", max_size=5))
def test_the_order_is_balanced(count, seed):
    names = side_names(count)
    rounds = draw_rounds(names, 2 * count, seed)
    assert draw_rounds(names, 3, seed) == rounds[:3]
    assert [row[::-1] for row in rounds[::2]] == rounds[1::2]
    places = Counter(place for row in rounds for place in enumerate(row))
    neighbours = Counter(step for row in rounds for step in pairwise(row))
    assert (len(places), set(places.values())) == (count**2, {2})
    assert (len(neighbours), set(neighbours.values())) == (count * (count - 1), {2})


def test_each_test_has_its_winner_wherever_the_run_is_read(race, write):
    done = race(FOUR, "--format", "json", "--fail-on-regression")
    result = json.loads(done.out)
    prompt, generation = result["fastest"]
    assert done.status == 0
    assert {prompt["side"], *prompt["tied_with"]} == {"after-1", "after-3"}
    assert (generation["side"], generation["tied_with"], round(generation["speedup"])) == ("after-2", [], 4)
    assert [row["against"] for row in result["rows"]] == ["before"] * 6
    for source in ("r", write("saved.csv", exports.csv(labbook.read("r")))):
        again = labbook.compare(source)
        assert list(again.rows["side"].unique()) == ["after-1", "after-2", "after-3"]
        assert list(again.rows["low"]) == pytest.approx([row["low"] for row in result["rows"]])
        assert list(again.fastest["side"]) == [prompt["side"], "after-2"]


def test_a_ladder_compares_each_side_with_the_one_before_it(race):
    done = race(FOUR, "--ladder", "--fail-on-regression", "--format", "md")
    assert (done.status, "after-2 → after-3" in done.out) == (1, True)
    generation = labbook.compare("r").rows.query("phase == 'generation'")
    assert list(generation["speedup"].round(1)) == [1.5, 2.7, 0.3]
    assert labbook.compare("r", baseline="before").gate().passes
    assert "(of after-2, after-3)" in done.err
    assert "holds a run with --ladder" in race(FOUR).err


def test_a_row_that_a_step_of_a_ladder_drops_is_missing(race):
    done = race(["a 100 none", "b 200 200", "c 300 none"], "--ladder", "--fail-on-regression")
    assert (done.status, "baseline 'after-1' have no partner" in done.err) == (1, True)


def test_a_side_that_lacks_a_test_is_named_beside_its_winner(race):
    assert "left out" in race(["a 100 100", "b 200 200", "c 300 none"]).out
    assert list(labbook.compare("r").fastest["left_out"]) == [(), ("after-2",)]


def test_a_race_goes_on_until_its_winner_is_settled(race):
    race(["a 100 100", "b 200 400", "c 300 400 40"])
    comparison = labbook.compare("r")
    assert comparison.rows["info_launches"].min() > 5
    assert list(comparison.fastest["tied_with"]) == [(), ()]


def test_all_meetings_share_the_false_alarms(race):
    race(FOUR, "--launches", 5)
    alone = labbook.compare("r/before", "r/after-1")
    among_all = labbook.compare("r", where="phase=prompt").rows.iloc[0]
    assert alone.fastest.empty
    assert among_all["speedup"] == pytest.approx(alone.rows["speedup"][0])
    margins = [row["high"] / row["speedup"] - 1 for row in (among_all, alone.rows.iloc[0])]
    assert margins[0] / margins[1] == pytest.approx(4.851 / 3.495, rel=0.01)  # t for 6 chances, and for 2


def test_a_race_resumes_and_takes_no_other_sides(race, write):
    stop = write("stop-c-3", "")
    assert race(FOUR, "--launches", 4).status == 1
    stop.unlink()
    assert "holds a run of 4 sides" in race(FOUR[:3], "--launches", 4).err
    assert "Launch 2 of 'after-2'" in race(FOUR, "--launches", 4).err
    assert len(labbook.read("r")) == 4 * 4 * 2


@pytest.mark.slow
def test_the_page_and_the_plot_of_a_ladder(race):
    done = race(FOUR, "--ladder", "--names", "plain,x,y,z", "--html", "r.html", "--plot", "r.svg")
    assert done.status == 0, done.err
    assert (
        Page(Path("r.html")).lacks("The fastest side", "y → z", "the side before each", "z is after-3") == []
    )
    assert "the one before it" in Path("r.svg").read_text()


def test_what_sets_the_sides_apart_names_no_row():
    comparison = labbook.compare(DATA / "recorded" / "runs" / "race")
    assert set(labbook.labels(comparison.rows)) == {"pp256 @ d2048", "tg64 @ d2048"}
    assert list(comparison.fastest["tied_with"]) == [(), ("after-1",)]
