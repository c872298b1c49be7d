"""Check what `test-backend-ops perf` times, with the test mode of the same program."""

import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from benchdata.formats.runs import Output
from labbook.llamacpp.checking.models import check_models
from labbook.llamacpp.checking.setups import Setup
from labbook.llamacpp.checking.tools import LOG_FILE, CannotCheck, Finding, Sides
from labbook.llamacpp.commands import Command

CASE = re.compile(r"(?m)\b([A-Z][A-Z0-9_]*\(.*\)):.*\b(OK|FAIL)\s*$")
NUMBER_TYPE = re.compile(r"\b(type\w*)=(\w+)")
TOKENS_IN_BATCH = re.compile(r"\b(nb|n)=(\d+)")  # of attention, and of a product of matrices
ATTENTION = "FLASH_ATTN_EXT"
IN_TINY_MODEL = {ATTENTION, "SOFT_MAX"}
OWN_REFERENCE = "the reference for the CPU is the same build's plain code"


@dataclass(frozen=True)
class TestResult:
    """What one launch of the test mode found."""

    cases: list[str]
    failed: set[str]  # the failing cases, and the crash if there was one


def times_operations(command: Command) -> bool:
    return "backend-ops" in command.program_name


def is_on_cpu(command: Command) -> bool:
    return command.values_of("-b")[-1:] == ["CPU"]


def check_operations(sides: Sides) -> Finding:
    """Test the change's operations against ggml's reference. The baseline is tested only if they fail."""
    arguments, result = _test_the_change(sides)
    if result.failed:
        new_failures = sorted(result.failed - _test(sides, "before", arguments).failed)
        if not new_failures:
            raise CannotCheck(f"The baseline fails test-backend-ops in the same way; see {LOG_FILE}.")
        count = f"{len(new_failures)} of {max(len(result.cases), len(new_failures))} cases"
        reason = f"test-backend-ops fails in {count} in which the baseline does not, as in {new_failures[0]}."
        return Finding(Output.DIFFERS, reason)

    passed = f"All {len(result.cases)} cases of test-backend-ops pass"
    if "CPU" not in arguments:
        return Finding(Output.MATCHES, f"{passed}.")
    return _check_on_cpu(sides, passed, operations={case.partition("(")[0] for case in result.cases})


def _test_the_change(sides: Sides) -> tuple[list[str], TestResult]:
    """Widen the choice of cases until some run. Return those arguments, and the result."""
    command = sides.commands["after"]
    # `-o` may hold whole cases, which the test mode need not have.
    operations = [
        word for names in command.values_of("-o")[-1:] for word in ("-o", re.sub(r"\(.*?\)", "", names))
    ]
    # Without -b, the tool takes every back end but the CPU.
    backends = [["-b", name] for name in command.values_of("-b")[-1:]] or [[], ["-b", "CPU"]]
    filters = [["-p", _cases_like_the_timed(sides)], []]
    for backend, case_filter in product(backends, filters):
        arguments = ["test", *backend, *operations, *case_filter]
        result = _test(sides, "after", arguments)
        if result.cases or result.failed:
            return arguments, result
    raise CannotCheck(f"test-backend-ops ran no case of these operations; see {LOG_FILE}.")


def _cases_like_the_timed(sides: Sides) -> str:
    """Write a filter for the cases with the timed number types, and with one token if all timed have one.

    The command's own filter would not do: in the test mode it picks other cases, which can miss that code.
    """
    command = sides.commands["after"]
    _, text = sides.launch(command, command.arguments)
    timed = defaultdict(set)
    for name, value in NUMBER_TYPE.findall(text):
        timed[name].add(value)
    batches = set(TOKENS_IN_BATCH.findall(text))
    if all(tokens == "1" for _, tokens in batches):
        timed |= {name: {tokens} for name, tokens in batches}
    no_other_value = [rf"(?!.*\b{name}=(?!({'|'.join(sorted(values))})\b))" for name, values in timed.items()]
    return "^" + "".join(no_other_value)


def _test(sides: Sides, side: str, arguments: list[str]) -> TestResult:
    outcome, text = sides.launch(sides.commands[side], arguments)
    found = CASE.findall(text)
    failed = {case for case, word in found if word == "FAIL"}
    if outcome.has_crashed or (outcome.failure and found and not failed):
        failed.add(f"case {len(found) + 1}, where it {outcome.failure}")
    return TestResult([case for case, _ in found], failed)


def _check_on_cpu(sides: Sides, passed: str, operations: set[str]) -> Finding:
    """Go on where the test mode may have compared an edit with itself: hold a tiny model to the baseline."""
    from labbook.llamacpp.model import write_tiny_model  # gguf is slow to import

    try:
        with tempfile.TemporaryDirectory() as scratch:
            model = write_tiny_model(Path(scratch, "tiny.gguf"))
            setups = [Setup(("-m", str(model)), fa=fa, others=("-dev", "none")) for fa in ("off", "on")]
            finding = check_models(sides, setups, setups)
    except CannotCheck as obstacle:
        verdict = Output.MATCHES if operations == {ATTENTION} else Output.NOT_CHECKED
        return Finding(verdict, f"{passed}, but an edit can go unseen, since {OWN_REFERENCE}. {obstacle}")

    if finding.verdict is Output.DIFFERS:
        return Finding(Output.DIFFERS, f"{passed}, but a tiny model computes otherwise. {finding.reason}")
    if not operations <= IN_TINY_MODEL:
        raise CannotCheck(f"{passed}, but {OWN_REFERENCE}. Time a model to check these operations.")
    return Finding(Output.MATCHES, f"{passed}, and a tiny model computes as it does in the baseline.")
