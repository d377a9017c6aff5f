"""A compiled step and a hybridized block follow the Python state that they read and write."""

import collections
import contextlib
import dataclasses
import functools
import gc
import queue
import random
import time
import types
import weakref

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import MXNetError, autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, stack

GAIN = 1.0


def one():
    return nd.ones((1, 1))


def unit(rate=0.0):
    """A layer that multiplies by 1, and its trainer."""
    net = nn.Dense(1, in_units=1, use_bias=False)
    net.initialize("ones")
    return net, gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": rate})


def as_step(function):
    net, trainer = unit()
    return trainer.compile(lambda x, *more: function(net(x), *more))


def as_block(function):
    class Net(gluon.HybridBlock):
        def forward(self, *args):
            return function(*args)

    net = Net()
    net.hybridize()
    return net


def as_symbols(function):
    """It reads a dtype, so MXNet could not hybridize it."""
    net = nn.HybridLambda(lambda F, x, *more: x.dtype and function(x, *more))
    net.hybridize()
    return net


def as_block_in_a_step(function):
    return as_step(as_symbols(function))


compiled = pytest.mark.parametrize("compile_", [as_step, as_block, as_symbols, as_block_in_a_step])


def results(function, *args, calls=3):
    return [function(one(), *args).asscalar() for _ in range(calls)]


class Settings:
    gain = 1.0

    @property
    def doubled(self):
        return 2 * self.gain

    def named(self, name):
        return getattr(self, name, 1.0)


@dataclasses.dataclass(slots=True)
class Slotted:
    gain: float = 1.0


def _global_gain(x):
    return x * GAIN


def _by(x, gains):
    return x * gains[0]


def holders():
    """Each is a function of an array, and a way to make its factor 5."""
    box, slotted, space, table = Settings(), Slotted(), types.SimpleNamespace(inner=Settings()), {"a": [1.0]}
    array, large, module, loss = np.ones(1), np.ones(1 << 16), types.ModuleType("config"), gluon.loss.L1Loss()
    module.gain, mapping = 1.0, collections.UserDict(gain=1.0)
    return {
        "class attribute": (lambda x: x * box.gain, lambda: setattr(box, "gain", 5)),
        "property": (lambda x: x * box.doubled / 2, lambda: setattr(box, "gain", 5)),
        "getattr": (lambda x: x * getattr(box, "late", 1), lambda: setattr(box, "late", 5)),
        "computed name": (lambda x: x * box.named("la" + "te".lower()), lambda: setattr(box, "late", 5)),
        "joined name": (lambda x: x * getattr(box, "la" + "TE".lower(), 1), lambda: setattr(box, "late", 5)),
        "slot": (lambda x: x * slotted.gain, lambda: setattr(slotted, "gain", 5)),
        "inner object": (lambda x: x * space.inner.gain, lambda: setattr(space, "inner", Slotted(5))),
        "item": (lambda x: x * table["a"][0], lambda: table["a"].insert(0, 5)),
        "bound method": (lambda x, get=table.get: x * get("b", 1), lambda: table.update(b=5)),
        "partial": (functools.partial(_by, gains=table["a"]), lambda: table["a"].insert(0, 5)),
        "mapping": (lambda x: x * mapping["gain"], lambda: mapping.update(gain=5)),
        "numpy": (lambda x: x * nd.array(array), lambda: array.fill(5)),
        "large numpy": (lambda x: x * nd.array(large)[7], lambda: large.__setitem__(7, 5)),
        "module": (lambda x: x * module.gain, lambda: setattr(module, "gain", 5)),
        "global": (_global_gain, lambda: globals().update(GAIN=5)),
        "built-in layer": (lambda x: loss(x, x * 0), lambda: setattr(loss, "_weight", 5)),
    }


@pytest.mark.parametrize("compile_", [as_step, as_symbols])
@pytest.mark.parametrize("kind", holders())
def test_a_changed_value_is_seen(kind, compile_, monkeypatch):
    monkeypatch.setitem(globals(), "GAIN", 1.0)
    function, change = holders()[kind]
    run = compile_(function)
    assert results(run, calls=2) == [1, 1]
    change()
    assert results(run, calls=2) == [5, 5]


def test_a_changing_weight_compiles_nothing(compilations):
    weight = 1.0
    step = as_step(lambda loss: loss * weight + loss * (1 - weight) / 2)
    step(one())
    compilations.take()
    for weight in (0.5, 0.25, 3):
        assert step(one()).asscalar() == (1 + weight) / 2
    assert compilations.take() == 0
    assert [each.compiled for each in mx.profiler.compilations(step)] == [True, False, False, False]
    assert mx.profiler.why_recompiled(step) == "weight changed"


