"""Over random layers, each tuned lowering agrees with the plain one: values and two derivatives."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gluonjax import sym
from gluonjax._compiler.cpu import has_work_for_c, operators
from gluonjax._compiler.cpu.convolution import Method
from gluonjax._compiler.lowering import Environment, evaluate, specialize
from gluonjax._execution.xla import library
from gluonjax._execution.xla.options import compile_program, options_for
from gluonjax._graph.passes.mode import resolve_mode
from gluonjax._ops import OPERATORS, Operator

pytestmark = pytest.mark.default_settings

CHANNELS = [(3, 4, 1), (20, 6, 1), (48, 40, 1), (6, 6, 6), (4, 8, 4), (6, 4, 2)]


def draw(rng, low, high, rank):
    return tuple(map(int, rng.randint(low, high, rank)))


def image(rng, channels, sizes, last):
    batch = int(rng.randint(1, 5))
    layout = {"layout": f"N{'DHW'[-len(sizes) :]}C"} if last else {}
    return (batch, *sizes, channels) if last else (batch, channels, *sizes), layout


def convolution(rng, seed):
    rank = rng.choice([1, 2, 2, 2, 3])
    kernel, stride, dilate = (draw(rng, 1, top, rank) for top in (4, 4, 3))
    channels, filters, groups = CHANNELS[seed % 6]
    spare = rng.randint(0, 3, rank) + (0 if seed // 6 % 2 else 5 * np.array(stride))
    sizes = [(k - 1) * d + 1 + int(extra) for k, d, extra in zip(kernel, dilate, spare, strict=True)]
    shape, layout = image(rng, channels, sizes, seed % 7 == 3)
    window = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": draw(rng, 0, 3, rank)}
    return "Convolution", shape, {**window, "num_filter": filters, "num_group": groups, **layout}


def winograd(rng, seed):
    attrs = {"kernel": (3, 3), "pad": draw(rng, 0, 3, 2), "num_filter": 64}
    if seed:
        return "Convolution", (8, 17, *draw(rng, 18, 22, 2)), {**attrs, "num_filter": 16}
    return "Convolution", (3, 65, *draw(rng, 16, 20, 2)), attrs


def by_batch_size(rng, seed):
    """The filter's gradient takes one form on fewer than 16 images, and another on more."""
    rank, batch = [(2, 3), (2, 16), (1, 2), (2, 1), (2, 17)][seed]
    window = {"kernel": (3, 2), "stride": (1 + seed // 3, 2), "dilate": (2, 1 + seed % 2), "pad": (seed, 1)}
    attrs = {name: each[:rank] for name, each in window.items()}
    return "Convolution", (batch, 16, *draw(rng, 14, 18, rank)), {**attrs, "num_filter": 8}


def many_channels(rng, seed):
    attrs = {"kernel": (2, 2), "pad": (1, 2), "num_filter": [4, 8][seed]}
    return "Convolution", (2, [16, 20][seed], *draw(rng, 6, 9, 2)), attrs


def strided(rng, seed):
    kernel, stride, sizes = [((6, 4), (2, 2), draw(rng, 16, 22, 2)), ((15,), (5,), (83,))][seed]
    attrs = {"kernel": kernel, "stride": stride, "pad": draw(rng, 0, 3, len(kernel)), "num_filter": 4}
    return "Convolution", (2, 3, *sizes), attrs


def over_words(rng, seed):
    return "Convolution", (9, 1 + seed, 7, 5), {"kernel": ([3, 7][seed], 5), "num_filter": 4}


def on_its_own(rng, seed):
    window = {name: draw(rng, 2, 4, 1) for name in ("kernel", "dilate", "pad")}
    return "Convolution", (2, 2, 11), {**window, "num_filter": 9}


def few_terms(rng, seed):
    """On its own, and lowered as if no gradient were wanted."""
    channels, filters, groups = [(3, 5, 1), (8, 4, 2), (3, 6, 3)][seed]
    rank = [2, 2, 1][seed]
    window = {"kernel": draw(rng, 2, 4, rank), "dilate": draw(rng, 1, 3, rank), "pad": draw(rng, 0, 3, rank)}
    attrs = {"stride": (2, 1)[-rank:], "num_filter": filters, "num_group": groups, "no_bias": seed == 1}
    return "Convolution", (2, channels, *draw(rng, 16, 20, rank)), {**window, **attrs}


def few_filters(rng, seed):
    rank = [2, 1, 2][seed]
    window = {"kernel": draw(rng, 2, 4, rank), "pad": draw(rng, 0, 4, rank), "dilate": (1 + seed % 2,) * rank}
    return "Convolution", (2, 17, *draw(rng, 9, 13, rank)), {**window, "num_filter": 1 + seed}


def aligned_planes(rng, seed):
    return "Convolution", (2, 9, 16, 16), {"kernel": (1, 3), "pad": (0, 1), "num_filter": 10}


def mostly_padding(rng, seed):
    dilate = draw(rng, 4, 9, 2)
    attrs = {"kernel": (3, 3), "dilate": dilate, "pad": (dilate[0] + seed, dilate[1]), "num_filter": 3}
    return "Convolution", (2, 5, *draw(rng, 6, 9, 2)), attrs


def narrow_groups(rng, seed):
    window = {"kernel": (2, 2), "stride": draw(rng, 1, 3, 2), "pad": draw(rng, 0, 2, 2)}
    return "Convolution", (2, 8 * (2 + seed), 5, 6), {**window, "num_filter": 32, "num_group": 8}


def large_depthwise(rng, seed):
    kernel = [(11, 7), (70,)][seed]
    window = {
        "kernel": kernel,
        **{name: draw(rng, 1, 3, len(kernel)) for name in ("stride", "dilate", "pad")},
    }
    return "Convolution", (2, 3, *(2 * k + 3 for k in kernel)), {**window, "num_filter": 3, "num_group": 3}


def long_average(rng, seed):
    return "Pooling", (2, 3, 200), {"kernel": (70,), "stride": (40,), "pad": (5,), "pool_type": "avg"}


def ordering(rng, seed):
    attrs = [{"axis": None}, {"k": 3, "axis": 0, "ret_typ": "value", "is_ascend": True}][seed]
    return ["sort", "topk"][seed], draw(rng, 24, 30, 2), attrs


def extreme_position(rng, seed):
    return ["argmax", "argmin"][seed], draw(rng, 64, 70, 1 + seed), {"axis": -1, "keepdims": seed == 1}


def deconvolution(rng, seed):
    rank = rng.choice([1, 2, 2, 3])
    kernel, stride, dilate = (draw(rng, 1, top, rank) for top in (5, 4, 3))
    channels, filters, groups = CHANNELS[seed % 6]
    shape, layout = image(rng, channels, draw(rng, 3, 7, rank) if seed else (1,) * rank, seed % 5 == 3)
    window = {
        "kernel": kernel,
        "stride": stride,
        "dilate": dilate,
        "pad": draw(rng, 0, 2, rank) if seed else (),
    }
    counts = {"num_filter": filters, "num_group": groups, "no_bias": seed % 2 == 0}
    return "Deconvolution", shape, {**window, **counts, **layout, "adj": draw(rng, 0, stride, rank)}


def pooling(rng, seed):
    rank = rng.choice([1, 2, 2, 3])
    sizes = draw(rng, 4, 9, rank) if seed < 8 else (*draw(rng, 4, 6, rank - 1), 16 + seed % 3)
    shape, layout = image(rng, 3, sizes, seed == 3)
    attrs = {
        "kernel": draw(rng, 3, 5, rank) if seed % 3 else (2,) * rank,
        "stride": draw(rng, 1, 3, rank),
        "pad": draw(rng, 0, 2, rank) if seed % 3 else (0,) * rank,
        "pool_type": ["max", "avg", "max", "sum"][seed % 4],
        "pooling_convention": str(rng.choice(["valid", "full"])),
        "count_include_pad": bool(rng.randint(2)),
    }
    return "Pooling", shape, {**attrs, **layout}


def pooled_planes(rng, seed):
    """Lowered as if no gradient were wanted. With "full", the last windows reach past the padding."""
    rank = seed + 1
    window = {"kernel": draw(rng, 3, 5, rank), "stride": (2,) * rank, "pad": draw(rng, 0, 2, rank)}
    sizes = (*draw(rng, 5, 8, rank - 1), 17 + 8 * seed)
    return "Pooling", (2, 3, *sizes), {**window, "pooling_convention": "full"}


def global_pooling(rng, seed):
    shape, layout = image(rng, 67, draw(rng, 4, 6, 1 + seed % 2), seed != 1)
    return "Pooling", shape, {"global_pool": True, "pool_type": "max" if seed else "avg", **layout}


def batch_norm(rng, seed):
    return "BatchNorm", draw(rng, 3, 7, 2 + seed), {"axis": -1, "fix_gamma": seed == 1}


def dense(rng, seed):
    shape = (int(rng.randint(20, 40)), *draw(rng, 2, 5, 1 + seed % 2))
    return "FullyConnected", shape, {"num_hidden": [9, 2, 17][seed], "flatten": seed == 0}


def local_response(rng, seed):
    return "LRN", draw(rng, 2, 6, 4), {"nsize": 3, "alpha": 0.9, "beta": [0.75, 0.6][seed]}


def softmax(rng, seed):
    return "softmax", draw(rng, 2, 6, 3), {"axis": 1}


def cross_entropy(rng, seed):
    def picked(data):
        labels = sym.BlockGrad(sym.floor(sym.sum(data, axis=seed - 1) * 9))  # some are out of range
        logs = sym.log_softmax(data * 3, axis=seed - 1)
        return sym.pick(logs, labels, axis=seed - 1, keepdims=seed == 1, mode=["clip", "wrap"][seed % 2])

    return picked, draw(rng, 2, 6, 3), {}


def recurrent(rng, seed):
    mode = ["lstm", "gru", "rnn_tanh"][seed]
    attrs = {"mode": mode, "state_size": 3, "num_layers": 1, "bidirectional": seed == 2}
    return "RNN", draw(rng, 1, 5, 3), attrs


def wide_recurrent(rng, seed):
    """Wide enough for its steps, or else its products, to be taken in C."""
    mode = ["lstm", "gru", "rnn_tanh"][seed]
    attrs = {
        "mode": mode,
        "state_size": [70, 70, 90][seed],
        "num_layers": 1,
        "bidirectional": seed < 2,
        "state_outputs": True,
    }

    def layer(data):
        outputs = sym.RNN(data, sym.var("weights") / 8, **attrs)
        return sym.concat(*(each.reshape(-1) for each in outputs), dim=0)

    return layer, (3, 9, 2), {}


def normalized(rng, seed):
    """With each activation that moves into BatchNorm, and with enough rows for several tasks."""

    def layer(data):
        y = sym.BatchNorm(
            sym.Convolution(data, kernel=(1, 1), num_filter=[37, 16][seed], no_bias=True), fix_gamma=False
        )
        return sym.clip(y, -0.5, 0.25) if seed else sym.relu(y)

    return layer, (3, 2, 19, 21), {}


COUNTS = {convolution: 12, winograd: 2, deconvolution: 8, pooling: 11}
COUNTS |= {few_terms: 3, few_filters: 3, mostly_padding: 3, narrow_groups: 2, aligned_planes: 1}
COUNTS |= {
    over_words: 2,
    on_its_own: 1,
    strided: 2,
    by_batch_size: 5,
    many_channels: 2,
    large_depthwise: 2,
    long_average: 1,
    ordering: 2,
    extreme_position: 2,
}
COUNTS |= {global_pooling: 3, batch_norm: 3, dense: 3, recurrent: 3, wide_recurrent: 3, normalized: 2}
COUNTS |= {local_response: 2, softmax: 1, cross_entropy: 3, pooled_planes: 3}
FOR_PREDICTION = (few_terms, winograd, pooled_planes)
CASES = [(kind, seed) for kind, count in COUNTS.items() for seed in range(count)]
SHORT_CASES = [(kind, seed) for kind, seed in CASES if seed < 6]


def build(kind, seed):
    """The layer's graph, and values for its inputs."""
    rng = np.random.RandomState(seed)
    name, shape, attrs = kind(rng, seed)
    dtype = "float64" if seed % 5 == 2 else "float32"
    layer = (name if callable(name) else getattr(sym, name))(sym.var("data"), **attrs)
    layer = layer if kind in (on_its_own, few_terms) else sym.identity(layer)
    arguments, _, states = layer.infer_shape(data=shape)
    names = [*layer.list_arguments(), *layer.list_auxiliary_states()]
    shapes = dict(zip(names, [*arguments, *states], strict=True))
    graph = resolve_mode(layer._graph(), training=True)
    return graph, [rng.uniform(-1, 1, shapes[node.name]).astype(dtype) for node in graph.inputs]


def derivatives(graph, values, tuned, for_gradient, lanes=0):
    """The output, its gradients, and the gradients of their squares."""

    def loss(values):
        (output,) = evaluate(graph, values, Environment(tuned, key=jax.random.key(0)))
        slopes = np.cos(np.arange(output.size)).reshape(output.shape).astype(output.dtype)
        return (slopes * output * (1 + output / 8)).sum(), output

    def penalty(values):
        gradients, output = jax.grad(loss, has_aux=True)(values)
        return sum(jnp.square(each).sum() for each in gradients), [output, *gradients]

    graph = specialize(graph, values, tuned, for_gradient=for_gradient, lanes=lanes)
    lowered = jax.jit(jax.grad(penalty, has_aux=True)).lower(values)
    compiled = compile_program(lowered, options_for(lowered, False)) if tuned else lowered.compile()
    return jax.tree.leaves(compiled(values))


@pytest.mark.parametrize(
    "kind, seed",
    [pytest.param(*case, marks=() if case in SHORT_CASES else pytest.mark.long) for case in CASES],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_tuned_agrees_with_plain(kind, seed):
    graph, values = build(kind, seed)
    wide = values[0].dtype == np.float64
    with jax.enable_x64(wide):
        of = partial(derivatives, graph, values, for_gradient=kind not in FOR_PREDICTION)
        expected = of(tuned=False)
        for lanes in {0, library.lanes() if has_work_for_c(graph) and not wide else 0}:
            for tuned, plain in zip(of(tuned=True, lanes=lanes), expected, strict=True):
                assert (tuned.dtype, tuned.shape) == (plain.dtype, plain.shape)
                tolerance = (1e-11 if wide else 1e-4) * max(np.abs(plain).max(), 1)
                np.testing.assert_allclose(tuned, plain, rtol=0, atol=tolerance, equal_nan=False)


def tuned_nodes(kind, seed):
    graph, values = build(kind, seed)
    both = (specialize(graph, values, True, (), kind not in FOR_PREDICTION, lanes=lanes) for lanes in (0, 16))
    return [node for tuned in both for node in tuned.nodes if node.op]


def test_the_cases_reach_every_lowering():
    nodes = [node for case in SHORT_CASES for node in tuned_nodes(*case)]
    assert {node.attrs["method"] for node in nodes if node.op is operators.CONVOLVE} == set(Method)
    private = {node.op for node in nodes if node.op is not OPERATORS[node.op.name]}
    between_layers = {
        operators.STORE,
        operators.FOLD_BATCH_NORM,
        operators.PANELS,
        operators.LARGEST_OF_TAPS,
        operators.PREDICT,
        operators.PREDICT_PAIR,
    }  # see test_rewrite.py
    assert private | between_layers == {op for op in vars(operators).values() if isinstance(op, Operator)}
