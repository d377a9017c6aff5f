"""Jobs of two processes. `make distributed` runs these."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from gluonjax import nd
from tests.scaling import jobs
from tests.scaling.models import ConvNet, NoisyRecommender, Recommender, mesh_of
from tests.scaling.worker import TIMEOUT, large_table
from tests.support import ROOT, assert_close
from tests.test_docs import run_example


def wait_for(path, workers):
    while not path.exists():
        assert all(worker.poll() is None for worker in workers), (path.parent / "0.log").read_text()
        time.sleep(0.1)


def saved(path):
    return [array.asnumpy() for array in nd.load(path).values()]


def test_two_processes_follow_the_curve_of_one_device(tmp_path):
    jobs.run(tmp_path, "curves", jobs.slurm)
    for kind in (ConvNet, Recommender):
        alone = kind()
        parts = [np.load(tmp_path / f"{kind.__name__}-{rank}.npy") for rank in range(2)]
        assert_close(np.concatenate(parts, 1), np.array(alone.train(range(20))))
        for rank in range(2):
            assert_close(saved(tmp_path / f"{kind.__name__}-{rank}.params"), alone.weights())


def test_a_table_starts_in_shards_with_the_values_of_one_device(tmp_path):
    jobs.run(tmp_path, "sharded_start")
    parts = [np.load(tmp_path / f"losses-{rank}.npy") for rank in range(2)]
    assert_close(np.concatenate(parts, 1), np.array(large_table()))


def test_mistakes_are_errors_in_every_process(tmp_path):
    jobs.run(tmp_path, "mistakes", jobs.open_mpi)


def test_a_distributed_store_sums_for_itself_a_trainer_and_a_module(tmp_path):
    jobs.run(tmp_path, "stores")


def test_a_job_that_is_killed_and_restarted_ends_as_an_unbroken_one(tmp_path):
    (tmp_path / "wait").touch()
    with jobs.job(tmp_path, "resumable") as workers:
        wait_for(tmp_path / "waiting", workers)
        workers[1].kill()
        assert workers[0].wait(2 * TIMEOUT) != 0
    assert "Process 0 of 2 has lost contact" in (tmp_path / "0.log").read_text()
    (tmp_path / "wait").unlink()
    jobs.run(tmp_path, "resumable")
    assert "starting at 6" in (tmp_path / "1.log").read_text()

    (unbroken := tmp_path / "unbroken").mkdir()
    jobs.run(unbroken, "resumable")
    assert_close(saved(tmp_path / "final.params"), saved(unbroken / "final.params"), rtol=0, atol=0)
    on_eight = NoisyRecommender(mesh_of(8), seed=1)
    assert on_eight.step.load_checkpoint(tmp_path / "checkpoints", 9) == 9
    on_eight.train(range(9, 12))
    assert_close(on_eight.weights(), saved(unbroken / "final.params"))


def test_an_exception_in_one_process_stops_the_other(tmp_path):
    with jobs.job(tmp_path, "failing") as workers:
        assert workers[1].wait(120) != 0
        assert workers[0].wait(2 * TIMEOUT) != 0
    assert "a bad sample" in (tmp_path / "1.log").read_text()
    assert "lost contact" in (tmp_path / "0.log").read_text()


@pytest.mark.parametrize("victim", [0, 1])
def test_the_coordinator_is_on_loopback_and_an_idle_process_notices_a_death(victim, tmp_path):
    port = jobs.free_port()
    with jobs.job(tmp_path, "waiting", port=port) as workers:
        for rank in range(2):
            wait_for(tmp_path / f"waiting-{rank}", workers)
        if sys.platform == "linux":
            sockets = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
            listening = re.findall(rf": (\w+):{port:04X} \w+:0000 0A", sockets)
            assert listening
            assert all(address.endswith("0100007F") for address in listening)
        workers[victim].kill()
        assert workers[1 - victim].wait(2 * TIMEOUT) != 0
    assert "JAX distributed service detected fatal errors" in (tmp_path / f"{1 - victim}.log").read_text()


def test_the_example_learns_and_resumes(tmp_path):
    jobs.needs_loopback_name()
    first = run_example("many_devices.py", "--checkpoints", "kept", cwd=tmp_path).stdout
    assert "2 processes, 4 devices" in first
    losses = list(map(float, re.findall(r"loss ([\d.]+)", first)))
    assert losses[-1] < losses[0] / 2
    options = ["--processes", "1", "--steps", "80", "--checkpoints", "kept"]
    second = run_example("many_devices.py", *options, cwd=tmp_path).stdout
    assert re.findall(r"step (\d+)", second) == ["80"]
    assert float(re.search(r"loss ([\d.]+)", second)[1]) < losses[-1]


def test_run_starts_no_script_for_one_of_mxnets_servers(tmp_path):
    (tmp_path / "script.py").write_text("print('trained')")
    command = [sys.executable, "-m", "gluonjax", "run", "--no-cache", tmp_path / "script.py"]
    for role, printed in ("server", b""), ("worker", b"trained\n"):
        environment = {**os.environ, "DMLC_ROLE": role, "DMLC_NUM_WORKER": "1"}
        assert subprocess.check_output(command, cwd=ROOT, env=environment) == printed


def test_the_figures_for_a_billion_rows_are_the_compilers():
    command = [sys.executable, "-m", "tests.scaling.billion"]
    table = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert table.count("\n") > 5
    assert table in (ROOT / "docs" / "scaling.md").read_text()
