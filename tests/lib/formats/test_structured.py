"""JSON, SQL and SQLite; and input past the limits."""

import json
import sqlite3
from contextlib import closing

import pytest

import labbook
from benchdata import reading
from benchdata.problems import Kind
from benchdata.reading import parse
from benchdata.table import to_records
from samples import INPUTS, bench, kinds

SQL = (INPUTS / "llama-bench-b9222.sql").read_text()


def database(path, script):
    with closing(sqlite3.connect(path)) as opened:
        opened.executescript(script)
    return path


def test_an_old_build_pairs_with_a_new_one():
    comparison = labbook.compare(INPUTS / "llama-bench-b5649.jsonl", INPUTS / "llama-bench-b9222.sql")
    assert (len(comparison.rows), len(comparison.unpaired)) == (8, 0)


def test_the_oldest_fields_and_a_forks_own():
    fields = {"cuda": True, "metal": False, "model_type": "llama 7B mostly Q4_0", "n_prompt": 8, "n_gen": 0}
    [row] = to_records(parse(json.dumps(fields | {"mla": 2, "avg_ts": 5, "avg_ttft_ms": 3}), "a"))
    assert (row["backend"], row["model"], row["mla"], row["info_avg_ttft_ms"]) == (
        "CUDA",
        "llama 7B Q4_0",
        2,
        3,
    )


@pytest.mark.parametrize(
    ("name", "cut", "kept"), [("json", 30, 7), ("jsonl", 30, 7), ("csv", 8, 7), ("sql", 30, 7)]
)
def test_a_run_cut_short_keeps_its_rows_and_reports_the_last(name, cut, kept):
    rows = parse((INPUTS / f"llama-bench-b9222.{name}").read_text()[:-cut], "a")
    assert len(rows) == kept
    assert kinds(rows) == [Kind.NOT_READ]


def test_objects_among_log_lines_in_an_array_that_was_never_closed():
    first, second = ({"n_gen": tokens, "avg_ts": 5.5, "samples_ts": [5, 6]} for tokens in (8, 16))
    text = f"[\nload: done\n{json.dumps(first, indent=2)},warming up\nlog {json.dumps(second)}, {{\n"
    rows = parse(text, "a")
    assert rows[["line", "tg"]].to_numpy().tolist() == [[3, 8], [11, 16]]
    assert kinds(rows) == []


@pytest.mark.parametrize(
    "fields",
    [
        {"n_gen": 8, "avg_ts": 5.5},
        {"predicted_n": 8, "predicted_per_second": 5.5},
        {"pl": 1, "speed_pp": 5.5, "speed_tg": 6.5},
        {"Test": "tg8", "t/s": 5.5},
        {"op_name": "ADD", "time_us": 5.5},
        {"tool": "mine", "phase": "prompt", "value": 5.5, "unit": "t/s"},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_log_line_inside_an_object_is_no_silent_loss(fields):
    lines = json.dumps(fields, indent=2).splitlines()
    whole = parse("\n".join(lines), "a")
    for place in range(1, len(lines)):
        rows = parse("\n".join([*lines[:place], "load: done", *lines[place:], *lines]), "a")
        assert list(rows["value"]) == list(whole["value"])
        assert Kind.NOT_READ in kinds(rows)


def test_rows_that_are_cut_off_inside_a_list_do_not_swallow_the_next():
    rows = parse('{"n_gen": 8, "avg_ts": 1, "samples_ts": [\n' * 5000 + '{"n_gen": 8, "avg_ts": 2}\n', "a")
    assert list(rows["value"]) == [2]
    assert set(kinds(rows)) == {Kind.NOT_READ}


def test_batched_jsonl_with_a_bare_nan():
    first = (INPUTS / "llama-batched-bench-b9222.jsonl").read_text().splitlines()[0]
    rows = parse(first.replace("4674.604004", "-nan"), "a")
    assert list(rows[["tool", "B", "value"]].itertuples(index=False)) == [("batched-bench", 1, 387.212341)]


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("server-b9222.json", [60.50, 49.72]),
        ("server-b9222.txt", [60.50, 49.72]),
        ("cli-b9222.txt", [61.8, 50]),
    ],
)
def test_server_and_cli(name, rates):
    assert list(labbook.read(INPUTS / f"llama-{name}")["value"].round(2)) == rates


