"""`compare`: gather the rows, find the sides, pair them, and judge each pair."""

from collections.abc import Sequence

import pandas as pd

from labbook.comparison import checks, statistics
from labbook.comparison.filtering import keep_where, settings_in
from labbook.comparison.inputs import Input, gather
from labbook.comparison.options import Options
from labbook.comparison.pairing import SEVERAL_TIMES, Pairing, pair
from labbook.comparison.result import Comparison
from labbook.comparison.sides import find_sides
from labbook.errors import InputError
from labbook.measurements import COMMIT, INFO, RESULTS, alike, column, is_setting, is_time, tidy
from labbook.readers.extras import with_extras
from labbook.readers.files import about_runs


def compare(
    *sides: Input,
    by: str | None = None,
    threshold: float = 2.0,
    baseline: str | None = None,
    names: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_launches: bool = False,
) -> Comparison:
    """Compare each side with the first, or the sides inside a single input.

    A side is whatever `read` takes or returns. A single list is taken as the list of the sides.

    - by: the sides are the values of this setting, or each `heading`, `table` or `commit`.
    - threshold: changes within so many percent count as the same.
    - baseline, names: the side to compare with; your own names for the sides, in the order found.
    - where: keep only the rows that meet these conditions, such as `fa=1` or `depth>=4096`.
    - as_launches: equal rows from different files or tables are launches of one set-up.

    Raises InputError where the sides are not evident, or nothing pairs.
    """
    options = Options(by, threshold, baseline, names, where, as_launches)
    listed = sides[0] if len(sides) == 1 and isinstance(sides[0], list | tuple) else sides
    inputs = gather(listed, options.as_launches, settings_in(options.where))
    found = find_sides(keep_where(inputs.rows, options.where), inputs, options)
    baseline, *others = found.order
    pairings = {side: pair(found.rows, baseline, side) for side in others}
    warnings = inputs.warnings + found.warnings
    for side, pairing in pairings.items():
        warnings += (
            pairing.warnings + [f"No row of {side} pairs with one of {baseline}."] * pairing.after.empty
        )

    pair_numbers = _pair_numbers(list(pairings.values()))
    unpaired = pd.concat(pairing.unpaired for pairing in pairings.values())
    if len(inputs.names) == 1:  # within one text, a baseline row need not have a partner on every side
        unpaired = unpaired[~unpaired.index.isin(pair_numbers.index)]
    if _might_be_launches(unpaired):
        warnings.append(
            "Equal rows may be different machines or model files, so they are not averaged. "
            "If they are launches of one set-up, each in its own file or table, add --as-launches."
        )
    if pair_numbers.empty:
        from labbook.views.comparisons import without_partners  # only to word the message

        raise InputError("\n".join([*warnings, without_partners(tidy(unpaired))]))

    count = pair_numbers.max() + 1
    judged = [_judge(p, count, options.threshold, warnings) for p in pairings.values() if len(p.after)]
    measurements = found.rows.loc[pair_numbers.index].assign(pair=pair_numbers)
    return Comparison(
        baseline,
        options.threshold,
        tidy(with_extras(pd.concat(judged, ignore_index=True))).drop(columns="measured_at", errors="ignore"),
        tidy(unpaired),
        list(dict.fromkeys(warnings)),
        tidy(measurements.sort_values("side", key=lambda side: side.map(found.order.index), kind="stable")),
        about_runs(*(given for given in listed if not isinstance(given, pd.DataFrame))),
    )


def _pair_numbers(pairings: list[Pairing]) -> pd.Series:
    """For each paired measurement, the row of the comparison that it went into; the first, if several."""
    numbers, taken = [], 0
    for pairing in pairings:
        numbers += [taken + side["pair"] for side in (pairing.before, pairing.after)]
        taken += pairing.after["pair"].nunique()
    together = pd.concat(numbers)
    return together[~together.index.duplicated()]


def _might_be_launches(unpaired: pd.DataFrame) -> bool:
    """Whether rows went unpaired because a side has them several times, in one file or in several."""
    unpaired = unpaired.reset_index(drop=True)
    kinds = alike(unpaired.drop(columns="name", errors="ignore"))
    on_both = unpaired["side"].groupby(kinds).transform("nunique") > 1
    in_several = column(unpaired, "name").groupby([kinds, unpaired["side"]]).transform("nunique") > 1
    return bool(((unpaired["reason"] == SEVERAL_TIMES) | (on_both & in_several)).any())


def _judge(pairing: Pairing, count: int, threshold: float, warnings: list[str]) -> pd.DataFrame:
    """A row for each pair, in a comparison of `count` rows."""
    sides = pairing.before, pairing.after
    before, after = (statistics.Sample.of(side["value"], side["stddev"], side["pair"]) for side in sides)
    old, new = (side[~side["pair"].duplicated()].set_index("pair").sort_index() for side in sides)
    speedup = pd.Series(after.centre / before.centre).mask(
        new["unit"].map(is_time), before.centre / after.centre
    )
    low, high = statistics.interval(speedup.to_numpy(), before, after, count)
    verdict = statistics.verdict(speedup, low, high, threshold)

    is_repeated = statistics.has_enough_launches(before, after)
    if (in_blocks := is_repeated & _ran_as_blocks(*sides).to_numpy()).any():
        is_repeated = is_repeated & ~in_blocks
        warnings.append(
            "All launches of one side ran before those of the other, so a drift of the machine would "
            "look like a change. That confirms nothing: launch the sides in turn."
        )
    warnings += checks.odd_launches(before, after, new["launch"])
    warnings += checks.token_counts(old, new) + checks.typed_speedups(old, new, speedup)

    results = [before.centre, after.centre, speedup, low, high, verdict, is_repeated & (verdict != "unclear")]
    # Other figures that both sides share, such as N_KV, describe the pair.
    figures = {name: new[name].where(new[name] == old[name]) for name in new if name.startswith(INFO)}
    if COMMIT in new:
        builds = old[COMMIT].astype(str) + " → " + new[COMMIT].astype(str)
        figures["info_builds"] = builds.where(old[COMMIT].notna() & new[COMMIT].notna())
    figures["info_launches"] = pd.Series(before.launches).clip(upper=after.launches).astype(int)
    figures |= {"info_before_stddev": before.deviation, "info_after_stddev": after.deviation}
    rows = new[["side", "tool", "phase", "unit", *filter(is_setting, new)]]
    return rows.assign(**dict(zip(RESULTS, results, strict=True)), **figures)


def _ran_as_blocks(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """For each pair: whether all launches of one side are known to precede all of the other."""

    def precedes(a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
        return (a["max"] <= b["min"]) & (a["min"] < b["max"])  # the times are in whole seconds

    old, new = (
        column(side, "measured_at").groupby(side["pair"]).agg(["min", "max"]) for side in (before, after)
    )
    return precedes(old, new) | precedes(new, old)
