"""What a number measures: said by its cell, its column, its row, the line above, or the user."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import labbook
from benchdata.problems import Kind
from benchdata.reading import parse
from benchdata.units import UNITS, unit_name
from samples import batched, bench, kinds

BARE = "| model | master | PR |\n|--|--|--|\n| m 1B | 10.0 | 20.0 |\n"
# In each, the value goes from 10 to 20. Beside it stand the unit and the phase.
TEXTS = {
    "in the titles": ("| test | old (ms) | new (ms) |\n| pp8 | 10.0 | 20.0 |\n", "ms", "prompt"),
    "per token": (
        "| test | old ms/token | new ms/token |\n| tg8 | 10.0 | 20.0 |\n",
        "ms/token",
        "generation",
    ),
    "in the cells": ("| test | old | new |\n| tg8 | 10.0 µs | 20.0 µs |\n", "us", "generation"),
    "in a column": ("| test | unit | old | new |\n| pp8 | s | 10.0 | 20.0 |\n", "s", "prompt"),
    "in the row": ("| metric | old | new |\n| TTFT (ms) | 10.0 | 20.0 |\n", "ms", "prompt"),
    "a time above": (f"Time to first token, in ms:\n\n{BARE}", "ms", "prompt"),
    "a test above": (f"### tg128 (t/s)\n\n{BARE}", "t/s", "generation"),
    "any title": (
        "| side | test | result |\n| old | tg8 | 10 t/s |\n| new | tg8 | 20 t/s |\n",
        "t/s",
        "generation",
    ),
    "a list": ("Before:\n- tg8: 10.0 t/s\n\nAfter:\n- tg8: 20.0 t/s\n", "t/s", "generation"),
}


@pytest.mark.parametrize(("text", "unit", "phase"), TEXTS.values(), ids=TEXTS)
def test_more_of_a_time_is_a_loss_and_more_of_a_rate_a_gain(text, unit, phase):
    comparison = labbook.compare(parse(text, "a"))
    [row] = comparison.rows.itertuples()
    assert (row.unit, row.phase, row.speedup) == (unit, phase, 2 if unit == "t/s" else 0.5)
    assert comparison.problems == []


@given(st.sampled_from(list(UNITS)), st.integers(11, 999))
def test_every_unit_knows_its_direction(unit, after):
    text = f"| test | old ({unit}) | new ({unit}) |\n| tg8 | 10.00 | {after}.00 |\n"
    [speedup] = labbook.compare(parse(text, "a")).rows["speedup"]
    assert unit_name(unit) == unit
    assert (speedup > 1) == UNITS[unit].more_is_better


def test_seconds_meet_milliseconds():
    comparison = labbook.compare(parse("| test | old | new |\n| pp8 | 900 ms | 1.80 s |\n", "a"))
    assert list(comparison.rows["speedup"]) == [0.5]


def test_a_time_beside_a_rate_is_a_row_of_its_own():
    text = "| build | pp8 (ms) | tg8 (t/s) |\n| master | 5.0 | 50.0 |\n| PR | 10.0 | 100.0 |\n"
    assert list(labbook.compare(parse(text, "a")).rows["speedup"]) == [0.5, 2]


BARE_FIGURES = {
    "no test": BARE,
    "a column of tests": "| test | master | PR |\n| tg8 | 10.0 ± 0.1 | 20.0 ± 0.1 |\n",
    "tests as columns": "| build | pp8 |\n| master | 10.0 |\n| PR | 20.0 |\n",
    "a list": "before\n- tg8: 10.0\nafter\n- tg8: 20.0\n",
    "no header": "before\n| m | tg8 | 10.00 |\nafter\n| m | tg8 | 20.00 |\n",
    "JSON": '{"test": "tg8", "before": 10.0, "after": 20.0}\n',
    "another language": "Laufzeit in Sekunden\ntest;master;PR\ntg8;10,0;20,0\n",
}


@pytest.mark.parametrize("text", BARE_FIGURES.values(), ids=BARE_FIGURES)
def test_bare_figures_are_refused_with_commands_that_work(write, labbook_command, text):
    refused = labbook_command("compare", write("a.md", text), "--format", "json")
    commands = [shlex.split(line)[1:] for line in refused.err.splitlines()[1:]]
    speedups = {
        words[-1]: json.loads(labbook_command(*words).out)["rows"][0]["speedup"] for words in commands
    }
    assert (refused.status, speedups) == (2, {"t/s": 2, "ms": 0.5, "s": 0.5})


def test_bare_figures_of_a_test_are_asked_for_also_beside_a_tools_output():
    with pytest.raises(labbook.InputError, match="--unit t/s"):
        parse(bench({"tg8": 5}) + "\n| test | old | new |\n| pp8 | 10 | 20 |\n", "a")


def test_other_bare_figures_beside_results_are_a_problem():
    rows = parse(bench({"tg8": 5}) + "\n| | old | new |\n| graph splits | 2 | 3 |\n", "a")
    assert (list(rows["value"]), set(kinds(rows))) == ([5], {Kind.NO_UNIT})


def test_a_caption_holds_for_tables_of_one_header():
    table = "| test | figure |\n| tg8 | {} |\n\n"
    assert set(parse(f"In ms:\nold\n{table.format(1)}new\n{table.format(2)}", "a")["unit"]) == {"ms"}
    with pytest.raises(labbook.InputError, match="--unit"):
        parse(f"In t/s:\n{table.format(1)}| test | waited |\n|-|-|\n| tg8 | 2 |\n", "a")


def test_the_option_gives_a_bare_time_beside_rates_its_unit():
    rows = parse("| test | t/s | latency |\n| tg8 | 50.0 | 160 |\n", "a", unit="ms")
    assert rows[["value", "unit"]].to_numpy().tolist() == [[50, "t/s"], [160, "ms"]]


@pytest.mark.parametrize(
    "text",
    [
        bench({"tg8": 5}),
        batched({1: 5}),
        '{"pp": 8, "tg": 8, "pl": 1, "speed_pp": 5.0, "speed_tg": 6.0}',
        "| m 1B | 1.00 GiB | 1.10 B | CPU | 4 | tg8 | 5.00 ± 0.10 |\n",
        "| test | t/s |\n| tg8 | 5 |\n",
    ],
)
def test_neither_the_options_nor_a_caption_override_what_a_table_says(text):
    columns = ["tool", "phase", "value", "unit"]
    told = parse(f"Latency of pp64 in ms:\n{text}", "a", unit="ms", test="pp512")
    assert told[columns].equals(parse(text, "a")[columns])
    assert set(told["unit"]) == {"t/s"}


@pytest.mark.parametrize(
    "text",
    [
        "| test | old (J) | new (J) |\n| tg8 | 10.0 | 20.0 |\n",
        "| test | old | new | speedup |\n| pp8 | 400 | 500 | 0.80 |\n",
        "| test | new | old | change |\n| pp8 | 500 | 400 | 25% slower |\n",
        "| test | old | new |\n| tg8 ↓ | 10.0 | 20.0 |\n",
        "| test | old | new |\n| tg8 | 10.0 | 20.0 |\n\nAll in secs.\n",
        "| test | old | new |\n| tg8 | 10.0 W | 20.0 W |\n",
        "tool,phase,value,unit,side\nmine,prompt,10,joules,before\nmine,prompt,20,joules,after\n",
    ],
)
def test_an_unknown_unit_is_never_taken_for_a_rate(text):
    with pytest.raises(labbook.InputError, match="unit"):
        labbook.compare(parse(text, "a"))


def test_a_log_line_with_pipes_is_no_table():
    lead = "I slot print_timing: id  0 | task 3 |"
    text = f"{lead}   total time =   900.50 ms / 40 tokens\n{lead}   graphs reused =     7\n"
    assert list(parse(text + bench({"tg8": 5}), "a")["value"]) == [5]


def test_a_newer_servers_rate_meets_an_older_ones():
    """Both took a second for 11 tokens. The newer one leaves the first token out."""
    replies = [{"predicted_n": 11, "predicted_ms": 1000.0, "predicted_per_second": rate} for rate in (11, 10)]
    comparison = labbook.compare([parse(json.dumps(reply), str(n)) for n, reply in enumerate(replies)])
    assert list(comparison.rows["speedup"]) == [pytest.approx(1)]


@pytest.mark.parametrize(
    ("titles", "speedups"),
    [("t/s | req/s", [2, 2]), ("req/s | memory wait (ms)", [2, 0.5])],
)
def test_two_quantities_in_one_table_are_rows_of_their_own(titles, speedups):
    text = f"| side | {titles} |\n| master | 10.0 | 1.0 |\n| PR | 20.0 | 2.0 |\n"
    assert list(labbook.compare(parse(text, "a")).rows["speedup"]) == speedups
