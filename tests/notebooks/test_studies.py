"""The history and the sweep, on results whose truth is known."""

import json

import numpy as np
import pytest

from samples import bench, jsonl, ops
from series import rates, real_noise, step_finder

pytestmark = pytest.mark.slow


def saved(page, name):
    return json.loads(page.path.with_suffix(".json").read_text())[name]


@pytest.mark.parametrize(("correlation", "least_placed", "most_false"), [(0, 0.9, 0.05), (0.5, 0.85, 0.1)])
def test_a_step_is_placed_and_a_level_series_has_none(correlation, least_placed, most_false):
    placed, false = rates(real_noise(), series=300, correlation=correlation)
    assert placed >= least_placed
    assert false <= most_false


@pytest.mark.parametrize(
    "ending", [[70, 100, 100, 80, 81, 80], [70, 100, 80, 81], [80, 80, 100, 100, 80], [80, 60, 80, 81, 80]]
)
def test_an_odd_build_does_not_move_the_step_beside_it(ending):
    values = np.array([100, 101, 99, 100, 101, 100, *ending])
    last_good = np.flatnonzero(values > 95)[-1]
    assert step_finder()(values) == [last_good + 1]


def test_a_loss_in_the_last_two_builds_is_a_possible_step_there(run, write):
    for build, rate in enumerate([100, 101, 99, 100, 102, 100, 99, 101, 100, 100, 80, 81]):
        write(f"n/b{7000 + build}.md", bench({"tg8": rate}))
    page = run("history", paths="n")
    [step] = saved(page, "possible_steps")
    assert (saved(page, "steps"), step["before"], step["after"]) == ([], "b7009", "b7010")


def test_history_finds_the_step_among_odd_and_missing_nights(run, write):
    random = np.random.default_rng(0)
    for night in set(range(30)) - {7}:
        noisy = 100 * random.normal(1, 0.01, 3) * [0.8 if night >= 20 else 1, 0.5 if night == 11 else 1, 1]
        rows = [{"cpu_info": "hit"}, {"cpu_info": "odd"}, *[{"n_gen": 9}] * (night > 15)]
        build = {"build_commit": f"abc{night:04}", "build_number": 9990 + night}
        write(
            f"n/{night}.jsonl",
            "".join(jsonl([r], [night], **build | row) for r, row in zip(noisy, rows, strict=False)),
        )
    page = run("history", paths="n")
    [step] = saved(page, "steps")
    assert (step["before"], step["after"]) == ("b10009 (abc0019)", "b10010 (abc0020)")
    assert (step["phase"], step["settings"]["cpu"], round(step["speedup"], 1)) == ("generation", "hit", 0.8)
    assert (
        page.lacks("git bisect start abc0020 abc0019", "'llama-bench -m m.gguf -p 0 -n 8' --bisect 20") == []
    )


def test_in_a_history_of_times_less_is_better(run, write):
    for build in range(8):
        write(f"n/b{7000 + build}.txt", ops({512: 10 if build < 4 else 20}))
    assert [step["speedup"] for step in saved(run("history", paths="n"), "steps")] == [0.5]


def test_a_short_history_says_so(run, write):
    for build in range(4):
        write(f"n/b{7000 + build}.md", bench({"tg8": 10 if build < 2 else 5}))
    page = run("history", paths="n")
    assert (saved(page, "steps"), len(saved(page, "too_short")), len(page.figures)) == ([], 1, 1)
    assert page.lacks("could not look", "no loss") == ["no loss"]


def test_sweep_names_the_best_of_each_model_and_test(run, write):
    speeds = {(1, 0): (50, 10), (1, 1): (60, 10), (2, 0): (90, 20), (2, 1): (100, 19.9)}
    text = "".join(
        bench({"pp8": scale * pp, "tg8": scale * tg}, model, threads=threads, fa=fa)
        for model, scale in [("small", 2), ("a < b & large", 1)]
        for (threads, fa), (pp, tg) in speeds.items()
    )
    page = run("sweep", paths=str(write("a.md", text)))
    best = [
        (b["test"], b["settings"]["threads"], b["settings"]["fa"], b["value"]) for b in saved(page, "best")
    ]
    assert sorted(best) == [("pp8", 2, 1, 100), ("pp8", 2, 1, 200), ("tg8", 2, 0, 20), ("tg8", 2, 0, 40)]
    assert (
        page.lacks("a < b & large", "llama-server -m MODEL.gguf -t 2 -fa on", "--request pp8 --request tg8")
        == []
    )


def test_a_batch_size_cannot_win_generation_and_a_tie_goes_to_the_default(run, write):
    speeds = {(256, 50): (85, 12), (256, 0): (85, 12), (512, 50): (100, 10), (512, 0): (100.5, 10)}
    text = "".join(
        bench({"pp512": pp, "tg8": tg}, deviation=0.01, n_ubatch=n_ubatch, poll=poll, fa=1)
        for (n_ubatch, poll), (pp, tg) in speeds.items()
    )
    page = run("sweep", paths=str(write("a.md", text)))
    assert "labbook run --before 'llama-server -m MODEL.gguf -fa on' " in page.text


def test_a_sweep_says_what_its_winner_gives_up(run, write):
    text = bench({"pp8": 200, "tg8": 8}, threads=4) + bench({"pp8": 100, "tg8": 10}, threads=2)
    page = run("sweep", paths=str(write("a.md", text)))
    assert "# In tg8 it is 20 % slower than threads=2. llama-server -m MODEL.gguf -t 4" in page.text
    assert "In pp8" not in page.text


def test_a_sweep_of_one_phase_without_a_spread(run, write):
    text = "".join(bench({"tg8": 10 * threads}, deviation=0, threads=threads) for threads in (1, 2))
    assert [best["value"] for best in saved(run("sweep", paths=str(write("a", text))), "best")] == [20]
