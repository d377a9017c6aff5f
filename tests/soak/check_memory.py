"""Memory over 100,000 steps, and over 1,000 nets that are made, trained for a step and dropped."""

import jax
import pytest

from gluonjax import nd
from tests.soak.memory import held, held_after, stepper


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
    """Our caches are full by the 600th. JAX keeps a trace for each shape, until it is told to forget."""

    def nets(first, counts):
        return held_after(lambda number: stepper(number % 2, first + number)(number), counts)

    for size in range(10_000, 15_000):  # nets alone would take 4,096 to fill the eager operators' caches
        nd.zeros(size)
    early, middle, full = nets(5, (100, 600, 800))
    jax.clear_caches()
    cleared = held()
    nets(805, (200,))
    jax.clear_caches()
    late = held()
    print(f"\n  100 nets: {early}\n  600: {middle}\n  800: {full}")
    print(f"  800, cleared: {cleared}\n  1,000, cleared: {late}")
    assert full.executables <= middle.executables
    # JAX never forgets that it met a shape, which takes a dozen small objects. A net has hundreds.
    assert_flat(cleared._replace(objects=cleared.objects + 200 * 12), late)
