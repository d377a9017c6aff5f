from concurrent.futures import ThreadPoolExecutor

import pytest

from gluonjax import npx, util


def state():
    return util.is_np_shape(), util.is_np_array()


def state_on_another_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(state).result()


def test_set_np_reaches_every_thread_and_a_scope_only_its_own():
    npx.set_np()
    try:
        with util.np_array(False):
            assert (state(), state_on_another_thread()) == ((True, False), (True, True))
        assert state() == (True, True)
    finally:
        npx.reset_np()
    assert state() == (False, False)


def test_arrays_need_shapes():
    with pytest.raises(ValueError, match="need NumPy shapes"):
        npx.set_np(shape=False)


def test_the_decorators_cover_functions_methods_and_properties():
    @util.use_np
    class Probe:
        def __init__(self):
            self.at_first = state()

        def method(self):
            return state()

        seen = property(lambda self: state())

    assert Probe().at_first == Probe().method() == Probe().seen == (True, True)
    assert (util.use_np_shape(state)(), util.use_np_array(state)()) == ((True, False), (False, True))
    assert state() == (False, False)
    with pytest.raises(TypeError, match="class or a function"):
        util.use_np(3)
