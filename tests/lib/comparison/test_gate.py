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
AGAIN = bench({"pp8": 100.01, "tg8": 10}, deviation=0.01)  # another launch of the same
TABLE = "| test | master t/s | PR t/s |\n| pp8 | 100.0 | 100.0 |\n"
# In each, the rows that pair show no loss. Beside the texts stand the kind of doubt and the exit status.
DOUBTS = {
    "a row that the change lacks": ([BOTH, ONE], Kind.MISSING_ROW, 1),
    "a row that one of two changes lacks": ([BOTH, AGAIN, ONE], Kind.MISSING_ROW, 1),
    "the same in one text": ([f"master\n{BOTH}PR\n{AGAIN}PR v2\n{ONE}"], Kind.MISSING_ROW, 1),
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
    "another back end": (
        [bench({"pp8": 100}, backend=name) for name in ("CPU", "CUDA")],
        Kind.OTHER_MACHINE,
        2,
    ),
    "a copy": ([ONE, ONE], Kind.SAME_INPUT, 2),
    "a copy with other line ends": ([BOTH, BOTH.replace("\n", "\r\n")], Kind.SAME_INPUT, 2),
    "one table pasted twice": ([f"before\n{BOTH}after\n{BOTH}"], Kind.SAME_INPUT, 2),
    "a rate behind its unit": ([TABLE + "\nprose  n=100 tok/s=40.0\n"], Kind.NOT_READ, 1),
    "a row that lost its header": ([TABLE + "\ntg8    10.0   5.0   -50%\n"], Kind.NOT_READ, 1),
    "rates between pipes": (["b1 | 31.7 t/s | 36.1 t/s | x\n\n" + TABLE], Kind.NOT_READ, 1),
    "a rate behind a sign": ([TABLE + "\nwith a draft model, its speed = 40.0 t/s\n"], Kind.NOT_READ, 1),
    "a test that only the change fails": (
        [BOTH, ONE + "| qwen2 1.5B Q8_0 | tg8 | OOM |\n"],
        Kind.NOT_MEASURED,
        1,
    ),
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
        ([f"# A\nmaster\n{ONE}PR\n{ONE}# B\nmaster\n{BOTH}PR\n{AGAIN}PR v2\n{AGAIN}"], {}),
        ([TABLE + "| tg8 | OOM | 10.0 |\n"], {}),
        ([TABLE + "| tg8 | OOM | OOM |\n"], {}),
        ([TABLE + "| tg8 | n/a | n/a |\n"], {}),
        ([f"{text}| qwen2 1.5B Q8_0 | tg9 | OOM |\n" for text in (BOTH, AGAIN)], {}),
        (
            [
                f"{side}\n{text}| qwen2 1.5B Q8_0 | tg9 | - |\n"
                for side, text in [("old", BOTH), ("new", AGAIN)]
            ],
            {},
        ),
        ([TABLE + "| tg8 | 10.0 | OOM |\n"], {"where": "test=pp8"}),
        ([TABLE + "| tg8 | 10.0 | slow |\n"], {"where": "phase=prompt"}),
        ([BOTH, AGAIN], {"where": "test=tg8"}),
        ([bench({"pp8": 100}, backend="Metal"), bench({"pp8": 100}, backend="MTL,BLAS")], {}),
        ([jsonl([9], [1], cpu_info="X"), jsonl([9], [2], cpu_info="OpenBLAS, X")], {}),
        ([TABLE + "| cache hits | 91% | 93% |\n"], {}),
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
        (88, 2, "Not settled", "cannot tell"),
        (88, 15, "Inconclusive", "cannot tell"),
        (95, 2, "Not settled", "cannot tell"),
        (99, 2, "Inconclusive", "cannot tell"),
        (150, 2, "Passed", "holds"),
    ],
)
def test_a_noisy_row(after, threshold, word, claim):
    comparison = compared(*(bench({"tg8": rate}, deviation=9) for rate in (100, after)), threshold=threshold)
    passes, why = comparison.gate()
    assert (passes, why.partition(":")[0], no_loss(comparison)) == (
        word in ("Passed", "Inconclusive"),
        word,
        {claim},
    )


OTHER_MEASURES = {
    "a column of memory": "| | VRAM (MiB) |\n|-|-|\n| before | 5120.5 |\n| after | 9124.0 |\n",
    "a column of perplexity": "| model | PPL |\n|-|-|\n| Q4 | 7.31 ± 0.05 |\n",
    "a row of perplexity": "| Measure | master | PR |\n|-|-|-|\n| Perplexity | 7.31 ± 0.05 | 7.32 ± 0.05 |\n",
    "a row without a title": "| | master | PR |\n|-|-|-|\n| Peak RSS | 512 | 640 |\n",
    "memory by test": "| test | master MiB | PR MiB |\n|-|-|-|\n| pp8 | 512 | 640 |\n",
    "memory in the cells": "| test | master | PR |\n|-|-|-|\n| pp8 | 512 MiB | 1.2 GiB |\n",
    "memory in the caption": "Buffers (MiB)\n\n| test | master | PR |\n|-|-|-|\n| pp8 | 512 | 640 |\n",
    "perplexity in the caption": "### Perplexity\n\n| model | master | PR |\n|-|-|-|\n| 8B | 7.31 | 7.32 |\n",
}


@pytest.mark.parametrize("unit", [None, "t/s"])
@pytest.mark.parametrize("table", OTHER_MEASURES.values(), ids=OTHER_MEASURES)
def test_a_table_of_another_measure_is_a_note(table, unit):
    for text in (f"{TABLE}\n{table}", f"{table}\nSpeed:\n{TABLE}"):
        comparison = labbook.compare(parse(text, "a", unit=unit))
        assert (len(comparison.rows), kinds(comparison), comparison.gate().passes) == (1, [Kind.NOTE], True)


