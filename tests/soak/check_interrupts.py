"""Ctrl-C at random moments, and at every line of a step, for each kind of training job."""

import pytest

from tests.soak.interrupting import at_random, sweep, sweep_first_step
from tests.soak.jobs import CASES, Rehearsed


@pytest.mark.parametrize(("kind", "compiled"), CASES)
def test_ctrl_c_leaves_a_whole_number_of_steps(kind, compiled, tmp_path):
    run = Rehearsed(kind, compiled, tmp_path)
    steps, lines = at_random(run, 200), sweep(run, everywhere=True)
    print(f"\n{kind}, compiled={compiled}: 200 random interrupts in {steps} steps, and {lines} by line")


@pytest.mark.parametrize("compiled", [False, True])
def test_ctrl_c_in_a_first_step_leaves_the_job_to_start_again(compiled, tmp_path):
    hits = sweep_first_step(Rehearsed("adam", compiled, tmp_path), "adam", 20)
    print(f"\ncompiled={compiled}: {hits} first steps interrupted")
    assert hits > 10
