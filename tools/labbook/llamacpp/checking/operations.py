"""Check what `test-backend-ops perf` times, with the test mode of the same program and with a tiny model."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from benchdata.formats.run_record import Finding, Output
from benchdata.table import Record
from labbook.llamacpp.checking.judging import Differs, Judge, Trial
from labbook.llamacpp.checking.models import CONTEXT
from labbook.llamacpp.checking.options import Option
from labbook.llamacpp.checking.perplexity import Heads
from labbook.llamacpp.checking.readings import Reading, padded
from labbook.llamacpp.checking.setups import ALL_LAYERS, ModelSetup
from labbook.llamacpp.checking.tools import LOG_FILE, CannotCheck, Checker, TimedSide
from labbook.llamacpp.commands import Command

CASE = re.compile(r"(?m)\b([A-Z][A-Z0-9_]*\(.*\)):.*\b(OK|FAIL)\s*$")
NUMBER_TYPE = re.compile(r"\b(type\w*)=(\w+)")
TOKENS_IN_BATCH = re.compile(r"\b(nb|n)=(\d+)")  # of attention, and of a product of matrices
CACHE_LENGTH = re.compile(r"\bkv=(\d+)")
ATTENTION, SOFTMAX = "FLASH_ATTN_EXT", "SOFT_MAX"
OWN_REFERENCE = "the reference for the CPU is the same build's plain code"


@dataclass(frozen=True)
class TestResult:
    """What one launch of the test mode found."""

    cases: list[str]
    failed: set[str]  # the failing cases, and the crash if there was one


def times_operations(command: Command) -> bool:
    return "backend-ops" in command.program_name


def check_operations(checker: Checker, baseline: TimedSide, change: TimedSide) -> Finding:
    """Test the change's operations against ggml's reference. The baseline is tested only if they fail."""
    arguments, result = _test_the_change(checker, change)
    if result.failed:
        new_failures = sorted(result.failed - _test(checker, baseline, arguments).failed)
        if not new_failures:
            raise CannotCheck(f"The baseline fails test-backend-ops in the same way; see {LOG_FILE}.")
        count = f"{len(new_failures)} of {max(len(result.cases), len(new_failures))} cases"
        reason = f"test-backend-ops fails in {count} in which the baseline does not, as in {new_failures[0]}."
        return Finding(verdict=Output.DIFFERS, reason=reason)

    passed = f"All {len(result.cases)} cases of test-backend-ops pass"
    is_on_cpu = "CPU" in arguments
    if not is_on_cpu and _longest_cache(result.cases) >= _longest_cache(_timed_cases(change)):
        return Finding(verdict=Output.MATCHES, reason=f"{passed}.")

    gap = OWN_REFERENCE if is_on_cpu else "none has as long a cache as was timed"
    devices = ["none"] if is_on_cpu else change.command.values_of("-b")[-1:]
    try:
        judge = Judge(checker, baseline, change)
        found = judge.judge_all(_trials(judge, change.timed, devices))
    except Differs as difference:
        return Finding(
            verdict=Output.DIFFERS, reason=f"{passed}, but a model computes otherwise. {difference}"
        )
    except CannotCheck as obstacle:
        raise CannotCheck(f"{passed}, but {gap}. {obstacle}") from None
    if is_on_cpu and any(test.get("op") not in (ATTENTION, SOFTMAX) for test in change.timed):
        raise CannotCheck(f"{passed}, but {gap}. Time a model to check these operations.")
    return Finding(verdict=Output.MATCHES, reason=f"{passed}. {found}")


def _test_the_change(checker: Checker, change: TimedSide) -> tuple[list[str], TestResult]:
    """Widen the choice of cases until some run. Return those arguments, and the result."""
    command = change.command
    # `-o` may hold whole cases, which the test mode need not have.
    choice = [
        word for names in command.values_of("-o")[-1:] for word in ("-o", re.sub(r"\(.*?\)", "", names))
    ]
    choice += [word for file in command.values_of("--test-file")[-1:] for word in ("--test-file", file)]
    # Without -b, the tool takes every back end but the CPU.
    backends = [["-b", name] for name in command.values_of("-b")[-1:]] or [[], ["-b", "CPU"]]
    filters = [["-p", _filter_for_cases_like(_timed_cases(change))], []]
    for backend, case_filter in product(backends, filters):
        arguments = ["test", *backend, *choice, *case_filter]
        result = _test(checker, change, arguments)
        if result.cases or result.failed:
            return arguments, result
    raise CannotCheck(f"test-backend-ops ran no case of these operations; see {LOG_FILE}.")


def _timed_cases(side: TimedSide) -> list[str]:
    return [test.get("info_case", "") for test in side.timed]


def _longest_cache(cases: list[str]) -> int:
    return max(map(int, CACHE_LENGTH.findall(" ".join(cases))), default=0)


def _filter_for_cases_like(cases: list[str]) -> str:
    """Write a filter for the cases with these number types, and with one token if all of these have one.

    The command's own filter would not do: in the test mode it picks other cases, which can miss that code.
    """
    text = " ".join(cases)
    timed = defaultdict(set)
    for name, value in NUMBER_TYPE.findall(text):
        timed[name].add(value)
    batches = set(TOKENS_IN_BATCH.findall(text))
    if all(tokens == "1" for _, tokens in batches):
        timed |= {name: {tokens} for name, tokens in batches}
    no_other_value = [rf"(?!.*\b{name}=(?!({'|'.join(sorted(values))})\b))" for name, values in timed.items()]
    return "^" + "".join(no_other_value)


def _test(checker: Checker, side: TimedSide, arguments: list[str]) -> TestResult:
    outcome, text = checker.launch(side.command, arguments)
    found = CASE.findall(text)
    failed = {case for case, word in found if word == "FAIL"}
    if outcome.has_crashed or (outcome.failure and found and not failed):
        failed.add(f"case {len(found) + 1}, where it {outcome.failure}")
    return TestResult([case for case, _ in found], failed)


def _trials(judge: Judge, timed: list[Record], devices: list[str]) -> Iterator[Trial]:
    """Have a tiny model read with each timed cache type and batch size, at the longest timed cache."""
    place = [Option("-ngl", ALL_LAYERS), *(Option("-dev", device) for device in devices)]
    longest = {}
    for test in sorted(timed, key=lambda test: test.get("kv") or 0):
        if test.get("op") == ATTENTION:
            key_type = test.get("type_k") or test.get("type_kv") or "f16"
            longest[key_type, test.get("type_v") or key_type, int(test.get("nb") or 1)] = test
    for (key_type, value_type, batch), test in longest.items():
        options = [Option("-fa", "on"), Option("-ctk", key_type), Option("-ctv", value_type), *place]
        has_one_size = test.get("hsk") and test.get("hsk") == test.get("hsv")
        heads = Heads(int(test["hsk"])) if has_one_size else Heads()
        options += [Option("-b", str(batch)), Option("-ub", str(batch))]
        setup = ModelSetup(tuple(options)).with_model(judge.tiny_model(heads))
        yield Trial(str(heads), setup, setup, Reading(padded(int(test.get("kv") or CONTEXT)), 1, batch))

    if any(test.get("op") != ATTENTION for test in timed):
        setup = ModelSetup((Option("-fa", "off"), *place)).with_model(judge.tiny_model(Heads()))
        for batch in (1, setup.largest_batch):
            yield Trial(str(Heads()), setup, setup, Reading(CONTEXT, 1, batch))
