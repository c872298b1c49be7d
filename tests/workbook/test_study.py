import pandas as pd
import pytest

from labbook import InputError
from labbook.parameters import as_list
from labbook.workbook import CANNOT_TELL, DOES_NOT_HOLD, HOLDS, Study, change, judge_gain, span
from labbook.workbook.display import to_html
from samples import batched, timings


@pytest.mark.parametrize("given", [["a b", "c"], "a b,c", "[a b, c]", '["a b", "c"]', "['a b','c']"])
def test_lists_however_they_arrive(given):
    assert as_list(given) == ["a b", "c"]


def test_an_existing_path_is_never_split(write):
    path = write("[a,b]", "")
    assert as_list(str(path)) == [str(path)]


def test_parameters_that_arrive_as_text():
    study = Study(19025, "", "", "5", 2026, "false", needs=["timings"])
    assert (study.threshold, study.title, study.live) == (5, "2026", False)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"threshold": "big"}, "threshold must be a number"),
        ({"live": "maybe"}, "live must be true or false"),
        ({"before": "a.txt"}, "before names 1 paths and after 0"),
        ({"before": "a.txt", "after": "b.txt"}, "Cannot read a.txt"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(InputError, match=cause):
        Study(19025, **parameters, needs=["timings"])


def test_set_ups_are_matched_in_order_and_labelled_by_name(write):
    before = [write("m3-before.txt", timings(10, 10)), write("m1-before.txt", timings(20, 20))]
    after = [write("m3-after.txt", timings(30, 30)), write("m1-after.txt", timings(10, 10))]
    rows = Study(19025, before, after, needs=["timings"]).rows(phase="prompt")
    assert dict(zip(rows["setup"], rows["speedup"], strict=True)) == {"m3": 3, "m1": 0.5}


def test_each_set_up_must_be_of_the_right_tool(write):
    good, bad = write("good", timings(1, 1)), write("bad", batched({1: 5}))
    with pytest.raises(InputError, match=r"needs a timing block.*bad holds llama-batched-bench"):
        Study(19025, [good, good], [good, bad], needs=["timings"])


@pytest.mark.parametrize(
    ("rows", "slight", "large"),
    [
        ([(2, "faster")], HOLDS, HOLDS),
        ([(1.05, "faster")], HOLDS, DOES_NOT_HOLD),
        ([(1.01, "same")], CANNOT_TELL, DOES_NOT_HOLD),
        ([(0.8, "slower")], DOES_NOT_HOLD, DOES_NOT_HOLD),
        ([(2, "unclear")], CANNOT_TELL, CANNOT_TELL),
        ([(2, "faster"), (0.9, "slower")], CANNOT_TELL, CANNOT_TELL),
        ([], CANNOT_TELL, CANNOT_TELL),
    ],
)
def test_judging_a_gain(rows, slight, large):
    rows = pd.DataFrame(rows, columns=["speedup", "verdict"])
    assert (judge_gain(rows, 1.02), judge_gain(rows, 1.02, large=True)) == (slight, large)


def test_numbers_in_words():
    assert [change(s) for s in (4.91, 1.12, 1, 0.8)] == [
        "4.9 times as fast",
        "12.0 % faster",
        "unchanged",
        "20.0 % slower",
    ]
    assert span(pd.Series([1.026, 0.996])) == "−0.4 % to +2.6 %"


def test_computed_prose_has_no_links_images_or_html():
    page = to_html("**bold** <script> ![i](u) [a](u)")
    assert "<strong>bold</strong> &lt;script&gt; ![i](u) [a](u)" in page
