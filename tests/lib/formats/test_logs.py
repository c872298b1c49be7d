"""A tool's output is known by its signature. Its other lines, and the prose around it, change nothing."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labbook
from benchdata.formats.launches import scan_launch
from benchdata.formats.scanner import scan_text
from benchdata.reading import parse
from benchdata.table import HAND_MADE
from benchdata.text.captions import Given
from samples import INPUTS, batched, bench, ops, server_log, timings

PREFIXES = [
    "",
    "[39625] ",
    "main-1   | ",
    "Mar 03 12:00:00 box llama-server[812]: ",
    "2026-03-03 12:00:00,123 | ",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("clock", ["0.11.107.311 I ", ""])
def test_a_whole_server_log_is_gated(prefix, clock):
    def gate(factor):
        logs = [
            server_log([(300, rate), (640, rate), (300, rate + 0.1)], clock) for rate in (40, 40 * factor)
        ]
        sides = [parse("".join(prefix + line for line in log.splitlines(keepends=True)), "a") for log in logs]
        comparison = labbook.compare(sides)
        assert (len(comparison.rows), comparison.problems) == (4, [])
        return comparison.gate().passes

    assert (gate(1.01), gate(0.8)) == (True, False)


@pytest.mark.parametrize(("name", "requests"), [("f5e6915", 1), ("repeated-f5e6915", 3), ("b9222", 1)])
def test_real_server_logs_give_their_timing_blocks_and_nothing_else(name, requests):
    rows = labbook.read(INPUTS / f"llama-server-{name}.txt")
    assert (list(rows["phase"]), labbook.problems_in(rows)) == (["prompt", "generation"] * requests, [])


def test_a_chat_template_in_the_log_is_no_heading():
    text = f"### Before\n{server_log([(300, 40)])}### After\n{server_log([(300, 80)])}"
    assert list(labbook.compare(parse(text, "a")).rows["speedup"]) == [1, 2]


def test_what_is_left_of_a_chat_template_is_no_label():
    log = server_log([(300, 40)], clock="").replace("srv          init: chat", "main: chat")
    assert parse(log, "a")["side"].isna().all()


def test_requests_with_a_sentence_between_them_are_not_averaged():
    remark = "\nAnd this is what my old laptop does with the very same request.\n\n"
    text = (
        f"before\n{server_log([(300, 40)])}after\n{server_log([(300, 44)])}{remark}{server_log([(300, 9)])}"
    )
    with pytest.raises(labbook.InputError, match="several times"):
        labbook.compare(parse(text, "a"))


def test_a_short_reply_hides_no_loss_in_a_long_one():
    short = server_log([(300, 400)]).replace("/   100 tokens", "/     2 tokens")
    logs = [server_log([(300, 40)]), server_log([(300, 30)]) + short]
    assert labbook.compare([parse(log, "a") for log in logs]).rows["speedup"].min() < 0.8


@pytest.mark.parametrize(
    ("ending", "passes"),
    [
        (server_log([(640, 20)]), True),
        ("src/ggml.c:9: GGML_ASSERT(n > 0) failed\n", False),
        ("terminate called after throwing an instance of 'std::bad_alloc'\n", False),
        ("srv  update_slots: Compute error.\n", False),
    ],
    ids=["a new request", "assertion", "exception", "back end"],
)
def test_what_only_the_changes_log_ends_with(ending, passes):
    logs = [server_log([(300, 40), (300, 40.1)]), server_log([(300, 40.2)]) + ending]
    assert labbook.compare([parse(log, "a") for log in logs]).gate().passes == passes


def test_a_reply_that_the_server_logs_is_no_second_result():
    reply = json.dumps({"content": "hi", "timings": {"predicted_n": 8, "predicted_per_second": 40.0}})
    assert len(parse(f"{server_log([(300, 40)])}srv  log_server_r: response: {reply}\n", "a")) == 2


@pytest.mark.parametrize("suffix", ["md", "csv", "jsonl", "sql"])
def test_a_log_line_that_runs_into_a_row_loses_nothing_in_silence(suffix):
    lines = (INPUTS / f"llama-bench-b9222.{suffix}").read_text(encoding="utf-8").splitlines(keepends=True)
    last_row = max(n for n, line in enumerate(lines) if len(line) > 60)
    lines[last_row] = "load_tensors: done" + lines[last_row]
    rows = parse("".join(lines), "a")
    assert len(rows) + len(labbook.problems_in(rows)) == 8


OUTPUTS = [
    bench({"pp8": 1402.1, "tg4": 9.5}),
    batched({1: 50.25, 2: 1080.5}),
    ops({512: 10.25, 1024: 20.5}),
    timings(1200.5, 45.25),
    server_log([(300, 40), (300, 41)]),
    "| Test | t/s master | t/s mine | Speedup |\n|-|-|-|-|\n| tg8 | 10.00 | 20.00 | 2.00 |\n",
    *(path.read_text(encoding="utf-8") for path in sorted(INPUTS.glob("llama-*b9222.*"))),
]
PHRASES = [
    *(
        "Latency (ms)",
        "lower is better",
        "all in seconds",
        "Perplexity",
        "VRAM in MiB",
        "tg128",
        "pp512 @ d4096",
    ),
    *("before", "this PR", "master", "## ", "- ", "```", "<details>", "1,402", "3.5", "12 ms", "50 t/s", "±"),
    *(" ", " ", ", ", ": ", " | ", "\t", ";", " = ", "{", '"', "test", "model", "t/s", "\n", "\n", "\n\n"),
    "\n| test | master ms | PR ms |\n|-|-|-|\n| tg8 | 1,5 | 2,5 |\n",
    "\nmodel,test,seconds\nm,tg8,4.0\n",
]
prose = st.lists(st.sampled_from(PHRASES), max_size=12).map("".join)


def tools_values(text, given):
    records, _ = scan_text(text, "a", given)
    names = ["tool", "phase", "value", "stddev", "unit", "pp", "tg", "depth", "B"]
    return [[record.get(name) for name in names] for record in records if record["tool"] != HAND_MADE]


@settings(max_examples=500)
@given(st.sampled_from(OUTPUTS), prose, prose, st.sampled_from([Given(), Given("ms", "pp64")]))
def test_prose_around_a_tools_output_never_changes_its_values(output, above, below, options):
    expected = tools_values(output, Given())
    assert expected
    assert tools_values(f"{above}\n{output}\n{below}\n", options) == expected


REPLIES = ["- Latency: 200 ms\n", "| test | t/s |\n| tg8 | 99.0 |\n", "It ran at: 99.0 t/s\n"]
QUOTES = [bench({"tg8": 99}), timings(99, 99), "[ Prompt: 99.0 t/s | Generation: 99.0 t/s ]\n"]
RATES = "[ Prompt: 50.0 t/s | Generation: 5.0 t/s ]\n"


def launch(command, output, log=""):
    records, problems = scan_launch(command, ("out", output.encode()), ("log", log.encode()), Given())
    return [record["value"] for record in records], problems


@pytest.mark.parametrize("reply", REPLIES + QUOTES)
def test_a_models_reply_is_never_a_result(reply):
    assert launch("bin/llama-completion -m m.gguf", reply, timings(50, 5)) == ([50, 5], [])
    assert launch("A=1 'my build/llama-cli' -m m.gguf", reply + RATES) == ([50, 5], [])
    assert launch("sh ask.sh", reply, "sampler seed: 1\n" + timings(50, 5)) == ([50, 5], [])
    assert launch("sh ask.sh", reply, "sampler seed: 1\n") == ([], [])  # the last lines were lost


@pytest.mark.parametrize("reply", REPLIES)
def test_beside_timings_a_scripts_text_is_taken_for_a_reply(reply):
    assert launch("sh ask.sh", reply, timings(50, 5)) == ([50, 5], [])
    assert launch("sh ask.sh", reply + timings(50, 5)) == ([50, 5], [])
    assert launch("llama-completion --log-disable", reply) == ([], [])


def test_a_benchmarks_table_outweighs_the_timings_in_its_log():
    assert launch("llama-batched-bench", batched({1: 50}), timings(7, 7))[0] == [1000, 50]
    assert launch("sh bench.sh bin/llama-cli", REPLIES[1], "loading\n")[0] == [99]
