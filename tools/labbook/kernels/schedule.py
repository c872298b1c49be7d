"""The order in which batched-bench decodes its tokens, and what a unified cache hides from each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

SHARED = -1  # the owner of a prompt that all sequences share


@dataclass(frozen=True)
class Schedule:
    """One row of batched-bench. Tokens are numbered in decoding order.

    A unified cache stores them in that order too, so a token's number is its cell.
    """

    pp: int
    tg: int
    sequences: int
    shared_prompt: bool = False  # -pps
    separate: bool = False  # -tgs
    batch: int = 512  # prompt tokens per call

    @property
    def prompt_tokens(self) -> int:
        return self.pp if self.shared_prompt else self.pp * self.sequences

    def cells(self, *, unified: bool) -> int:
        """batched-bench's N_KV. Only a unified cache stores a shared prompt once."""
        return len(self.owners) if unified else self.sequences * (self.pp + self.tg)

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """The sequence that each token belongs to."""
        each = np.arange(self.sequences)
        prompts = np.full(self.pp, SHARED) if self.shared_prompt else np.repeat(each, self.pp)
        generated = np.repeat(each, self.tg) if self.separate else np.tile(each, self.tg)
        return np.concatenate([prompts, generated])

    def calls(self, phase: str) -> Iterator[range]:
        """The tokens of each decode call in `prompt` or `generation`."""
        if phase == "prompt":
            start, stop, size = 0, self.prompt_tokens, self.batch
        else:
            start, stop = self.prompt_tokens, len(self.owners)
            size = 1 if self.separate else self.sequences
        return (range(first, min(first + size, stop)) for first in range(start, stop, size))

    def visible(self, call: range) -> NDArray[np.bool_]:
        """(queries, cells in use): a token sees itself and what came before in its sequence."""
        cells, owners = np.arange(call.stop), self.owners[: call.stop]
        is_own = (owners == owners[call, None]) | (owners == SHARED)
        return np.asarray(is_own & (cells <= cells[call, None]))

    def needed_blocks(self, call: range, *, tile: int, block: int) -> NDArray[np.bool_]:
        """(tiles of queries, blocks of cells): whether any query of the tile sees into the block.

        This is `visible` reduced over tiles and blocks, without building that much larger array.
        """
        starts = np.arange(0, call.stop, block)
        cells, owners = np.arange(call.stop), self.owners[: call.stop]
        needed = np.empty((len(call), len(starts)), bool)
        for owner in np.unique(owners[call]):
            own_cells = np.where((owners == owner) | (owners == SHARED), cells, call.stop)
            earliest = np.minimum.reduceat(own_cells, starts)
            queries = owners[call] == owner
            needed[queries] = earliest <= cells[call][queries, None]
        return np.logical_or.reduceat(needed, np.arange(0, len(call), tile))
