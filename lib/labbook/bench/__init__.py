"""Time our own kernels. The experiments yield ordinary measurements."""

from labbook.bench.running import catalogue, run

__all__ = ["catalogue", "run"]
