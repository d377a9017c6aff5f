"""Each direct route against its operator's own function and `jax.vjp` of it."""

import itertools

import jax
import numpy as np
import pytest

from gluonjax._execution.numpy import threads
from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes import (
    ROUTES,
    activation,
    arithmetic,
    convolution,
    rnn,
    softmax,
    windows,
)
from gluonjax._ops.convolution import channels_last, transposed_edges, window_of
from gluonjax._ops.facts import Fact
from gluonjax._ops.table import OPERATORS

SPECIALS = [np.nan, np.inf, -np.inf]
TOLERANCE = {"float32": 1e-5, "float64": 1e-13}


class Case:
    """An operator with the shapes of its first inputs. Its shape rule gives the others."""

    def __init__(self, name, *shapes, **given):
        self.op = OPERATORS[name]
        self.attrs = self.op.with_defaults(self.op.parse(given))
        self.label = "-".join(map(str, [name, *shapes, *given.values()])).replace(" ", "")
        count = len(self.op.input_names(self.attrs, len(shapes)))
        facts = [Fact(shape) for shape in (*shapes, *[None] * (count - len(shapes)))]
        if count > len(shapes):
            self.op.shape(self.attrs, facts, [Fact() for _ in self.op.output_names(self.attrs)])
        self.shapes = [fact.shape for fact in facts]

    def plan(self, values, needed=None):
        forms = [Form(each.shape, each.dtype) for each in values]
        attrs = {key: value for key, value in self.attrs.items() if key not in self.op.runtime}
        return ROUTES[self.op.name](attrs, forms, needed or [True] * len(values))

    def run(self, values, heads, needed=None):
        """The route's results and gradients. Its backward pass must give the same when it runs again."""
        route = self.plan(values, needed)
        with np.errstate(all="ignore"):
            results, saved = route.forward(*values, *(np.float64(self.attrs[n]) for n in self.op.runtime))
            assert [each.shape for each in results] == list(route.shapes)
            if not heads:
                return list(results), []
            gradients = [None if each is None else each.copy() for each in route.backward(saved, *heads)]
            np.testing.assert_equal(list(route.backward(saved, *heads)), gradients)
        return list(results), gradients

    def apply(self, *values):
        key = {"key": jax.random.key(0)} if self.op.random else {}
        return self.op.apply(values, self.attrs | key)

    def reference(self):
        @jax.jit
        def both(values, heads):
            def split(*values):
                results = self.apply(*values)
                return results[: len(heads)], results[len(heads) :]

            outputs, pull, states = jax.vjp(split, *values, has_aux=True)
            return outputs + states, list(pull(heads))

        return both

    def draw(self, rng, dtype):
        """Inputs and gradients of the outputs. They are halves, so there are ties and values on a bound."""
        values = [(rng.randint(-4, 5, shape) / 2).astype(dtype) for shape in self.shapes]
        if self.op.name == "BatchNorm":
            values[4] = np.abs(values[4]) + 1
        if self.op.name == "RNN":
            values[1] /= 4
        shapes = self.plan(values).shapes[: len(self.op.output_names(self.attrs))]
        return values, [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def sliding(name, shape, kernel, **given):
    rank = len(shape) - 2
    sizes = {key: given[key] for key in ("stride", "dilate", "pad", "adj") if key in given}
    window = {
        key: tuple(np.broadcast_to(value, rank).tolist())
        for key, value in {"kernel": kernel, **sizes}.items()
    }
    return Case(name, shape, **given | window)


def conv(shape, filters, kernel, **given):
    return sliding("Convolution", shape, kernel, num_filter=filters, **given)


def deconv(shape, filters, kernel, **given):
    return sliding("Deconvolution", shape, kernel, num_filter=filters, **given)


def recurrent(mode, shape=(4, 3, 5), **given):
    return Case("RNN", shape, mode=mode, **{"state_size": 6, "num_layers": 1} | given)


CONVOLUTIONS = [
    conv((3, 4, 6, 7), 5, 3, pad=1),  # The gradient is gathered.
    conv((1, 8, 3, 2), 5, 3, pad=1, no_bias=True),  # It is added up.
    conv((2, 2, 9, 8), 3, (3, 2), dilate=(2, 3), pad=(1, 0)),
    conv((2, 2, 8, 8), 1, 2, pad=3),  # Some windows hold only padding.
    conv((2, 3, 9, 10), 4, 3, stride=2, pad=1),
    conv((1, 3, 12, 11), 4, (7, 3), stride=(2, 3), pad=(3, 0), dilate=(1, 2)),
    conv((2, 3, 5, 4), 4, 1),
    conv((2, 1, 5, 4), 1, 1),
    conv((2, 4, 5, 4), 6, 1, num_group=2),
    conv((2, 3, 7, 6), 4, 1, stride=2),
    conv((2, 3, 4, 4), 4, 1, pad=1),
    conv((2, 6, 7, 8), 6, 3, pad=1, num_group=6),
    conv((3, 6, 7, 8), 6, 3, stride=2, pad=1, num_group=6),
    conv((2, 3, 9, 10), 6, 2, stride=3, num_group=3),  # Some inputs are in no window.
    conv((2, 6, 6, 5), 4, 3, stride=(1, 2), num_group=2),
    conv((1, 3, 3, 3), 2, 3),
    conv((3, 4, 21), 5, 3, dilate=2, pad=2),
    conv((1, 1, 21), 2, 4, stride=3),
    conv((2, 2, 4, 5, 6), 3, (2, 3, 2), stride=(2, 1, 1), pad=1),
    conv((2, 6, 5, 4), 6, (3, 2), pad=1, num_group=2, layout="NHWC"),
    deconv((2, 4, 4, 5), 3, 4, stride=2, pad=1, no_bias=False),
    deconv((2, 4, 4, 5), 3, 2, stride=2),
    deconv((2, 2, 7, 8), 3, 3, pad=1),
    deconv((2, 2, 7, 8), 3, 3, adj=1),
    deconv((2, 4, 3, 4), 3, 3, stride=2, pad=(1, 0), adj=1),
    deconv((2, 4, 3, 4), 3, 1),
    deconv((2, 4, 3, 4), 3, 1, adj=1),
    deconv((2, 4, 3, 4), 3, 3, stride=2, target_shape=(6, 7)),
    deconv((2, 6, 3, 4), 4, 2, stride=(3, 2), dilate=(1, 3), num_group=2),
    deconv((1, 3, 9), 3, 5, stride=3, pad=1, num_group=3),
    deconv((2, 2, 3, 2, 4), 3, 3, stride=2, pad=1, layout="NDHWC", no_bias=False),
]
POOLINGS = [
    sliding("Pooling", shape, kernel, pool_type=kind, **given)
    for kind in ("max", "avg")
    for shape, kernel, given in [
        ((2, 3, 7, 8), 2, {"stride": 2}),
        ((3, 2, 7, 8), 3, {"stride": 2, "pad": 1}),
        ((1, 2, 8, 9), (3, 2), {"stride": (2, 3), "pad": 1, "pooling_convention": "full"}),
        ((2, 5, 6, 3), 3, {"pad": 1, "layout": "NHWC", "count_include_pad": False}),
        ((2, 3, 11), 4, {"stride": 3, "pooling_convention": "same"}),
        ((2, 2, 600), 300, {"stride": 300}),  # A byte cannot count these taps.
        ((2, 2, 4, 5, 4), 2, {"stride": (2, 1, 2)}),
    ]
] + [
    # Some windows hold only padding. For a maximum, the route leaves those to the operator.
    sliding(
        "Pooling", (1, 2, 7, 8), (3, 2), pool_type="avg", stride=(2, 3), pad=1, pooling_convention="full"
    ),
    sliding("Pooling", (2, 3, 5, 6), 2, pool_type="sum"),
    Case("Pooling", (2, 3, 5, 6), pool_type="avg", global_pool=True),
    Case("Pooling", (2, 7, 3), pool_type="sum", global_pool=True, layout="NWC"),
]
OTHERS = [
    *(Case("Activation", (3, 4, 5), act_type=kind) for kind in ("relu", "sigmoid", "tanh")),
    *(Case(name, (4, 9)) for name in ("relu", "sigmoid", "tanh", "_npx_relu", "_npi_tanh")),
    *(Case("clip", (3, 4, 5), a_min=a, a_max=b) for a, b in [(0, 1.5), (1, -1), (np.nan, 1), (-np.inf, 0)]),
    *(Case("LeakyReLU", (3, 4, 5), slope=slope) for slope in (0, 0.1)),
    *(Case("UpSampling", (2, 3, 4, 5), scale=scale, sample_type="nearest") for scale in (1, 3)),
    *(
        Case("_contrib_BilinearResize2D", shape, height=height, width=width, align_corners=aligned)
        for shape, height, width in [((2, 3, 4, 5), 7, 13), ((1, 2, 9, 1), 4, 6), ((2, 2, 7, 5), 7, 1)]
        for aligned in (False, True)
    ),
    Case("_contrib_BilinearResize2D", (2, 3, 4, 5), (2, 1, 8, 10), mode="like"),
    Case("BatchNorm", (3, 4, 5, 6), training=True, fix_gamma=False),
    Case("BatchNorm", (3, 4, 5, 6), fix_gamma=False),
    Case("BatchNorm", (40, 4), training=True, output_mean_var=True, momentum=0.7),
    Case("BatchNorm", (3, 4, 5), training=True, use_global_stats=True, output_mean_var=True, axis=0),
    Case("BatchNorm", (3, 4, 5), training=True, fix_gamma=False, axis=-1),
    Case("BatchNorm", (2, 3, 4, 5), training=True, fix_gamma=False, axis=2),
    Case("LayerNorm", (2, 3, 40)),
    Case("LayerNorm", (2, 7, 3, 4), axis=1, eps=0.1),
    Case("LayerNorm", (9,)),
    *(
        Case(name, shape, **given)
        for name in ("softmax", "log_softmax")
        for shape, given in [((3, 40), {}), ((5, 8, 3), {"temperature": 2}), ((2, 5, 3, 4), {"axis": 1})]
    ),
    Case("FullyConnected", (3, 4, 5), num_hidden=6),
    Case("FullyConnected", (3, 4, 5), num_hidden=1, flatten=False),
    Case("FullyConnected", (1, 4), num_hidden=3, no_bias=True),
    Case("FullyConnected", (4,), num_hidden=3),
    Case("FullyConnected", (4,), num_hidden=3, flatten=False),
    Case("dot", (4,), (4,)),
    Case("dot", (2, 3, 4), (4, 5, 2)),
    Case("dot", (4, 2, 3), (5, 2, 4), transpose_a=True, transpose_b=True),
    Case("dot", (4, 3), (4,), transpose_a=True),
    Case("batch_dot", (2, 3, 4), (2, 4, 5)),
    Case("batch_dot", (2, 3, 4, 1), (2, 3, 5, 1), transpose_b=True),
    Case("batch_dot", (2, 4, 3), (2, 4, 5), transpose_a=True),
    Case("Embedding", (4, 5), input_dim=2, output_dim=3),
]
RECURRENT = [
    *(recurrent(mode, num_layers=2, bidirectional=True, state_outputs=True) for mode in ("lstm", "gru")),
    *(recurrent(mode, state_outputs=True) for mode in ("rnn_relu", "rnn_tanh")),
    recurrent("lstm", (1, 1, 1), p=0.5, training=True),
    recurrent("gru", num_layers=2, p=0.5),
]
CASES = CONVOLUTIONS + POOLINGS + OTHERS + RECURRENT


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.label)


