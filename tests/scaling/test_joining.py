"""What a launcher's variables mean. No process is started, and no socket opened."""

import sys

import jax
import pytest

import gluonjax as mx
from tests.scaling import jobs


@pytest.fixture
def joined(monkeypatch):
    """Joins under these variables, and gives what JAX was asked for."""

    def join(variables, *arguments):
        asked = {}
        monkeypatch.setattr(jax.distributed, "initialize", asked.update)
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)
        monkeypatch.setattr("os.environ", {name: str(value) for name, value in variables.items()})
        mx.distributed.initialize(*arguments, timeout=9)
        return asked

    return join


@pytest.mark.parametrize("launcher", [jobs.dmlc, jobs.slurm, jobs.open_mpi])
def test_a_job_on_one_machine_listens_on_loopback(launcher, joined):
    asked = joined(launcher(1, 5000))
    assert asked["coordinator_address"] == asked["coordinator_bind_address"] == "127.0.0.1:5000"
    assert (asked["num_processes"], asked["process_id"], asked["heartbeat_timeout_seconds"]) == (2, 1, 9)


def test_jax_finds_the_coordinator_of_several_machines(joined):
    asked = joined(jobs.slurm(1, 5000) | {"SLURM_STEP_NUM_NODES": 2})
    assert (asked["coordinator_address"], asked["cluster_detection_method"]) == (None, "slurm")


def test_arguments_come_before_variables(joined):
    asked = joined(jobs.dmlc(1, 5000), "[::1]:6000", 4)
    assert (asked["coordinator_bind_address"], asked["num_processes"], asked["process_id"]) == (
        "[::1]:6000",
        4,
        1,
    )


def test_without_a_launcher_a_process_is_on_its_own(joined):
    assert joined({}) == {}
    mx.distributed.barrier()
    assert (mx.distributed.rank(), mx.distributed.num_workers()) == (0, 1)


def test_joining_after_computing_says_what_to_do():
    jax.devices()
    with pytest.raises(mx.MXNetError, match="must join its job before"):
        mx.distributed.initialize("127.0.0.1:5000", 2, 1)


def test_mxnets_servers_have_nothing_to_do(joined):
    with pytest.raises(SystemExit, match="0"):
        joined(jobs.dmlc(2, 5000) | {"DMLC_ROLE": "server"})


@pytest.mark.parametrize(
    ("variables", "arguments", "message"),
    [
        ({"DMLC_NUM_WORKER": "two"}, (), "DMLC_NUM_WORKER must be a number"),
        ({"DMLC_NUM_WORKER": 2}, (), "needs the environment variable DMLC_WORKER_ID"),
        ({}, ("localhost:5000", 2), "process_id=None"),
        ({}, ("localhost:5000", 2, 2), "has no process 2"),
        ({}, ("localhost", 2, 0), "host:port"),
    ],
)
def test_a_job_that_is_badly_described_is_refused(variables, arguments, message, joined):
    with pytest.raises(mx.MXNetError, match=message):
        joined(variables, *arguments)
