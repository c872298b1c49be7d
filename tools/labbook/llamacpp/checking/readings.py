"""Turn the work that a command timed into ways of reading a text that take the same paths."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from benchdata.table import Record
from labbook.llamacpp.checking.setups import ModelSetup

CONTEXT_STEP = 256  # llama.cpp pads its cache to this, and llama-perplexity sums up no less than half of it


class Reading(NamedTuple):
    """So many sequences of `context` tokens go through a model, `batch` tokens at a time.

    The predictions for the second half of each sequence are compared.
    """

    context: int
    sequences: int
    batch: int


def readings_like(timed: Iterable[Record], setup: ModelSetup) -> list[Reading]:
    """List readings that together have each timed depth, number of sequences and size of a batch."""
    wanted = {reading for test in timed for reading in _readings_of(test, setup)}
    kept: list[Reading] = []
    for reading in sorted(wanted, reverse=True):
        if not any(_scores(longer, reading) for longer in kept):
            kept.append(reading._replace(context=padded(reading.context)))
    return kept[::-1]


def describe(readings: Iterable[Reading]) -> str:
    """Write readings as in `512 tokens in batches of 8, 16; 4 sequences of 256 tokens in batches of 4`."""
    batches = defaultdict(list)
    for context, sequences, batch in sorted(set(readings)):
        text = f"{context:,} tokens" if sequences == 1 else f"{sequences} sequences of {context:,} tokens"
        batches[text].append(str(batch))
    return "; ".join(f"{text} in batches of {', '.join(sizes)}" for text, sizes in batches.items())


def padded(positions: int) -> int:
    return CONTEXT_STEP * math.ceil(positions / CONTEXT_STEP)


def _readings_of(test: Record, setup: ModelSetup) -> list[Reading]:
    def count(name: str) -> int:
        return int(test.get(name) or 0)

    prompt, generated = count("pp"), count("tg")
    if test["tool"] == "timings":
        prompt = count("info_prompt_tokens")
        generated = count("info_tokens") if test["phase"] == "generation" else 0
    sequences = count("B") or 1
    context = max(count("depth") + prompt + generated, CONTEXT_STEP)

    tokens_at_once = []
    if prompt and test["phase"] != "generation":
        tokens_at_once.append(prompt * sequences)
    if generated and test["phase"] != "prompt":
        tokens_at_once.append(1 if test.get("tg_separate") else sequences)
    submitted = {size for tokens in tokens_at_once for size in _pieces(tokens, setup.count("-b"))}
    batches = {size for tokens in submitted for size in _pieces(tokens, setup.count("-ub"))}
    return [Reading(context, sequences, batch) for batch in batches]


def _pieces(tokens: int, limit: int) -> set[int]:
    """Return the sizes of the pieces into which llama.cpp cuts so many tokens."""
    return {min(tokens, limit), tokens % limit} - {0}


def _scores(longer: Reading, shorter: Reading) -> bool:
    """Tell whether a reading's second half holds the end of a shorter one of its kind."""
    is_alike = (longer.sequences, longer.batch) == (shorter.sequences, shorter.batch)
    return is_alike and 2 * shorter.context > longer.context
