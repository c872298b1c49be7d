import pandas as pd
import pytest

import labbook
from benchdata.reading import parse
from labbook.notebook import Claim, judge
from page_reader import CANNOT_TELL, DOES_NOT_HOLD, HOLDS
from samples import bench

YES, NO, OPEN = HOLDS, DOES_NOT_HOLD, CANNOT_TELL
RULES = ["gain", "large gain", "significant gain", "no change", "no loss"]


def compared(*speedups, deviation=0):
    before = bench({f"tg{n}": 100 for n in range(1, len(speedups) + 1)}, deviation=deviation)
    after = bench({f"tg{n}": 100 * speedup for n, speedup in enumerate(speedups, 1)}, deviation=deviation)
    return labbook.compare(parse(before, "a"), parse(after, "b"))


@pytest.mark.parametrize(
    ("speedups", "deviation", "confirmed", "expected"),
    [
        ([2], 0, False, [YES, YES, OPEN, NO, YES]),
        ([2], 0, True, [YES, YES, YES, NO, YES]),
        ([1.05], 0, False, [YES, NO, OPEN, NO, YES]),
        ([1.01], 0, False, [OPEN, NO, OPEN, YES, YES]),
        ([1.01], 0, True, [NO, NO, NO, YES, YES]),
        ([0.8], 0, False, [NO, NO, NO, NO, NO]),
        ([1.2], 30, False, [OPEN] * 5),
        ([2, 0.9], 0, False, [OPEN, OPEN, OPEN, NO, NO]),
    ],
)
def test_the_rules(speedups, deviation, confirmed, expected):
    comparison = compared(*speedups, deviation=deviation)
    rows = comparison.rows.assign(confirmed=confirmed)
    table = judge(comparison, *(Claim(rule, rows, rule) for rule in RULES)).table
    assert list(table["verdict"]) == expected
    assert list(table["reason"].str.contains("Provisional")) == [
        v != OPEN and not confirmed for v in expected
    ]


@pytest.mark.parametrize(
    ("effect", "control", "verdict"),
    [
        (1.5, 1.01, YES),
        (1.5, 1.2, YES),
        (1.5, 1.49, OPEN),
        (1.3, 1.5, OPEN),
        (1.3, 0.6, OPEN),
        (0.7, 0.7, OPEN),
        (1.001, 1, NO),
    ],
)
def test_a_control_that_moves_as_much_settles_nothing(effect, control, verdict):
    comparison = compared(effect, control)
    claim = Claim("a", comparison.rows[:1], "large gain", control=comparison.rows[1:])
    assert list(judge(comparison, claim).table["verdict"]) == [verdict]


def test_each_model_has_its_own_rows_and_control():
    before = "".join(bench({"pp8": 10, "tg8": 10}, model) for model in "ABC")
    after = bench({"pp8": 10, "tg8": 20}, "A") + bench({"pp8": 20, "tg8": 20}, "B") + bench({"pp8": 10}, "C")
    comparison = labbook.compare(parse(before, "a"), parse(after, "b"))
    generation, prompt = (comparison.rows.query(f"phase == '{phase}'") for phase in ("generation", "prompt"))
    table = judge(comparison, Claim("a", generation, control=prompt)).table
    assert dict(zip(table["setup"], table["verdict"], strict=True)) == {
        "after, A": YES,
        "after, B": OPEN,
        "after, C": OPEN,
    }


def test_a_rule_of_ones_own_explains_itself_and_text_stays_text():
    def is_large(rows):
        """Over <b>5</b>."""
        return rows.size_of.min() > 5

    verdicts = judge(
        compared(2), Claim("<i>", pd.DataFrame({"setup": ["x", "y"], "size_of": [9, 1]}), is_large)
    )
    shown, facts = verdicts._repr_mimebundle_()
    assert facts["labbook"]["claims"][1] == {
        "claim": "<i>",
        "setup": "y",
        "verdict": NO,
        "speedup": None,
        "reason": "Rule: Over <b>5</b>.",
    }
    assert "&lt;i&gt;" in shown["text/html"]
    assert "<b>" not in shown["text/html"]


@pytest.mark.parametrize(("rule", "cause"), [("gian", "one of 'gain', "), ("gain", "'a': .* lack speedup")])
def test_a_claim_that_cannot_be_judged(rule, cause):
    with pytest.raises(labbook.InputError, match=cause):
        Claim("a", pd.DataFrame(), rule)


def test_a_slip_in_a_claim_is_explained():
    comparison = compared(1.5, 2)
    claim = Claim("a", comparison.rows)
    with pytest.raises(labbook.InputError, match=r"an answer for each row.*\.all\(\)"):
        judge(comparison, Claim("a", comparison.rows, lambda rows: rows.speedup > 1))
    with pytest.raises(labbook.InputError, match=r"gave 1.75, and must give True"):
        judge(comparison, Claim("a", comparison.rows, lambda rows: rows.speedup.mean()))
    for arguments in [
        (claim,),
        (claim, claim),
        (comparison.rows, claim),
        (comparison, [claim]),
    ]:
        with pytest.raises(labbook.InputError, match="a comparison first"):
            judge(*arguments)
    with pytest.raises(labbook.InputError, match="must be DataFrames"):
        Claim("a", comparison)


def test_two_files_of_one_kind_of_model_are_judged_apart():
    before = bench({"tg8": 10}, file="a.gguf") + bench({"tg8": 10}, file="b.gguf")
    after = bench({"tg8": 20}, file="a.gguf") + bench({"tg8": 5}, file="b.gguf")
    comparison = labbook.compare(parse(before, "a"), parse(after, "b"))
    assert list(judge(comparison, Claim("a", comparison.rows)).table["verdict"]) == [YES, NO]