def test_a_step_follows_its_trainers_count():
    net, trainer = unit()
    assert results(trainer.compile(lambda x: net(x) * trainer.optimizer.num_update)) == [0, 1, 2]


@compiled
def test_a_flag_has_a_trace_for_each_value_and_other_names_do_not_matter(compile_):
    box = Settings()
    run = compile_(lambda x: x + 1 if box.flag else x * 3)
    for box.count, box.flag in enumerate([True, False, True, False]):
        assert run(one()).asscalar() == (2 if box.flag else 3)
    assert sum(each.traced for each in mx.profiler.compilations(run)) == 2


@compiled
def test_a_rebound_array_is_read_without_a_trace(compile_):
    first, second = nd.array([1]), nd.array([2])
    run = compile_(lambda x: x * first + second)
    run(one())
    first = nd.array([5])
    assert run(one()).asscalar() == 7
    assert sum(each.traced for each in mx.profiler.compilations(run)) == 1
    first = nd.array([[1, 2]])
    assert_close(run(one()), [[3, 4]])


def test_two_names_for_one_array_may_part():
    first = second = nd.array([1])
    step = as_step(lambda x: x * first + second)
    step(one())
    second = nd.array([5])
    assert step(one()).asscalar() == 6


@compiled
@pytest.mark.parametrize("start", [None, [nd.zeros((1, 1))]])
def test_state_is_carried_from_call_to_call(compile_, start):
    box = Settings()
    box.state = start

    def advance(x):
        total = x if box.state is None else x + box.state[0]
        box.state = [total.detach()]
        return total

    run = compile_(advance)
    assert results(run, calls=4) == [1, 2, 3, 4] and box.state[0].asscalar() == 4
    assert sum(each.traced for each in mx.profiler.compilations(run)) == 1 + (start is None)
    box.state = start
    assert results(run, calls=2) == [1, 2]


@dataclasses.dataclass
class Memory:
    total: object


@compiled
@pytest.mark.parametrize(("kind", "traces"), [(Memory, 1), (types.SimpleNamespace, 3)])
def test_state_is_carried_in_an_object_that_each_call_replaces(compile_, kind, traces):
    state = kind(total=nd.zeros((1, 1)))

    def advance(x):
        nonlocal state
        state = kind(total=(x + state.total).detach())
        return state.total + x * 0

    run = compile_(advance)
    assert results(run) == [1, 2, 3] and state.total.asscalar() == 3
    assert sum(each.traced for each in mx.profiler.compilations(run)) == traces


def test_a_recurrent_net_with_carried_state_trains_as_the_plain_loop_does():
    class Model(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.cell = gluon.rnn.RNNCell(1, input_size=1)
            self.state = self.cell.begin_state(1)

        def forward(self, x):
            output, state = self.cell(x, self.state)
            self.state = [each.detach() for each in state]
            return output

    def trained(how):
        model = Model()
        model.initialize(mx.init.Constant(0.5))
        model.hybridize(how == "hybridized")
        trainer = gluon.Trainer(model.collect_params(), "sgd", {"learning_rate": 0.5})
        step = trainer.compile(model)
        for _ in range(3):
            if how == "compiled":
                step(one())
                continue
            with autograd.record():
                loss = model(one())
            loss.backward()
            trainer.step(1)
        assert len(mx.profiler.compilations(step)) <= 1
        return [*model.state, model.cell.h2h_weight.data()]

    assert_close([trained("hybridized"), trained("compiled")], [trained("eager")] * 2)


def test_counters_logs_and_swaps_in_a_step_happen_on_every_call():
    count, log, a, b = 0, [], nd.array([1]), nd.array([10])

    def loss(x):
        nonlocal count, a, b
        count, a, b = count + 1, b, a
        log.append(x * count)
        return x * count * a

    assert results(as_step(loss)) == [10, 2, 30]
    assert (count, [each.asscalar() for each in log]) == (3, [1, 2, 3])


def test_lowering_and_a_failed_trace_store_nothing():
    box = Settings()

    def loss(x, fails):
        box.latest, box.gain = x, 2
        return x.asnumpy() if fails else x

    step = as_step(loss)
    step.lower(one(), False)
    with pytest.raises(MXNetError, match="cannot be read"):
        step(one(), True)
    assert not hasattr(box, "latest") and box.gain == 1
    step(one(), False)
    assert (box.latest.asscalar(), box.gain) == (1, 2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: lambda x: x * np.random.beta(1, 1),
        lambda: lambda x: x * random.random(),
        lambda: functools.partial(lambda x, own: x * own.random(), own=np.random.default_rng(0)),
        lambda: (items := iter([1, 2])) and (lambda x: x * next(items)),
        lambda: (items := (n for n in range(3))) and (lambda x: x * next(items)),
    ],
)
def test_a_step_refuses_host_randomness_and_iterators_by_their_line(make):
    with pytest.raises(MXNetError, match=r"(?s)would repeat one.*at test_python_state.py.*x \* "):
        as_step(make())(one())


