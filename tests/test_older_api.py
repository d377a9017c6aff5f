"""MXNet's older API, where it has no recorded answer: MXNet fails there, or gives times or files."""

import logging

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd, sym
from gluonjax.contrib.svrg_optimization.svrg_module import SVRGModule
from tests.support import assert_close, stack

REGRESSION = sym.LinearRegressionOutput(
    sym.FullyConnected(sym.var("data"), num_hidden=1, no_bias=True, name="fc"), name="softmax"
)


def test_each_snapshot_of_svrg_has_its_own_mean_gradient(rng):
    x, y, weight = rng.randn(4, 2), rng.randn(4, 1), np.ones((2, 1))
    module = SVRGModule(REGRESSION, update_freq=1)
    rates = {"learning_rate": 0.1}
    module.fit(
        mx.io.NDArrayIter(x, y, 2),
        None,
        "mse",
        optimizer_params=rates,
        initializer=mx.init.One(),
        num_epoch=2,
    )
    for _ in range(2):
        snapshot = weight.copy()
        for rows in (x[:2], x[2:]):
            weight -= 0.1 * (rows.T @ rows @ (weight - snapshot) / 2 + x.T @ (x @ snapshot - y) / 4)
    assert_close(module.get_params()[0]["fc_weight"], weight.T)


def test_a_pandas_logger_has_a_row_for_each_report():
    logger, data = (
        mx.notebook.callback.PandasLogger(2, frequent=2),
        mx.io.NDArrayIter(np.ones((6, 2)), np.ones(6), 2),
    )
    mx.mod.Module(REGRESSION).fit(data, None, "mse", num_epoch=2, **mx.notebook.callback.args_wrapper(logger))
    assert logger.train_df[["epoch", "minibatch_count"]].values.tolist() == [[0, 0], [0, 2], [1, 0], [1, 2]]
    assert (len(logger.epoch_df), "mse" in logger.train_df) == (2, True)


def test_a_logger_gets_one_handler(tmp_path):
    for _ in range(2):
        logger = mx.log.get_logger("test_older_api", tmp_path / "log", level=logging.INFO)
    logger.info("once")
    logger.handlers.pop().close()
    assert (tmp_path / "log").read_text() == "once\n"


def test_the_default_context_can_be_set():
    with mx.cpu(1):
        assert mx.Context.default_ctx == mx.cpu(1)
        mx.Context.default_ctx = mx.cpu(2)
        assert nd.ones(1).context == mx.cpu(2)
    assert mx.Context.default_ctx == mx.cpu()


def test_an_operator_on_ndarrays_of_the_older_kind():
    class Triple(mx.operator.NDArrayOp):
        def forward(self, in_data, out_data):
            out_data[0][:] = in_data[0] * 3

    assert Triple()(sym.var("x")).eval(x=nd.ones(1))[0].asscalar() == 3


def test_get_symbol_refuses_what_the_tape_does_not_hold():
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = x.argmax(0) * 2
    with pytest.raises(mx.MXNetError, match="get_symbol cannot look into"):
        autograd.get_symbol(y)


def test_a_saved_structure_must_be_of_the_same_model(tmp_path):
    net = stack(mx.gluon.nn.Dense(1, in_units=1))
    net.initialize()
    net.save(tmp_path / "net")
    with pytest.raises(mx.MXNetError, match="another model: it has no flatten1"):
        stack(mx.gluon.nn.Flatten()).load(tmp_path / "net")


def test_every_bucket_is_converted_to_mixed_precision():
    def graph(key):
        return sym.FullyConnected(sym.var("data"), num_hidden=1, name="fc"), ["data"], []

    module = mx.mod.BucketingModule(graph, 2, fixed_param_names=["fc_bias"])
    module.bind([("data", (2, 1))], for_training=False)
    module.init_params(mx.init.One())
    converted = mx.amp.convert_bucketing_module(module)
    converted.bind([("data", (2, 1))], for_training=False)
    converted.forward(mx.io.DataBatch([nd.array([[2049]])], bucket_key=1, provide_data=[("data", (1, 1))]))
    assert (converted.get_outputs()[0].asscalar(), converted._fixed_param_names) == (2048, ["fc_bias"])


def test_unknown_words_share_one_id():
    ids, _ = mx.rnn.encode_sentences(["axy"], {"a": 0}, unknown_token="?")
    assert ids == [[0, 1, 1]]


def test_a_trainer_resumes_from_its_updaters_states(tmp_path):
    def trainer_at(value):
        weight = gluon.Parameter("weight", shape=(1,), init=mx.init.Constant(value))
        weight.initialize()
        return weight, gluon.Trainer([weight], "sgd", {"learning_rate": 1, "momentum": 0.5})

    def step(weight, trainer):
        with autograd.record():
            loss = weight.data() * 1
        loss.backward()
        trainer.step(1)
        return weight.data().asscalar()

    first, from_file, from_bytes = trainer_at(0), trainer_at(-1), trainer_at(-1)
    assert step(*first) == first[1]._updaters[0].states[0].asscalar() == -1
    states = first[1]._updaters[0].get_states(dump_optimizer=False)
    (tmp_path / "states").write_bytes(states)
    from_file[1].load_states(tmp_path / "states")
    from_bytes[1]._updaters[0].set_states(states)
    assert step(*from_file) == step(*from_bytes) == -2.5
