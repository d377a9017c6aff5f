"""What holds for every optimizer, and the formulas that no parity case covers."""

import copy

import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, assert_differs, rand, stack, train_step, weights

MOMENTUM = {"sgd", "nag", "lars", "lbsgd", "dcasgd"}
NAMES = sorted(
    set(mx.optimizer.Optimizer.opt_registry)
    & {name.lower() for name in mx.optimizer.__all__} - {"sgld", "test", "ccsgd"}
)
LAZY = {"adagrad", "adam", "groupadagrad", "lars", "sgd"}


def make(name, **options):
    return mx.optimizer.create(
        name, learning_rate=0.1, **({"momentum": 0.5} if name in MOMENTUM else {}), **options
    )


def descend(optimizer, weight, *gradients):
    updater = mx.optimizer.get_updater(optimizer)
    for gradient in gradients:
        updater(0, gradient, weight)
    return weight


@pytest.mark.parametrize("name", NAMES)
def test_a_compiled_step_on_a_table_equals_the_plain_loop(name):
    plain = stack(nn.Embedding(5, 2, sparse_grad=True), nn.Dense(1, in_units=4, use_bias=False))
    plain.initialize(mx.init.Normal(1))
    plain.hybridize()
    compiled, before = copy.deepcopy(plain), weights(plain)
    trainer = gluon.Trainer(plain.collect_params(), make(name))
    step = gluon.Trainer(compiled.collect_params(), make(name)).compile(compiled)
    for ids in ([[0, 1]], [[3, 3]]):
        train_step(trainer, plain, nd.array(ids))
        step(nd.array(ids))
    assert_differs(weights(plain)[0], before[0])
    assert_close(weights(compiled), weights(plain))


@pytest.mark.parametrize("name", NAMES)
def test_a_row_sparse_gradient_acts_as_a_dense_one_but_on_rows_that_are_skipped(name, rng):
    start, first = rand(rng, 3, 2), rand(rng, 3, 2)
    second = nd.sparse.row_sparse_array((rand(rng, 2, 2), [0, 2]), shape=(3, 2))
    sparse = descend(make(name), start.copy(), first, second).asnumpy()
    dense = descend(make(name), start.copy(), first, second.tostype("default")).asnumpy()
    if name in LAZY:
        dense[1] = descend(make(name), start.copy(), first).asnumpy()[1]
    assert_close(sparse, dense)


def test_a_lazy_update_of_16_bit_weights_goes_through_the_master_copy():
    weight = nd.full((3, 1), 200, dtype="float16")
    grad = nd.sparse.row_sparse_array(([[1]], [1]), shape=(3, 1), dtype="float16")
    descend(mx.optimizer.SGD(learning_rate=0.01, multi_precision=True), weight, *[grad] * 50)
    assert weight.asnumpy().tolist() == [[200], [199.5], [200]]


def test_adamw_decays_outside_the_averages():
    weight = descend(
        mx.optimizer.AdamW(0.1, wd=0.5, correct_bias=False, epsilon=0), nd.array([2]), nd.array([4])
    )
    assert_close(weight, [2 - 0.1 * (0.1 / 0.001**0.5 + 0.5 * 2)])


def test_sgld_adds_noise_whose_variance_is_the_rate():
    weight = descend(mx.optimizer.SGLD(learning_rate=0.04), nd.zeros(40_000), nd.full(40_000, 50)).asnumpy()
    assert (weight.mean(), weight.std()) == pytest.approx((-1, 0.2), abs=0.005)


def test_lbsgd_steps_by_the_mean_of_each_large_batch():
    optimizer = mx.optimizer.LBSGD(learning_rate=1, batch_scale=2, warmup_epochs=1, updates_per_epoch=4)
    weight = descend(optimizer, nd.zeros(1), *(nd.array([g]) for g in (1, 3, 10, 30, 100)))
    assert_close(weight, [-(1.5 * 2 + 2 * 20)])


def test_lars_corrects_its_momentum_when_the_rate_changes():
    optimizer = mx.optimizer.LARS(0.5, learning_rate=1, param_idx2name={0: "a_bias"})
    updater, weight = mx.optimizer.get_updater(optimizer), nd.zeros(1)
    updater(0, nd.ones(1), weight)
    optimizer.set_learning_rate(0.1)
    updater(0, nd.ones(1), weight)
    assert_close(weight, [-1 - (0.5 * 0.1 + 0.1)])


