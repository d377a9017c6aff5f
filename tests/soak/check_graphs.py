"""CPU time of each stage at 10,000 and at 100,000 nodes."""

import gc
import time

import pytest

from tests.soak.graphs import KINDS, stages


def seconds(kind, nodes, folder):
    """Python's collector is off: when it runs depends on all else that the process holds."""
    gc.collect()
    gc.disable()
    try:
        found, start = {}, time.process_time()
        for stage in stages(kind, nodes, folder):
            found[stage], start = time.process_time() - start, time.process_time()
        return found
    finally:
        gc.enable()


@pytest.mark.parametrize("kind", KINDS)
def test_time_is_in_proportion_to_the_nodes(kind, tmp_path):
    _, small, large = (seconds(kind, nodes, tmp_path) for nodes in (100, 10_000, 100_000))
    for stage in small:
        print(f"\n{kind} {stage}: {small[stage]:.1f} s, {large[stage]:.1f} s", end="")
    # In proportion is 10 times, and a larger graph misses the processor's caches more. The square is 100.
    assert not [stage for stage in small if large[stage] > 25 * small[stage]]
