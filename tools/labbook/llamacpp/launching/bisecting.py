"""`labbook run --bisect`: decide whether a commit is good or bad, or has to be skipped."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.comparison.gate import LossOutcome, check_for_loss, explain
from benchdata.problems import Effect
from benchdata.text.captions import Given
from labbook.errors import SideFailed, working_on_side
from labbook.llamacpp.building.sources import find_commit, find_repository
from labbook.llamacpp.launching.experiment import execute
from labbook.llamacpp.launching.planning import RunRequest, plan_run
from labbook.messages import say


class Answer(NamedTuple):
    """What to tell `git bisect` about a commit."""

    verdict: Literal["good", "bad", "skip"]
    reason: str


def judge_commit(
    request: RunRequest,
    percent: float,
    compare_options: dict[str, Any],
    report: Callable[[list[str]], Comparison],
) -> Answer:
    """Build and launch the good commit ('before') and the one under test ('after'), and judge the latter.

    A failure of 'after' gives a skip. Any other failure is raised, since it would recur on every commit.

    Args:
        request: The run. Each commit gets a run folder of its own inside `request.out`.
        percent: The size of the loss that is being looked for.
        compare_options: Keywords for `compare`.
        report: Takes the two sides' folders, shows their comparison to the user, and returns it.
    """
    if not request.repo or not 0 < percent < 100:
        raise InputError("--bisect needs a percentage between 0 and 100, and --repo.")
    if len(request.sides) > 2:
        raise InputError("--bisect takes one --after: the commit under test.")
    out = _folder_for_commit(request.out, request.repo, request.sides[1]) if request.out else None

    def compare_sides(folders: list[str]) -> Comparison:
        # What fails on the good commit alone is a mistake in the options.
        compare(folders[0], folders[0], **compare_options)
        with working_on_side("after"):
            return compare(folders, **compare_options)

    def can_answer(comparison: Comparison) -> bool:
        return judge_comparison(comparison, percent).verdict != "skip"

    # The question is about speed alone, and git may ask it of any commit.
    # In a warm-up the good commit goes first, and shows that the command itself works.
    method = replace(request.method, warm_up=request.method.warm_up or 1, checks_output=False)
    build_options = replace(request.build_options, may_diverge=True, takes_any_sources=True)
    request = replace(request, out=out, method=method, build_options=build_options)
    given = Given(compare_options["unit"], compare_options["test"])
    try:
        plan, run_folder = plan_run(request)
        run = execute(plan, run_folder, given=given, compare_sides=compare_sides, is_settled=can_answer)
        compare_sides(run.folders)  # a resumed run is past the comparison after its first round
    except SideFailed as failure:
        if failure.side != "after":
            raise
        return Answer("skip", str(failure))
    say(*map(str, run.problems))
    return judge_comparison(report(run.folders), percent)


def judge_comparison(comparison: Comparison, percent: float) -> Answer:
    """Say whether a comparison shows a loss of `percent`, rules it out, or does neither.

    The line between good and bad lies at half of that loss, midway between the two expected speeds.
    """
    rows = comparison.all_rows
    full_loss = 1 - percent / 100  # as a speedup
    half_loss = 1 - percent / 200
    # The gate counts in extra time: a tenth less speed is 11.1 % more time.
    outcome = check_for_loss(rows, comparison.problems, 100 * (1 / full_loss - 1)).outcome

    is_loss = (rows["speedup"] <= half_loss) & (rows["high"] < 1)
    if is_loss.any() and outcome is not LossOutcome.UNSETTLED:
        worst = rows["speedup"][is_loss].min()
        return Answer("bad", f"A row loses {100 * (1 - worst):.1f} %.")

    is_unharmed = (rows["speedup"] > half_loss) & rows["low"].notna()
    if is_unharmed.all() and outcome is LossOutcome.NO_LOSS:
        return Answer("good", f"Every row rules out a loss of {percent:g} %.")

    obstacles = [problem for problem in comparison.problems if problem.effect is not Effect.NONE]
    if obstacles:
        return Answer("skip", " ".join(explain(obstacles)))
    return Answer(
        "skip", f"A loss of {percent:g} % is neither shown nor ruled out. A larger --budget may help."
    )


def _folder_for_commit(out: Path, repo: Path, ref: str) -> Path:
    if out.expanduser().is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    return out / find_commit(find_repository(repo), ref)[:12]
