"""The one rule for "nothing got slower", as the gate and the claims apply it."""

import json
import shutil

import pytest

import labbook
from benchdata.problems import Kind
from benchdata.reading import parse
from labbook.notebook import Claim, judge
from samples import INPUTS, bench, jsonl, kinds, timings

BOTH, ONE = bench({"pp8": 100, "tg8": 10}, deviation=0.01), bench({"pp8": 100})
TABLE = "| test | master t/s | PR t/s |\n| pp8 | 100.0 | 100.0 |\n"
# In each, the rows that pair show no loss. Beside the texts stand the kind of doubt and the exit status.
DOUBTS = {
    "a row that the change lacks": ([BOTH, ONE], Kind.MISSING_ROW, 1),
    "a row that one of two changes lacks": ([BOTH, BOTH, ONE], Kind.MISSING_ROW, 1),
    "the same in one text": ([f"master\n{BOTH}PR\n{BOTH}PR v2\n{ONE}"], Kind.MISSING_ROW, 1),
    "out of memory": ([TABLE + "| tg8 | 10.0 | OOM |\n"], Kind.NOT_MEASURED, 1),
    "an unread row": ([TABLE + "| tg8 | 10.0 | slow |\n"], Kind.NOT_READ, 1),
    "a result in a sentence": ([TABLE + "\nWith the PR, tg8 falls to 4.5 t/s.\n"], Kind.NOT_READ, 1),
    "a table of no side": ([f"{bench({'pp8': 50})}\nmaster\n{ONE}PR\n{ONE}"], Kind.LEFT_OUT, 1),
    "plain column titles": ([TABLE.replace("master", "apple").replace("PR", "pear")], Kind.NO_BASELINE, 2),
    "off and on": ([f"FA off\n{ONE}FA on\n{ONE}"], Kind.NO_BASELINE, 2),
    "another model": ([ONE, bench({"pp8": 100}, "gemma 1B Q4_0")], Kind.OTHER_MODEL, 2),
    "another machine": ([jsonl([9], [1]), jsonl([9], [2], cpu_info="faster")], Kind.OTHER_MACHINE, 2),
    "another model in the logs": (
        [f"srv load_model: loading model 'models/{size}.gguf'\n{timings(90, 9)}" for size in ("8b", "1b")],
        Kind.OTHER_MODEL,
        2,
    ),
    "another model in the labels": ([f"master (Llama 8B)\n{ONE}PR (Llama 1B)\n{ONE}"], Kind.OTHER_MODEL, 2),
    "another GPU in the labels": ([f"master (RTX 3060)\n{ONE}PR (RTX 4090)\n{ONE}"], Kind.OTHER_MACHINE, 2),
    "a crash in the log": (
        [timings(90, 9), timings(90, 9) + "Aborted (core dumped)\n"],
        Kind.NOT_MEASURED,
        1,
    ),
    "a second result in a cell": ([TABLE + "| tg8 | 10.0 | 10.1 (7.5 with FA) |\n"], Kind.NOT_READ, 1),
    "an arrow below the table": ([TABLE + "\nRTX 3060: 55.2 -> 44.1\n"], Kind.NOT_READ, 1),
    "another prompt": ([timings(90, 9, tokens=40), timings(90, 9, tokens=400)], Kind.OTHER_WORK, 2),
}


def compared(*texts, **options):
    return labbook.compare([parse(text, str(n)) for n, text in enumerate(texts)], **options)


def no_loss(comparison):
    return set(judge(comparison, Claim("No loss.", comparison.all_rows, "no loss")).table["verdict"])