def test_a_step_may_draw_to_set_something_up():
    box = Settings()
    box.mask = None

    def loss(x):
        if box.mask is None:
            box.mask = nd.array([np.random.rand()])
        return x * box.mask

    assert results(as_step(loss)) == [np.float32(np.random.RandomState(0).rand())] * 3


def test_a_queue_is_read_on_every_call_and_an_iterator_that_stays_costs_no_trace():
    items, batches = queue.Queue(), mx.io.NDArrayIter(np.ones(4), batch_size=2)
    for item in (1, 2, 3):
        items.put(item)
    assert results(as_step(lambda x: x * items.get())) == [1, 2, 3]
    step = as_step(lambda x: x * batches.batch_size)
    assert results(step) == [2, 2, 2] and sum(each.traced for each in mx.profiler.compilations(step)) == 1


def test_a_step_that_seeds_does_so_on_every_call():
    assert len(set(results(as_step(lambda x: mx.random.seed(1) or x * nd.random.uniform())))) == 1


def test_a_loops_body_cannot_store_an_array_outside():
    box = Settings()

    def body(row, states):
        box.latest = row * 2
        return row, states

    with pytest.raises(MXNetError, match=r"cannot store an array outside it, as in Settings\.latest"):
        as_step(lambda x: nd.contrib.foreach(body, x, [])[0])(one())


def test_the_guards_do_not_keep_a_block_alive():
    class Net(gluon.HybridBlock):
        gain = 1

        def hybrid_forward(self, F, x):
            return x * self.gain

    net = Net()
    net.hybridize()
    net(one())
    gc.disable()
    try:
        net = weakref.ref(net)
        assert net() is None
    finally:
        gc.enable()


def test_a_clock_is_read_on_every_call():
    start = time.perf_counter()
    first, second = results(as_step(lambda x: x * (time.perf_counter() - start)), calls=2)
    assert first < second


def test_what_mxnet_hybridizes_runs_as_it_does_there():
    class Net(gluon.HybridBlock):
        calls, cached = 0, None

        def hybrid_forward(self, F, x):
            self.calls += 1
            if self.cached is None:
                self.cached = F.ones_like(x)
            table = nd.arange(3) * self.gain
            return (
                x * self.calls
                + self.cached
                + np.random.randint(1, 2 + self.calls) * 0
                + table.sum().asscalar()
            )

    net = Net()
    net.gain = 1
    net.hybridize()
    with pytest.warns(UserWarning, match="draws this random number once"):
        assert_close([net(nd.ones(1)), net(nd.ones(2))], [[5], [5, 5]])
    assert isinstance(net.cached, mx.sym.Symbol) and net.calls == 1
    net.gain = 2
    with pytest.warns(UserWarning, match="draws this random number once"):
        assert_close(net(nd.ones(1)), [9])


