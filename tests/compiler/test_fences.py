"""Arithmetic happens as written, and NaN survives a maximum, however a program is run."""

import jax
import numpy as np
import pytest
from jax.sharding import Mesh

import gluonjax as mx
from gluonjax import autograd, gluon, nd, sym
from gluonjax.gluon import nn

pytestmark = pytest.mark.default_settings


class NumPy:
    """What the formulas need of `F`, for the reference."""

    def __getattr__(self, name):
        return getattr(np, name.removeprefix("broadcast_").replace("div", "divide"))

    def slice_axis(self, x, axis, begin, end):
        return np.take(x, range(begin, end), axis)

    def relu(self, x):
        return np.maximum(x, 0)

    def Pooling(self, x, **window):
        return x.reshape(len(x), 1, 32, 2, 32, 2).max((3, 5))


def row_maximum(F, x):
    return F.max(x, axis=1, keepdims=True)


# `n` holds whole numbers, `p` numbers up to 1, and `bad` a few NaN among them.
EXACT = {
    "an epsilon": lambda F, n, p, bad: 1 - p + 1e-8,
    "an epsilon across a reshape": lambda F, n, p, bad: (1 - p).reshape((4, -1)) + 1e-8,
    "a large shift": lambda F, n, p, bad: p + 1e6 - 1e6,
    "two factors": lambda F, n, p, bad: p * 1e30 * 1e30 * 1e-30,
    "float16 factors": lambda F, n, p, bad: (p / 50).astype("float16") * 1000 * 1000,
    "a constant divisor": lambda F, n, p, bad: n * 41 / 41,
    "a constant dividend": lambda F, n, p, bad: F.ones_like(n) * 41 / 41,
    "a divisor for each row": lambda F, n, p, bad: F.broadcast_div(n, row_maximum(F, n)),
    "one element": lambda F, n, p, bad: F.max(n * 0 + 41).reshape((1,)) / 41,
    "two divisors": lambda F, n, p, bad: n * 1e30 / (p * 1e25) / (n * 1e25),
    "a quotient as divisor": lambda F, n, p, bad: n / (p / n),
    "a root as divisor": lambda F, n, p, bad: n / F.sqrt(n * n),
    "the root of a square": lambda F, n, p, bad: F.sqrt(F.square(n * 1e20)),
    "a mean": lambda F, n, p, bad: F.mean(F.slice_axis(n * 0 + 1, axis=1, begin=0, end=41), axis=1),
    "a mask": lambda F, n, p, bad: bad * (n > 500).astype("float32"),
    "a rounding": lambda F, n, p, bad: p.astype("float16").astype("float32"),
    "a maximum": lambda F, n, p, bad: F.max(bad, axis=1),
    "a minimum": lambda F, n, p, bad: F.min(bad, axis=0),
    "a maximum of all": lambda F, n, p, bad: F.max(bad).reshape((1,)),
    "pooling": lambda F, n, p, bad: F.Pooling(bad.reshape((-1, 1, 64, 64)), kernel=(2, 2), stride=(2, 2)),
    "a sum of ReLUs": lambda F, n, p, bad: F.sum(F.floor(F.relu(bad)), axis=1),
    "a sum of clipped values": lambda F, n, p, bad: F.sum(F.clip(bad, 2, 3), axis=1),
}
OVERFLOWING = {
    "the logarithm of a power": lambda F, n, p, bad: F.log(F.exp(n * 100)),
    "two powers": lambda F, n, p, bad: F.exp(n * 200) * F.exp(n * -200),
    "a power as divisor": lambda F, n, p, bad: F.exp(n * 200) / F.exp(n * 200),
}
FORMULAS = EXACT | OVERFLOWING


def operands():
    rng = np.random.RandomState(0)
    n = rng.randint(1, 1000, (128, 128)).astype("float32")
    p = np.where(rng.rand(128, 128) < 0.5, 1, rng.uniform(0.01, 1, n.shape)).astype("float32")
    return n, p, np.where(rng.rand(128, 128) < 0.004, np.nan, p).astype("float32")


class AllFormulas(nn.HybridBlock):
    def hybrid_forward(self, F, *operands):
        return [formula(F, *operands) for formula in FORMULAS.values()]


def eager(arrays, folder):
    return AllFormulas()(*arrays)


def hybridized(arrays, folder):
    block = AllFormulas()
    block.hybridize()
    return block(*arrays)


def recorded(arrays, folder):
    for array in arrays:
        array.attach_grad()
    with autograd.record():
        return hybridized(arrays, folder)


def executor(arrays, folder):
    group = sym.Group(AllFormulas()(*map(sym.var, "abc")))
    return group.eval(**dict(zip("abc", arrays, strict=True)))


