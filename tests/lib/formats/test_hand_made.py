"""What no tool printed has a tool's name of its own, and pairs with a tool's rows of the same test."""

import json

import pytest

import labbook
from benchdata.reading import parse
from labbook import exports
from samples import batched, bench, jsonl, ops

OP = "FLASH_ATTN_EXT(hsk=80,hsv=80,nh=4,nr23=[2,1],kv=512,nb=1,type_KV=f16)"
TWINS = {
    "llama-bench": ("| test | tok/s |\n| tg8 | 20 |\n", bench({"tg8": 10})),
    "llama-bench's JSON": ("tg8: 20 t/s\n", jsonl([10], [1])),
    "batched-bench": ("| PP | TG | B | S_TG t/s |\n| 256 | 16 | 2 | 20 |\n", batched({2: 10})),
    "test-backend-ops": (f"| case | us/run |\n| {OP} | 5 |\n", ops({512: 10})),
}


@pytest.mark.parametrize(("made", "printed"), TWINS.values(), ids=TWINS)
def test_it_pairs_with_a_tools_row_also_once_saved(made, printed):
    rows = parse(made, "a")
    assert set(rows["tool"]) == {"hand-made"}
    for ours in (rows, parse(exports.csv(rows) + "\n", "saved")):
        assert list(labbook.compare(parse(printed, "b"), ours).rows["speedup"]) == [2]
        assert list(labbook.compare(ours, parse(printed, "b")).rows["speedup"]) == [0.5]


def test_it_pairs_with_no_other_tools_row():
    with pytest.raises(labbook.InputError, match="No row"):
        labbook.compare(parse(batched({2: 10}), "b"), parse("| test | t/s |\n| tg16 | 20 |\n", "a"))


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        (bench({"tg8": 5}, fa=1), "llama-bench"),
        (bench({"tg8": 5}, size="1 GiB", params="1 B", backend="CPU", a_forks_own=2), "llama-bench"),
        (bench({"tg8": 5}, room="attic"), "hand-made"),
        (bench({"tg8 cold": 5}), "hand-made"),
        ("| Test | t/s master | t/s mine | Speedup |\n| tg8 | 10.00 | 20.00 | 2.00 |\n", "llama-bench"),
        ("| Test | t/s mine | t/s master | Speedup |\n| tg8 | 20.00 | 10.00 | 2.00 |\n", "hand-made"),
    ],
)
def test_a_table_is_a_tools_only_with_its_signature(text, tool):
    assert set(parse(text, "a")["tool"]) == {tool}


@pytest.mark.parametrize("word", ["None", "n/a", "TBD"])
def test_a_first_row_without_figures_is_no_part_of_the_header(word):
    text = f"| model | master t/s | PR t/s |\n|-|-|-|\n| big | {word} | {word} |\n| small | 80.0 | 96.0 |\n"
    assert parse(text, "a")[["model", "side"]].to_numpy().tolist() == [["small", "master"], ["small", "PR"]]


@pytest.mark.parametrize("remark", ["(mean of 5 samples)", "(avg over 3 runs)", "(mean ± sd)"])
def test_a_title_may_say_what_its_figures_rest_on(remark):
    text = f"| build | tg8 t/s {remark} |\n| master | 10.0 |\n| PR | 20.0 |\n"
    assert list(labbook.compare(parse(text, "a")).rows["speedup"]) == [2]


def tagged(rate, second, **tags):
    return json.dumps(tags | {"result": json.loads(jsonl([rate], [second]))}) + "\n"


def test_what_a_script_wrote_beside_a_result_can_pick_the_sides():
    old, new = tagged(10, 1, patch="before"), tagged(20, 2, patch="after")
    for sides in ([parse(new + old, "a")], [parse(old, "a"), parse(new, "b")]):
        assert list(labbook.compare(sides, by="patch").rows["speedup"]) == [2]


def test_a_counter_or_a_time_beside_a_result_keeps_no_launches_apart():
    text = "".join(
        tagged(rate + n, 2 * n + (rate > 10), patch=side, run=n, started=f"10:0{n}:00", waited=0.1 + n)
        for n in range(3)
        for side, rate in [("before", 10), ("after", 200)]
    )
    assert list(labbook.compare(parse(text, "a"), by="patch").rows["info_launches"]) == [3]


def test_the_text_of_a_servers_reply_is_not_kept():
    replies = [{"content": text, "timings": {"predicted_n": 8, "predicted_per_second": 5}} for text in "xy"]
    assert not parse(json.dumps(replies), "a").filter(like="content").columns.any()