def test_under_a_caption_with_a_unit_only_a_row_that_can_be_no_speed_is_another_measure():
    rows = parse("In GB/s:\n| from | old | new |\n| memory | 1 | 2 |\n| PPL | 7 | 8 |\n", "a")
    assert list(rows["value"]) == [1, 2]


def test_a_perplexity_in_a_sentence_is_no_result():
    assert compared(TABLE + "\nPPL: 7.31 -> 7.32\nMean KLD: 0.0010 ± 0.0001\n").problems == []


@pytest.mark.parametrize("form", ["{ppl}\n{speed}", "{speed}\n{ppl}"])
def test_the_perplexity_of_each_side_is_shown(form):
    sides = [
        form.format(ppl=f"Final estimate: PPL = {ppl} +/- 0.20000\n", speed=timings(rate, 9))
        for ppl, rate in [("8.1000", 90), ("410.5000", 99)]
    ]
    for comparison in (compared(*sides), compared("before\n{}\nafter\n{}".format(*sides))):
        assert comparison.warnings == [
            "The perplexity is 8.1 in 'before', and 410.5 in 'after'. Less is better."
        ]


@pytest.mark.parametrize(
    "text",
    [
        "| build | p50 (ms) | p99 (ms) |\n| master | 10 | 20 |\n| PR | 10 | 40 |\n",
        "| build | latency (ms) | max latency (ms) |\n| master | 10 | 20 |\n| PR | 10 | 40 |\n",
        "In ms:\n| test | master | master p99 | PR | PR p99 |\n| tg8 | 10 | 20 | 10 | 40 |\n",
        "| build | tg8 t/s | total t/s |\n| master | 10 | 40 |\n| PR | 10 | 20 |\n",
    ],
)
def test_a_loss_in_a_further_column_fails(text):
    comparison = compared(text)
    assert (sorted(comparison.rows["speedup"]), comparison.gate().passes) == ([0.5, 1], False)


def test_a_column_of_peaks_is_named():
    [warning] = compared("| build | t/s | peak t/s |\n| master | 10 | 20 |\n| PR | 10 | 15 |\n").warnings
    assert "'peak t/s' is not compared" in warning


@pytest.mark.parametrize(
    ("file", "text", "passes"),
    [("gpu/r.md", ONE, False), ("x/y/r.md", ONE, False), ("plots/a.svg", "<svg/>", True)],
)
def test_results_in_a_subfolder_are_reported(write, tmp_path, file, text, passes):
    for side, own in [("before", BOTH), ("after", AGAIN)]:
        write(f"{side}/cpu.md", own)
    write(f"after/{file}", text)
    for paths in ([tmp_path], [tmp_path / "before", tmp_path / "after"]):
        comparison = labbook.compare(paths)
        assert (comparison.gate().passes, Kind.UNREAD_FOLDER in kinds(comparison)) == (passes, not passes)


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
    assert compared(BOTH, AGAIN, where="verdict=slower").gate().passes


def test_an_unread_row_fails_it_even_behind_many_other_warnings(write, labbook_command):
    for n in range(25):
        write(f"r/note{n}.txt", "nothing")
    path = write("r/z.md", "| test | old t/s | new t/s |\n| tg8 | 10 | 10 |\n| tg9 | 10 | slow |\n")
    done = labbook_command("compare", path.parent, "--fail-on-regression")
    assert done.status == 1
    assert "z.md:3: not read" in done.err


@pytest.mark.parametrize(
    ("after", "deviation", "status"),
    [(99, 5, 1), (100.1, 0, 1), (100.1, 0.1, 0), (103, 1.5, 0)],
    ids=["noisy", "no spread", "same", "unclear, but no loss"],
)
def test_fail_on_unclear(write, labbook_command, after, deviation, status):
    paths = [write(str(n), bench({"tg8": rate}, deviation=deviation)) for n, rate in enumerate([100, after])]
    assert labbook_command("compare", *paths, "--fail-on-regression").status == 0
    assert labbook_command("compare", *paths, "--fail-on-unclear").status == status


@pytest.mark.parametrize(
    "text",
    [
        "| test | old t/s | new t/s |\n| pp8 | 90 | 91 |\n| Delays (ms) | | |\n| tg8 | 2 | 3 |\n",
        "| branch | prompt t/s | writing |\n| master | 90 | 9 |\n| PR | 91 | 7 |\n",
        "| branch | A t/s | B t/s |\n| master | 9 | 19 |\n| PR | 9.1 | 15 |\n",
        "| op | old (us) | new (us) |\n| ADD | 4 | 4 |\n| MEAN | 7 | 9 |\n",
        "| pooling | old t/s | new t/s |\n| last | 4 | 4 |\n| mean | 9 | 7 |\n",
        "| test | old | new |\n| tg8 | 4 t/s | 4 t/s |\n| total | 7 s | 9 s |\n",
        "| test | old t/s | new t/s |\n| pp8 | 90 | 91 |\n| tg8 | 9 | 9 (now 7) |\n",
    ],
    ids=["section", "bare column", "sides in rows", "operation", "setting", "total time", "second result"],
)
def test_a_loss_in_an_odd_place_of_a_table_fails(write, text):
    assert labbook.compare(write("t.md", text)).gate().why.startswith("Failed")


def test_an_unknown_column_can_be_the_setting_under_test(write):
    path = write("t.md", "| branch | experts | tg8 t/s |\n| master | 8 | 9 |\n| PR | 4 | 12 |\n")
    assert "name it with --by" in labbook.compare(path).gate().why
    assert labbook.compare(path, by="experts").gate().passes
