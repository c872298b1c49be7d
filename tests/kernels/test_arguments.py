import numpy as np
import pytest

from labbook import InputError
from labbook.kernels import attention, softmax

GOOD = {"q": np.zeros((4, 2, 8), "f4"), "k": np.zeros((2, 5, 8), "f2"), "v": np.zeros((2, 5, 8), "f2")}


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"q": np.zeros((4, 8), "f4")}, r"q must have the shape .* not \(4, 8\)"),
        ({"q": np.zeros((3, 2, 8), "f4")}, "3 heads of q must be a multiple of the 2 KV heads"),
        ({"q": np.zeros((4, 2, 8))}, "q must be float16 or float32, not float64"),
        ({"q": [[[1.0]]]}, "q must be a NumPy array or a CUDA tensor, not list"),
        ({"k": None}, "k must be a NumPy array"),
        ({"k": np.zeros((2, 5, 8), "f4")}, "k must be float16, not float32"),
        ({"k": np.zeros((2, 5, 8), ">f2")}, "k must be float16, not >f2"),
        ({"k": np.zeros((2, 5, 9), "f2")}, r"k must have the shape \(kv_heads, positions, 8\)"),
        ({"v": np.zeros((2, 4, 8), "f2")}, "v must have the shape of k"),
        ({"mask": np.zeros((2, 4))}, r"mask must have the shape .*\(2, 5\), not \(2, 4\)"),
        ({"mask": np.zeros((2, 5), bool)}, "mask must be float16 .* not bool"),
        ({"splits": 0}, "splits must be a whole number of 1 or more, not 0"),
        ({"tile": 1.5}, "tile must be"),
        ({"tile": True}, "tile must be"),
        ({"update_every": -32}, "update_every must be"),
        ({"skip_masked": "no"}, "skip_masked must be True or False, not 'no'"),
    ],
)
def test_attention_names_what_is_wrong(wrong, message):
    with pytest.raises(InputError, match=message):
        attention(**GOOD | wrong)


@pytest.mark.parametrize(
    ("x", "workers", "message"),
    [
        (np.zeros(3), 0, "workers must be"),
        (np.zeros(3, int), 1, "x must be float"),
        (np.zeros(()), 1, "axis"),
    ],
)
def test_softmax_names_what_is_wrong(x, workers, message):
    with pytest.raises(InputError, match=message):
        softmax(x, workers=workers)
