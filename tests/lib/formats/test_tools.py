"""Each tool's output, from real runs and from small made-up samples."""

import re
from types import SimpleNamespace

import pytest

import labbook
from benchdata.formats import objects, tables, tool_lines
from benchdata.formats.figures import TableReader
from benchdata.table import to_records
from samples import INPUTS, batched, bench, ops, settings_of, timings


def test_batched_bench_skips_logs_and_the_timing_block_that_sums_it_up():
    rows = labbook.read(INPUTS / "llama-batched-bench-b7423.txt")
    assert list(rows["value"]) == [2019.69, 424.84, 2359.34, 368.15, 2869.34, 462.01, 3130.24, 476.77]
    assert set(rows["fa"]) == {1}


def test_rows_before_a_crash_are_kept():
    assert list(labbook.read(INPUTS / "llama-batched-bench-crash-b9222.txt")["B"]) == [1, 1, 2, 2, 4, 4]


def test_a_settings_line_holds_for_one_table(write):
    rows = to_records(labbook.read(write("a", batched({1: 50}) + batched({2: 60}, header=False))))
    assert [row["threads"] for row in rows] == [4, 4, None, None]


@pytest.mark.parametrize(("name", "shared"), [("pps-b9222", 1), ("crash-b9222", 0)])
def test_a_shared_prompt_is_recognised_without_the_settings_line(write, name, shared):
    lines = (INPUTS / f"llama-batched-bench-{name}.txt").read_text().splitlines(keepends=True)
    table = "".join(line for line in lines if line.startswith("|"))
    assert set(labbook.read(write("a", table))["pp_shared"]) == {shared}


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("pp 512", ("prompt", 512, 0, 0)),
        ("tg128", ("generation", 0, 128, 0)),
        ("pp64+tg16", ("both", 64, 16, 0)),
        ("tg128 @ d4096", ("generation", 0, 128, 4096)),
        ("TG128@D4096", ("generation", 0, 128, 4096)),
    ],
)
def test_llama_bench_test_names(write, test, expected):
    row = labbook.read(write("a", bench({test: 9.5}))).iloc[0]
    assert (row.phase, row.pp, row.tg, row.depth) == expected


def test_zero_deviation_is_unknown_spread():
    rows = labbook.read(INPUTS / "llama-bench-columns-b9222.md")
    assert len(rows) == 24
    assert rows["stddev"].isna().all()


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_llama_bench_formats_pair_with_its_markdown(suffix):
    comparison = labbook.compare(INPUTS / "llama-bench-b9222.md", INPUTS / f"llama-bench-b9222.{suffix}")
    assert len(comparison.rows) == 8
    assert comparison.unpaired.empty


def test_each_op_line_has_its_own_units(write):
    text = (
        "  A_B(n=[1,2],f=0.500000): 1 runs - 2.50 us/run - 640.00 kFLOP/run - \x1b[1m256 GFLOPS\x1b[0m\n"
        "  A_B(n=[3,4],f=0.500000): 10 runs - 500.00 us/run - 2.00 GFLOP/run - 4.00 TFLOPS\n"
        "  ADD(value=3): 10 runs - 2.00 us/run - 48 kB/run - 22.89 GB/s\n"
        "  ADD(value=4): not supported\n"
    )
    small, large, add = to_records(labbook.read(write("a", text)))
    assert (small["info_flop"], small["info_flops"], large["info_flops"]) == (640e3, 256e9, 4e12)
    assert settings_of(small) == {"op": "A_B", "n": "[1,2]", "f": 0.5}
    assert (add["value"], add["its_value"], add["info_kib"]) == (2, 3, 48)


def test_attention_cases_pair_across_renamed_parameters(write):
    old = ops({512: 10}).replace("hsk=80,hsv=80", "hs=80").replace("nr23=[2,1]", "nr=2")
    comparison = labbook.compare(write("a", old), write("b", ops({512: 5})))
    assert list(comparison.rows["speedup"]) == [2]
    assert comparison.problems == []


def test_timing_block_among_other_lines():
    assert list(labbook.read(INPUTS / "llama-completion-b9222.txt")["phase"]) == ["prompt", "generation"]


@pytest.mark.parametrize("rate", ["inf", "-nan", "-nan(ind)", "0.00"])
def test_a_rate_that_is_no_measurement_yields_no_row(write, rate):
    text = timings(123.0, 45.0).replace("123.00 tokens per", f"{rate} tokens per")
    assert list(labbook.read(write("a", text))["value"]) == [45]


def my_record(rate):
    return {"tool": "my-bench", "phase": "generation", "value": float(rate), "unit": "t/s"}


LINE_READER = SimpleNamespace(
    SIGNATURE=re.compile("^my-bench "),
    measure_line=lambda line: [my_record(line.split()[1])] if line.startswith("my-bench ") else [],
)
FIELD_READER = SimpleNamespace(
    knows_fields=lambda titles: "my_rate" in titles,
    measure_fields=lambda row, titles: [my_record(row["my_rate"])],
)
TABLE_READER = SimpleNamespace(
    reader_for=lambda titles, rows: "mine" in titles and TableReader(lambda row: [my_record(row["mine"])])
)


@pytest.mark.parametrize(
    ("asker", "reader", "output"),
    [
        (tool_lines, LINE_READER, "my-bench RATE"),
        (objects, FIELD_READER, '{"my_rate": RATE}'),
        (objects, FIELD_READER, "id,my_rate\na,RATE"),
        (tables, TABLE_READER, "| id | mine |\n| a | RATE |"),
    ],
    ids=["line", "object", "CSV", "table"],
)
def test_a_new_reader_needs_only_to_be_listed(write, monkeypatch, asker, reader, output):
    monkeypatch.setattr(asker, "TOOLS", [*asker.TOOLS, reader])
    text = f"# Before\n{output.replace('RATE', '10.0')}\n\n# After\n{output.replace('RATE', '20.0')}\n"
    assert list(labbook.compare(write("a", text)).rows["speedup"]) == [2]
