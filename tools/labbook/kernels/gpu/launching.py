"""What the GPU has to offer, and how one kernel hands over to the next."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

# A running maximum starts here and not at -inf, since -inf minus -inf is nan.
LOWEST = tl.constexpr(torch.finfo(torch.float32).min)


@dataclass(frozen=True)
class Card:
    cores: int  # SMs
    shared_bytes: int  # the fast memory that one program may use
    overlaps: bool  # whether a kernel can be set up while the one before it runs (Hopper and later)

    @property
    def launch(self) -> dict[str, Any]:
        """The options for a kernel that starts with `take_turn`."""
        return {"OVERLAP": self.overlaps, "launch_pdl": self.overlaps}


@cache
def card(device: torch.device) -> Card:
    found = torch.cuda.get_device_properties(device)
    return Card(found.multi_processor_count, found.shared_memory_per_block_optin, found.major >= 9)


@triton.jit
def take_turn(OVERLAP: tl.constexpr) -> None:
    """Wait for the previous kernel's results, and let the next kernel be set up meanwhile.

    Setting a kernel up takes about as long as a short one runs. No memory may be touched before this.
    """
    if OVERLAP:
        gdc_wait()
        gdc_launch_dependents()
