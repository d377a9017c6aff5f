"""Update rules, schedules and Trainer."""

import mxnet as mx

from kit import Out, backprop, case, descend, fill, raises, rand, stack, weights

# Large enough that applying decay, scaling and clipping in the wrong order shows.
STRESS = {"learning_rate": 0.1, "wd": 0.3, "rescale_grad": 0.5, "clip_gradient": 0.4}


def variants(rng, name, *extras):
    """Four steps with the defaults, then with STRESS plus each of `extras`."""
    out = {}
    for options in [{}, *({**STRESS, **extra} for extra in extras or [{}])]:
        label = " ".join([name, *(f"{k}={v}" for k, v in options.items() if k not in STRESS)]) + (
            " stressed" if options else ""
        )
        gradients = [rand(rng, 2, 3, lo=-2, hi=2) for _ in range(4)]
        out[label] = descend(mx.optimizer.create(name, **options), rand(rng, 2, 3), gradients)
    return out


@case
def sgd_family(rng):
    return (
        variants(rng, "sgd", {}, {"momentum": 0.9})
        | variants(rng, "nag", {}, {"momentum": 0.9})
        | variants(rng, "signum", {"momentum": 0.0}, {"wd_lh": 0.2})
        | variants(rng, "dcasgd", {"lamda": 0.5})
    )


@case
def adam_family(rng):
    return (
        variants(rng, "adam", {}, {"beta1": 0.5, "beta2": 0.8, "epsilon": 0.1})
        | variants(rng, "adamax", {"beta2": 0.7})
        | variants(rng, "nadam", {"schedule_decay": 0.5, "epsilon": 0.1})
        | variants(rng, "ftml", {"epsilon": 0.1})
    )


@case
def adaptive_family(rng):
    return (
        variants(rng, "adagrad", {"eps": 0.1})
        | variants(rng, "adadelta", {"rho": 0.5, "epsilon": 0.1})
        | variants(
            rng,
            "rmsprop",
            {"epsilon": 0.1},
            {"centered": True, "gamma2": 0.5, "epsilon": 0.1},
            {"clip_weights": 0.5},
        )
        | variants(rng, "ftrl", {"lamda1": 0.3, "beta": 0.5})
    )


@case
def layerwise_family(rng):
    out = variants(rng, "lamb", {}, {"bias_correction": False, "lower_bound": 2.0}, {"upper_bound": 0.5})
    for name in ("fc_weight", "fc_bias"):
        lars = mx.optimizer.create(
            "lars", momentum=0.9, eta=0.5, learning_rate=0.1, wd=0.1, param_idx2name={0: name}
        )
        out[f"lars {name}"] = descend(lars, rand(rng, 2, 3), [rand(rng, 2, 3) for _ in range(3)])
    return out


@case
def schedulers(rng):
    ls = mx.lr_scheduler
    warm = {"warmup_steps": 3, "warmup_begin_lr": 0.1}
    table = {
        "factor": ls.FactorScheduler(3, 0.5, stop_factor_lr=0.2, base_lr=1.0),
        "factor, warm": ls.FactorScheduler(4, 0.5, base_lr=1.0, **warm),
        "multi": ls.MultiFactorScheduler([2, 7], 0.1, base_lr=1.0),
        "poly": ls.PolyScheduler(10, base_lr=1.0, final_lr=0.1),
        "poly, warm": ls.PolyScheduler(10, base_lr=1.0, pwr=1, **warm),
        "cosine": ls.CosineScheduler(10, base_lr=1.0, final_lr=0.2),
        "cosine, constant warm": ls.CosineScheduler(10, base_lr=1.0, warmup_mode="constant", **warm),
    }
    out = {name: [float(schedule(t)) for t in range(13)] for name, schedule in table.items()}
    stateful = ls.FactorScheduler(2, 0.5, base_lr=1.0)
    out["never goes back"] = [stateful(9), stateful(1)]
    out["unsorted steps"] = raises("increasing", ls.MultiFactorScheduler, [5, 2])
    return out


def tiny_net(rng):
    return fill(
        stack(mx.gluon.nn.Dense(2, in_units=2, activation="tanh"), mx.gluon.nn.Dense(1, in_units=2)), rng
    )


def train(net, trainer, x, steps):
    for _ in range(steps):
        backprop(net, x)
        trainer.step(len(x))
    return weights(net)


