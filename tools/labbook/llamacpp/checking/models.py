"""Check a command that times a model: on that model, and on a tiny one for the work that would take long."""

import math
from collections.abc import Iterable, Iterator

from benchdata.formats.run_record import Finding, Output
from benchdata.table import Record
from labbook.llamacpp.checking.judging import Differs, Judge, Trial
from labbook.llamacpp.checking.options import Option
from labbook.llamacpp.checking.readings import Reading, readings_like
from labbook.llamacpp.checking.setups import ModelSetup, read_setups
from labbook.llamacpp.checking.tools import CannotCheck, Checker, TimedSide

CONTEXT = 1024  # in its second half, the cache is long enough to be split among threads
OWN_MODEL = "the timed model"
SIZES = ("-t", "-b", "-ub")  # of a list of these, the timed model takes only the largest
SetupPair = tuple[ModelSetup, ModelSetup]  # the baseline's, and the change's


def check_models(checker: Checker, baseline: TimedSide, change: TimedSide) -> Finding:
    """Compare each set-up of the change with that of the baseline, up to the first that differs."""
    old_setups, new_setups = read_setups(baseline.command), read_setups(change.command)
    if not old_setups or not new_setups:
        raise CannotCheck("A command is neither test-backend-ops nor a llama.cpp program with -m MODEL.")
    judge = Judge(checker, baseline, change)
    pairs = [(_partner_of(setup, old_setups), setup) for setup in new_setups]
    alike = [(before, after) for before, after in pairs if before.choice == after.choice]
    chosen = [pair for pair in pairs if pair not in alike]
    try:
        sentences = [judge.judge_all(_trials(judge, alike, change.timed))] if alike else []
        if chosen:
            sentences.insert(0, _describe_cost(judge, chosen))
        if chosen and not judge.has_one_code:
            sentences.append(_compare_under_one_choice(judge, chosen, change.timed))
    except Differs as difference:
        return Finding(verdict=Output.DIFFERS, reason=str(difference))

    old_unknown = {option for setup in old_setups for option in judge.before.unknown_options(setup)}
    new_unknown = {option for setup in new_setups for option in judge.after.unknown_options(setup)}
    if shared := old_unknown & new_unknown:
        sentences.append(f"The check ran without {_list(shared)}.")
    if gap := _gap(change, old_unknown ^ new_unknown):
        return Finding(verdict=Output.NOT_CHECKED, reason=" ".join([gap, *sentences]))
    return Finding(verdict=Output.DIFFERS_AS_CHOSEN if chosen else Output.MATCHES, reason=" ".join(sentences))


def _gap(change: TimedSide, differing_options: set[Option]) -> str | None:
    """Say why a check that found nothing has still not covered what was timed."""
    if differing_options:
        return f"The sides differ in what the check cannot take: {_list(differing_options)}."
    if change.changes_outside_check:
        return f"The check does not run what has changed in {_list(change.changes_outside_check)}."
    if any(test["tool"] == "timings" and "info_tokens" not in test for test in change.timed):
        return "The program does not say how many tokens it timed."
    return None


def _list(items: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, items)))


def _partner_of(setup: ModelSetup, candidates: list[ModelSetup]) -> ModelSetup:
    """Choose the baseline's set-up with the same model and cache, and with most options in common."""
    return max(
        candidates, key=lambda other: (other.choice == setup.choice, len({*other.options} & {*setup.options}))
    )


def _trials(judge: Judge, pairs: list[SetupPair], timed: list[Record]) -> Iterator[Trial]:
    on_own_model = _largest_of_each_kind(pairs)
    for before, after in on_own_model:
        for reading in _short_readings(after):
            yield Trial(OWN_MODEL, before, after, reading)

    for before, after in pairs:
        covered = _short_readings(after) if (before, after) in on_own_model else []
        wanted = readings_like(timed, after)
        readings = [one for one in wanted if one._replace(context=max(one.context, CONTEXT)) not in covered]
        if readings:
            heads = judge.after.heads(after)
            tiny = judge.tiny_model(heads)
            for reading in readings:
                yield Trial(str(heads), before.with_model(tiny), after.with_model(tiny), reading)


def _short_readings(setup: ModelSetup) -> list[Reading]:
    """One token at a time, as in generation, and then as a prompt."""
    return [Reading(CONTEXT, 1, batch) for batch in sorted({1, min(setup.largest_batch, CONTEXT)})]


def _largest_of_each_kind(pairs: list[SetupPair]) -> list[SetupPair]:
    ranked = sorted(pairs, key=lambda pair: (pair[1].count("-t"), pair[1].largest_batch))
    return list({after.without(*SIZES): (before, after) for before, after in ranked}.values())


def _describe_cost(judge: Judge, pairs: list[SetupPair]) -> str:
    """Say how far another model file or cache type takes the predictions from the baseline's."""
    trials = [Trial(OWN_MODEL, *pair, _short_readings(pair[1])[-1]) for pair in _largest_of_each_kind(pairs)]
    costs = []
    for trial in trials:
        cost, _ = judge.measure(trial)
        if not math.isfinite(cost.mean):
            raise Differs(f"The mean KL divergence from the baseline is {cost.mean}, {trial}.")
        costs.append(cost)
    worst = max(costs, key=lambda cost: cost.mean)
    text = (
        f"Over the second half of a prompt of {CONTEXT:,} tokens, the mean KL divergence is {worst.mean:.6f}"
    )
    if worst.same_top_percent is not None:
        text += f", and the top token agrees {worst.same_top_percent:.1f} % of the time"
    return f"{text}, at worst." if len(costs) > 1 else f"{text}."


def _compare_under_one_choice(judge: Judge, pairs: list[SetupPair], timed: list[Record]) -> str:
    """Give the baseline's code the change's model and cache too, so that no fault hides in their cost."""
    try:
        found = judge.judge_all(_trials(judge, [(after, after) for _, after in pairs], timed))
    except CannotCheck as obstacle:
        return f"Whether the baseline's code would give the same is not known. {obstacle}"
    return f"With the same options, the baseline's code agrees. {found}"
