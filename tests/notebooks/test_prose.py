"""Each figure that the prose types out is what the notebook's code makes of the posted or recorded data."""

import re
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

from labbook.locations import ROOT
from labbook.pages.catalogue import choose


def gain(ratio, digits=0):
    return f"{100 * abs(ratio - 1):.{digits}f} %"


def span(ratios, digits=0):
    ordered = sorted(ratios, key=lambda ratio: abs(ratio - 1))
    return f"{gain(ordered[0], digits)} to {gain(ordered[-1], digits)}"


def listed(ratios, digits=0):
    *others, last = (gain(ratio, digits) for ratio in ratios)
    return f"{', '.join(others)} and {last}"


def start(n):
    posted = n.findings.query("run == 'posted'").groupby("change", sort=False).speedup
    softmax, updates, split_op, split_model, *skipping, vector = (speedups for _, speedups in posted)
    yield f"comes out {gain(gmean(softmax), 1)} faster"
    yield f"two chips gain {span(updates, 1)}"
    yield f"runs {gmean(split_op):.1f} times as fast, and whole-model generation gains {span(split_model)}"
    yield f"is worth {span(pd.concat(skipping))}"
    yield f"generation is {gmean(vector):.1f} times as fast"
    gained = n.findings.query("run != 'posted'").eval("confirmed and verdict == 'faster'")
    by_replay = gained.groupby([n.findings.pr, n.findings.run]).any()
    assert list(by_replay.index[~by_replay]) == [(12627, "our CPU")]
    yield "Every replay gave a confirmed gain but one: split-K on two CPU cores"
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for number, means in n.means.groupby(lambda change: change.split()[0]):
        cells = re.search(rf"(?m)^\| \[{number}\].*", readme)[0].split("|")[3:6]
        typed = [re.findall(r"\d+\.\d\d", cell) for cell in cells]
        assert typed == [[f"{mean:.2f}" for mean in means[run].dropna()] for run in means]


def pr3710(n):
    ours = n.on_vulkan.loc["generation"]
    assert ours.confirmed[1:].all() and list(ours.verdict) == ["unclear", "faster", "faster", "faster"]
    yield f"Generation gains {listed(ours.speedup[1:], 1)} as the rows grow"
    speedups = n.generation.set_index("B").speedup
    yield f"is {gain(gmean(speedups), 1)} faster on average"
    yield f"and {(speedups > 1).sum()} of the {len(speedups)} rows"
    yield f"strays by up to {gain(n.prompt.speedup.min(), 1)}"
    yield f"gains {gain(speedups[1], 1)} at the shortest row and {gain(speedups[9], 1)} at the longest"
    never, most = n.paths.query("new_path == 0"), n.paths.query("new_path == 75")
    assert list(most.B) == [1, 3, 5, 7, 9]
    low, high = (f"{100 * (ratio - 1):+.1f} %" for ratio in sorted(never.speedup))
    yield f"B = {' and '.join(map(str, never.B))} never use the new code, and change by {low} to {high}"
    yield f"of four, and gain {span(most.speedup, 1)}"
    dip = n.generation.iloc[1][["before", "after"]] / n.generation.iloc[0][["before", "after"]]
    yield f"{gain(dip.before)} less before, and {gain(dip.after)} less after"
    assert (n.single.speedup < 1).all()
    largest, same = n.single.loc[n.single.speedup.idxmin()], (n.single.verdict == "same").sum()
    yield f"All {same} posted rows lie wholly inside a threshold of {n.threshold:g} %"
    yield "and all have a ratio below 1."
    yield f"change is -{gain(largest.speedup, 1)}, with t = {largest.t:.1f}"
    gpu = n.few.query("machine == 'GPU' and workers == 32").set_index("length").speedup
    yield f"lose {gain(gpu[64])} at 64 scores, pay from {gpu.index[gpu > 1][0]} on"
    yield f"and are {gpu[65536]:.1f} times"


def pr19025(n):
    short, deep = n.replays.query("run == 'our CPU' and phase == 'prompt'").speedup
    yield f"Prompts are {short:.2f} times as fast, and {deep:.2f} times behind 2048"
    best, others = n.rows.loc[n.rows.speedup.idxmax()], n.rows.speedup.nsmallest(3)
    yield f"All {(n.rows.speedup > 1).sum()} of them rise, by {span(n.rows.speedup, 1)}"
    yield f"{best.setup}'s {best.phase} stands out: it gains {gain(best.speedup, 1)}"
    yield f"or {best.ms_saved:.1f} ms"
    yield f"The other three gain {span(others, 1)}"
    by_chance = n.pairs.groupby("speedup")["% of our pairs"].mean()
    yield f"in {by_chance.iloc[-1]:.0f} % of our pairs"
    yield f"and the other three in at least {by_chance[:-1].min():.0f} %"
    yield f"Both end at {n.exact:.3f}"
    yield f"removes {(n.counts.before - n.counts.after).sum()} operations from each block"
    yield f"and leaves {n.counts.after.sum()}"
    assert n.times.GPU[32] < n.times.GPU[128]
    yield f"loses {gain(n.times.GPU[32] / n.times.GPU[128])}"
    tile = n.tiles.query("machine == 'GPU'").nlargest(1, "speedup").iloc[0]
    yield f"the best tile is {tile.tile:.0f}, which is {tile.speedup:.1f} times"


