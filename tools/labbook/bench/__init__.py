"""Time our own kernels. The experiments yield ordinary measurements."""

from labbook.bench.running import catalogue, defaults, run

__all__ = ["catalogue", "defaults", "run"]