def batch_last(values):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(values, 0, -1)), -1, 0)


def with_gaps(values):
    return values[::-1].repeat(2, -1)[::-1][..., ::2] if values.ndim > 1 else values.repeat(2)[::2]


def shifted(values):
    """A copy that starts one element past an aligned address."""
    return np.concatenate([values.ravel()[:1], values.ravel()])[1:].reshape(values.shape)


def arranged(order, arrays):
    views = [order(each).view() for each in arrays]
    for view in views:
        view.flags.writeable = False
    return views


def assert_agree(actual, expected, tell_nan_from_infinity=True):
    for ours, theirs in zip(itertools.chain(*actual), itertools.chain(*expected), strict=True):
        theirs = np.asarray(theirs)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if not tell_nan_from_infinity:
            ours, theirs = (np.where(np.isfinite(each), each, np.nan) for each in (ours, theirs))
        tolerance = TOLERANCE[ours.dtype.name]
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * scale)


def filter_gradient(case, data, head):
    """A sum over windows. XLA's own spreads NaN through the zeros that it puts between strides and groups."""
    slide, last = window_of(case.attrs), channels_last(case.attrs["layout"])
    large, small = (np.moveaxis(each, -1, 1) if last else each for each in (data, head))
    before = slide.pad
    if case.op.name == "Deconvolution":
        large, small = small, large
        before = [cut for cut, _ in transposed_edges(case.attrs, small.shape[2:])]
    large = np.pad(large, [(0, 0), (0, 0), *((pad, 9) for pad in before)])
    totals = []
    for tap in np.ndindex(slide.kernel):
        axes = zip(tap, slide.dilate, slide.stride, small.shape[2:], strict=True)
        met = large[..., *(slice(t * gap, t * gap + n * step, step) for t, gap, step, n in axes)]
        pair = (x.reshape(len(x), case.attrs["num_group"], -1, small[0, 0].size) for x in (small, met))
        totals.append(np.einsum("ngop,ngip->goi", *pair))
    total = np.stack(totals, -1).reshape(small.shape[1], -1, *slide.kernel)
    return np.moveaxis(total, 1, -1) if last else total