def compiled_step(arrays, folder, mesh=None):
    layer = nn.Dense(1, in_units=128)
    layer.initialize()
    trainer = gluon.Trainer(layer.collect_params(), "sgd")
    return trainer.compile(lambda *batch: (layer(batch[1]), AllFormulas()(*batch)), mesh)(*arrays)[1]


def on_a_mesh(arrays, folder):
    return compiled_step(arrays, folder, Mesh(np.array(jax.devices()[:2]), ["data"]))


def pure_function(arrays, folder):
    apply, params, state = mx.functional(AllFormulas())
    return jax.jit(apply)(params, state, *(array.to_jax() for array in arrays))[0]


def exported(arrays, folder):
    _, path = AllFormulas().export_hlo(folder / "formulas", *arrays, dynamic_batch=False)
    with open(path, "rb") as stream:
        return jax.export.deserialize(bytearray(stream.read())).call(*(array.to_jax() for array in arrays))


@pytest.mark.parametrize(
    "run", [eager, hybridized, recorded, executor, compiled_step, on_a_mesh, pure_function, exported]
)
def test_each_operation_rounds_its_own_result(run, tmp_path):
    results = run([nd.array(each) for each in operands()], tmp_path)
    for (name, formula), result in zip(FORMULAS.items(), results, strict=True):
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(result, formula(NumPy(), *operands()), name)


def hybrid(function):
    block = nn.HybridLambda(function)
    block.hybridize()
    return block


def test_the_body_of_a_loop_is_kept_as_written_too():
    def body(row, state):
        return [1 - row + 1e-8, state * 41 / 41], state

    block = hybrid(lambda F, x: F.contrib.foreach(body, x, F.ones(1))[0])
    small, one = block(nd.ones((3, 1)))
    assert (small.asnumpy() == np.float32(1e-8)).all() and (one.asnumpy() == 1).all()


def test_so_is_a_gradient():
    block, x = hybrid(lambda F, x: (x.astype("float16") * 1000 * 1000, x / 41)), nd.array([1e-3])
    x.attach_grad()
    for output, head, expected in [(0, nd.array([2**-10], dtype="float16"), 976.5), (1, nd.array([41]), 1)]:
        with autograd.record():
            result = block(x)[output]
        result.backward(head)
        assert x.grad.asscalar() == expected


def test_a_pure_function_keeps_parameters_that_are_closed_over_apart():
    layer = nn.Dense(1, in_units=1, weight_initializer="ones", bias_initializer=mx.init.Constant(-1))
    net = nn.HybridSequential()
    net.add(layer, nn.HybridLambda(lambda F, x: x + 1e-8))
    net.initialize()
    apply, params, state = mx.functional(net)
    assert jax.jit(lambda x: apply(params, state, x)[0])(np.ones((1, 1), "float32")) == np.float32(1e-8)


def test_a_pure_function_outside_jit_compiles_once(compilations):
    apply, params, state = mx.functional(nn.HybridLambda(lambda F, x: F.softmax(x).mean(axis=1) / 3))
    for _ in range(2):
        compilations.take()
        apply(params, state, np.ones((2, 3), "float32"))
    assert compilations.take() == 0


@pytest.mark.parametrize("width, dtype", [(41, "float32"), (49, "float64")])
def test_a_flat_position_over_the_width_gives_the_row(width, dtype):
    rows = nd.floor(nd.array([width, 2 * width], dtype=dtype) / width)
    assert rows.asnumpy().tolist() == [1, 2]


def test_one_confident_sample_does_not_turn_the_weights_to_nan():
    net = nn.Dense(1, "sigmoid", use_bias=False, in_units=1, weight_initializer="ones")
    loss = gluon.loss.SigmoidBinaryCrossEntropyLoss(from_sigmoid=True)
    net.initialize()
    net.hybridize()
    loss.hybridize()
    np.testing.assert_allclose(loss(nd.ones((2, 1)), nd.array([[1], [0]])), [0, -np.log(1e-12)], atol=1e-5)
    with autograd.record():
        losses = loss(net(nd.array([[20], [-1]])), nd.array([[1], [0]]))
    losses.backward()
    gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.01}).step(2)
    assert net.weight.data().asscalar() == pytest.approx(1 + 0.01 / 2 / (1 + np.e))


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_precision_setting_lasts_as_long_as_its_block(hybridize, rng):
    values = rng.rand(47, 47).astype("float32")
    square = hybrid(lambda F, x: F.dot(x, x))
    square.hybridize(hybridize)
    matrix, exact = nd.array(values) + 0, values.astype("float64") @ values

    def error():
        return np.abs([square(matrix).asnumpy() / exact - 1 for _ in range(3)]).max()

    for _ in range(2):
        with jax.default_matmul_precision("F16_F16_F16"):
            assert error() > 1e-4
        assert error() < 1e-5
