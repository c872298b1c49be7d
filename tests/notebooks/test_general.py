"""The notebooks that take any results."""

import pytest

from page_reader import CANNOT_TELL, DOES_NOT_HOLD, HOLDS
from samples import INPUTS, PUBLISHED, bench, jsonl

pytestmark = pytest.mark.slow


def test_the_start_page_takes_another_threshold(run):
    assert run("start", threshold=15).lacks("1.306 faster", "1.099 same") == []


def test_compare_judges_each_machine_and_lists_what_is_missing(run, write):
    for name, rate in {"ahead": 20, "swapped": 5, "unchanged": 10}.items():
        write(f"old/{name}.md", bench({"tg8": 10, "tg9": 10}, deviation=0))
        write(f"new/{name}.md", bench({"tg8": rate}, deviation=0))
    page = run("compare", paths="old,new")
    assert [claim["setup"] for claim in page.claims] == ["new, ahead", "new, swapped", "new, unchanged"] * 2
    assert page.verdicts == [HOLDS, DOES_NOT_HOLD, CANNOT_TELL, CANNOT_TELL, DOES_NOT_HOLD, CANNOT_TELL]
    assert page.lacks("Without a partner", "Failed: Slower: 1 of 3 rows") == []


@pytest.mark.parametrize(
    "path",
    [PUBLISHED / "pr-12627", INPUTS / "llama-completion-b9222.txt"],
    ids=["two tools and sides", "two rows"],
)
def test_the_tour_takes_any_results(run, path):
    page = run("explore", paths=str(path))
    assert page.lacks("from your files", "In the example") == ["In the example"]
    assert len(page.figures) == 3  # all but that of the single repetitions


def test_the_tour_never_averages_two_builds(run, write):
    text = jsonl([7533], [1], "a", build_number=7000) + jsonl([2536], [2], "b", build_number=7001)
    assert run("explore", paths=str(write("a.jsonl", text))).lacks("7533", "2536", "5034") == ["5034"]