@case
def trainer_learning_rate(rng):
    out, net, x = Out(), tiny_net(rng), rand(rng, 4, 2)
    schedule = mx.lr_scheduler.FactorScheduler(2, 0.5, base_lr=9.0)
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.8, "lr_scheduler": schedule})
    for step in range(5):
        out[f"step {step}"] = [train(net, trainer, x, 1), trainer.learning_rate, trainer.optimizer.num_update]
    out["scheduled rate is read-only"] = raises("LRScheduler", trainer.set_learning_rate, 0.1)
    trainer = mx.gluon.Trainer(net.collect_params(), mx.optimizer.Adam())
    out["default"] = trainer.learning_rate
    trainer.set_learning_rate(0.25)
    out["set"] = [trainer.learning_rate, train(net, trainer, x, 2)]
    out["instance with options"] = raises(
        "optimizer_params must be None", mx.gluon.Trainer, net.collect_params(), mx.optimizer.SGD(), {"wd": 1}
    )
    out["unknown name"] = raises("Cannot find optimizer", mx.optimizer.create, "nope")
    return out


@case
def multipliers(rng):
    out, net = Out(), tiny_net(rng)
    net[0].weight.lr_mult, net[0].bias.wd_mult, net[1].weight.lr_mult = 0.1, 0.0, 0.0
    trainer = mx.gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 0.5, "wd": 0.4, "momentum": 0.5}
    )
    out["Trainer decays biases too"] = train(net, trainer, rand(rng, 3, 2), 2)
    names = dict(enumerate(["a_weight", "a_bias", "n_gamma", "n_beta", "b_weight"]))
    optimizer = mx.optimizer.SGD(learning_rate=0.5, wd=0.4, param_idx2name=names)
    optimizer.set_lr_mult({"b_weight": 3.0})
    for index, name in names.items():
        out[f"by name: {name}"] = descend(optimizer, mx.nd.ones(1), [mx.nd.zeros(1)], index)
    return out


@case
def multi_precision(rng):
    out = {}
    for name, options in {
        "sgd": {"momentum": 0.5},
        "nag": {"momentum": 0.5},
        "adam": {},
        "adagrad": {},
    }.items():
        optimizer = mx.optimizer.create(
            name, learning_rate=1e-3 if name != "adagrad" else 0.02, multi_precision=True, **options
        )
        # float16 is spaced 2**-3 apart here, so single updates vanish unless a float32 copy collects them.
        weight = mx.nd.full((2,), 200, dtype="float16")
        descend(optimizer, weight, [mx.nd.ones(2, dtype="float16")] * 160)
        out[name] = (weight - 200).astype("float32")
    weight = mx.nd.full((2,), 200, dtype="float16")
    descend(mx.optimizer.SGD(learning_rate=1e-3), weight, [mx.nd.ones(2, dtype="float16")] * 160)
    out["without it"] = (weight - 200).astype("float32")
    return out


@case
def trainer_state_and_clipping(rng):
    out, net, x = Out(), tiny_net(rng), rand(rng, 4, 2)
    trainer = mx.gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1})
    train(net, trainer, x, 3)
    trainer.save_states("adam.states")
    resumed = mx.gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 5.0})
    resumed.load_states("adam.states")
    out["resumed"] = [resumed.learning_rate, train(net, resumed, x, 2)]
    manual = mx.gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 1.0, "rescale_grad": 3.0}, update_on_kvstore=False
    )
    backprop(net, x)
    manual.allreduce_grads()
    out["norm"] = mx.gluon.utils.clip_global_norm([p.grad() for p in net.collect_params().values()], 0.1)
    manual.update(4)
    out["clipped"] = weights(net)
    return out


@case
def custom_optimizer(rng):
    @mx.optimizer.register
    class Averaging(mx.optimizer.Optimizer):
        def create_state(self, index, weight):
            return mx.nd.zeros_like(weight)

        def update(self, index, weight, grad, state):
            self._update_count(index)
            state += grad * self.rescale_grad + self._get_wd(index) * weight
            weight[:] -= self._get_lr(index) * state / self._index_update_count[index]

    net = tiny_net(rng)
    net[1].bias.lr_mult = 2.0
    trainer = mx.gluon.Trainer(net.collect_params(), "averaging", {"learning_rate": 0.3, "wd": 0.1})
    return {"weights": train(net, trainer, rand(rng, 4, 2), 3)}


ONE_KEY_AT_A_TIME = "adadelta adagrad adam adamax dcasgd ftml ftrl lamb nadam nag rmsprop signum".split()


def derived(name, **methods):
    base = mx.optimizer.Optimizer.opt_registry[name]
    return type("Derived", (base,), {key: make(base) for key, make in methods.items()})


def by_updater(optimizer, rng):
    arrays, updater = [rand(rng, 2, 3), rand(rng, 2, 3)], mx.optimizer.get_updater(optimizer)
    for _ in range(2):
        for index, weight in enumerate(arrays):
            updater(index, rand(rng, 2, 3), weight)
    return arrays