def lower_thresholds(patch, block):
    patch.setattr(windows, "BLOCK", block)
    for module in (threads, windows, convolution):
        patch.setattr(module, "CORES", 3)
    patch.setattr(convolution, "LEAST_COLUMNS", 1)
    patch.setattr(arithmetic, "LONGEST_RUN", 7)
    patch.setattr(arithmetic, "LONGEST_CHAIN", 3)
    patch.setattr(arithmetic, "SHORTEST_DOT", 2)
    patch.setattr(activation, "MANY", 1)
    patch.setattr(threads, "_FLOPS_OF_A_PART", 1)
    patch.setattr(threads, "_NARROWEST_PART", 1)
    patch.setattr(softmax, "SHORT_ROW", 1)
    patch.setattr(rnn, "STEPS_TO_TRANSPOSE", 1)


@each_of(CASES)
def test_a_route_equals_its_operator(case, rng, monkeypatch):
    reference, (values, heads) = case.reference(), case.draw(rng, "float32")
    expected = reference(values, heads)
    for order in (np.ascontiguousarray, np.asfortranarray, batch_last, with_gaps):
        assert_agree(case.run(arranged(order, values), arranged(order, heads)), expected)
    for block in (1, 100, 700):
        with monkeypatch.context() as patch:
            lower_thresholds(patch, block)
            assert_agree(case.run(values, heads), expected)
    repeated = [np.broadcast_to(each[:1], each.shape) for each in heads]
    assert_agree(case.run(values, repeated), reference(values, repeated))

    for special, spoiled, count in itertools.product(SPECIALS, (0, len(values)), (1, 6)):
        arrays = [each.copy() for each in values + heads]
        arrays[spoiled].flat[rng.randint(arrays[spoiled].size, size=count)] = special
        pair = arrays[: len(values)], arrays[len(values) :]
        results, gradients = reference(*pair)
        if case in CONVOLUTIONS:
            gradients[1] = filter_gradient(case, arrays[0], arrays[-1])
        # A cell's slopes are multiplied in another order, so an infinite gradient may stay so, or become NaN.
        exact = case not in RECURRENT or not spoiled
        assert_agree(case.run(*pair), (results, gradients), tell_nan_from_infinity=exact)


