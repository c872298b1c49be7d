"""Check a server through itself: its predictions at the timed depth, with the timed users and flags."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from statistics import mean, median
from typing import Any

from benchdata.formats.run_record import Finding, Output
from labbook.llamacpp.checking.judging import Differs, choose_yardstick, describe_yardstick, is_allowed
from labbook.llamacpp.checking.setups import ModelSetup, read_setups
from labbook.llamacpp.checking.tools import LOG_FILE, CannotCheck, Checker, TimedSide, run_one_code
from labbook.llamacpp.commands import Command
from labbook.llamacpp.serving.jobs import Jobs, Task

Prediction = dict[str, float | None]  # each likely token's log probability; None if it is no number
Predictions = list[list[Prediction]]  # for each request and user, at each position
LARGEST_GAP = 1  # in log probability; rounding can swap two tokens that are nearer than that


def check_servers(checker: Checker, jobs: Jobs, baseline: TimedSide, change: TimedSide) -> Finding:
    """Hold the change's predictions to the baseline's, or report the cost of another cache type or model."""
    probes = Probes(checker, jobs)
    old, new = _setup_of(baseline.command), _setup_of(change.command)
    expected = probes.of(baseline.command)
    try:
        found = probes.of(change.command)
    except CannotCheck as failure:
        return Finding(verdict=Output.DIFFERS, reason=str(failure))

    requests = ", ".join(map(str, jobs.load.requests))
    where = f"The server predicted {sum(map(len, found))} tokens of new text behind the prompt of {requests}."
    try:
        if old.choice == new.choice:
            verdict, reason = Output.MATCHES, probes.judge(baseline.command, change.command, expected, found)
        else:
            verdict, reason = Output.DIFFERS_AS_CHOSEN, _describe_cost(expected, found)
            reason += probes.judge_under_one_choice(baseline.command, change.command, found)
        if any(test.get("info_drafted") for test in change.timed):
            reason += probes.judge_drafts(change.command)
    except Differs as difference:
        return Finding(verdict=Output.DIFFERS, reason=f"{where} {difference}")
    return Finding(verdict=verdict, reason=f"{where} {reason}")


class Probes:
    """Launches servers to ask for their predictions."""

    def __init__(self, checker: Checker, jobs: Jobs) -> None:
        self.checker, self.jobs = checker, jobs

    def of(self, server: Command) -> Predictions:
        """Return a server's predictions. They are kept, since the checks of all sides need the baseline's."""
        folder = self.jobs.folder_of(server)
        kept = folder / "predictions.json"
        if not kept.exists():
            is_filled = any(folder.glob("*.slot"))  # as a timed side's cache is
            if self.jobs.has_depth and not is_filled:  # if this fails, the probe will say why
                self.checker.launcher.launch(self.jobs.command(server, "fill"), self.checker.timeout)
            kept.write_text(json.dumps(self._launch(server, "probe")), encoding="utf-8")
        return list(json.loads(kept.read_bytes()))

    def judge_drafts(self, server: Command) -> str:
        """Raise `Differs` if drafts lead the server to a token that it would clearly not have chosen."""
        replies = self._launch(server, "verify")
        if not any(reply["drafted"] for reply in replies):
            raise CannotCheck("The server drafted tokens when it was timed, and none in the check.")
        gaps = [gap for reply in replies for gap in reply["gaps"]]
        if wrong := sum(gap > LARGEST_GAP for gap in gaps):
            raise Differs(f"With drafts, {wrong} of {len(gaps)} greedy tokens are far from the likeliest.")
        likeliest = f"{gaps.count(0)} of {len(gaps)} greedy tokens are the likeliest"
        return f" With drafts, {likeliest}, and none is far off."

    def _launch(self, server: Command, task: Task) -> list[Any]:
        outcome = self.checker.launcher.launch(self.jobs.command(server, task), self.checker.timeout)
        self.checker.log += outcome.stderr
        if outcome.failure:
            raise CannotCheck(f"In the check, {server.program} {outcome.failure}; see {LOG_FILE}.")
        return [json.loads(line) for line in outcome.stdout.splitlines()]

    def judge(self, before: Command, after: Command, expected: Predictions, found: Predictions) -> str:
        """Raise `Differs` unless the divergence is as small as rounding makes one."""
        divergence = _typical_divergence(expected, found)
        text = f"The median KL divergence from the baseline is {divergence:.6f}, at worst."
        if is_allowed(divergence, 0):
            return text
        is_change_of_fa = run_one_code(before, after) and _is_fa_off(before) != _is_fa_off(after)
        yardstick = choose_yardstick(divergence, self._yardsticks(before, is_change_of_fa), "as a server")
        if is_allowed(divergence, yardstick):
            return f"{text} {describe_yardstick(yardstick)}"
        if is_change_of_fa and math.isfinite(divergence):
            raise CannotCheck(f"{text} No other build can say which of the two is right.")
        raise Differs(f"{text} {describe_yardstick(yardstick)}")

    def judge_under_one_choice(self, before: Command, after: Command, found: Predictions) -> str:
        """Give the baseline's code the change's flags too, so that no fault hides in their cost."""
        if run_one_code(before, after):
            return ""
        alike = before.with_arguments(after.arguments)
        try:
            agreement = self.judge(alike, after, self.of(alike), found)
        except CannotCheck as obstacle:
            return f" Whether the baseline's code would give the same is not known. {obstacle}"
        return f" With the same options, the baseline's code agrees. {agreement}"

    def _yardsticks(self, server: Command, is_change_of_fa: bool) -> Iterator[float]:
        """Yield the divergences between commands that are as right as this one, and round differently."""
        pairs = [(server, _with(server, "-ub", "7"))]
        if not is_change_of_fa:
            # A quantised V needs flash attention. Both get a plain cache, or this would measure its cost.
            needs_plain = _setup_of(server).needs_flash_attention
            plain = _with(server, "-ctk", "f16", "-ctv", "f16") if needs_plain else server
            pairs.insert(0, (plain, _with(plain, "-fa", "on" if _is_fa_off(server) else "off")))
        for first, second in pairs:
            with suppress(CannotCheck):  # not every model can take every path
                yield _typical_divergence(self.of(first), self.of(second))


def _setup_of(server: Command) -> ModelSetup:
    return next(iter(read_setups(server)), ModelSetup(()))


def _is_fa_off(server: Command) -> bool:
    return _setup_of(server)["-fa"] == "off"


def _with(server: Command, *flags: str) -> Command:
    return server.with_arguments([*server.arguments, *flags])


def _describe_cost(expected: Predictions, found: Predictions) -> str:
    pairs = [pair for old, new in zip(expected, found, strict=True) for pair in _comparable(old, new)]
    divergence = mean(_divergence(old, new) for old, new in pairs)
    if not math.isfinite(divergence):
        raise Differs("Some of its probabilities are no numbers.")
    agreement = mean(next(iter(old)) == next(iter(new)) for old, new in pairs)
    agrees = f"the top token agrees {100 * agreement:.0f} % of the time"
    return f"The mean KL divergence is {divergence:.6f}, and {agrees}."


def _typical_divergence(expected: Predictions, found: Predictions) -> float:
    """Return the largest of the requests' medians. A mean of so few positions would jump about."""
    return max(
        median(_divergence(old, new) for old, new in _comparable(olds, news))
        for olds, news in zip(expected, found, strict=True)
    )


def _comparable(olds: list[Prediction], news: list[Prediction]) -> list[tuple[Prediction, Prediction]]:
    pairs = [(old, new) for old, new in zip(olds, news, strict=False) if old and new]
    if not pairs:
        raise CannotCheck("This llama-server does not give the probabilities of its tokens.")
    return pairs


def _divergence(old: Prediction, new: Prediction) -> float:
    """Return the KL divergence over the baseline's likely tokens. A missing one gets the change's least."""
    old_logs, new_logs = ({token: log for token, log in one.items() if log is not None} for one in (old, new))
    if not old_logs or not new_logs:
        return math.inf
    least = min(new_logs.values())
    pairs = [(log, new_logs.get(token, least)) for token, log in old_logs.items()]
    old_total, new_total = (math.log(sum(map(math.exp, logs))) for logs in zip(*pairs, strict=True))
    return max(0, sum(math.exp(a - old_total) * ((a - old_total) - (b - new_total)) for a, b in pairs))