def pr12627(n):
    ours = n.replays.query("run == 'our Vulkan'")
    assert ours.query("fa != 0").confirmed.all()
    op, flash, control = (ours.query(rows).speedup for rows in ("phase == 'op'", "fa == 1", "fa == 0"))
    yield f"attention is {gmean(op):.1f} times as fast, and the model generates {listed(flash)} faster"
    yield f"moves by at most {100 * (control - 1).abs().max():.1f} %"
    cpu = n.replays.query("run == 'our CPU'")
    assert set(cpu.verdict) == {"unclear"}
    control, short, deep = cpu.speedup
    yield f"are {short:.2f} and {deep:.2f}, and that of its control, the empty cache, is {control:.2f}"
    yield f"becomes {gmean(n.ops.speedup):.1f} times as fast"
    yield f"and a whole model generates {span(n.flash.speedup)} faster"
    ranked = n.ops.sort_values("speedup")
    assert ranked[["hsk", "kv"]].iloc[[-1, 0]].to_numpy().tolist() == [[64, 16384], [128, 16384]]
    yield f"at {ranked.speedup.max():.1f} times"
    yield f"and narrowest for the large heads there, at {ranked.speedup.min():.1f}"
    [[few, pieces]], cores = n.shapes[["workgroups", "pieces"]].drop_duplicates().to_numpy(), n.specs.cores
    yield f"{few:.0f} workgroups become {few * pieces:.0f}"
    yield f"Before, at most {few:.0f} of the {cores:.0f} cores"
    yield f"a factor of about {cores / few:.1f}"
    shares = n.reads[["before", "after"]] / n.specs.memory_gb_s
    yield f"card's {n.specs.memory_gb_s:.0f} GB/s"
    yield f"Before, the cases reach at most {100 * shares.before.max():.0f} %"
    yield f"after, {(shares.after > 1).sum()} of the {len(shares)} exceed it"
    [too_big] = shares.after[n.reads.MiB > n.specs.cache_mb]
    yield f"is read at {100 * too_big:.0f} % of the ceiling"
    yield f"by at most {gain(n.control.speedup.max(), 1)}"
    yield f"generation gains {listed(n.flash.speedup)}"
    before, after = (n.worth.ratio[n.worth.side == side] for side in ("before", "after"))
    assert before.max() < 1 < after.min()
    yield f"a loss of {span(before)}. After, it is a gain of {span(after)}"
    predicted = n.both.query("line == 'predicted'").value
    yield f"We predict {listed(predicted, 1)}, and the post shows {listed(n.flash.speedup, 1)}"
    yield f"auto is {gmean(n.gains.loc['GPU', 'auto']):.1f} times as fast"
    rates = n.fastest.pivot_table("GB/s", "kernel", "machine", aggfunc=gmean)
    peer, limit = (
        rates.loc["ours"] / rates.loc["PyTorch"],
        100 * rates.loc["ours"] / rates.loc["only reading"],
    )
    yield f"is {peer.CPU:.1f} times as fast as PyTorch and reaches {limit.CPU:.0f} %"
    yield f"is {peer.GPU:.2f} times as fast, and reaches {limit.GPU:.0f} %"
    yield f"Ours is {gmean(n.duel.ggml / n.duel.labbook):.1f} times as fast."


def pr17103(n):
    posted, vulkan, cpu = n.replays.query("tg_separate == 1 and phase == 'prompt' and B == 4").speedup
    yield f"gains {gain(vulkan)} on Vulkan and {gain(cpu)} on the CPU, against the posted {gain(posted)}"
    ours = n.on_vulkan.loc["generation"].speedup
    yield f"Generation on Vulkan gains {span(ours['with-tgs'])}"
    control, without_tgs = ours["without-tgs"]
    yield f"moved too, by {gain(control, 1)}, so the {gain(ours.iloc[0])} of a single"
    yield f"without it, generation gains {gain(without_tgs)} as well"
    yield f"worth {span(n.prompt.speedup)} in prompt speed, and {span(n.generation.speedup)} in generation"
    prompt, generation = (
        rows.iloc[-1][["before", "after"]] / rows.iloc[0][["before", "after"]]
        for rows in (n.prompt, n.generation)
    )
    assert prompt.after > 1 > generation.after
    yield f"costs {gain(prompt.before, 1)} of the prompt speed"
    yield f"loses {gain(generation.before, 1)} without skipping, and {gain(generation.after, 1)} with it"
    shares = n.shares.set_index(["B", "phase"])[["time saved (%)", "blocks skipped (%)"]]
    assert {b for b, _ in shares.index[shares.iloc[:, 0] > shares.iloc[:, 1]]} == {1}
    yield "prompt saves {:.0f} % of the time where we count {:.0f} %".format(*shares.loc[1, "prompt"])
    yield "generation saves {:.0f} % where we count none".format(*shares.loc[1, "generation"])