def test_multi_sgd_operators_update_each_weight_at_its_own_rate():
    def arrays():
        return [
            a
            for _ in range(2)
            for a in (nd.ones(2, dtype="float16"), nd.ones(2, dtype="float16"), nd.ones(2), nd.ones(2))
        ]

    listed, preloaded, options = arrays(), arrays(), {"momentum": 0.5, "num_weights": 2}
    nd.multi_mp_sgd_mom_update(*listed, lrs=[1, 2], wds=[0, 1], out=listed[::4], **options)
    nd.preloaded_multi_mp_sgd_mom_update(
        *preloaded, nd.array([1, 2]), nd.array([0, 1]), out=preloaded[::4], **options
    )
    for result in (listed, preloaded):
        assert [each.asnumpy()[0] for each in result] == [0.5, 1, -0.5, 0.5, -2.5, 1, -3.5, -2.5]


def test_multi_lars_scales_rates_by_norms():
    sizes = nd.multi_sum_sq(nd.array([3, 4]), nd.zeros(2), num_arrays=2)
    rates = nd.multi_lars(nd.ones(2), sizes, nd.array([16, 16]), nd.array([0.2, 0]), eta=0.1, eps=0)
    assert_close([sizes, rates], [[25, 0], [0.1 * 5 / (4 + 1), 1]])


@pytest.mark.parametrize("mixed", [False, True])
def test_adamw_and_lamb_operators_agree_with_their_optimizers(mixed):
    prefix, dtype = ("mp_", "float16") if mixed else ("", "float32")

    def arrays():
        weight, grad = nd.array([1, -2], dtype=dtype), nd.array([0.5, 4], dtype=dtype)
        return [[each] for each in (weight, grad, nd.zeros(2), nd.zeros(2), weight.astype("float32"))][
            : 4 + mixed
        ]

    def expected(optimizer):
        return descend(optimizer, nd.array([1, -2]), nd.array([0.5, 4])).astype(dtype)

    lists, adamw = arrays(), getattr(nd.contrib, f"multi_{prefix}adamw_update")
    adamw(*lists, float("nan"), lrs=[1], wds=[0.1], etas=[0.1], out=lists[0])  # is skipped
    adamw(*lists, 1.0, lrs=[1], wds=[0.1], etas=[0.1], out=lists[0])
    assert_close(lists[0][0], expected(mx.optimizer.AdamW(0.1, epsilon=1e-8, wd=0.1, correct_bias=False)))
    lists = arrays()
    getattr(nd.contrib, f"multi_{prefix}lamb_update")(*lists, [1], [0.1], [0.1], out=lists[0])
    assert_close(lists[0][0], expected(mx.optimizer.LAMB(0.1, wd=0.1)))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", [name for name in NAMES if name != "groupadagrad"])
def test_a_subclass_chooses_each_weights_rate_and_decay(name, compiled):
    base = mx.optimizer.Optimizer.opt_registry[name]

    class Choosing(base):
        def _get_lr(self, index):
            return [0.1, 0.3][index]

        def _get_wd(self, index):
            return [0.4, 0.2][index]

    def trained(optimizer, lr_mults, wd_mults):
        net = nn.Dense(1, in_units=1, bias_initializer="ones")
        net.initialize("ones")
        net.bias.lr_mult, net.weight.lr_mult = lr_mults
        net.bias.wd_mult, net.weight.wd_mult = wd_mults
        trainer = gluon.Trainer(net.collect_params(), optimizer)
        step = trainer.compile(net) if compiled else lambda x: train_step(trainer, net, x)
        step(nd.ones((1, 1)))
        return weights(net)

    expected = trained(base(learning_rate=0.1, wd=0.2), (1, 3), (2, 1))
    assert_close(trained(Choosing(), (1, 1), (1, 1)), expected)


def test_a_hook_that_is_assigned_to_one_optimizer_is_called():
    optimizer, weight = mx.optimizer.Adam(learning_rate=0.5), nd.ones(2)
    optimizer._get_lr = lambda index: 0.0
    mx.optimizer.get_updater(optimizer)(0, nd.ones(2), weight)
    assert weight.asnumpy().tolist() == [1, 1]


def test_a_subclass_of_lbsgd_chooses_the_warmup():
    class Tripled(mx.optimizer.LBSGD):
        def _get_lbmult(self, nup):
            return 3

    weight = nd.ones(2)
    mx.optimizer.get_updater(Tripled(learning_rate=0.25))(0, nd.ones(2), weight)
    assert weight.asnumpy().tolist() == [0.25, 0.25]