@pytest.mark.parametrize(("texts", "kind", "status"), DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_passes_neither_gate_nor_claim(write, labbook_command, texts, kind, status):
    paths = [write(f"{n}.md", text) for n, text in enumerate(texts)]
    comparison = labbook.compare(paths)
    passes, why = comparison.gate()
    remedy = next(problem.remedy for problem in comparison.problems if problem.kind is kind)
    assert not passes
    assert remedy in why
    assert no_loss(comparison) == {"cannot tell"}
    assert labbook_command("compare", *paths, "--fail-on-regression").status == status


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        ([ONE, BOTH], {}),
        ([TABLE + "\nIn short:\n\n| test | change |\n|--|--|\n| pp8 | +0.3% |\n| tg8 | 1.01x |\n"], {}),
        ([f"# A\nmaster\n{ONE}PR\n{ONE}# B\nmaster\n{BOTH}PR\n{BOTH}PR v2\n{BOTH}"], {}),
        ([TABLE + "| tg8 | OOM | 10.0 |\n"], {}),
        (["| test | master | PR |\n| pp8 | 100.0 | 100.0 |\n| cache hits | 91% | 93% |\n"], {}),
        ([timings(90, 9) + "CUDA error: out of memory\n", timings(90, 9)], {}),
        (["| test | master ms | PR ms | time saved (ms) |\n| pp8 | 120.0 | 100.0 | 20.0 |\n"], {}),
        ([f"master (Llama 8B)\n{ONE}PR (llama 8b, rebased)\n{ONE}"], {}),
        ([f"FA off\n{ONE}FA on\n{ONE}"], {"baseline": "off"}),
        ([ONE, bench({"pp8": 100}, "gemma 1B Q4_0")], {"by": "model"}),
    ],
    ids=lambda given: str(given)[-40:],
)
def test_what_hides_no_loss_passes(texts, options):
    comparison = compared(*texts, **options)
    assert (comparison.gate().why[:7], no_loss(comparison)) == ("Passed:", {"holds"})


@pytest.mark.parametrize(
    ("after", "threshold", "word", "claim"),
    [
        (50, 2, "Failed", "does not hold"),
        (88, 2, "Failed", "cannot tell"),
        (88, 15, "Inconclusive", "cannot tell"),
        (95, 2, "Inconclusive", "cannot tell"),
        (150, 2, "Passed", "holds"),
    ],
)
def test_a_noisy_row(after, threshold, word, claim):
    comparison = compared(*(bench({"tg8": rate}, deviation=9) for rate in (100, after)), threshold=threshold)
    passes, why = comparison.gate()
    assert (passes, why.partition(":")[0], no_loss(comparison)) == (word != "Failed", word, {claim})


def test_an_unfinished_run_does_not_pass(tmp_path):
    run = shutil.copytree(INPUTS / "release-1" / "run", tmp_path / "run")
    assert labbook.compare(run).gate().passes
    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | {"launches": record["launches"][:4]}))
    comparison = labbook.compare(run)
    assert Kind.UNFINISHED_RUN in kinds(comparison)
    assert not comparison.gate().passes


@pytest.mark.parametrize("format", ["csv", "json"])
def test_problems_survive_saving(write, labbook_command, format):
    original = write("a.md", TABLE + "| tg8 | 10.0 | slow |\n")
    saved = write("saved", labbook_command("read", original, "--format", format).out)
    assert labbook.compare(saved).problems == labbook.compare(original).problems
    assert not labbook.compare(saved).gate().passes


def test_the_gate_sees_the_rows_that_a_verdict_hides():
    after = bench({"pp8": 200, "tg8": 5})
    assert list(compared(BOTH, after, where="verdict=slower").rows["test"]) == ["tg8"]
    gains = compared(BOTH, after, where="verdict=faster")
    assert (list(gains.rows["test"]), gains.gate().passes) == (["pp8"], False)
    assert compared(BOTH, BOTH, where="verdict=slower").gate().passes


def test_an_unread_row_fails_it_even_behind_many_other_warnings(write, labbook_command):
    for n in range(25):
        write(f"r/note{n}.txt", "nothing")
    path = write("r/z.md", "| test | old | new |\n| tg8 | 10 | 10 |\n| tg9 | 10 | slow |\n")
    done = labbook_command("compare", path.parent, "--fail-on-regression")
    assert done.status == 1
    assert "z.md:3: not read" in done.err


@pytest.mark.parametrize(
    ("after", "deviation", "status"),
    [(97, 5, 1), (100, 0, 1), (100, 0.1, 0), (103, 1.5, 0)],
    ids=["noisy", "no spread", "same", "unclear, but no loss"],
)
def test_fail_on_unclear(write, labbook_command, after, deviation, status):
    paths = [write(str(n), bench({"tg8": rate}, deviation=deviation)) for n, rate in enumerate([100, after])]
    assert labbook_command("compare", *paths, "--fail-on-regression").status == 0
    assert labbook_command("compare", *paths, "--fail-on-unclear").status == status
