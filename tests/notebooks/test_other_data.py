"""The pull requests' notebooks on a reader's files: swapped, unchanged, partial, from several machines."""

import re

import nbformat
import papermill
import pytest

from labbook.pages.catalogue import choose
from page_reader import CANNOT_TELL, DOES_NOT_HOLD, HOLDS
from samples import PUBLISHED, batched, bench, ops, timings

pytestmark = pytest.mark.slow

YES, NO, OPEN = HOLDS, DOES_NOT_HOLD, CANNOT_TELL


def posted(name, *files):
    return [(PUBLISHED / f"pr-{name[2:]}" / f"{file}.txt").read_text(encoding="utf-8") for file in files]


SIDES = {
    "pr3710": [
        batched({1: 50, 6: 150}) + bench({"tg64": 40}),
        batched({1: 55, 6: 165}) + bench({"tg64": 30}),
    ],
    "pr19025": posted("pr19025", "gen4-before", "gen4-after"),
    "pr12627": posted("pr12627", "before", "after"),
    "pr17103": posted("pr17103", "skip-off", "skip-on"),
    "pr13496": posted("pr13496", "master", "pr"),
}
VERDICTS = {
    "pr3710": {"ahead": [YES, NO], "swapped": [NO, NO], "unchanged": [OPEN, YES]},
    "pr19025": {"ahead": [OPEN], "swapped": [NO], "unchanged": [OPEN]},
    "pr12627": {"ahead": [YES, YES], "swapped": [NO, NO], "unchanged": [NO, NO]},
    "pr17103": {"ahead": [YES, YES, YES], "swapped": [NO, NO, NO], "unchanged": [OPEN, OPEN, NO]},
    "pr13496": {"ahead": [YES], "swapped": [NO], "unchanged": [NO]},
}


def model(flash, control=None):
    return bench({"tg8192": flash}, fa=1) + (bench({"tg8192": control}, fa=0) if control else "")


def without(rate, table):
    """A table of batched-bench in which one phase has no rate."""
    return table.replace(f"| {rate:.2f}", "| nan")


PARTIAL = {
    "pr3710, no generation": (
        without(50, batched({6: 50}, 9)),
        without(50, batched({6: 50}, 8)),
        [OPEN, OPEN],
    ),
    "pr12627, a cache of an unknown type": (
        ops({8192: 80}).replace("f16", "q5_1"),
        ops({8192: 20}).replace("f16", "q5_1"),
        [YES, OPEN],
    ),
    "pr13496, no prompt": (without(9, batched({4: 50}, 9)), without(9, batched({4: 100}, 9)), [YES]),
    "pr3710, no llama-bench": (batched({6: 100}), batched({6: 110}), [YES, OPEN]),
    "pr19025, no prompt": (timings(5, 20).partition("\n")[2], timings(5, 10).partition("\n")[2], [NO]),
    "pr12627, no model": (ops({8192: 80}), ops({8192: 20}), [YES, OPEN]),
    "pr12627, no operations, and a control that moves": (model(50, 50), model(75, 75), [OPEN, OPEN]),
    "pr17103, one batch size": (batched({2: 50}), batched({2: 60, 4: 70}), [OPEN, YES, OPEN]),
    "pr13496, no generation": (without(50, batched({4: 50}, 9)), without(50, batched({4: 50}, 8)), [OPEN]),
}


@pytest.fixture
def verdicts(run, write):
    def verdicts(name, setups):
        """By set-up, for {set-up: (before, after)}."""
        paths = {
            side: ",".join(write(f"{setup}-{side}.txt", texts[place]).name for setup, texts in setups.items())
            for place, side in enumerate(["before", "after"])
        }
        page = run(name, **paths, title="<My> run", live="false")
        assert page.html.h1.get_text() == "<My> run"
        cells = nbformat.read(choose([name])[0], as_version=4).cells
        posted_prose = [cell.source for cell in cells if "posted" in cell.metadata.get("tags", [])]
        openings = [" ".join(re.sub(r"[*`]", "", prose).split()[:7]) for prose in posted_prose]
        assert page.lacks(*openings, "osted upstream") == [*openings, "osted upstream"]
        found = {}
        for claim in page.claims:
            found.setdefault(claim["setup"], []).append(claim["verdict"])
        return found

    return verdicts


@pytest.mark.parametrize("name", SIDES)
def test_each_machine_gets_its_own_verdicts(verdicts, name):
    old, new = SIDES[name]
    machines = {"ahead": (old, new), "swapped": (new, old), "unchanged": (old, old)}
    assert verdicts(name, machines) == VERDICTS[name]


@pytest.mark.parametrize("case", PARTIAL)
def test_partial_data(verdicts, case):
    *texts, expected = PARTIAL[case]
    assert verdicts(case.partition(",")[0], {"rig": texts}) == {"your files": expected}


def test_split_k_finds_its_six_shapes_in_the_output_of_a_newer_build(verdicts):
    def newer(text, other_case):
        text = text.replace("nr=4", "nr23=[4,1]").replace("type_KV=f16", "sinks=0,type_K=f16,type_V=f16")
        assert text.count("nr23=[4,1]") == text.count("type_V") == 6
        return ops({16384: other_case}) + text

    old, new = SIDES["pr12627"]
    assert verdicts("pr12627", {"rig": (newer(old, 10), newer(new, 9000))}) == {"your files": [YES, YES]}


def test_the_posted_results_with_other_parameters_fail_no_check_of_the_text(run):
    page = run("pr12627", threshold=30, cores=132, memory_gb_s=3350, layers=16, live="false")
    assert [claim["setup"] for claim in page.claims] == ["posted", "posted"]


def test_files_of_the_wrong_tool_stop_it_early(run, write):
    wrong = write("a", timings(5, 5)).name
    with pytest.raises(papermill.PapermillExecutionError, match=r"needs llama-batched-bench") as error:
        run("pr13496", before=wrong, after=wrong)
    assert error.value.exec_count == 5  # after the reset, the two cells of parameters and the imports