@each_of(CASES[::5] + RECURRENT[2:4])
def test_float64_keeps_its_precision(case, rng):
    values, heads = case.draw(rng, "float64")
    with jax.enable_x64():
        assert_agree(case.run(values, heads), case.reference()(values, heads))


@each_of(CASES)
def test_neither_alignment_nor_the_other_gradients_change_a_bit(case, rng):
    values, heads = case.draw(rng, "float32")
    values[0] += rng.uniform(0, 0.1, values[0].shape)
    results, gradients = case.run(values, heads)
    np.testing.assert_equal(
        case.run(arranged(shifted, values), arranged(shifted, heads)), (results, gradients)
    )
    np.testing.assert_equal(case.run(values, [], [False] * len(values))[0], results)
    for at, gradient in enumerate(gradients):
        needed = [each == at for each in range(len(values))]
        np.testing.assert_array_equal(case.run(values, heads, needed)[1][at], gradient)


def test_a_stack_of_layers_keeps_the_batch_last(rng):
    for case in (conv((3, 4, 6, 7), 5, 3, stride=2), POOLINGS[1], Case("BatchNorm", (3, 4, 6, 7))):
        values, heads = case.draw(rng, "float32")
        route = case.plan(values)
        (output, *_), saved = route.forward(*values)
        for maps in (output, route.backward(saved, *heads)[0]):
            assert np.moveaxis(maps, 0, -1).flags.c_contiguous


