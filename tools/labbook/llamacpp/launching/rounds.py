"""The order in which a run launches its sides."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice


def draw_rounds(names: Sequence[str], count: int, seed: str) -> list[list[str]]:
    """Return so many rounds, each with every side once. One seed always gives the same first rounds."""
    return list(islice(_balanced_rounds(names, random.Random(seed)), count))


def _balanced_rounds(names: Sequence[str], chance: random.Random) -> Iterator[list[str]]:
    """Yield the rows of Williams' square, each followed by its reverse, with the sides dealt anew for each.

    The reverse cancels a steady drift. Over a whole square, each side has each place, and follows each
    other side, equally often.
    """
    count = len(names)
    zigzag = [(step + 1) // 2 if step % 2 else -step // 2 for step in range(count)]  # 0, 1, -1, 2, -2, …
    while True:
        dealt = chance.sample(names, count)
        for shift in chance.sample(range(count), count):
            row = [dealt[(place + shift) % count] for place in zigzag]
            yield row
            yield row[::-1]
