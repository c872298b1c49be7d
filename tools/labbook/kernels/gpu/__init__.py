"""The GPU kernels, in Triton."""

from labbook.errors import require

require("The GPU kernels", ["torch", "triton"], 'pip install ".[gpu]" on Linux, or under WSL on Windows')
