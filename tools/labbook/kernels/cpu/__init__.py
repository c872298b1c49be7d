"""The CPU kernels, in Numba."""

from labbook.errors import require

require("The CPU kernels", ["numba"], "pip install numba, or take it from conda-forge")
