"""What parity/cases/modules.py leaves out: compilations, memory, files and errors."""

from pathlib import Path

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd, sym
from tests.support import assert_close

FIXTURES = Path(__file__).parent / "fixtures"


def linear(inputs=2, optimizer="sgd", **options):
    """Zero weights, and the gradient `sum(x) / 2` for a batch of two."""
    net = sym.FullyConnected(sym.var("data"), num_hidden=1, no_bias=True, name="fc")
    module = mx.mod.Module(net, label_names=None, **options)
    module.bind([("data", (2, inputs))])
    module.init_params(mx.init.Zero())
    module.init_optimizer(optimizer=optimizer, optimizer_params={"learning_rate": 1, "momentum": 0.5})
    return module


def step(module, rows=((1, 2), (1, 2))):
    module.forward_backward(mx.io.DataBatch([nd.array(rows)]))
    module.update()


def weight(module):
    return module.get_params()[0]["fc_weight"].asnumpy().tolist()


def test_a_step_is_three_programs_and_a_known_batch_size_compiles_nothing(compilations):
    module = linear(inputs=3)
    compilations.take()
    step(module, np.ones((2, 3)))
    assert compilations.take() == 3
    step(module, np.ones((1, 3)))
    compilations.take()
    for count in (2, 1):
        step(module, np.ones((count, 3)))
    assert compilations.take() == 0


@pytest.mark.xla
def test_the_update_reuses_the_weights_memory():
    module = linear()
    step(module)
    before = module._exec_group.param_arrays[0][0]._cell.value
    step(module)
    assert before.is_deleted()


@pytest.mark.parametrize("writer", ["mxnet", "mxnet-two-contexts", "version-1"])
def test_saved_momentum_is_read(writer):
    """Each file was written after one `step` of `linear()`."""
    module = linear()
    module.load_optimizer_states(FIXTURES / f"{writer}.states")
    step(module)
    assert weight(module) == [[-1.5, -3]]


def test_states_of_another_model_are_refused_and_change_nothing():
    module = linear(inputs=3)
    with pytest.raises(mx.MXNetError, match=r"state of 'fc_weight' is float32\[1, 2\]"):
        module.load_optimizer_states(FIXTURES / "version-1.states")
    assert module._updater.states == {}


def test_an_optimizer_in_python_updates_each_weight():
    @mx.optimizer.register
    class Halving(mx.optimizer.SGD):
        def update(self, index, weight, grad, state):
            weight -= grad / 4

    module = linear(optimizer="halving")
    step(module)
    assert weight(module) == [[-0.5, -1]]


def test_contexts_share_a_batch_by_their_loads():
    module = linear(context=[mx.cpu(0), mx.cpu(1)], work_load_list=[2, 1])
    step(module, np.ones((3, 2)))
    assert [len(part) for part in module.get_outputs(False)[0]] == [2, 1]
    assert_close(module._exec_group.param_arrays[0], [np.full((1, 2), -1.5)] * 2)
    with pytest.raises(ValueError, match="too small to be split over 2"):
        step(module, np.ones((1, 2)))


def test_parameters_survive_a_file_and_a_failed_load(tmp_path):
    module, other = linear(), linear()
    step(module)
    module.save_params(tmp_path / "net.params")
    other.load_params(tmp_path / "net.params")
    with pytest.raises(mx.MXNetError, match=r"fc_weight has shape \(1, 2\), but .* \(3,\)"):
        other.set_params({"fc_weight": nd.ones(3)}, {})
    with pytest.raises(mx.MXNetError, match=r"fc_weight would need the shape \(1, 3\)"):
        step(other, np.ones((2, 3)))
    assert weight(other) == [[-1, -2]]


def test_what_is_not_supported_is_named():
    with pytest.raises(mx.MXNetError, match="group2ctxs is not supported"):
        linear(group2ctxs={"a": mx.cpu()})
    with pytest.raises(mx.MXNetError, match="'dist_async' is not supported"):
        linear().init_optimizer("dist_async", force_init=True)
    with pytest.raises(TypeError, match="takes a DataBatch"):
        linear().forward(nd.ones((2, 2)))


def test_a_short_batch_has_the_first_rows_of_the_states():
    module = mx.mod.Module(mx.sym.var("data") + mx.sym.var("state"), label_names=None, state_names=["state"])
    module.bind([("data", (3, 1))], for_training=False)
    module.init_params()
    module.set_states([[mx.nd.array([[1], [2], [3]])]])
    for rows in (2, 3):
        module.forward(mx.io.DataBatch([mx.nd.zeros((rows, 1))]))
        assert module.get_outputs()[0].asnumpy().ravel().tolist() == [1, 2, 3][:rows]