def test_sql_of_test_backend_ops_pairs_with_its_lines():
    insert = (
        "INSERT INTO test_backend_ops (backend_name, op_name, op_params, supported, passed, time_us) VALUES"
    )
    cases = ["'CPU', 'ADD', 'n=[1,2],t=f32', '1', '1', '4.0'", "'CPU', 'MUL', 'n=1', '0', '0', '0'"]
    rows = "".join(f"{insert} ({case});\n" for case in cases)
    lines = "Backend 1/1: CPU\n  ADD(n=[1,2],t=f32): 9 runs - 2.00 us/run - 1 kB/run - 1.00 GB/s\n"
    comparison = labbook.compare(parse(rows, "a"), parse(lines, "b"))
    assert list(comparison.rows["speedup"]) == [2]
    assert comparison.problems == []


def test_an_unescaped_quote_in_sql():
    assert set(parse(SQL.replace("tiny.gguf", "bob's, tiny.gguf"), "a")["file"]) == {
        "models/bob's, tiny.gguf"
    }


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_database_reads_like_its_sql_and_is_left_alone(tmp_path, mode):
    path = database(tmp_path / "a.sqlite", f"PRAGMA journal_mode = {mode};{SQL}")
    saved = path.read_bytes()
    assert to_records(labbook.read(path).drop(columns=["source", "line"])) == to_records(
        parse(SQL, "a").drop(columns=["source", "line"])
    )
    assert ([file.name for file in tmp_path.iterdir()], path.read_bytes()) == (["a.sqlite"], saved)


def test_no_sql_of_a_file_is_run(tmp_path, write):
    view = database(tmp_path / "view", "CREATE VIEW llama_bench AS SELECT 8 AS n_gen, 5 AS avg_ts")
    with pytest.raises(labbook.InputError, match="No measurement"):
        labbook.read(view)
    assert (
        len(labbook.read(write("a.sql", f"ATTACH '{tmp_path}/made' AS m; CREATE TABLE m.t (x);\n{SQL}"))) == 8
    )
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[" * 100_000, "nested more than 100"),
        ('{"a":' * 101 + "1" + "}" * 101, "nested more than 100"),
        (' {"a":\n' * 20_000, "nested more than 100"),
        (b"SQLite format 3\0" + b"x" * 200, "Cannot read the database"),
        ("x" * 2**20, "larger than"),
    ],
    ids=["lists", "objects", "unclosed objects", "database", "size"],
)
def test_past_the_limits(write, monkeypatch, content, cause):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 10**6)
    with pytest.raises(labbook.InputError, match=cause):
        labbook.read(write("a", content))


@pytest.mark.parametrize("piece", ["1", " ", "|", "A(", '"', "1,", "> ", "{", "\\", "(", "<summary>"])
def test_a_very_long_line_is_passed_over(piece):
    assert len(parse(f"{piece * 200_000}\n{bench({'tg8': 5})}", "a")) == 1


def test_the_csv_of_test_backend_ops_names_the_form_that_has_times():
    text = '"op_name","op_params","test_mode","supported"\n"ADD","type=f32","perf","1"\n'
    with pytest.raises(labbook.InputError, match="holds no times; run it with --output console or sql"):
        parse(text, "a.csv")


def test_jsonl_gives_the_values_that_its_lines_hold():
    text = (INPUTS / "llama-bench-b9222.jsonl").read_text()
    expected = [[row["n_prompt"], row["n_gen"], row["avg_ts"]] for row in map(json.loads, text.splitlines())]
    assert parse(text, "a")[["pp", "tg", "value"]].to_numpy().tolist() == expected
