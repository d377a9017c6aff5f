"""Memory over 100,000 steps, and over 1,000 nets that are made, trained for a step and dropped."""

import jax
import pytest

from gluonjax import nd
from tests.soak.memory import empty_bounded_caches, held, held_after, stepper


def assert_flat(early, late):
    assert late.buffers <= early.buffers
    assert late.executables <= early.executables
    assert late.objects < early.objects + 200
    assert late.megabytes < early.megabytes + 5


@pytest.mark.parametrize("compiled", [False, True])
def test_100_000_steps(compiled):
    early, late = held_after(stepper(compiled), (1000, 100_000))
    print(f"\ncompiled={compiled}\n  1,000 steps: {early}\n  100,000 steps: {late}")
    assert_flat(early, late)


def test_1000_nets_of_one_size():
    """Dropped nets wait for the collector, which runs seldom in the tests: the heap needs 400 to settle."""
    early, late = held_after(lambda number: stepper(number % 2)(number), (400, 1400))
    print(f"\n  400 nets: {early}\n  1,400 nets: {late}")
    assert_flat(early, late)


def test_1000_nets_of_different_sizes():
    """Only what has a bound grows. JAX keeps a trace for each shape, until it is told to forget."""

    def held_outside_caches(first, count):
        for number in range(count):
            stepper(number % 2, first + number)(number)
        jax.clear_caches()
        empty_bounded_caches()
        return held()

    early, late = held_outside_caches(5, 800), held_outside_caches(805, 200)
    print(f"\n  800 nets: {early}\n  1,000 nets: {late}")
    # JAX never forgets that it met a shape, which takes 13 small objects for each net. A net has hundreds.
    assert_flat(early._replace(objects=early.objects + 200 * 13), late)


def test_kernels_level_off_over_ever_new_shapes():
    """A kernel goes once the table of kernels and the table of calls have both dropped it."""
    before = held()
    (after,) = held_after(lambda number: nd.zeros(10_000 + number), (15_000,))
    print(f"\n  15,000 shapes: {after}")
    assert after.executables - before.executables <= 2 * 4096