@pytest.mark.parametrize("shape", [(1_000_000, 2), (4, 2, 250_000)])
def test_long_sums_stay_accurate_far_from_zero(shape, rng):
    case = Case("BatchNorm", shape, training=True, output_mean_var=True, eps=0)
    data = (100.1 + rng.standard_normal(shape)).astype("float32")
    (_, mean, inverse, *_), _ = case.run([data, *np.ones((4, 2), "float32")], [])
    rows = data.swapaxes(0, 1).reshape(2, -1).astype("float64")
    np.testing.assert_allclose(mean, rows.mean(1), rtol=3e-7)
    np.testing.assert_allclose(inverse, 1 / rows.std(1), rtol=1e-6)


@pytest.mark.parametrize(
    "ids",
    [
        np.array([-1e30, -0.5, 1.9, 4, 5, 1e30, *SPECIALS], "float32"),
        np.array([-(2**40), 3, 3, 2**32 + 1], "int64"),
        np.array([[-1, 2], [7, 2]], "int32"),
    ],
)
def test_a_lookup_clips_its_ids(ids, rng):
    case = Case("Embedding", ids.shape, input_dim=5, output_dim=3)
    table, head = (rng.standard_normal(shape).astype("float32") for shape in [(5, 3), (*ids.shape, 3)])
    with jax.enable_x64():
        results, gradients = case.reference()([ids, table], [head])
    actual = case.run([ids, table], [head], [False, True])
    assert_agree((actual[0], actual[1][1:]), (results, gradients[1:]))


@each_of(
    [
        Case("dot", (2, 3), (4, 2)),
        Case("batch_dot", (2, 3), (3, 2)),
        Case("batch_dot", (2, 3, 4), (1, 4, 2)),
        Case("batch_dot", (2, 3, 4), (2, 3, 4)),
        Case("softmax", (2, 3), axis=2),
        Case("log_softmax", (2, 3), use_length=True),
        Case("Pooling", (2, 3), global_pool=True, pool_type="avg"),
        Case("Pooling", (2, 3, 4, 4), kernel=(2,)),
        Case("Pooling", (2, 3, 4, 4), kernel=(5, 5)),
        Case("Pooling", (2, 3, 4, 4), kernel=(2, 2), stride=(0, 1)),
        Case("Pooling", (2, 3, 4, 4), kernel=(2, 2), layout="NCW"),
        Case("Embedding", (2,), input_dim=2**24 + 2, output_dim=1),
    ]
)
def test_what_the_operator_refuses_has_no_route(case):
    values = [jax.ShapeDtypeStruct(shape, "float32") for shape in case.shapes]
    with pytest.raises(ValueError):
        jax.eval_shape(case.apply, *values)
    assert case.plan(values) is None


@each_of(
    [
        Case("dot", (2, 3), (3, 2), forward_stype="csr"),
        Case("softmax", (2, 3), dtype="float64"),
        Case("softmax", (2, 3), use_length=True),
        Case("LayerNorm", (2, 3), output_mean_var=True),
        Case("Embedding", (2,), input_dim=4, output_dim=1, sparse_grad=True),
        Case("Pooling", (2, 3, 4), kernel=(2,), pool_type="lp", p_value=2),
        Case("LeakyReLU", (2, 3), slope=2),
        Case("LeakyReLU", (2, 3), act_type="elu"),
        Case("UpSampling", (1, 1, 2, 2), (1, 1, 2, 2), scale=2, sample_type="nearest"),
        Case("relu", ()),
        conv((0, 2, 4), 3, 3),
        recurrent("lstm", projection_size=2),
        recurrent("lstm", lstm_state_clip_min=-1, lstm_state_clip_max=1),
        recurrent("gru", use_sequence_length=True),
    ]
)
def test_rare_cases_are_left_to_the_jaxpr(case):
    assert case.plan([np.zeros(shape, "float32") for shape in case.shapes]) is None


@pytest.mark.parametrize("dtype", ["float16", "int32"])
def test_other_dtypes_are_left_to_the_jaxpr(dtype):
    for case in CASES:
        assert case.plan([np.zeros(shape, dtype) for shape in case.shapes]) is None
