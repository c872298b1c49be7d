from functools import cache
from importlib.util import find_spec

import pytest


@cache
def gpu():
    if not (find_spec("torch") and find_spec("triton")):
        pytest.skip("needs the extra `gpu` (torch and Triton)")
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    from labbook.bench.gpu import Gpu

    return Gpu()


@pytest.fixture(params=["cpu", "gpu"], scope="session")
def device(request):
    """Every kernel test runs on both. A device has `put`, `get` and its `tolerance`."""
    from labbook.bench.cpu import Cpu

    return Cpu() if request.param == "cpu" else gpu()