def pr13496(n):
    posted, ours = n.replays.query("B == 4 and phase == 'generation'").speedup
    yield f"{ours:.1f} times at B = 4, where the post has {posted:.1f}"
    assert list(n.replays.query("run == 'our CPU' and (low > 1 or high < 1)").B) == [4, 8]
    rows, switched = n.generation.set_index("B"), n.generation.query("B >= 4")
    yield f"becomes {gmean(switched.speedup):.1f} times as fast where the kernel changes"
    yield f"with 4 to {rows.index.max()}"
    yield f"four users ({rows.before[4]:.0f} t/s) than for one ({rows.before[1]:.0f} t/s)"
    yield f"The new one reaches {rows.after[4]:.0f}"
    yield f"each gets {rows.before[8] / 8:.1f} t/s before and {rows.after[8] / 8:.1f} t/s after"
    yield "At B = 2 and 3 both sides should use the same kernel"
    yield f"yet generation gains {listed(rows.speedup[[2, 3]])}"
    blocks = n.blocks.set_index("B").loc[8]
    yield f"At B = 8, a query passes through {blocks.tiled:.0f} blocks in the tiled kernel"
    yield f"and {blocks.vector:.0f} in the vector kernel"
    yield f"a factor of {blocks.tiled / blocks.vector:.1f}"
    yield f"is {rows.speedup[8]:.1f} times as fast there"
    yield f"At B = 8 the prompt is {gain(n.prompt.speedup.iloc[-1], 1)} slower"
    before, after = n.comparison.measurements.query("B == 8 and phase == 'prompt'").info_s
    yield f"got {gain(after / before, 1)} worse"
    alone, skipping, both = n.earned.loc["GPU", 8]
    assert skipping == pytest.approx(1, abs=0.01)
    yield f"loses {gain(alone)} and skipping alone changes nothing"
    yield f"but both together gain {gain(both)}"
    gpu = n.runs.query("machine == 'GPU' and B >= 6").pivot_table(
        "value", ["pp_shared", "skip_masked", "B"], "kernel"
    )
    assert (gpu.vector < gpu.tiled).groupby(level=[0, 1]).mean().tolist() == [0, 1, 0, 0]
    yield "the prediction holds from 6 sequences on"


def explore(n):
    ratios = n.runs.pivot_table("value", ["phase", "depth", "threads"], "fa").pipe(
        lambda by_fa: by_fa[1] / by_fa[0]
    )
    assert (ratios["prompt"] > 1).all()
    assert np.array_equal(ratios["generation"] > 1, ratios["generation"].index.get_level_values("depth") == 0)
    yield "a test at depth 0 alone"


def history(n):
    [step] = n.steps.itertuples()
    assert (step.phase, set(n.runs.groupby(["series", "build"], observed=True).size())) == ("prompt", {7})
    yield f"{n.runs.build.nunique()} releases as conda-forge packaged them, each launched 7 times"
    yield f"drops by {gain(step.speedup)} between {step.before} and {step.after}"
    generation = n.points.query("phase == 'generation'")
    earlier, later = generation.groupby(generation.build >= step.after).value.median()
    yield f"Generation is {gain(later / earlier)} lower"


def sweep(n):
    shares = n.shares.droplevel("subject")
    costs = (1 - shares).groupby(["knob", "test"]).max()
    yield f"its smallest value costs {gain(shares['n_ubatch', 'pp128', 'n_ubatch = 16'])}"
    yield f"a single one costs {100 * costs['threads', 'tg32']:.0f} %"
    yield f"each cost at most {100 * costs[['fa', 'type_k']].max():.0f} %"


NAMES = r"#\d+|^\d\. |\(\w+\.ipynb\)|TinyLlama 1B|Gemma 3 4B|Qwen 2\.5 Coder 7B"


@pytest.mark.parametrize(
    "phrases", [start, pr3710, pr19025, pr12627, pr17103, pr13496, explore, history, sweep]
)
def test_typed_figures(phrases):
    cells = nbformat.read(choose([phrases.__name__])[0], as_version=4).cells
    variables = {}
    with plt.rc_context(), pd.option_context("display.precision", 6):
        for cell in (cell for cell in cells if cell.cell_type == "code" and not cell.source.startswith("%")):
            exec(cell.source, variables)
            variables["live"] = False
            plt.close("all")

    def prose(cells):
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        return re.sub(r"[*`]", "", text).replace("\xa0", " ").replace("−", "-")

    unchecked = prose(cell for cell in cells if "posted" in cell.metadata.get("tags", []))
    for phrase in phrases(SimpleNamespace(**variables)):
        assert phrase in prose(cells)
        unchecked = unchecked.replace(phrase, "")
    assert re.findall(r".{0,30}\d.{0,30}", re.sub(NAMES, "", unchecked, flags=re.M)) == []
