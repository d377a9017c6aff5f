"""A call that has been made many times behaves as it did the first time."""

import numpy as np

from gluonjax import autograd, nd


def on_device(*values):
    return nd.array(values) + 0


def test_numbers_that_are_equal_as_keys_keep_their_own_results():
    x = on_device(1)
    for _ in range(4):
        assert [np.signbit((x * zero).asscalar()) for zero in (0, 0.0, -0.0)] == [False, False, True]
        assert [(x * factor).asscalar() for factor in (2, 2.5, True)] == [2, 2.5, 1]


def test_a_repeated_call_sees_new_values_and_gives_new_arrays():
    x = on_device(1, 2)
    results = []
    for _ in range(4):
        results.append(x * 3)
        x += 1
    results[2][:] = 0
    assert [each.asnumpy().tolist() for each in results] == [[3, 6], [6, 9], [0, 0], [12, 15]]


def test_a_repeated_call_is_recorded_and_follows_the_mode():
    x = on_device(*range(1, 41))
    x.attach_grad()
    for _ in range(4):
        assert (nd.Dropout(x * 3, p=0.5) == 0).sum() == 0
    with autograd.train_mode():
        assert len({nd.Dropout(x, p=0.5).asnumpy().tobytes() for _ in range(4)}) == 4
    with autograd.record():
        y = x * 3
    y.backward()
    assert (x.grad.asnumpy() == 3).all()
