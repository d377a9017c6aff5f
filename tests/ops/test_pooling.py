import numpy as np
import pytest

from gluonjax import autograd, nd


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_window_of_padding_alone_has_the_lowest_finite_number_as_in_mxnet(dtype):
    for size, has_empty in [(17, True), (19, False), (20, True), (23, True), (21, False)]:
        x = nd.arange(size, dtype=dtype).reshape(1, 1, size)
        x.attach_grad()
        with autograd.record():
            found = nd.Pooling(x, kernel=(3,), stride=(3,), pad=(1,), pooling_convention="full")
        found.backward()
        winners = np.minimum(np.arange(1, size + 1 + (size % 3 != 2), 3), size - 1)
        assert found.asnumpy().ravel().tolist() == [*winners, *[np.finfo(dtype).min] * has_empty]
        assert np.flatnonzero(x.grad.asnumpy()).tolist() == winners.tolist()