@pytest.mark.parametrize("reads_a_shape", [False, True])
def test_an_attribute_keeps_its_value_only_where_mxnet_keeps_it(reads_a_shape):
    class Net(gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            return x.reshape((x.shape[0] if reads_a_shape else 0, -1)) * self.gain

    net = Net()
    net.gain = 1
    net.hybridize()
    net(one())
    net.gain = 5
    with (
        contextlib.nullcontext()
        if reads_a_shape
        else pytest.warns(UserWarning, match=r"Net\.gain has changed")
    ):
        found = [net(nd.ones((rows, 1)))[0].asscalar() for rows in (1, 2)]
    assert found == [5 if reads_a_shape else 1] * 2
    net.hybridize()
    assert net(one()).asscalar() == 5


def test_a_number_in_a_loop_within_a_branch_may_change():
    def loop(x):
        return nd.contrib.while_loop(lambda y: y < 10, lambda y: ([], [y * gain]), [x], 2)[1][0]

    step, found = as_step(lambda x: nd.contrib.cond(x > 0, lambda: loop(x), lambda: x)), []
    for gain in (2, 3):  # noqa: B007
        found.append(step(one()).asscalar())
    assert found == [4, 9]


def test_nd_in_hybrid_forward_follows_a_weight_and_draws_anew():
    layer, _ = unit()

    class Tied(gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            weight = layer.weight.data()
            return F.dot(x, weight * 2), x * weight.asscalar(), x + nd.random.normal(shape=1)

    net = Tied()
    net.hybridize()
    with autograd.record():
        product, _, noise = net(one())
    product.backward()
    assert layer.weight.grad().asscalar() == 2 and net(one())[2].asscalar() != noise.asscalar()
    layer.weight.set_data(one() * 5)
    assert_close(net(one())[:2], [[[10]], [[5]]])


def test_set_data_works_in_hybrid_forward():
    class Counter(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.count = self.params.get("count", shape=(1,), init="zeros", grad_req="null")

        def hybrid_forward(self, F, x, count):
            self.count.set_data(count + 1)
            return x * count

    net = Counter()
    net.initialize()
    net.hybridize()
    assert results(net) == [1, 2, 3]


def test_a_refilled_batch_is_seen():
    batch, step = mx.io.DataBatch([one()]), as_step(lambda x, given: x * given.data[0])
    step(one(), batch)
    batch.data = [one() * 7]
    assert step(one(), batch).asscalar() == 7 and len(mx.profiler.compilations(step)) == 1


@dataclasses.dataclass
class Pair:
    total: object
    gain: int = 1


class Dotted(dict):
    __getattr__ = dict.__getitem__


@compiled
def test_arguments_keep_their_classes_and_what_is_stored_in_them(compile_):
    def function(x, pair, table, items):
        pair.total = pair.total + x * pair.gain
        table["total"] = table.total + x
        items["new"].append(x)
        return pair.total + table.total

    pair, table, items = Pair(one(), 10), Dotted(total=one()), collections.defaultdict(list)
    assert compile_(function)(one(), pair, table, items).asscalar() == 13
    assert_close([pair.total, table.total, items["new"]], [[[11]], [[2]], [[[1]]]])
    assert all(type(each) is nd.NDArray for each in (pair.total, table.total, *items["new"]))


@pytest.mark.parametrize("kind", [Pair, types.SimpleNamespace, Dotted, collections.OrderedDict])
def test_a_result_keeps_its_class(kind):
    result = as_symbols(lambda x: kind(total=x + 1))(one())
    assert type(result) is kind
    assert (result["total"] if isinstance(result, dict) else result.total).asscalar() == 2


def test_a_pure_function_takes_and_gives_a_dataclass():
    apply, params, state = mx.functional(nn.HybridLambda(lambda F, pair: Pair(pair.total * pair.gain)))
    assert apply(params, state, Pair(np.ones(1, "float32"), 3))[0].total.tolist() == [3]


def test_a_write_to_an_input_that_has_an_alias_is_refused():
    net, x = as_symbols(lambda first, second: first.__imul__(2) + second), nd.ones(2)
    assert_close(net(x[:1], x[1:]), [3])
    with pytest.raises(MXNetError, match="shares its memory"):
        net(x, x)
    assert_close(x, [2, 1])


def test_zero_keeps_its_sign():
    net = as_symbols(lambda x, scale: 1 / (x * scale))
    assert [net(one(), scale).asscalar() for scale in (0.0, -0.0, 0.0)] == [np.inf, -np.inf, np.inf]


def test_a_hook_runs_in_a_step_and_warns_in_a_hybridized_block():
    (layer, trainer), seen = unit(), {}
    net = stack(layer)
    step = trainer.compile(net)
    step(one())
    layer.register_forward_hook(lambda block, inputs, output: seen.update(output=output))
    step(one() * 3)
    assert seen.pop("output").asscalar() == 3
    net.hybridize()
    with pytest.warns(UserWarning, match="hooks of 'dense0' run only while"):
        net(one())


def test_a_functions_backward_follows_a_schedule():
    class Reverse(autograd.Function):
        def forward(self, x):
            return x * 1

        def backward(self, head):
            return head * -strength

    net, x = as_symbols(lambda x: Reverse()(x)), one()
    x.attach_grad()
    for strength in (0.25, 0.5, 0.75):
        with autograd.record():
            y = net(x)
        y.backward()
        assert x.grad.asscalar() == -strength


@pytest.mark.parametrize(("max_norm", "expected"), [(None, [-1, -4, -5]), (1.5, [-0.5, -2, -3])])
def test_a_step_adds_to_the_gradients_that_accumulate(max_norm, expected):
    net, trainer = unit(rate=1)
    net.weight.grad_req = "add"
    with autograd.record():
        first = net(one())
    first.backward()
    step, found = trainer.compile(net, clip_global_norm=max_norm), []
    for clears in (False, True, False):
        step(one())
        found.append(net.weight.data().asscalar())
        if clears:
            net.zero_grad()
    assert_close(np.array(found), expected)
