"""One softmax and one attention, in which each pull request is a switch; and a cache to run them on.

Importing this loads neither Numba nor torch: the first call on a device does.
"""

from labbook.kernels import reference
from labbook.kernels.cache import KVCache
from labbook.kernels.dispatch import attention, softmax
from labbook.kernels.schedule import Schedule

__all__ = ["KVCache", "Schedule", "attention", "reference", "softmax"]