def by_kvstore(optimizer, rng):
    store, out = mx.kv.create("local"), mx.nd.zeros((2, 3))
    store.init(1, rand(rng, 2, 3))
    store.set_optimizer(optimizer)
    store.push(1, rand(rng, 2, 3))
    store.pull(1, out)
    return out


def two_weights(rng):
    params = [mx.gluon.Parameter(name, shape=(2, 3)) for name in ("a_weight", "b_weight")]
    for param in params:
        param.initialize(mx.init.Constant(rand(rng, 2, 3)))
    return params


def step_on_product(trainer, params):
    with mx.autograd.record():
        loss = params[0].data() * params[1].data()
    loss.backward()
    trainer.step(2)


def by_trainer(optimizer, rng):
    params = two_weights(rng)
    trainer = mx.gluon.Trainer(params, optimizer)
    for _ in range(2):
        step_on_product(trainer, params)
    return [param.data() for param in params]


def by_module(optimizer, rng):
    a, b = (mx.sym.var(name, shape=(2, 3)) for name in ("a_weight", "b_weight"))
    module = mx.mod.Module(mx.sym.MakeLoss(a * b * mx.sym.var("data")), label_names=None)
    module.bind([("data", (2, 3))])
    module.set_params({"a_weight": rand(rng, 2, 3), "b_weight": rand(rng, 2, 3)}, {})
    optimizer.rescale_grad = 0.5
    module.init_optimizer(optimizer=optimizer)
    module.forward_backward(mx.io.DataBatch([rand(rng, 2, 3)]))
    module.update()
    return module.get_params()[0]


def on_every_route(kind, rng):
    routes = (by_updater, by_kvstore, by_trainer, by_module)
    return {route.__name__: route(kind(learning_rate=0.1, wd=0.2), rng) for route in routes}


@case
def hooks_for_one_key(rng):
    hooks = {
        "_get_lr": lambda base: lambda self, index: base._get_lr(self, index) * (index + 2),
        "_get_wd": lambda base: lambda self, index: 0.5 * index,
    }
    return {name: on_every_route(derived(name, **hooks), rng) for name in ONE_KEY_AT_A_TIME}


@case
def hooks_for_lists(rng):
    hooks = {
        "_get_lrs": lambda base: lambda self, keys: [0.05 * (key + 2) for key in keys],
        "_get_wds": lambda base: lambda self, keys: [0.5 * key for key in keys],
    }
    return {name: on_every_route(derived(name, **hooks), rng) for name in ("sgd", "adam", "rmsprop")}


@case
def a_count_that_sets_each_weights_momentum(rng):
    class Cycling(mx.optimizer.Adam):
        def _update_count(self, index):
            super()._update_count(index)
            self.beta1 = 0.9 / (index + self._index_update_count[index])

    return on_every_route(Cycling, rng)


@case
def a_learning_rate_that_is_defined_by_get_lr(rng):
    class Reporting(mx.optimizer.Adam):
        learning_rate = property(lambda self: self._get_lr(0))

    return on_every_route(Reporting, rng)


@case
def an_update_impl_of_ones_own(rng):
    def doubled(base):
        def update(self, index, weight, grad, state, **options):
            grad = [each * 2 for each in grad] if isinstance(grad, (list, tuple)) else grad * 2
            base._update_impl(self, index, weight, grad, state, **options)

        return update

    return {
        name: on_every_route(derived(name, _update_impl=doubled), rng) for name in ("sgd", "nag", "signum")
    }


@case
def an_updater_for_each_context(rng):
    optimizer = mx.optimizer.Adam(lr_scheduler=mx.lr_scheduler.FactorScheduler(1, 0.5), learning_rate=0.1)
    start = rand(rng, 2, 3)
    copies = [(mx.optimizer.get_updater(optimizer), start.copyto(mx.cpu(at))) for at in range(2)]
    for _ in range(3):
        grad = rand(rng, 2, 3)
        for updater, weight in copies:
            updater(0, grad.as_in_context(weight.context), weight)
    return {"weights": [weight for _, weight in copies], "updates": optimizer.num_update}


@case
def trainers_that_share_an_optimizer_share_its_counts(rng):
    optimizer = mx.optimizer.Adam(lr_scheduler=mx.lr_scheduler.FactorScheduler(1, 0.5), learning_rate=0.1)
    nets = [two_weights(rng), two_weights(rng)]
    trainers = [mx.gluon.Trainer(params, optimizer) for params in nets]
    for _ in range(2):
        for trainer, params in zip(trainers, nets, strict=True):
            step_on_product(trainer, params)
    return {"weights": [p.data() for params in nets for p in params], "updates": optimizer.num_update}
