"""The built-in backends, and partitions, keep what random graphs compute."""

import copy
import importlib.util
import os

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas

import gluonjax as mx
from gluonjax import amp, autograd, backends, gluon, nd, sym
from gluonjax.gluon import nn
from tests.support import ROOT, assert_close, rand, stack


class RandomNet(gluon.HybridBlock):
    """Each operation reads any of the values before it."""

    def __init__(self, seed):
        super().__init__()
        rng = np.random.RandomState(seed)
        self.plan = [
            (kind, *rng.randint(max(at - 1, 0), at + 1, 2)) for at, kind in enumerate(rng.permutation(8) % 6)
        ]
        self.table = self.params.get_constant("table", rng.uniform(-1, 1, (1, 3, 1, 1)))
        self.convs = stack(
            *(nn.Conv2D(3, 3, padding=1, use_bias=bool(at % 2), groups=1 + 2 * (at == 2)) for at in range(3))
        )
        self.norms = stack(*(nn.BatchNorm(scale=bool(at)) for at in range(2)))
        self.head = stack(nn.Dense(4), nn.BatchNorm())

    def hybrid_forward(self, F, x, table):
        values = [self.norms[1](self.convs[2](self.norms[0](self.convs[0](x))))]
        for kind, left, right in self.plan:
            a, b = values[left], values[right]
            operations = [
                lambda: self.norms[right % 2](self.convs[left % 3](a)),  # noqa: B023
                lambda: F.tanh(self.convs[1](a)),  # noqa: B023
                lambda: a * F.exp(table * 0.5 + F.ones((1, 1, 1, 1))),  # noqa: B023
                lambda: a + F.sigmoid(b),  # noqa: B023
                lambda: F.softmax(a, axis=1) - b,  # noqa: B023
                lambda: F.tanh(a) * b,  # noqa: B023
            ]
            values.append(operations[kind]())
        return self.head(F.tanh(F.add_n(*values)))


@backends.register("test_partition")
def by_parts(symbol, args, aux):
    graph = backends.Graph(symbol, args, aux)
    return graph.partition(
        lambda node: node.op not in ("sigmoid", "softmax", "tanh"), lambda part, *a: part.reference(*a)
    )


def filled(net, x, rng):
    net.initialize()
    net.infer_shape(x)
    for name, param in net.collect_params().items():
        if not isinstance(param, gluon.Constant):
            param.set_data(nd.array(rng.uniform(-0.3, 0.3, param.shape) + name.endswith(("var", "gamma"))))
    net.hybridize()
    return net


def gradients(net, x, names):
    with autograd.record():
        y = net(x)
    y.backward(nd.array(np.cos(np.arange(y.size)).reshape(y.shape)))
    params = net.collect_params()
    return [y, *(params[n].data() if params[n].grad_req == "null" else params[n].grad() for n in names)]


def operators(net):
    return [
        line.split(" = ")[1].split("(")[0]
        for line in net.export(None, remove_amp_cast=False)[0].debug_str().splitlines()
        if " = " in line
    ]


