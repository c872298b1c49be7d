"""Timing on a CUDA GPU, by replaying graphs, so that Python's own time stays out."""

import math
from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray

from benchdata import InputError
from labbook.bench.device import Device, GetInputs, Stopwatch
from labbook.kernels.arguments import Array
from labbook.kernels.gpu.reading import read

MAX_CALLS = 256  # in one graph
MATRIX_SIZE = 8192  # large enough for a product at full speed


class Gpu(Device):
    pool_bytes = 2**31
    tolerance = 5e-3
    packages = ("torch", "triton")

    def __init__(self) -> None:
        super().__init__()
        if not torch.cuda.is_available():
            raise InputError("torch finds no CUDA GPU here. Use --device cpu.")
        self.cores = torch.cuda.get_device_properties().multi_processor_count
        self.settings = {"device": torch.cuda.get_device_name()}

    def tile(self, array: NDArray[Any], copies: int) -> Array:
        return self.put(array).repeat(copies)

    def put(self, array: NDArray[Any]) -> Array:
        return torch.from_numpy(array).cuda()

    def get(self, array: Array) -> NDArray[Any]:
        found: NDArray[Any] = array.cpu().numpy()
        return found

    def stopwatch(self, call: Callable[..., Any], get_inputs: GetInputs) -> Stopwatch:
        # A graph replays the same addresses, so it has to read much more than the cache holds.
        # A call without inputs is a whole phase of many launches, and fills a graph by itself.
        size = sum(array.nbytes for array in get_inputs())
        calls = min(MAX_CALLS, math.ceil(self.pool_bytes / size)) if size else 1
        all_inputs = [get_inputs() for _ in range(calls)]
        call(*all_inputs[0])
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for inputs in all_inputs:
                call(*inputs)

        def sample() -> float:
            start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            graph.replay()  # keeps the GPU busy while the timed replay is sent
            start.record()
            graph.replay()
            stop.record()
            stop.synchronize()
            return float(start.elapsed_time(stop)) / 1000 / len(all_inputs)

        return sample

    def peak_bytes(self, call: Callable[[], Any]) -> int:
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        call()
        return int(torch.cuda.max_memory_allocated() - held)

    def read_kernels(self) -> dict[str, Callable[[Array], Array]]:
        return {"read only": lambda array: read(array.view(-1))}

    def multiply_kernel(self) -> tuple[Callable[[], Array], int]:
        square = self.uncached_random(MATRIX_SIZE, MATRIX_SIZE)
        return lambda: square @ square, 2 * MATRIX_SIZE**3

    def plain_attention(self, q: Array, k: Array, v: Array) -> Array:
        """Attend in PyTorch's separate operations. The heads of a group share one product."""
        grouped = q.view(len(k), -1, q.shape[-1]) / math.sqrt(q.shape[-1])
        weights = torch.softmax(grouped @ k.mT, -1)
        return (weights @ v).view(q.shape)
