import numpy as np
import pytest

from labbook.kernels import reference, softmax


@pytest.mark.parametrize("shape", [(1,), (3, 7), (2, 3, 781), (32, 4096), (1, 100003)], ids=str)
@pytest.mark.parametrize("workers", [None, 1, 3, 32, 10**12])
def test_against_the_reference(device, shape, workers):
    x = (4 * np.random.default_rng(0).normal(size=shape) + 1000).astype(np.float32)
    result = device.get(softmax(device.put(x), workers=workers))
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, reference.softmax(x), rtol=1e-4, atol=1e-30, equal_nan=False)


@pytest.mark.parametrize("workers", [1, 4])
def test_hidden_rows_and_hidden_shares_of_a_strided_array(device, workers):
    x = np.random.default_rng(0).normal(size=(5000, 3)).astype(np.float16)
    x[:, 0] = x[:4000, 1] = -np.inf
    result = device.get(softmax(device.put(x).T, workers=workers))
    assert not result[0].any()
    np.testing.assert_allclose(result, reference.softmax(x.T), rtol=1e-4, equal_nan=False)


def test_an_empty_array(device):
    assert device.get(softmax(device.put(np.zeros((3, 0), np.float32)))).shape == (3, 0)