BACKENDS = {
    "fold_batchnorm": (
        1e-4,
        False,
        lambda before, after: after.count("BatchNorm") < before.count("BatchNorm"),
    ),
    "int8": (0.03, False, lambda before, after: "Cast" in after),
    "fold_constants": (1e-4, True, lambda before, after: "exp" in before and "exp" not in after),
    "amp": (0.03, True, lambda before, after: "amp_cast" in after),
    "MKLDNN": (1e-4, True, list.__eq__),
    "test_partition": (1e-4, True, lambda before, after: sorted(before) == sorted(after)),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("backend", BACKENDS)
def test_random_graphs_keep_their_outputs_and_gradients(backend, seed, rng):
    tolerance, trains, has_worked = BACKENDS[backend]
    x = rand(rng, 6, 3, 4, 4)
    plain = filled(RandomNet(seed), x, rng)
    optimized, names = copy.deepcopy(plain), [name for name in plain.collect_params() if "table" not in name]
    optimized.optimize_for(x, backend=backend)
    assert_close(optimized(x), plain(x), rtol=0, atol=tolerance)
    assert has_worked(operators(plain), operators(optimized))
    if not trains:
        with pytest.raises(mx.MXNetError, match=f"'{backend}' made this block fit for inference only"):
            gradients(optimized, x, names)
        return
    for ours, theirs in zip(gradients(optimized, x, names), gradients(plain, x, names), strict=True):
        assert_close(ours, theirs, rtol=0, atol=tolerance * max(1, np.abs(theirs.asnumpy()).max()))


def test_a_compiled_step_refuses_a_folded_block(rng):
    x = rand(rng, 2, 3)
    net = filled(stack(nn.Dense(2), nn.BatchNorm()), x, rng)
    step = gluon.Trainer(net.collect_params(), "sgd").compile(net)
    step(x)
    net.optimize_for(x, backend="fold_batchnorm")
    with pytest.raises(mx.MXNetError, match="inference only"):
        step(x)


@pytest.mark.parametrize("nested", [False, True])
def test_folded_weights_follow_a_write_to_the_originals(nested, rng):
    x = rand(rng, 2, 3)
    net = filled(stack(nn.Dense(2), nn.BatchNorm()), x, rng)
    whole = stack(net) if nested else net
    whole.hybridize()
    for backend in ("fold_batchnorm", "int8"):
        net.optimize_for(x, backend=backend)
    whole(x)
    net[1].beta.data()[:] += 1
    net[0].weight.set_data(-net[0].weight.data())
    symbol, saved = net.export(None)
    expected = net[1](net[0](x))
    assert_close(whole(x), expected, atol=0.01)
    assert_close(
        symbol.eval(data=x, **{key[4:]: value for key, value in saved.items()})[0], expected, atol=0.01
    )


def test_partitions_are_convex():
    x, parts = sym.var("x"), []
    shared = sym.exp(x)
    graph = backends.Graph(sym.sin(shared * 2) + sym.relu(shared), {"x": nd.ones(2)}, {})
    result = graph.partition(
        lambda n: n.op != "relu", lambda part, *a: parts.append(part.ops) or part.reference(*a)
    )
    assert_close(result.eval(x=nd.ones(2)), [[np.sin(2 * np.e) + np.e] * 2])
    assert parts == [["exp", "_mul_scalar", "sin"], ["elemwise_add"]]


def partitioned(lower, **options):
    backends.register("test_kernel")(
        lambda *given: backends.Graph(*given).partition(lambda node: node.op == "square", lower, **options)
    )
    net = nn.HybridLambda(lambda F, x: F.square(x) * 3)
    net.optimize_for(nd.ones(2), backend="test_kernel")
    return net


def pallas_cube(part, x):
    def kernel(source, target):
        target[...] = source[...] ** 3

    return pallas.pallas_call(kernel, jax.ShapeDtypeStruct(x.shape, x.dtype), interpret=True)(x)


@pytest.mark.parametrize(
    ("lower", "differentiable", "slope"),
    [(lambda part, x: x**3, True, [9, 36]), (pallas_cube, False, [6, 12])],
)
def test_the_backends_function_runs_and_the_original_operators_are_exported(lower, differentiable, slope):
    net, x = partitioned(lower, differentiable=differentiable), nd.array([1, 2])
    x.attach_grad()
    with autograd.record():
        y = net(x)
    y.backward()
    assert_close([y, x.grad], [[3, 24], slope])
    assert operators(net) == ["square", "_mul_scalar"]


def test_a_lowering_of_the_wrong_shape_is_refused():
    with pytest.raises(mx.MXNetError, match=r"function for \['square'\] gave"):
        partitioned(lambda part, x: jnp.sum(x))(nd.ones(2))


@pytest.mark.long
def test_the_digits_net_keeps_its_accuracy_in_bfloat16_and_in_int8(tmp_path):
    spec = importlib.util.spec_from_file_location("digits", ROOT / "examples" / "digits.py")
    digits = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(digits)
    batches, x, y = digits.load_data()
    net = digits.build_net()
    digits.train(net, batches, 3)

    def accuracy(model):
        return (model(x).asnumpy().argmax(1) == y.asnumpy()).mean()

    full, large = accuracy(net), net.export(tmp_path / "full")
    assert full > 0.9
    assert accuracy(amp.convert_hybrid_block(net, "bfloat16")) == pytest.approx(full, abs=0.01)
    net.optimize_for(x, backend="int8")
    small = net.export(tmp_path / "small")
    assert accuracy(gluon.SymbolBlock.imports(small[0], "data", small[1])) == pytest.approx(full, abs=0.01)
    assert os.path.getsize(small[1]) < os.path.getsize(large[1]) / 3


def test_int8_leaves_only_the_weights_that_are_named_and_warns_of_other_names():
    net = stack(nn.Dense(1, prefix="fc_"), nn.Dense(1, prefix="last_fc_"))
    net.initialize()
    net.optimize_for(nd.ones((1, 1)), backend="int8", exclude="last_fc_weight")
    assert [name for name in net.collect_params() if name.endswith("int8")] == ["fc_weight_int8"]
    with pytest.warns(UserWarning, match="cannot exclude 'last_fc'"):
        net.optimize_for(nd.ones((1, 1)), backend="int8", exclude=["last_fc"], clear=True)


def test_a_partition_is_exported_as_its_operators(tmp_path):
    net, x = partitioned(lambda part, x: x * x), nd.array([1, 2])
    expected = net(x)
    symbol_file, params_file = net.export(tmp_path / "net")
    assert "_partition" not in sym.load(symbol_file).tojson()
    assert_close(gluon.SymbolBlock.imports(symbol_file, "data", params_file)(x), expected)
